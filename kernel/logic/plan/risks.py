"""What may stop a run with an error, and so waits for the conditions that may be guarding it."""

from collections.abc import Iterator

from kosumi.kernel.logic.check import rules, times
from kosumi.kernel.logic.check.column_types import DURATION, TIME
from kosumi.kernel.logic.check.functors import AS_DEGREE, AUTOINC, MAY_STOP
from kosumi.kernel.logic.check.rules import Aggregate, Atom, Condition, Test
from kosumi.kernel.logic.check.strata import ITERATION
from kosumi.kernel.logic.check.time_functors import PARTS
from kosumi.kernel.logic.syntax.tree import FLOAT, Call, Constant, Term, Variable

_WITHOUT_A_ZONE = {**dict.fromkeys(PARTS, 1), "truncate": 2, "format_time": 2}  # Their arguments.


def is_partial(term: Term) -> bool:
    """Whether some values of its variables make the term an error."""
    return isinstance(term, Call) and (_may_fail(term) or any(map(is_partial, term.arguments)))


def _may_fail(call: Call) -> bool:
    """As `is_partial`, once its arguments have values."""
    name, last = call.name, call.arguments[-1] if call.arguments else None
    given = last.value if isinstance(last, Constant) else None
    if call.functor:
        return True
    if name in times.UNITS:
        return given is None or not abs(given) * times.UNITS[name] < times.LONGEST
    if name in _WITHOUT_A_ZONE:
        is_computed_unit = name not in PARTS and given is None
        return is_computed_unit or len(call.arguments) > _WITHOUT_A_ZONE[name]
    if name in ("+", "-", "*") and call.type in (TIME, DURATION):
        return call.type == TIME or (name == "*" and Constant not in map(type, call.arguments))
    if name in ("/", "%", "^") and call.type != FLOAT:  # A negative power is a division too.
        return given is None or (given < 0 if name == "^" else given == 0)
    return name in MAY_STOP


def is_partial_if_compared(test: Test) -> bool:
    """A sum of times is compared as it is, even past the year 9999."""
    pending = [test.left, test.right]
    while pending:
        if rules.is_sum_of_times(term := pending.pop()):
            pending += term.arguments
        elif is_partial(term):
            return True
    return False


def may_stop_the_run(condition: Condition) -> bool:
    if not isinstance(condition, Test):
        return False
    sides = (condition.left, condition.right)
    may_bind = condition.operator in ("=", rules.SAME) and Variable in map(type, sides)
    return any(map(is_partial, sides)) if may_bind else is_partial_if_compared(condition)


def is_pure(condition: Condition) -> bool:
    """Whether a run cannot show how often it was tried: by an error, or by asking Python."""
    if isinstance(condition, Test | Aggregate):
        return isinstance(condition, Test) and not may_stop_the_run(condition)
    is_computed = isinstance(condition, Atom) and condition.relation.compute
    return not is_computed and not any(map(is_partial, rules.terms_of(condition)))


def calls_in(*terms: Term) -> Iterator[Call]:
    for term in terms:
        if isinstance(term, Call):
            yield term
            yield from calls_in(*term.arguments)


def is_repeatable(*terms: Term) -> bool:
    """Whether nobody can tell for which rows, and when, they are worked out."""
    return not any(c.functor or c.name in (AUTOINC, ITERATION, AS_DEGREE) for c in calls_in(*terms))
