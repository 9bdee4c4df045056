"""The commands that fill and read a game store, and `joseki`."""

import typer


def register(app: typer.Typer, games: typer.Typer) -> None:
    pass
