"""Monotonicity: whether what a rule concludes from a degree also follows from a greater one.

A recursion needs that, because a degree may still be beaten after a conclusion has been drawn from
it. So does the learner, to which one proof gives only a lower bound of a degree.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Flag, auto

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, Place
from kosumi.kernel.logic.check.functors import AS_DEGREE
from kosumi.kernel.logic.check.grounding import definitions
from kosumi.kernel.logic.check.intervals import ON_DEGREES, Intervals
from kosumi.kernel.logic.check.printing import show_condition, spelled_out
from kosumi.kernel.logic.check.rules import Atom, Rule, Test, mentioned
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import Call, Constant, Term, Variable, is_wildcard, names

# These rise with each argument: everywhere, or wherever it is not negative.
_RISING = ("+", "min", "max", "exp", "extremely", "bdif", "bsum", "to_float", AS_DEGREE)
_RISING_FROM_ZERO = ("sqrt", "log", "somewhat", "more_or_less", "plus", "nilmin")


class Trend(Flag):
    """Which way a term may move when degrees grow. To rise is never to fall."""

    STEADY = 0
    RISES = auto()
    FALLS = auto()
    EITHER = RISES | FALLS

    def times(self, sign: int) -> "Trend":
        """A sign of 0 is one that is not known."""
        if sign > 0 or self in (Trend.STEADY, Trend.EITHER):
            return self
        return ~self if sign else Trend.EITHER


class Monotonicity:
    """How a rule behaves when the degrees of the `growing` atoms grow.

    `faults` are the places where a match may be lost or its conclusion lowered. With none, the
    rule is monotone at each match that passes the `guards`, such as `w >= 0` for `d * w`. A guard
    that holds goes on holding as the degrees grow.
    """

    def __init__(self, rule: Rule, growing: Sequence[Atom]) -> None:
        self.faults: list[Place] = []
        self.guards: list[Test] = []
        self._trends: dict[str, Trend] = {}
        graded = [atom for atom in growing if atom.relation.graded]
        for degree in (atom.arguments[-1] for atom in graded):
            if isinstance(degree, Variable) and degree.name not in self._trends:
                self._trends |= {} if is_wildcard(degree) else {degree.name: Trend.RISES}
            elif not isinstance(degree, Constant) or degree.value != 1:
                self.faults.append(degree.place)
        if self._trends:
            self.faults += self._faults(rule, graded)

    def _faults(self, rule: Rule, graded: Sequence[Atom]) -> Iterator[Place]:
        defined, moving = definitions(rule.body), set(self._trends)
        for name, term in defined.values():
            moving |= {name} if names(term) & moving else set()
        # A test of a moving value is not believed: whether it keeps holding is the question.
        steady = [c for c in rule.body if not mentioned(c) & moving]
        self.intervals = Intervals(rule.body, rule.types, steady)
        for name, term in defined.values():
            self._trends[name] = self.trend(term)
            if self._trends[name] == Trend.EITHER:
                self._trends[name] = Trend.STEADY  # Reported once.
                yield term.place
        for c in (c for c in rule.body if c not in defined and c not in steady):
            if isinstance(c, Test):
                excess = self.trend(c.left) | self.trend(c.right).times(-1)
                if Trend.FALLS in excess.times({">": 1, "<": -1}.get(c.operator[0], 0)):
                    yield c.place
            elif not (isinstance(c, Atom) and c in graded) or names(*c.arguments[:-1]) & moving:
                yield c.place
        for column, term in enumerate(rule.head):
            if Trend.FALLS in self.trend(term).times(column == rule.relation.key_width):
                yield term.place

    def trend(self, term: Term) -> Trend:
        if not isinstance(term, Call):
            return self._trends.get(getattr(term, "name", ""), Trend.STEADY)
        name, parts = term.name, term.arguments
        each, together = [*map(self.trend, parts)], Trend.STEADY
        for trend in each:
            together |= trend
        if not together or name in _RISING:
            return together
        if name == "neg":
            return together.times(-1)
        if name == "-":
            return each[0] | each[1].times(-1)
        if name in ("abs", "very"):
            return together.times(self._sign(parts[0], each[0]))
        if name in ("*", "prod"):
            return self._product(parts, each)
        if name == "/":
            sign = self._sign(parts[1], each[1], ">")
            by_divisor = each[1].times(-self._sign(parts[0], each[0])) if each[1] else each[1]
            return each[0].times(sign) | by_divisor if sign else Trend.EITHER
        if name == "^":
            return self._power(parts, each)
        is_defined = name in (*_RISING_FROM_ZERO, *ON_DEGREES) and all(
            self._sign(part, trend, may_be_negative=False)
            and (name in _RISING_FROM_ZERO or self._is_at_most_one(part, trend))
            for part, trend in zip(parts, each, strict=True)
        )
        return together if is_defined else Trend.EITHER

    def _product(self, factors: Sequence[Term], each: Sequence[Trend]) -> Trend:
        """The product rule: each factor's trend, times the sign of the others."""
        total = Trend.STEADY
        for i, trend in enumerate(each):
            others = [j for j in range(len(each)) if j != i and trend]
            total |= trend.times(math.prod(self._sign(factors[j], each[j]) for j in others))
        return total

    def _power(self, parts: Sequence[Term], each: Sequence[Trend]) -> Trend:
        (base, exponent), (by_base, by_exponent) = parts, each
        low, high, _ = self.intervals.of(exponent)
        if low == high > 0 and low % 1 == 0 and not by_exponent:
            return by_base if low % 2 else by_base.times(self._sign(base, by_base))
        sign = self._sign(exponent, by_exponent) if by_base else 1
        if not self._sign(base, by_base, ">" if sign < 0 else ">=", may_be_negative=False):
            return Trend.EITHER
        if by_exponent and self.intervals.of(base).low < 1:
            by_exponent = by_exponent.times(-self._is_at_most_one(base, by_base))
        return by_base.times(sign) | by_exponent

    def _sign(
        self, term: Term, trend: Trend, comparison: str = ">=", may_be_negative: bool = True
    ) -> int:
        """1 or -1 if the term keeps to that side of zero, by its interval or a guard; else 0."""
        interval, least = self.intervals.of(term), math.ulp(0) * (comparison == ">")
        if interval.low >= least:
            return 1
        if interval.high <= -least:
            return -may_be_negative
        return self._guard(term, comparison, 0.0, Trend.FALLS not in trend)

    def _is_at_most_one(self, term: Term, trend: Trend) -> bool:
        low, high, _ = self.intervals.of(term)
        return high <= 1 or (low <= 1 and self._guard(term, "<=", 1.0, Trend.RISES not in trend))

    def _guard(self, term: Term, comparison: str, bound: float, would_last: bool) -> bool:
        limit = Constant(bound, tree.FLOAT, term.place)
        self.guards.append(Test(comparison, term, limit, term.place))
        return would_last


def check_degrees(stratum: Stratum) -> list[Diagnostic]:
    cause = "in a recursion, a degree may be used only in ways that rise with it"
    problems = []
    for rule in stratum.rules:
        found = Monotonicity(rule, stratum.recursive_atoms(rule))
        hint = "min(d, e), d * e and d > 0.5 rise; for 1 - d or d < 0.5, use a later relation"
        problems += [Diagnostic(Code.DEGREE_NOT_RISING, at, cause, hint) for at in found.faults]
        if found.guards and not found.faults:
            at_a_match = Intervals(rule.body, rule.types, rule.body)
            for guard in (guard for guard in found.guards if not at_a_match.shows(guard)):
                written = replace(guard, left=_with_decimal_points(guard.left))
                condition = show_condition(written, spelled_out(rule.body))
                unshown = f"{cause}, and nothing here shows that {condition}"
                hint = f"add the condition {condition} to the rule"
                problems.append(Diagnostic(Code.DEGREE_NOT_RISING, guard.place, unshown, hint))
    return problems


def _with_decimal_points(term: Term) -> Term:
    """For printing only: `n / 9.0` copied from a hint as `n / 9` would be another term."""
    if isinstance(term, Call):
        return replace(term, arguments=tuple(map(_with_decimal_points, term.arguments)))
    is_float = isinstance(term, Constant) and term.type == tree.FLOAT
    return Variable(repr(getattr(term, "value", "")), term.place) if is_float else term


def greatest_degree(rule: Rule) -> float:
    """No degree that the rule gives is greater, as far as its text shows."""
    graded = rule.relation.graded
    return float(Intervals(rule.body, rule.types).of(rule.head[-1]).high) if graded else 1.0
