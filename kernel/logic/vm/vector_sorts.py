"""Sorting arrays of words with numpy's vector instructions, on all threads."""

from functools import partial

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Words, native
from kosumi.base.threads import in_shares, in_threads, shares
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD


def extremes(words: Array) -> tuple[int, int]:
    """The least and the greatest, found on all threads."""

    def of_block(start: int) -> tuple[int, int]:
        adjacent = np.ascontiguousarray(words[start : start + 4 * ROWS_FOR_A_THREAD])
        return int(adjacent.min()), int(adjacent.max())

    ends = in_threads(of_block, range(0, len(words), 4 * ROWS_FOR_A_THREAD))
    return min(low for low, _ in ends), max(high for _, high in ends)


def sort(keys: Array) -> None:
    """In place, on all threads."""

    def halves(part: Array) -> tuple[Array, Array]:
        part.partition(middle := len(part) // 2)
        return part[:middle], part[middle:]

    parts = [keys]
    while 2 * len(parts) <= len(shares(len(keys), ROWS_FOR_A_THREAD)):
        parts = [half for pair in in_threads(halves, parts) for half in pair]
    in_threads(np.ndarray.sort, parts)


def copied(items: Array, into: Array | None = None) -> Array:
    """On all threads."""
    copy = np.empty_like(items) if into is None else into
    in_shares(lambda at, end: np.copyto(copy[at:end], items[at:end]), len(items), ROWS_FOR_A_THREAD)
    return copy


def taken(items: Array, places: Array, into: Array | None = None) -> Array:
    """`items[places]`, on all threads."""
    found = np.empty(len(places), items.dtype) if into is None else into

    def take(start: int, end: int) -> None:
        items.take(places[start:end], out=found[start:end], mode="wrap")  # So it needs no buffer.

    in_shares(take, len(places), ROWS_FOR_A_THREAD)
    return found


def sorted_places(keys: Array) -> Array:
    """A stable order, which uses up the keys. Sorting each above its place is the quickest."""
    bits, (least, most) = len(keys).bit_length(), extremes(keys) if len(keys) else (0, 0)
    if (most - least).bit_length() + bits > 63:
        by_low_half = sorted_places(keys & 2**32 - 1)
        return taken(by_low_half, sorted_places(taken(keys, by_low_half) >> 32))
    places = np.empty(len(keys), np.int32)

    def unpack(start: int, end: int) -> None:
        np.bitwise_and(keys[start:end], 2**bits - 1, places[start:end], casting="unsafe")

    in_shares(partial(_pack, keys, least, bits), len(keys), ROWS_FOR_A_THREAD)
    sort(keys)
    in_shares(unpack, len(keys), ROWS_FOR_A_THREAD)
    return places


@native
def _pack(keys: Words, least: int, bits: int, start: int, end: int) -> None:
    for i in range(start, end):
        keys[i] = keys[i] - least << bits | i
