"""Depth-first proof-number search of an area, with weak proof numbers.

A state's `proof` is about how many leaves would show that its mover gets its way, and `disproof`
that it does not. A ko is searched by giving one side, the *master*, threats: each lets it retake
at once. The owner's threats are gone once it passes, since the attacker then has time to remove
them; so a bent four in the corner is dead.

Where the owner wins, a state has a *zone*: the nodes on which that proof depends. If an attack
fails without touching its own zone, then so does every other attack outside that zone.

For the goals of `strict` it is the claimant's wins that have zones. The other side's threats never
run out, and a line that repeats itself or grows too long goes against the claimant.
"""

import numpy as np

from kosumi.base.jit import Array, inner, lean
from kosumi.engine.tactics.area import ALL, NEIGHBOURS, SETS
from kosumi.engine.tactics.local import (
    ESCAPE,
    LIFE,
    LIFE_BASE,
    OPEN,
    WON,
    around,
    first,
    flood,
    place,
    size,
)
from kosumi.engine.tactics.reader import FAILS, SUCCEEDS, UNDECIDED
from kosumi.engine.tactics.strict import SURE_LIFE, SURE_NO_EYES, closed_zone, verdict

PASS = 63
# The flags of a state, and above them the threats that are left.
OWNER_MOVES, PASSED, OWNER_IS_MASTER, THREAT = 1, 2, 4, 8
# A state is a row. Row ROOT of a level is the state itself, and rows from 0 are its children.
OWN, OPPOSING, KO, FLAGS, MOVE, KEY, PROOF, DISPROOF, ZONE, WORK = range(10)
ROOT, _FRAME = 64, 65
CHILDREN, _MOST_PROOF, _MOST_DISPROOF, _CHOSEN, _BEGUN = range(5)
_DEEPEST, _ENDLESS = 80, 2**20


def new_stack() -> Array:
    return np.zeros((_DEEPEST, _FRAME + 1, WORK + 1), np.int64)


def new_table(bits: int) -> Array:
    return np.zeros((2**bits, 3), np.int64)


@inner
def stir(key: int, word: int) -> int:
    key = (key ^ word) * 0x2545F4914F6CDD1D
    return key ^ (key >> 31) & 0x1FFFFFFFF


@inner
def _key(state: Array, salt: int) -> int:
    for field in range(FLAGS + 1):
        salt = stir(salt, state[field])
    return salt


@inner
def allowed(moves: int, ko: int, flags: int, goal: int) -> int:
    """These moves as the ko permits them, and PASS unless the attacker has to go on."""
    is_owner = flags & OWNER_MOVES != 0
    if is_owner != (flags & OWNER_IS_MASTER != 0) or flags < THREAT:
        moves &= ~ko
    return moves | (ko != 0 or is_owner or not LIFE <= goal <= ESCAPE) << PASS


@inner
def follow(
    area: Array, own: int, opposing: int, ko: int, flags: int, node: int
) -> tuple[int, int, int, int]:
    """The state after a move, which has no stones if that is suicide."""
    after = ((flags & ~PASSED) ^ OWNER_MOVES) - THREAT * (ko >> node & 1)
    if node == PASS:
        if flags & OWNER_MOVES and flags & OWNER_IS_MASTER and not ko:
            after &= THREAT - 1
        return own, opposing, 0, after | PASSED * (ko == 0)
    if flags & OWNER_MOVES:
        own, opposing, ko = place(area, own, opposing, node, True)
    else:
        opposing, own, ko = place(area, opposing, own, node, False)
    return own, opposing, ko, after


@inner
def _store(table: Array, state: Array) -> None:
    """Of the two places that a key may take, it gives up the one that cost less work."""
    at = state[KEY] & (len(table) - 2)
    if table[at, 0] != state[KEY]:
        at += table[at + 1, 0] == state[KEY] or table[at + 1, 1] < table[at, 1]
    work = min(state[WORK], _ENDLESS)
    table[at, 0], table[at, 1] = state[KEY], work << 42 | state[PROOF] << 21 | state[DISPROOF]
    table[at, 2] = state[ZONE]


@inner
def _settle(state: Array, owner_wins: bool, zone: int) -> None:
    state[ZONE] = zone
    mover_wins = owner_wins == (state[FLAGS] & OWNER_MOVES != 0)
    state[PROOF], state[DISPROOF] = _ENDLESS * (not mover_wins), _ENDLESS * mover_wins


@inner
def _assess(area: Array, table: Array, state: Array, goal: int) -> None:
    at = state[KEY] & (len(table) - 2)
    at += table[at, 0] != state[KEY]
    if table[at, 0] == state[KEY]:
        numbers = table[at, 1]
        state[PROOF], state[DISPROOF] = numbers >> 21 & 0x1FFFFF, numbers & 0x1FFFFF
        state[WORK], state[ZONE] = numbers >> 42, table[at, 2]
        return
    outcome, room, _ = verdict(area, state[OWN], state[OPPOSING], goal, True)
    if outcome != OPEN:
        if goal == SURE_LIFE:
            room = closed_zone(area, state[OWN], state[OPPOSING], room, True)
        elif goal > SURE_LIFE:
            room = closed_zone(area, state[OPPOSING], state[OWN], room, False)
        _settle(state, outcome == WON, room)
        return
    # Room for eyes makes killing hard. Living is easy where that room is already divided.
    free, parts = room & ~state[OPPOSING], 0
    to_kill = size(room) + size(free)
    while room:
        room &= ~flood(area, room & -room, room)[0]
        parts += 1
    to_live = max(12 - size(free) - 3 * min(parts, 2), 2)
    is_owner = state[FLAGS] & OWNER_MOVES
    state[PROOF], state[DISPROOF] = (to_live, to_kill + 1) if is_owner else (to_kill + 1, to_live)


@lean
def expand(area: Array, stack: Array, table: Array, depth: int, goal: int, salt: int) -> int:
    """List and assess the children of the state at this depth, and return their number."""
    level = stack[depth]
    own, opposing, ko = level[ROOT, OWN], level[ROOT, OPPOSING], level[ROOT, KO]
    flags, count = level[ROOT, FLAGS], 0
    is_owner = flags & OWNER_MOVES != 0
    _, room, moves = verdict(area, own, opposing, goal, is_owner)
    moves = allowed(moves, ko, flags, goal)
    while moves:
        node, child = first(moves), level[count]
        moves &= moves - 1
        fills_an_eye = room >> node & 1 and not area[NEIGHBOURS, node] & ~own
        if is_owner and goal <= LIFE_BASE and fills_an_eye:
            continue
        child[OWN], child[OPPOSING], child[KO], child[FLAGS] = follow(
            area, own, opposing, ko, flags, node
        )
        if node != PASS and not child[OWN] | child[OPPOSING]:
            continue
        is_strict, is_claimant = goal > ESCAPE, is_owner == (goal == SURE_LIFE)
        child[FLAGS] += THREAT * (ko >> node & 1) * (is_strict and not is_claimant)
        child[MOVE], child[KEY], child[WORK] = node, _key(child, salt), 0
        # An attacker that has passed may go on once the owner, by passing, has lost its threats.
        is_over = child[FLAGS] & flags & PASSED != 0 and not (is_strict and is_owner)
        has_stalled = depth == _DEEPEST - 1
        for earlier in range(depth - 3, -1, -2):
            has_stalled = has_stalled or stack[earlier, ROOT, KEY] == child[KEY]
        if is_over:
            _settle(child, goal >= LIFE and goal != SURE_NO_EYES, -1)
        elif has_stalled:
            _settle(child, goal >= LIFE and goal != SURE_LIFE, -1)
        else:
            _assess(area, table, child, goal)
        count += 1
        if child[DISPROOF] == 0:
            break
    level[_FRAME, CHILDREN] = count
    return count


@inner
def _dismiss_idle_moves(level: Array, side: int) -> None:
    """`side` is OWN or OPPOSING: the stones of the player who waits, and whose wins have zones."""
    count, stones = level[_FRAME, CHILDREN], level[ROOT, side]
    for i in range(count):
        if level[i, PROOF] == 0 and _is_idle(level[i], side, stones, level[i, ZONE]):
            for j in range(count):
                if level[j, PROOF] and _is_idle(level[j], side, stones, level[i, ZONE]):
                    _settle(level[j], side == OWN, level[i, ZONE])


@inner
def _is_idle(child: Array, side: int, stones: int, zone: int) -> bool:
    is_outside: bool = child[MOVE] != PASS and not zone >> child[MOVE] & 1
    return is_outside and child[side] == stones


@inner
def _strict_zone(area: Array, level: Array, best: int, side: int) -> int:
    """Of a state that the claimant, whose stones are `side`, wins: by child `best` on its turn."""
    root, other = level[ROOT], OWN + OPPOSING - side
    zone, untried = root[KO], area[SETS, ALL] & ~(root[OWN] | root[OPPOSING])
    moves = (root[FLAGS] & OWNER_MOVES != 0) == (side == OWN)
    for i in range(best if moves else 0, best + 1 if moves else level[_FRAME, CHILDREN]):
        zone |= level[i, ZONE] | (level[i, side] ^ root[side]) | (root[other] & ~level[i, other])
        untried &= ~(1 << level[i, MOVE])
    if not moves:  # A suicide must stay one.
        zone |= around(area, NEIGHBOURS, untried & zone)
    return closed_zone(area, root[side], root[other], zone, side == OWN)


@inner
def _zone(area: Array, level: Array, best: int) -> int:
    """Of a state that the owner wins, by child `best` if it is the owner's turn."""
    own, opposing, zone = level[ROOT, OWN], level[ROOT, OPPOSING], level[ROOT, KO]
    is_owner = level[ROOT, FLAGS] & OWNER_MOVES != 0
    for i in range(best if is_owner else 0, best + 1 if is_owner else level[_FRAME, CHILDREN]):
        taken = (own & ~level[i, OWN]) | (opposing & ~level[i, OPPOSING])
        zone |= level[i, ZONE] | taken | around(area, NEIGHBOURS, taken) | (level[i, OWN] & ~own)
    strings = zone & own
    while strings:  # One more stone outside the zone must not put a string in atari.
        string, edge = flood(area, strings & -strings, own)
        strings &= ~string
        zone |= string | (edge & ~opposing) * (size(edge & ~opposing) <= 2)
    return int(zone)


@lean
def prove(
    area: Array, stack: Array, table: Array, goal: int, salt: int, budget: int
) -> tuple[int, int, int]:
    """Search from stack[0, ROOT]. Gives the owner's outcome, the node with which the mover gets
    its way (else PASS) and the states expanded. `salt` tells one search's states from another's."""
    root = stack[0, ROOT]
    root[KEY], root[WORK] = _key(root, salt), 0
    outcome, root[ZONE], _ = verdict(area, root[OWN], root[OPPOSING], goal, True)
    if outcome != OPEN:
        return SUCCEEDS if outcome == WON else FAILS, PASS, 0
    stack[0, _FRAME, _MOST_PROOF] = stack[0, _FRAME, _MOST_DISPROOF] = _ENDLESS
    depth, spent, is_new = 0, 0, True
    side = OPPOSING if goal > SURE_LIFE else OWN
    while True:
        level = stack[depth]
        state, frame = level[ROOT], level[_FRAME]
        if is_new:
            frame[_BEGUN] = spent
            spent += 1
            expand(area, stack, table, depth, goal, salt)
        is_owner = state[FLAGS] & OWNER_MOVES != 0
        if is_owner == (side == OPPOSING):
            _dismiss_idle_moves(level, side)
        best, least, second, greatest, unsolved = 0, _ENDLESS, _ENDLESS, 0, 0
        for i in range(frame[CHILDREN]):
            if level[i, PROOF]:
                unsolved += 1
                greatest = max(greatest, level[i, PROOF])
                if level[i, DISPROOF] < least:
                    best, least, second = i, level[i, DISPROOF], least
                else:
                    second = min(second, level[i, DISPROOF])
        state[PROOF] = least
        state[DISPROOF] = min(greatest + max(unsolved - 1, 0), _ENDLESS - (least > 0))
        is_new = least < frame[_MOST_PROOF] and state[DISPROOF] < frame[_MOST_DISPROOF]
        if is_new and spent >= budget:
            return UNDECIDED, PASS, spent
        if is_new:
            frame[_CHOSEN] = best
            depth += 1
            for field in range(WORK + 1):
                stack[depth, ROOT, field] = level[best, field]
            stack[depth, _FRAME, _MOST_PROOF] = frame[_MOST_DISPROOF] - unsolved + 1
            stack[depth, _FRAME, _MOST_DISPROOF] = min(frame[_MOST_PROOF], second + second // 4 + 1)
            continue
        state[WORK] += spent - frame[_BEGUN]
        owner_wins = (least if is_owner else state[DISPROOF]) == 0
        if goal <= ESCAPE:
            state[ZONE] = _zone(area, level, best) if owner_wins else 0
        elif (least if is_owner == (side == OWN) else state[DISPROOF]) == 0:
            state[ZONE] = _strict_zone(area, level, best, side)
        _store(table, state)
        if depth == 0:
            return SUCCEEDS if owner_wins else FAILS, PASS if least else level[best, MOVE], spent
        depth -= 1
        for field in range(PROOF, WORK + 1):
            stack[depth, stack[depth, _FRAME, _CHOSEN], field] = state[field]
