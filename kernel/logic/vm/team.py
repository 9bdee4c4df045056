"""The words that a machine's threads share, how they wait for one another, and their one task
between rounds. `lanes.py` has their work within a round, and `sharing.py` is the Python half.

The machine's own thread leads a team, and helpers leave when they have had nothing to do for a
moment.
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
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD
from kosumi.kernel.logic.vm.memory import LINE

# A team's settings. EXECUTE, INSERT, EXTEND, SETTLE and GIVE_WAY are functions. PASSES has a pass
# for each instruction. A thread that waits looks SPINS times before it gives way. LOG_AT is where
# a lane has its drafts.
MACHINE, REGISTERS, EXECUTE, GIVE_WAY, PASSES, THREADS, LANES, LANES_EACH, LANE_SIZE = range(9)
BUFFER_SIZE, LANE_STEPS, GLANCE_STEPS, SPINS, INSERT, EXTEND, SETTLE, LOG_AT = range(9, 17)
# The loop that is shared, among as many threads as are WANTED for its length.
PASS, HEAD, CURSOR, TABLE, LAST_TURN, FEWEST_TURNS, MOST_ROWS, WANTED = range(17, 25)
# The leader's own. Of the steps that lanes have WORKED, Python has been told of those REPORTED.
# GAZE are the steps until its next glance, which grow while it finds nothing to share.
SEEN_PASS, SEEN_ROUND, REPORTED, GAZE = range(4 * LINE, 4 * LINE + 4)
# Under the LOCK. The OPEN lanes are a list from FIRST to LAST. Idle threads watch CHANGES.
LOCK, STATE, BUSY, FIRST, LAST, NEXT_TURN, TURNS, WORKED = range(6 * LINE, 7 * LINE)
STEPS, EMITTED, SKIPPED, HELPERS, ROOM, IS_TOUCHING, NEXT_UPDATE, OPEN = range(7 * LINE, 8 * LINE)
FULL = 8 * LINE  # The table that needs so much more ROOM, or else the symbols.
CHANGES, TEAM_FIELDS = 10 * LINE, 12 * LINE
ALONE, SHARING, NEEDS_ROOM, OVER, DISMISSED = range(5)
NEEDS_HELP, NEEDS_PASS, NEEDS_GROWTH = -1, -2, -3  # For `sharing.py`.
HELPERS_PATIENCE = 100  # The times that one gives way before it leaves.


@native
def change_state(team: Words, state: int) -> None:
    """After any but SHARING, no lane is running."""
    lock(team)
    write_shared(team[STATE:], state)
    announce(team)
    if state != SHARING:
        wait_until_zero(team, BUSY)


def _idle(team: Words, times: int) -> None:
    """The thread that is waited for may need this very core."""
    relax()
    if times > team[SPINS]:
        call_at(team[GIVE_WAY], 0)


def lock(team: Words) -> None:
    times = 0
    while exchange(team[LOCK:], 1):
        while read_shared(team[LOCK:]):
            times += 1
            _idle(team, times)


def unlock(team: Words) -> None:
    write_shared(team[LOCK:], 0)


def announce(team: Words) -> None:
    write_shared(team[CHANGES:], team[CHANGES] + 1)
    unlock(team)


def count_helper(team: Words, more: int) -> None:
    lock(team)
    team[HELPERS] += more
    unlock(team)


def wait_for_change(team: Words, changes: int, times: int) -> int:
    """It counts on from the `times` that this thread has been idle, and gives up in the end."""
    while read_shared(team[CHANGES:]) == changes and times < team[SPINS] + HELPERS_PATIENCE:
        times += 1
        _idle(team, times)
    return times + 1


def wait_until_zero(team: Words, field: int) -> None:
    times = 0
    while read_shared(team[field:]):
        times += 1
        _idle(team, times)


# Between rounds.


@intrinsic("%is_done = call i64 %code(ptr %index, i64 %most)", "ret i64 %is_done")
def _extend(code: Words, index: Words, most: int) -> int:
    """Calls `hashing.extend_index` where it is."""


def update_indexes(team: Words, r: Words) -> bool:
    """Those of this instruction and the next ones, each on a thread. False if the first needs
    Python, to grow or to be cut into parts."""
    code: Words = r[x.CODE]
    lock(team)
    write_shared(team[NEXT_UPDATE:], code[r[x.PC] + x.INSTRUCTION :])
    announce(team)
    is_done = _extend(team[EXTEND], r[code[r[x.PC] + 1]], ROWS_FOR_A_THREAD)
    while update_next_index(team):
        continue
    wait_until_zero(team, BUSY)
    return is_done != 0


def update_next_index(team: Words) -> bool:
    r: Words = team[MACHINE]
    lock(team)
    at: Words = team[NEXT_UPDATE]
    if not at or at[0] != x.UPDATE_INDEX:
        unlock(team)
        return False
    team[NEXT_UPDATE], team[BUSY] = at[x.INSTRUCTION :], team[BUSY] + 1
    unlock(team)
    _extend(team[EXTEND], r[at[1]], ROWS_FOR_A_THREAD)
    lock(team)
    write_shared(team[BUSY:], team[BUSY] - 1)
    announce(team)
    return True
