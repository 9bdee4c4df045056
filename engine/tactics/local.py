"""Play inside an area, where `own` and `opposing` are sets of nodes, and when that play is over."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from kosumi.base.jit import Array, inner
from kosumi.engine.tactics.area import (
    ALL,
    APPROACHES,
    DIAGONALS,
    EXITS,
    EYE_SPACE,
    FRAMED,
    NEIGHBOURS,
    SETS,
    SHELTERED,
    SPARE,
    TARGET,
)

# The owner's goals. LIFE takes seki for two eyes, TWO_EYES takes an exit, and ESCAPE takes both.
EYE, LIFE_BASE, TWO_EYES, LIFE, ESCAPE = range(5)
LOST, OPEN, WON = -1, 0, 1
_ROOM_TO_LIVE = 8


def _bit_operation(write: Any) -> Callable[[int], int]:
    def typed(_: Any, nodes: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, values: write(builder, values[0])

    return cast(Callable[[int], int], intrinsic(typed))


size = _bit_operation(lambda builder, value: builder.ctpop(value))
first = _bit_operation(lambda builder, value: builder.cttz(value, ir.IntType(1)(0)))


@inner
def around(area: Array, row: int, nodes: int) -> int:
    found = 0
    while nodes:
        found |= area[row, first(nodes)]
        nodes &= nodes - 1
    return found


@inner
def flood(area: Array, seeds: int, within: int) -> tuple[int, int]:
    """What the seeds reach through `within`, and the nodes beside that."""
    reached, edge, pending = seeds, 0, seeds
    while pending:
        near = area[NEIGHBOURS, first(pending)]
        pending = (pending & (pending - 1)) | (near & within & ~reached)
        reached |= near & within
        edge |= near
    return reached, edge & ~reached


@inner
def place(area: Array, mover: int, other: int, node: int, is_owner: bool) -> tuple[int, int, int]:
    """The mover's stones (none after a suicide), the other's, and the node barred by a ko."""
    safe, other_safe = area[SETS, FRAMED], area[SETS, SHELTERED]
    if is_owner:
        safe, other_safe = other_safe, safe
    mover |= 1 << node
    empty, taken = area[SETS, ALL] & ~(mover | other), 0
    touched = area[NEIGHBOURS, node] & other
    while touched:
        string, edge = flood(area, touched & -touched, other)
        touched &= ~string
        if not (edge & empty or string & other_safe):
            taken |= string
    if area[NEIGHBOURS, node] & empty:
        return mover, other & ~taken, 0
    string, edge = flood(area, 1 << node, mover)
    if not (edge & (empty | taken) or string & safe):
        return 0, 0, 0
    is_ko = size(taken) == 1 and string == 1 << node and not string & safe
    return mover, other & ~taken, taken if is_ko and not taken & area[SETS, TARGET] else 0


@inner
def living_nodes(area: Array, own: int, empty: int, takes_seki: bool) -> int:
    """The strings and regions by which the target passes Benson's test, if it does. A small region
    with one wall is vital too, though with opposing stones in it, it may give only seki."""
    rest, alive = area[SETS, ALL] & ~own, own
    outside = flood(area, rest & area[SETS, FRAMED], rest)[0]
    while alive & area[SETS, TARGET]:
        regions = rest & ~outside
        if size(regions & empty) < 2:
            break
        strings, kept = alive, 0
        while strings:
            string, edge = flood(area, strings & -strings, own)
            strings &= ~string
            vital, seeds = 0, edge & regions
            while seeds:
                region, walls = flood(area, seeds & -seeds, regions)
                seeds &= ~region
                is_private = not walls & ~string and size(region) <= _ROOM_TO_LIVE
                is_private = is_private and (takes_seki or not region & ~empty)
                vital += is_private or not region & empty & ~edge
            kept |= string * (vital >= 2)
        if kept == alive:
            return int(alive | regions)
        outside |= flood(area, around(area, NEIGHBOURS, alive & ~kept) & regions, regions)[0]
        alive = kept
    return 0


@inner
def unspoilt(area: Array, nodes: int, spoilers: int) -> int:
    """The nodes that are not false eyes with the attacker on `spoilers`."""
    kept = 0
    while nodes:
        node = first(nodes)
        nodes &= nodes - 1
        kept |= (size(area[DIAGONALS, node] & spoilers) <= area[SPARE, node]) << node
    return kept


@inner
def _finished_eyes(area: Array, own: int, empty: int) -> int:
    rest = area[SETS, ALL] & ~own
    outside = flood(area, rest & area[SETS, FRAMED], rest)[0]
    seeds, count = unspoilt(area, rest & ~outside & area[SETS, EYE_SPACE], outside), 0
    while seeds:
        region, walls = flood(area, seeds & -seeds, rest)
        seeds &= ~region
        is_sound = True
        while walls:
            string, edge = flood(area, walls & -walls, own)
            walls &= ~string
            is_sound = is_sound and (size(edge & empty) > 1 or string & area[SETS, SHELTERED] != 0)
        count += is_sound
    return count


@inner
def judge(area: Array, own: int, opposing: int, goal: int, is_owner: bool) -> tuple[int, int, int]:
    """WON, LOST or OPEN for the owner; the nodes that may yet be eyes, or else those that win; and
    the nodes worth playing."""
    sets = area[SETS]
    empty = sets[ALL] & ~(own | opposing)
    frame, contested = flood(area, opposing & sets[FRAMED], opposing)
    contested = (contested | sets[FRAMED]) & empty
    interior = sets[ALL] & ~(frame | contested)
    if goal <= LIFE_BASE:
        if _finished_eyes(area, own, empty) > goal:
            return WON, sets[ALL], 0
        room = unspoilt(area, interior & ~own & sets[EYE_SPACE], frame)
        is_lost = not room or (goal == LIFE_BASE and _is_one_eye(area, room, opposing))
        near = room | around(area, NEIGHBOURS, room) | around(area, DIAGONALS, room)
        return LOST if is_lost else OPEN, room, near & empty

    if not own & sets[TARGET]:
        return LOST, 0, 0
    target, liberties = flood(area, sets[TARGET], own)
    exits = sets[EXITS] & ~frame if goal != LIFE else 0
    if target & exits and size(liberties & empty) > 1:
        return WON, target | (liberties & empty), 0
    living = living_nodes(area, own, empty, goal != TWO_EYES)
    if living:
        return WON, living, 0
    ground, rim = flood(area, target, interior)
    rim &= contested
    beyond, far_rim = flood(area, around(area, NEIGHBOURS, rim) & interior & ~ground, interior)
    if beyond & (own | opposing):
        ground, rim = ground | beyond, rim | (far_rim & contested)
    touched = liberties | around(area, NEIGHBOURS, ground & own & ~target)
    reach = touched | around(area, NEIGHBOURS, touched & interior & ~own)
    inside = flood(area, reach & ground & opposing, opposing)
    room, others = ground & ~own & (reach | inside[0] | inside[1]), own & ground & ~target
    wanted, scarce = inside[1], liberties * (size(liberties & empty) <= 3)
    while others:  # A string that may be captured leaves room under it.
        string, edge = flood(area, others & -others, own)
        others &= ~string
        if size(edge & empty) <= 2 and size(string) > 1 and not edge & frame:
            room |= string
        scarce |= edge * (size(edge & empty) <= 2)
        wanted |= edge & liberties
    room = unspoilt(area, room, frame)
    way_out = exits & (ground | rim | beyond) and touched & empty
    if not way_out and _is_one_eye(area, room, opposing):
        return LOST, 0, 0
    wanted |= room | around(area, NEIGHBOURS, room) | around(area, DIAGONALS, room) | way_out
    wanted |= touched & around(area, NEIGHBOURS, interior & empty & ~ground)
    if way_out and not is_owner:  # The moves that net.
        wanted |= around(area, NEIGHBOURS, liberties & empty) & around(area, DIAGONALS, target)
    wanted |= around(area, NEIGHBOURS, scarce & interior & empty & sets[APPROACHES])
    neutral = touched & empty & ~wanted
    if is_owner:
        wanted |= scarce & around(area, NEIGHBOURS, empty)
    else:
        wanted |= scarce | (neutral & -neutral)
    return OPEN, room | (exits & (ground | rim)), wanted & empty


@inner
def _is_one_eye(area: Array, room: int, opposing: int) -> bool:
    """It is too small, or a dead shape in which the attacker has the vital point."""
    if size(room) <= 2:
        return size(room) < 2 or around(area, NEIGHBOURS, room) & room != 0
    stones = room & opposing
    while stones and size(room) <= 6:
        vital = first(stones)
        stones &= stones - 1
        rest = room & ~area[NEIGHBOURS, vital] & ~(1 << vital)
        if not rest or (size(rest) == 1 and size(area[NEIGHBOURS, first(rest)] & room) == 2):
            return size(room & ~opposing) > 0
    return False
