"""One player's clock: main time, and then Canadian or Japanese overtime."""

import math
from dataclasses import dataclass, field

_LAG_SECONDS = 0.2
_MOVES_FOR_AN_EMPTY_POINT, _FEWEST_MOVES_LEFT = 0.35, 15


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

    @property
    def most_for_a_move(self) -> float:
        return self.left + self.period * (self.spare + (not self.stones_left))

    def budget(self, empty_points: int) -> float:
        """The seconds to spend on the next move."""
        if self.stones_left:
            share = self.left / self.stones_left
        else:
            moves = max(empty_points * _MOVES_FOR_AN_EMPTY_POINT, _FEWEST_MOVES_LEFT)
            share = self.left / moves + (self.period / self.stones if self.stones else 0)
        return max(share - _LAG_SECONDS, share / 2)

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
