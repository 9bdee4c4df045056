"""Making a rule shorter and quicker, with exactly the same conclusions.

Floats are never regrouped: `(x + 0.1) + 0.2` and `x + 0.3` differ in the last bit, and a threshold
could tell them apart.
"""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from kosumi.base.errors import KosumiError
from kosumi.kernel.inspect import rules as kernel
from kosumi.kernel.inspect.rules import Atom, Condition, Intervals, Relation, Rule, Test
from kosumi.kernel.inspect.text import Call, Constant, Term, Variable, is_wildcard, names, tree
from kosumi.learner.drafting import terms
from kosumi.learner.drafting.naming import told_in
from kosumi.learner.drafting.terms import NOWHERE, constant, rewritten, substituted, variable
from kosumi.learner.ebl.generalising import unified
from kosumi.learner.ebl.subsumption import RuleShape, redundancy

_LARGEST_INLINED = 9  # Parts of a term. A larger one reads better under a name.


def simplify(rule: Rule, one_row: Collection[Relation] = ()) -> Rule:
    """Folds arithmetic, and drops the conditions that others imply.

    Were a relation in `one_row` to have more rows, the rule would conclude less than before.
    """
    for relation in one_row:
        rule = _read_once(rule, relation)
    while True:
        simpler = _without_implied_tests(_inlined(_condensed(_shared(unified(_folded(rule))))))
        try:
            kernel.check_grounded(simpler)
        except KosumiError:  # Two equalities defined one variable, and the wrong one has gone.
            return with_wildcards(rule)
        if len(simpler.body) == len(rule.body):
            return with_wildcards(_folded(simpler))
        rule = simpler


def _read_once(rule: Rule, relation: Relation) -> Rule:
    readings = [atom for atom in kernel.joined(rule.body) if atom.relation is relation]
    if len(readings) < 2:
        return rule
    columns = zip(*(atom.arguments for atom in readings), strict=True)
    named = [[term for term in column if not is_wildcard(term)] or column[:1] for column in columns]
    ties = [
        Test(kernel.SAME, column[0], other, NOWHERE) for column in named for other in column[1:]
    ]
    once = replace(readings[0], arguments=tuple(column[0] for column in named))
    rest = (once if c is readings[0] else c for c in rule.body if c not in readings[1:])
    return unified(replace(rule, body=(*rest, *ties)))


def with_wildcards(rule: Rule) -> Rule:
    """With `_` for each variable that only one atom has, and the sentence does not."""
    told = told_in(rule).keys()
    lone = {name for name, count in terms.uses(rule).items() if count == 1} - told

    def blank(term: Term) -> Term:
        return variable(tree.WILDCARD) if isinstance(term, Variable) and term.name in lone else term

    body = [kernel.with_terms(c, blank) if isinstance(c, Atom) else c for c in rule.body]
    return replace(rule, body=tuple(body))


def _folded(rule: Rule) -> Rule:
    intervals = Intervals(rule.body, rule.types)

    def folded(term: Term) -> Term:
        if not isinstance(term, Call):
            return term
        term = replace(term, arguments=tuple(map(folded, term.arguments)))
        if term.name == kernel.AS_DEGREE:
            return term
        value = terms.value_of(term, {}, rule.types)
        if value is not None and (not isinstance(value, float) or math.isfinite(value)):
            return constant(value, term.type)
        if term.name in ("min", "max"):
            return _extreme(term, intervals)
        return _without_units(_with_one_offset(term))

    body = [_solved(kernel.with_terms(c, folded)) if isinstance(c, Test) else c for c in rule.body]
    return replace(rule, head=tuple(map(folded, rule.head)), body=tuple(body))


def _solved(test: Condition) -> Condition:
    """`n - 1 = 0` is `n = 1`. Not so for `<`, as integers wrap."""
    if isinstance(test, Test) and test.operator in ("=", "!=", kernel.SAME):
        for side, other in ((test.left, test.right), (test.right, test.left)):
            base, offset = _offset(side)
            if offset and isinstance(other, Constant):
                value = int(other.value) - offset
                if value in kernel.INTEGER_RANGES[other.type]:
                    return replace(test, left=base, right=constant(value, other.type))
    return test


def _extreme(call: Call, intervals: Intervals) -> Term:
    """`min(min(a, b), a, 1)` of degrees is `min(a, b)`."""
    nested = [
        a.arguments if isinstance(a, Call) and a.name == call.name else (a,) for a in call.arguments
    ]
    kept = list(dict.fromkeys(term for some in nested for term in some))
    beats = "<=" if call.name == "min" else ">="

    def is_beaten(term: Term, others: Sequence[Term]) -> bool:
        return any(intervals.shows(Test(beats, other, term, NOWHERE)) for other in others)

    if any(intervals.of(term).may_be_nan or kernel.is_partial(term) for term in kept):
        kept = []
        # A NaN wins only if it comes first, so what is first must stay so, unless neither is one.
        for argument, some in zip(call.arguments, nested, strict=True):
            for term in some if not (kept and intervals.of(some[0]).may_be_nan) else (argument,):
                if len(kept) == 1 and is_beaten(kept[0], [term]) and type(kept[0]) is Constant:
                    kept.clear()
                if not (isinstance(term, Constant) and is_beaten(term, kept)):
                    kept.append(term)
    else:
        for term in list(kept):
            if is_beaten(term, [other for other in kept if other is not term]):
                kept.remove(term)
    return replace(call, arguments=tuple(kept)) if len(kept) > 1 else kept[0]


def _offset(term: Term) -> tuple[Term, int]:
    """An integer term as something plus a constant."""
    if isinstance(term, Call) and term.type in kernel.INTEGERS and term.name in ("+", "-"):
        left, right = term.arguments
        if isinstance(right, Constant):
            return left, int(right.value) * (1 if term.name == "+" else -1)
        if isinstance(left, Constant) and term.name == "+":
            return right, int(left.value)
    return term, 0


def _with_one_offset(call: Call) -> Call:
    inner, outer = _offset(call)
    base, more = _offset(inner)
    total = outer + more
    if not outer or not more or abs(total) not in kernel.INTEGER_RANGES[tree.NUMBER]:
        return call
    return replace(call, name="+-"[total < 0], arguments=(base, constant(abs(total), call.type)))


def _without_units(call: Call) -> Term:
    if len(call.arguments) == 2 and call.name in ("+", "-", "*", "/"):
        left, right = call.arguments
        unit = constant(int(call.name in "*/"), call.type)
        if right == unit:
            return left
        if left == unit and call.name in "+*":
            return right
    return call


def _shared(rule: Rule) -> Rule:
    """With one variable for all that are defined as the same term."""
    firsts: dict[Term, Term] = {}
    same: dict[str, Term] = {}
    for name, term in kernel.definitions(rule.body).values():
        term = rewritten(term, lambda other: same.get(other) or variable(other))
        if (first := firsts.setdefault(term, variable(name))) != variable(name):
            same[name] = first
    return substituted(rule, same) if same else rule


def _inlined(rule: Rule) -> Rule:
    """With each small definition that is used once, or only adds a constant, where it is used."""
    named = {found[1] for found in terms.PLACEHOLDER.finditer(rule.sentence) if found[2]}
    named = named.union(*(kernel.mentioned(c) for c in rule.body if not isinstance(c, Test)))
    counts, values, dropped = terms.uses(rule), dict[str, Term](), set[Condition]()
    for test, (name, term) in kernel.definitions(rule.body).items():
        term = rewritten(term, lambda other: values.get(other) or variable(other))
        is_short = counts[name] == 2 or isinstance(_offset(term)[0], Variable)
        is_wanted = counts[name] == 1 or (is_short and _size(term) <= _LARGEST_INLINED)
        if is_wanted and name not in named and not kernel.is_partial(term):
            values[name] = term
            dropped.add(test)
    body = tuple(c for c in rule.body if c not in dropped)
    return substituted(replace(rule, body=body), values) if values else rule


def _size(term: Term) -> int:
    return 1 + sum(map(_size, tree.parts(term)))


def _without_implied_tests(rule: Rule) -> Rule:
    defining = kernel.definitions(rule.body)
    tests = [
        c for c in rule.body if isinstance(c, Test) and c not in defining and not terms.may_fail(c)
    ]
    kept, bare = list(tests), Intervals(rule.body, rule.types)
    for test in tests:
        others = [c for c in kept if c is not test]
        is_bounded = _may_be_implied(test, others)
        intervals = Intervals(rule.body, rule.types, others) if is_bounded else bare
        if intervals.shows(test) or _is_trivial(test, rule):
            kept = others
    return replace(rule, body=tuple(c for c in rule.body if c in kept or c not in tests))


def _may_be_implied(test: Test, others: Sequence[Test]) -> bool:
    bounds = (c for c in others if Constant in (type(c.left), type(c.right)))
    own = kernel.mentioned(test)
    return any(not own.isdisjoint(kernel.mentioned(c)) for c in bounds)


def _is_trivial(test: Test, rule: Rule) -> bool:
    if isinstance(test.left, Constant) and isinstance(test.right, Constant):
        return test.operator == "!=" and test.left != test.right
    is_nan_too = test.operator == kernel.SAME or kernel.type_of(test.left, rule.types) != tree.FLOAT
    is_reflexive = test.operator in ("=", kernel.SAME, "<=", ">=") and is_nan_too
    return is_reflexive and test.left == test.right


def _condensed(rule: Rule) -> Rule:
    """Without the conditions that say again, in the same variables or others, what the rest say."""
    firsts = {form: c for c, form in reversed(RuleShape(rule).forms.items())}.values()
    rule = replace(rule, body=tuple(sorted(firsts, key=rule.body.index)))
    shape = RuleShape(rule)
    for condition in reversed(rule.body):
        found = redundancy(shape, condition) if condition in shape.forms else None
        if found is None:
            continue
        renaming, redundant = found
        rest = tuple(c for c in rule.body if c not in redundant)
        lost = renaming.keys() - names(*rule.head).union(*map(kernel.mentioned, rest))
        told = substituted(replace(rule, body=()), {name: renaming[name] for name in lost})
        shorter = replace(rule, body=rest, sentence=told.sentence)
        with suppress(KosumiError):
            kernel.check_grounded(shorter)
            rule, shape = shorter, RuleShape(shorter)
    return rule
