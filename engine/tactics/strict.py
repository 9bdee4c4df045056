"""When play in an area is over beyond doubt, for a search that checks what `local.judge` found.

Each goal has a *claimant*, who wins only where no play can change that, and who must meet every
move of the other side. `judge`'s shortcuts serve only to end a line against the claimant, and to
choose the claimant's own moves. So a claimant may fail that ought to win, but never the reverse.
"""

from kosumi.base.jit import Array, inner
from kosumi.engine.tactics.area import (
    ALL,
    BLOCKS,
    DIAGONALS,
    EXITS,
    FRAMED,
    NEIGHBOURS,
    OPPOSING,
    OWN,
    SETS,
    SHELTERED,
    TARGET,
)
from kosumi.engine.tactics.local import (
    ESCAPE,
    LIFE,
    LOST,
    OPEN,
    TWO_EYES,
    WON,
    around,
    first,
    flood,
    judge,
    living_nodes,
    size,
    unspoilt,
)

# The owner claims to live. The attacker claims to capture, or that the owner has a seki at best.
SURE_LIFE, SURE_KILL, SURE_NO_EYES = range(ESCAPE + 1, ESCAPE + 4)


@inner
def verdict(
    area: Array, own: int, opposing: int, goal: int, is_owner: bool
) -> tuple[int, int, int]:
    """As `judge`, for its goals and for the strict ones. With a claimant's win come the nodes on
    which it depends."""
    if goal <= ESCAPE:
        return judge(area, own, opposing, goal, is_owner)
    sets = area[SETS]
    if not own & sets[TARGET]:
        return LOST, sets[TARGET], 0
    if sets[BLOCKS] & ((sets[OWN] & ~own) | (sets[OPPOSING] & ~opposing)):
        return LOST if goal == SURE_LIFE else WON, 0, 0  # One node cannot stand for that space.
    empty = sets[ALL] & ~(own | opposing)
    target, liberties = flood(area, sets[TARGET], own)
    if target & sets[EXITS]:
        return WON, target, 0
    frame, touching = flood(area, opposing & sets[FRAMED], opposing)
    usual = TWO_EYES if goal == SURE_NO_EYES else LIFE
    outcome, room, wanted = judge(area, own, opposing, usual, is_owner)
    if goal == SURE_LIFE:
        living = living_nodes(area, own, empty, False) if outcome == WON else 0
        if living or outcome == LOST:
            return outcome, living, 0
        return OPEN, room, wanted if is_owner and outcome == OPEN else empty
    if outcome == WON:
        return WON, 0, 0
    ground, fence = flood(area, target, sets[ALL] & ~frame)
    space = ground & ~(target | touching | sets[FRAMED])
    space = unspoilt(area, space, frame) | (space & opposing)
    is_plain = not ground & (sets[EXITS] | (sets[BLOCKS] & ~target))
    if is_plain and _is_one_eye(area, space, opposing):
        spoilers = around(area, DIAGONALS, ground) & frame
        return LOST, ground | fence | spoilers, 0
    # Filling a liberty that leads nowhere is no better for the owner than a pass.
    dame = touching & ~sets[EXITS] & ~around(area, NEIGHBOURS, sets[ALL] & ~(frame | target))
    # The attacker may also close the ways out, or go on to take what is as good as dead.
    core, gaps = flood(area, target, ground & ~((touching | sets[FRAMED]) & empty))
    outer = flood(area, ground & sets[EXITS], ground & ~target)[0]
    if outcome == LOST:
        room = outer & around(area, NEIGHBOURS, core & own) & empty & touching
        wanted = around(area, NEIGHBOURS, room | (core & ~empty)) | (space & core)
    return OPEN, room, (~dame if is_owner else wanted | gaps | liberties) & empty


@inner
def closed_zone(area: Array, claimed: int, resisting: int, zone: int, is_owners: bool) -> int:
    """The zone, grown until what lies outside it cannot change what a move inside it does.

    `claimed` are the claimant's stones. Each of its strings in the zone has two liberties there,
    and every other string there has all its neighbours, unless the string cannot be captured.
    """
    safe, other_safe = area[SETS, FRAMED], area[SETS, SHELTERED]
    if is_owners:
        safe, other_safe = other_safe, safe
    empty, done = area[SETS, ALL] & ~(claimed | resisting), 0
    while zone & (claimed | resisting) & ~done:
        seed = 1 << first(zone & (claimed | resisting) & ~done)
        string, edge = flood(area, seed, claimed if seed & claimed else resisting)
        done, zone = done | string, zone | string
        if string & (safe if seed & claimed else other_safe):
            continue
        if seed & resisting or size(edge & empty) < 2:
            zone |= edge
        while size(edge & empty & zone) < min(size(edge & empty), 2):
            zone |= 1 << first(edge & empty & ~zone)
    return zone


@inner
def _is_one_eye(area: Array, space: int, opposing: int) -> bool:
    """Whether the space is one point, or two side by side, or all lies around an attacking stone.

    The attacker can then fill every other liberty from outside, and whatever the owner captures in
    the space leaves a smaller one of the same kind.
    """
    centres = space if size(space) <= 2 else space & opposing
    while centres:
        if size(space & ~area[NEIGHBOURS, first(centres)]) == 1:
            return True
        centres &= centres - 1
    return not space
