"""Taking the best degree or least cost first, in a recursion that keeps beating its own rows.

Plain rounds are quicker while few rows are beaten. Once many are, and the rounds do not shrink,
each new row is hidden and put on a heap, and a round starts only from those with the best value,
which are added again: Dijkstra's method. That can be slower still where a rule betters its
premise's value, as a negative cost does, so if it wastes as much, the rounds are plain again for
good.
"""

# mypy: disable-error-code="no-any-return"
from kosumi.base.native import Words, prefetch
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.arithmetic import GREATER
from kosumi.kernel.logic.vm.cursors import order_key

# The state, in a machine's registers. The tables had ROWS_BEFORE when the mode began. The
# last so many entries that were taken from the heap had been BEATEN while they waited.
HEAP, HEAP_ROOM, WAITING, MODE, ROWS_BEFORE, IS_RELEASING, BEST, BEATEN, FIELDS = range(9)
STARTING, PLAIN, BEST_FIRST, GIVEN_UP = range(4)
DONE, HEAP_FULL, TABLE_FULL = range(3)
ENTRY = 2  # A rank, and then a table's place in the list times 2^32 plus a row.
ROWS_FOR_A_KEY, SPARE_ROWS = 4, 1000
_FEW_BEATEN, _LOW_HALF = 64, 2**32 - 1
_DYING_OUT = 0.9  # A round's rows, as a share of those of the round before.


def reorder(state: Words, r: Words, tables: Words, stamp: int) -> int:
    """For the end of a round. `tables` lists registers. Unless DONE, it must be called again."""
    if not state[IS_RELEASING]:
        _choose_mode(state, r, tables)
        if state[MODE] == BEST_FIRST and not _postpone(state, r, tables):
            return HEAP_FULL
    heap: Words = state[HEAP]
    while state[WAITING]:
        if state[IS_RELEASING] and state[MODE] == BEST_FIRST and heap[0] != state[BEST]:
            break
        table = _table_of(r, tables, heap)
        if _is_best(table, heap):
            if table[h.COUNT] == table[h.CAPACITY]:
                return TABLE_FULL
            h.add_row(table, _row_of(table, heap), stamp, table[h.WIDTH], True)
            state[IS_RELEASING], state[BEST], state[BEATEN] = True, heap[0], 0
        else:
            state[BEATEN] += 1
        state[WAITING] -= 1
        _sink(heap, 0, state[WAITING])
        if state[BEATEN] > _FEW_BEATEN + state[WAITING] // _FEW_BEATEN:
            _drop_beaten(state, r, tables)
    state[IS_RELEASING] = False
    return DONE


def _table_of(r: Words, tables: Words, entry: Words) -> Words:
    return r[tables[1 + (entry[1] >> 32)]]


def _row_of(table: Words, entry: Words) -> Words:
    return h.row_at(table, entry[1] & _LOW_HALF)


def _is_best(table: Words, entry: Words) -> bool:
    index: Words = table[h.PRIMARY]
    return h.newest_row(index, _row_of(table, entry), 0, index[h.KEY_WIDTH]) == entry[1] & _LOW_HALF


def _drop_beaten(state: Words, r: Words, tables: Words) -> None:
    """All at once, which is far quicker than taking each from the top."""
    heap: Words = state[HEAP]
    last, kept = state[WAITING] - 1, 0
    for place in range(last + 1):
        far = heap[ENTRY * min(place + 2 * h.AHEAD, last) :]
        prefetch(_row_of(_table_of(r, tables, far), far), 0)
        near = heap[ENTRY * min(place + h.AHEAD, last) :]
        table = _table_of(r, tables, near)
        index: Words = table[h.PRIMARY]
        h.prefetch_bucket(index, h.hash_of(_row_of(table, near), 0, index[h.KEY_WIDTH]))
        _move(heap, kept, place)
        kept += _is_best(_table_of(r, tables, heap[ENTRY * kept :]), heap[ENTRY * kept :])
    for place in range(kept // 2 - 1, -1, -1):
        _move(heap, kept, place)
        _sink(heap, place, kept)
    state[WAITING], state[BEATEN] = kept, 0


def _choose_mode(state: Words, r: Words, tables: Words) -> None:
    rows = keys = new = newest = 0
    for i in range(tables[0]):
        table: Words = r[tables[1 + i]]
        index: Words = table[h.PRIMARY]
        rows, keys = rows + table[h.COUNT], keys + index[h.KEYS]
        new, newest = new + table[h.END] - table[h.DELTA], newest + table[h.COUNT] - table[h.END]
    if state[MODE] == PLAIN and newest < _DYING_OUT * new:
        return  # Little is left to save, and threads can share large rounds but not a heap.
    most = ROWS_FOR_A_KEY * keys * (8 if state[MODE] == BEST_FIRST else 1) + SPARE_ROWS
    if state[MODE] == STARTING or (state[MODE] != GIVEN_UP and rows - state[ROWS_BEFORE] > most):
        state[MODE], state[ROWS_BEFORE] = state[MODE] + 1, rows


def _postpone(state: Words, r: Words, tables: Words) -> bool:
    heap: Words = state[HEAP]
    for i in range(tables[0]):
        table: Words = r[tables[1 + i]]
        for row in range(table[h.END], table[h.COUNT]):
            if h.stamp_of(table, row) > 0:
                place = state[WAITING]
                if place == state[HEAP_ROOM]:
                    return False
                rank = order_key(h.row_at(table, row)[table[h.WIDTH] - 1], table[h.KEPT_KIND])
                rank = ~rank if table[h.KEEPS] == GREATER else rank
                while place and heap[ENTRY * (place - 1 >> 1)] > rank:
                    _move(heap, place, place - 1 >> 1)
                    place = place - 1 >> 1
                heap[ENTRY * place], heap[ENTRY * place + 1] = rank, i << 32 | row
                state[WAITING] += 1
                h.hide(table, row)
    return True


def _sink(heap: Words, place: int, count: int) -> None:
    """Fill the gap at this place, or one below it, with the entry that follows the heap's last."""
    while 2 * place + 1 < count:
        child = 2 * place + 1
        child += heap[ENTRY * (child + 1)] < heap[ENTRY * child]
        if heap[ENTRY * child] >= heap[ENTRY * count]:
            break
        _move(heap, place, child)
        place = child
    _move(heap, place, count)


def _move(heap: Words, to: int, source: int) -> None:
    heap[ENTRY * to], heap[ENTRY * to + 1] = heap[ENTRY * source], heap[ENTRY * source + 1]
