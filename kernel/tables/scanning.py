"""Splitting lines into cells, reading their numbers and interning their symbols, in compiled code.

It takes only what is beyond doubt. A column with any other cell comes as text, for `cells.py`, and
text with any other row is left to `delimited.py`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import (
    Bytes,
    Words,
    as_word,
    high_product,
    native,
    shift_right,
    trailing_zeros,
)
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED
from kosumi.kernel.logic.vm.records import MISSING_WORD
from kosumi.kernel.logic.vm.values import DTYPES
from kosumi.kernel.tables.blocks import Coded, Column
from kosumi.kernel.tables.floats import nearest_float, powers_of_ten

_SKIP, _TEXT, _SYMBOL, _NUMBER, _UNSIGNED, _FLOAT = range(6)
_KINDS = {SYMBOL: _SYMBOL, NUMBER: _NUMBER, UNSIGNED: _UNSIGNED, FLOAT: _FLOAT}
# A plan has these words for each cell of a line. An empty cell is a gap, a symbol, or odd.
_KIND, _MARK, _IF_EMPTY, _OUTPUT, _PLAN_FIELDS = range(5)
_ODD, _GAP, _KEPT = range(3)
# A scan's state: the symbols so far, their hash table's size less one, and the bytes of text cells.
_SYMBOLS, _SLOT_MASK, _TEXT_SIZE = range(3)
_ODD_ROW = -1  # For an odd cell, `_scan` gives -2 less its place in the line.
_LINE_FEED, _RETURN, _QUOTE, _SPACE, _ZERO = b'\n\r" 0'
_MIXER, _LOW_HALF, _ONES = 0x1E3779B97F4A7C15, 2**32 - 1, 0x0101010101010101


class Scanner:
    """Scans one file's text, a piece at a time. All its columns share one list of symbols."""

    def __init__(
        self,
        columns: Sequence[Column],
        places: Sequence[int],
        width: int,
        delimiter: str,
        is_csv: bool,
    ) -> None:
        self._columns, self._places, self._width = columns, places, width
        self._delimiter, self._is_csv = ord(delimiter), is_csv
        self._symbols: list[str] = []
        self._state = np.zeros(3, np.int64)
        self._slots, self._starts = np.zeros(1, np.int64), np.zeros(1, np.int64)
        self._spelt = np.zeros(0, np.uint8)

    def scan(self, text: str, marks: Mapping[int, str | None]) -> tuple[list[Any], int] | None:
        """Each column's cells, and the number of lines."""
        data = np.frombuffer(f"{text}\n\0\0\0\0\0\0\0\0".encode(), np.uint8)
        size = len(data) - 8 - text.endswith("\n")
        most = size // self._width + 1
        plan = np.zeros((self._width, _PLAN_FIELDS), np.int64)
        for i, (column, place) in enumerate(zip(self._columns, self._places, strict=True)):
            mark = "." if marks.get(i) is None else marks[i] or "\n"
            is_kept = column.type == SYMBOL and not self._is_csv
            if_empty = _GAP if column.has_gaps else _KEPT if is_kept else _ODD
            plan[place] = _KINDS.get(column.plain_type, _TEXT), ord(mark), if_empty, i * most
        self._make_room(most * int((plan[:, _KIND] == _SYMBOL).sum()), size)
        words, texts = np.empty((len(self._columns), most), np.int64), np.empty(len(data), np.uint8)
        tables = (self._state, self._slots, self._starts, self._spelt, powers_of_ten())
        form = (plan, self._width, self._delimiter, self._is_csv)
        while (count := _scan(data, size, *form, words, texts, *tables)) < _ODD_ROW:
            plan[-2 - count, _KIND] = _TEXT
        if count == _ODD_ROW:
            return None
        start, end = self._starts[[len(self._symbols), self._state[_SYMBOLS]]]
        self._symbols += _lines(self._spelt[start:end])
        as_text = np.flatnonzero(plan[:, _KIND] == _TEXT).tolist()
        text_cells = _lines(texts[: self._state[_TEXT_SIZE]])
        cells: list[Any] = []
        for column, place, found in zip(self._columns, self._places, words[:, :count], strict=True):
            if place in as_text:
                cells.append(text_cells[as_text.index(place) :: len(as_text)])
            elif column.plain_type == SYMBOL:
                cells.append(Coded(self._symbols, found))
            else:
                numbers = found.view(DTYPES[column.plain_type])
                cells.append(
                    np.ma.MaskedArray(numbers, found == MISSING_WORD)
                    if column.has_gaps
                    else numbers
                )
        return cells, count

    def _make_room(self, more: int, size: int) -> None:
        count = int(self._state[_SYMBOLS])
        self._starts = _at_least(self._starts, count + more + 1)
        self._spelt = _at_least(self._spelt, self._starts[count] + size + 8)
        if len(self._slots) <= max(2 * count, count + more):
            old = self._slots
            self._slots = np.zeros(1 << max(3 * count, count + more).bit_length(), np.int64)
            self._state[_SLOT_MASK] = len(self._slots) - 1
            _move_slots(old, len(old), self._slots, len(self._slots) - 1)


def _at_least(array: Array, size: int) -> Array:
    if len(array) >= size:
        return array
    larger = np.empty(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger


def _lines(data: Array) -> list[str]:
    return str(data.data, "utf-8").split("\n")[:-1]


@native
def _move_slots(old: Words, count: int, slots: Words, mask: int) -> None:
    for i in range(count):
        if old[i]:
            at = (old[i] >> 32) & mask
            while slots[at]:
                at = (at + 1) & mask
            slots[at] = old[i]


@native
def _scan(
    text: Bytes,
    size: int,
    plan: Words,
    width: int,
    delimiter: int,
    is_csv: bool,
    words: Words,
    texts: Bytes,
    state: Words,
    slots: Words,
    starts: Words,
    spelt: Bytes,
    powers: Words,
) -> int:
    at, row, text_size = 0, 0, 0
    while at < size:
        is_blank = True
        for place in range(width):
            while is_csv and _is_space(text[at], delimiter):
                at += 1
            start, is_quoted = at, is_csv and text[at] == _QUOTE
            at = _next_stop(text, at + is_quoted, _QUOTE if is_quoted else delimiter)
            end = at
            if is_quoted:
                if text[at] != _QUOTE:
                    return _ODD_ROW
                start, at = start + 1, at + 1
            while is_csv and not is_quoted and end > start and _is_space(text[end - 1], delimiter):
                end -= 1
            at += text[at] == _RETURN and place == width - 1
            if text[at] != (_LINE_FEED if place == width - 1 else delimiter):
                return _ODD_ROW
            at += 1
            is_blank = is_blank and (end == start or text[start] <= _SPACE)
            cell = plan[_PLAN_FIELDS * place :]
            kind, word = cell[_KIND], MISSING_WORD
            if kind == _SKIP:
                continue
            if kind == _TEXT:
                text_size = _append(texts, text_size, text[start:], end - start)
            elif end == start and cell[_IF_EMPTY] != _KEPT:
                if cell[_IF_EMPTY] == _ODD:
                    return _ODD_ROW
                word = -1 if kind == _SYMBOL else MISSING_WORD
            elif kind == _SYMBOL:
                word = _intern(text[start:], end - start, state, slots, starts, spelt)
            else:
                word = _number(text[start:], end - start, kind, cell[_MARK], powers)
                if word == MISSING_WORD:
                    return -2 - place
            words[cell[_OUTPUT] + row] = word
        if is_blank:
            return _ODD_ROW
        row += 1
    state[_TEXT_SIZE] = text_size
    return row


def _is_space(byte: int, delimiter: int) -> bool:
    return byte <= _SPACE and byte != delimiter and (byte in (9, 11, 12) or byte >= 28)


def _next_stop(text: Bytes, at: int, stop: int) -> int:
    """The next `stop` or line end, found eight bytes at a time."""
    while True:
        eight: Words = text[at:]
        found = _zero_bytes(eight[0] ^ (stop * _ONES))
        found |= _zero_bytes(eight[0] ^ (_LINE_FEED * _ONES)) | _zero_bytes(
            eight[0] ^ (_RETURN * _ONES)
        )
        if found:
            return at + (trailing_zeros(found) >> 3)
        at += 8


def _zero_bytes(word: int) -> int:
    """Its lowest bit is in the first byte that is zero."""
    return (word - _ONES) & ~word & (_ONES << 7)


def _append(texts: Bytes, size: int, cell: Bytes, length: int) -> int:
    for i in range(length):
        texts[size + i] = cell[i]
    texts[size + length] = _LINE_FEED
    return size + length + 1


def _eight(text: Bytes, at: int, length: int) -> int:
    """The next eight bytes, with zeros for those past the `length`."""
    word: Words = text[at:]
    return word[0] if length - at >= 8 else word[0] & ((1 << 8 * (length - at)) - 1)  # type: ignore[no-any-return]


def _intern(
    cell: Bytes, length: int, state: Words, slots: Words, starts: Words, spelt: Bytes
) -> int:
    """A slot holds half of a symbol's hash, and its number plus one."""
    hashed = length
    for i in range(0, length, 8):
        hashed ^= _eight(cell, i, length)
        hashed = hashed * _MIXER ^ high_product(hashed, _MIXER)
    hashed = shift_right(hashed * _MIXER, 32)
    at = hashed & state[_SLOT_MASK]
    while slots[at]:
        number: int = (slots[at] & _LOW_HALF) - 1
        if (
            shift_right(slots[at], 32) == hashed
            and starts[number + 1] - starts[number] == length + 1
        ):
            difference = 0
            for i in range(0, length, 8):
                difference |= _eight(cell, i, length) ^ _eight(spelt[starts[number] :], i, length)
            if difference == 0:
                return number
        at = (at + 1) & state[_SLOT_MASK]
    number = state[_SYMBOLS]
    starts[number + 1] = _append(spelt, starts[number], cell, length)
    slots[at], state[_SYMBOLS] = hashed << 32 | number + 1, number + 1
    return number


def _number(cell: Bytes, length: int, kind: int, mark: int, powers: Words) -> int:
    """The word of a sign, up to 19 digits and, in a float, a mark and an exponent."""
    is_negative = cell[0] == ord("-") and kind != _UNSIGNED
    at, digits, count, power, point = int(is_negative), 0, 0, 0, -1
    while at < length:
        if 0 <= cell[at] - _ZERO <= 9:
            digits = 10 * digits + cell[at] - _ZERO
            count += digits != 0 or count > 0
        elif cell[at] == mark and point < 0 and kind == _FLOAT:
            point = at
        else:
            break
        at += 1
    if count > 19 or at == is_negative + (point >= 0):
        return MISSING_WORD
    if kind != _FLOAT:
        return MISSING_WORD if at < length or digits < 0 else -digits if is_negative else digits
    if at < length:
        sign = cell[at + 1]
        first = at + 1 + (sign in (ord("-"), ord("+")))
        if cell[at] | 32 != ord("e") or not 0 < length - first <= 3:
            return MISSING_WORD
        for i in range(first, length):
            if not 0 <= cell[i] - _ZERO <= 9:
                return MISSING_WORD
            power = 10 * power + cell[i] - _ZERO
        power = -power if sign == ord("-") else power
    value = nearest_float(digits, power - (at - point - 1 if point >= 0 else 0), powers)
    return MISSING_WORD if value < 0 else as_word(-value if is_negative and digits else value)
