"""Whether a rule stays true when some of its degrees are replaced by lower bounds.

One proof of a fact shows only that its degree is at least so much. So it may stand in for the fact
only where the rule's tests and its own degree rise with that degree. `d * w` rises with `d` if `w`
is not negative; where the text does not show that, it becomes a *guard* of the learned rule.
"""

import math
from collections.abc import Sequence
from enum import Flag, auto

from kosumi.kernel.inspect.rules import AS_DEGREE, Atom, Rule, Test, mentioned
from kosumi.kernel.inspect.text import FLOAT, Call, Constant, Term, Variable, is_wildcard, names
from kosumi.learner.ebl.intervals import ON_DEGREES, Spans
from kosumi.learner.ebl.terms import NOWHERE, at_least, constant, definitions


class _Trend(Flag):
    STEADY = 0
    RISES = auto()
    FALLS = auto()
    EITHER = RISES | FALLS

    def reversed(self) -> "_Trend":
        return self if self in (_Trend.STEADY, _Trend.EITHER) else ~self


def guards_for(rule: Rule, unfolded: Sequence[Atom]) -> list[Test] | None:
    """What must hold for proofs of these atoms to stand in for them. None if nothing would do."""
    trends: dict[str, _Trend] = {}
    graded = [atom for atom in unfolded if atom.relation.graded]
    for degree in (atom.arguments[-1] for atom in graded):
        if is_wildcard(degree) or (isinstance(degree, Constant) and degree.value == 1):
            continue
        if not isinstance(degree, Variable) or degree.name in trends:
            return None
        trends[degree.name] = _Trend.RISES
    if not trends:
        return []
    analysis = _Analysis(rule, trends)
    return analysis.guards if analysis.holds(graded) else None


class _Analysis:
    def __init__(self, rule: Rule, trends: dict[str, _Trend]) -> None:
        self._rule, self._trends = rule, trends
        # The rule's own tests are not believed: they hold of the lower bounds, and guards that
        # they imply are dropped later.
        self._spans = Spans(rule.body, rule.types)
        self.guards: list[Test] = []

    def holds(self, graded: Sequence[Atom]) -> bool:
        rule, defined = self._rule, definitions(self._rule.body)
        for name, term in defined.values():
            if trend := self._trend(term):
                self._trends[name] = trend
        if _Trend.EITHER in self._trends.values():
            return False
        for c in (c for c in rule.body if c not in defined):
            if isinstance(c, Test):
                excess = self._trend(c.left) | self._trend(c.right).reversed()
                allowed = {">": _Trend.RISES, "<": _Trend.FALLS}.get(c.operator[0])
                if excess and excess != allowed:
                    return False
            elif isinstance(c, Atom) and c in graded:
                if names(*c.arguments[:-1]) & self._trends.keys():
                    return False
            elif mentioned(c) & self._trends.keys():
                return False
        if names(*rule.head[: rule.relation.key_width]) & self._trends.keys():
            return False
        if not rule.relation.graded:
            return True
        degree = rule.head[-1]
        assert isinstance(degree, Call)
        trend = self._trend(degree)
        # A lower bound may come out below zero, which is no degree.
        return not trend or (trend == _Trend.RISES and self._not_negative(degree.arguments[0]))

    def _trend(self, term: Term) -> _Trend:
        if isinstance(term, Variable):
            return self._trends.get(term.name, _Trend.STEADY)
        if not isinstance(term, Call):
            return _Trend.STEADY
        parts, together = term.arguments, _Trend.STEADY
        each = [self._trend(part) for part in parts]
        for trend in each:
            together |= trend
        if not together or term.name in ("+", "min", "max", "exp", AS_DEGREE):
            return together
        if term.name == "neg":
            return together.reversed()
        if term.name == "-":
            return each[0] | each[1].reversed()
        if term.name == "*" or (term.name == "/" and not each[1]):
            return self._product(term, each, together)
        if term.name in ON_DEGREES:
            holds = all(self._not_negative(part) and self._at_most_one(part) for part in parts)
        elif term.name == "^":
            holds = not each[1] and all(map(self._not_negative, parts))
        else:
            holds = term.name in ("sqrt", "log") and self._not_negative(parts[0])
        return together if holds else _Trend.EITHER

    def _product(self, call: Call, each: Sequence[_Trend], together: _Trend) -> _Trend:
        if all(each):
            return together if all(map(self._not_negative, call.arguments)) else _Trend.EITHER
        weight = call.arguments[each.index(_Trend.STEADY)]
        if self._spans.lies_within(weight, -math.inf, -math.ulp(0)):
            return together.reversed()
        if call.name == "/":
            self.guards.append(Test(">", weight, constant(0.0, FLOAT), NOWHERE))
        return together if self._not_negative(weight) else _Trend.EITHER

    def _not_negative(self, term: Term) -> bool:
        """Shown by the text, or made sure by a guard."""
        if self._spans.lies_within(term, 0, math.inf):
            return True
        self.guards.append(at_least(term, 0.0))
        return _Trend.FALLS not in self._trend(term)

    def _at_most_one(self, term: Term) -> bool:
        if self._spans.lies_within(term, -math.inf, 1):
            return True
        self.guards.append(Test("<=", term, constant(1.0, FLOAT), NOWHERE))
        return _Trend.RISES not in self._trend(term)
