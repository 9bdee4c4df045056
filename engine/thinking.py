"""Searching one position for as long as the caller likes, as play and live analysis need."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

from kosumi.base.errors import Diagnostic, KosumiError
from kosumi.base.jit import Array
from kosumi.engine.search import Reading


class Interrupted(KosumiError):
    """An outside engine failed. `readings` are those of the game's first positions."""

    def __init__(self, failure: Diagnostic, readings: list[Reading]) -> None:
        super().__init__(failure)
        self.readings = readings

    def __reduce__(self) -> tuple[Any, ...]:
        return Interrupted, (self.first, self.readings)


class Question(NamedTuple):
    """The last of `positions` is to be searched. played[i] leads from position i to the next.

    `komi` is for a count by area, and `allowed` marks the points that the mover may choose.
    """

    size: int
    komi: float
    positions: Sequence[Array]
    played: Sequence[int]
    allowed: Array


class Thought(NamedTuple):
    """A search so far. `priors` gives each candidate's share of the belief before any search."""

    reading: Reading
    visits: int
    priors: dict[int, float]


Thoughts = Generator[Thought, None, None]


def in_slices(
    grow: Callable[[float], bool], report: Callable[[], Thought], seconds: float, interval: float
) -> Thoughts:
    """A report after each interval, and one at the end.

    `grow` searches for the seconds that it is given, and returns whether visits are left.
    """
    end = time.monotonic() + seconds
    while True:
        is_unfinished = grow(max(min(interval, end - time.monotonic()), 0))
        is_last = not is_unfinished or (end != math.inf and time.monotonic() >= end)
        yield report()
        if is_last:
            return
