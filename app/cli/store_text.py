"""Stored games and their figures, as the commands print them."""

from typing import Any

from kosumi.app.cli.console import printable
from kosumi.base.wording import counted


def game_line(row: dict[str, Any]) -> str:
    black, white = (
        " ".join(filter(None, [row[side] or "?", row[f"{side}_rank"]]))
        for side in ("black", "white")
    )
    board = f"{row['size']}x{row['rows']}" * ((row["size"], row["rows"]) != (19, 19))
    details = [f"{black} (B) vs {white} (W)", row["result"], board, counted(row["moves"], "move")]
    about = ", ".join(filter(None, [*details, row["event"]]))
    return printable(f"{row['id']:>6}  {row['date'] or '':<10}  {about}")


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"
