"""What the expert rules are told of a move: `knowledge.FEATURES`, as one number, its *kind*."""

from kosumi.base.jit import Array, inner
from kosumi.engine.mogo.goban import (
    LOW_BITS,
    NOWHERE,
    SIDES,
    STRIDE,
    Record,
    in_atari,
    is_legal,
    last_liberty,
    play,
    wide,
)
from kosumi.engine.mogo.knowledge import IS_PATTERN
from kosumi.engine.mogo.policy import has_flag, offer_counterattacks, self_atari
from kosumi.engine.points import BLACK, EMPTY, WHITE

FAR = 6
_LONGEST_LADDER = 60
_CORNERS = (-STRIDE - 1, -STRIDE + 1, STRIDE - 1, STRIDE + 1)


@inner
def _two_liberties(goban: Record, stone: int) -> tuple[int, int]:
    """The string's liberties if it has just two, and else NOWHERE for the second."""
    first, second = NOWHERE, NOWHERE
    for _ in range(goban.stones[goban.head[stone]]):
        for side in SIDES:
            cell = stone + side
            if goban.color[cell] == EMPTY and cell != first and cell != second:
                if second != NOWHERE:
                    return first, NOWHERE
                first, second = cell, first
        stone = goban.next[stone]
    return first, second


@inner
def _room(goban: Record, cell: int) -> int:
    count = 0
    for side in SIDES:
        count += goban.color[cell + side] == EMPTY
    return count


@inner
def _is_in_a_ladder(goban: Record, dice: Record, stone: int) -> bool:
    """Whether the mover's string in atari is caught if it runs. This plays on `goban`."""
    for _ in range(_LONGEST_LADDER):
        dice.offers = 0
        offer_counterattacks(goban, dice, stone)
        if dice.offers:
            return False
        if not is_legal(goban, goban.to_play, last_liberty(goban, stone)):
            return True
        play(goban, last_liberty(goban, stone))
        first, second = _two_liberties(goban, stone)
        if second == NOWHERE:
            return in_atari(goban, stone)
        block = first if _room(goban, first) >= _room(goban, second) else second
        if not is_legal(goban, goban.to_play, block):
            return False
        play(goban, block)
    return False


@inner
def _rescued_by_capture(goban: Record, stone: int) -> int:
    """The stones of the largest string in atari that touches the string at `stone`."""
    most = 0
    for _ in range(goban.stones[goban.head[stone]]):
        for side in SIDES:
            if goban.color[stone + side] == goban.to_play and in_atari(goban, stone + side):
                most = max(most, goban.stones[goban.head[stone + side]])
        stone = goban.next[stone]
    return most


@inner
def distance(cell: int, last: int) -> int:
    """2 for a contact move, 3 for a diagonal, 4 for a jump, 5 for a knight's move, and else FAR."""
    down, across = abs(cell // STRIDE - last // STRIDE), abs(cell % STRIDE - last % STRIDE)
    return FAR if last == NOWHERE else max(min(down + across + max(down, across), FAR), 2)


@inner
def _is_lonely(goban: Record, cell: int) -> bool:
    """Whether no stone is within two steps, in either direction or both."""
    for step in _CORNERS:
        shape = goban.shape[cell + step]
        if goban.color[cell + step] == EMPTY and (shape ^ shape >> 1) & LOW_BITS:
            return False
    return not (goban.shape[cell] ^ goban.shape[cell] >> 1) & LOW_BITS


@inner
def kind_of(gobans: Array, knowledge: Record, dice: Record, cell: int) -> int:
    """For a legal move on gobans[0]. Ladders are read on gobans[1]."""
    goban, color = gobans[0], gobans[0].to_play
    captures, saves, flees_in_vain, atari = 0, 0, False, 0
    for side in SIDES:
        stone = cell + side
        there, stones = goban.color[stone], wide(goban.stones[goban.head[stone]])
        if there == color and in_atari(goban, stone):
            saves += stones
            gobans[1] = goban
            flees_in_vain |= _is_in_a_ladder(gobans[1], dice, stone)
        elif there == BLACK + WHITE - color and in_atari(goban, stone):
            captures, saves = captures + stones, saves + _rescued_by_capture(goban, stone)
        elif there == BLACK + WHITE - color and _two_liberties(goban, stone)[1] != NOWHERE:
            gobans[1] = goban
            play(gobans[1], cell)
            atari = max(atari, 1 + _is_in_a_ladder(gobans[1], dice, stone))
    row, column = cell // STRIDE, cell % STRIDE
    line = min(min(row, column), goban.size + 1 - max(row, column))
    kind = (min(captures, 2) * 3 + min(saves, 2)) * 2 + flees_in_vain
    kind = (kind * 3 + min(self_atari(goban, cell)[0], 2)) * 3 + atari
    kind = (kind * 4 + min(line, 4) - 1) * 2 + _is_lonely(goban, cell)
    kind = kind * 5 + distance(cell, goban.last) - 2
    return kind * 2 + has_flag(goban, knowledge, cell, IS_PATTERN)
