"""The quick way to take in Python's rows: tuples or lists of plain values that fit their columns.

Compiled code reads them through Python's C interface. It gives up at the first cell of any other
kind, and `reading.py` then converts the rows or says what is wrong with them.
"""

# mypy: disable-error-code="empty-body"
import ctypes
from array import array
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Bytes, Words, as_word, intrinsic, native
from kosumi.kernel.logic.check.column_types import TIME, Nullable, present
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.check.spelling import fits
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED
from kosumi.kernel.logic.vm import symbols
from kosumi.kernel.logic.vm.records import LEAST_PLAIN_WORD, MISSING_WORD
from kosumi.kernel.logic.vm.values import Values

_FEW_ROWS, _PYTHON_TYPES = 8, {SYMBOL: str, NUMBER: int, UNSIGNED: int, FLOAT: float}
_TEXT, _SIGNED, _UNSIGNED, _REAL, _DEGREE = range(5)
_KINDS = {SYMBOL: _TEXT, NUMBER: _SIGNED, UNSIGNED: _UNSIGNED, FLOAT: _REAL}
_MOST_EXPECTED, _USUAL_SIZE = 2**12, 12  # New symbols, and the bytes of one.
_HAS_GAPS = 8  # Added to a kind.
_TYPE_OF = object.__basicsize__ // 8 - 1  # The word of an object that points to its type.

# The addresses that compiled code needs, by their places in `_PYTHON`.
_TUPLE, _LIST, _STR, _INT, _FLOAT, _NONE = range(6)
_TUPLE_SIZE, _LIST_SIZE, _TUPLE_ITEM, _LIST_ITEM, _READ_INT, _READ_FLOAT = range(6, 12)
_READ_STR, _STR_SIZE, _LOOK_UP, _RELEASE, _CLEAR_ERROR = range(12, 17)
_FUNCTIONS = (
    *("PyTuple_Size", "PyList_Size", "PyTuple_GetItem", "PyList_GetItem"),
    *("PyLong_AsLongLongAndOverflow", "PyFloat_AsDouble", "PyUnicode_AsUTF8AndSize"),
    *("PyUnicode_GetLength", "PyObject_GetItem", "Py_DecRef", "PyErr_Clear"),
)
_PYTHON = np.array(
    [*map(id, (tuple, list, str, int, float, None))]
    + [ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value for name in _FUNCTIONS],
    np.int64,
)


def plain_words(rows: Any, relation: Relation, values: Values) -> Array | None:
    """The rows as words, or None if they are not plain."""
    if not isinstance(rows, list | tuple | set):
        return None
    rows, layout = tuple(rows), _layout(relation.types, relation.graded)
    words = np.empty((len(rows), len(relation.types)), np.int64)
    if SYMBOL in relation.types:  # Growing step by step would take longer.
        expected = min(len(rows), _MOST_EXPECTED)
        values.symbols.reserve(expected, _USUAL_SIZE * expected)
    store, others = values.symbols.address, _OtherSymbols(values)
    if not rows or (layout and _take(rows, layout, store, others, words, _PYTHON)):
        return words
    return _events(rows, relation, values) if len(rows) <= _FEW_ROWS else None


class _OtherSymbols(dict[str, int]):
    """The words of those that need Python: to be composed, or to have room made for them."""

    def __init__(self, values: Values) -> None:
        self._values = values

    def __missing__(self, symbol: str) -> int:
        return self.setdefault(symbol, self._values.word(SYMBOL, symbol))


def _events(rows: Any, relation: Relation, values: Values) -> Array | None:
    """A few rows, as a session gets them. These may also be dicts, and hold times."""
    words = []
    for row in rows:
        if type(row) is dict and len(row) == len(relation.columns):
            row = tuple(row.get(name, ...) for name in relation.columns)
        if type(row) is not tuple or len(row) != len(relation.types) or relation.graded:
            return None
        for value, type_ in zip(row, relation.types, strict=True):
            kind, plain = type(value), present(type_)
            is_instant = kind is datetime and plain == TIME and value.tzinfo is UTC
            if not (
                is_instant
                or (_PYTHON_TYPES.get(plain) is kind and value == value and fits(value, plain))
            ):
                return None
            words.append(values.word(type_, value))
    return np.array(words, np.int64).reshape(len(rows), len(relation.types))


@lru_cache(1024)
def _layout(types: tuple[str, ...], is_graded: bool) -> "array[int] | None":
    """The number of columns and their kinds. None if a type is not plain."""
    if not types or any(present(type_) not in _KINDS for type_ in types):
        return None
    kinds = [_KINDS[present(t)] + _HAS_GAPS * isinstance(t, Nullable) for t in types]
    return array("q", [len(types), *kinds[:-1], _DEGREE if is_graded else kinds[-1]])


@intrinsic("%result = call i64 %function(i64 %a, i64 %b, i64 %c)", "ret i64 %result")
def _call(function: Words, a: object, b: object, c: object) -> int:
    """A function that takes fewer arguments ignores the rest."""


@intrinsic("%result = call double %function(i64 %a)", "ret double %result")
def _call_for_float(function: Words, a: int) -> float: ...


@native
def _take(
    rows: object, layout: Words, store: Words, others: object, words: Words, python: Words
) -> bool:
    width = layout[0]
    for number in range(_call(python[_TUPLE_SIZE], rows, 0, 0)):
        row = _call(python[_TUPLE_ITEM], rows, number, 0)
        is_list = _type_of(row) == python[_LIST]
        is_row = is_list or _type_of(row) == python[_TUPLE]
        if width != (_call(python[_TUPLE_SIZE + is_list], row, 0, 0) if is_row else 1):
            return False
        for column in range(width):
            cell = _call(python[_TUPLE_ITEM + is_list], row, column, 0) if is_row else row
            word = words[number * width + column :]
            # Another thread may have shortened a list while Python composed a symbol.
            if not cell or not _take_cell(cell, layout[1 + column], store, others, word, python):
                return False
    return True


def _take_cell(
    cell: int, kind: int, store: Words, others: object, word: Words, python: Words
) -> bool:
    type_, has_gaps = _type_of(cell), kind >= _HAS_GAPS
    kind &= _HAS_GAPS - 1
    if cell == python[_NONE]:
        word[0] = MISSING_WORD
        return has_gaps
    if kind == _TEXT:
        return type_ == python[_STR] and _take_symbol(cell, store, others, word, python)
    real = 0.0
    if type_ == python[_INT]:
        word[0] = 0  # It is set if the integer is too large.
        whole = _call(python[_READ_INT], cell, word, 0)
        if word[0] or (kind == _UNSIGNED and whole < 0):
            return False
        word[0], real = whole, float(whole)
    elif type_ == python[_FLOAT] and kind >= _REAL:
        real = _call_for_float(python[_READ_FLOAT], cell) + 0.0  # So that there is one zero.
    else:
        return False
    if kind >= _REAL:
        word[0] = as_word(real)
        if real != real or (kind == _DEGREE and (real < 0 or real > 1)):
            return False
    return not has_gaps or word[0] >= LEAST_PLAIN_WORD


def _type_of(instance: Words) -> int:
    return int(instance[_TYPE_OF])


def _take_symbol(cell: int, store: Words, others: object, word: Words, python: Words) -> bool:
    # Python aligns a text to eight bytes, so reading eight at once stays within its memory.
    text: Bytes = _call(python[_READ_STR], cell, word, 0)
    size, word[0] = word[0], symbols.NO_ROOM
    if not text:
        _call(python[_CLEAR_ERROR], 0, 0, 0)
    elif size == _call(python[_STR_SIZE], cell, 0, 0):  # It is ASCII.
        word[0] = symbols.number_of(store, text, size, symbols.hash_of(text, size), True)
    if word[0] == symbols.NO_ROOM:
        number = _call(python[_LOOK_UP], others, cell, 0)
        if not number:  # The exception is raised on return.
            return False
        word[0] = _call(python[_READ_INT], number, word, 0)
        _call(python[_RELEASE], number, 0, 0)
    return True
