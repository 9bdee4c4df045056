"""Positions and their tactical searches, as the facts that `rulesets/go/facts.dl` declares."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.geometry import Geometry
from kosumi.engine.points import BLACK, COLOR_NAMES, WHITE, gtp
from kosumi.engine.tactics import goals
from kosumi.engine.tactics.grid import points_of
from kosumi.engine.tactics.survey import Effort, survey

Facts = dict[str, Iterable[Any]]

# What each of a finding's values is: a place, a number, a status or a colour.
_COLUMNS = {
    "unconditional": "p",
    "capture": "p-spp",
    "connection": "ppspp",
    "eye_space": "ppnnp",
    "eye": "p-spp",
    "life_base": "p-spp",
    "reading": "p-spp",
    "near": "ppn",
    "region": "pp",
    "placement": "pcnnn",
    "capture_after": "pcp-s",
    "connection_after": "pcpps",
}
_COLORS = np.array(["", COLOR_NAMES[BLACK], COLOR_NAMES[WHITE]], object)
_STATUSES = np.array(goals.STATUS_NAMES, object)


def board_facts(
    positions: Array,
    size: int,
    shapes: Geometry,
    effort: Effort,
    placements: bool = False,
    threads: int | None = None,
) -> Facts:
    """For positions in a row, each of which knows its move number."""
    number = positions[:, board.MOVE].astype(np.int64)
    neighbours = board.neighbour_table(size)
    points, sides = np.nonzero(neighbours != board.NO_POINT)
    at, first, color, stones, liberties = shapes.strings.T
    facts: Facts = {
        "position": number.tolist(),
        "point_name": [(p, gtp(p, size)) for p in range(len(neighbours))],
        "adjacent": np.column_stack([points, neighbours[points, sides]]),
        "string": table(number[at], first, _COLORS[color], stones, liberties),
        "ko": np.column_stack([number, positions[:, board.KO]])[positions[:, board.KO] >= 0],
    }
    for name, rows in zip(("stone", "touches", "oldest"), shapes[1:], strict=True):
        facts[name] = np.column_stack([number[rows[:, 0]], rows[:, 1:]])
    if placements:
        at, point = np.nonzero(positions[:, : size * size])
        age = number[at] - positions[at, size * size + point]
        facts["recent"] = np.column_stack([number[at], point, age])[(age < 2) & (number[at] > age)]
        facts["location"] = [(p, *divmod(p, size)) for p in range(size * size)]
    lookups = {"p": points_of(size), "s": _STATUSES, "c": _COLORS}
    for name, rows in survey(positions, size, effort, placements, threads).items():
        # The search's goal is to save the string, and the fact's to take it.
        if name.startswith("capture"):
            status = rows[:, 1 + _COLUMNS[name].index("s")]
            status[status <= goals.LOST] = goals.WON + goals.LOST - status[status <= goals.LOST]
        if name == "capture":
            rows[:, 4:] = rows[:, [5, 4]]
        kinds = [(kind, rows[:, i]) for i, kind in enumerate(_COLUMNS[name], 1) if kind != "-"]
        columns = [lookups[kind][values] if kind in lookups else values for kind, values in kinds]
        facts[name] = table(number[rows[:, 0]], *columns)
    return facts


def table(*columns: Array) -> Array:
    """Columns of different types, as rows that a run takes."""
    return np.rec.fromarrays(columns)
