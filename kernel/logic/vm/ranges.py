"""The values of a `range`, one at a time.

A range of integers is a cursor on the numbers of its values, so threads can share it as they do a
scan. Each float is the one before plus the step, with its rounding, so that cursor stays empty.
"""

# mypy: disable-error-code="no-any-return"
from kosumi.base.native import Words, as_word, unsigned_quotient
from kosumi.kernel.logic.vm import arithmetic
from kosumi.kernel.logic.vm.arithmetic import EQUAL, FLOAT_KIND, GREATER, LESS, UNORDERED, order
from kosumi.kernel.logic.vm.cursors import CURSOR_FIELDS, END, NEXT

VALUE, _FIRST, _LIMIT, _STEP, _ONWARD, FIELDS = range(CURSOR_FIELDS, CURSOR_FIELDS + 6)
_ENDLESS = 2**62  # So many values would take centuries.


def open_range(state: Words, r: Words, arguments: Words, kind: int, sought: int) -> None:
    """If a register is `sought`, integers give only their last value that is not past its own."""
    first, limit = r[arguments[1]], r[arguments[2]]
    if arguments[0] > 2:
        step = r[arguments[3]]
        sign = -1 if order(kind, step, 0) == LESS else 1
    else:
        sign = -1 if order(kind, first, limit) == GREATER else 1
        step = as_word(sign) if kind == FLOAT_KIND else sign
    onward = LESS if sign > 0 else GREATER
    stands_still = order(kind, step, 0) == EQUAL
    if stands_still:  # It gives its first value, on whichever side the limit is.
        onward = LESS | GREATER | UNORDERED
    elif sought and kind != FLOAT_KIND and order(kind, first, r[sought]) == onward:
        first += step * unsigned_quotient(sign * (r[sought] - first), sign * step)
    state[NEXT] = state[END] = 0
    state[_FIRST], state[_LIMIT], state[_STEP], state[_ONWARD] = first, limit, step, onward
    if kind != FLOAT_KIND and order(kind, first, limit) & onward:
        more = 0
        if not (stands_still or sought):
            more = unsigned_quotient(sign * (limit - first) - 1, sign * step)
        state[END] = more + 1 if 0 <= more < _ENDLESS else _ENDLESS


def advance(state: Words, kind: int) -> bool:
    """Put the next value in VALUE, if there is one."""
    if kind != FLOAT_KIND:
        if state[NEXT] >= state[END]:
            return False
        state[VALUE], state[NEXT] = state[_FIRST] + state[NEXT] * state[_STEP], state[NEXT] + 1
        return True
    value = state[VALUE] = state[_FIRST]
    if not order(kind, value, state[_LIMIT]) & state[_ONWARD]:
        return False
    state[_FIRST] = arithmetic.apply(arithmetic.ADD, kind, value, state[_STEP])
    if order(kind, value, state[_FIRST]) != state[_ONWARD]:  # The step is too small to tell.
        state[_ONWARD] = 0
    return True
