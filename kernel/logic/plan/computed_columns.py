"""Working out once for each row of an atom what depends on that row alone.

A join on `month(t)`, or on a field of a record, has no column to look up. It gets a copy of the
atom's relation with that value as one more column, which any index can then use.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.functors import AS_DEGREE, AUTOINC
from kosumi.kernel.logic.check.grounding import assignment, is_ready
from kosumi.kernel.logic.check.rules import SAME, Atom, Condition, Relation, Rule, Test
from kosumi.kernel.logic.check.strata import ITERATION
from kosumi.kernel.logic.plan.access import AccessPlanner, Tally
from kosumi.kernel.logic.plan.planner import work_of
from kosumi.kernel.logic.plan.risks import may_fail
from kosumi.kernel.logic.syntax.tree import FLOAT, Call, Term, Variable, is_wildcard, names

WORTH_A_COPY = 16  # The times that a search would read the whole relation.


class Widened(NamedTuple):
    """`filling` derives the copy, which `atom` reads. The conditions around it then give the same
    matches as the body did, and the `tally` is of a column. `types` has the new variables too."""

    filling: Rule
    earlier: Sequence[Condition]
    atom: Atom
    later: Sequence[Condition]
    tally: Tally | None
    types: dict[str, str]
    has_new_key: bool

    def body(self, copy: Relation) -> list[Condition]:
        return [*self.earlier, replace(self.atom, relation=copy), *self.later]


def worth_widening(
    rule: Rule, ordered: list[Condition], start: AccessPlanner, times: float, tally: Tally | None
) -> Iterator[Widened]:
    """For a plan that is entered so many `times`: each atom that it would search many times over,
    and in a copy would look up, or sum up at once."""
    known, fanout = set(start.known), start.fanout
    for i, atom in enumerate(ordered):
        here, known = start._replace(known=known), known | rules.mentioned(atom)
        if not (isinstance(atom, Atom) and here.known and here.is_costly(atom)):
            continue
        if not (wider := _widened(rule, ordered[:i], atom, ordered[i + 1 :], here.known, tally)):
            continue
        here = here._replace(types=wider.types)
        is_stretch = wider.tally and here.stretch(wider.atom, wider.later, wider.tally)
        visits = times * max(work_of(ordered[:i], start.known, fanout), 1)
        rows, whole = (fanout(atom.relation, key) for key in (here.key(atom), ()))
        if (wider.has_new_key or is_stretch) and visits * rows >= WORTH_A_COPY * whole:
            yield wider


def _widened(
    rule: Rule,
    earlier: Sequence[Condition],
    atom: Atom,
    later: Sequence[Condition],
    known: Set[str],
    tally: Tally | None,
) -> Widened | None:
    """None if nothing is computed from the atom's rows alone."""
    target = tally.target if tally else None
    own, local = _local(atom, later, known | names(*filter(None, [target])))
    added = [Variable(name, atom.place) for name in sorted(own - rules.mentioned(atom))]
    has_new_key, types = any(one.name in known for one in added), dict(rule.types)
    rest = [c for c in later if c not in local]

    def is_computed(term: Term) -> bool:
        is_own = isinstance(term, Call) and names(term) <= own and not names(term) <= known
        return is_own and _is_repeatable(term) and not rules.is_constructor(term)

    def variable(type_: str) -> Variable:
        types[name := f"$column{len(types)}"] = type_
        return Variable(name, atom.place)

    def column(term: Term) -> Variable:
        added.append(variable(rules.type_of(term, types)))
        local.append(Test(SAME, added[-1], term, atom.place))
        return added[-1]

    for i, test in enumerate(rest):
        if not isinstance(test, Test) or test.operator in ("!=", rules.HOLDS):
            continue
        turn, is_key = 1 if is_computed(test.left) else -1, test.operator in ("=", SAME)
        term, given = (test.left, test.right)[::turn]
        if is_computed(term) and names(given) <= known and (not is_key or _may_be_key(given)):
            checks = is_key and rules.type_of(term, types) == FLOAT and not test.compares_as_keys
            left, right = (column(term), given)[::turn]
            rest[i] = Test(test.operator, left, right, test.place, checks)
            has_new_key |= is_key
    if tally and target and is_computed(target):
        tally = tally._replace(target=column(target))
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
    return Widened(filling, earlier, reading, rest, tally, types, has_new_key)


def _local(atom: Atom, later: Sequence[Condition], needed: Set[str]) -> tuple[set[str], list[Test]]:
    """The variables that a row gives a value, and the conditions that need nothing else.

    A value that is neither `needed` nor tested is left until its row has matched.
    """
    own, local = rules.mentioned(atom), list[Test]()
    pending = [c for c in later if isinstance(c, Test) and _is_repeatable(c.left, c.right)]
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


def _calls(*terms: Term) -> Iterator[Call]:
    for term in terms:
        if isinstance(term, Call):
            yield term
            yield from _calls(*term.arguments)


def _is_repeatable(*terms: Term) -> bool:
    """Whether nobody can tell for which rows, and when, they are worked out."""
    return not any(c.functor or c.name in (AUTOINC, ITERATION, AS_DEGREE) for c in _calls(*terms))


def _may_be_key(term: Term) -> bool:
    """A key is worked out before the atom is read, which may be what guards it from an error."""
    is_safe = not any(may_fail(call) or rules.is_constructor(call) for call in _calls(term))
    return is_safe and _is_repeatable(term)
