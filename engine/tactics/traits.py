"""What the guide sees of a state: its *parts*, which are the empty nodes and the strings that can
be captured. The target is part 0. A part has TRAITS numbers, each a row of the guide's table."""

import numpy as np

from kosumi.base.jit import Array, inner
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics.area import DIAGONALS, NEIGHBOURS, SETS
from kosumi.engine.tactics.local import around, first, flood, size
from kosumi.engine.tactics.proof import OWNER_MOVES, THREAT

# Further rows of an area: a node's stones, its lines from the two nearest edges, and the attacker's
# stones outside the area at its sides and corners.
STONES, LINES, WALLED_SIDES, WALLED_CORNERS = range(SETS + 1, SETS + 5)
# A part is a row. SIDES and CORNERS are sets of parts. The last row tells of the whole state.
TRAITS = 8
NODE, SIDES, CORNERS, _NODES, _LIBERTIES, _PART = range(TRAITS, TRAITS + 6)
WHOLE, COUNT, TURN, LEGAL = 64, 0, 1, 2
VALUES = 128  # That a trait may take. Those of strings have a table of their own.
KINDS = (TRAITS + 2) * VALUES


def new_parts() -> Array:
    return np.zeros((WHOLE + 1, _PART + 1), np.int64)


@inner
def _parts_of(parts: Array, nodes: int) -> int:
    found = 0
    while nodes:
        found |= parts[first(nodes), _PART]
        nodes &= nodes - 1
    return found


@inner
def _after_a_stone(parts: Array, part: int, friends: int, foes: int) -> tuple[int, int, int]:
    """Its liberties, the fewest that a foe beside it had, and the strings that it joins."""
    liberties, fewest = parts[part, _LIBERTIES], 4
    friends, foes = friends & parts[part, SIDES], foes & parts[part, SIDES]
    joined = size(friends)
    while friends:
        liberties |= parts[first(friends), _LIBERTIES]
        friends &= friends - 1
    while foes:
        fewest = min(fewest, size(parts[first(foes), _LIBERTIES]))
        foes &= foes - 1
    return min(size(liberties & ~parts[part, _NODES]), 4), fewest - 1, min(joined, 2)


@inner
def describe(
    area: Array, parts: Array, own: int, opposing: int, ko: int, flags: int, room: int, moves: int
) -> None:
    """`room` and `moves` are as `judge` gives them."""
    sets = area[SETS]
    empty = sets[a.ALL] & ~(own | opposing)
    frame, contested = flood(area, opposing & sets[a.FRAMED], opposing)
    contested |= sets[a.FRAMED]
    for node in range(64):
        parts[node, _PART] = 0
    count, owners, attackers = 0, 0, 0
    left, seed = sets[a.ALL] & ~frame, sets[a.TARGET]
    while left:
        nodes, edge = flood(area, seed, own if seed & own else opposing if seed & opposing else 0)
        parts[count, NODE], parts[count, _NODES] = first(seed), nodes
        parts[count, SIDES], parts[count, _LIBERTIES] = edge, edge & empty
        owners |= (seed & own != 0) << count
        attackers |= (seed & opposing != 0) << count
        left &= ~nodes
        seed, stones = left & -left, 0
        while nodes:
            parts[first(nodes), _PART] = 1 << count
            stones += area[STONES, first(nodes)]
            nodes &= nodes - 1
        parts[count, 1] = min(stones, 8)
        count += 1
    legal, turn = 0, flags & OWNER_MOVES
    for part in range(count):
        row = parts[part]
        node, nodes, sides = row[NODE], row[_NODES], row[SIDES]
        corners = around(area, DIAGONALS, nodes) & ~nodes
        row[SIDES], row[CORNERS] = _parts_of(parts, sides), _parts_of(parts, corners & ~sides)
        walled = min(area[WALLED_SIDES, node] + size(sides & frame), 2)
        is_exit = nodes & sets[a.EXITS] != 0
        if not nodes & empty:
            kind = (nodes & own != 0) + (part == 0)
            for trait in range(2, TRAITS):
                row[trait] = trait * VALUES + VALUES - 1
            shape = min(size(area[NEIGHBOURS, node] & nodes), 2) + 3 * (nodes & room != 0)
            row[0] = (
                TRAITS * VALUES
                + ((kind * 8 + min(size(sides & empty), 7)) * 2 + turn) * 2
                + is_exit
            )
            row[1] = (TRAITS + 1) * VALUES + ((kind > 0) * 8 + row[1] - 1) * 6 + shape
            continue
        mine, prey, joins = _after_a_stone(parts, part, owners, attackers)
        theirs, victim, links = _after_a_stone(parts, part, attackers, owners)
        theirs = 5 if nodes & contested else theirs
        legal |= nodes * ((mine > 0 or prey == 0) if turn else (theirs > 0 or victim == 0))
        spare = max(area[a.SPARE, node] - size(corners & frame), -1) + 1
        lost_corners = min(area[WALLED_CORNERS, node] + size(corners & frame), 3)
        row[0] = turn + 2 * (nodes & moves != 0) + 4 * (nodes & room != 0) + 8 * is_exit
        row[0] += 16 * (nodes & sets[a.FRAMED] != 0) + 32 * (nodes == ko) + 64 * (row[SIDES] & 1)
        row[1] = (
            min(size(sides & own), 4) * 4 + min(size(sides & opposing & ~frame), 3)
        ) * 3 + walled
        row[2] = (spare * 3 + min(size(corners & opposing & ~frame), 2)) * 4 + min(
            size(corners & own), 3
        )
        row[3] = ((mine * 4 + prey) * 3 + joins) * 2 + turn
        row[4] = ((theirs * 4 + victim) * 2 + (links > 0)) * 2 + turn
        row[5] = (min(size(sides & room), 4) * 5 + min(size(sides & empty), 4)) * 4 + lost_corners
        row[6] = area[LINES, node] * 3 + min(size(sides & empty & contested), 2)
        row[7] = min(flags, 4 * THREAT - 1 - (~flags & THREAT - 1)) * 2 + (ko != 0)
        for trait in range(TRAITS):
            row[trait] += trait * VALUES
    parts[WHOLE, COUNT], parts[WHOLE, TURN], parts[WHOLE, LEGAL] = count, turn, legal
