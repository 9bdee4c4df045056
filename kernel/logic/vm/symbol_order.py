"""Sorting many symbols. A comparison of two would miss the cache, so each gets a key to sort by."""

from functools import partial

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Words, native
from kosumi.base.threads import in_shares
from kosumi.kernel.logic.vm import ordering
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD
from kosumi.kernel.logic.vm.symbols import compare_bytes, size_of, text_of
from kosumi.kernel.logic.vm.vector_sorts import sorted_places, taken

_BYTES_IN_A_KEY = 7
_FEW_TIED = 2**9


def symbol_order(layout: Array, numbers: Array) -> Array:
    """The places of these distinct symbols, in their order. `layout` is that of one symbol."""
    places = np.arange(len(numbers))
    pending = [places]
    while pending:
        part = pending.pop()
        keys = _keys(int(layout[0]), taken(numbers, part))
        order = sorted_places(keys.copy())
        part[:], keys = taken(part, order), taken(keys, order)
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        sizes = np.diff(starts)
        few, many = (sizes > 1) & (sizes <= _FEW_TIED), np.flatnonzero(sizes > _FEW_TIED)
        tied = (starts[:-1][few], sizes[few], np.empty_like(part))
        in_shares(partial(_sort_ties, layout, numbers, part, *tied), len(tied[0]), _FEW_TIED)
        pending += [part[starts[i] : starts[i + 1]] for i in many.tolist()]
    return places


def _keys(store: int, numbers: Array) -> Array:
    """From the bytes after those that all share, and then how many of them a symbol has."""
    keys, count = np.empty_like(numbers), len(numbers)
    shared = min(in_shares(partial(_shared_bytes, store, numbers), count, ROWS_FOR_A_THREAD))
    in_shares(partial(_make_keys, store, numbers, shared, keys), count, ROWS_FOR_A_THREAD)
    return keys


@native
def _shared_bytes(store: Words, numbers: Words, start: int, end: int) -> int:
    first, shared = text_of(store, numbers[0]), size_of(store, numbers[0])
    for i in range(start, end):
        text, shared = text_of(store, numbers[i]), min(shared, size_of(store, numbers[i]))
        if compare_bytes(first, text, shared):
            shared = 0
            while text[shared] == first[shared]:
                shared += 1
    return shared


@native
def _make_keys(
    store: Words, numbers: Words, shared: int, keys: Words, start: int, end: int
) -> None:
    for i in range(start, end):
        text, size, key = text_of(store, numbers[i]), size_of(store, numbers[i]), 0
        for at in range(shared, shared + _BYTES_IN_A_KEY):
            key = key << 8 | (text[at] if at < size else 0)
        keys[i] = key << 3 | min(size - shared, _BYTES_IN_A_KEY)


@native
def _sort_ties(
    layout: Words,
    rows: Words,
    places: Words,
    starts: Words,
    sizes: Words,
    spare: Words,
    first: int,
    end: int,
) -> None:
    for i in range(first, end):
        ordering.sort(layout, rows, places[starts[i] :], spare[starts[i] :], sizes[i], 1, False)
