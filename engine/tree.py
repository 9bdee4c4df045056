"""A PUCT search tree, compiled. Knows nothing of how a leaf is evaluated.

`descend` picks a batch of leaves, the caller runs the network on them, and `expand` takes the
results in. A leaf that is out counts as a visit, which steers the next descent elsewhere; the batch
ends where that would not. Node 0 is the root, a child comes after its parent, and sums are Black's.
"""

from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array, compiled, inner
from kosumi.engine import board
from kosumi.engine.points import BLACK, PASS

TOP_MOVES = 5
UNVISITED = -1
_WIDTH = 32  # Moves kept for each node; the rest of the policy is too small to be searched.
_LEAST_LOGIT = -1000.0  # A move below this is illegal.
_EXPLORATION, _EXPLORATION_GROWTH = 1.0, 0.45
_FIRST_PLAY_PENALTY = 0.2
# Points still guide the search once the game is decided and every win rate is 0 or 1.
_LEAD_WEIGHT, _LEAD_SCALE = 0.5, 12.0
_MOST_CACHED = 1 << 15

NODE = np.dtype(
    [
        ("key", np.int64),
        ("parent", np.int32),
        ("visits", np.int32),
        ("awaited", np.int32),  # Leaves at or below it that are out.
        ("width", np.int32),
        ("win_sum", np.float64),
        ("lead_sum", np.float64),
        ("win_rate", np.float32),  # This and the lead are the network's, for the node itself.
        ("lead", np.float32),
        ("move", np.int16, _WIDTH),
        ("prior", np.float32, _WIDTH),
        ("child", np.int32, _WIDTH),
    ],
    align=True,
)
SIZE, CACHE_HITS = range(2)


class Tree(NamedTuple):
    nodes: Array
    ownership: Array  # For each node, the network's, from -127 (White) to 127 (Black).
    state: Array
    cached_nodes: Array  # By key: evaluations, which outlast the nodes that they were made for.
    cached_ownership: Array
    neighbours: Array
    work: Array


class Leaves(NamedTuple):
    """Room for a batch: each leaf's position, its node, and the symmetry to see it under."""

    positions: Array
    nodes: Array
    turns: Array


def new_tree(size: int, capacity: int) -> Tree:
    """For one komi."""
    cached = min(4 * capacity, _MOST_CACHED)
    return Tree(
        np.zeros(capacity, NODE),
        np.zeros((capacity, size * size), np.int8),
        np.zeros(2, np.int64),
        np.zeros(cached, NODE),
        np.zeros((cached, size * size), np.int8),
        board.neighbour_table(size),
        board.new_work(size),
    )


def new_leaves(size: int, count: int) -> Leaves:
    return Leaves(np.tile(board.empty_position(size), (count, 1)), *np.zeros((2, count), np.int64))


@inner
def _utility(nodes: Array, index: int) -> float:
    node, root = nodes[index], nodes[0]
    gain = node["lead_sum"] / node["visits"] - root["lead_sum"] / root["visits"]
    squashed = gain / np.sqrt(_LEAD_SCALE**2 + gain * gain)
    return float(2 * node["win_sum"] / node["visits"] + _LEAD_WEIGHT * squashed)


@inner
def _select(nodes: Array, index: int, sign: int) -> int:
    node = nodes[index]
    explored = 0.0
    for slot in range(node["width"]):
        if node["child"][slot] != UNVISITED:
            explored += node["prior"][slot]
        elif index == 0 and slot < TOP_MOVES:
            return slot  # Each move that is reported has a win rate of its own.
    first_play = sign * _utility(nodes, index) - _FIRST_PLAY_PENALTY * np.sqrt(explored)
    visits = node["visits"] + node["awaited"]
    reach = (_EXPLORATION + _EXPLORATION_GROWTH * np.log1p(visits / 500)) * np.sqrt(visits)
    best, best_score = 0, -np.inf
    for slot in range(node["width"]):
        child, score, value = np.int64(node["child"][slot]), reach * node["prior"][slot], first_play
        if child != UNVISITED:
            score /= 1 + nodes[child]["visits"] + nodes[child]["awaited"]
            if nodes[child]["visits"]:
                value = sign * _utility(nodes, int(child))
        if score + value > best_score:
            best, best_score = slot, score + value
    return best


@inner
def _key(position: Array, points: int) -> int:
    """Of the stones, the ko and the turn, in whatever order they came about. Never 0."""
    key = np.int64(4 * position[board.KO] + position[board.TO_PLAY])
    for point in range(points):
        key = (key ^ (key >> 29)) * 0x5851F42D4C957F2D + position[point] + 1
    return int((key >> 1) & 0x3FFFFFFFFFFFFFFF) + 1


@inner
def _take_in(tree: Tree, index: int, place: int) -> None:
    """Give a new node the evaluation at this place in the cache, and count it all the way up."""
    nodes, parent = tree.nodes, tree.nodes[index]["parent"]
    nodes[index] = tree.cached_nodes[place]
    nodes[index]["parent"], nodes[index]["awaited"] = parent, 1
    for point in range(len(tree.neighbours)):
        tree.ownership[index, point] = tree.cached_ownership[place, point]
    win_rate, lead = nodes[index]["win_rate"], nodes[index]["lead"]
    while index != UNVISITED:
        nodes[index]["visits"] += 1
        nodes[index]["awaited"] -= 1
        nodes[index]["win_sum"] += win_rate
        nodes[index]["lead_sum"] += lead
        index = nodes[index]["parent"]


@compiled
def descend(tree: Tree, root: Array, leaves: Leaves, first: int, most: int, full: int) -> int:
    """Put at most `most` leaves from number `first` on, until the tree has `full` nodes.

    Returns how many. A position that is in the cache is taken in at once.
    """
    nodes, state, count = tree.nodes, tree.state, 0
    while count < most and state[SIZE] < full:
        leaf, parent, slot = leaves.positions[first + count], np.int64(UNVISITED), 0
        for i in range(len(root)):
            leaf[i] = root[i]
        index = np.int64(0 if state[SIZE] else UNVISITED)
        while index != UNVISITED:
            if not nodes[index]["visits"]:
                return count
            color = np.int64(leaf[board.TO_PLAY])
            parent, slot = index, _select(nodes, int(index), 1 if color == BLACK else -1)
            move = np.int64(nodes[index]["move"][slot])
            board.play(leaf, tree.neighbours, int(color), int(move), tree.work)
            index = np.int64(nodes[index]["child"][slot])
        index, key = state[SIZE], _key(leaf, len(tree.neighbours))
        state[SIZE] += 1
        node = nodes[index]
        node["key"], node["parent"], node["visits"], node["awaited"] = key, parent, 0, 1
        if index:
            nodes[parent]["child"][slot] = index
        while parent != UNVISITED:
            nodes[parent]["awaited"] += 1
            parent = np.int64(nodes[parent]["parent"])
        if tree.cached_nodes[key % len(tree.cached_nodes)]["key"] == key:
            _take_in(tree, int(index), key % len(tree.cached_nodes))
            state[CACHE_HITS] += 1
        else:
            # Symmetries vary between positions, so that the network's errors average out.
            leaves.nodes[first + count] = index
            leaves.turns[first + count] = key >> 32 & 7
            count += 1
    return count


@inner
def _keep_likeliest_moves(nodes: Array, index: int, policy: Array) -> None:
    node = nodes[index]
    moves, priors, width = node["move"], node["prior"], 0
    for i in range(len(policy)):
        if policy[i] < _LEAST_LOGIT or (width == _WIDTH and policy[i] <= priors[width - 1]):
            continue
        width = min(width + 1, _WIDTH)
        slot = width - 1
        while slot > 0 and priors[slot - 1] < policy[i]:
            moves[slot], priors[slot] = moves[slot - 1], priors[slot - 1]
            slot -= 1
        moves[slot], priors[slot] = PASS if i == len(policy) - 1 else i, policy[i]
    greatest, total = priors[0], 0.0
    for slot in range(width):
        priors[slot] = np.exp(priors[slot] - greatest)
        total += priors[slot]
    for slot in range(_WIDTH):
        priors[slot] /= total
        node["child"][slot] = UNVISITED
    node["width"] = width


@compiled
def expand(tree: Tree, leaves: Leaves, first: int, count: int, outputs: tuple[Array, ...]) -> None:
    """Take in the leaves of the last `descend`, given the mover's view of the whole batch: move
    logits with pass last, the logit of winning, the lead and the ownership."""
    policy, win, lead, ownership = outputs
    for n in range(first, first + count):
        sign = 1 if leaves.positions[n, board.TO_PLAY] == BLACK else -1
        key = tree.nodes[leaves.nodes[n]]["key"]
        place = key % len(tree.cached_nodes)
        cached = tree.cached_nodes[place]
        cached["key"], cached["lead"] = key, sign * lead[n]
        cached["win_rate"] = 1 / (1 + np.exp(-sign * win[n]))
        _keep_likeliest_moves(tree.cached_nodes, place, policy[n])
        for point in range(len(tree.neighbours)):
            tree.cached_ownership[place, point] = sign * 127 * ownership[n, point]
        _take_in(tree, leaves.nodes[n], place)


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
    renumbered = np.full(len(nodes) + 1, UNVISITED)  # The extra place maps UNVISITED to itself.
    renumbered[kept] = np.arange(len(kept))
    subtree = nodes[kept]
    for link in ("parent", "child"):
        subtree[link] = renumbered[subtree[link]]
    tree.nodes[: len(kept)], tree.ownership[: len(kept)] = subtree, tree.ownership[kept]
    tree.state[SIZE] = len(kept)
