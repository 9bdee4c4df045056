"""The layout of tables and indexes, and the compiled code that searches and extends them.

A table's rows only ever grow at the end, so a range of row numbers is a range of rounds, and the
semi-naive sets are: old [0, DELTA), new [DELTA, END), and still being derived [END, COUNT). A
row's stamp is the round that derived it, 0 if it was given. A better value for a key is a new
row; the beaten one stays for the proofs that used it, with its stamp inverted (so negative), as
does a subsumed one. A row that a session removed has the REMOVED bit set before the inversion.
Only a table that HIDES has negative stamps.

Where a key is narrower than the row, a value is better if its order to the one held, as values of
KEPT_KIND, is among the bits of KEEPS. If there are none, any other value is. A row that rules can
see is hidden only when the round ends, so that what they see does not depend on timing.

An index is a hash table from a key to the newest row that has it; CHAIN leads from a row to the
next older one. A bucket is one cache line of 32-bit slots, which are compared all at once. A slot
has the row's number plus one in the bits of ROW_MASK, and part of the hash in the others. Each
table has a PRIMARY index, on its key, with a CHAIN only if it KEEPS a best value or is a session's.
Other threads may search that index while one adds to it. It is left unbuilt while nothing needs it:
where rows are known to differ, or a BITMAP tells which are held.

A key is given as words and `picks`, the places of its words among them. With no picks, it is the
first words.
"""

# mypy: disable-error-code="empty-body, no-any-return"
from kosumi.base.native import (
    Ints,
    Words,
    high_product,
    intrinsic,
    native,
    prefetch,
    trailing_zeros,
)
from kosumi.kernel.logic.vm import bitmaps
from kosumi.kernel.logic.vm.arithmetic import EQUAL, order
from kosumi.kernel.logic.vm.bitmaps import GOLDEN
from kosumi.kernel.logic.vm.memory import LINE

# What changes with each row has a cache line to itself, so as not to slow the threads that read.
COUNT = KEYS = LINE
TOUCHED = 0  # The rows whose memory the system has been made to provide, if more than COUNT.
SUBSUMED = 1  # The number of rows that subsumptions have hidden.
ROWS, WIDTH, STAMPS, CAPACITY, DELTA, END, PRIMARY, HIDES = range(2 * LINE, 3 * LINE)
KEEPS, KEPT_KIND, BITMAP = range(3 * LINE, 3 * LINE + 3)
TABLE_FIELDS = BITMAP + bitmaps.FIELDS
INDEXED, TABLE, KEY_WIDTH, SLOTS, BUCKETS, ROW_MASK = range(2 * LINE - 1, 2 * LINE + 5)
MOST_KEYS, CHAIN, MOST_ROWS, COLUMNS = range(2 * LINE + 5, 2 * LINE + 9)  # A key's columns follow.
NO_ROW = SIFT = STUCK = -1
REMOVED = 2**30
UNLINKS = 2  # A bit of HIDES, while subsumptions run on a table whose rows never come back.
BUCKET = 16
CACHED_BUCKETS = 2**11  # Up to this size, prefetching gains nothing.
AHEAD = 12  # How many rows before its turn each step of a lookup is prefetched.
_LOW_HALF = 2**32 - 1


@intrinsic(
    "%slots = load <16 x i32>, ptr %bucket, align 4",
    "%narrow = trunc i64 %mask to i32",
    "%first = insertelement <1 x i32> poison, i32 %narrow, i32 0",
    "%masks = shufflevector <1 x i32> %first, <1 x i32> poison, <16 x i32> zeroinitializer",
    "%wanted = trunc i64 %value to i32",
    "%one = insertelement <1 x i32> poison, i32 %wanted, i32 0",
    "%values = shufflevector <1 x i32> %one, <1 x i32> poison, <16 x i32> zeroinitializer",
    "%masked = and <16 x i32> %slots, %masks",
    "%equal = icmp eq <16 x i32> %masked, %values",
    "%bits = bitcast <16 x i1> %equal to i16",
    "%word = zext i16 %bits to i64",
    "ret i64 %word",
)
def _matching(bucket: Ints, mask: int, value: int) -> int:
    """A bit for each slot that has the value under the mask."""


@intrinsic(
    "%narrow = trunc i64 %entry to i32",
    "store atomic i32 %narrow, ptr %slot release, align 4",
    "ret void",
)
def _publish(slot: Ints, entry: int) -> None:
    """A thread that sees the entry sees the row that was written before it."""


@intrinsic(
    "%narrow = trunc i64 %entry to i32",
    "%outcome = cmpxchg ptr %slot, i32 0, i32 %narrow release monotonic",
    "%won = extractvalue {i32, i1} %outcome, 1",
    "%word = zext i1 %won to i64",
    "ret i64 %word",
)
def claim_slot(slot: Ints, entry: int) -> bool:
    """Fill an empty slot, unless another thread just has."""


@intrinsic(
    "%narrow = trunc i64 %entry to i32",
    "%old = atomicrmw umin ptr %slot, i32 %narrow monotonic",
    "%word = zext i32 %old to i64",
    "ret i64 %word",
)
def _keep_earlier(slot: Ints, entry: int) -> int:
    """Of two entries with one hash. Returns the one that was there."""


def row_at(table: Words, row: int) -> Words:
    rows: Words = table[ROWS]
    return rows[row * table[WIDTH] :]


def stamp_of(table: Words, row: int) -> int:
    stamps: Ints = table[STAMPS]
    return stamps[row]


def older_row(index: Words, row: int) -> int:
    chain: Ints = index[CHAIN]
    return chain[row]


def older_to_visit(index: Words, row: int) -> int:
    """Where a table UNLINKS, the hidden rows that this passes are taken out of the chain."""
    chain: Ints = index[CHAIN]
    table: Words = index[TABLE]
    if table[HIDES] & UNLINKS:
        older = chain[row]
        while older != NO_ROW and stamp_of(table, older) < 0:
            chain[row] = older = chain[older]
    return chain[row]


def hide(table: Words, row: int) -> None:
    stamps: Ints = table[STAMPS]
    stamps[row] = min(stamps[row], ~stamps[row])
    if not table[HIDES]:
        table[HIDES] |= 1


def hash_of(words: Words, picks: Words, width: int) -> int:
    mixed = GOLDEN
    for i in range(width):
        mixed ^= words[picks[i] if picks else i]
        mixed = mixed * GOLDEN ^ high_product(mixed, GOLDEN)
    return mixed


def _home(index: Words, hashed: int) -> int:
    return high_product(hashed, index[BUCKETS]) * BUCKET


def _onward(index: Words, bucket: int) -> int:
    return bucket + BUCKET if bucket + BUCKET < BUCKET * index[BUCKETS] else 0


def _entry(index: Words, hashed: int, row: int) -> int:
    return hashed & ~index[ROW_MASK] | row + 1


def prefetch_bucket(index: Words, hashed: int) -> None:
    slots: Ints = index[SLOTS]
    prefetch(slots[_home(index, hashed) :], 0)


def likely_row(index: Words, hashed: int) -> int:
    """The row to prefetch for a key whose bucket has arrived, or else the first."""
    slots: Ints = index[SLOTS]
    bucket, mask = slots[_home(index, hashed) :], index[ROW_MASK]
    hits = _matching(bucket, ~mask, hashed & ~mask)
    return max((bucket[trailing_zeros(hits) % BUCKET] & mask) * (hits != 0) - 1, 0)


def _find(index: Words, hashed: int, words: Words, picks: Words, columns: Words, width: int) -> int:
    """The key's slot, or the empty one where it belongs, times 2^32; plus its row, plus one."""
    slots: Ints = index[SLOTS]
    bucket, mask = _home(index, hashed), index[ROW_MASK]
    while True:
        empty = _matching(slots[bucket:], -1, 0)
        hits = _matching(slots[bucket:], ~mask, hashed & ~mask) & ~empty
        while hits:
            slot = bucket + trailing_zeros(hits)
            entry = slots[slot] & mask
            row, difference = row_at(index[TABLE], entry - 1), 0
            for i in range(width):
                difference |= row[columns[i] if columns else i] ^ words[picks[i] if picks else i]
            if difference == 0:
                return slot << 32 | entry
            hits &= hits - 1
        if empty:
            return bucket + trailing_zeros(empty) << 32
        bucket = _onward(index, bucket)


def newest_row(index: Words, words: Words, picks: Words, width: int) -> int:
    found = _find(index, hash_of(words, picks, width), words, picks, index[COLUMNS:], width)
    return (found & _LOW_HALF) - 1


def _adds_to(table: Words, values: Words, held: int, width: int, key_width: int) -> bool:
    """Whether a row is worth adding beside the one that has its key."""
    if held == NO_ROW or (table[HIDES] and stamp_of(table, held) < -REMOVED):
        return True
    old, difference = row_at(table, held), 0
    for column in range(key_width, width):
        difference |= values[column] ^ old[column]
    if difference == 0 or table[KEEPS] == 0:
        return difference != 0
    kind, value = table[KEPT_KIND], old[key_width]
    is_nan = order(kind, value, value) != EQUAL  # It gives way to any value.
    return is_nan or order(kind, values[key_width], value) & table[KEEPS] != 0


def _append(table: Words, values: Words, stamp: int, width: int, hashed: int, found: int) -> None:
    index: Words = table[PRIMARY]
    row, held = table[COUNT], (found & _LOW_HALF) - 1
    target = row_at(table, row)
    for column in range(width):
        target[column] = values[column]
    stamps: Ints = table[STAMPS]
    stamps[row] = stamp
    chain: Ints = index[CHAIN]
    if chain:
        chain[row] = held
    if held == NO_ROW:
        index[KEYS] += 1
    elif not (table[KEEPS] and stamp and held < table[END]):
        hide(table, held)
    slots: Ints = index[SLOTS]
    _publish(slots[found >> 32 :], _entry(index, hashed, row))
    table[COUNT] = row + 1


def add_row(table: Words, values: Words, stamp: int, width: int, even_if_held: bool) -> int:
    """As `insert`, for one row. Returns the newest that has its key."""
    index: Words = table[PRIMARY]
    key_width = index[KEY_WIDTH]
    hashed = hash_of(values, 0, key_width)
    found = _find(index, hashed, values, 0, 0, key_width)
    if even_if_held or _adds_to(table, values, (found & _LOW_HALF) - 1, width, key_width):
        _append(table, values, stamp, width, hashed, found)
        return table[COUNT] - 1
    return (found & _LOW_HALF) - 1


def share_key(index: Words, words: Words, picks: Words, free: int) -> int:
    """The key's row, or else the `free` one, where it is put. Threads may do this at once."""
    slots: Ints = index[SLOTS]
    width, target = index[KEY_WIDTH], row_at(index[TABLE], free)
    hashed = hash_of(words, picks, width)
    while True:
        found = _find(index, hashed, words, picks, 0, width)
        if found & _LOW_HALF:
            return (found & _LOW_HALF) - 1
        for column in range(width):
            target[column] = words[picks[column]]
        if claim_slot(slots[found >> 32 :], _entry(index, hashed, free)):
            return free


def _insert_by_bitmap(table: Words, rows: Words, count: int, stamp: int, width: int) -> int:
    """Each row is written where it would go, and is overwritten if it was held."""
    bitmap, first = table[BITMAP:], 0 if stamp == SIFT else table[COUNT]
    if stamp != SIFT and bitmap[bitmaps.IS_STUCK]:
        return STUCK
    target, kept = rows if stamp == SIFT else row_at(table, first), 0
    for i in range(-2 * AHEAD, count):
        if i + 2 * AHEAD < count:
            bitmaps.prefetch_block(bitmap, rows[width * (i + 2 * AHEAD) :], 0, width)
        if i >= 0:
            is_new = bitmaps.lacks(bitmap, rows[width * i :], 0, width, stamp != SIFT)
            if stamp != SIFT and bitmap[bitmaps.IS_STUCK]:
                break
            for column in range(width):
                target[width * kept + column] = rows[width * i + column]
            kept += is_new
    if stamp == SIFT:
        return kept
    stamps: Ints = table[STAMPS]
    for row in range(first, first + kept):
        stamps[row] = stamp
    table[COUNT] += kept
    return STUCK if bitmap[bitmaps.IS_STUCK] else kept


@native
def fill_bitmap(table: Words, start: int, end: int) -> bool:
    """With these rows. False if they do not fit. Several threads may do this at once."""
    return bitmaps.fill(table[BITMAP:], row_at(table, start), end - start, table[WIDTH])


def _insert(table: Words, rows: Words, count: int, stamp: int, width: int, key_width: int) -> int:
    if key_width == width and table[BITMAP + bitmaps.BLOCKS]:
        return _insert_by_bitmap(table, rows, count, stamp, width)
    index: Words = table[PRIMARY]
    is_large, kept = count > 1 and index[BUCKETS] > CACHED_BUCKETS, 0
    for i in range(-2 * AHEAD * is_large, count):
        if is_large and i + 2 * AHEAD < count:
            prefetch_bucket(index, hash_of(rows[width * (i + 2 * AHEAD) :], 0, key_width))
        if is_large and 0 <= i + AHEAD < count:
            soon = likely_row(index, hash_of(rows[width * (i + AHEAD) :], 0, key_width))
            prefetch(row_at(table, soon), 0)
            if table[HIDES]:
                stamps: Ints = table[STAMPS]
                prefetch(stamps[soon:], 0)
        if i < 0:
            continue
        values = rows[width * i :]
        hashed = hash_of(values, 0, key_width)
        found = _find(index, hashed, values, 0, 0, key_width)
        if _adds_to(table, values, (found & _LOW_HALF) - 1, width, key_width):
            if stamp == SIFT:
                for column in range(width):
                    rows[width * kept + column] = values[column]
            else:
                _append(table, values, stamp, width, hashed, found)
            kept += 1
    return kept


@native
def insert(table: Words, rows: Words, count: int, stamp: int) -> int:
    """Add the rows that are new or better their key's value, and count them. There must be room.

    With SIFT for the stamp, the table is only read, and those rows are moved to the front. With a
    bitmap it may be STUCK after some rows, and is to be called again once the table has seen to it.
    """
    index: Words = table[PRIMARY]
    width, key_width = table[WIDTH], index[KEY_WIDTH]
    # The commonest shapes get code of their own.
    if width == key_width == 1:
        return _insert(table, rows, count, stamp, 1, 1)
    if width == key_width == 2:
        return _insert(table, rows, count, stamp, 2, 2)
    if width == key_width == 3:
        return _insert(table, rows, count, stamp, 3, 3)
    return _insert(table, rows, count, stamp, width, key_width)


@native
def find_rows(index: Words, keys: Words, count: int, found: Words) -> None:
    width = index[KEY_WIDTH]
    for i in range(count):
        if i + AHEAD < count:
            prefetch_bucket(index, hash_of(keys[width * (i + AHEAD) :], 0, width))
        found[i] = newest_row(index, keys[width * i :], 0, width)


def clear(table: Words) -> None:
    """In time that goes by its rows, in whatever order they now are, and not by its room."""
    index: Words = table[PRIMARY]
    slots: Ints = index[SLOTS]
    if 4 * table[COUNT] > index[BUCKETS]:  # Then one sweep is quicker than finding each row.
        for slot in range(BUCKET * index[BUCKETS]):
            slots[slot] = 0
    else:
        for row in range(table[COUNT]):
            bucket = _home(index, hash_of(row_at(table, row), 0, index[KEY_WIDTH]))
            while _matching(slots[bucket:], -1, 0) != 2**BUCKET - 1:
                for slot in range(bucket, bucket + BUCKET):
                    slots[slot] = 0
                bucket = _onward(index, bucket)
    table[COUNT] = table[DELTA] = table[END] = index[KEYS] = 0


def _hash_of_row(index: Words, row: int, width: int) -> int:
    return hash_of(row_at(index[TABLE], row), index[COLUMNS:], width)


@native
def extend_index(index: Words, most: int) -> bool:
    """Index the table's new rows. False if it must grow first, or if there are more than `most`."""
    table: Words = index[TABLE]
    slots: Ints = index[SLOTS]
    chain: Ints = index[CHAIN]
    count, width = table[COUNT], index[KEY_WIDTH]
    if count > min(index[MOST_ROWS], index[INDEXED] + most):
        return False
    is_large = index[BUCKETS] > CACHED_BUCKETS
    if not width and index[INDEXED] < count:  # All rows have the one key.
        for row in range(index[INDEXED], count):
            chain[row] = row - 1
        hashed, index[INDEXED], index[KEYS] = hash_of(0, 0, 0), count, 1
        slots[_home(index, hashed)] = _entry(index, hashed, count - 1)
    for row in range(index[INDEXED], count):
        if index[KEYS] >= index[MOST_KEYS]:
            return False
        if is_large and row + 2 * AHEAD < count:
            prefetch_bucket(index, _hash_of_row(index, row + 2 * AHEAD, width))
            prefetch(row_at(table, likely_row(index, _hash_of_row(index, row + AHEAD, width))), 0)
        hashed, columns = _hash_of_row(index, row, width), index[COLUMNS:]
        found = _find(index, hashed, row_at(table, row), columns, columns, width)
        chain[row] = (found & _LOW_HALF) - 1
        index[KEYS] += chain[row] == NO_ROW
        slots[found >> 32] = _entry(index, hashed, row)
        index[INDEXED] = row + 1
    return True


@native
def extend_part(index: Words, end: int, parts: int, part: int) -> int:
    """Index the new rows up to `end` whose hashes are in this part, and count the new keys.

    There must be room. Other threads may do the other parts at once.
    """
    table: Words = index[TABLE]
    slots: Ints = index[SLOTS]
    chain: Ints = index[CHAIN]
    width, columns, keys = index[KEY_WIDTH], index[COLUMNS:], 0
    for first in range(index[INDEXED], end, 64):
        own = 0  # A bit for each row, since a branch would be guessed wrongly.
        for i in range(min(end - first, 64)):
            hashed = _hash_of_row(index, first + i, width)
            is_own = high_product(hashed, parts) == part
            own |= is_own << i
            prefetch_bucket(index, hashed * is_own)
        rest = own
        while rest:
            hashed = _hash_of_row(index, first + trailing_zeros(rest), width)
            prefetch(row_at(table, likely_row(index, hashed)), 0)
            rest &= rest - 1
        while own:
            row = first + trailing_zeros(own)
            hashed = _hash_of_row(index, row, width)
            found = _find(index, hashed, row_at(table, row), columns, columns, width)
            chain[row] = (found & _LOW_HALF) - 1
            if found & _LOW_HALF:
                slots[found >> 32] = _entry(index, hashed, row)
            elif not claim_slot(slots[found >> 32 :], _entry(index, hashed, row)):
                continue
            keys, own = keys + (found & _LOW_HALF == 0), own & own - 1
    return keys


def _row_in(slots: Ints, mask: int, i: int) -> int:
    return (slots[i] & mask) - 1 if slots else i


@native
def place_rows(index: Words, old: Ints, old_mask: int, start: int, end: int) -> bool:
    """Give slots to the rows in these `old` slots, or with none to the rows so numbered. False if
    some have one key, and then all but the first are hidden. Several threads may do this at once.
    """
    all_differ = True
    slots: Ints = index[SLOTS]
    width, columns = index[KEY_WIDTH], index[COLUMNS:]
    for i in range(start, end):
        if i + 4 * AHEAD < end:
            soon = max(_row_in(old, old_mask, i + 2 * AHEAD), 0)
            prefetch_bucket(index, _hash_of_row(index, soon, width))
            if old:
                prefetch(row_at(index[TABLE], _row_in(old, old_mask, i + 4 * AHEAD)), 0)
        row = _row_in(old, old_mask, i)
        if row == NO_ROW:
            continue
        hashed = _hash_of_row(index, row, width)
        while True:
            found = _find(index, hashed, row_at(index[TABLE], row), columns, columns, width)
            slot, held = slots[found >> 32 :], (found & _LOW_HALF) - 1
            if held > row:
                held = (_keep_earlier(slot, _entry(index, hashed, row)) & index[ROW_MASK]) - 1
            if held != NO_ROW:
                hide(index[TABLE], max(held, row))
                all_differ = False
                break
            if claim_slot(slot, _entry(index, hashed, row)):
                break
    return all_differ


@native
def copy_live_rows(table: Words, start: int, end: int, target: Words) -> None:
    width = table[WIDTH]
    for row in range(start, end):
        if stamp_of(table, row) >= 0:
            for column in range(width):
                target[column] = row_at(table, row)[column]
            target = target[width:]


@native
def are_in_order(table: Words, start: int, end: int) -> bool:
    """Whether each row comes after the one before, which shows cheaply that they all differ."""
    width = table[WIDTH]
    for number in range(max(start, 1), end):
        row, column = row_at(table, number), 0
        while column < width - 1 and row[column] == row[column - width]:
            column += 1
        if row[column] <= row[column - width]:
            return False
    return True
