"""Working out once for each row of an atom what depends on that row alone.

A join on `month(t)`, or on a field of a record, has no column to look up. It gets a copy of the
atom's relation with that value as one more column, which any index can then use.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.grounding import assignment, is_ready
from kosumi.kernel.logic.check.rules import SAME, Atom, Condition, Relation, Rule, Test
from kosumi.kernel.logic.plan.access import ORDERED, AccessPlanner, Gathering, plain_bound
from kosumi.kernel.logic.plan.planner import work_of
from kosumi.kernel.logic.plan.risks import calls_in, is_partial, is_repeatable
from kosumi.kernel.logic.syntax.tree import (
    FLOAT,
    WILDCARD,
    Call,
    Constant,
    Term,
    Variable,
    is_wildcard,
    names,
)

WORTH_A_COPY = 32  # The times that a search would read the whole relation.


class Widened(NamedTuple):
    """`filling` derives the copy, which `atom` reads. The conditions around it then give the same
    matches as the body did, and an aggregate's target is a column."""

    filling: Rule
    earlier: Sequence[Condition]
    atom: Atom
    later: Sequence[Condition]
    gathering: Gathering | None
    has_new_key: bool
    has_new_bound: bool

    def body(self, copy: Relation) -> list[Condition]:
        return [*self.earlier, replace(self.atom, relation=copy), *self.later]


def worth_widening(
    rule: Rule,
    ordered: list[Condition],
    start: AccessPlanner,
    times: float,
    gathering: Gathering | None,
) -> Iterator[Widened]:
    """For a plan that is entered so many `times`: each atom that it would search many times over,
    and in a copy would look up, narrow down, or sum up at once."""
    known, fanout = set(start.known), start.fanout
    for i, atom in enumerate(ordered):
        here, known = start._replace(known=known), known | rules.mentioned(atom)
        if not (isinstance(atom, Atom) and here.known and here.is_costly(atom)):
            continue
        later = ordered[i + 1 :]
        if not (wider := _widened(rule, ordered[:i], atom, later, here.known, gathering)):
            continue
        visits = times * max(work_of(ordered[:i], start.known, fanout), 1)
        rows, whole = (fanout(atom.relation, key) for key in (here.key(atom), ()))
        if visits * rows < WORTH_A_COPY * whole:
            continue
        access, typed = here.choose(atom, later, None), here._replace(types=wider.filling.types)
        is_narrow = access and (access.sides == 2 or access.sieve)
        is_stretch = wider.gathering and typed.stretch(wider.atom, wider.later, wider.gathering)
        if wider.has_new_key or is_stretch or (wider.has_new_bound and not is_narrow):
            yield wider


def _widened(
    rule: Rule,
    earlier: Sequence[Condition],
    atom: Atom,
    later: Sequence[Condition],
    known: Set[str],
    gathering: Gathering | None,
) -> Widened | None:
    """None if nothing is computed from the atom's rows alone."""
    target = gathering.target if gathering else None
    own, local = _local(atom, later, known | names(*filter(None, [target])))
    added = [Variable(name, atom.place) for name in sorted(own - rules.mentioned(atom))]
    types = dict(rule.types)

    def is_computed(term: Term) -> bool:
        is_own = isinstance(term, Call) and names(term) <= own and not names(term) <= known
        return is_own and is_repeatable(term) and not rules.is_constructor(term)

    def variable(type_: str) -> Variable:
        types[name := f"$column{len(types)}"] = type_
        return Variable(name, atom.place)

    def column(term: Term) -> Variable:
        added.append(variable(rules.type_of(term, types)))
        local.append(Test(SAME, added[-1], term, atom.place))
        return added[-1]

    def on_columns(test: Condition) -> list[Condition]:
        if not isinstance(test, Test) or test.operator in ("!=", rules.HOLDS):
            return [test]
        turn = 1 if is_computed(test.left) else -1
        term, given = (test.left, test.right)[::turn]
        if not is_computed(term) or names(given) - known:
            return [test]
        type_, operators = rules.type_of(term, types), [test.operator]
        if test.operator in ("=", SAME) and not _may_be_key(given):
            if type_ not in ORDERED or test.compares_as_keys:
                return [test]
            operators = [">=", "<="]  # These give no value, so they keep their place.
        left, right = (column(term), given)[::turn]
        checks = type_ == FLOAT and not test.compares_as_keys
        return [Test(one, left, right, test.place, checks and one == "=") for one in operators]

    rest = [new for c in later if c not in local for new in on_columns(c)]
    if gathering and target and is_computed(target):
        gathering = gathering._replace(target=column(target))
    if not local:
        return None
    # Rows that differ only under a wildcard stay apart, since an aggregate counts each.
    pairs = zip(atom.arguments, atom.relation.types, strict=True)
    whole = tuple(variable(type_) if is_wildcard(term) else term for term, type_ in pairs)
    columns = (*atom.relation.columns, *(one.name for one in added))
    column_types = (*atom.relation.types, *(types[one.name] for one in added))
    copy = Relation(f"{atom.relation.name} (computed columns)", columns, column_types, atom.place)
    source = replace(atom, arguments=whole)
    filling = Rule(copy, (*whole, *added), (source, *local), rule.place, types=types)
    reading = Atom(copy, (*atom.arguments, *added), atom.place)
    own = {one.name for one in added}
    tests = [c for c in rest if isinstance(c, Test) and rules.mentioned(c) & known]
    keys = {binding[0].name for c in tests if (binding := assignment(c, known))}
    is_keyed = bool(own & (keys | known))
    is_bounded = any(plain_bound(n, c) for n in own if types[n] in ORDERED for c in tests)
    return Widened(filling, earlier, reading, rest, gathering, is_keyed, is_bounded)


def shape_of(filling: Rule) -> Hashable:
    """Equal for two that give the same rows, though their variables have other names."""
    columns = {t.name: c for c, t in enumerate(filling.head) if isinstance(t, Variable)}

    def shape(term: Term) -> Hashable:
        if isinstance(term, Call):
            return term.name, term.type, *map(shape, term.arguments)
        if isinstance(term, Constant):
            return term.type, repr(term.value)
        return columns.get(min(names(term), default=WILDCARD))

    [source], tests = rules.joined(filling.body), (c for c in filling.body if isinstance(c, Test))
    compared = ((c.operator, c.only_checks, shape(c.left), shape(c.right)) for c in tests)
    return source.relation, filling.relation.types, *map(shape, filling.head), *compared


def _local(atom: Atom, later: Sequence[Condition], needed: Set[str]) -> tuple[set[str], list[Test]]:
    """The variables that a row gives a value, and the conditions that need nothing else.

    A value that is neither `needed` nor tested is left until its row has matched.
    """
    own, local = rules.mentioned(atom), list[Test]()
    pending = [c for c in later if isinstance(c, Test) and is_repeatable(c.left, c.right)]
    uses = Counter(name for test in pending for name in rules.mentioned(test))

    def is_next(test: Test) -> bool:
        if binding := assignment(test, own):
            return binding[0].name in needed or uses[binding[0].name] > 1
        return is_ready(test, own)

    while test := next(filter(is_next, pending), None):
        own |= rules.mentioned(test)
        local.append(test)
        pending.remove(test)
    return own, local


def _may_be_key(term: Term) -> bool:
    """A key is worked out before the atom is read, which may be what guards it from an error."""
    is_safe = not (is_partial(term) or any(map(rules.is_constructor, calls_in(term))))
    return is_safe and is_repeatable(term)
