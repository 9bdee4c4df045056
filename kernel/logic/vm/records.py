"""Records as words. Each distinct row of fields is stored once, in the table for its width.

A word has the record's depth in its top bits, then its row's number plus one, and then the tag of
its branch. So nil is 0, and a branch with no fields is its tag alone.

A `T?` word is the value's own word, and the least of all words is a missing value. The few real
values whose words lie just above that are stored as records, so none can be taken for it.
"""

from collections.abc import Sequence
from typing import Any

from kosumi.base.native import Words, native
from kosumi.kernel.logic.vm import hashing
from kosumi.kernel.logic.vm.memory import fields
from kosumi.kernel.logic.vm.tables import WordTable

ROW_SHIFT, DEPTH_SHIFT = 16, 46
TAG_MASK, ROW_MASK = 2**ROW_SHIFT - 1, 2 ** (DEPTH_SHIFT - ROW_SHIFT) - 1
MISSING_WORD = -(2**63)
LEAST_PLAIN_WORD = MISSING_WORD + 2 ** (DEPTH_SHIFT + 1)
RECORDS = "records"  # The owner of their tables.


def pack(table: WordTable, words: Sequence[int], tag: int = 0, depth: int = 1) -> int:
    row, at = fields([*words])
    if len(table) == table.fields[hashing.CAPACITY]:
        table.reserve(1)
    return depth << DEPTH_SHIFT | _add(table.address, at, len(row)) + 1 << ROW_SHIFT | tag


@native
def _add(table: Words, row: Words, width: int) -> int:
    return hashing.add_row(table, row, 0, width, False)


@native
def build(steps: Words, count: int, tables: Words, stack: Words, depths: Words) -> None:
    """Leaves on the stack the values that `steps` spell in postfix. The tables must have room.

    A step is a width and a tag, or anything but a width and a word. `tables` are by width.
    """
    top = 0
    for i in range(count):
        width, word, depth = max(steps[2 * i], 0), steps[2 * i + 1], 0
        top -= width
        if width:
            for field in range(top, top + width):
                depth = max(depth, depths[field] + 1)
            word |= depth << DEPTH_SHIFT | _add(tables[width], stack[top:], width) + 1 << ROW_SHIFT
        stack[top], depths[top] = word, depth
        top += 1


def row_of(word: Any) -> Any:
    """Of a word, or of each in an array."""
    return (word >> ROW_SHIFT & ROW_MASK) - 1


def unpack(table: WordTable, word: int) -> list[int]:
    words: list[int] = table.rows[row_of(word)].tolist()
    return words
