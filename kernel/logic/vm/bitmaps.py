"""A set of rows as bits, which stands in for the primary index of a large table that is dense.

A block is two words: a key, and a bit for each of 64 neighbouring values of the last column. The
key packs the other columns and the rest of the last, so values must be small and not negative.
Blocks are in an open-addressed hash table. Where each has several rows, that is far smaller than an
index, and finding a row reads one cache line, not two. Other threads may read while one adds.
"""

# mypy: disable-error-code="empty-body, no-any-return"
from kosumi.base.native import Words, add_shared, claim, high_product, native, prefetch, shift_right
from kosumi.kernel.logic.vm.memory import LINE

BLOCKS, SIZE, IS_STUCK = range(3)
USED, FIELDS = 2 + LINE, 2 + 2 * LINE  # It changes often, and so has a cache line to itself.
FULL, UNFIT = 1, 2  # Why it is stuck.
BLOCK = 2
WIDEST = 4
GOLDEN = -0x61C8864680B583EB
LOW_BITS, _AHEAD = 6, 24
_COUNTED_AT_ONCE = 16  # Blocks. A thread may take so many more than it should.


def _word(words: Words, picks: Words, column: int) -> int:
    return words[picks[column] if picks else column]


def _key(words: Words, picks: Words, width: int) -> int:
    """Never zero. Negative if the values do not fit."""
    bits = 62 // width
    key = excess = shift_right(_word(words, picks, width - 1), LOW_BITS)
    for column in range(width - 1):
        word = _word(words, picks, column)
        key, excess = key << bits | word, excess | word
    return -1 if shift_right(excess, bits) else key + 1


def _bit(words: Words, picks: Words, width: int) -> int:
    return 1 << (_word(words, picks, width - 1) & 2**LOW_BITS - 1)


def _home(bitmap: Words, key: int) -> int:
    mixed = key * GOLDEN
    return high_product((mixed ^ mixed >> 32) * GOLDEN, bitmap[SIZE])


def prefetch_block(bitmap: Words, words: Words, picks: Words, width: int) -> None:
    prefetch(bitmap[BLOCKS], BLOCK * _home(bitmap, _key(words, picks, width)))


def lacks(bitmap: Words, words: Words, picks: Words, width: int, adds: bool) -> bool:
    """Whether the row is not in the set. If it `adds` it but cannot, it is stuck."""
    blocks: Words = bitmap[BLOCKS]
    key, bit = _key(words, picks, width), _bit(words, picks, width)
    place = _home(bitmap, key)
    held = blocks[BLOCK * place]
    while held != key:
        if held == 0:
            if adds and (key < 0 or 2 * bitmap[USED] >= bitmap[SIZE]):
                bitmap[IS_STUCK] = UNFIT if key < 0 else FULL
            elif adds:
                blocks[BLOCK * place], blocks[BLOCK * place + 1] = key, bit
                bitmap[USED] += 1
            return True
        place = place + 1 if place + 1 < bitmap[SIZE] else 0
        held = blocks[BLOCK * place]
    bits = blocks[BLOCK * place + 1]
    if adds:
        blocks[BLOCK * place + 1] = bits | bit
    return bits & bit == 0


def fill(bitmap: Words, rows: Words, count: int, width: int) -> bool:
    """Add rows that all differ, and are not held. False if they do not fit."""
    blocks: Words = bitmap[BLOCKS]
    bits = new = 0
    for i in range(count):
        row, is_last = rows[width * i :], i == count - 1
        prefetch_block(bitmap, rows[width * min(i + _AHEAD, count - 1) :], 0, width)
        key, bits = _key(row, 0, width), bits | _bit(row, 0, width)
        if key < 0:
            return False
        if is_last or key != _key(row[width:], 0, width):
            place = _home(bitmap, key)
            held = claim(blocks[BLOCK * place :], key)
            while held not in (0, key):
                place = place + 1 if place + 1 < bitmap[SIZE] else 0
                held = claim(blocks[BLOCK * place :], key)
            add_shared(blocks[BLOCK * place + 1 :], bits)
            bits, new = 0, new + (held == 0)
        if is_last or new == _COUNTED_AT_ONCE:
            if 2 * (add_shared(bitmap[USED:], new) + new) > bitmap[SIZE]:
                return False
            new = 0
    return True


@native
def move_blocks(bitmap: Words, old: Words, start: int, end: int) -> None:
    """Fill the bitmap's new, empty blocks from these old ones. Threads may do this at once."""
    blocks: Words = bitmap[BLOCKS]
    for i in range(BLOCK * start, BLOCK * end, BLOCK):
        if old[i]:
            place = _home(bitmap, old[i])
            while claim(blocks[BLOCK * place :], old[i]):
                place = place + 1 if place + 1 < bitmap[SIZE] else 0
            blocks[BLOCK * place + 1] = old[i + 1]
