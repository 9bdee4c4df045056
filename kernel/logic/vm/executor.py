"""The one compiled function that runs every program, so that editing a rule compiles nothing.

It is a register machine with backtracking. An instruction is [operation, a, b, c, d, e, fail]: a
loop's NEXT gives one row each time that it is reached, and whatever fails jumps to `fail`, which
is the NEXT of the loop around it. All state is in memory, so the machine can stop at any
instruction for what only Python can do, and be called again to go on.

Operands that name a table, an index or a value are register numbers. A *list* operand is an
offset into the code, where a length precedes the items.
"""

from kosumi.base.native import as_float, as_word, native
from kosumi.kernel.logic.vm import arithmetic, exact_sum
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.memory import WORD, get, get32, put
from kosumi.kernel.logic.vm.records import DEPTH_SHIFT, ROW_MASK, ROW_SHIFT, TAG_MASK

INSTRUCTION = 7
(
    HALT,
    JUMP,
    MOVE,  # a = b
    APPLY,  # a = function d of b and c, which are of kind e
    COMPARE,  # fail unless the order of a and b, of kind d, is among the bits of c
    OPEN_SCAN,  # cursor a, table b, span c
    NEXT_SCAN,  # cursor a, table b, span c, list d of (column, register) to load, least stamp e
    OPEN_KEY,  # cursor a, index b, list c of the key's registers
    NEXT_KEY,  # as NEXT_SCAN, with index b
    ROUND_OF,  # a = the round that derived the visible row b of table c
    NEXT_RANGE,  # a = the next value of the range whose state starts at register b, of kind c
    RANK,  # a = the place of symbol b in byte order
    CHECK_DEGREE,  # a = b, if that is from 0 to 1; if not, fail where c is set, and else stop
    CLEAR_SUM,  # the exact sum whose state starts at register a
    ADD_TO_SUM,  # exact sum a, float b
    ROUND_SUM,  # a = exact sum b, divided by the integer c
    ASK,  # fail unless index b has the key of list c; the request is for computed relation a
    ANSWER,  # if this pass made requests, have them answered and fail
    REMEMBER,  # add list b to table a at once
    EMIT,  # queue list b for table a
    FLUSH,  # add the queue to table a
    YIELD,  # stop with ROW
    UPDATE_INDEX,  # index a
    NEXT_ROUND,  # advance the tables of list a, and fail if none has new rows
    PACK,  # b = the record of table a with the fields of list c and tag e; list d are records
    UNPACK,  # list c = the fields of record b of table a; fail unless its tag is d
    CALL,  # have Python call the unit's function a, and fail if that gives False
    HIDE,  # the live row b of table a
) = range(28)

ALL_ROWS, NEW_ROWS, OLD_ROWS, UNFINISHED_ROWS_TOO = range(4)

# Why the machine stopped. Those after PAUSED, but for CALLED, repeat their instruction.
DONE, ROW, PAUSED, TABLE_FULL, INDEX_FULL, REQUESTS, NO_RANKS, NO_VALUE, BAD_DEGREE = range(9)
CALLED, TOO_DEEP = range(9, 11)

# The machine's own state, in the first registers.
PC, ROUND, QUEUED, REQUESTED, INCOMPLETE, ASK_AT_ONCE, RANKED, EMITTED = range(8)
CODE, QUEUE, SCRATCH, REQUEST_BUFFER, RANKS, STEPS, MAX_DEPTH, FIRST_REGISTER = range(8, 16)
REQUEST_WORDS = 2**15

# A cursor is two registers: the next row to try, and the row last given.
CURRENT_ROW = 1
# A range's state, counted from its first register.
RANGE_NEXT, RANGE_END, RANGE_STEP, RANGE_PHASE, RANGE_FIELDS = range(5)
RANGE_NEW, RANGE_NEW_WITH_STEP, _RANGE_UP, _RANGE_DOWN, _RANGE_OVER = range(5)

STEPS_BETWEEN_PAUSES = 2_000_000
_DEGREE_ROUNDING = 1e-9


def _gather(registers: int, items: int, target: int) -> None:
    for i in range(get(items, 0)):
        put(target, i, get(registers, get(items, 1 + i)))


def _load_row(registers: int, cursor: int, table: int, row: int, items: int) -> None:
    values = h.row_address(table, row)
    for i in range(1, get(items, 0), 2):
        put(registers, get(items, i + 1), get(values, get(items, i)))
    put(registers, cursor + CURRENT_ROW, row)


def _first_row(table: int, span: int) -> int:
    return get(table, h.DELTA) if span == NEW_ROWS else 0


def _end_row(table: int, span: int) -> int:
    return get(table, h.END if span <= NEW_ROWS else h.DELTA if span == OLD_ROWS else h.COUNT)


def _is_hidden(table: int, row: int, least_stamp: int) -> bool:
    return get(table, h.HIDES) != 0 and get32(get(table, h.STAMPS), row) < least_stamp


def _older_row(index: int, row: int) -> int:
    chain = get(index, h.CHAIN)
    return get32(chain, row) if chain else h.NO_ROW


def _next_in_range(state: int, kind: int) -> bool:
    """Move RANGE_NEXT to the range's next value, if it has one."""
    value, end, step = get(state, RANGE_NEXT), get(state, RANGE_END), get(state, RANGE_STEP)
    phase = get(state, RANGE_PHASE)
    if phase == RANGE_NEW:
        down = arithmetic.order(kind, value, end) == arithmetic.GREATER
        step = -1 if down else 1
        put(state, RANGE_STEP, as_word(step) if kind == arithmetic.FLOAT_KIND else step)
        phase = _RANGE_DOWN if down else _RANGE_UP
    elif phase == RANGE_NEW_WITH_STEP:
        direction = arithmetic.order(kind, step, 0)
        if direction == arithmetic.EQUAL:
            put(state, RANGE_PHASE, _RANGE_OVER)
            return arithmetic.order(kind, value, end) != arithmetic.EQUAL
        phase = _RANGE_DOWN if direction == arithmetic.LESS else _RANGE_UP
    elif phase != _RANGE_OVER:
        before, value = value, arithmetic.apply(arithmetic.ADD, kind, value, step)
        onward = arithmetic.LESS if phase == _RANGE_UP else arithmetic.GREATER
        if arithmetic.order(kind, before, value) != onward:  # It overflowed, or stood still.
            return False
        put(state, RANGE_NEXT, value)
    put(state, RANGE_PHASE, phase)
    onward = arithmetic.LESS if phase == _RANGE_UP else arithmetic.GREATER
    return phase != _RANGE_OVER and arithmetic.order(kind, value, end) == onward


def _flush(r: int, table: int) -> bool:
    if get(table, h.COUNT) + get(r, QUEUED) > get(table, h.CAPACITY):
        return False
    h.insert(table, get(r, QUEUE), get(r, QUEUED), get(r, ROUND), get(r, SCRATCH))
    put(r, QUEUED, 0)
    return True


def _pack(r: int, at: int) -> int:
    """Returns PAUSED if the machine can go on."""
    code, table, fields = get(r, CODE), get(r, get(at, 1)), get(r, SCRATCH) + WORD
    depth, nested = 1, code + WORD * get(at, 4)
    for i in range(get(nested, 0)):
        depth = max(depth, 1 + (get(r, get(nested, 1 + i)) >> DEPTH_SHIFT))
    if depth > get(r, MAX_DEPTH):
        return TOO_DEEP
    _gather(r, code + WORD * get(at, 3), fields)
    row = h.newest_row(get(table, h.PRIMARY), fields)
    if row == h.NO_ROW:
        row = get(table, h.COUNT)
        if row == get(table, h.CAPACITY):
            return TABLE_FULL
        h.insert(table, fields, 1, 0, get(r, SCRATCH))
        put(table, h.END, row + 1)
    put(r, get(at, 2), depth << DEPTH_SHIFT | (row + 1) << ROW_SHIFT | get(at, 5))
    return PAUSED


def _unpack(r: int, table: int, word: int, items: int, tag: int) -> bool:
    row = (word >> ROW_SHIFT & ROW_MASK) - 1
    if word & TAG_MASK != tag or not 0 <= row < get(table, h.COUNT):
        return False
    for i in range(get(items, 0)):
        put(r, get(items, 1 + i), get(h.row_address(table, row), i))
    return True


@native
def execute(r: int) -> int:
    """Run from the state in the registers at address `r`, and return why it stopped."""
    code, scratch, pc = get(r, CODE), get(r, SCRATCH), get(r, PC)
    status, steps = PAUSED, 0
    while steps < STEPS_BETWEEN_PAUSES:
        steps += 1
        at = code + WORD * pc
        operation, a, b, c = get(at, 0), get(at, 1), get(at, 2), get(at, 3)
        holds = True
        if operation == NEXT_KEY:
            index, row = get(r, b), get(r, a)
            table = get(index, h.TABLE)
            first, end = _first_row(table, c), _end_row(table, c)
            while row >= first and (row >= end or _is_hidden(table, row, get(at, 5))):
                row = _older_row(index, row)
            holds = row >= first
            if holds:
                put(r, a, _older_row(index, row))
                _load_row(r, a, table, row, code + WORD * get(at, 4))
        elif operation == EMIT:
            table = get(r, a)
            if get(r, QUEUED) == h.BATCH and not _flush(r, table):
                status = TABLE_FULL
                break
            # After a request that is still open, negations and aggregates may be wrong.
            if not get(r, INCOMPLETE):
                place = get(r, QUEUE) + WORD * get(r, QUEUED) * get(table, h.WIDTH)
                _gather(r, code + WORD * b, place)
                put(r, QUEUED, get(r, QUEUED) + 1)
                put(r, EMITTED, get(r, EMITTED) + 1)
            holds = False
        elif operation == NEXT_SCAN:
            table, row = get(r, b), get(r, a)
            end = _end_row(table, c)
            while row < end and _is_hidden(table, row, get(at, 5)):
                row += 1
            holds = row < end
            if holds:
                put(r, a, row + 1)
                _load_row(r, a, table, row, code + WORD * get(at, 4))
        elif operation == OPEN_KEY:
            _gather(r, code + WORD * c, scratch)
            put(r, a, h.newest_row(get(r, b), scratch))
        elif operation == OPEN_SCAN:
            put(r, a, _first_row(get(r, b), c))
        elif operation == COMPARE:
            holds = arithmetic.order(get(at, 4), get(r, a), get(r, b)) & c != 0
        elif operation == APPLY:
            function, kind = get(at, 4), get(at, 5)
            if kind == arithmetic.FLOAT_KIND:
                may_stop = arithmetic.TO_NUMBER <= function <= arithmetic.TO_UNSIGNED
            else:
                may_stop = arithmetic.DIVIDE <= function <= arithmetic.POWER and get(r, c) <= 0
            holds = not may_stop or arithmetic.has_value(function, kind, get(r, b), get(r, c))
            if holds:
                put(r, a, arithmetic.apply(function, kind, get(r, b), get(r, c)))
            elif not get(r, INCOMPLETE):
                status = NO_VALUE
                break
        elif operation == MOVE:
            put(r, a, get(r, b))
        elif operation == JUMP:
            holds = False
        elif operation == UNPACK:
            holds = _unpack(r, get(r, a), get(r, b), code + WORD * c, get(at, 4))
        elif operation == PACK:
            status = _pack(r, at)
            if status != PAUSED:
                break
        elif operation == HIDE:
            h.hide(get(r, a), get(r, b))
        elif operation == CALL:
            holds = False
            if not get(r, INCOMPLETE):
                status = CALLED
                break
        elif operation == ROUND_OF:
            put(r, a, get32(get(get(r, c), h.STAMPS), get(r, b)))
        elif operation == NEXT_RANGE:
            holds = _next_in_range(r + WORD * b, c)
            put(r, a, get(r, b + RANGE_NEXT))
        elif operation == RANK:
            if get(r, b) >= get(r, RANKED):
                status = NO_RANKS
                break
            put(r, a, get(get(r, RANKS), get(r, b)))
        elif operation == CHECK_DEGREE:
            degree = as_float(get(r, b))
            holds = -_DEGREE_ROUNDING <= degree <= 1 + _DEGREE_ROUNDING
            if not (holds or c or get(r, INCOMPLETE)):
                status = BAD_DEGREE
                break
            put(r, a, as_word(min(max(degree, 0.0), 1.0)))
        elif operation == CLEAR_SUM:
            exact_sum.clear(r + WORD * a)
        elif operation == ADD_TO_SUM:
            exact_sum.add(r + WORD * a, get(r, b))
        elif operation == ROUND_SUM:
            put(r, a, as_word(exact_sum.quotient(r + WORD * b, get(r, c))))
        elif operation == ASK:
            _gather(r, code + WORD * c, scratch)
            holds = h.newest_row(get(r, b), scratch) != h.NO_ROW
            if not holds:
                # A request is its instruction's place, then the key.
                used, width = get(r, REQUESTED), get(code, c)
                if used + 1 + width > REQUEST_WORDS:
                    status = REQUESTS
                    break
                put(get(r, REQUEST_BUFFER), used, pc)
                _gather(r, code + WORD * c, get(r, REQUEST_BUFFER) + WORD * (used + 1))
                put(r, REQUESTED, used + 1 + width)
                if get(r, ASK_AT_ONCE):
                    status = REQUESTS
                    break
                put(r, INCOMPLETE, 1)
        elif operation == ANSWER:
            if get(r, REQUESTED):
                status = REQUESTS
                break
            holds = not get(r, INCOMPLETE)
            put(r, INCOMPLETE, 0)
        elif operation == REMEMBER:
            table = get(r, a)
            if get(table, h.COUNT) == get(table, h.CAPACITY):
                status = TABLE_FULL
                break
            if not get(r, INCOMPLETE):
                _gather(r, code + WORD * b, scratch + WORD)
                h.insert(table, scratch + WORD, 1, get(r, ROUND), scratch)
                put(table, h.END, get(table, h.COUNT))
        elif operation == FLUSH:
            if not _flush(r, get(r, a)):
                status = TABLE_FULL
                break
        elif operation == UPDATE_INDEX:
            if not h.extend_index(get(r, a), scratch):
                status = INDEX_FULL
                break
        elif operation == NEXT_ROUND:
            holds = False
            for i in range(get(code, a)):
                table = get(r, get(code, a + 1 + i))
                holds |= get(table, h.COUNT) > get(table, h.END)
                put(table, h.DELTA, get(table, h.END))
                put(table, h.END, get(table, h.COUNT))
            put(r, ROUND, get(r, ROUND) + 1)
        elif operation == YIELD:
            pc, status = get(at, 6), ROW
            break
        else:
            status = DONE
            break
        pc = pc + INSTRUCTION if holds else get(at, 6)
    put(r, PC, pc)
    put(r, STEPS, get(r, STEPS) + steps)
    return status
