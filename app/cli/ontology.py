"""`ontology infer`, `check` and `graph`, and `games query`."""

import typer


def register(app: typer.Typer, games: typer.Typer) -> None:
    pass
