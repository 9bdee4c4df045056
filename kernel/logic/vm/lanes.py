"""One loop of a pass on several threads, with the very result of one thread.

The loop's remaining rows are cut into stretches. A lane is a copy of the machine that runs one
stretch, and keeps the rows that it emits. Lanes are committed to the table strictly in their order,
by one thread at a time, while the others go on. So the table gets the same rows in the same order,
and of several errors the first is met.

A lane may *sift* out the rows that the table has already. That shortens its commit, but the rest
are looked up twice. So it does only if commits are falling behind, or its buffer is half full.

A lane adds no symbol or record itself: `drafts.py` has what it does instead.

All of this is compiled code, so a loop of some tens of microseconds is worth sharing. Lanes are
short, and a thread commits its own if it can, since what a lane looked up is still in its cache.
"""

# mypy: disable-error-code="empty-body, no-any-return"
from kosumi.base.native import Words, call_at, intrinsic, native, read_shared, write_shared
from kosumi.kernel.logic.vm import drafts
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm import team as t
from kosumi.kernel.logic.vm.cursors import END, NEXT
from kosumi.kernel.logic.vm.memory import HUGE_PAGE, LINE, WORD, touch_pages

# A pass: the register of its table, a list of the columns that may be DRAFTED, and its LOOPS, which
# are counted and then follow.
TABLE_REGISTER, DRAFTED, ALONE_UNTIL, SETBACK, LOOPS, PASS_FIELDS = range(6)
LOOP_HEAD, LOOP_CURSOR, LOOP_SEEN_AT, LOOP_FIELDS = range(4)

# A lane's fields. Its registers follow them, then its buffer, and last its log of drafts.
_IS_OPEN, _IS_BUSY, _OWNER, _STATUS, _FOLLOWER, _START, _TURNS, _SIFTS = range(8)
LANE_FIELDS = 2 * LINE
_NEW = -1

_WORTH_SHARING, _WORTH_A_TURN = 8, 256  # In glances.
_MOST_SETBACK, _BACKLOG = 64, 6  # In lanes.
_ROWS_TO_TOUCH = 2**12


@native
def lead(team: Words) -> int:
    """As `execute`. After PAUSED, a loop may still be running on the other threads."""
    status = _lead(team, team[t.MACHINE])
    if status != x.PAUSED:  # Python may move the memory that a helper is touching.
        t.wait_until_zero(team, t.IS_TOUCHING)
    return status


def _lead(team: Words, r: Words) -> int:
    while True:
        changes, state = read_shared(team[t.CHANGES :]), read_shared(team[t.STATE :])
        if state == t.ALONE:
            status = _go_alone(team, r)
            if status != x.HOLDS:
                return status
        elif state != t.SHARING:
            t.wait_until_zero(team, t.BUSY)
            if state == t.NEEDS_ROOM:
                return t.NEEDS_GROWTH
            _end_loop(team, r)
            if r[x.ALLOWED] < 0:
                return x.PAST_LIMIT
        elif r[x.STEPS] + read_shared(team[t.WORKED :]) - team[t.REPORTED] >= r[x.PAUSE_AT]:
            team[t.REPORTED] += r[x.PAUSE_AT] - r[x.STEPS]
            _want_threads(team, team[t.WANTED], read_shared(team[t.WORKED :]))
            return x.PAUSED
        elif not _work(team, 0):
            t.wait_for_change(team, changes, 0)


@native
def assist(team: Words, thread: int) -> None:
    t.count_helper(team, 1)
    idle = 0
    while idle < team[t.SPINS] + t.HELPERS_PATIENCE:
        changes, state = read_shared(team[t.CHANGES :]), read_shared(team[t.STATE :])
        if state == t.DISMISSED:
            break
        if state == t.ALONE:
            has_worked = t.update_next_index(team)
        else:
            has_worked = thread < read_shared(team[t.WANTED :]) and _work(team, thread)
        idle = 0 if has_worked else t.wait_for_change(team, changes, idle)
    t.count_helper(team, -1)


def _go_alone(team: Words, r: Words) -> int:
    """For a moment. HOLDS if the leader may go on."""
    due, r[x.PAUSE_AT] = r[x.PAUSE_AT], min(r[x.PAUSE_AT], r[x.STEPS] + team[t.GAZE])
    status = call_at(team[t.EXECUTE], r)
    r[x.PAUSE_AT] = due
    passes: Words = team[t.PASSES]
    if status == x.INDEX_FULL:
        return x.HOLDS if t.update_indexes(team, r) else status
    if status != x.PAUSED or r[x.STEPS] >= due:
        return status
    if not passes[r[x.PC] // x.INSTRUCTION]:
        return t.NEEDS_PASS
    if not _glance(team, r, passes[r[x.PC] // x.INSTRUCTION]):
        team[t.GAZE] = min(team[t.GAZE] + team[t.GLANCE_STEPS] // 8, 8 * team[t.GLANCE_STEPS])
        return x.HOLDS
    team[t.GAZE] = team[t.GLANCE_STEPS]
    return t.NEEDS_HELP if read_shared(team[t.HELPERS :]) < team[t.WANTED] - 1 else x.HOLDS


# A loop's start and end.


def _glance(team: Words, r: Words, current: Words) -> bool:
    """Share a loop of the pass that the machine is in, if much is left of it."""
    was_here = team[t.SEEN_PASS] == current and team[t.SEEN_ROUND] == r[x.ROUND]
    team[t.SEEN_PASS], team[t.SEEN_ROUND] = current, r[x.ROUND]
    chosen: Words = 0
    turns, is_in_same_turn = 0, int(was_here and r[x.STEPS] >= current[ALONE_UNTIL])
    for i in range(current[LOOPS]):
        loop = current[PASS_FIELDS + LOOP_FIELDS * i :]
        cursor = r[loop[LOOP_CURSOR] :]
        moved, loop[LOOP_SEEN_AT] = cursor[NEXT] - loop[LOOP_SEEN_AT], cursor[NEXT]
        # A loop within one turn of another is taken only if that turn is long.
        least = _WORTH_A_TURN * max(moved, 1) if chosen else max(_WORTH_SHARING * moved, 2)
        is_inside = is_in_same_turn and moved >= 0 and loop[LOOP_HEAD] <= r[x.PC]
        if is_inside and cursor[END] - cursor[NEXT] >= least and (moved or not chosen):
            chosen, turns = loop, max(moved, 1)
        is_in_same_turn &= moved == 0
    if chosen:
        _start_loop(team, r, current, chosen, turns)
    return chosen != 0


def _start_loop(team: Words, r: Words, current: Words, loop: Words, turns: int) -> None:
    """The first lane finishes the machine's own turn, and has what was in its queue."""
    cursor, lane = r[loop[LOOP_CURSOR] :], _lane(team, 0, 0)
    table: Words = r[current[TABLE_REGISTER]]
    t.lock(team)
    team[t.PASS], team[t.HEAD], team[t.CURSOR] = current, loop[LOOP_HEAD], loop[LOOP_CURSOR]
    team[t.TABLE], team[t.MOST_ROWS] = table, table[h.COUNT] + r[x.ALLOWED]
    team[t.NEXT_TURN], team[t.LAST_TURN] = cursor[NEXT], cursor[END]
    _want_threads(team, 0, min((cursor[END] - cursor[NEXT]) // turns, 2**32) * team[t.GAZE])
    team[t.TURNS], team[t.FEWEST_TURNS], team[t.FIRST] = 2 * turns, turns, 0
    team[t.WORKED] = team[t.REPORTED] = team[t.STEPS] = team[t.EMITTED] = team[t.SKIPPED] = 0
    _open(team, lane, 0, turns)
    _prepare(team, lane)
    own = lane[LANE_FIELDS:]
    own[x.PC], own[x.QUEUED], lane[_STATUS] = r[x.PC], r[x.QUEUED], x.PAUSED
    _copy(r[x.QUEUE], own[x.QUEUE], r[x.QUEUED] * table[h.WIDTH])
    r[x.PC], r[x.QUEUED] = team[t.HEAD], 0
    write_shared(team[t.STATE :], t.SHARING)
    t.announce(team)


def _want_threads(team: Words, least: int, steps: int) -> None:
    write_shared(
        team[t.WANTED :], min(max(2 + steps // team[t.LANE_STEPS], least), team[t.THREADS])
    )


def _end_loop(team: Words, r: Words) -> None:
    """Leaves the machine at the loop's end, or else where a lane had to stop."""
    lane: Words = team[t.FIRST]
    table: Words = team[t.TABLE]
    current: Words = team[t.PASS]
    r[x.STEPS], r[x.PAUSE_AT] = r[x.STEPS] + team[t.STEPS], r[x.PAUSE_AT] + team[t.REPORTED]
    r[x.EMITTED], r[x.SKIPPED] = r[x.EMITTED] + team[t.EMITTED], r[x.SKIPPED] | team[t.SKIPPED]
    r[x.ALLOWED], r[team[t.CURSOR] + NEXT] = team[t.MOST_ROWS] - table[h.COUNT], team[t.LAST_TURN]
    if lane:
        own = lane[LANE_FIELDS:]
        _copy(own[x.FIRST_REGISTER :], r[x.FIRST_REGISTER :], team[t.REGISTERS] - x.FIRST_REGISTER)
        r[x.PC], r[team[t.CURSOR] + END] = own[x.PC], team[t.LAST_TURN]
        # Work was thrown away. Each time that happens early, the pass goes on alone for longer.
        longer = min(2 * current[SETBACK] + team[t.LANE_STEPS], _MOST_SETBACK * team[t.LANE_STEPS])
        current[SETBACK] = longer if team[t.STEPS] < 2 * team[t.LANE_STEPS] else 0
        current[ALONE_UNTIL] = r[x.STEPS] + current[SETBACK]
    while lane:
        lane[_IS_OPEN], lane = False, _follower(lane)
    team[t.SEEN_PASS] = 0
    write_shared(team[t.STATE :], t.ALONE)


def _copy(source: Words, target: Words, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


# Lanes.


def _lane(team: Words, thread: int, number: int) -> Words:
    lanes: Words = team[t.LANES]
    return lanes[(thread * team[t.LANES_EACH] + number) * team[t.LANE_SIZE] :]


def _follower(lane: Words) -> Words:
    return lane[_FOLLOWER]


def _buffer(team: Words, lane: Words) -> Words:
    return lane[LANE_FIELDS + team[t.REGISTERS] :]


def _open(team: Words, lane: Words, thread: int, turns: int) -> None:
    turns = min(turns, team[t.LAST_TURN] - team[t.NEXT_TURN])
    lane[_IS_OPEN], lane[_OWNER], lane[_STATUS], lane[_FOLLOWER] = True, thread, _NEW, 0
    lane[_START], lane[_TURNS], team[t.NEXT_TURN] = (
        team[t.NEXT_TURN],
        turns,
        team[t.NEXT_TURN] + turns,
    )
    if team[t.FIRST]:
        last: Words = team[t.LAST]
        last[_FOLLOWER] = lane
    else:
        team[t.FIRST], team[t.OPEN] = lane, 0
    lane[_SIFTS] = team[t.OPEN] >= _BACKLOG
    team[t.LAST], team[t.OPEN] = lane, team[t.OPEN] + 1


def _prepare(team: Words, lane: Words) -> None:
    r, cursor, buffer = lane[LANE_FIELDS:], team[t.CURSOR], _buffer(team, lane)
    _copy(team[t.MACHINE], r, team[t.REGISTERS])
    r[x.PC], r[x.LANE], r[x.STEPS], r[x.EMITTED], r[x.QUEUED] = team[t.HEAD], cursor, 0, 0, 0
    r[x.QUEUE], r[x.QUEUE_END] = buffer, buffer[team[t.BUFFER_SIZE] :]
    _empty_log(team, lane)
    r[x.SIFT_FROM] = buffer[0 if lane[_SIFTS] else team[t.BUFFER_SIZE] // 2 :]
    r[cursor + NEXT], r[cursor + END] = lane[_START], lane[_START] + lane[_TURNS]


def _empty_log(team: Words, lane: Words) -> None:
    log, start = lane[LANE_FIELDS + x.DRAFTS :], lane[team[t.LOG_AT] :]
    log[drafts.NEXT] = log[drafts.SETTLED] = start
    log[drafts.END], log[drafts.RECORDS] = start[team[t.BUFFER_SIZE] :], 0


def _ready(team: Words, thread: int, takes_any: bool) -> Words:
    """The first lane that can run or be committed."""
    lane: Words = team[t.FIRST]
    while lane:
        can_go = not lane[_IS_BUSY] and (lane[_STATUS] == x.PAUSED or lane == team[t.FIRST])
        if can_go and (takes_any or lane[_OWNER] == thread):
            break
        lane = _follower(lane)
    return lane


def _choose(team: Words, thread: int) -> Words:
    lane, left = _ready(team, thread, False), team[t.LAST_TURN] - team[t.NEXT_TURN]
    if lane:
        return lane
    for number in range(team[t.LANES_EACH] if left else 0):
        lane = _lane(team, thread, number)
        if not lane[_IS_OPEN]:
            # Toward the end lanes are shorter, so that the threads finish together.
            last = max(left // (2 * team[t.WANTED]), team[t.FEWEST_TURNS])
            _open(team, lane, thread, min(team[t.TURNS], last))
            return lane
    return _ready(team, thread, True)


def _work(team: Words, thread: int) -> bool:
    """Run a lane for a while, commit one, or prepare memory. False if there is nothing to do."""
    lane: Words = 0
    start = end = 0
    t.lock(team)
    table: Words = team[t.TABLE]
    if team[t.STATE] == t.SHARING:
        start, end = max(table[h.TOUCHED], table[h.COUNT]), _rows_soon(table)
        # This may outlast the loop, so the leader keeps free. A second helper would likely wait
        # for the same huge page, and have another one cleared.
        if thread and end >= start + _ROWS_TO_TOUCH and not team[t.IS_TOUCHING]:
            table[h.TOUCHED], team[t.IS_TOUCHING] = end, True
        else:
            lane, end = _choose(team, thread), 0
    if lane:
        lane[_IS_BUSY], team[t.BUSY] = True, team[t.BUSY] + 1
    t.unlock(team)
    if end:
        _touch_rows(table, start, end)
        write_shared(team[t.IS_TOUCHING :], False)
    elif lane:
        if lane[_STATUS] in (_NEW, x.PAUSED):
            _advance(team, lane)
        else:
            _commit(team, lane)
        lane[_IS_BUSY] = False
        write_shared(team[t.BUSY :], team[t.BUSY] - 1)
        t.announce(team)
    return bool(lane or end)


def _rows_soon(table: Words) -> int:
    ahead = min(HUGE_PAGE // (WORD * table[h.WIDTH]), table[h.COUNT] // 2)
    return min(table[h.COUNT] + ahead, table[h.CAPACITY])


def _touch_rows(table: Words, start: int, end: int) -> None:
    """Fresh memory is slow to get, and in a commit every thread would wait for it."""
    index: Words = table[h.PRIMARY]
    touch_pages(table[h.ROWS], WORD * table[h.WIDTH] * start, WORD * table[h.WIDTH] * end)
    touch_pages(table[h.STAMPS], 4 * start, 4 * end)
    if index[h.CHAIN]:
        touch_pages(index[h.CHAIN], 4 * start, 4 * end)


def _advance(team: Words, lane: Words) -> None:
    """It ends with the lock held."""
    r = lane[LANE_FIELDS:]
    if lane[_STATUS] == _NEW:
        _prepare(team, lane)
    before, r[x.PAUSE_AT] = r[x.STEPS], r[x.STEPS] + 2 * team[t.LANE_STEPS]
    status = call_at(team[t.EXECUTE], r)
    t.lock(team)
    lane[_STATUS], team[t.WORKED] = status, team[t.WORKED] + r[x.STEPS] - before
    done = r[team[t.CURSOR] + NEXT] - lane[_START]
    team[t.TURNS] = max(min(done * team[t.LANE_STEPS] // max(r[x.STEPS], 1), 2 * team[t.TURNS]), 1)


@intrinsic("%new = call i64 %code(ptr %table, ptr %rows, i64 %count, i64 %stamp)", "ret i64 %new")
def _insert(code: Words, table: Words, rows: Words, count: int, stamp: int) -> int:
    """Calls `hashing.insert` where it is, since a copy would take long to compile."""


@intrinsic("%full = call i64 %code(ptr %log, ptr %r, ptr %store)", "ret i64 %full")
def _settle(code: Words, log: Words, r: Words, store: Words) -> int:
    """Calls `drafts.settle` where it is."""


def _add_rows(team: Words, lane: Words, count: int) -> int:
    """With the values that they draft. Returns 0, or else the address of what must grow first."""
    table: Words = team[t.TABLE]
    current: Words = team[t.PASS]
    r, rows, log = lane[LANE_FIELDS:], _buffer(team, lane), lane[LANE_FIELDS + x.DRAFTS :]
    if log[drafts.SETTLED] != log[drafts.NEXT]:
        full = _settle(team[t.SETTLE], log, r, r[x.SYMBOLS])
        if full:
            return full
        columns: Words = current[DRAFTED]
        for i in range(columns[0]):
            for at in range(columns[1 + i], count * table[h.WIDTH], table[h.WIDTH]):
                rows[at] = drafts.word_of(rows[at])
    fits = table[h.COUNT] + count <= table[h.CAPACITY]
    if fits and _insert(team[t.INSERT], table, rows, count, r[x.ROUND]) != h.STUCK:
        return 0
    return int(table)


def _commit(team: Words, lane: Words) -> None:
    """It ends with the lock held. A lane that had to stop is left as the FIRST."""
    table: Words = team[t.TABLE]
    r, buffer, status = lane[LANE_FIELDS:], _buffer(team, lane), lane[_STATUS]
    count = (r[x.QUEUE] - int(buffer)) // (WORD * table[h.WIDTH]) + r[x.QUEUED]
    full = _add_rows(team, lane, count)
    t.lock(team)
    state = t.SHARING
    if not full:
        team[t.MOST_ROWS] -= r[x.DRAFTS + drafts.RECORDS]
        _empty_log(team, lane)
    must_stop = status not in (x.DONE, x.BUFFER_FULL) or table[h.COUNT] > team[t.MOST_ROWS]
    if full:
        state, team[t.FULL], team[t.ROOM] = t.NEEDS_ROOM, full, max(count, 1)
    elif status == x.BUFFER_FULL and not must_stop:
        r[x.QUEUE], r[x.QUEUED], lane[_STATUS] = buffer, 0, x.PAUSED
    else:
        team[t.STEPS], team[t.EMITTED] = team[t.STEPS] + r[x.STEPS], team[t.EMITTED] + r[x.EMITTED]
        team[t.SKIPPED] |= r[x.SKIPPED]
        if not must_stop:
            lane[_IS_OPEN] = False
            team[t.FIRST], team[t.OPEN] = _follower(lane), team[t.OPEN] - 1
        if must_stop or (not team[t.FIRST] and team[t.NEXT_TURN] == team[t.LAST_TURN]):
            state = t.OVER
    write_shared(team[t.STATE :], max(state, team[t.STATE]))
