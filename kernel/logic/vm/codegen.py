"""Rules to the executor's code: a stratum as a semi-naive loop, or one body as a query."""

import math
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.degrees import greatest_degree
from kosumi.kernel.logic.check.functors import AS_DEGREE, PROMOTE, symbol_functor
from kosumi.kernel.logic.check.grounding import assignment
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Relation, Rule, Test
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.logic.plan.planner import is_partial, plan
from kosumi.kernel.logic.plan.statistics import Fanout
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Call, Constant, Term, Variable
from kosumi.kernel.logic.vm import arithmetic, exact_sum, hashing
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Assembler, Label, Link, Site, Store, Unit


@dataclass(frozen=True)
class Advice:
    """What code is shaped by, besides the rules.

    Given an atom and its columns that have a value, `demand` gives the relation through which
    its rows must first be asked for, if any, and the columns that make the key.
    """

    fanout: Fanout
    demand: Callable[[Atom, tuple[int, ...]], tuple[Relation, tuple[int, ...]] | None]


@dataclass(frozen=True)
class Query:
    """Code that stops at each way to satisfy a body, with the registers to set and to read."""

    unit: Unit
    variables: dict[str, int]
    rows: dict[Atom, int]


def compile_stratum(stratum: Stratum, advice: Advice, stops_after_rules: bool) -> Unit:
    """A degree outside 0 to 1 that comes of one which may still grow is only skipped and noted.
    If there was any, the rules run once more on the final degrees, and then it is an error."""
    code = Assembler()
    code.unit.written = [*map(Store.of, stratum.relations)]
    tables = [code.link(Link(store)) for store in code.unit.written]
    recursive = [rule for rule in stratum.rules if stratum.recursive_atoms(rule)]
    skipped = code.registers()

    def may_grow(rule: Rule) -> bool:
        return rule.relation.graded and any(
            a.relation.graded for a in stratum.recursive_atoms(rule)
        )

    def add_pass(rule: Rule, spans: dict[Atom, int], first: Atom | None) -> None:
        note = skipped if may_grow(rule) else None
        _Body(code, rule, advice).derive(spans, first, stops_after_rules, note)

    update_indexes, first_round, next_round, fixpoint, end = (Label() for _ in range(5))
    code.add(x.NEXT_ROUND, tables, fail=first_round)
    code.place(first_round)
    for rule in (*stratum.entries, *(rule for rule in stratum.rules if rule not in recursive)):
        add_pass(rule, {}, rule.lead)
    code.add(x.JUMP, fail=update_indexes)
    code.place(next_round)
    for rule in recursive:
        atoms = stratum.recursive_atoms(rule)
        for i, new in enumerate(atoms):
            add_pass(rule, {new: x.NEW_ROWS} | dict.fromkeys(atoms[i + 1 :], x.OLD_ROWS), new)
    code.site = None
    code.add(x.NEXT_ROUND, tables, fail=fixpoint)
    code.place(update_indexes)
    for link, register in code.unit.links.items():
        if link.columns is not None and link.store.owner in stratum.relations:
            code.add(x.UPDATE_INDEX, register)
    code.add(x.JUMP, fail=next_round)
    code.place(fixpoint)
    if growing := [*filter(may_grow, recursive)]:
        zero = code.constant(tree.NUMBER, 0)
        code.add(x.COMPARE, skipped, zero, arithmetic.GREATER, arithmetic.SIGNED_KIND, fail=end)
        code.add(x.MOVE, skipped, zero)
        for rule in growing:  # Starting as a pass above did, it needs no other index.
            first = stratum.recursive_atoms(rule)[0]
            _Body(code, rule, advice).derive({first: x.ALL_ROWS}, first, stops_after_rules)
    code.site = None
    code.place(end)
    return code.finish()


def compile_query(
    rule: Rule,
    body: Sequence[Condition],
    given: Set[str],
    advice: Advice,
    beaten_too: Sequence[Relation] = (),
    by_assignment: bool = False,
) -> Query:
    """`body` uses the rule's variables. Beaten rows are seen only in the relations `beaten_too`."""
    code = Assembler()
    compiler = _Body(code, rule, advice, beaten_too)
    compiler.bound = {name: code.registers() for name in sorted(given)}
    end = compiler.fail
    compiler.conditions(body, None, by_assignment=by_assignment)
    code.add(x.YIELD, fail=compiler.fail)
    code.place(end)
    return Query(code.finish(), compiler.bound, compiler.rows)


def compile_counts(
    rule: Rule, ordered: Sequence[Condition], advice: Advice, as_written: bool
) -> tuple[Unit, list[int]]:
    """Code that runs the conditions in this order, and the registers in which it counts how often
    each held. Unless `as_written`, the bodies of aggregates are planned."""
    code = Assembler()
    compiler = _Body(code, rule, advice)
    end = compiler.fail
    counters = compiler.count(ordered, as_written)
    code.add(x.JUMP, fail=compiler.fail)
    code.place(end)
    return code.finish(), counters


def _makes_floats(term: Term) -> bool:
    """Whether it may give -0.0 or a NaN of its own, and not just pick among stored values."""
    if not isinstance(term, Call) or term.type != tree.FLOAT:
        return False
    return term.name not in ("min", "max", AS_DEGREE) or any(map(_makes_floats, term.arguments))


class _Body:
    """One pass over a rule. `fail` is where to go for the next way to satisfy what came before."""

    def __init__(
        self, code: Assembler, rule: Rule, advice: Advice, beaten_too: Sequence[Relation] = ()
    ) -> None:
        self._code, self._rule, self._advice, self._beaten_too = code, rule, advice, beaten_too
        self._fanout: Fanout | None = advice.fanout
        self._first: Atom | None = None
        self._spans: dict[Atom, int] = {}
        self._looped: set[str] = set()
        self._asks = False
        self.bound: dict[str, int] = {}
        self.rows: dict[Atom, int] = {}
        self.fail = Label()

    def derive(
        self,
        spans: dict[Atom, int],
        first: Atom | None,
        stops_after: bool,
        skipped: int | None = None,
    ) -> None:
        """With `skipped`, a degree outside 0 to 1 sets that register and does not stop the run."""
        code, rule, self._spans = self._code, self._rule, spans
        if rules.AS_WRITTEN in rule.relation.qualifiers and not rule.lead:
            self._fanout, first = None, None
        start, end, self._first = code.place(), self.fail, first
        skips = rules.IN_ORDER in rule.relation.qualifiers
        self.conditions(rule.body, tree.names(*rule.head), first, skips_settled=skips)
        table = code.link(Link(Store.of(rule.relation)))
        code.site = Site(rule, dict(self.bound))
        head, outside = [*map(self._key, rule.head[: rule.relation.key_width])], Label()
        if rule.relation.graded:
            degree = self._degree(rule.head[-1], outside if skipped else None)
            head.append(self._stored(rule.head[-1], degree))
        code.add(x.EMIT, table, head, fail=self.fail)
        if skipped:
            code.place(outside)
            code.add(x.MOVE, skipped, code.constant(tree.NUMBER, 1))
            code.add(x.JUMP, fail=self.fail)
        code.place(end)
        code.add(x.FLUSH, table)
        if self._asks:
            code.add(x.ANSWER, fail=start)
        if stops_after:
            code.add(x.YIELD, fail=(onward := Label()))
            code.place(onward)

    def count(self, ordered: Sequence[Condition], as_written: bool) -> list[int]:
        code, counters = self._code, [self._code.registers() for _ in ordered]
        self._fanout = None if as_written else self._fanout
        one = code.constant(tree.NUMBER, 1)
        for _, counter in zip(
            self._each(ordered, tree.names(*self._rule.head)), counters, strict=True
        ):
            code.add(x.APPLY, counter, counter, one, arithmetic.ADD, arithmetic.SIGNED_KIND)
        return counters

    def conditions(
        self,
        body: Sequence[Condition],
        wanted: Set[str] | None,
        first: Atom | None = None,
        by_assignment: bool = False,
        skips_settled: bool = False,
    ) -> None:
        """`wanted` are the variables needed afterwards, or None if every match counts."""
        ordered = plan(body, self.bound, self._fanout, first)
        for _ in self._each(ordered, wanted, by_assignment, skips_settled):
            pass

    def _each(
        self,
        ordered: Sequence[Condition],
        wanted: Set[str] | None,
        by_assignment: bool = False,
        skips_settled: bool = False,
    ) -> Iterator[None]:
        """Gives way after each condition, where code runs each time that it has held."""
        last_use = {name: i for i, c in enumerate(ordered) for name in rules.mentioned(c)}
        for i, condition in enumerate(ordered):
            self._code.site = Site(self._rule, dict(self.bound))
            skips_settled = skips_settled and not self._skip_settled_key()
            match condition:
                case Atom():
                    new = rules.mentioned(condition) - self.bound.keys()
                    if wanted is None:
                        once = by_assignment and not new
                    else:
                        once = not any(name in wanted or last_use[name] > i for name in new)
                    self._atom(condition, once, by_assignment)
                case Test():
                    self._test(condition)
                case Aggregate():
                    self._aggregate(condition)
                case Range():
                    self._range(condition)
            yield

    def _skip_settled_key(self) -> bool:
        """Fail where this rule could add nothing to the head's key. False if that is not known."""
        code, relation, outer = self._code, self._rule.relation, self.fail
        terms = self._rule.head[: relation.key_width]
        if not tree.names(*terms) <= self.bound.keys() or any(map(is_partial, terms)):
            return False
        key = dict(enumerate(map(self._key, terms)))
        loads = {relation.key_width: code.registers()} if relation.graded else {}
        self.fail = unsettled = Label()
        self._loop(Store.of(relation), key, loads, x.UNFINISHED_ROWS_TOO)
        for degree in loads.values():
            most = code.constant(tree.FLOAT, greatest_degree(self._rule))
            orders = arithmetic.ACCEPTED_ORDERS[">="]
            code.add(x.COMPARE, degree, most, orders, arithmetic.FLOAT_KIND, fail=unsettled)
        code.add(x.JUMP, fail=outer)
        code.place(unsettled)
        self.fail = outer
        return True

    def _atom(self, atom: Atom, once: bool, by_assignment: bool) -> None:
        code, outer = self._code, self.fail
        key = {
            column: self._value(term)
            for column, term in enumerate(atom.arguments)
            if isinstance(term, Constant)
            or (isinstance(term, Variable) and term.name in self.bound)
        }
        if atom.relation.compute:
            self._ask(atom.relation, [key[column] for column in range(atom.relation.inputs)])
        elif demand := self._advice.demand(atom, tuple(key)):
            self._ask(demand[0], [key[column] for column in demand[1]])
        loads, repeats = {}, []
        for column, term in enumerate(atom.arguments):
            if column not in key and isinstance(term, Variable) and not tree.is_wildcard(term):
                loads[column] = code.registers()
                if self.bound.setdefault(term.name, loads[column]) != loads[column]:
                    repeats.append((self.bound[term.name], loads[column]))
                if not once:
                    self._looped.add(term.name)
        store, span = Store.of(atom.relation), self._spans.get(atom, x.ALL_ROWS)
        if atom.negated:
            self.fail = absent = Label()
            self._loop(store, key, {})
            code.add(x.JUMP, fail=outer)
            code.place(absent)
            self.fail = outer
            return
        self.rows[atom] = row = self._loop(store, key, loads, span, scans=atom is self._first)
        if atom.round:
            self.bound[atom.round.name] = code.registers()
            code.add(x.ROUND_OF, self.bound[atom.round.name], row, code.link(Link(store)))
        for one, other in repeats:
            self._require_same(one, other)
        if by_assignment and not once and any(map(tree.is_wildcard, atom.arguments)):
            rows = self.fail  # Of the rows that agree on the named columns, take only the newest.
            self._require_same(row, self._lookup(store, key | loads, {}), rows)
        if once:
            self.fail = outer

    def _loop(
        self,
        store: Store,
        key: dict[int, int],
        loads: dict[int, int],
        span: int = x.ALL_ROWS,
        scans: bool = False,
    ) -> int:
        """Loop over the rows that have the key. Returns the register of the current row number."""
        code, cursor = self._code, self._code.registers(2)
        beaten_too = store.owner in self._beaten_too
        # A pass starts from the rows that are new, which it reads once: an index would not pay.
        columns = () if scans else tuple(sorted(key))
        primary = tuple(range(store.key_width))
        is_primary = bool(columns) and columns[: len(primary)] == primary and not beaten_too
        if is_primary:
            columns = primary
        unchecked = {column: code.registers() for column in key if column not in columns}
        pairs = [word for pair in (loads | unchecked).items() for word in pair]
        if columns:
            source = code.link(Link(store, primary=True) if is_primary else Link(store, columns))
            code.add(x.OPEN_KEY, cursor, source, [key[column] for column in columns])
        else:
            source = code.link(Link(store))
            code.add(x.OPEN_SCAN, cursor, source, span)
        outer, self.fail = self.fail, code.place()
        step = x.NEXT_KEY if columns else x.NEXT_SCAN
        code.add(step, cursor, source, span, pairs, -hashing.REMOVED * beaten_too, fail=outer)
        for column, register in unchecked.items():
            self._require_same(key[column], register)
        return cursor + x.CURRENT_ROW

    def _lookup(self, store: Store, key: dict[int, int], loads: dict[int, int]) -> int:
        outer = self.fail
        row = self._loop(store, key, loads)
        self.fail = outer
        return row

    def _require_same(self, one: int, other: int, otherwise: Label | None = None) -> None:
        kind = arithmetic.SIGNED_KIND
        self._code.add(x.COMPARE, one, other, arithmetic.EQUAL, kind, fail=otherwise or self.fail)

    def _ask(self, relation: Relation, key: list[int]) -> None:
        code, self._asks = self._code, True
        store = Store.asked_of(relation) if relation.compute else Store.of(relation)
        asked = code.link(Link(store, primary=True))
        code.unit.asked.append(relation)
        code.add(x.ASK, len(code.unit.asked) - 1, asked, key, fail=self.fail)

    def _test(self, test: Test) -> None:
        if binding := assignment(test, self.bound.keys()):
            self.bound[binding[0].name] = self._key(binding[1])
            return
        type_ = self._type(test.left)
        if test.operator == rules.SAME:
            self._require_same(self._key(test.left), self._key(test.right))
            return
        sides = [self._value(test.left), self._value(test.right)]
        if type_ == tree.SYMBOL and test.operator not in ("=", "!="):
            # Ranks shift as symbols are made, so both are taken after both symbols exist.
            ranks = [self._code.registers() for _ in sides]
            for i in (0, 1, 0):
                self._code.add(x.RANK, ranks[i], sides[i])
            sides = ranks
        orders, kind = arithmetic.ACCEPTED_ORDERS[test.operator], arithmetic.KINDS[type_]
        self._code.add(x.COMPARE, *sides, orders, kind, fail=self.fail)

    def _range(self, condition: Range) -> None:
        code, type_ = self._code, self._type(condition.result)
        state, value = code.registers(x.RANGE_FIELDS), code.registers()
        for field, term in enumerate(condition.arguments):
            code.add(x.MOVE, state + field, self._key(term))
        phase = x.RANGE_NEW if len(condition.arguments) == 2 else x.RANGE_NEW_WITH_STEP
        code.add(x.MOVE, state + x.RANGE_PHASE, code.constant(tree.NUMBER, phase))
        outer, self.fail = self.fail, code.place()
        code.add(x.NEXT_RANGE, value, state, arithmetic.KINDS[type_], fail=outer)
        self._bind_result(condition.result, value)
        self._looped.add(condition.result.name)

    def _aggregate(self, aggregate: Aggregate) -> None:
        code, outer, type_ = self._code, self.fail, self._type(aggregate.result)
        total, count, computed = code.registers(), code.registers(), Label()
        key = dict(enumerate(self.bound[name] for name in sorted(aggregate.inputs)))
        # Remembering results keeps a join on a group's total linear in the size of the group.
        memory = Store(aggregate, len(key) + 2, len(key))
        remembers = bool(self._looped - aggregate.inputs or self._spans)
        if remembers:
            self.fail = unknown = Label()
            self._lookup(memory, key, {len(key): total, len(key) + 1: count})
            code.add(x.JUMP, fail=computed)
            code.place(unknown)
        self._accumulate(aggregate, total, count)
        if remembers:
            code.add(x.REMEMBER, code.link(Link(memory)), [*key.values(), total, count])
        code.place(computed)
        self.fail = outer
        if aggregate.name not in ("count", "sum"):
            zero, kind = code.constant(tree.NUMBER, 0), arithmetic.SIGNED_KIND
            code.add(x.COMPARE, count, zero, arithmetic.GREATER, kind, fail=outer)
        result = total if aggregate.target else count
        self._bind_result(
            aggregate.result,
            self._apply("as_key", tree.FLOAT, result) if type_ == tree.FLOAT else result,
        )

    def _accumulate(self, aggregate: Aggregate, total: int, count: int) -> None:
        code, outside, looped = self._code, dict(self.bound), set(self._looped)
        zero, one = code.constant(tree.NUMBER, 0), code.constant(tree.NUMBER, 1)
        target, kind = aggregate.target, arithmetic.KINDS[self._type(aggregate.result)]
        is_extreme, is_float = aggregate.name in ("min", "max"), kind == arithmetic.FLOAT_KIND
        exact = code.registers(exact_sum.FIELDS) if is_float and not is_extreme else None
        if exact:
            code.add(x.CLEAR_SUM, exact)
        else:
            code.add(x.MOVE, total, code.constant(tree.FLOAT, math.nan) if is_float else zero)
        code.add(x.MOVE, count, zero)
        self.fail = finished = Label()
        wanted = tree.names(target) if target and is_extreme else None
        self.conditions(aggregate.body, wanted, by_assignment=aggregate.by_assignment)
        if target and exact:
            code.add(x.ADD_TO_SUM, exact, self._value(target))
        elif target:
            value = self._value(target)
            if is_extreme:  # A NaN gives way to any number, before it or after.
                is_unset = (count, zero, arithmetic.EQUAL, arithmetic.SIGNED_KIND)
                is_nan = (total, total, arithmetic.UNORDERED, kind)
                code.add(x.COMPARE, *(is_nan if is_float else is_unset), fail=(is_set := Label()))
                code.add(x.MOVE, total, value)
                code.place(is_set)
            function = arithmetic.FUNCTIONS[aggregate.name if is_extreme else "+"]
            code.add(x.APPLY, total, total, value, function, kind)
        code.add(x.APPLY, count, count, one, arithmetic.ADD, arithmetic.SIGNED_KIND)
        code.add(x.JUMP, fail=self.fail)
        code.place(finished)
        if exact:
            code.add(x.ROUND_SUM, total, exact, count if aggregate.name == "mean" else one)
        self.bound, self._looped = outside, looped

    def _bind_result(self, variable: Variable, register: int) -> None:
        if self.bound.setdefault(variable.name, register) != register:
            self._require_same(self.bound[variable.name], register)

    def _type(self, term: Term) -> str:
        return rules.type_of(term, self._rule.types)

    def _key(self, term: Term) -> int:
        """As `_value`, in the form in which values are stored."""
        return self._stored(term, self._value(term))

    def _stored(self, term: Term, register: int) -> int:
        return self._apply("as_key", tree.FLOAT, register) if _makes_floats(term) else register

    def _value(self, term: Term) -> int:
        """The register that will hold the term's value."""
        if isinstance(term, Variable):
            return self.bound[term.name]
        if isinstance(term, Constant):
            return self._code.constant(term.type, term.value)
        assert isinstance(term, Call)
        types = (*map(self._type, term.arguments), term.type)
        if term.functor or tree.SYMBOL in types:
            relation = term.functor or symbol_functor(term.name, types)
            result = self._code.registers()
            key = [self._key(argument) for argument in term.arguments]
            self._ask(relation, key)
            self._lookup(Store.of(relation), dict(enumerate(key)), {len(key): result})
            return result
        if term.name == AS_DEGREE:  # A query may come to it before the conditions that guard it.
            return self._degree(term, self.fail)
        result, *others = [self._value(argument) for argument in term.arguments]
        for other in others or [result]:
            result = self._apply(
                "to_float" if term.name == PROMOTE else term.name, types[0], result, other
            )
        return result

    def _degree(self, term: Term, outside: Label | None) -> int:
        """Where the value is not from 0 to 1, go to `outside`, or with none stop the run."""
        is_marked = isinstance(term, Call) and term.name == AS_DEGREE
        value, checked = (
            self._value(tree.parts(term)[0] if is_marked else term),
            self._code.registers(),
        )
        self._code.add(
            x.CHECK_DEGREE, checked, value, int(bool(outside)), fail=outside or self.fail
        )
        return checked

    def _apply(self, name: str, type_: str, left: int, right: int = 0) -> int:
        result = self._code.registers()
        function, kind = arithmetic.FUNCTIONS[name], arithmetic.KINDS[type_]
        self._code.add(x.APPLY, result, left, right, function, kind, fail=self.fail)
        return result
