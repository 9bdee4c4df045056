"""Working out aggregates once for each group, before the pass that joins them to its rows.

A pass can also remember each value as it meets it, but then threads cannot share that pass.
"""

from collections.abc import Container, Sequence, Set
from typing import NamedTuple

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.grounding import is_ready
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Relation, Rule, Test
from kosumi.kernel.logic.plan import access
from kosumi.kernel.logic.plan.planner import enough_matches, work_of
from kosumi.kernel.logic.plan.risks import is_pure
from kosumi.kernel.logic.plan.statistics import Fanout
from kosumi.kernel.logic.syntax.tree import Variable

_MOST_VISITS = 2  # For each row of the scan, and each condition.


class GroupTable(NamedTuple):
    """The `earlier` conditions give each `key`, from which `own` conditions give the `values`."""

    rule: Rule
    earlier: tuple[Condition, ...]
    key: list[str]
    own: tuple[Condition, ...]
    values: list[str]

    def rule_for_keys(self) -> Rule:
        return self._rule("groups", self.key, self.earlier)

    def are_single_rows(self, keys: Relation, fanout: Fanout) -> bool:
        """Then the pass meets each key once, and needs no table."""
        loops = [c for c in self.earlier if isinstance(c, Range) or rules.joined([c])]
        scan = rules.joined(loops)[0]
        return loops == [scan] and fanout(keys, ()) == fanout(scan.relation, ())

    def rule_for_values(self, keys: Relation) -> Rule:
        each_key = Atom(keys, self._variables(self.key), self.rule.place)
        return self._rule("by group", self.key + self.values, (each_key, *self.own))

    def atom(self, table: Relation) -> Atom:
        """It stands for the `own` conditions."""
        return Atom(table, self._variables(self.key + self.values), self.rule.place)

    def _variables(self, names: list[str]) -> tuple[Variable, ...]:
        return tuple(Variable(name, self.rule.place) for name in names)

    def _rule(self, purpose: str, names: list[str], body: tuple[Condition, ...]) -> Rule:
        types, place = self.rule.types, self.rule.place
        name, column_types = f"{self.rule.relation.name} ({purpose})", map(types.__getitem__, names)
        relation = Relation(name, tuple(names), tuple(column_types), place)
        return Rule(relation, self._variables(names), body, place, types=types)


def pays_to_tabulate(
    aggregate: Aggregate, ordered: Sequence[Condition], planner: access.AccessPlanner
) -> bool:
    """The earlier conditions then run twice, so they must be little more than one long scan."""
    earlier = ordered[: ordered.index(aggregate)]
    scanned = rules.joined(earlier)[:1]
    if not (scanned and aggregate.inputs and planner.may_sort(scanned[0].relation)):
        return False
    rows, visits = (work_of(some, (), planner.fanout) for some in (scanned, earlier))
    return rows >= access.LEAST_ROWS and visits <= _MOST_VISITS * rows * len(earlier)


def group_table(
    rule: Rule,
    ordered: Sequence[Condition],
    aggregate: Aggregate,
    wanted: Set[str] | None,
    staying: Container[Condition],
) -> GroupTable:
    """For the aggregate, and the tests and aggregates right after it that need no more than it."""
    start = ordered.index(aggregate)
    bound = set[str]().union(*map(rules.mentioned, ordered[:start]))
    known, own, capped = set(aggregate.inputs), list[Condition](), set[str]()
    for c in ordered[start:]:
        may_move = isinstance(c, Aggregate) or (isinstance(c, Test) and is_pure(c))
        needs_more = not is_ready(c, known) or rules.mentioned(c) & bound - known
        if own and (not may_move or needs_more or c in staying):
            break
        if isinstance(c, Aggregate) and wanted is not None and enough_matches(c, ordered, wanted):
            capped |= rules.with_aliases([c.result.name], ordered)
        known |= rules.mentioned(c)
        own.append(c)
    needed = set[str]().union(wanted or (), *map(rules.mentioned, ordered[start + len(own) :]))
    # An error lists the author's variables, so those are kept even if nothing needs them.
    named = {name for name in known - capped if name[0] != "$" or wanted is None}
    key, values = sorted(known & bound), sorted((known & needed | named) - bound)
    return GroupTable(rule, tuple(ordered[:start]), key, tuple(own), values)
