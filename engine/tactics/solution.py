"""What `solve` finds."""

from dataclasses import dataclass, field

LONGEST_LINE, TRIES_SHOWN = 30, 4


@dataclass
class Variation:
    color: int
    point: int
    replies: list["Variation"] = field(default_factory=list)


@dataclass(frozen=True)
class Solution:
    """`status` is alive, dead, ko, seki or unknown. The first of `variations` is the main line.

    It `is_read_out` if the search of the group's area reached the end of every line, and is still
    an estimate unless it `is_proven` on the whole board.
    """

    status: str
    succeeds: bool
    variations: list[Variation]
    is_read_out: bool = False
    is_proven: bool = False

    @property
    def line(self) -> list[Variation]:
        moves, replies = [], self.variations
        while replies:
            moves.append(replies[0])
            replies = replies[0].replies
        return moves
