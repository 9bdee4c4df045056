"""The fifth step: ordering a rule's conditions, always taking next the one that branches least.

How much a condition branches is for the metarules in `branching.dl` to say, from a description of
it and of the data. They are asked only about descriptions that they have not seen.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.inspect.rules import (
    Aggregate,
    Atom,
    Condition,
    Range,
    Relation,
    Rule,
    is_ready,
    mentioned,
)
from kosumi.kernel.inspect.runs import Evaluation
from kosumi.kernel.inspect.text import Constant, Value, Variable, is_wildcard, names
from kosumi.learner.drafting.terms import all_terms, may_fail
from kosumi.learner.ebl.settings import metarules

# The first choice matters most and is made knowing least, so a short rule tries a few.
_STARTS, _LONGEST_WITH_STARTS = 6, 40
_MOST_RUNS, _MOST_ROWS = 16, 2_000_000
_Constants = tuple[tuple[int, Value], ...]


class Counts(NamedTuple):
    """The rows that have an atom's constants, and their distinct values in some columns."""

    rows: float
    keys: float


class Statistics:
    """Each relation's rows and the values in its columns: means over the first few runs added."""

    def __init__(self) -> None:
        self.runs: list[Evaluation] = []
        self._rows = 0
        self._counts = cache(self._count)
        self.lazy: Mapping[Relation, object] = {}

    def add(self, run: Evaluation) -> None:
        if len(self.runs) < _MOST_RUNS and self._rows < _MOST_ROWS:
            self.runs.append(run)
            relations = run.plans.program.relations.values()
            self._rows += sum(len(run.database.table(r)) for r in relations)
            self._counts.cache_clear()
            self.lazy = run.plans.demands.lazy

    def counts(self, atom: Atom, columns: tuple[int, ...]) -> Counts:
        fixed = tuple((i, t.value) for i, t in enumerate(atom.arguments) if isinstance(t, Constant))
        return self._counts(atom.relation, fixed, columns)

    def _count(self, relation: Relation, constants: _Constants, columns: tuple[int, ...]) -> Counts:
        rows = keys = 0
        for run in self.runs:
            table = run.database.table(relation).live_rows()
            for column, value in constants:
                word = run.database.values.word(relation.types[column], value)
                table = table[table[:, column] == word]
            rows, keys = rows + len(table), keys + _distinct(table, columns)
        return Counts(rows / len(self.runs), keys / len(self.runs))


def _distinct(table: Array, columns: tuple[int, ...]) -> int:
    mixed = np.zeros(len(table), np.int64)
    for column in columns:
        mixed = mixed * 1_000_003 + table[:, column]
    mixed.sort()
    return int(np.count_nonzero(mixed[1:] != mixed[:-1])) + bool(len(table))


class LargerStatistics(Statistics):
    """As if the examples were so many `times` as large: a scan grows, and a lookup does not.

    A relation of one row, and a column of a few values, stay as they are.
    """

    def __init__(self, statistics: Statistics, times: float) -> None:
        self._small, self._times, self.lazy = statistics, times, statistics.lazy

    def counts(self, atom: Atom, columns: tuple[int, ...]) -> Counts:
        rows, keys = self._small.counts(atom, columns)
        if rows <= 1:
            return Counts(rows, keys)
        return Counts(rows * self._times, keys * (self._times if keys > rows**0.5 else 1))


class _Description(NamedTuple):
    """`arguments` has each column's state, and for a known one how many values it ranges over."""

    kind: str
    relation: str = ""
    rows: float = 0
    keys: float = 0
    arguments: tuple[tuple[str, float], ...] = ()


class Orderer:
    def __init__(self, statistics: Statistics, folder: Path | None = None) -> None:
        self._statistics = statistics
        self._metarules = metarules("branching.dl", "branching", 2, folder)
        self._branching: dict[_Description, float] = {}

    def order(self, rule: Rule) -> Rule:
        """With the bodies of its aggregates ordered too. A condition that may be an error waits for
        all that can go before it."""
        return replace(rule, body=self._ordered(rule.body, {}, names(*rule.head)))

    def _ordered(
        self, body: Sequence[Condition], known: dict[str, float], wanted: set[str]
    ) -> tuple[Condition, ...]:
        own = {c: mentioned(c) for c in body}
        counts = Counter(name for some in own.values() for name in some)
        unused = {name for name, count in counts.items() if count == 1} - wanted
        failing = {c for c in body if may_fail(c)}
        starts = self._estimates([c for c in body if c not in failing], known, unused)
        best = sorted(starts, key=starts.__getitem__)
        tried = [c for c in best[: _STARTS if len(body) <= _LONGEST_WITH_STARTS else 1] if own[c]]
        passes = [self._greedy(own, failing, dict(known), unused, c) for c in tried]
        passes = passes or [self._greedy(own, failing, dict(known), unused, None)]
        _, ordered, ranges = min(passes, key=lambda found: found[0])
        return tuple(self._inside(c, ranges) for c in ordered)

    def _inside(self, c: Condition, ranges: dict[str, float]) -> Condition:
        if not isinstance(c, Aggregate):
            return c
        inputs = {name: ranges.get(name, 0) for name in c.inputs}
        return replace(c, body=self._ordered(c.body, inputs, names(*all_terms([c]))))

    def _greedy(
        self,
        own: dict[Condition, set[str]],
        failing: set[Condition],
        known: dict[str, float],
        unused: set[str],
        first: Condition | None,
    ) -> tuple[float, list[Condition], dict[str, float]]:
        """The instantiations expected, the order, and how many values each variable ranges over."""
        pending = dict(own)
        ready = self._estimates(pending, known, unused)
        ordered: list[Condition] = []
        cost, instantiations = 0.0, 1.0
        while ready:
            safe = (c for c in pending if c in ready and c not in failing)
            best = first or min(safe, key=ready.__getitem__, default=None)
            best, first = best or next(c for c in pending if c in ready), None
            instantiations *= min(ready.pop(best), 1e9)
            cost += instantiations
            ordered.append(best)
            new = pending.pop(best) - known.keys()
            known |= dict.fromkeys(new, 0) | self._ranges(best, new)
            ready |= self._estimates([c for c in pending if own[c] & new], known, unused)
        # Those left over wait for a value from the caller of an inline relation.
        return cost, [*ordered, *pending], known

    def _ranges(self, c: Condition, new: set[str]) -> dict[str, float]:
        if not isinstance(c, Atom):
            return {}
        return {
            term.name: self._statistics.counts(c, (i,)).keys
            for i, term in enumerate(c.arguments)
            if isinstance(term, Variable) and term.name in new
        }

    def _estimates(
        self, conditions: Iterable[Condition], known: dict[str, float], unused: set[str]
    ) -> dict[Condition, float]:
        """For those that have the values they need."""
        bound = set(known)
        described = {c: self._describe(c, known, unused) for c in conditions if is_ready(c, bound)}
        if unseen := [d for d in dict.fromkeys(described.values()) if d not in self._branching]:
            self._ask(unseen)
        return {c: self._branching[description] for c, description in described.items()}

    def _describe(self, c: Condition, known: dict[str, float], unused: set[str]) -> _Description:
        if isinstance(c, Aggregate | Range):
            return _Description("aggregate" if isinstance(c, Aggregate) else "range")
        if not isinstance(c, Atom):
            return _Description("comparison" if mentioned(c) <= known.keys() else "assignment")
        arguments: list[tuple[str, float]] = []
        for term in c.arguments:
            if not isinstance(term, Variable):
                arguments.append(("constant", 0))
            elif term.name in known:
                arguments.append(("known", known[term.name]))
            else:
                is_unused = is_wildcard(term) or term.name in unused
                arguments.append(("unused" if is_unused else "new", 0))
        kind = "on demand" if c.relation in self._statistics.lazy else "atom"
        kind = "negation" if c.negated else "computed" if c.relation.compute else kind
        columns = tuple(i for i, (state, _) in enumerate(arguments) if state == "known")
        rows, keys = self._statistics.counts(c, columns)
        return _Description(kind, c.relation.name, rows, keys, tuple(arguments))

    def _ask(self, descriptions: Sequence[_Description]) -> None:
        numbered = list(enumerate(descriptions))
        facts = {
            "condition": [(c, d.kind, d.relation, d.rows, d.keys) for c, d in numbered],
            "argument": [(c, i, *one) for c, d in numbered for i, one in enumerate(d.arguments, 1)],
        }
        least: dict[object, float] = {}
        for c, branching in self._metarules.run(facts)["branching"]:
            least[c] = min(least.get(c, math.inf), float(branching))
        self._branching |= {d: least.get(c, math.inf) for c, d in numbered}
