"""A relation's rows in order, a block at a time, with no sorted copy of the whole.

Columns of symbols and integers are packed into one number a row, which numpy sorts with vector
instructions.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.threads import in_threads
from kosumi.kernel.logic.check.column_types import DURATION, TIME
from kosumi.kernel.logic.syntax.tree import NUMBER, SYMBOL, UNSIGNED
from kosumi.kernel.logic.vm.values import Values
from kosumi.kernel.logic.vm.vector_sorts import extremes, sort, taken

_ROWS_IN_A_BLOCK = 2**15
_FEWEST_PACKED = 2**11


class _Field(NamedTuple):
    """A word less `least` is its own rank, unless there are tables of `ranks` and their `words`."""

    least: int
    bits: int
    ranks: Array | None = None
    words: Array | None = None


def _in_blocks(words: Array) -> Iterator[Array]:
    return (words[at : at + _ROWS_IN_A_BLOCK] for at in range(0, len(words), _ROWS_IN_A_BLOCK))


def used_symbols(values: Values, column: Array) -> Array:
    """The distinct words in a column of symbols, in ascending order, without the missing one."""
    is_used = np.zeros(len(values.symbols) + 1, bool)
    in_threads(lambda block: is_used.put(np.maximum(block, -1), True), _in_blocks(column))
    return np.flatnonzero(is_used[:-1])


def sorted_blocks(
    values: Values, types: Sequence[str], words: Array, most_compared: float = np.inf
) -> list[Callable[[], Array]]:
    """For each block, a function that any thread may call for its rows.

    More than `most_compared` rows stay as they are, if they cannot be sorted by packing.
    """
    fields = _fields(values, types, words) if len(words) >= _FEWEST_PACKED else []
    if fields and len(fields) == len(types):
        return [
            partial(_unpacked, fields, keys) for keys in _in_blocks(_sorted_keys(fields, words))
        ]
    bits = len(words).bit_length()
    while sum(field.bits for field in fields) + bits > 63:
        fields.pop()
    if fields:  # The first columns may be a key.
        keys = _sorted_keys(fields, words, bits)
        if (np.diff(keys >> bits) != 0).all():
            keys &= 2**bits - 1
            return [partial(words.__getitem__, block) for block in _in_blocks(keys)]
    if len(words) > most_compared:
        return [block.view for block in _in_blocks(words)]
    return [partial(words.__getitem__, block) for block in _in_blocks(values.order(types, words))]


def in_order(values: Values, types: Sequence[str], words: Array) -> Array:
    if len(words) < _FEWEST_PACKED:
        return words[values.order(types, words)]
    ordered = np.empty(words.shape, words.dtype)
    jobs = zip(_in_blocks(ordered), sorted_blocks(values, types, words), strict=True)
    in_threads(lambda job: np.copyto(job[0], job[1]()), jobs)
    return ordered


def _fields(values: Values, types: Sequence[str], words: Array) -> list[_Field]:
    """For as many of the first columns as fit a word."""
    fields: list[_Field] = []
    for type_, column in zip(types, words.T, strict=True):
        if type_ == SYMBOL:
            used = used_symbols(values, column)
            used = taken(used, values.distinct_order(SYMBOL, used))
            ranks = np.empty(len(values.symbols), np.int64)
            ranks[used] = np.arange(len(used))
            field = _Field(0, (len(used) - 1).bit_length(), ranks, used)
        elif type_ in (NUMBER, UNSIGNED, TIME, DURATION):
            least, greatest = extremes(column)
            is_wrapped = type_ == UNSIGNED and least < 0
            field = _Field(least, 64 if is_wrapped else (greatest - least).bit_length())
        else:
            break
        if sum(one.bits for one in fields) + field.bits > 63:
            break
        fields.append(field)
    return fields


def _sorted_keys(fields: list[_Field], words: Array, bits_of_row: int = 0) -> Array:
    is_narrow = sum(field.bits for field in fields) + bits_of_row <= 32
    keys = np.empty(len(words), np.uint32 if is_narrow else np.int64)

    def pack(start: int) -> None:
        block = words[start : start + _ROWS_IN_A_BLOCK]
        packed = np.zeros(len(block), np.int64)
        for field, column in zip(fields, block.T, strict=False):
            packed <<= field.bits
            packed |= column - field.least if field.ranks is None else field.ranks[column]
        if bits_of_row:
            packed = packed << bits_of_row | np.arange(start, start + len(block))
        keys[start : start + len(block)] = packed

    in_threads(pack, range(0, len(words), _ROWS_IN_A_BLOCK))
    sort(keys)
    return keys


def _unpacked(fields: list[_Field], keys: Array) -> Array:
    columns, keys = np.empty((len(fields), len(keys)), np.int64), keys.astype(np.int64)
    for field, column in zip(fields[::-1], columns[::-1], strict=True):
        ranks = keys & (2**field.bits - 1)
        column[:] = ranks + field.least if field.words is None else field.words[ranks]
        keys >>= field.bits
    return columns.T
