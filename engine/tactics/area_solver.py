"""Reading one area with one side to play, by the guided search and by proof numbers in turn.

Two questions decide the status. Does the side to play get its way if the other wins every ko? If
not, does it when it wins every ko itself?
"""

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import BLACK, PASS, WHITE
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics import guided_search as w
from kosumi.engine.tactics import proof as p
from kosumi.engine.tactics.guide import shipped_weights
from kosumi.engine.tactics.local import ESCAPE, LIFE, TWO_EYES
from kosumi.engine.tactics.reader import SUCCEEDS, UNDECIDED
from kosumi.engine.tactics.settings import SolverSettings
from kosumi.engine.tactics.solution import LONGEST_LINE, TRIES_SHOWN, Variation

OUTRIGHT, BY_KO, FAILS = range(3)
_DESCENT = 3  # The nodes that one descent counts for.
_MOST_DESCENTS = 500_000
_TABLE_BITS = 18  # More would fall out of the processor's cache.
_LINE_DESCENTS, _LINE_NODES = 100, 3000


def start_of(area: Array, size: int, ko: int, is_owners_turn: bool, threats: int = 1) -> Array:
    """The state that the area was built in, with the attacker as the master of kos. `ko` is the
    point that the side to play may not retake."""
    nodes = np.flatnonzero(g.points_of(size)[area[a.CELL]] == ko) if ko >= 0 else ()
    barred, flags = sum(1 << int(node) for node in nodes), p.OWNER_MOVES * is_owners_turn
    sets = area[a.SETS]
    return np.array([sets[a.OWN], sets[a.OPPOSING], barred, flags + p.THREAT * threats])


class AreaSolver:
    """Searches an area of `position` for the side that is to play there, a slice at a time.

    Its searches leave out moves and end lines early, and they take the attacker's stones around
    the area to be safe. So what it reads out is not yet a proof: see `verifier`.
    """

    def __init__(
        self,
        area: Array,
        position: Array,
        size: int,
        owner: int,
        settings: SolverSettings,
        nodes: int,
    ) -> None:
        self._area, self._owner, self._settings = area, owner, settings
        self._points = g.points_of(size)[area[a.CELL]]
        self._goal = ESCAPE if area[a.SETS, a.EXITS] else LIFE
        is_owner = bool(position[board.TO_PLAY] == owner)
        start = start_of(area, size, int(position[board.KO]), is_owner, settings.ko_threats)
        self._starts = [start, start.copy()]
        self._starts[BY_KO if is_owner else OUTRIGHT][p.FLAGS] += p.OWNER_IS_MASTER
        self._descents, self._most_descents = 0, min(nodes // _DESCENT, _MOST_DESCENTS)
        for_lines = 2 * (TRIES_SHOWN + 1) * LONGEST_LINE * (_LINE_DESCENTS + 1)  # Asked for twice.
        self._graph = w.new_graph(self._most_descents + for_lines, shipped_weights())
        self._stack, self._table = p.new_stack(), p.new_table(_TABLE_BITS)
        self._proofs: list[bool | None] = [None, None]
        for start in self._starts:
            self._weigh(start, 0)
        self._prove(self._starts[OUTRIGHT], 0)

    def read(self, nodes: int) -> None:
        """A third of the nodes go to the proof numbers."""
        outright, by_ko = self.chances()[OUTRIGHT], 1 - self.chances()[FAILS]
        asked = [OUTRIGHT] if self._proofs[OUTRIGHT] is None else []
        if outright < 1 - self._settings.doubt and self._proofs[BY_KO] is None:
            # A failure with every ko won is a failure without.
            asked = [BY_KO] if by_ko < self._settings.doubt else [*asked, BY_KO]
        for question in asked:
            third = nodes // len(asked) // 3
            descents = min(2 * third // _DESCENT, self._most_descents - self._descents)
            self._descents += descents
            self._proofs[question] = self._prove(self._starts[question], third)[0]
            chance = self._weigh(self._starts[question], descents)["chance"]
            if self._proofs[question] is None and chance in (0, 1):
                self._proofs[question] = bool(chance)

    def chances(self) -> Array:
        """Of the side to play, for each outcome."""
        outright, by_ko = (
            float(self._weigh(start, 0)["chance"] if proof is None else proof)
            for start, proof in zip(self._starts, self._proofs, strict=True)
        )
        doubt = self._settings.doubt
        if self._proofs[BY_KO] is False and not self._proofs[OUTRIGHT]:
            outright = 0
        elif by_ko < doubt and self._proofs[OUTRIGHT] is None and outright < 1 - doubt:
            outright = min(outright, by_ko)
        by_ko = max(by_ko, outright)
        return np.array([outright, by_ko - outright, 1 - by_ko])

    @property
    def is_read_out(self) -> bool:
        outright, by_ko = self._proofs
        return bool(outright) or by_ko is False or (outright is False and bool(by_ko))

    @property
    def has_an_opinion(self) -> bool:
        return self.is_read_out or self._descents >= self._settings.least_descents

    def is_only_seki(self, nodes: int) -> bool:
        """Whether it is shown that a group that lives can neither make two eyes nor get out."""
        return self._owner_wins(TWO_EYES, nodes) is False

    def lives_in_place(self, nodes: int) -> bool:
        """Whether it is shown that the group lives with no exit."""
        return self._owner_wins(LIFE, nodes) is True

    def variations(self, outcome: int, nodes: int) -> list[Variation]:
        """Once it is read out, `nodes` may be spent on checking the most natural first move."""
        return self._variations(self._starts[min(outcome, BY_KO)], outcome != FAILS, 0, nodes)

    def first_moves(self) -> dict[int, float]:
        """The share of the search that each point had, on the way to an outright success."""
        edges = self._tried(self._weigh(self._starts[OUTRIGHT], 0))
        shares = edges["visits"] / edges["visits"].sum()
        return {
            int(self._points[node]): float(share)
            for node, share in zip(edges["move"], shares, strict=True)
            if node != p.PASS
        }

    def replies_to(self, point: int) -> list[Variation]:
        """For one of the `first_moves`."""
        edges = self._tried(self._weigh(self._starts[OUTRIGHT], 0))
        [child] = (
            e["child"] for e in edges if e["move"] != p.PASS and self._points[e["move"]] == point
        )
        return self._variations(w.state_of(self._graph, child), False, 1, _LINE_NODES)

    def _tried(self, weighed: Array) -> Array:
        edges = self._graph.edges[weighed["first"] :][: weighed["count"]]
        tried: Array = edges[edges["visits"] > 0]
        return tried

    def _owner_wins(self, goal: int, nodes: int) -> bool | None:
        start = self._starts[OUTRIGHT].copy()
        start[p.FLAGS] &= ~p.OWNER_IS_MASTER
        mover_wins = self._prove(start, nodes, goal)[0]
        return None if mover_wins is None else mover_wins == bool(start[p.FLAGS] & p.OWNER_MOVES)

    def _weigh(self, state: Array, descents: int) -> Array:
        found: Array = self._graph.states[
            w.weigh(self._graph, self._area, self._goal, state, descents)
        ]
        return found

    def _prove(self, state: Array, nodes: int, goal: int = 0) -> tuple[bool | None, int]:
        """Whether the mover gets its way, and with which move."""
        self._stack[0, p.ROOT, : p.FLAGS + 1], goal = state, goal or self._goal
        salt = goal * 0x9E3779B97F4A7C15 % 2**63
        outcome, node, _ = p.prove(self._area, self._stack, self._table, goal, salt, nodes)
        is_owner = bool(state[p.FLAGS] & p.OWNER_MOVES)
        return None if outcome == UNDECIDED else (outcome == SUCCEEDS) == is_owner, node

    def _variations(self, state: Array, wins: bool, depth: int, nodes: int) -> list[Variation]:
        """The winner's move, or the loser's best tries. A line ends when the rest is plain, or when
        a ko is to be fought."""
        weighed = self._weigh(state, _LINE_DESCENTS)
        is_plain = not wins and depth > 2 and weighed["guess"] < self._settings.hopeless
        if is_plain or depth == LONGEST_LINE:
            return []
        edges = self._tried(weighed)
        is_tame = (edges["chance"] == 0) if wins else (edges["move"] == p.PASS)
        edges = edges[np.lexsort((-edges["visits"], is_tame, edges["chance"] < 1))]
        moves = [(int(edge["move"]), w.state_of(self._graph, edge["child"])) for edge in edges]
        if wins and self.is_read_out and moves and edges[0]["chance"] < 1:
            moves = self._proven_moves(state, moves[0], nodes)
        is_owner, found = state[p.FLAGS] & p.OWNER_MOVES, []
        for node, after in moves[: TRIES_SHOWN if depth < 2 and not wins else 1]:
            if state[p.KO] >> node & 1 or (depth and node == p.PASS):
                continue
            color = self._owner if is_owner else BLACK + WHITE - self._owner
            point = PASS if node == p.PASS else int(self._points[node])
            replies = self._variations(after, not wins, depth + 1, _LINE_NODES)
            found.append(Variation(color, point, replies))
        return found

    def _proven_moves(
        self, state: Array, natural: tuple[int, Array], nodes: int
    ) -> list[tuple[int, Array]]:
        """The natural move if it can be shown to win, or else the proof's own."""
        if self._prove(natural[1], nodes)[0] is False:
            return [natural]
        wins, node = self._prove(state, nodes)
        children = self._stack[0, : p.ROOT]
        return [(node, c[: p.FLAGS + 1].copy()) for c in children if wins and c[p.MOVE] == node][:1]
