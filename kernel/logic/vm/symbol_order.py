"""Sorting many symbols. A comparison of two would miss the cache, so each gets a key to sort by."""

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Words, native
from kosumi.kernel.logic.vm import ordering
from kosumi.kernel.logic.vm.symbols import size_of, text_of

_BYTES_IN_A_KEY = 7
_FEW_TIED = 2**9


def symbol_order(layout: Array, numbers: Array) -> Array:
    """The places of these distinct symbols, in their order. `layout` is that of one symbol."""
    places = np.arange(len(numbers))
    pending, spare = [places], np.empty_like(places)
    while pending:
        part = pending.pop()
        keys = np.empty_like(part)
        _make_keys(int(layout[0]), numbers[part], len(part), keys)
        order = np.argsort(keys)
        part[:] = part[order]
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
        sizes = np.diff(starts)
        few, many = (sizes > 1) & (sizes <= _FEW_TIED), np.flatnonzero(sizes > _FEW_TIED)
        _sort_ties(layout, numbers, part, spare, starts[:-1][few], sizes[few], int(few.sum()))
        pending += [part[starts[i] : starts[i + 1]] for i in many.tolist()]
    return places


@native
def _make_keys(store: Words, numbers: Words, count: int, keys: Words) -> None:
    """From the bytes after those that all share, and then how many of them a symbol has."""
    first, shared = text_of(store, numbers[0]), size_of(store, numbers[0])
    for i in range(count):
        text, size, at = text_of(store, numbers[i]), size_of(store, numbers[i]), 0
        while at < min(shared, size) and text[at] == first[at]:
            at += 1
        shared = at
    for i in range(count):
        text, size, key = text_of(store, numbers[i]), size_of(store, numbers[i]), 0
        for at in range(shared, shared + _BYTES_IN_A_KEY):
            key = key << 8 | (text[at] if at < size else 0)
        keys[i] = key << 3 | min(size - shared, _BYTES_IN_A_KEY)


@native
def _sort_ties(
    layout: Words, rows: Words, places: Words, spare: Words, starts: Words, sizes: Words, count: int
) -> None:
    for i in range(count):
        ordering.sort(layout, rows, places[starts[i] :], spare, sizes[i], 1, False)
