"""The published commentary: the rules' figures in the ruleset's words."""

from collections.abc import Mapping, Sequence
from string import Template
from typing import Any

PLAYERS = {"B": "Black", "W": "White"}


def commentary(
    words: Mapping[str, str], extremes: Sequence[Any], summaries: Sequence[Any], favours: str
) -> str:
    """`extremes` and `summaries` are the rows of the relations `extreme` and `summary`."""
    lines = []
    for color, mean_rate, top_move_rate in summaries:
        lists: dict[str, list[str]] = {}
        for whose, what, end, _, move, value in extremes:
            if whose == color:
                figure = f"{value:.0f}" if what == "simulations" else _percent(value)
                lists.setdefault(f"{end}_{what}", []).append(f"{color}{move} ({figure})")
        figures = {name: ", ".join(items) for name, items in lists.items()}
        figures["mean_win_rate"], figures["top_move_rate"] = map(
            _percent, (mean_rate, top_move_rate)
        )
        lines.append(Template(words["player"]).safe_substitute(figures, player=PLAYERS.get(color)))
    return "\n".join([*lines, words[favours]])


def _percent(rate: float) -> str:
    return f"{round(100 * rate, 2)}%"
