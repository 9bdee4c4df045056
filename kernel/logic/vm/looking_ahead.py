"""Prefetching for the lookups that the coming rows of a scan will make.

A *scan* lists its cursor, its table, and the columns that give the lookup's key. It is empty if the
key comes from elsewhere. Each step of a lookup is prefetched some rows before the next.
"""

# mypy: disable-error-code="no-any-return"
from kosumi.base.native import Ints, Words, prefetch
from kosumi.kernel.logic.vm import bitmaps
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.cursors import CURRENT_ROW, END

LENGTH, CURSOR, _TABLE, COLUMNS = range(4)


def coming_row(r: Words, scan: Words, ahead: int) -> Words:
    """Or else the last."""
    cursor = r[scan[CURSOR] :]
    return h.row_at(r[scan[_TABLE]], min(cursor[CURRENT_ROW] + ahead, cursor[END] - 1))


def has_rows_ahead(r: Words, scan: Words) -> bool:
    return r[scan[CURSOR] + CURRENT_ROW] + h.AHEAD < r[scan[CURSOR] + END]


def _key_width(scan: Words) -> int:
    return scan[LENGTH] + 1 - COLUMNS


def coming_hash(r: Words, scan: Words, steps: int) -> int:
    return h.hash_of(coming_row(r, scan, steps * h.AHEAD), scan[COLUMNS:], _key_width(scan))


def in_index(r: Words, index: Words, scan: Words) -> None:
    if scan[LENGTH] and index[h.BUCKETS] > h.CACHED_BUCKETS // 4 and has_rows_ahead(r, scan):
        h.prefetch_bucket(index, coming_hash(r, scan, 2))
        row = h.likely_row(index, coming_hash(r, scan, 1))
        chain: Ints = index[h.CHAIN]
        prefetch(h.row_at(index[h.TABLE], row), 0)
        prefetch(chain[row if chain else 0 :], 0)


def in_bitmap(r: Words, bitmap: Words, scan: Words) -> None:
    if scan[LENGTH] and has_rows_ahead(r, scan):
        row = coming_row(r, scan, h.AHEAD)
        bitmaps.prefetch_block(bitmap, row, scan[COLUMNS:], _key_width(scan))
