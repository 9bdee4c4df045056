"""Which variables of a rule may hold a missing value.

One that is read from a single `T?` column, and is only passed on, negated or asked about, has the
type `T?`. Any other has the type `T`, and so matches only the rows that have a value.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.kernel.logic.check import rules
from kosumi.kernel.logic.check.clauses import renamed
from kosumi.kernel.logic.check.column_types import MISSING, Nullable
from kosumi.kernel.logic.check.functors import TAKING_GAPS
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Range, Rule, Test
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Call, Constant, Term, Variable


def with_gaps(rule: Rule) -> Rule:
    """An untyped rule, with the types of the variables that may be missing."""
    relations = (rule.relation, *(atom.relation for atom in rules.atoms(rule.body)))
    if not any(Nullable in map(type, relation.types) for relation in relations):
        return rule
    for condition in rules.nested(rule.body):
        if MISSING.value in map(rules.written_name, rules.mentioned(condition)):
            cause = "beside a column with a '?', 'missing' cannot be a variable"
            raise error(Code.SYNTAX_ERROR, condition.place, cause, "test a value with missing(x)")
    columns = zip(rule.head, rule.relation.types, strict=True)
    head = [t for t, type_ in columns if not (isinstance(type_, Nullable) and type(t) is Variable)]
    types = dict(rule.types)
    body, new_names = _scope(rule.body, head, {*types}, types)
    # A caller binds the head of an inline rule, so a whole column keeps the variable that it had.
    terms = tuple(renamed(term, new_names) if term in head else term for term in rule.head)
    return replace(rule, head=terms, body=body, types=types)


def _scope(
    body: Sequence[Condition], results: Sequence[Term], inputs: set[str], types: dict[str, str]
) -> tuple[tuple[Condition, ...], dict[str, str]]:
    """The body, and the names under which it knows the inputs that it needs to be present."""
    columns = [
        (term.name, type_)
        for atom in rules.joined(body)
        for term, type_ in zip(atom.arguments, atom.relation.types, strict=True)
        if isinstance(term, Variable) and not tree.is_wildcard(term)
    ]
    counts, needed = Counter(name for name, _ in columns), {*_needed(*results, *_computed(body))}
    needed |= {name for name, count in counts.items() if count > 1 or name in inputs}
    types |= {name: t for name, t in columns if isinstance(t, Nullable) and name not in needed}
    unpacked = sorted(name for name in inputs & needed if isinstance(types.get(name), Nullable))
    new_names = {name: f"{name}#present{len(types)}" for name in unpacked}
    conditions: list[Condition] = []
    for name, new in new_names.items():
        place = (body or results)[0].place
        value = Call(rules.SOME, (Variable(new, place),), place)
        conditions.append(Test(rules.SAME, Variable(name, place), value, place))
    for c in body:
        c = rules.with_terms(c, partial(renamed, new_names=new_names)) if new_names else c
        gaps = any(isinstance(types.get(name), Nullable) for name in rules.mentioned(c))
        if gaps and isinstance(c, Atom) and c.negated:
            # A missing value joins with nothing, so the negation holds: as a count, it is 0.
            count, zero = Variable(f"$none{len(types)}", c.place), Constant(0, "", c.place)
            types[count.name], atom = tree.NUMBER, replace(c, negated=False)
            conditions.append(Test("=", count, zero, c.place))
            c = Aggregate(
                count, "count", None, (atom,), frozenset(rules.mentioned(c)), False, c.place
            )
        if isinstance(c, Aggregate):
            inner, inside = _scope(c.body, [*filter(None, [c.target])], {*c.inputs}, types)
            c = replace(c, body=inner, target=c.target and renamed(c.target, inside))
        conditions.append(c)
    return tuple(conditions), new_names


def _computed(body: Sequence[Condition]) -> Iterator[Term]:
    """The terms that are compared, or computed with."""
    for c in body:
        if isinstance(c, Test):
            yield from (c.left, c.right)
        elif isinstance(c, Aggregate):
            yield from c.parameters
        elif isinstance(c, Range) or c.relation.compute:
            yield from c.arguments


def _needed(*terms: Term) -> Iterator[str]:
    for term in terms:
        if isinstance(term, Variable):
            yield term.name
        elif isinstance(term, Call):
            lenient = term.name in TAKING_GAPS
            yield from _needed(*(a for a in term.arguments if not lenient or type(a) is Call))
