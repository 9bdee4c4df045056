"""The executor's arithmetic on constants, so that a rewritten rule computes what a run would."""

from collections.abc import Sequence

from kosumi.kernel.logic.check.functors import PROMOTE
from kosumi.kernel.logic.syntax.tree import Call, Value
from kosumi.kernel.logic.vm import arithmetic
from kosumi.kernel.logic.vm.values import Values

_NUMBERS = Values()


def apply(call: Call, type_: str, arguments: Sequence[Value]) -> Value | None:
    """A typed numeric functor's value for arguments of `type_`. None where a run would stop."""
    function = arithmetic.FUNCTIONS["to_float" if call.name == PROMOTE else call.name]
    word, *others = [_NUMBERS.word(type_, argument) for argument in arguments]
    for other in others or [word]:
        if not arithmetic.has_value(function, arithmetic.KINDS[type_], word, other):
            return None
        word = arithmetic.apply(function, arithmetic.KINDS[type_], word, other)
    return _NUMBERS.value(call.type, word)


def compare(operator: str, left: Value, right: Value) -> bool:
    """For two numbers."""
    a, b = (side for side in (left, right) if not isinstance(side, str))
    order = (a < b) * arithmetic.LESS + (a == b) * arithmetic.EQUAL + (a > b) * arithmetic.GREATER
    return bool(arithmetic.ACCEPTED_ORDERS[operator] & (order or arithmetic.UNORDERED))
