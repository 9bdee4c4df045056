"""The search for one rule: a beam, from the general to the specific, that looks ahead.

A literal that only introduces a variable seldom separates any examples. So a refinement is a chain
of literals, each using a variable of the one before, and the cheapest chains are tried first.
"""

import heapq
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import address
from kosumi.learner.induction import joins
from kosumi.learner.induction.language import Body, BodyLiteral
from kosumi.learner.induction.substitutions import MOST_ROWS, Joiner, Substitutions

_MOST_LITERALS, _LONGEST_CHAIN, _PATIENCE = 14, 5, 2
_USUAL_GROWTH = 6  # A chain that makes more rows of each example counts as several.


class Breadth(NamedTuple):
    """The rules that each measure keeps, and the chains that are tried from each."""

    rules: int
    chains: int


class _Chain(NamedTuple):
    """`parent` is a place among the tables that have been refined."""

    price: float
    parent: int
    literal: BodyLiteral
    bits: float


class Beam:
    """`weights` and `worth` are as `joins` has them. `on_rule` gets each rule that is kept."""

    def __init__(
        self,
        joiner: Joiner,
        root: Substitutions,
        weights: Array,
        worth: float,
        breadth: Breadth,
        on_rule: Callable[[Substitutions], object],
        may_recurse: bool = False,
    ) -> None:
        self._joiner, self._language, self._root = joiner, joiner.language, root
        self._breadth, self._on_rule, self._may_recurse = breadth, on_rule, may_recurse
        true, false, _ = weights.sum(axis=0)
        size, prior = self._language.length, math.log(true / (true + max(false, true / 100)))
        entries = np.zeros((joins.MEASURES, breadth.rules, joins.LITERAL + size))
        self._shortlist = np.append([worth, prior, breadth.rules, size], entries)
        self._entries = self._shortlist[joins.ENTRIES :].reshape(entries.shape)
        self._scores, self._worth = self._entries[..., joins.SCORE], worth
        groups, self._whole = np.empty((len(weights) + 1, 3), np.int64), np.empty(joins.TALLY)
        sums = np.empty((len(self._language.background.values), joins.SUMS))
        self._memory = (
            self._language.background.index,
            self._shortlist,
            weights,
            groups,
            self._whole,
            sums,
        )
        self._addresses = [*map(address, self._memory)]
        self._usual_rows = _USUAL_GROWTH * max(len(root.examples), 500)
        self._origins: list[tuple[Substitutions, Body]] = []

    def search(self, starts: Iterable[Body] = ()) -> Body | None:
        """The best rule by the strictest measure, if it saves anything."""
        matched = (self._joiner.matched(self._root, body) for body in starts)
        beam = [self._root, *filter(None, matched)]
        records, winner, idle = np.full(joins.MEASURES, -np.inf), None, 0
        seen: dict[float, float] = {}
        while beam and idle < _PATIENCE:
            self._entries[:], self._scores[:] = 0, -np.inf
            self._origins.clear()
            for start in beam:
                self._refine(start, records[-1])
            beam, idle = [], idle + 1
            for measure, place in np.argwhere(self._scores > -np.inf).tolist():
                score, mark, parent, *encoded = self._entries[measure, place].tolist()
                start, chain = self._origins[int(parent)]
                added = (*chain, self._language.decode([*map(int, encoded)]))
                if not (table := self._joiner.matched(start, added)):
                    continue
                if score > records[measure]:
                    records[measure], idle = score, 0
                    winner = table.body if measure == len(records) - 1 and score > 0 else winner
                mark = round(mark, 6)
                if len(table.body) < seen.get(mark, _MOST_LITERALS + 1):
                    seen[mark] = len(table.body)
                    self._on_rule(table)
                    beam.append(table)
        return winner

    def _refine(self, start: Substitutions, record: float) -> None:
        """Tries refinements of a rule, noting the chain that leads to each table that is tried."""
        true, false, _ = self._tally(start)
        bits, worth = self._language.bits(start.body), self._worth
        if not false or worth * true - joins.LENGTH_WEIGHT * bits <= record:
            return
        queue: list[_Chain] = []
        tables: list[Substitutions] = []
        table: Substitutions | None = start
        first, price, left = 0, 0.0, float(self._breadth.chains)
        while True:
            if table:
                may_recurse = self._may_recurse and not any(one.is_recursive for one in table.body)
                options = self._language.refinements(table.roles, first, may_recurse)
                lengths = options.bits + bits
                kept = self._try(table, options.encoded, lengths, false - 1e-9)
                self._origins.append((start, table.body[len(start.body) :]))
                floor = max(record, self._scores.min())
                is_last = len(table.body) - len(start.body) + 1 >= _LONGEST_CHAIN
                for i, growth in () if is_last else options.openers:
                    if kept[i] and worth * kept[i] - joins.LENGTH_WEIGHT * lengths[i] > floor:
                        more = 1 + math.log2(growth * true / kept[i]) / 2
                        chain = _Chain(price + more, len(tables), options.literals[i], lengths[i])
                        heapq.heappush(queue, chain)
                tables.append(table)
            if not queue or left <= 0:
                return
            price, parent, literal, bits = heapq.heappop(queue)
            first = len(tables[parent].roles)
            table = self._joiner.extended(tables[parent], literal)
            rows = len(table.examples) if table else MOST_ROWS
            left -= max(1, rows / self._usual_rows)
            table = table if table and _says_more(table, first) else None

    def _tally(self, table: Substitutions) -> list[float]:
        joins.find_groups(table.examples, len(table.examples), *self._addresses[2:5])
        return list(self._whole.tolist())

    def _try(self, table: Substitutions, encoded: Array, bits: Array, false: float) -> list[float]:
        """Gives the true weight that each literal keeps. `bits` has the rule's length with each."""
        self._tally(table)
        kept = np.empty(len(bits))
        given = (table.values, len(table.examples), encoded, len(bits), bits, kept)
        arguments: list[Any] = [*self._addresses, *given, len(self._origins), false]
        joins.try_literals(*arguments)
        return list(kept.tolist())


def _says_more(table: Substitutions, first: int) -> bool:
    """False if each variable from `first` on only repeats an earlier one."""
    new, old = table.values[first:], table.values[:first]
    samples = [row.tobytes() for row in old[:, :: max(old.shape[1] // 200, 1)]]
    return any(row.tobytes() not in samples for row in new[:, :: max(old.shape[1] // 200, 1)])
