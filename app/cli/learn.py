"""`learn` and `reorder`."""

import typer


def register(app: typer.Typer, games: typer.Typer) -> None:
    pass
