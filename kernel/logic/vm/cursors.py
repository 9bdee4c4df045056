"""A cursor is a stretch of keys that are in order. Comparisons narrow it, and others meet it."""

# mypy: disable-error-code="empty-body, no-any-return"
import math

from kosumi.base.native import (
    Words,
    as_float,
    as_word,
    intrinsic,
    prefetch,
    trailing_zeros,
)
from kosumi.kernel.logic.vm.arithmetic import EQUAL, FLOAT_KIND, GREATER, LESS, SIGNED_KIND

NEXT, CURRENT_ROW, END, CURSOR_FIELDS = range(4)
AT_ONCE = 8  # An array of keys needs so many spare words at its end.
_LEAST_WORD, _MOST_WORD = -(2**63), 2**63 - 1
_NO_OVERFLOW = 2**59
_FAR = 64


def order_key(word: int, kind: int) -> int:
    """A signed word that sorts as the value does."""
    if kind == FLOAT_KIND:
        return word ^ (word >> 63 & _MOST_WORD)
    return word if kind == SIGNED_KIND else word ^ _LEAST_WORD


@intrinsic(
    "%words = load <8 x i64>, ptr %keys, align 8",
    "%one = insertelement <1 x i64> poison, i64 %key, i32 0",
    "%all = shufflevector <1 x i64> %one, <1 x i64> poison, <8 x i32> zeroinitializer",
    "%reached = icmp sge <8 x i64> %words, %all",
    "%bits = bitcast <8 x i1> %reached to i8",
    "%word = zext i8 %bits to i64",
    "ret i64 %word",
)
def _reaching(keys: Words, key: int) -> int:
    """A bit for each of eight keys that is not less than this one."""


def seek(keys: Words, start: int, end: int, key: int) -> int:
    """The first place with this key or a greater, or `end`. It gallops, and then halves."""
    if not _reaching(keys[start:], key):
        stride = AT_ONCE
        while start + stride < end and keys[start + stride] < key:
            # Strides that are large powers of two would all meet in a few sets of the cache.
            start, stride = start + stride, 2 * stride if stride < _FAR else end
        left = min(stride, end - start)
        while left > AT_ONCE:
            half = left >> 1
            if left > _FAR:
                prefetch(keys, start + (half >> 1))
                prefetch(keys, start + half + (half >> 1))
            start, left = start + half * (keys[start + half] < key), left - half
    return min(start + trailing_zeros(_reaching(keys[start:], key) | 1 << AT_ONCE), end)


def narrow(r: Words, cursor: Words, keys: Words, accepted: int, addends: Words, kind: int) -> None:
    """Leave out rows whose order to a sum is not `accepted`. `addends` lists signs and registers.

    A sum of several comes of solving a comparison for the column, which overflow or rounding could
    falsify. So it may leave more rows than it should, and the comparison itself must follow.
    """
    start, end, count = cursor[NEXT], cursor[END], addends[0] // 2
    if start == end:
        return
    is_solved = count > 1 or addends[1] < 0
    if kind == FLOAT_KIND:
        total, size = 0.0, 0.0
        for i in range(count):
            total += addends[1 + 2 * i] * as_float(r[addends[2 + 2 * i]])
            size += abs(as_float(r[addends[2 + 2 * i]]))
        if is_solved:
            if not size < 1e300:
                return
            slack = size * 2.0**-45 + math.ulp(0.0)
            total += -slack if accepted & GREATER else slack
        bound = as_word(total + 0.0)
    else:
        bound, bits = 0, keys[start] + _NO_OVERFLOW | keys[end - 1] + _NO_OVERFLOW
        for i in range(count):
            bound += addends[1 + 2 * i] * r[addends[2 + 2 * i]]
            bits |= r[addends[2 + 2 * i]] + _NO_OVERFLOW
        if is_solved and not 0 <= bits < 2 * _NO_OVERFLOW:
            return
    bound = order_key(bound, kind)
    if accepted in (GREATER, LESS | EQUAL):
        place = end if bound == _MOST_WORD else seek(keys, start, end, bound + 1)
    else:
        place = seek(keys, start, end, bound)
    cursor[NEXT if accepted & GREATER else END] = place


def meet(r: Words, cursor: Words, keys: Words, others: Words) -> bool:
    """Advance the cursor and the `others`, which lists cursors and their keys, to a common key."""
    place, end = cursor[NEXT], cursor[END]
    while place < end:
        key = most = keys[place]
        for i in range(1, others[0], 2):
            other = r[others[i] :]
            its_keys: Words = r[others[i + 1]]
            other[NEXT] = seek(its_keys, other[NEXT], other[END], most)
            if other[NEXT] == other[END]:
                return False
            most = its_keys[other[NEXT]]
        if most == key:
            cursor[NEXT] = place
            return True
        place = seek(keys, place + 1, end, most)
    return False
