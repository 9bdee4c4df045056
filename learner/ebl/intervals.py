"""The least and greatest value that a term can have, as far as its rule's text shows."""

import itertools
import math
from collections.abc import Mapping, Sequence

from kosumi.kernel.fuzzy.names import POINTWISE_HEDGES
from kosumi.kernel.inspect.rules import (
    AS_DEGREE,
    INTEGER_RANGES,
    NORM_FUNCTORS,
    PROMOTE,
    SAME,
    Aggregate,
    Condition,
    Test,
    joined,
)
from kosumi.kernel.inspect.text import FLOAT, SYMBOL, Call, Constant, Term, Variable
from kosumi.learner.ebl.terms import definitions, type_of

# None stands for a symbol, or a float that may be NaN.
Span = tuple[float, float] | None
ON_DEGREES = (*NORM_FUNCTORS, *POINTWISE_HEDGES)
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!=", SAME: SAME}
_ARITHMETIC = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
}


class Spans:
    """Of the body it believes the atoms and definitions, and the `tests` that it is given."""

    def __init__(
        self, body: Sequence[Condition], types: Mapping[str, str], tests: Sequence[Test] = ()
    ) -> None:
        self._types = types
        self._known: dict[Term | str, Span] = {}
        for atom in joined(body):
            if atom.relation.graded:
                self._narrow(atom.arguments[-1], (0, 1))
        for aggregate in (c for c in body if isinstance(c, Aggregate) and c.name == "count"):
            self._narrow(aggregate.result, (0, 2**62))
        for test in tests:
            self.believe(test)
        for name, term in definitions(body).values():
            self._narrow(Variable(name, term.place), self.of(term))

    def believe(self, test: Test) -> None:
        for operator, term, other in _both_ways(test):
            if isinstance(other, Constant) and not isinstance(other.value, str):
                above, below = _next_to(other.value, 1), _next_to(other.value, -1)
                least = {">": above, ">=": other.value, "=": other.value}.get(operator, -math.inf)
                most = {"<": below, "<=": other.value, "=": other.value}.get(operator, math.inf)
                if operator not in ("!=", SAME):
                    self._narrow(term, (least, most))

    def shows(self, test: Test) -> bool:
        """Whether the test is sure to hold."""
        left, right = self.of(test.left), self.of(test.right)
        if not left or not right or test.operator not in MIRRORED:
            return False
        (a, b), (c, d) = left, right
        ordered = {"<": b < c, "<=": b <= c, ">": a > d, ">=": a >= d, "!=": b < c or a > d}
        return ordered.get(test.operator, a == b == c == d)

    def lies_within(self, term: Term, least: float, most: float) -> bool:
        span = self.of(term)
        return span is not None and least <= span[0] and span[1] <= most

    def of(self, term: Term) -> Span:
        if isinstance(term, Constant):
            return None if isinstance(term.value, str) else (term.value, term.value)
        type_ = type_of(term, self._types)
        span = self._of_call(term) if isinstance(term, Call) and type_ != SYMBOL else None
        if whole := INTEGER_RANGES.get(type_):  # Past its type's range, an integer wraps.
            fits = span and whole.start <= span[0] and span[1] < whole.stop
            span = span if fits else (whole.start, whole.stop - 1)
        return _meet(span, self._known.get(_key(term)))

    def _narrow(self, term: Term, span: Span) -> None:
        self._known[_key(term)] = _meet(span, self._known.get(_key(term)))

    def _of_call(self, call: Call) -> Span:
        each = [span for span in map(self.of, call.arguments) if span]
        if call.name == AS_DEGREE:
            return _meet((0, 1), each[0] if each else None)
        if call.functor or len(each) < len(call.arguments):
            return None
        lows, highs = zip(*each, strict=True)
        if call.name in ("min", "max"):
            pick = min if call.name == "min" else max
            return pick(lows), pick(highs)
        if call.name in (PROMOTE, "to_float"):
            return float(lows[0]), float(highs[0])
        if call.name == "neg":
            return -highs[0], -lows[0]
        if call.name in (*ON_DEGREES, "sqrt") and min(lows) >= 0 and max(highs) <= 1:
            return 0, 1
        if call.name not in _ARITHMETIC or any(map(math.isinf, (*lows, *highs))):
            return None
        if call.name == "/" and (call.type != FLOAT or lows[1] <= 0 <= highs[1]):
            return None
        corners = [*itertools.starmap(_ARITHMETIC[call.name], itertools.product(*each))]
        return min(corners), max(corners)


def _key(term: Term) -> Term | str:
    return term.name if isinstance(term, Variable) else term


def _both_ways(test: Test) -> list[tuple[str, Term, Term]]:
    if test.operator not in MIRRORED:
        return []
    return [
        (test.operator, test.left, test.right),
        (MIRRORED[test.operator], test.right, test.left),
    ]


def _next_to(value: float, side: int) -> float:
    return value + side if isinstance(value, int) else math.nextafter(value, side * math.inf)


def _meet(one: Span, other: Span) -> Span:
    return (max(one[0], other[0]), min(one[1], other[1])) if one and other else one or other
