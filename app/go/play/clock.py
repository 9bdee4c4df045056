"""One player's clock: main time, and then Canadian or Japanese overtime."""

import math
from dataclasses import dataclass, field
from typing import Self

from kosumi.engine.limits import bounded


@dataclass(frozen=True)
class TimePolicy:
    """`rulesets/play/clock.toml` has the values, and says what each means."""

    lag_seconds: float = bounded(0, 60)
    moves_per_empty_point: float = bounded(0, 10)
    fewest_moves_left: float = bounded(1, 1000)
    search_share: float = bounded(0, 1)


@dataclass
class Clock:
    """Overtime gives `period` seconds for each `stones` moves, and may be overrun `spare` times."""

    main: float = math.inf
    period: float = 0
    stones: int = 0
    spare: int = 0
    left: float = field(init=False)
    stones_left: int = field(init=False)  # 0 in main time, as in GTP.

    def __post_init__(self) -> None:
        self.left, self.stones_left = self.main, 0
        if not self.main and self.stones:
            self.left, self.stones_left = self.period, self.stones

    @classmethod
    def canadian(cls, main: float, period: float, stones: int) -> Self:
        """As in GTP: no time at all, or overtime for no stones, is no limit."""
        has_no_limit = (period and not stones) or not (main or period)
        return cls() if has_no_limit else cls(main, period, stones if period else 0)

    @property
    def most_for_a_move(self) -> float:
        return self.left + self.period * (self.spare + (not self.stones_left))

    def budget(self, empty_points: int, policy: TimePolicy) -> float:
        """The seconds to spend on the next move."""
        if self.stones_left:
            share = self.left / self.stones_left
        else:
            moves = max(empty_points * policy.moves_per_empty_point, policy.fewest_moves_left)
            share = self.left / moves + (self.period / self.stones if self.stones else 0)
        return max(share - policy.lag_seconds, share / 2)

    def spend(self, seconds: float) -> float:
        """Charge a move. Returns the seconds by which it overran the clock, if any."""
        self.left -= seconds
        if self.left < 0 and self.stones and not self.stones_left:
            self.left, self.stones_left = self.left + self.period, self.stones
        while self.left < 0 and self.spare and self.period:
            self.left, self.spare = self.left + self.period, self.spare - 1
        overrun, self.left = max(-self.left, 0), max(self.left, 0)
        if self.stones_left == 1:
            self.left, self.stones_left = self.period, self.stones or 1
        elif self.stones_left:
            self.stones_left -= 1
        return overrun
