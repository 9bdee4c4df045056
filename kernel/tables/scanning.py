"""Splitting lines into cells, reading their numbers and interning their symbols, in compiled code.

It takes only what is beyond doubt. A column with any other cell comes as text, for `cells.py`, and
text with any other row is left to `delimited.py`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import (
    Bytes,
    Words,
    as_word,
    native,
    trailing_zeros,
)
from kosumi.base.threads import thread_count
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED
from kosumi.kernel.logic.vm import symbols
from kosumi.kernel.logic.vm.records import MISSING_WORD
from kosumi.kernel.logic.vm.values import DTYPES
from kosumi.kernel.tables.blocks import Coded, Column
from kosumi.kernel.tables.floats import nearest_float, powers_of_ten

_SKIP, _TEXT, _SYMBOL, _NUMBER, _UNSIGNED, _FLOAT = range(6)
_KINDS = {SYMBOL: _SYMBOL, NUMBER: _NUMBER, UNSIGNED: _UNSIGNED, FLOAT: _FLOAT}
# A plan has these words for each cell of a line. An empty cell is a gap, a symbol, or odd.
_KIND, _MARK, _IF_EMPTY, _OUTPUT, _PLAN_FIELDS = range(5)
_ODD, _GAP, _KEPT = range(3)
# A scan notes these for each cell that holds a symbol, and they are interned together.
_TARGET, _START, _LENGTH, _HASH, _NOTE_FIELDS = range(5)
_ODD_ROW = -1  # For an odd cell, `_scan` gives -2 less its place in the line.
_LINE_FEED, _RETURN, _QUOTE, _SPACE, _ZERO = b'\n\r" 0'
_ONES, _PADDING = 0x0101010101010101, b"\n" + bytes(8)


class Scan(NamedTuple):
    """`as_text` are the places in a line of the cells that are in `texts`, and not in `words`."""

    lines: int
    data: Array
    words: Array
    notes: Array
    as_text: list[int]
    texts: Array
    store: symbols.Symbols


class Scanner:
    """Scans one file's text, a piece at a time.

    The symbols of a piece in ASCII go straight to the run's own, and others to the file's.
    """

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
        self._symbols = symbols.Symbols()
        self._ascii_symbols = self._symbols if columns[0].symbols is None else columns[0].symbols
        self._known = {self._ascii_symbols: self._ascii_symbols.snapshot()}  # `cells` renews it.
        has_floats = any(column.plain_type == FLOAT for column in columns)
        self._powers = powers_of_ten() if has_floats else 0

    def scan(self, text: str, marks: Mapping[int, str | None], keeps_empty: bool) -> Scan | None:
        """Any thread may call this. `cells` finishes the scans, one at a time and in order."""
        data = _padded(text)
        size = len(data) - 8 - text.endswith("\n")
        most = int(np.count_nonzero(data == _LINE_FEED))
        plan = np.zeros((self._width, _PLAN_FIELDS), np.int64)
        for i, (column, place) in enumerate(zip(self._columns, self._places, strict=True)):
            mark = "." if marks.get(i) is None else marks[i] or "\n"
            is_kept = column.type == SYMBOL and keeps_empty
            if_empty = _GAP if column.has_gaps else _KEPT if is_kept else _ODD
            plan[place] = _KINDS.get(column.plain_type, _TEXT), ord(mark), if_empty, i * most
        words, texts = np.empty((len(self._columns), most), np.int64), np.empty(len(data), np.uint8)
        most_notes = most * int(np.count_nonzero(plan[:, _KIND] == _SYMBOL))
        notes, sizes = np.empty((most_notes, _NOTE_FIELDS), np.int64), np.zeros(2, np.int64)
        form, results = (plan, self._width, self._delimiter, self._is_csv), (texts, notes, sizes)
        while (count := _scan(data, size, *form, self._powers, words, *results)) < _ODD_ROW:
            plan[-2 - count, _KIND] = _TEXT
            data = _padded(text)  # The scan has undone doubled quotes in it.
        as_text = np.flatnonzero(plan[:, _KIND] == _TEXT).tolist()
        store = self._ascii_symbols if text.isascii() else self._symbols
        if count != _ODD_ROW and (known := self._known.get(store)) and thread_count() > 1:
            sizes[1] = _intern(data, notes, int(sizes[1]), words, known[0], False)
        found = Scan(count, data, words, notes[: sizes[1]], as_text, texts[: sizes[0]], store)
        return None if count == _ODD_ROW else found

    def cells(self, scan: Scan) -> list[Any]:
        count, data, words, notes, as_text, texts, store = scan
        added = len(store)
        if len(notes):
            store.reserve(len(notes), len(data))
            _intern(data, notes, len(notes), words, store.address, True)
            self._known[store] = store.snapshot()
        text_cells = str(texts.data, "utf-8").split("\n")[:-1]
        cells: list[Any] = []
        for column, place, found in zip(self._columns, self._places, words[:, :count], strict=True):
            if place in as_text:
                cells.append(text_cells[as_text.index(place) :: len(as_text)])
            elif column.plain_type == SYMBOL:
                cells.append(Coded(store, found, added))
            else:
                numbers = found.view(DTYPES[column.plain_type])
                cells.append(
                    np.ma.MaskedArray(numbers, found == MISSING_WORD)
                    if column.has_gaps
                    else numbers
                )
        return cells


def _padded(text: str) -> Array:
    """Its bytes, a line feed and eight zeros. numpy copies while other threads run."""
    return np.concatenate([np.frombuffer(part, np.uint8) for part in (text.encode(), _PADDING)])


@native
def _scan(
    text: Bytes,
    size: int,
    plan: Words,
    width: int,
    delimiter: int,
    is_csv: bool,
    powers: Words,
    words: Words,
    texts: Bytes,
    notes: Words,
    sizes: Words,
) -> int:
    at, row, text_size, noted = 0, 0, 0, 0
    while at < size:
        is_blank = True
        for place in range(width):
            while is_csv and _is_space(text[at], delimiter):
                at += 1
            start, is_quoted = at, is_csv and text[at] == _QUOTE
            at = _next_stop(text, at + is_quoted, _QUOTE if is_quoted else delimiter)
            end = at
            if is_quoted:
                while text[at] == _QUOTE and text[at + 1] == _QUOTE:
                    stop = _next_stop(text, at + 2, _QUOTE)
                    for i in range(at + 1, stop):
                        text[end], end = text[i], end + 1
                    at = stop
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
                note, noted = notes[_NOTE_FIELDS * noted :], noted + 1
                note[_TARGET], note[_START], note[_LENGTH] = cell[_OUTPUT] + row, start, end - start
                note[_HASH] = symbols.hash_of(text[start:], end - start)
            else:
                word = _number(text[start:], end - start, kind, cell[_MARK], powers)
                if word == MISSING_WORD:
                    return -2 - place
            words[cell[_OUTPUT] + row] = word
        if is_blank:
            return _ODD_ROW
        row += 1
    sizes[0], sizes[1] = text_size, noted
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


@native
def _intern(text: Bytes, notes: Words, noted: int, words: Words, store: Words, adds: bool) -> int:
    """Unless it `adds`, it moves the notes of unknown symbols to the front, and counts them."""
    left, step = 0, symbols.AHEAD * _NOTE_FIELDS
    for i in range(noted):
        note = notes[_NOTE_FIELDS * i :]
        if i + 3 * symbols.AHEAD < noted:
            hashes = note[_HASH:]
            symbols.look_ahead(store, hashes[3 * step], hashes[2 * step], hashes[step])
        number = symbols.number_of(store, text[note[_START] :], note[_LENGTH], note[_HASH], adds)
        words[note[_TARGET]] = number
        if number == symbols.NO_ROOM:
            for field in range(_NOTE_FIELDS):
                notes[_NOTE_FIELDS * left + field] = note[field]
            left += 1
    return left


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
