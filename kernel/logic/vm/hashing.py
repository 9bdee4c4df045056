"""The layout of tables and indexes, and the compiled code that searches and extends them.

A table's rows only ever grow at the end, so a range of row numbers is a range of rounds, and the
semi-naive sets are: old [0, DELTA), new [DELTA, END), and still being derived [END, COUNT). A
row's stamp is the round that derived it, 0 if it was given. A better value for a key is a new
row; the beaten one stays for the proofs that used it, with its stamp inverted (so negative), as
does a subsumed one. A row that a session removed has the REMOVED bit set before the inversion.
Only a table that HIDES has negative stamps.

Where a key is narrower than the row, a value is better if its order to the one held, as values of
KEPT_KIND, is among the bits of KEEPS. If there are none, any other value is.

An index is an open-addressed hash table from a key to the newest row that has it; CHAIN leads
from a row to the next older one. A slot holds 31 bits of the hash above the row number plus one,
so growing an index reads no rows. Each table has a PRIMARY index, on its key;
that one has a CHAIN only in a session, which needs to see the rows as they were before a change.
"""

from kosumi.base.native import native, prefetch
from kosumi.kernel.logic.vm.arithmetic import EQUAL, order
from kosumi.kernel.logic.vm.memory import WORD, get, get32, put, put32

ROWS, WIDTH, STAMPS, COUNT, CAPACITY, DELTA, END, PRIMARY, HIDES = range(9)
KEEPS, KEPT_KIND, TABLE_FIELDS = range(9, 12)
TABLE, COLUMNS, KEY_WIDTH, SLOTS, SLOT_BITS, KEYS, CHAIN, CHAIN_CAPACITY, INDEXED = range(9)
INDEX_FIELDS = 9
NO_ROW = -1
BATCH = 256
REMOVED = 2**30
_ROW_MASK = 2**32 - 1
_HASH_BITS = 31
_GOLDEN = -0x61C8864680B583EB


def row_address(table: int, row: int) -> int:
    return get(table, ROWS) + WORD * row * get(table, WIDTH)


def _hash(key: int, width: int) -> int:
    mixed = 0
    for i in range(width):
        mixed = (mixed ^ get(key, i)) * _GOLDEN
        mixed ^= (mixed >> 32) & _ROW_MASK
    return ((mixed * _GOLDEN) >> 32) & ((1 << _HASH_BITS) - 1)


def _home(index: int, hashed: int) -> int:
    return hashed >> (_HASH_BITS - get(index, SLOT_BITS))


def _find_slot(index: int, key: int, hashed: int) -> int:
    """The slot that holds the key, or the empty one where it belongs."""
    slots, columns, slot = get(index, SLOTS), get(index, COLUMNS), _home(index, hashed)
    while True:
        entry = get(slots, slot)
        if entry == 0:
            return slot
        if entry >> 32 == hashed:
            values = row_address(get(index, TABLE), (entry & _ROW_MASK) - 1)
            difference = 0
            for i in range(get(index, KEY_WIDTH)):
                difference |= get(values, get(columns, i)) ^ get(key, i)
            if difference == 0:
                return slot
        slot = (slot + 1) & ((1 << get(index, SLOT_BITS)) - 1)


def newest_row(index: int, key: int) -> int:
    slot = _find_slot(index, key, _hash(key, get(index, KEY_WIDTH)))
    return (get(get(index, SLOTS), slot) & _ROW_MASK) - 1


def hide(table: int, row: int) -> None:
    stamp = get32(get(table, STAMPS), row)
    put32(get(table, STAMPS), row, min(stamp, ~stamp))
    put(table, HIDES, 1)


def _is_better(table: int, values: int, held: int, key_width: int) -> bool:
    difference = 0
    for column in range(key_width, get(table, WIDTH)):
        difference |= get(values, column) ^ get(held, column)
    if difference == 0 or get(table, KEEPS) == 0:
        return difference != 0
    kind, old = get(table, KEPT_KIND), get(held, key_width)
    is_nan = order(kind, old, old) != EQUAL  # It gives way to any value.
    return is_nan or order(kind, get(values, key_width), old) & get(table, KEEPS) != 0


@native
def insert(table: int, rows: int, count: int, stamp: int, hashes: int) -> None:
    """Add the rows that are new or better their key's value. There must be room for all.

    Working in batches lets the memory that one row needs be fetched while others are compared.
    """
    index, width, stamps = get(table, PRIMARY), get(table, WIDTH), get(table, STAMPS)
    slots, key_width, chain = get(index, SLOTS), get(index, KEY_WIDTH), get(index, CHAIN)
    for start in range(0, count, BATCH):
        batch, size = rows + WORD * width * start, min(BATCH, count - start)
        for i in range(size):
            put(hashes, i, _hash(batch + WORD * width * i, key_width))
            prefetch(slots, _home(index, get(hashes, i)))
        for i in range(size):
            entry = get(slots, _home(index, get(hashes, i)))
            prefetch(row_address(table, max((entry & _ROW_MASK) - 1, 0)), 0)
        for i in range(size):
            values = batch + WORD * width * i
            slot = _find_slot(index, values, get(hashes, i))
            held = (get(slots, slot) & _ROW_MASK) - 1
            if held != NO_ROW and not (chain and get32(stamps, held) < -REMOVED):
                if key_width == width:
                    continue
                if not _is_better(table, values, row_address(table, held), key_width):
                    continue
                hide(table, held)
            row = get(table, COUNT)
            target = row_address(table, row)
            for column in range(width):
                put(target, column, get(values, column))
            put32(stamps, row, stamp)
            if chain:
                put32(chain, row, held)
            put(slots, slot, get(hashes, i) << 32 | (row + 1))
            put(table, COUNT, row + 1)


@native
def find_rows(index: int, keys: int, count: int, found: int) -> None:
    for i in range(count):
        put(found, i, newest_row(index, keys + WORD * get(index, KEY_WIDTH) * i))


@native
def extend_index(index: int, key: int) -> bool:
    """Index the table's new rows, with `key` as scratch. False if it must grow first."""
    table, slots, columns = get(index, TABLE), get(index, SLOTS), get(index, COLUMNS)
    for row in range(get(index, INDEXED), get(table, COUNT)):
        if row >= get(index, CHAIN_CAPACITY) or 2 * get(index, KEYS) >= 1 << get(index, SLOT_BITS):
            return False
        for i in range(get(index, KEY_WIDTH)):
            put(key, i, get(row_address(table, row), get(columns, i)))
        hashed = _hash(key, get(index, KEY_WIDTH))
        slot = _find_slot(index, key, hashed)
        put32(get(index, CHAIN), row, (get(slots, slot) & _ROW_MASK) - 1)
        put(index, KEYS, get(index, KEYS) + (get(slots, slot) == 0))
        put(slots, slot, hashed << 32 | (row + 1))
        put(index, INDEXED, row + 1)
    return True


@native
def move_slots(index: int, old_slots: int, old_count: int) -> None:
    """Fill the index's new, empty slots from the old."""
    slots, mask = get(index, SLOTS), (1 << get(index, SLOT_BITS)) - 1
    for old in range(old_count):
        entry = get(old_slots, old)
        if entry:
            slot = _home(index, entry >> 32)
            while get(slots, slot):
                slot = (slot + 1) & mask
            put(slots, slot, entry)
