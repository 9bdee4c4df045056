"""UCT with RAVE, compiled. Node 0 is the root, and a node's children lie side by side.

A node's `tally` is for the player who made its move. Children are always made in the same order,
so the tallies of two trees can be added.
"""

import numpy as np

from kosumi.base.jit import Array, inner, lean
from kosumi.engine.mogo.features import distance, kind_of
from kosumi.engine.mogo.goban import (
    CELLS,
    NOWHERE,
    SIDES,
    Record,
    is_legal,
    play,
    shape_for,
    wide,
)
from kosumi.engine.mogo.knowledge import IS_EYE
from kosumi.engine.mogo.policy import choose, has_flag
from kosumi.engine.points import BLACK, EMPTY, WHITE

VISITS, WINS, LEAD, RAVE_VISITS, RAVE_REWARD = range(5)
BESIDE = 3  # The greatest `distance` of the eight points around a move.
NODE = np.dtype(
    [
        ("tally", np.float32, 5),
        ("prior_visits", np.float32),
        ("prior_wins", np.float32),
        ("children", np.int32),
        ("width", np.int16),
        ("cell", np.int16),
    ],
    align=True,
)
_DEEPEST = 400
_MOVES_FOR_A_POINT = 3  # Ends a playout that goes round in a cycle of kos.
_MOVES_REPORTED = 5
SEARCH = np.dtype(
    [
        ("komi", np.float64),
        ("used", np.int64),
        ("path", np.int64, _DEEPEST),
        ("ownership", np.int32, CELLS),  # The playouts in which Black had a cell, less White's.
        ("first_to_play", np.int8, CELLS),
        ("is_barred", np.int8, CELLS),  # At the root.
    ],
    align=True,
)
WORKING, _LADDER, ROOT = range(3)


@inner
def _expand(
    nodes: Array,
    index: int,
    search: Record,
    gobans: Array,
    knowledge: Record,
    dice: Record,
    cells: Array,
) -> None:
    goban, first = gobans[WORKING], search.used
    for cell in cells:
        even = knowledge.even_playouts / 2
        wins, losses = even, even + knowledge.pass_losses
        if cell != NOWHERE:
            if not is_legal(goban, goban.to_play, cell) or has_flag(goban, knowledge, cell, IS_EYE):
                continue
            if index == 0 and search.is_barred[cell]:
                continue
            kind = kind_of(gobans, knowledge, dice, cell)
            is_beside = wide(distance(cell, goban.last) <= BESIDE)
            learned = knowledge.shape_advice[is_beside, shape_for(goban, goban.to_play, cell)]
            wins = even + knowledge.advice[kind, 0] + max(learned, 0)
            losses = even + knowledge.advice[kind, 1] + max(-learned, 0)
        child = nodes[search.used]
        child.cell, child.prior_wins, child.prior_visits = cell, wins, wins + losses
        search.used += 1
    nodes[index].children, nodes[index].width = first, search.used - first


@inner
def _select(nodes: Array, index: int, knowledge: Record, points: int) -> int:
    parent, margin = nodes[index], knowledge.margin_weight
    reach = knowledge.exploration * np.sqrt(np.log(parent.tally[VISITS] + 2.0))
    # Each move that is reported has a win rate of its own.
    wants_new = index == 0 and parent.tally[VISITS] < min(_MOVES_REPORTED, parent.width)
    best, best_value = wide(parent.children), -1.0
    for i in range(parent.children, parent.children + parent.width):
        child = nodes[i]
        tally = child.tally
        if wants_new and tally[VISITS]:
            continue
        visits = tally[VISITS] + child.prior_visits
        reward = _reward(tally[VISITS], tally[WINS], tally[LEAD], margin, points)
        # The weight of RAVE against the move's own mean, each already divided by its count.
        rave_visits = tally[RAVE_VISITS] + child.prior_visits
        scale = 1 / (rave_visits + visits + rave_visits * visits / knowledge.rave_equivalence)
        own = (1 - rave_visits * scale) * (reward + child.prior_wins) / visits
        value = own + scale * (tally[RAVE_REWARD] + child.prior_wins) + reach / np.sqrt(visits)
        if value > best_value:
            best, best_value = i, value
    return best


@inner
def _reward(visits: float, wins: float, lead: float, margin: float, points: int) -> float:
    """A little of the lead keeps the play sensible once the game is decided."""
    return (1 - margin) * wins + margin * 0.5 * (visits + lead / points)


@inner
def _play_out(
    search: Record, goban: Record, knowledge: Record, dice: Record, cells: Array
) -> float:
    """Returns Black's lead at the end."""
    for cell in cells:
        search.first_to_play[cell] = EMPTY
    passes = 0
    for _ in range(_MOVES_FOR_A_POINT * len(cells)):
        cell = choose(goban, knowledge, dice)
        passes = passes + 1 if cell == NOWHERE else 0
        if passes == 2:
            break
        if search.first_to_play[cell] == EMPTY:
            search.first_to_play[cell] = goban.to_play
        play(goban, cell)
    lead = 0
    for i in range(len(cells) - 1):
        cell = cells[i]
        colors = 1 << goban.color[cell]
        if goban.color[cell] == EMPTY:
            for side in SIDES:
                colors |= 1 << goban.color[cell + side]
        owner = (colors >> BLACK & 1) - (colors >> WHITE & 1)
        search.ownership[cell] += owner
        lead += owner
    return float(lead - search.komi)


@inner
def _back_up(
    nodes: Array, search: Record, depth: int, color: int, lead: float, margin: float, points: int
) -> None:
    """`color` made the move at `depth`, and won the playout by `lead`."""
    for level in range(depth, -1, -1):
        node = nodes[search.path[level]]
        win = 0.5 + 0.5 * np.sign(lead)
        node.tally[VISITS] += 1
        node.tally[WINS] += win
        node.tally[LEAD] += lead
        if level == 0:
            break
        search.first_to_play[node.cell], search.first_to_play[NOWHERE] = color, EMPTY
        if node.cell == NOWHERE:  # A later pass says nothing of this one, so it is its own RAVE.
            search.first_to_play[NOWHERE] = color
        parent, reward = nodes[search.path[level - 1]], _reward(1.0, win, lead, margin, points)
        for i in range(parent.children, parent.children + parent.width):
            is_alike = search.first_to_play[nodes[i].cell] == color
            nodes[i].tally[RAVE_VISITS] += is_alike
            nodes[i].tally[RAVE_REWARD] += is_alike * reward
        color, lead = BLACK + WHITE - color, -lead


@lean
def grow(
    nodes: Array,
    searches: Array,
    gobans: Array,
    knowledges: Array,
    dices: Array,
    cells: Array,
    count: int,
) -> None:
    """Run `count` playouts from gobans[ROOT]. Once `nodes` is full, the tree stays as it is."""
    search, knowledge, dice, goban = searches[0], knowledges[0], dices[0], gobans[WORKING]
    points = len(cells) - 1
    for _ in range(count):
        gobans[WORKING] = gobans[ROOT]
        index, depth = 0, 0
        while depth < _DEEPEST - 1:
            if not nodes[index].width:
                is_ripe = index == 0 or nodes[index].tally[VISITS] >= knowledge.expand_after
                if not is_ripe or search.used + len(cells) > len(nodes):
                    break
                _expand(nodes, index, search, gobans, knowledge, dice, cells)
            index, depth = _select(nodes, index, knowledge, points), depth + 1
            search.path[depth] = index
            play(goban, wide(nodes[index].cell))
        color = BLACK + WHITE - goban.to_play
        lead = _play_out(search, goban, knowledge, dice, cells) * (1 if color == BLACK else -1)
        _back_up(nodes, search, depth, color, lead, knowledge.margin_weight, points)
