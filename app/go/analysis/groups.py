"""The groups that the rules find on the board."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kosumi.kernel import Result


@dataclass(frozen=True)
class Group:
    """`number` is its first point, and `degree` its degree of life."""

    number: int
    color: str
    stones: list[int]
    degree: float
    importance: int
    is_dead: bool


def groups_in(result: Result, positions: Iterable[int]) -> dict[int, list[Group]]:
    """The groups after each of these moves, the most important first."""
    found: dict[int, list[Group]] = {m: [] for m in positions}

    def rows(relation: str) -> Any:
        table = result.to_numpy(relation)
        return table[np.isin(table[(table.dtype.names or ())[0]], list(found))].tolist()

    member, life, importance = (
        {(m, key): value for m, key, value in rows(name)}
        for name in ("member", "life", "importance")
    )
    stones: dict[tuple[int, int | None], list[int]] = {}
    for m, point, string in rows("stone"):
        stones.setdefault((m, member.get((m, string))), []).append(point)
    dead = set(rows("dead"))
    for m, g, color, _ in sorted(rows("group"), key=lambda row: -importance.get(row[:2], 0)):
        if points := stones.get((m, g)):
            degree, worth = round(life.get((m, g), 0.0), 3), importance.get((m, g), 0)
            found[m].append(Group(g, color, points, degree, worth, (m, g) in dead))
    return found
