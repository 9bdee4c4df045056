"""Interval arithmetic on a typed rule: the least and greatest value that a term can have.

Rounding never reverses an order, so bounds worked out in floats hold for a run in floats.
"""

import itertools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from kosumi.kernel.fuzzy.names import POINTWISE_HEDGES
from kosumi.kernel.logic.check.functors import (
    AS_DEGREE,
    NORM_FUNCTORS,
    NUMERIC,
    PROMOTE,
)
from kosumi.kernel.logic.check.grounding import definitions
from kosumi.kernel.logic.check.rules import SAME, Aggregate, Atom, Condition, Range, Test, type_of
from kosumi.kernel.logic.check.spelling import INTEGER_RANGES
from kosumi.kernel.logic.syntax.tree import DEGREE, FLOAT, Call, Constant, Term, Variable

ON_DEGREES = (*NORM_FUNCTORS, *POINTWISE_HEDGES)
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!=", SAME: SAME}


class Interval(NamedTuple):
    """The bounds are those of the values other than NaN."""

    low: float
    high: float
    may_be_nan: bool = False

    def meet(self, other: "Interval") -> "Interval":
        may_be_nan = self.may_be_nan and other.may_be_nan
        return Interval(max(self.low, other.low), min(self.high, other.high), may_be_nan)

    def lies_within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high


_UNKNOWN = Interval(-math.inf, math.inf, True)  # A symbol's too.
_DEGREES, _COUNTS = Interval(0, 1), Interval(0, 2**62)


class Intervals:
    """What follows from a body's atoms and definitions, and from those `tests` that are given."""

    def __init__(
        self, body: Sequence[Condition], types: Mapping[str, str], tests: Iterable[Condition] = ()
    ) -> None:
        self._types = types
        self._known: dict[Hashable, Interval] = {}
        for test in tests:
            if isinstance(test, Test) and test.operator in MIRRORED:
                self._believe(test.left, test.operator, test.right)
                self._believe(test.right, MIRRORED[test.operator], test.left)
        for c in body:
            if isinstance(c, Atom) and not c.negated:
                if c.relation.graded or c.relation.declared_types[-1:] == (DEGREE,):
                    self._narrow(c.arguments[-1], _DEGREES)
            elif isinstance(c, Aggregate):
                self._narrow(c.result, self._of_aggregate(c))
            elif isinstance(c, Range):
                self._narrow(c.result, _hull(*map(self.of, c.arguments[:2])))
        for name, term in definitions(body).values():
            self._narrow(Variable(name, term.place), self.of(term))

    def of(self, term: Term) -> Interval:
        if isinstance(term, Constant):
            return Interval(term.value, term.value) if term.type in NUMERIC else _UNKNOWN
        type_ = type_of(term, self._types)
        found = self._of_call(term) if isinstance(term, Call) and type_ in NUMERIC else _UNKNOWN
        if (whole := INTEGER_RANGES.get(type_)) and not found.lies_within(whole[0], whole[-1]):
            found = Interval(whole[0], whole[-1])  # Past its type's range, an integer wraps.
        known = self._known.get(_key(term))
        return found.meet(known) if known else found

    def shows(self, test: Test) -> bool:
        """Whether the test is sure to hold."""
        (a, b, left_nan), (c, d, right_nan) = self.of(test.left), self.of(test.right)
        if left_nan or right_nan or test.operator not in MIRRORED:
            return False
        ordered = {"<": b < c, "<=": b <= c, ">": a > d, ">=": a >= d, "!=": b < c or a > d}
        return ordered.get(test.operator, a == b == c == d)

    def _believe(self, term: Term, comparison: str, other: Term) -> None:
        if isinstance(other, Constant) and other.type in NUMERIC and comparison != "!=":
            low = high = other.value
            if comparison[0] == ">":
                low, high = low if comparison == ">=" else _next_to(low, 1), math.inf
            elif comparison[0] == "<":
                low, high = -math.inf, high if comparison == "<=" else _next_to(high, -1)
            self._narrow(term, Interval(low, high))

    def _narrow(self, term: Term, interval: Interval) -> None:
        key = _key(term)
        self._known[key] = interval.meet(self._known.get(key, _UNKNOWN))

    def _of_aggregate(self, aggregate: Aggregate) -> Interval:
        if aggregate.target is None or aggregate.name == "count_distinct":
            return _COUNTS
        if aggregate.name == "stddev" or aggregate.functor:
            return _UNKNOWN
        each = Intervals(aggregate.body, self._types, aggregate.body).of(aggregate.target)
        if aggregate.name != "sum":
            return each
        if type_of(aggregate.result, self._types) != FLOAT:  # It may wrap.
            return _UNKNOWN
        return _corners(operator.mul, each, _COUNTS)

    def _of_call(self, call: Call) -> Interval:
        name, each = call.name, [*map(self.of, call.arguments)]
        if name == "strlen":
            return _COUNTS
        if call.functor or not each:
            return _UNKNOWN
        low, high, may_be_nan = first = each[0]
        if name == AS_DEGREE:
            return first.meet(_DEGREES)
        if name in (PROMOTE, "to_float"):
            return Interval(float(low), float(high), may_be_nan)
        if name in ("min", "max"):
            return reduce(partial(_extreme, min if name == "min" else max), each)
        if name == "neg":
            return Interval(-high, -low, may_be_nan)
        if name == "abs":
            return _magnitude(first)
        if name == "very" or (name == "*" and len({*map(_key, call.arguments)}) == 1):
            return _corners(operator.mul, _magnitude(first), _magnitude(first))
        if name in _ARITHMETIC:
            return reduce(partial(_corners, _ARITHMETIC[name]), each)
        if name == "/" and call.type == FLOAT and (each[1].low > 0 or each[1].high < 0):
            return _corners(operator.truediv, *each)
        if name == "^" and call.type == FLOAT:
            return _power(*each)
        if name == "exp":
            return Interval(_at(math.exp, low), _at(math.exp, high), may_be_nan)
        if name in ("sqrt", "log"):
            function = math.sqrt if name == "sqrt" else _log
            return Interval(function(max(low, 0)), function(max(high, 0)), may_be_nan or low < 0)
        if name in ON_DEGREES and all(one.lies_within(0, 1) for one in each):
            return Interval(0, 1, any(one.may_be_nan for one in each))
        return _UNKNOWN


_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "prod": operator.mul}


def _corners(function: Callable[[float, float], float], a: Interval, b: Interval) -> Interval:
    """For a function that, along each argument, goes one way."""
    corners = [_at(function, x, y) for x, y in itertools.product(a[:2], b[:2])]
    values = [value for value in corners if value == value]
    may_be_nan = a.may_be_nan or b.may_be_nan or any(map(math.isinf, (*a[:2], *b[:2])))
    return Interval(min(values), max(values), may_be_nan) if values else _UNKNOWN


def _at(function: Callable[..., float], *arguments: float) -> float:
    try:
        return function(*arguments)
    except (ArithmeticError, ValueError):  # Where a run gives infinity: exp(1000), 0 ^ -1.
        return math.inf


def _log(x: float) -> float:
    return math.log(x) if x else -math.inf


def _power(base: Interval, exponent: Interval) -> Interval:
    if exponent.low == exponent.high and exponent.low % 2 == 0:
        base = _magnitude(base)
    elif exponent.low == exponent.high > 0 and exponent.low % 2 == 1 and base.low < 0:
        ends = (math.copysign(_at(math.pow, x, exponent.low), x) for x in base[:2])
        return Interval(next(ends), next(ends), base.may_be_nan or exponent.may_be_nan)
    elif base.low < 0 or (base.low == 0 and exponent.low < 0):  # -0.0 ^ -1 is minus infinity.
        return _UNKNOWN
    found = _corners(math.pow, base, exponent)
    return _hull(found, Interval(1, 1)) if found.may_be_nan else found  # NaN ^ 0 is 1.


def _extreme(pick: Callable[[float, float], float], a: Interval, b: Interval) -> Interval:
    """The functors `min` and `max` give their first argument if either is NaN."""
    found = Interval(pick(a.low, b.low), pick(a.high, b.high), a.may_be_nan)
    return _hull(found, a) if b.may_be_nan else found


def _magnitude(a: Interval) -> Interval:
    return Interval(max(a.low, -a.high, 0), max(-a.low, a.high), a.may_be_nan)


def _hull(a: Interval, b: Interval) -> Interval:
    return Interval(min(a.low, b.low), max(a.high, b.high), a.may_be_nan or b.may_be_nan)


def _next_to(value: float, side: int) -> float:
    return value + side if isinstance(value, int) else math.nextafter(value, side * math.inf)


def _key(term: Term) -> Hashable:
    """The same for terms that differ only in where they are written."""
    if isinstance(term, Variable):
        return term.name
    if isinstance(term, Constant):
        return term.value, term.type
    assert isinstance(term, Call)
    return term.name, term.type, *map(_key, term.arguments)
