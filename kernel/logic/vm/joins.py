"""A rule's body as nested loops, one for each atom or range, with its tests between them."""

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.degrees import greatest_degree
from kosumi.kernel.logic.check.grounding import assignment
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Relation, Rule, Test
from kosumi.kernel.logic.check.strata import is_eqrel
from kosumi.kernel.logic.plan.access import Access, AccessPlanner, Bound, Gathering
from kosumi.kernel.logic.plan.computed_columns import shape_of, worth_widening
from kosumi.kernel.logic.plan.group_tables import GroupTable, group_table, pays_to_tabulate
from kosumi.kernel.logic.plan.planner import enough_matches, plan, work_of
from kosumi.kernel.logic.plan.risks import is_partial, is_pure
from kosumi.kernel.logic.plan.statistics import Fanout
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.vm import arithmetic, ranges
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.aggregates import RunningState, add_aggregate, add_stretch, gathering_of
from kosumi.kernel.logic.vm.assembler import Addends, Assembler, Label, Sieve, TableSpec
from kosumi.kernel.logic.vm.expressions import RuleScope
from kosumi.kernel.logic.vm.ordered_runs import PATIENCE
from kosumi.kernel.logic.vm.pair_atoms import add_pair
from kosumi.kernel.logic.vm.sorting import Sorting


class Advice(NamedTuple):
    """What code is shaped by, besides the rules. With no `fanout`, they run as written.

    Given an atom and its columns that have a value, `demand` gives the relation through which
    its rows must first be asked for, if any, and the columns that make the key. Only code for
    one run from the start may leave out the rules that need a relation that `is_empty`, and read
    sorted indexes on those that it `may_sort`, or relations made for the pass. `fills` derives
    one by its rule at once, or has done so under the same name, unless that causes an error.
    Code that is told which relations are `growing` searches often enough to pay for ordered runs.
    `has_index` tells which hash indexes are built already.
    """

    fanout: Fanout | None
    demand: Callable[[Atom, tuple[int, ...]], tuple[Relation, tuple[int, ...]] | None]
    may_sort: Callable[[Relation], bool] | None = None
    is_empty: Callable[[Relation], bool] | None = None
    fills: Callable[[Rule, Hashable], Relation | None] | None = None
    growing: Container[Relation] | None = None
    has_index: Callable[[Relation, tuple[int, ...]], bool] | None = None


class _Late(NamedTuple):
    """A test among an access's `late` ones, with the loop that it cuts short."""

    bound: Bound | None
    cursor: int
    how: Sorting
    outside: Label


class Join:
    """One pass over a rule, which starts from the atom `first`. An atom sees its span of rows.

    `rows` gets, for each atom, the register of its row's number. The register that `counters` has
    for a condition counts the times that it holds.
    """

    def __init__(
        self,
        code: Assembler,
        rule: Rule,
        advice: Advice,
        first: Atom | None = None,
        spans: Mapping[Atom, int] = {},
        beaten_too: Sequence[Relation] = (),
    ) -> None:
        self.scope, self.first = RuleScope(code, rule), first
        self.rows: dict[Atom, int] = {}
        self.counters: dict[Condition, int] = {}
        self._code, self._advice, self.spans, self._beaten_too = code, advice, spans, beaten_too
        self._looped: set[str] = set()
        self._late: dict[Condition, _Late] = {}
        self._times = 1.0  # About how often the body that is being compiled will be entered.

    def add(
        self,
        body: Sequence[Condition],
        wanted: Set[str] | None,
        first: Atom | None = None,
        by_assignment: bool = False,
        skips_settled: bool = False,
        extreme: tuple[str, str] | None = None,
        into: RunningState | None = None,
    ) -> list[Condition]:
        """The code that follows runs once for each match. Returns the conditions in their order.

        `wanted` are the variables needed afterwards, or None if every match counts. With
        `extreme`, only the "min" or "max" of that variable does, so it may stop at one match.
        The matches may go straight `into` an aggregate, and not to the code that follows.
        """
        given = set(self.scope.bound)
        ordered, _ = self._plan(body, wanted, first)
        last_use = {name: i for i, c in enumerate(ordered) for name in rules.mentioned(c)}
        met, entry, has_best_first = set[Condition](), self._code.fail, False
        # Once nothing needs a condition's variables, its other matches would only repeat the rest.
        # For the latest such conditions: the last that needs them, and the way past those matches.
        open_choices: list[tuple[int, Label]] = []
        for i, condition in enumerate(ordered):
            self.scope.mark_site()
            skips_settled = skips_settled and not self._skip_settled_key()
            new, later = rules.mentioned(condition) - self.scope.bound.keys(), ordered[i + 1 :]
            if wanted is None or new & wanted or not is_pure(condition):
                open_choices.clear()
            else:
                open_choices.append((max((last_use[n] for n in new), default=i), self._code.fail))
            match condition:
                case _ if condition in met:
                    pass
                case Atom() if into and self._fold(condition, later, into, by_assignment):
                    break
                case Atom():
                    if wanted is not None:
                        new = {name for name in new if name in wanted or last_use[name] > i}
                    used = new if wanted is not None or by_assignment else None
                    once = used is not None and not used
                    if is_eqrel(condition.relation):
                        self._pair(condition, once, wanted is None, by_assignment)
                    elif access := self._access(condition, later, used, by_assignment):
                        is_led = self._code.fail is entry and access.bounds and not access.partners
                        order = extreme[0] if is_led and extreme and extreme[1] == access.by else ""
                        self._sorted_atom(condition, access, used, descends=order == "max")
                        has_best_first |= bool(order)
                        met.update(access.partners)
                    else:
                        self._atom(condition, once, by_assignment, self._between(condition, later))
                case Test():
                    self._test(condition)
                case Aggregate():
                    met.update(self._aggregate(condition, ordered, given, wanted))
                case Range():
                    self._range(condition)
            if condition in self.counters:
                self._code.increment(self.counters[condition])
            while open_choices and open_choices[-1][0] <= i:
                self._code.fail = open_choices.pop()[1]
        if has_best_first:
            self._code.fail = entry
        return ordered

    def _test(self, test: Test) -> None:
        """Where a value that all rows of a loop share is lacking, the loop ends."""
        code, late = self._code, self._late.pop(test, None)
        next_row = code.fail
        if late and late.bound:
            code.fail, (operator, [(sign, term)]) = late.outside, late.bound
            code.narrow(late.cursor, late.how, operator, [(sign, self.scope.compared(term))])
            code.fail = next_row
        elif late and assignment(test, self.scope.bound.keys()):
            code.fail = late.outside
        self.scope.test(test)
        code.fail = next_row

    def _aggregate(
        self, c: Aggregate, ordered: list[Condition], given: Set[str], wanted: Set[str] | None
    ) -> Sequence[Condition]:
        """Returns the later conditions that it has seen to as well."""
        looped, times, enough = set(self._looped), self._times, None
        if (fanout := self._advice.fanout) and self._advice.fills:
            self._times *= max(work_of(ordered[: ordered.index(c)], given, fanout), 1)
        if fanout and wanted is not None:
            enough = enough_matches(c, ordered, wanted | given)
        if enough:
            self.scope.cut_short |= rules.with_aliases([c.result.name], ordered)
        planned, is_stretch = self._planned(c)
        # Remembering keeps a join on a group's total linear in the size of the group. For a
        # stretch it would cost as much, and keep threads from sharing the rule.
        remembers = bool(looped - c.inputs or self.spans) and not is_stretch
        may_tabulate = remembers and not (given or self.spans)
        groups, table = self._tabulated(c, ordered, wanted) if may_tabulate else (None, None)
        if groups and table:
            self._look_up(groups, table)
        elif groups:
            add_aggregate(self.scope, planned, False, self.add, enough)
            looped = set(groups.key)
        else:
            add_aggregate(self.scope, planned, remembers, self.add, enough)
        self._looped, self._times = looped, times
        return groups.own if groups and table else ()

    def _planned(self, c: Aggregate) -> tuple[Aggregate, bool]:
        """With any computed columns that it is to read, and whether it is then just one stretch."""
        planner, gathering = self._planner(), gathering_of(self.scope, c)
        joined = (atom.relation for atom in rules.joined(c.body))
        if not (planner and gathering and any(map(planner.may_sort, joined))):
            return c, False
        body, own = self._plan(c.body, None, None, gathering)
        if own and {*body} - {*c.body}:
            c, gathering = replace(c, body=tuple(body), target=own.target), own
        return c, isinstance(body[0], Atom) and bool(self._stretch(body[0], body[1:], gathering))

    def _tabulated(
        self, c: Aggregate, ordered: list[Condition], wanted: Set[str] | None
    ) -> tuple[GroupTable | None, Relation | None]:
        """Its groups, if they spare it remembering, and their values, unless each is one row."""
        planner, fills = self._planner(), self._advice.fills
        if not (planner and fills and gathering_of(self.scope, c)):
            return None, None
        if not pays_to_tabulate(c, ordered, planner):
            return None, None
        groups = group_table(self.scope.rule, ordered, c, wanted, self._late)
        keys = fills(groups.rule_for_keys(), (groups.earlier, *groups.key))
        if keys and groups.are_single_rows(keys, planner.fanout):
            return groups, None
        table = keys and fills(groups.rule_for_values(keys), (keys, groups.own, *groups.values))
        return groups if table else None, table

    def _look_up(self, groups: GroupTable, table: Relation) -> None:
        atom, outer = groups.atom(table), self._code.fail
        if groups.values and (access := self._access(atom, (), None, False)):
            self._sorted_atom(atom, access, None, descends=False)
        else:
            self._atom(atom, not groups.values, False)
        self._code.fail = outer  # A group has one row.

    def _planner(self) -> AccessPlanner | None:
        fanout, may_sort, scope = self._advice.fanout, self._advice.may_sort, self.scope
        if not fanout or not may_sort:
            return None

        def has_its_rows(relation: Relation) -> bool:
            return may_sort(relation) and not is_eqrel(relation)

        known, has_index = set(scope.bound), self._advice.has_index
        return AccessPlanner(known, scope.rule.types, fanout, has_its_rows, has_index)

    def _plan(
        self,
        body: Sequence[Condition],
        wanted: Set[str] | None,
        first: Atom | None,
        gathering: Gathering | None = None,
    ) -> tuple[list[Condition], Gathering | None]:
        """An atom may give way to a copy with computed columns, and the target to one of those."""
        scope, fills = self.scope, self._advice.fills
        while True:
            ordered = plan(body, scope.bound, self._advice.fanout, first, wanted)
            if not fills or not (planner := self._planner()):
                return ordered, gathering
            for wider in worth_widening(scope.rule, ordered, planner, self._times, gathering):
                if copy := fills(wider.filling, shape_of(wider.filling)):
                    body, gathering = wider.body(copy), wider.gathering
                    scope.rule = replace(scope.rule, types=wider.filling.types)
                    break
            else:
                return ordered, gathering

    def _stretch(self, atom: Atom, later: Sequence[Condition], what: Gathering) -> Access | None:
        """A group's total is better kept in a table, but a recursion cannot tell its groups."""
        if not (planner := self._planner()):
            return None
        is_whole_group = planner.has_groups(atom) and bool(self.spans or not what.target)
        pays = planner.is_costly(atom) if later else is_whole_group
        return planner.stretch(atom, later, what) if pays else None

    def _fold(
        self, atom: Atom, later: Sequence[Condition], into: RunningState, by_assignment: bool
    ) -> bool:
        """The atom and the conditions after it as one step of an aggregate, if they can be."""
        if not (access := self._stretch(atom, later, into.gathering)):
            return False
        key, distinct = self._key(atom), _named_columns(atom) if by_assignment else ()
        add_stretch(self.scope, atom, key, access._replace(distinct=distinct), into)
        self._bind(atom, key, ())
        return True

    def _skip_settled_key(self) -> bool:
        """Fail where this rule could add nothing to the head's key. False if that is not known."""
        code, rule, width = self._code, self.scope.rule, self.scope.rule.relation.key_width
        terms = rule.head[:width]
        if not tree.names(*terms) <= self.scope.bound.keys() or any(map(is_partial, terms)):
            return False
        key = dict(enumerate(map(self.scope.key, terms)))
        loads = {width: code.registers()} if rule.relation.graded else {}
        with code.block() as settled:
            code.lookup(TableSpec.of(rule.relation), key, loads, x.UNFINISHED_ROWS_TOO)
            for degree in loads.values():
                most = code.constant(tree.FLOAT, greatest_degree(rule))
                code.require(degree, ">=", most, tree.FLOAT)
            code.jump(settled)
        return True

    def _atom(
        self, atom: Atom, once: bool, by_assignment: bool, access: Access | None = None
    ) -> None:
        code, bound, outer = self._code, self.scope.bound, self._code.fail
        key = self._key(atom)
        if atom.relation.compute:
            code.ask(atom.relation, [key[column] for column in range(atom.relation.inputs)])
        elif demand := self._advice.demand(atom, tuple(key)):
            code.ask(demand[0], [key[column] for column in demand[1]])
        loads, repeats = self._bind(atom, key, range(0 if once else len(atom.arguments)))
        table, beaten_too = TableSpec.of(atom.relation), atom.relation in self._beaten_too
        is_whole_row = 0 < table.key_width == table.width == len(key) and not atom.round
        if is_whole_row and self._advice.may_sort and self._advice.may_sort(atom.relation):
            code.require_row(table, [*key.values()], atom.negated)
            return
        if atom.negated:
            code.require_none(table, key, x.ALL_ROWS, beaten_too)
            return
        # A pass starts from the rows that are new, which it reads once: an index would not pay.
        span, scans = self.spans.get(atom, x.ALL_ROWS), atom is self.first
        if access and access.by:
            kind = arithmetic.KINDS[self.scope.rule.types[access.by]]
            order, sums = (rules.column_of(access.by, atom), kind), self._sums(access)
            has_both_sides, sieve = access.sides == 2, self._sieve(atom, access)
            row = code.loop_within(table, key, loads, span, order, sums, has_both_sides, sieve)
        else:
            row = code.loop(table, key, loads, span, scans, beaten_too)
        self.rows[atom] = row
        if atom.round:
            bound[atom.round.name] = code.registers()
            code.add(x.ROUND_OF, bound[atom.round.name], row, code.link(table))
        for one, other in repeats:
            code.require(one, "=", other)
        if by_assignment and not once and any(map(tree.is_wildcard, atom.arguments)):
            # Of the rows that agree on the named columns, take only the newest.
            code.require(row, "=", code.lookup(table, key | loads, {}))
        if once:
            code.fail = outer

    def _between(self, atom: Atom, later: Sequence[Condition]) -> Access | None:
        fanout, growing, relation = self._advice.fanout, self._advice.growing, atom.relation
        if not fanout or growing is None or atom is self.first or atom.negated or relation.compute:
            return None
        known, types = self.scope.bound.keys(), self.scope.rule.types
        planner = AccessPlanner(known, types, fanout, may_sort=lambda _: False)
        is_long = relation in growing or fanout(relation, planner.key(atom)) > 2 * PATIENCE
        return planner.between(atom, later) if is_long else None

    def _sums(self, access: Access) -> list[tuple[str, Addends]]:
        """Lower bounds come first, since a search starts from the lower end."""
        return [
            (bound.operator, [(sign, self.scope.compared(term)) for sign, term in bound.addends])
            for bound in sorted(access.bounds, key=lambda bound: "<" in bound.operator)
        ]

    def _sieve(self, atom: Atom, access: Access) -> Sieve | None:
        if not access.sieve:
            return None
        name, (operator, [(_, term)]) = access.sieve
        kind = arithmetic.KINDS[self.scope.rule.types[name]]
        return Sieve(rules.column_of(name, atom), kind, operator, self.scope.compared(term))

    def _key(self, atom: Atom) -> dict[int, int]:
        terms, bound = enumerate(atom.arguments), self.scope.bound
        return {c: self.scope.value(term) for c, term in terms if tree.is_known(term, bound)}

    def _bind(
        self, atom: Atom, key: Container[int], varying: Container[int]
    ) -> tuple[dict[int, int], list[tuple[int, int]]]:
        """Registers for the columns with new variables, and the pairs that must be equal."""
        bound, loads, repeats = self.scope.bound, {}, []
        for column, term in enumerate(atom.arguments):
            if column not in key and isinstance(term, tree.Variable):
                if column in varying and not atom.negated:
                    self._looped.add(term.name)
                if not tree.is_wildcard(term):
                    loads[column] = self._code.registers()
                    if bound.setdefault(term.name, loads[column]) != loads[column]:
                        repeats.append((bound[term.name], loads[column]))
        return loads, repeats

    def _access(
        self, atom: Atom, later: Sequence[Condition], used: Set[str] | None, by_assignment: bool
    ) -> Access | None:
        planner = self._planner()
        access = planner.choose(atom, later, used) if planner else None
        if access and by_assignment and used:
            return access._replace(distinct=_named_columns(atom) or access.distinct)
        return access

    def _sorted_atom(
        self, atom: Atom, access: Access, used: Set[str] | None, descends: bool
    ) -> None:
        code, scope, outer = self._code, self.scope, self._code.fail
        kind = arithmetic.KINDS[scope.rule.types[access.by]] if access.by else 0

        def sorting(one: Atom, key: Iterable[int], distinct: tuple[int, ...] = ()) -> Sorting:
            columns = (c for c, term in enumerate(one.arguments) if access.by in tree.names(term))
            return Sorting(one.relation, tuple(key), next(columns, None), kind, distinct)

        others = {}
        for partner in access.partners:
            key = self._key(partner)
            how = sorting(partner, key)
            others[code.open_sorted(how, [*key.values()], how.order)] = how
        key, once = self._key(atom), used is not None and not used
        how = sorting(atom, key, access.distinct)
        sums = self._sums(access)
        varying = () if once else access.distinct or range(len(atom.arguments))
        sieve = None if descends else self._sieve(atom, access)
        loads, repeats = self._bind(atom, key, varying)
        first_read = next(iter(loads), None) if how.order is None else how.order
        cursor = code.open_sorted(how, [*key.values()], first_read)
        for operator, addends in sums:
            code.narrow(cursor, how, operator, addends)
        if atom.negated:
            with code.block():
                code.loop_sorted(cursor, how, {}, {})
                code.jump(outer)
            return
        code.loop_sorted(cursor, how, loads, others, descends)
        for test, late in access.late.items():
            self._late.setdefault(test, _Late(late, cursor, how, outer))
        if sieve:
            code.skip(cursor, how, sieve)
        for one, other in repeats:
            code.require(one, "=", other)
        if once:
            code.fail = outer

    def _pair(self, atom: Atom, once: bool, each_row: bool, by_assignment: bool) -> None:
        self._looped |= rules.mentioned(atom) - self.scope.bound.keys()
        number = add_pair(
            self.scope,
            atom,
            span=self.spans.get(atom, x.ALL_ROWS),
            scans=atom is self.first,
            sorts=bool(self._advice.may_sort and self._advice.may_sort(atom.relation)),
            beaten_too=atom.relation in self._beaten_too,
            once=once,
            each_row=each_row,
            by_assignment=by_assignment,
        )
        if number:
            self.rows[atom] = number

    def _range(self, condition: Range) -> None:
        code, result = self._code, condition.result
        kind = arithmetic.KINDS[self.scope.type_of(result)]
        cursor, sought = code.registers(ranges.FIELDS), self.scope.bound.get(result.name, 0)
        code.add(x.OPEN_RANGE, cursor, [*map(self.scope.key, condition.arguments)], kind, sought)
        code.repeat(x.NEXT_RANGE, cursor, kind)
        self.scope.bind(result, cursor + ranges.VALUE)
        self._looped.add(result.name)


def _named_columns(atom: Atom) -> tuple[int, ...]:
    """Nothing if it has no wildcard."""
    named = tuple(c for c, term in enumerate(atom.arguments) if not tree.is_wildcard(term))
    return named if len(named) < len(atom.arguments) else ()
