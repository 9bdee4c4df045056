"""The one compiled function that runs every program, so that editing a rule compiles nothing.

It is a register machine with backtracking. An instruction is [operation, a, b, c, d, e, fail]: a
loop's NEXT gives one row each time that it is reached, and whatever fails jumps to `fail`, which
is the NEXT of the loop around it. All state is in memory, so the machine can stop at any
instruction for what only Python can do, and be called again to go on.

Operands that name a table, an index or a value are register numbers. A *list* operand is an
offset from the instruction, to where a length precedes the items. `step` is the one definition of
what an instruction does: `hot_rules.py` compiles it too, with the instruction as a constant.
"""

# mypy: disable-error-code="no-any-return"
from kosumi.base.native import (
    Ints,
    Words,
    as_float,
    as_word,
    call_at,
    native,
    prefetch,
)
from kosumi.kernel.logic.vm import (
    arithmetic,
    best_first,
    bitmaps,
    cursors,
    drafts,
    exact_sum,
    looking_ahead,
    ordered_runs,
    ordering,
    ranges,
    sorting,
    stretches,
    text,
    union_find,
)
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.cursors import CURRENT_ROW, END, NEXT
from kosumi.kernel.logic.vm.records import DEPTH_SHIFT, ROW_MASK, ROW_SHIFT, TAG_MASK

INSTRUCTION = 7
FAIL = INSTRUCTION - 1
(
    HALT,
    JUMP,
    MOVE,  # a = b
    APPLY,  # a = function d of b and c, which are of kind e
    COMPARE,  # fail unless the order of a and b, of kind d, is among the bits of c
    OPEN_SCAN,  # cursor a, table b, span c
    NEXT_SCAN,  # cursor a, table b, span c, list d of (column, register) to load, least stamp e
    OPEN_KEY,  # cursor a, index b, list c of the key's registers; list d is for looking ahead
    NEXT_KEY,  # as NEXT_SCAN, with index b
    ONLY_ROW,  # as NEXT_KEY, for a primary index
    HAS_ROW,  # fail unless complete table a has the row of list b; list c is for looking ahead
    NEXT_BOUNDED,  # as NEXT_KEY, but list e has its ordered runs and its bounds
    OPEN_SORTED,  # as OPEN_KEY, with a sorted index whose column e is read first
    NEXT_SORTED,  # cursor a, list b of (column, register), keys c to meet list d on, down if e
    NARROW,  # cursor a, with keys b of kind e, to those in an order among c to the sum of list d
    SKIP,  # cursor a to its next row whose column, of summary b, is in an order among c to d
    FOLD,  # the rows of cursor a, by summary b, into state c and count d; fail unless e is reached
    ROUND_OF,  # a = the round that derived the visible row b of table c
    OPEN_RANGE,  # cursor a, list b of its arguments, which are of kind c; d is sought
    NEXT_RANGE,  # cursor a, of kind b
    TEXT,  # a = text function b of list c, or its draft if d, and fail; or go on, to ask Python
    CHECK_DEGREE,  # a = b, if that is from 0 to 1; if not, fail where c is set, and else stop
    CLEAR_SUM,  # the exact sum whose state starts at register a
    ADD_TO_SUM,  # exact sum a, float b
    ROUND_SUM,  # a = exact sum b, divided by the integer c
    UNPACK,  # list c = the fields of record b of table a; fail unless its tag is d
    EMIT,  # queue list b for table a
    ASK,  # fail unless index b has the key of list c; the request is for computed relation a
    ANSWER,  # if this pass made requests, have them answered and fail
    REMEMBER,  # add list b to table a at once
    FLUSH,  # add the queue to table a
    YIELD,  # stop with ROW
    UPDATE_INDEX,  # index a; with more than MOST_INDEXED new rows it stops, for threads to help
    REORDER,  # have the next round start from the best rows of the tables of list a, if that pays
    NEXT_ROUND,  # advance the tables of list a, and fail if none has new rows
    PACK,  # b = the record of table a with fields c, among them records d, as list e tells `_pack`
    CALL,  # have Python call the unit's function a, and fail if that gives False
    HIDE,  # the live row b of table a
    SORT,  # table a by layout b, first by degree if c, for a choice in table e; it is cleared next
    CLEAR,  # table a, which has no index but its primary
    UNITE,  # among nodes a, by row c of offers b, and fail
    COUNT_MEMBERS,  # among nodes a, with the older roots that table b has
    REPRESENTATIVE,  # a = that of row b of nodes c
    COMPILED,  # Any greater number is the address of machine code that starts here.
) = range(44)
LOOPS = (NEXT_SCAN, NEXT_KEY, NEXT_BOUNDED, NEXT_SORTED, NEXT_RANGE)

# The last two spans are alike, but with the last a pass adds no row that it could itself find.
ALL_ROWS, NEW_ROWS, OLD_ROWS, UNFINISHED_ROWS_TOO, EARLIER_PASSES_TOO = range(5)

# What came of an instruction. With those from DONE on the machine stops, and but for ROW and CALLED
# it repeats the instruction when it goes on.
HOLDS, FAILS, QUEUE_FULL, DONE, ROW, PAUSED, TABLE_FULL, INDEX_FULL, HEAP_FULL = range(9)
BUFFER_FULL, PAST_LIMIT, REQUESTS, NO_ROOM, NO_VALUE, BAD_DEGREE = range(9, 15)
CALLED, TOO_DEEP, RUNS_STALE = range(15, 18)

# The machine's own state, in the first registers. ALLOWED are the rows that it may still add.
PC, ROUND, QUEUED, REQUESTED, INCOMPLETE, ASK_AT_ONCE, EMITTED, SYMBOLS = range(8)
CODE, QUEUE, SCRATCH, REQUEST_BUFFER, REQUEST_WIDTH, STEPS, MAX_DEPTH, PAUSE_AT = range(8, 16)
# A lane runs a share of the loop whose cursor is LANE, and keeps its rows up to QUEUE_END. It sifts
# those past SIFT_FROM, and stops where it would change anything that others can see.
ALLOWED, SKIPPED, LANE, SIFT_FROM, QUEUE_END = range(16, 21)
# A recursion may break off after REPLAN_AT steps. One that RESUMES goes on from there.
REPLAN_AT, RESUMES, MOST_INDEXED, BEST_FIRST = range(21, 25)
DRAFTS = BEST_FIRST + best_first.FIELDS
FIRST_REGISTER = DRAFTS + drafts.LOG_FIELDS
MOST_REQUESTS = 2**13
BATCH = 512

STEPS_BETWEEN_PAUSES = 2_000_000  # Of a machine whose patience is counted in pauses.
_DEGREE_ROUNDING = 1e-9
_MOST_SORTED = 2**13


@native
def execute(r: Words) -> int:
    """Run from the state in the registers, and return why it stopped."""
    code: Words = r[CODE]
    pc, steps, status = r[PC], r[STEPS], HOLDS
    while status < DONE:
        at, r[STEPS] = code[pc:], steps
        if steps >= r[PAUSE_AT]:
            status = PAUSED
        elif at[0] > COMPILED:
            r[PC] = pc
            status = call_at(at[0], r)
            pc, steps = r[PC], r[STEPS]
        else:
            status = step(r, at, pc)
            if status <= FAILS or status == ROW:
                pc, steps = pc + INSTRUCTION if status == HOLDS else at[FAIL], steps + 1
        if status == QUEUE_FULL:
            status = _flush(r, r[code[pc + 1]])
    r[PC], r[STEPS] = pc, steps
    return status


def step(r: Words, at: Words, pc: int) -> int:
    operation, a, b, c = at[0], at[1], at[2], at[3]
    if operation == JUMP:
        return FAILS
    if operation == MOVE:
        r[a] = r[b]
    elif operation == APPLY:
        function, kind = at[4], at[5]
        if not arithmetic.has_value(function, kind, r[b], r[c]):
            return FAILS if r[INCOMPLETE] else NO_VALUE
        r[a] = arithmetic.apply(function, kind, r[b], r[c])
    elif operation == COMPARE:
        return _outcome(arithmetic.order(at[4], r[a], r[b]) & c != 0)
    elif operation == OPEN_SCAN:
        r[a + NEXT], r[a + END] = _first_row(r[b], c), _end_row(r[b], c)
    elif operation == NEXT_SCAN:
        return _next_in_scan(r, a, r[b], at[at[4] :], at[5])
    elif operation == OPEN_KEY:
        looking_ahead.in_index(r, r[b], at[at[4] :])
        r[a + NEXT] = h.newest_row(r[b], r, at[c + 1 :], at[c])
    elif operation == NEXT_KEY:
        return _next_with_key(r, a, r[b], c, at[at[4] :], at[5])
    elif operation == ONLY_ROW:
        return _only_row(r, a, r[b], c, at[at[4] :])
    elif operation == HAS_ROW:
        return _outcome(_has_row(r, r[a], at[b:], at[c:]))
    elif operation == NEXT_BOUNDED:
        return _next_in_bounds(r, a, r[b], c, at[at[4] :], at[at[5] :])
    elif operation == OPEN_SORTED:
        sorting.look_ahead(r, r[b], at[at[4] :], r[at[5]])
        sorting.open_group(r[a:], r[b], sorting.group_of(r[b], r, at[c + 1 :], at[c]))
    elif operation == NEXT_SORTED:
        return _next_in_sorted(r, a, at[b:], r[c], at[at[4] :], at[5])
    elif operation == NARROW:
        cursors.narrow(r, r[a:], r[b], c, at[at[4] :], at[5])
    elif operation == SKIP:
        r[a + NEXT] = stretches.first_beyond(r[b], r[a + NEXT], r[a + END], c, r[at[4]])
    elif operation == FOLD:
        if b:
            stretches.fold(r[b], r[a + NEXT], r[a + END], r[c:], r[at[4]] == 0)
        r[at[4]] += r[a + END] - r[a + NEXT]
        return _outcome(at[5] != 0 and r[at[4]] >= r[at[5]])
    elif operation == ROUND_OF:
        r[a] = h.stamp_of(r[c], r[b])
    elif operation == OPEN_RANGE:
        ranges.open_range(r[a:], r, at[b:], c, at[4])
    elif operation == NEXT_RANGE:
        if not ranges.advance(r[a:], b):
            return DONE if r[LANE] == a else FAILS
    elif operation == TEXT:
        return _text(r, a, b, at[c:], at[4])
    elif operation == CHECK_DEGREE:
        degree = as_float(r[b])
        if not -_DEGREE_ROUNDING <= degree <= 1 + _DEGREE_ROUNDING:
            return FAILS if c or r[INCOMPLETE] else BAD_DEGREE
        r[a] = as_word(min(max(degree, 0.0), 1.0))
    elif operation == CLEAR_SUM:
        exact_sum.clear(r[a:])
    elif operation == ADD_TO_SUM:
        exact_sum.add(r[a:], r[b])
    elif operation == ROUND_SUM:
        r[a] = as_word(exact_sum.quotient(r[b:], r[c]))
    elif operation == UNPACK:
        return _outcome(_unpack(r, r[a], r[b], at[c:], at[4]))
    elif operation == EMIT:
        return _emit(r, at[b:])
    elif operation == ASK:
        return _ask(r, r[b], at[c:], pc)
    elif operation == ANSWER:
        if r[REQUESTED]:
            return REQUESTS
        was_complete, r[INCOMPLETE] = not r[INCOMPLETE], 0
        return _outcome(was_complete)
    elif operation == REMEMBER:
        return HOLDS if r[INCOMPLETE] else _remember(r, r[a], at[b:])
    elif operation == FLUSH:
        return _flush(r, r[a]) if r[QUEUED] else PAST_LIMIT if r[ALLOWED] < 0 else HOLDS
    elif operation == UPDATE_INDEX:
        return HOLDS if h.extend_index(r[a], r[MOST_INDEXED]) else INDEX_FULL
    elif operation == REORDER:
        needs = best_first.reorder(r[BEST_FIRST:], r, at[a:], r[ROUND])
        return (HOLDS, HEAP_FULL, TABLE_FULL)[needs]
    elif operation == NEXT_ROUND:
        return _outcome(_next_round(r, at[a:]))
    elif operation == PACK:
        return _pack(r, r[a], b, at[c:], at[at[4] :], at[at[5] :])
    elif operation == CALL:
        return FAILS if r[INCOMPLETE] else CALLED
    elif operation == HIDE:
        _subsume(r[a], r[b])
    elif operation == SORT:
        return _sort(r[BEST_FIRST:], r[a], r[b], c, at[at[4] :], r[at[5]])
    elif operation == CLEAR:
        if r[LANE]:
            return TABLE_FULL
        h.clear(r[a])
    elif operation == UNITE:
        union_find.unite(r[a], r[b], r[c])
        return FAILS
    elif operation == COUNT_MEMBERS:
        union_find.count_members(r[a], r[b])
    elif operation == REPRESENTATIVE:
        r[a] = union_find.representative(r[c], r[b])
    else:  # Another thread may have put compiled code here since `execute` looked.
        return ROW if operation == YIELD else DONE if operation == HALT else PAUSED
    return HOLDS


def _outcome(holds: bool) -> int:
    return HOLDS if holds else FAILS


def _gather(r: Words, items: Words, target: Words) -> None:
    for i in range(items[0]):
        target[i] = r[items[1 + i]]


def _first_row(table: Words, span: int) -> int:
    return table[h.DELTA] if span == NEW_ROWS else 0


def _end_row(table: Words, span: int) -> int:
    return table[h.END if span <= NEW_ROWS else h.DELTA if span == OLD_ROWS else h.COUNT]


def _is_hidden(table: Words, row: int, least_stamp: int) -> bool:
    return table[h.HIDES] != 0 and h.stamp_of(table, row) < least_stamp


def _load_row(r: Words, cursor: int, table: Words, row: int, loads: Words) -> int:
    values = h.row_at(table, row)
    for i in range(1, loads[0], 2):
        r[loads[i + 1]] = values[loads[i]]
    r[cursor + CURRENT_ROW] = row
    return HOLDS


def _next_in_scan(r: Words, cursor: int, table: Words, loads: Words, least_stamp: int) -> int:
    row, end = r[cursor + NEXT], r[cursor + END]
    while row < end and _is_hidden(table, row, least_stamp):
        row += 1
    if row >= end:
        return DONE if r[LANE] == cursor else FAILS
    r[cursor + NEXT] = row + 1
    return _load_row(r, cursor, table, row, loads)


def _next_with_key(
    r: Words, cursor: int, index: Words, span: int, loads: Words, least_stamp: int
) -> int:
    table: Words = index[h.TABLE]
    row, first, end = r[cursor + NEXT], _first_row(table, span), _end_row(table, span)
    while row >= first and (row >= end or _is_hidden(table, row, least_stamp)):
        row = h.older_to_visit(index, row)
    if row < first:
        return FAILS
    r[cursor + NEXT] = older = h.older_to_visit(index, row)
    chain: Ints = index[h.CHAIN]
    prefetch(chain[max(older, 0) :], 0)
    prefetch(h.row_at(table, max(older, 0)), 0)
    return _load_row(r, cursor, table, row, loads)


def _next_in_bounds(
    r: Words, cursor: int, index: Words, span: int, loads: Words, how: Words
) -> int:
    table: Words = index[h.TABLE]
    first, end = _first_row(table, span), _end_row(table, span)
    if r[cursor + ordered_runs.VISITS] > 0 and r[cursor + NEXT] < end:
        r[cursor + ordered_runs.VISITS] -= 1
        return _next_with_key(r, cursor, index, span, loads, 0)
    while True:
        row = ordered_runs.next_row(r, r[cursor:], index, r[how[1]], r[how[2]], first, end)
        if row < 0:
            return RUNS_STALE if row == ordered_runs.STALE else FAILS
        if not _is_hidden(table, row, 0):
            return _load_row(r, cursor, table, row, loads)


def _only_row(r: Words, cursor: int, index: Words, span: int, loads: Words) -> int:
    table: Words = index[h.TABLE]
    row = r[cursor + NEXT]
    while row >= _end_row(table, span):
        row = h.older_row(index, row) if index[h.CHAIN] else h.NO_ROW
    if row < _first_row(table, span) or _is_hidden(table, row, 0):
        return FAILS
    return _load_row(r, cursor, table, row, loads)


def _has_row(r: Words, table: Words, row: Words, scan: Words) -> bool:
    bitmap = table[h.BITMAP :]
    if bitmap[bitmaps.BLOCKS]:
        looking_ahead.in_bitmap(r, bitmap, scan)
        return not bitmaps.lacks(bitmap, r, row[1:], row[0], False)
    looking_ahead.in_index(r, table[h.PRIMARY], scan)
    found = h.newest_row(table[h.PRIMARY], r, row[1:], row[0])
    return found != h.NO_ROW and not _is_hidden(table, found, 0)


def _next_in_sorted(
    r: Words, cursor: int, loads: Words, keys: Words, others: Words, descends: bool
) -> int:
    has_more = r[cursor + NEXT] < r[cursor + END]
    if not (cursors.meet(r, r[cursor:], keys, others) if others[0] else has_more):
        return DONE if r[LANE] == cursor else FAILS
    place = r[cursor + END] - 1 if descends else r[cursor + NEXT]
    for i in range(1, loads[0], 2):
        column: Words = r[loads[i]]
        r[loads[i + 1]] = column[place]
    r[cursor + (END if descends else NEXT)] = place if descends else place + 1
    return HOLDS


def _emit(r: Words, items: Words) -> int:
    if r[QUEUED] == BATCH:
        return QUEUE_FULL
    if not r[INCOMPLETE]:  # After a request that is open, negations and aggregates may be wrong.
        queue: Words = r[QUEUE]
        _gather(r, items, queue[r[QUEUED] * items[0] :])
        r[QUEUED] += 1
        r[EMITTED] += 1
    return FAILS


def _flush(r: Words, table: Words) -> int:
    """A lane keeps the rows, or once it sifts only those that the table lacks."""
    rows, count = r[QUEUE], r[QUEUED]
    if not r[LANE] and table[h.COUNT] + count > table[h.CAPACITY]:
        return TABLE_FULL
    if not r[LANE] or rows >= r[SIFT_FROM]:
        count = h.insert(table, rows, count, h.SIFT if r[LANE] else r[ROUND])
    if count == h.STUCK:
        return TABLE_FULL
    r[QUEUED] = 0
    if r[LANE]:
        r[QUEUE] += 8 * table[h.WIDTH] * count
        return BUFFER_FULL if r[QUEUE] >= r[QUEUE_END] else HOLDS
    r[ALLOWED] -= count
    return PAST_LIMIT if r[ALLOWED] < 0 else HOLDS


def _ask(r: Words, index: Words, key: Words, pc: int) -> int:
    if h.newest_row(index, r, key[1:], key[0]) != h.NO_ROW:
        return HOLDS
    used = r[REQUESTED]
    if r[LANE] or used == MOST_REQUESTS:
        return REQUESTS
    requests: Words = r[REQUEST_BUFFER]
    request = requests[used * r[REQUEST_WIDTH] :]
    request[0] = pc  # The key follows.
    _gather(r, key, request[1:])
    r[REQUESTED] = used + 1
    if r[ASK_AT_ONCE]:
        return REQUESTS
    r[INCOMPLETE] = 1
    return FAILS


def _remember(r: Words, table: Words, items: Words) -> int:
    if r[LANE] or table[h.COUNT] == table[h.CAPACITY]:
        return TABLE_FULL
    _gather(r, items, r[SCRATCH])
    h.add_row(table, r[SCRATCH], 0, items[0], False)
    table[h.END] = table[h.COUNT]
    return HOLDS


def _next_round(r: Words, tables: Words) -> bool:
    has_new = False
    for i in range(tables[0]):
        table: Words = r[tables[1 + i]]
        for row in range(table[h.END], table[h.COUNT] if table[h.KEEPS] else 0):
            soon = h.older_row(table[h.PRIMARY], min(row + 4 * h.AHEAD, table[h.COUNT] - 1))
            stamps: Ints = table[h.STAMPS]
            prefetch(stamps[soon:], 0)
            beaten = h.older_row(table[h.PRIMARY], row)
            if beaten != h.NO_ROW:
                h.hide(table, beaten)
        has_new |= table[h.COUNT] > table[h.END]
        table[h.DELTA], table[h.END] = table[h.END], table[h.COUNT]
    r[ROUND] += 1
    return has_new


def _subsume(table: Words, row: int) -> None:
    index: Words = table[h.PRIMARY]
    h.hide(table, row)
    table[h.SUBSUMED] += 1
    table[h.HIDES] |= 0 if index[h.CHAIN] else h.UNLINKS


def _sort(
    state: Words, table: Words, layout: Words, by_degree: bool, domains: Words, chosen: Words
) -> int:
    """It borrows the heap. Rows that must lose on one of the `domains` may go past the END.

    It fails unless the rest are so many that Python is to sort the table.
    """
    count, width = table[h.COUNT], table[h.WIDTH]
    if count > _MOST_SORTED and not (by_degree or ordering.has_many_rivals(table, domains)):
        return HOLDS
    if count * (width + 1) > best_first.ENTRY * state[best_first.HEAP_ROOM]:
        return HEAP_FULL
    numbers: Words = state[best_first.HEAP]
    rows: Words = table[h.ROWS]
    for row in range(count):
        numbers[row] = row
    if domains[0] and chosen[h.COUNT] == chosen[h.END]:  # No other rule has chosen in this round.
        table[h.END] = ordering.without_losers(layout, rows, numbers, count, domains)
    if table[h.END] > _MOST_SORTED and not by_degree:
        table[h.END] = count
        return HOLDS
    ordering.sort(layout, rows, numbers, numbers[count:], table[h.END], 1, by_degree)
    for i in range(count * width):
        numbers[count + i] = rows[i]
    for row in range(count):
        for column in range(width):
            rows[row * width + column] = numbers[count + numbers[row] * width + column]
    return FAILS


def _text(r: Words, target: int, function: int, items: Words, may_draft: bool) -> int:
    log = r[DRAFTS:]
    if log[drafts.NEXT] > log[drafts.END]:
        return BUFFER_FULL
    outcome = text.apply(r[SYMBOLS], function, r, items, r[target:], log[drafts.NEXT])
    if outcome != text.NEEDS_ROOM:
        return _outcome(outcome == text.UNUSUAL)
    if not (may_draft and r[LANE]):
        return NO_ROOM
    drafts.keep(log, r, target, 0)
    return FAILS


def _pack(r: Words, table: Words, target: int, items: Words, nested: Words, how: Words) -> int:
    """`how` lists the tag, whether a draft will do, and a list of the fields that may be drafts."""
    depth, log, row = 1, r[DRAFTS:], h.NO_ROW
    for i in range(nested[0]):
        depth = max(depth, 1 + (drafts.word_of(r[nested[1 + i]]) >> DEPTH_SHIFT))
    if depth > r[MAX_DEPTH]:
        return TOO_DEEP
    word, has_drafts = depth << DEPTH_SHIFT | how[1], False
    for i in range(how[3]):
        has_drafts |= r[items[1 + how[4 + i]]] < 0
    if not has_drafts:
        row = h.newest_row(table[h.PRIMARY], r, items[1:], items[0])
    if row == h.NO_ROW and how[2] and r[LANE]:
        if log[drafts.NEXT] > log[drafts.END]:
            return BUFFER_FULL
        drafts.begin_record(log[drafts.NEXT], table, r, items, how[3:])
        drafts.keep(log, r, target, word)
        return HOLDS
    if row == h.NO_ROW:
        row = table[h.COUNT]
        if _remember(r, table, items) != HOLDS:
            return TABLE_FULL
        r[ALLOWED] -= 1
    r[target] = word | (row + 1) << ROW_SHIFT
    return HOLDS


def _unpack(r: Words, table: Words, word: int, items: Words, tag: int) -> bool:
    """COUNT is no bound here, since a lane may find a record before its commit has counted it."""
    row = (word >> ROW_SHIFT & ROW_MASK) - 1
    if word & TAG_MASK != tag or not 0 <= row < table[h.CAPACITY]:
        return False
    for i in range(items[0]):
        r[items[1 + i]] = h.row_at(table, row)[i]
    return True
