"""The playouts' moves: Algorithm 2 of Lee and others (2009), with nakade. `choose` has its steps.

Each step gives a cell, or NOWHERE if it has no move to offer.
"""

import numpy as np

from kosumi.base.jit import inner
from kosumi.engine.mogo.goban import (
    CELLS,
    NOWHERE,
    RING,
    SIDES,
    Record,
    in_atari,
    is_legal,
    last_liberty,
    shape_for,
    wide,
)
from kosumi.engine.mogo.knowledge import IS_EYE, IS_PATTERN, MAY_BE_IN_A_HOLE
from kosumi.engine.points import BLACK, EMPTY, WHITE

# `found` and `offers` hold the move drawn so far from those offered, and how many were.
DICE = np.dtype(
    [("state", np.uint64), ("found", np.int64), ("offers", np.int64), ("cells", np.int64, CELLS)]
)
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_HALF = np.uint64(32)
_MOST_TOUCHES_OF_TWO_LIBERTIES = 8


@inner
def roll(dice: Record, faces: int) -> int:
    dice.state = dice.state * _MULTIPLIER + _INCREMENT
    return wide(dice.state >> _HALF) * faces >> 32


@inner
def _offer(dice: Record, cell: int) -> None:
    dice.offers += 1
    if dice.offers == 1 or roll(dice, dice.offers) == 0:
        dice.found = cell


@inner
def has_flag(goban: Record, knowledge: Record, cell: int, flag: int) -> bool:
    return bool(knowledge.flags[shape_for(goban, goban.to_play, cell)] & flag)


@inner
def self_atari(goban: Record, cell: int) -> tuple[int, int]:
    """How many stones a legal move would leave in atari, and their liberty; or (0, NOWHERE)."""
    color, liberty = goban.to_play, NOWHERE
    for side in SIDES:
        beside = cell + side
        is_taken = goban.color[beside] == BLACK + WHITE - color and in_atari(goban, beside)
        if is_taken or goban.color[beside] == EMPTY:
            if liberty != NOWHERE:
                return 0, NOWHERE
            liberty = beside
    stones, joined = 1, (NOWHERE, NOWHERE, NOWHERE)
    for side in SIDES:
        head = wide(goban.head[cell + side])
        is_counted = head == joined[0] or head == joined[1] or head == joined[2]
        if goban.color[cell + side] != color or is_counted:
            continue
        if goban.liberties[head] > _MOST_TOUCHES_OF_TWO_LIBERTIES:
            return 0, NOWHERE
        stones, joined, stone = stones + goban.stones[head], (head, joined[0], joined[1]), head
        for _ in range(goban.stones[head]):
            for step in SIDES:
                beside = stone + step
                there = goban.color[beside]
                is_taken = there == BLACK + WHITE - color and in_atari(goban, beside)
                is_free = there == EMPTY or (is_taken and last_liberty(goban, beside) == cell)
                if is_free and beside != cell and beside != liberty:
                    if liberty != NOWHERE:
                        return 0, NOWHERE
                    liberty = beside
            stone = goban.next[stone]
    return stones, liberty


@inner
def _is_sound(goban: Record, cell: int) -> bool:
    return is_legal(goban, goban.to_play, cell) and not self_atari(goban, cell)[0]


@inner
def offer_counterattacks(goban: Record, dice: Record, stone: int) -> None:
    """Offer the captures of strings beside the mover's string at `stone`."""
    for _ in range(goban.stones[goban.head[stone]]):
        for side in SIDES:
            beside = stone + side
            if goban.color[beside] == BLACK + WHITE - goban.to_play and in_atari(goban, beside):
                cell = last_liberty(goban, beside)
                if is_legal(goban, goban.to_play, cell):
                    _offer(dice, cell)
        stone = goban.next[stone]


@inner
def _save(goban: Record, dice: Record) -> int:
    for side in SIDES:
        stone = goban.last + side
        if goban.color[stone] == goban.to_play and in_atari(goban, stone):
            offer_counterattacks(goban, dice, stone)
            if _is_sound(goban, last_liberty(goban, stone)):
                _offer(dice, last_liberty(goban, stone))
    return wide(dice.found)


@inner
def _vital_point(goban: Record, knowledge: Record, dice: Record, start: int) -> int:
    """The point that leaves one eye in a small hole with only the opponent's stones around it."""
    hole, count, done, links, vital, most = dice.cells, 1, 0, 0, NOWHERE, 0
    hole[0] = start
    while done < count:
        cell, neighbours = hole[done], 0
        if count > knowledge.largest_nakade:
            return NOWHERE
        if not has_flag(goban, knowledge, cell, MAY_BE_IN_A_HOLE):
            return NOWHERE
        for side in SIDES:
            if goban.color[cell + side] == EMPTY:
                neighbours += 1
                hole[count], i = cell + side, 0
                while hole[i] != cell + side:
                    i += 1
                count += i == count
        if neighbours > most:
            vital, most = cell, neighbours
        links, done = links + neighbours, done + 1
    # It touches all the others, but for the far corner of a square in the bulky five and the six.
    far_corner = count >= 5 and links == 2 * count
    return vital if count >= 3 and most == count - 1 - far_corner else NOWHERE


@inner
def _nakade(goban: Record, knowledge: Record, dice: Record) -> int:
    for side in SIDES:
        if goban.color[goban.last + side] == EMPTY:
            vital = _vital_point(goban, knowledge, dice, goban.last + side)
            if vital != NOWHERE:
                return vital
    return NOWHERE


@inner
def _fill_board(goban: Record, knowledge: Record, dice: Record) -> int:
    for _ in range(int(knowledge.fill_tries)):
        cell = wide(goban.vacant[roll(dice, goban.vacancies)])
        if goban.shape[cell] == 0:
            return cell
    return NOWHERE


@inner
def _pattern(goban: Record, knowledge: Record, dice: Record) -> int:
    for step in RING:
        cell = goban.last + step
        is_empty = goban.color[cell] == EMPTY
        if is_empty and has_flag(goban, knowledge, cell, IS_PATTERN) and _is_sound(goban, cell):
            _offer(dice, cell)
    return wide(dice.found)


@inner
def _capture(goban: Record, dice: Record) -> int:
    for i in range(goban.alarms - 1, -1, -1):
        stone = wide(goban.alarm[i])
        if goban.color[stone] == EMPTY or not in_atari(goban, stone):
            goban.alarms -= 1
            goban.alarm[i], goban.is_alarm[stone] = goban.alarm[goban.alarms], False
        elif goban.color[stone] != goban.to_play:
            cell = last_liberty(goban, stone)
            if is_legal(goban, goban.to_play, cell):
                _offer(dice, cell)
    return wide(dice.found)


@inner
def _any_move(goban: Record, knowledge: Record, dice: Record) -> int:
    vacant = goban.vacant
    for untried in range(goban.vacancies, 0, -1):
        i = roll(dice, untried)
        cell = wide(vacant[i])
        if not has_flag(goban, knowledge, cell, IS_EYE) and is_legal(goban, goban.to_play, cell):
            stones, liberty = self_atari(goban, cell)
            if stones > 1 and _is_sound(goban, liberty):  # An approach move must come first.
                return liberty
            if stones <= knowledge.largest_sacrifice:
                return cell
        vacant[i], vacant[untried - 1] = vacant[untried - 1], cell
        goban.place_in_vacant[vacant[i]], goban.place_in_vacant[cell] = i, untried - 1
    return NOWHERE


@inner
def choose(goban: Record, knowledge: Record, dice: Record) -> int:
    """The next move of a playout. NOWHERE is a pass."""
    dice.found, dice.offers = NOWHERE, 0
    cell, follows_a_stone = NOWHERE, goban.last != NOWHERE
    if follows_a_stone:
        cell = _save(goban, dice) or _nakade(goban, knowledge, dice)
    cell = cell or _fill_board(goban, knowledge, dice)
    if follows_a_stone:
        cell = cell or _pattern(goban, knowledge, dice)
    return cell or _capture(goban, dice) or _any_move(goban, knowledge, dice)
