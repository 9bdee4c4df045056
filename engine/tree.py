"""A PUCT search tree, compiled. Knows nothing of how a leaf is evaluated.

`descend` picks the next leaf and writes its planes; the caller runs the network on a batch of
leaves from several trees, and hands each result to `expand`. A tree has one leaf out at a time,
so batching costs no search quality and needs no virtual loss. Node 0 is the root, a child comes
after its parent, and sums are Black's.
"""

from typing import NamedTuple

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array, compiled
from kosumi.engine.network import planes as features
from kosumi.engine.points import BLACK, PASS

TOP_MOVES = 5
UNVISITED = -1
_WIDTH = 32  # Moves kept for each node; the rest of the policy is too small to be searched.
_EXPLORATION = 1.1
_FIRST_PLAY_PENALTY = 0.2
# Points still guide the search once the game is decided and every win rate is 0 or 1.
_LEAD_WEIGHT, _LEAD_SCALE = 0.5, 12.0

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("visits", np.int32),
        ("win_sum", np.float64),
        ("lead_sum", np.float64),
        ("width", np.int32),
        ("move", np.int16, _WIDTH),
        ("prior", np.float32, _WIDTH),
        ("child", np.int32, _WIDTH),
    ],
    align=True,
)
SIZE, _PARENT, _SLOT, _SYMMETRY = range(4)


class Tree(NamedTuple):
    nodes: Array
    ownership: Array  # For each node, the network's, from -127 (White) to 127 (Black).
    state: Array  # The number of nodes, and where the leaf that is out belongs.
    leaf: Array
    neighbours: Array
    symmetries: Array
    work: Array
    scratch: Array
    planes: Array


def new_tree(size: int, capacity: int) -> Tree:
    return Tree(
        np.zeros(capacity, NODE),
        np.zeros((capacity, size * size), np.int8),
        np.zeros(4, np.int64),
        board.empty_position(size),
        board.neighbour_table(size),
        board.symmetry_table(size),
        board.new_work(size),
        features.new_scratch(size),
        np.zeros((size * size, features.PLANES), np.float32),
    )


@compiled
def _utility(nodes: Array, index: int) -> float:
    node, root = nodes[index], nodes[0]
    gain = node["lead_sum"] / node["visits"] - root["lead_sum"] / root["visits"]
    return float(2 * node["win_sum"] / node["visits"] + _LEAD_WEIGHT * np.tanh(gain / _LEAD_SCALE))


@compiled
def _select(nodes: Array, index: int, sign: int) -> int:
    node = nodes[index]
    explored = 0.0
    for slot in range(node["width"]):
        if node["child"][slot] != UNVISITED:
            explored += node["prior"][slot]
        elif index == 0 and slot < TOP_MOVES:
            return slot  # Each move that is reported has a win rate of its own.
    first_play = sign * _utility(nodes, index) - _FIRST_PLAY_PENALTY * np.sqrt(explored)
    reach = _EXPLORATION * np.sqrt(node["visits"])
    best, best_score = 0, -np.inf
    for slot in range(node["width"]):
        child, score = np.int64(node["child"][slot]), reach * node["prior"][slot]
        if child == UNVISITED:
            score += first_play
        else:
            score = sign * _utility(nodes, int(child)) + score / (1 + nodes[child]["visits"])
        if score > best_score:
            best, best_score = slot, score
    return best


@compiled
def descend(tree: Tree, root: Array, planes: Array) -> int:
    """Write the next leaf's planes[point, plane]. Returns 1 if Black is to play there, else -1."""
    nodes, state, leaf = tree.nodes, tree.state, tree.leaf
    for i in range(len(root)):
        leaf[i] = root[i]
    index = state[_PARENT] = UNVISITED if state[SIZE] == 0 else 0
    while index != UNVISITED:
        color = np.int64(leaf[board.TO_PLAY])
        slot = _select(nodes, index, 1 if color == BLACK else -1)
        move = np.int64(nodes[index]["move"][slot])
        board.play(leaf, tree.neighbours, int(color), int(move), tree.work)
        state[_PARENT], state[_SLOT] = index, slot
        index = nodes[index]["child"][slot]
    dan = features.PROFESSIONAL
    features.fill_planes(leaf, tree.neighbours, dan, tree.planes, tree.work, tree.scratch)
    # Leaves take turns among the symmetries, so that the network's errors average out.
    state[_SYMMETRY] = (state[SIZE] + leaf[board.MOVE]) % 8
    for point in range(len(planes)):
        source = tree.planes[tree.symmetries[state[_SYMMETRY], point]]
        for plane in range(features.PLANES):
            planes[point, plane] = source[plane]
    return 1 if leaf[board.TO_PLAY] == BLACK else -1


@compiled
def _keep_likeliest_moves(tree: Tree, index: int, policy: Array) -> None:
    node, turned = tree.nodes[index], tree.symmetries[tree.state[_SYMMETRY]]
    moves, priors, width = node["move"], node["prior"], 0
    for i in range(len(policy)):
        if width == _WIDTH and policy[i] <= priors[width - 1]:
            continue
        point = PASS if i == len(turned) else turned[i]
        liberties = tree.scratch[features.LIBERTIES]
        if point != PASS and not board.is_legal(tree.leaf, tree.neighbours, liberties, point):
            continue
        width = min(width + 1, _WIDTH)
        slot = width - 1
        while slot > 0 and priors[slot - 1] < policy[i]:
            moves[slot], priors[slot] = moves[slot - 1], priors[slot - 1]
            slot -= 1
        moves[slot], priors[slot] = point, policy[i]
    greatest, total = priors[0], 0.0
    for slot in range(width):
        priors[slot] = np.exp(priors[slot] - greatest)
        total += priors[slot]
    for slot in range(width):
        priors[slot] /= total
        node["child"][slot] = UNVISITED
    node["width"] = width


@compiled
def expand(tree: Tree, policy: Array, win: float, lead: float, ownership: Array) -> None:
    """Add the leaf of the last `descend`, given the network's outputs for it."""
    nodes, state = tree.nodes, tree.state
    index = state[SIZE]
    state[SIZE] += 1
    node = nodes[index]
    node["parent"], node["visits"], node["win_sum"], node["lead_sum"] = state[_PARENT], 0, 0, 0
    if index:
        nodes[state[_PARENT]]["child"][state[_SLOT]] = index
    _keep_likeliest_moves(tree, index, policy)
    sign = 1 if tree.leaf[board.TO_PLAY] == BLACK else -1
    for i in range(len(ownership)):
        tree.ownership[index, tree.symmetries[state[_SYMMETRY], i]] = sign * 127 * ownership[i]
    win_rate = 1 / (1 + np.exp(-sign * win))
    while index != UNVISITED:
        nodes[index]["visits"] += 1
        nodes[index]["win_sum"] += win_rate
        nodes[index]["lead_sum"] += sign * lead
        index = nodes[index]["parent"]


def advance(tree: Tree, point: int) -> None:
    """Make the root's child for `point` the root, keeping what was searched below it."""
    nodes = tree.nodes[: tree.state[SIZE]]
    root = nodes[0]
    children = root["child"][: root["width"]][root["move"][: root["width"]] == point]
    if not len(children) or children[0] == UNVISITED:
        tree.state[SIZE] = 0
        return
    is_kept = [False] * len(nodes)
    for index, parent in enumerate(nodes["parent"].tolist()):
        is_kept[index] = index == children[0] or (index > 0 and is_kept[parent])
    kept = np.flatnonzero(is_kept)
    renumbered = np.full(
        len(tree.nodes) + 1, UNVISITED
    )  # The extra place maps UNVISITED to itself.
    renumbered[kept] = np.arange(len(kept))
    subtree = nodes[kept]
    subtree["parent"], subtree["child"] = (
        renumbered[subtree["parent"]],
        renumbered[subtree["child"]],
    )
    tree.nodes[: len(kept)], tree.ownership[: len(kept)] = subtree, tree.ownership[kept]
    tree.state[SIZE] = len(kept)
