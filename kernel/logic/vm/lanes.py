"""One loop of a pass on several threads, with the very result of one thread.

The loop's remaining rows are cut into stretches. A lane is a copy of the machine that runs one
stretch, and keeps the rows that it emits unless the table has them already. Lanes are committed to
the table strictly in their order, by one thread at a time, while the others go on. The earliest
lane adds its rows as it goes, which spares looking them up twice. So the table gets the same rows
in the same order, and of several errors the first is met.

All of this is compiled code, so a loop of some tens of microseconds is worth sharing. Lanes are
short, and a thread commits its own if it can, since what a lane looked up is still in its cache.
A *team* is the words that the threads share. The machine's own thread leads it, and helpers leave
when they have had nothing to do for a moment. `sharing.py` is the Python half.
"""

# mypy: disable-error-code="empty-body, no-any-return"
from kosumi.base.native import (
    Words,
    call_at,
    exchange,
    intrinsic,
    native,
    read_shared,
    relax,
    write_shared,
)
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD
from kosumi.kernel.logic.vm.memory import HUGE_PAGE, LINE, WORD, touch_pages
from kosumi.kernel.logic.vm.sorting import END, NEXT

# A team's settings. EXECUTE, INSERT, EXTEND and GIVE_WAY are functions. PASSES has a pass for each
# instruction. A thread that waits looks SPINS times before it gives way.
MACHINE, REGISTERS, EXECUTE, GIVE_WAY, PASSES, THREADS, LANES, LANES_EACH, LANE_SIZE = range(9)
BUFFER_SIZE, LANE_STEPS, GLANCE_STEPS, SPINS, INSERT, EXTEND = range(9, 15)
# The loop that is shared, among as many threads as are WANTED for its length.
PASS, HEAD, CURSOR, TABLE, LAST_TURN, FEWEST_TURNS, MOST_ROWS, WANTED = range(15, 23)
# The leader's own. Of the steps that lanes have WORKED, Python has been told of those REPORTED.
# GAZE are the steps until its next glance, which grow while it finds nothing to share.
SEEN_PASS, SEEN_ROUND, REPORTED, GAZE = range(4 * LINE, 4 * LINE + 4)
# Under the LOCK. Open lanes are a list from FIRST to LAST. Idle threads watch CHANGES.
LOCK, STATE, BUSY, FIRST, LAST, NEXT_TURN, TURNS, WORKED = range(6 * LINE, 7 * LINE)
STEPS, EMITTED, SKIPPED, HELPERS, ROOM, IS_TOUCHING, NEXT_UPDATE = range(7 * LINE, 7 * LINE + 7)
CHANGES, TEAM_FIELDS = 9 * LINE, 11 * LINE
ALONE, SHARING, NEEDS_ROOM, OVER, DISMISSED = range(5)
NEEDS_HELP, NEEDS_PASS = -1, -2  # These, and TABLE_FULL where it NEEDS_ROOM, are for `sharing.py`.

# A pass: the register of its table, and its LOOPS, which are counted and then follow.
TABLE_REGISTER, ALONE_UNTIL, SETBACK, LOOPS, PASS_FIELDS = range(5)
LOOP_HEAD, LOOP_CURSOR, LOOP_SEEN_AT, LOOP_FIELDS = range(4)

# A lane's fields. Its registers follow them, and then its buffer.
_IS_OPEN, _IS_BUSY, _OWNER, _STATUS, _FOLLOWER, _START, _TURNS = range(7)
LANE_FIELDS = 2 * LINE
_NEW = -1

_HELPERS_PATIENCE = 100  # The times that one gives way before it leaves.
_WORTH_SHARING, _WORTH_A_TURN = 8, 256  # In glances.
_MOST_SETBACK = 64  # In lanes.
_ROWS_TO_TOUCH = 2**12


@native
def lead(team: Words) -> int:
    """As `execute`. After PAUSED, a loop may still be running on the other threads."""
    r: Words = team[MACHINE]
    while True:
        changes, state = read_shared(team[CHANGES:]), read_shared(team[STATE:])
        if state == ALONE:
            status = _go_alone(team, r)
            if status != x.HOLDS:
                return status
        elif state != SHARING:
            _wait_for_tasks(team)
            if state == NEEDS_ROOM:
                return x.TABLE_FULL
            _end_loop(team, r)
            if r[x.ALLOWED] < 0:
                return x.PAST_LIMIT
        elif r[x.STEPS] + read_shared(team[WORKED:]) - team[REPORTED] >= r[x.PAUSE_AT]:
            team[REPORTED] += r[x.PAUSE_AT] - r[x.STEPS]
            _want_threads(team, team[WANTED], read_shared(team[WORKED:]))
            return x.PAUSED
        elif not _work(team, 0):
            _wait_for_change(team, changes, 0)


@native
def assist(team: Words, thread: int) -> None:
    _count_helper(team, 1)
    idle = 0
    while idle < team[SPINS] + _HELPERS_PATIENCE:
        changes = read_shared(team[CHANGES:])
        if read_shared(team[STATE:]) == DISMISSED:
            break
        is_wanted = thread < read_shared(team[WANTED:])
        has_worked = (is_wanted and _work(team, thread)) or _update_next_index(team)
        idle = 0 if has_worked else _wait_for_change(team, changes, idle)
    _count_helper(team, -1)


@native
def change_state(team: Words, state: int) -> None:
    """After any but SHARING, no lane is running."""
    _lock(team)
    write_shared(team[STATE:], state)
    _announce(team)
    if state != SHARING:
        _wait_for_tasks(team)


def _go_alone(team: Words, r: Words) -> int:
    """For a moment. HOLDS if the leader may go on."""
    due, r[x.PAUSE_AT] = r[x.PAUSE_AT], min(r[x.PAUSE_AT], r[x.STEPS] + team[GAZE])
    status = call_at(team[EXECUTE], r)
    r[x.PAUSE_AT] = due
    passes: Words = team[PASSES]
    if status == x.INDEX_FULL:
        return x.HOLDS if _update_indexes(team, r) else status
    if status != x.PAUSED or r[x.STEPS] >= due:
        return status
    if not passes[r[x.PC] // x.INSTRUCTION]:
        return NEEDS_PASS
    if not _glance(team, r, passes[r[x.PC] // x.INSTRUCTION]):
        team[GAZE] = min(team[GAZE] + team[GLANCE_STEPS] // 8, 8 * team[GLANCE_STEPS])
        return x.HOLDS
    team[GAZE] = team[GLANCE_STEPS]
    return NEEDS_HELP if read_shared(team[HELPERS:]) < team[WANTED] - 1 else x.HOLDS


# Between rounds.


@intrinsic("%is_done = call i64 %code(ptr %index, i64 %most)", "ret i64 %is_done")
def _extend(code: Words, index: Words, most: int) -> int:
    """Calls `hashing.extend_index` where it is."""


def _update_indexes(team: Words, r: Words) -> bool:
    """Those of this instruction and the next ones, each on a thread. False if the first needs
    Python, to grow or to be cut into parts."""
    code: Words = r[x.CODE]
    _lock(team)
    write_shared(team[NEXT_UPDATE:], code[r[x.PC] + x.INSTRUCTION :])
    _announce(team)
    is_done = _extend(team[EXTEND], r[code[r[x.PC] + 1]], ROWS_FOR_A_THREAD)
    while _update_next_index(team):
        continue
    _wait_for_tasks(team)
    return is_done != 0


def _update_next_index(team: Words) -> bool:
    r: Words = team[MACHINE]
    _lock(team)
    at: Words = team[NEXT_UPDATE]
    if not at or at[0] != x.UPDATE_INDEX:
        _unlock(team)
        return False
    team[NEXT_UPDATE], team[BUSY] = at[x.INSTRUCTION :], team[BUSY] + 1
    _unlock(team)
    _extend(team[EXTEND], r[at[1]], ROWS_FOR_A_THREAD)
    _lock(team)
    write_shared(team[BUSY:], team[BUSY] - 1)
    _announce(team)
    return True


# Waiting.


def _idle(team: Words, times: int) -> None:
    """The thread that is waited for may need this very core."""
    relax()
    if times > team[SPINS]:
        call_at(team[GIVE_WAY], 0)


def _lock(team: Words) -> None:
    times = 0
    while exchange(team[LOCK:], 1):
        while read_shared(team[LOCK:]):
            times += 1
            _idle(team, times)


def _unlock(team: Words) -> None:
    write_shared(team[LOCK:], 0)


def _announce(team: Words) -> None:
    write_shared(team[CHANGES:], team[CHANGES] + 1)
    _unlock(team)


def _count_helper(team: Words, more: int) -> None:
    _lock(team)
    team[HELPERS] += more
    _unlock(team)


def _wait_for_change(team: Words, changes: int, times: int) -> int:
    """It counts on from the `times` that this thread has been idle, and gives up in the end."""
    while read_shared(team[CHANGES:]) == changes and times < team[SPINS] + _HELPERS_PATIENCE:
        times += 1
        _idle(team, times)
    return times + 1


def _wait_for_tasks(team: Words) -> None:
    times = 0
    while read_shared(team[BUSY:]):
        times += 1
        _idle(team, times)


# A loop's start and end.


def _glance(team: Words, r: Words, current: Words) -> bool:
    """Share a loop of the pass that the machine is in, if much is left of it."""
    was_here = team[SEEN_PASS] == current and team[SEEN_ROUND] == r[x.ROUND]
    team[SEEN_PASS], team[SEEN_ROUND] = current, r[x.ROUND]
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
    _lock(team)
    team[PASS], team[HEAD], team[CURSOR] = current, loop[LOOP_HEAD], loop[LOOP_CURSOR]
    team[TABLE], team[MOST_ROWS] = table, table[h.COUNT] + r[x.ALLOWED]
    team[NEXT_TURN], team[LAST_TURN] = cursor[NEXT], cursor[END]
    _want_threads(team, 0, (cursor[END] - cursor[NEXT]) // turns * team[GAZE])
    team[TURNS], team[FEWEST_TURNS], team[FIRST] = 2 * turns, turns, 0
    team[WORKED] = team[REPORTED] = team[STEPS] = team[EMITTED] = team[SKIPPED] = 0
    _open(team, lane, 0, turns)
    _prepare(team, lane)
    own = lane[LANE_FIELDS:]
    own[x.PC], own[x.QUEUED], lane[_STATUS] = r[x.PC], r[x.QUEUED], x.PAUSED
    _copy(r[x.QUEUE], own[x.QUEUE], r[x.QUEUED] * table[h.WIDTH])
    r[x.PC], r[x.QUEUED] = team[HEAD], 0
    write_shared(team[STATE:], SHARING)
    _announce(team)


def _want_threads(team: Words, least: int, steps: int) -> None:
    write_shared(team[WANTED:], min(max(2 + steps // team[LANE_STEPS], least), team[THREADS]))


def _end_loop(team: Words, r: Words) -> None:
    """Leaves the machine at the loop's end, or else where a lane had to stop."""
    lane: Words = team[FIRST]
    table: Words = team[TABLE]
    current: Words = team[PASS]
    r[x.STEPS], r[x.PAUSE_AT] = r[x.STEPS] + team[STEPS], r[x.PAUSE_AT] + team[REPORTED]
    r[x.EMITTED], r[x.SKIPPED] = r[x.EMITTED] + team[EMITTED], r[x.SKIPPED] | team[SKIPPED]
    r[x.ALLOWED], r[team[CURSOR] + NEXT] = team[MOST_ROWS] - table[h.COUNT], team[LAST_TURN]
    if lane:
        own = lane[LANE_FIELDS:]
        _copy(own[x.FIRST_REGISTER :], r[x.FIRST_REGISTER :], team[REGISTERS] - x.FIRST_REGISTER)
        r[x.PC], r[team[CURSOR] + END] = own[x.PC], team[LAST_TURN]
        # Work was thrown away. Each time that happens early, the pass goes on alone for longer.
        longer = min(2 * current[SETBACK] + team[LANE_STEPS], _MOST_SETBACK * team[LANE_STEPS])
        current[SETBACK] = longer if team[STEPS] < 2 * team[LANE_STEPS] else 0
        current[ALONE_UNTIL] = r[x.STEPS] + current[SETBACK]
    while lane:
        lane[_IS_OPEN], lane = False, _follower(lane)
    team[SEEN_PASS] = 0
    write_shared(team[STATE:], ALONE)


def _copy(source: Words, target: Words, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


# Lanes.


def _lane(team: Words, thread: int, number: int) -> Words:
    lanes: Words = team[LANES]
    return lanes[(thread * team[LANES_EACH] + number) * team[LANE_SIZE] :]


def _follower(lane: Words) -> Words:
    return lane[_FOLLOWER]


def _buffer(team: Words, lane: Words) -> Words:
    return lane[LANE_FIELDS + team[REGISTERS] :]


def _open(team: Words, lane: Words, thread: int, turns: int) -> None:
    turns = min(turns, team[LAST_TURN] - team[NEXT_TURN])
    lane[_IS_OPEN], lane[_OWNER], lane[_STATUS], lane[_FOLLOWER] = True, thread, _NEW, 0
    lane[_START], lane[_TURNS], team[NEXT_TURN] = team[NEXT_TURN], turns, team[NEXT_TURN] + turns
    if team[FIRST]:
        last: Words = team[LAST]
        last[_FOLLOWER], lane[LANE_FIELDS + x.MAY_FILL] = lane, 0
    else:
        _make_first(team, lane)
    team[LAST] = lane


def _make_first(team: Words, lane: Words) -> None:
    team[FIRST] = lane
    if lane:
        write_shared(lane[LANE_FIELDS + x.MAY_FILL :], team[MOST_ROWS])


def _prepare(team: Words, lane: Words) -> None:
    r, cursor, buffer = lane[LANE_FIELDS:], team[CURSOR], _buffer(team, lane)
    _copy(team[MACHINE], r, team[REGISTERS])
    r[x.PC], r[x.LANE], r[x.STEPS], r[x.EMITTED], r[x.QUEUED] = team[HEAD], cursor, 0, 0, 0
    r[x.QUEUE], r[x.QUEUE_START], r[x.QUEUE_END] = buffer, buffer, buffer[team[BUFFER_SIZE] :]
    r[cursor + NEXT], r[cursor + END] = lane[_START], lane[_START] + lane[_TURNS]


def _ready(team: Words, thread: int, takes_any: bool) -> Words:
    """The first lane that can run or be committed."""
    lane: Words = team[FIRST]
    while lane:
        can_go = not lane[_IS_BUSY] and (lane[_STATUS] == x.PAUSED or lane == team[FIRST])
        if can_go and (takes_any or lane[_OWNER] == thread):
            break
        lane = _follower(lane)
    return lane


def _choose(team: Words, thread: int) -> Words:
    lane, left = _ready(team, thread, False), team[LAST_TURN] - team[NEXT_TURN]
    if lane:
        return lane
    for number in range(team[LANES_EACH] if left else 0):
        lane = _lane(team, thread, number)
        if not lane[_IS_OPEN]:
            # Toward the end lanes are shorter, so that the threads finish together.
            last = max(left // (2 * team[WANTED]), team[FEWEST_TURNS])
            _open(team, lane, thread, min(team[TURNS], last))
            return lane
    return _ready(team, thread, True)


def _work(team: Words, thread: int) -> bool:
    """Run a lane for a while, commit one, or prepare memory. False if there is nothing to do."""
    lane: Words = 0
    start = end = 0
    _lock(team)
    table: Words = team[TABLE]
    if team[STATE] == SHARING:
        start, end = max(table[h.TOUCHED], table[h.COUNT]), _rows_soon(table)
        # A second thread would likely wait for the same huge page, and have another one cleared.
        if end >= start + _ROWS_TO_TOUCH and not team[IS_TOUCHING]:
            table[h.TOUCHED], team[IS_TOUCHING] = end, True
        else:
            lane, end = _choose(team, thread), 0
    if lane:
        lane[_IS_BUSY] = True
    team[BUSY] += bool(lane or end)
    _unlock(team)
    if end:
        _touch_rows(table, start, end)
        _lock(team)
        team[IS_TOUCHING] = False
    elif not lane:
        return False
    else:
        if lane[_STATUS] in (_NEW, x.PAUSED):
            _advance(team, lane)
        else:
            _commit(team, lane)
        lane[_IS_BUSY] = False
    write_shared(team[BUSY:], team[BUSY] - 1)
    _announce(team)
    return True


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
    before, r[x.PAUSE_AT] = r[x.STEPS], r[x.STEPS] + 2 * team[LANE_STEPS]
    status = call_at(team[EXECUTE], r)
    _lock(team)
    lane[_STATUS], team[WORKED] = status, team[WORKED] + r[x.STEPS] - before
    done = r[team[CURSOR] + NEXT] - lane[_START]
    team[TURNS] = max(min(done * team[LANE_STEPS] // max(r[x.STEPS], 1), 2 * team[TURNS]), 1)


@intrinsic("%new = call i64 %code(ptr %table, ptr %rows, i64 %count, i64 %stamp)", "ret i64 %new")
def _insert(code: Words, table: Words, rows: Words, count: int, stamp: int) -> int:
    """Calls `hashing.insert` where it is, since a copy would take long to compile."""


def _commit(team: Words, lane: Words) -> None:
    """It ends with the lock held. A lane that had to stop is left as the FIRST."""
    table: Words = team[TABLE]
    r, buffer, status = lane[LANE_FIELDS:], _buffer(team, lane), lane[_STATUS]
    count = (r[x.QUEUE] - int(buffer)) // (WORD * table[h.WIDTH]) + r[x.QUEUED]
    fits = table[h.COUNT] + count <= table[h.CAPACITY]
    fits = fits and _insert(team[INSERT], table, buffer, count, r[x.ROUND]) != h.STUCK
    _lock(team)
    state = SHARING
    must_stop = status not in (x.DONE, x.BUFFER_FULL) or table[h.COUNT] > team[MOST_ROWS]
    if not fits:
        state, team[ROOM] = NEEDS_ROOM, count
    elif status == x.BUFFER_FULL and not must_stop:
        r[x.QUEUE], r[x.QUEUED], lane[_STATUS] = buffer, 0, x.PAUSED
    else:
        team[STEPS], team[EMITTED] = team[STEPS] + r[x.STEPS], team[EMITTED] + r[x.EMITTED]
        team[SKIPPED] |= r[x.SKIPPED]
        if not must_stop:
            lane[_IS_OPEN] = False
            _make_first(team, _follower(lane))
        if must_stop or (not team[FIRST] and team[NEXT_TURN] == team[LAST_TURN]):
            state = OVER
    write_shared(team[STATE:], max(state, team[STATE]))
