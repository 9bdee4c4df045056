"""The order of values of any type, compiled: that in which results are listed and choices made.

A *layout* is words that describe types, each of which is known by its place there. The first word
is the address of the run's symbols. A type starts with its kind, and then has

    a `T?`                   the place of T, and the table of the values that are stored as records
    a record or a data type  for each tag, the place of its row
    a row                    the table of its records, its width, and the place of each field's type
"""

# mypy: disable-error-code="no-any-return"
from collections.abc import Callable, Sequence

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Words, high_product, native
from kosumi.kernel.logic.check.column_types import Compound, Nullable
from kosumi.kernel.logic.syntax.tree import SYMBOL
from kosumi.kernel.logic.vm import arithmetic, symbols
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.bitmaps import GOLDEN
from kosumi.kernel.logic.vm.records import (
    LEAST_PLAIN_WORD,
    MISSING_WORD,
    ROW_MASK,
    ROW_SHIFT,
    TAG_MASK,
)

SYMBOL_KIND, NULLABLE_KIND, RECORD_KIND, BRANCH_KIND, ROW_KIND = range(3, 8)
TABLE, WIDTH, FIELD_TYPES = range(1, 4)
_FEW_ROWS, _SAMPLED_PAIRS = 8, 128
WHOLE_ROW = 1  # The place of the row whose types a layout was made for.


def layout(types: Sequence[str], store: int, records: Callable[[int], int]) -> Array:
    """`records` gives the address of the table for a width."""
    words, places = [store], dict[str, int]()
    pending: list[tuple[int, str]] = []

    def add_row(fields: Sequence[str], table: int) -> None:
        pending.extend(enumerate(fields, len(words) + FIELD_TYPES))
        words.extend([ROW_KIND, table, len(fields), *[0] * len(fields)])

    add_row(types, 0)
    for at, type_ in pending:
        words[at] = place = places.setdefault(type_, len(words))
        if place < len(words):
            continue
        if isinstance(type_, Nullable):
            pending.append((place + 1, type_.present))
            words += [NULLABLE_KIND, 0, records(1)]
        elif isinstance(type_, Compound):
            words += [RECORD_KIND if type_.is_record else BRANCH_KIND, *[0] * len(type_.by_tag)]
            for tag, constructor in type_.by_tag.items():
                words[place + 1 + tag] = len(words)
                add_row(constructor.types, records(len(constructor.types) or 1))
        else:
            words.append(SYMBOL_KIND if type_ == SYMBOL else arithmetic.KINDS[type_])
    return np.array(words, np.int64)


def fields_of(table: Words, word: int) -> Words:
    return h.row_at(table, (word >> ROW_SHIFT & ROW_MASK) - 1)


def _is_before(types: Words, one: Words, other: Words) -> bool:
    """Equal values have equal words, so only the first fields that differ need be looked into.

    Nil comes first, and NaN and a missing value last.
    """
    row = types[WHOLE_ROW:]
    while True:
        i = 0
        while i < row[WIDTH] and one[i] == other[i]:
            i += 1
        if i == row[WIDTH]:
            return False
        type_, a, b = types[row[FIELD_TYPES + i] :], one[i], other[i]
        if type_[0] == NULLABLE_KIND:
            if a == MISSING_WORD or b == MISSING_WORD:
                return b == MISSING_WORD
            a = fields_of(type_[2], a - MISSING_WORD)[0] if a < LEAST_PLAIN_WORD else a
            b = fields_of(type_[2], b - MISSING_WORD)[0] if b < LEAST_PLAIN_WORD else b
            type_ = types[type_[1] :]
        if type_[0] == SYMBOL_KIND:
            return symbols.compare(types[0], a, b) < 0
        if type_[0] < SYMBOL_KIND:
            order = arithmetic.order(type_[0], a, b)
            is_last = arithmetic.order(type_[0], b, b) == arithmetic.UNORDERED
            return order == arithmetic.LESS or is_last
        if (a ^ b) & TAG_MASK or not a or not b:
            return a & TAG_MASK < b & TAG_MASK if (a ^ b) & TAG_MASK else not a
        row = types[type_[1 + (a & TAG_MASK)] :]
        one, other = fields_of(row[TABLE], a), fields_of(row[TABLE], b)


def _precedes(types: Words, rows: Words, one: int, other: int, by_degree: bool) -> bool:
    width = types[WHOLE_ROW + WIDTH]
    a, b = rows[width * one :], rows[width * other :]
    if by_degree and a[width - 1] != b[width - 1]:
        return a[width - 1] > b[width - 1]  # Floats from 0 up are in the order of their words.
    return _is_before(types, a, b)


def without_losers(types: Words, rows: Words, numbers: Words, count: int, domains: Words) -> int:
    """The least row is chosen, so its rivals need no sorting: put them last, and count the rest.

    That is repeated while it pays. `domains` is a list of lists of columns, each after its length.
    """
    width, chosen, pays = types[WHOLE_ROW + WIDTH], 0, True
    while pays and count - chosen > _FEW_ROWS:
        for at in range(chosen + 1, count):
            if _precedes(types, rows, numbers[at], numbers[chosen], False):
                numbers[at], numbers[chosen] = numbers[chosen], numbers[at]
        least, kept = rows[width * numbers[chosen] :], chosen + 1
        for at in range(chosen + 1, count):
            if not _are_rivals(least, rows[width * numbers[at] :], domains):
                numbers[at], numbers[kept] = numbers[kept], numbers[at]
                kept += 1
        chosen, count, pays = chosen + 1, kept, 8 * (count - kept) > count
    return count


def has_many_rivals(table: Words, domains: Words) -> bool:
    """By a sample. If not, `without_losers` would read all rows, and leave most."""
    for i in range(_SAMPLED_PAIRS):
        one = h.row_at(table, high_product(2 * i * GOLDEN, table[h.COUNT]))
        other = h.row_at(table, high_product((2 * i * i + 1) * GOLDEN, table[h.COUNT]))
        if _are_rivals(one, other, domains):
            return True
    return False


def _are_rivals(one: Words, other: Words, domains: Words) -> bool:
    at = 1
    while at <= domains[0]:
        agree = True
        for i in range(at + 1, at + 1 + domains[at]):
            agree = agree and one[domains[i]] == other[domains[i]]
        if agree:
            return True
        at += 1 + domains[at]
    return False


@native
def sort(
    types: Words, rows: Words, numbers: Words, spare: Words, count: int, run: int, by_degree: bool
) -> None:
    """Put the numbers of some rows in the rows' order. Each `run` of them is in order already."""
    source, target = numbers, spare
    while run < count:
        for start in range(0, count, 2 * run):
            middle, end = min(start + run, count), min(start + 2 * run, count)
            left, right = start, middle
            for at in range(start, end):
                takes_right = left == middle or (
                    right < end and _precedes(types, rows, source[right], source[left], by_degree)
                )
                target[at] = source[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        source, target, run = target, source, 2 * run
    for at in range(count):
        numbers[at] = source[at]
