"""Estimates of how many rows a lookup will give, from a sample of the table."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.check.strata import is_eqrel

# The expected number of rows for one value of these columns.
Fanout = Callable[[Relation, tuple[int, ...]], float]
UNKNOWN_SIZE = 1e9  # Of a lazy relation, which should be asked with as much known as can be.
_SAMPLE = 1024


def guessed_fanout(rows: float, relation: Relation, columns: tuple[int, ...]) -> float:
    """For a relation that cannot be sampled yet: each known column narrows it alike."""
    width = 2 if is_eqrel(relation) else relation.key_width
    free = width - sum(column < width for column in columns)
    return float(rows ** (free / width)) if free else 1.0


def uniform_fanout(relation: Relation, columns: tuple[int, ...]) -> float:
    """Knows nothing of the data, and so leaves ties to the written order."""
    return guessed_fanout(1000, relation, columns)


def sampled_fanout(rows: Array, columns: tuple[int, ...], ignored_bits: int = 0) -> float:
    """The lowest `ignored_bits` of the last of the columns do not tell keys apart."""
    if not columns or not len(rows):
        return len(rows)
    sample = rows.take(_sample_rows(len(rows)), 0) if len(rows) > _SAMPLE else rows
    keys = np.zeros(len(sample), np.int64)
    for column in columns:
        keys = keys * 1_000_003 + (sample[:, column] >> ignored_bits * (column == columns[-1]))
    counts = np.unique(keys, return_counts=True)[1]
    # The share of sampled pairs that agree is the share of the other rows that have a row's key.
    agreeing = (counts * (counts - 1)).sum() / max(len(sample) * (len(sample) - 1), 1)
    return float(1 + agreeing * (len(rows) - 1))


@lru_cache(maxsize=8)
def _sample_rows(count: int) -> Array:
    """Row numbers at random, enough for some pairs to agree where a key has a few rows.

    They come from a hash, since importing numpy's generators takes longer than many runs.
    """
    mixed = np.arange(1, 1 + max(_SAMPLE, 6 * math.isqrt(count)), dtype=np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> 31
    numbers = np.sort(mixed % count).astype(np.int64)
    return numbers[np.diff(numbers, prepend=-1) > 0]
