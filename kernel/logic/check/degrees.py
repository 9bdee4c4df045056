"""What a rule's text shows of its degrees: their bound, and that a recursion lets them only rise.

While a stratum runs, a degree may still be replaced by a greater one. A conclusion drawn from the
smaller value cannot be taken back, so it must also follow from the greater.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place
from kosumi.kernel.fuzzy.names import POINTWISE_HEDGES
from kosumi.kernel.logic.check.functors import AS_DEGREE, NORM_FUNCTORS
from kosumi.kernel.logic.check.rules import SAME, Atom, Rule, Test, joined, mentioned
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.logic.plan.planner import assignment, plan
from kosumi.kernel.logic.plan.statistics import uniform_fanout
from kosumi.kernel.logic.syntax.tree import (
    FLOAT,
    Call,
    Constant,
    Term,
    Variable,
    is_wildcard,
    names,
)

_STEADY, _RISES, _FALLS, _EITHER = 0, 1, 2, 3
_REVERSED = {_STEADY: _STEADY, _RISES: _FALLS, _FALLS: _RISES, _EITHER: _EITHER}
_RISING = {"+", "min", "max", "sqrt", "exp", "log", AS_DEGREE, *NORM_FUNCTORS, *POINTWISE_HEDGES}
_BOUNDED_BY: dict[str, Callable[[Sequence[float]], float]] = {
    "min": min,
    "max": max,
    AS_DEGREE: max,
    "+": sum,
    "*": math.prod,
    "prod": math.prod,
}


def check_degrees(stratum: Stratum) -> list[Diagnostic]:
    cause = "in a recursion, a degree may be used only in ways that rise with it"
    hint = "min(d, e), d * e and d > 0.5 rise; for 1 - d or d < 0.5, use a later relation"
    return [
        Diagnostic(Code.DEGREE_NOT_RISING, place, cause, hint)
        for rule in stratum.rules
        for place in _misuses(rule, stratum)
    ]


def greatest_degree(rule: Rule) -> float:
    """No degree that the rule gives is greater, as far as its text shows."""
    degrees = names(*(atom.arguments[-1] for atom in joined(rule.body) if atom.relation.graded))
    definitions = {
        left.name: right
        for c in rule.body
        if isinstance(c, Test) and c.operator in ("=", SAME)
        for left, right in itertools.permutations((c.left, c.right))
        if isinstance(left, Variable)
    }

    def bounds(term: Term, within: frozenset[str]) -> tuple[float, float]:
        if isinstance(term, Constant) and not isinstance(term.value, str):
            return term.value, term.value
        if isinstance(term, Variable) and term.name in degrees:
            return 0, 1
        if isinstance(term, Variable) and term.name in definitions.keys() - within:
            return bounds(definitions[term.name], within | {term.name})
        if isinstance(term, Call) and term.name in _BOUNDED_BY and term.type == FLOAT:
            lows, highs = zip(*(bounds(part, within) for part in term.arguments), strict=True)
            if term.name in ("min", "max", AS_DEGREE) or min(lows) >= 0:
                return _BOUNDED_BY[term.name](lows), _BOUNDED_BY[term.name](highs)
        return -math.inf, math.inf

    return float(min(1, bounds(rule.head[-1], frozenset())[1]))


def _misuses(rule: Rule, stratum: Stratum) -> Iterator[Place]:
    trends: dict[str, int] = {}
    growing = [atom for atom in stratum.recursive_atoms(rule) if atom.relation.graded]
    for atom in growing:
        degree = atom.arguments[-1]
        if is_wildcard(degree) or (isinstance(degree, Constant) and degree.value == 1):
            continue
        if not isinstance(degree, Variable) or degree.name in trends:
            yield degree.place
        else:
            trends[degree.name] = _RISES
    if not trends:
        return
    known = {name for atom in joined(rule.body) for name in mentioned(atom)}
    for c in plan(rule.body, known, uniform_fanout):
        if isinstance(c, Test) and (bound := assignment(c, known)):
            if trend := _trend(bound[1], trends):
                trends[bound[0].name] = trend
        elif isinstance(c, Test):
            excess = _trend(c.left, trends) | _REVERSED[_trend(c.right, trends)]
            if excess not in (_STEADY, {">": _RISES, "<": _FALLS}.get(c.operator[0])):
                yield c.place
        elif isinstance(c, Atom) and c in growing:
            if names(*c.arguments[:-1]) & trends.keys():
                yield c.place
        elif mentioned(c) & trends.keys():
            yield c.place
        known |= mentioned(c)
    for i, term in enumerate(rule.head):
        if _trend(term, trends) not in (_STEADY, _RISES if i == rule.relation.key_width else None):
            yield term.place


def _trend(term: Term, trends: dict[str, int]) -> int:
    if isinstance(term, Variable):
        return trends.get(term.name, _STEADY)
    if not isinstance(term, Call):
        return _STEADY
    each = [_trend(argument, trends) for argument in term.arguments]
    together = (_RISES if {_RISES, _EITHER} & set(each) else 0) | (
        _FALLS if {_FALLS, _EITHER} & set(each) else 0
    )
    if together == _STEADY or term.name in _RISING:
        return together
    if term.name == "neg":
        return _REVERSED[together]
    if term.name == "-":
        return each[0] | _REVERSED[each[1]]
    # A factor is taken to be a weight, and so not negative, unless it is written as negative.
    if term.name == "*" or (term.name in ("/", "^") and each[1] == _STEADY):
        negative = any(isinstance(a, Constant) and float(a.value) < 0 for a in term.arguments)
        return _REVERSED[together] if negative else together
    return _EITHER
