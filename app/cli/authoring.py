"""`init`, `test`, `diff` and `repl`."""

import typer


def register(app: typer.Typer, games: typer.Typer) -> None:
    pass
