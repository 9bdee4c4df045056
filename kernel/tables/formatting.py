"""Columns of numbers and texts as lines, in compiled code. Floats are as `show_float` has them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import (
    Bytes,
    Words,
    address,
    as_float,
    leading_zeros,
    native,
    unsigned_quotient,
)
from kosumi.kernel.logic.vm.records import MISSING_WORD
from kosumi.kernel.tables.floats import decimal_power, powers_of_ten, shortest_digits

_TEXT, _NUMBER, _UNSIGNED, _FLOAT = range(4)
_KINDS = {"i": _NUMBER, "u": _UNSIGNED, "f": _FLOAT}
_KIND, _WORDS, _HAS_GAPS, _DATA, _STARTS, _PLAN_FIELDS = range(6)
_LONGEST_NUMBER = 24
_POWERS = tuple(10**n for n in range(19))
_TWENTY_DIGITS = 10**19 - 2**64
_INFINITY, _ZERO = 0x7FF << 52, ord("0")
_INF, _NAN = (int.from_bytes(name, "little") for name in (b"inf", b"nan"))


class Texts(NamedTuple):
    """Texts by number, laid out as `Symbols` are: UTF-8, with a line feed after each, and seven
    bytes to spare."""

    data: Array
    starts: Array
    longest: int

    @classmethod
    def of(cls, texts: Sequence[str], numbers: Array | None = None) -> "Texts":
        """With `numbers`, which ascend, there are no others."""
        data = np.frombuffer("\n".join([*texts, " " * 7]).encode(errors="replace"), np.uint8)
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        if len(data) != lengths.sum() + len(texts) + 7:
            lengths = np.array([len(text.encode(errors="replace")) for text in texts])
        starts = np.zeros((len(texts) if numbers is None else numbers[-1] + 1) + 1, np.int64)
        starts[slice(1, None) if numbers is None else numbers + 1] = lengths + 1
        return cls(data, starts.cumsum(out=starts), int(lengths.max(initial=0)))


class Cells(NamedTuple):
    """Numbers of 64 bits, or the numbers of `texts`. If it `has_gaps`, `MISSING_WORD` is one."""

    words: Array
    texts: Texts | None = None
    has_gaps: bool = False

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Cells":
        return cls(np.arange(len(texts)), Texts.of(texts))


def lines(columns: Sequence[Cells], marks: Sequence[str], gap: str = "") -> memoryview:
    """`marks` stand before each column of a row, and after the last."""
    count, around = len(columns[0].words), Texts.of([*marks, gap])
    kept = [np.ascontiguousarray(column.words) for column in columns]
    plan, size = [], count * (len(around.data) + len(columns) * (_LONGEST_NUMBER + len(gap))) + 8
    for words, (_, texts, has_gaps) in zip(kept, columns, strict=True):
        kind, source = (_TEXT, texts) if texts else (_KINDS[words.dtype.kind], around)
        plan += [kind, address(words), has_gaps, address(source.data), address(source.starts)]
        if texts and texts.longest * count > 2**24:
            size += int(
                (texts.starts[words[words >= 0] + 1] - texts.starts[words[words >= 0]]).sum()
            )
        elif texts:
            size += texts.longest * count
    out = np.empty(size, np.uint8)
    tables = (around.data, around.starts, powers_of_ten() if _FLOAT in plan[::_PLAN_FIELDS] else 0)
    return out[: _write(np.array(plan, np.int64), len(columns), count, *tables, out)].data


@native
def _write(
    plan: Words, width: int, count: int, marks: Bytes, starts: Words, powers: Words, out: Bytes
) -> int:
    at = 0
    for row in range(count):
        for i in range(width):
            at += _text(marks, starts, i, out[at:])
            column = plan[_PLAN_FIELDS * i :]
            words: Words = column[_WORDS]
            word = words[row]
            if word == MISSING_WORD and column[_HAS_GAPS]:
                at += _text(marks, starts, width + 1, out[at:])
            elif column[_KIND] == _TEXT:
                at += _text(column[_DATA], column[_STARTS], word, out[at:])
            else:
                if word < 0 and column[_KIND] != _UNSIGNED:
                    out[at] = ord("-")
                    word = -word if column[_KIND] == _NUMBER else word ^ MISSING_WORD
                    at += column[_KIND] == _NUMBER or word <= _INFINITY
                if column[_KIND] == _FLOAT:
                    at += _float(word, powers, out[at:])
                else:
                    at += _digits(word, _digit_count(word), out[at:])
        at += _text(marks, starts, width, out[at:])
    return at


def _text(data: Bytes, starts: Words, number: int, out: Bytes) -> int:
    """Copies whole words, so it may spill over seven more bytes."""
    length: int = starts[number + 1] - starts[number] - 1
    source: Words = data[starts[number] :]
    target: Words = out
    target[0] = source[0]
    i = 1
    while 8 * i < length:
        target[i] = source[i]
        i += 1
    return length


def _digit_count(word: int) -> int:
    if word < 0:
        return 19 + (word >= _TWENTY_DIGITS)
    count = (64 - leading_zeros(word | 1)) * 1233 >> 12
    return count + int(word | 1 >= _POWERS[count])


def _digits(word: int, count: int, out: Bytes) -> int:
    for i in range(count - 1, -1, -1):
        tens = unsigned_quotient(word, 10)
        out[i] = _ZERO + word - 10 * tens
        word = tens
    return count


def _float(word: int, powers: Words, out: Bytes) -> int:
    if word >= _INFINITY:
        name: Words = out
        name[0] = _INF if word == _INFINITY else _NAN
        return 3
    if word == 0:
        return _digits(0, 1, out)
    value = as_float(word)
    millionths = int(min(value, 1e9) * 1e6 + 0.5)
    if 1e-4 <= value < 1e9 and millionths / 1e6 == value:  # Up to 15 digits always read back.
        whole = unsigned_quotient(millionths, 1_000_000)
        at = _digits(whole, _digit_count(whole), out)
        out[at] = ord(".")
        end = at + _digits(millionths - 1_000_000 * whole, 6, out[at + 1 :])
        while out[end] == _ZERO:
            end -= 1
        return end + (end > at)
    digits = shortest_digits(word, powers)
    count = _digit_count(digits)
    point = count + decimal_power(word)
    while digits % 10_000 == 0:
        digits, count = digits // 10_000, count - 4
    while digits % 10 == 0:
        digits, count = digits // 10, count - 1
    if not -4 < point <= 16:
        at = _with_point(digits, count, 1, out)
        out[at], out[at + 1] = ord("e"), ord("+") if point > 0 else ord("-")
        return at + 2 + _digits(abs(point - 1), 2 + (abs(point - 1) > 99), out[at + 2 :])
    if point >= count:
        return _digits(digits * _POWERS[point - count], point, out)
    return _with_point(digits, count + max(1 - point, 0), max(point, 1), out)


def _with_point(digits: int, count: int, point: int, out: Bytes) -> int:
    """`count` digits, with zeros before them if need be, and a point after the first few."""
    _digits(digits, count, out[1:])
    for i in range(point):
        out[i] = out[i + 1]
    out[point] = ord(".")
    return count + (count > point)
