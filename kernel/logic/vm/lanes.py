"""One loop of a pass on several threads, with the very result of one thread.

The loop's remaining rows are cut into stretches. A lane is a copy of the machine that runs one
stretch, and keeps the rows that it emits unless the table has them already. Lanes are committed to
the table strictly in their order, by one thread at a time, while the others go on. So the table
gets the same rows in the same order, and of several errors the first is met.
"""

import threading
from array import array
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kosumi.base.native import address
from kosumi.base.threads import in_threads, thread_count
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm import hashing as h
from kosumi.kernel.logic.vm.assembler import Pass, Unit
from kosumi.kernel.logic.vm.memory import WORD
from kosumi.kernel.logic.vm.sorting import END, NEXT
from kosumi.kernel.logic.vm.tables import Table

STEPS_IN_A_LANE, ROWS_IN_A_LANE = 1_000_000, 2**17
_LANES_FOR_A_THREAD = 3


class Loop(NamedTuple):
    head: int
    cursor: int


@lru_cache(maxsize=64)
def loops_to_share(unit: Unit, one: Pass) -> list[Loop]:
    """Outermost first, the loops of a pass whose turns do not depend on one another."""
    code = {pc: unit.instruction(pc) for pc in one.places}
    if not one.table.width:  # Its one row takes no room in a queue.
        return []
    for operation, _, _, span, *_ in code.values():
        is_read = operation in (x.NEXT_SCAN, x.NEXT_KEY, x.ONLY_ROW)
        if is_read and span == x.UNFINISHED_ROWS_TOO:
            return []

    def holds_all_the_rest(head: int) -> bool:
        fails = (code[pc][x.FAIL] for pc in code if pc > head)
        ends = code[head][x.FAIL]
        return not head <= ends < one.places.stop and all(
            head <= to < one.places.stop for to in fails
        )

    heads = (pc for pc in code if code[pc][0] in (x.NEXT_SCAN, x.NEXT_SORTED))
    return [Loop(pc, code[pc][1]) for pc in heads if holds_all_the_rest(pc)]


class _Lane:
    def __init__(self, width: int) -> None:
        self.buffer = np.empty((ROWS_IN_A_LANE + 2 * x.BATCH) * width, np.int64)
        self.registers = array("q")
        self.status, self.is_busy, self.turns, self.kept = x.PAUSED, False, 0, 0


class Lanes:
    """Runs the rest of a loop for a machine that is inside it, with nothing in its queue.

    About `turns` make a lane. `attend` is called often, on this thread, with the steps taken.
    """

    def __init__(
        self,
        registers: "array[int]",
        loop: Loop,
        table: Table,
        turns: int,
        attend: Callable[[int], None],
    ) -> None:
        self._main, self._loop, self._table = registers, loop, table
        self._turns, self._attend, self._width = turns, attend, table.fields[h.WIDTH]
        self._next, self._end = registers[loop.cursor + NEXT], registers[loop.cursor + END]
        self._most_rows, self._threads = len(table) + registers[x.ALLOWED], thread_count()
        self._open: deque[_Lane] = deque()
        self._spare: list[_Lane] = []
        self._changed, self._caller = threading.Condition(), threading.get_ident()
        self._is_halted = self._is_over = False
        self._steps, self._fewest_turns = 0, turns // 2 + 1

    def run(self) -> bool:
        """Leaves the machine at the loop's end, or else, with False, where a lane had to stop."""
        main, (head, cursor) = self._main, self._loop
        self._start_lane(0).registers[x.PC] = main[x.PC]  # It finishes the machine's own turn.
        main[x.PC], main[cursor + NEXT] = head, self._end
        while self._open and not self._is_over:
            self._is_halted = False
            self._table.reserve(self._waiting_rows(self._open[0]))  # No lane is reading it now.
            in_threads(self._work, range(self._threads))
        return not self._is_over

    def _work(self, _: int) -> None:
        try:
            while not self._is_halted:
                with self._changed:
                    if lane := self._choose():
                        lane.is_busy = True
                    elif not self._is_halted:
                        self._changed.wait()
                if lane and lane.status == x.PAUSED:
                    self._advance(lane)
                elif lane:
                    self._commit(lane)
                if threading.get_ident() == self._caller:
                    with self._changed:
                        steps, self._steps = self._steps, 0
                    self._attend(steps)
        finally:
            with self._changed:
                self._is_halted = True
                self._changed.notify_all()

    def _choose(self) -> _Lane | None:
        if self._is_halted:
            return None
        for lane in self._open:
            if not lane.is_busy and (lane.status == x.PAUSED or lane is self._open[0]):
                return lane
        left = self._end - self._next
        if left and len(self._open) < _LANES_FOR_A_THREAD * self._threads:
            # Toward the end lanes are shorter, so that the threads finish together.
            last = max(left // (2 * self._threads), self._fewest_turns)
            return self._start_lane(min(self._turns, last, left))
        self._is_halted = not self._open
        return None

    def _start_lane(self, turns: int) -> _Lane:
        lane, (head, cursor) = self._spare.pop() if self._spare else _Lane(self._width), self._loop
        lane.registers, lane.status, lane.turns, lane.kept = self._main[:], x.PAUSED, turns, 0
        r = lane.registers
        r[x.PC], r[x.LANE], r[x.STEPS], r[x.EMITTED] = head, cursor, 0, 0
        r[x.QUEUE] = address(lane.buffer)
        r[x.QUEUE_END] = r[x.QUEUE] + WORD * ROWS_IN_A_LANE * self._width
        r[cursor + NEXT], self._next = self._next, self._next + turns
        r[cursor + END] = self._next
        self._open.append(lane)
        return lane

    def _advance(self, lane: _Lane) -> None:
        r = lane.registers
        before, r[x.PAUSE_AT] = r[x.STEPS], r[x.STEPS] + 4 * STEPS_IN_A_LANE
        status = x.execute(r.buffer_info()[0])
        with self._changed:
            lane.status, lane.is_busy = status, False
            self._steps += r[x.STEPS] - before
            if lane.turns and status == x.DONE:
                rows = lane.kept + self._waiting_rows(lane)
                load = max(r[x.STEPS] / STEPS_IN_A_LANE, 2 * rows / ROWS_IN_A_LANE, 1 / 4)
                self._turns = max(int(lane.turns / load), 1)
            self._changed.notify_all()

    def _waiting_rows(self, lane: _Lane) -> int:
        r = lane.registers
        return (r[x.QUEUE] - address(lane.buffer)) // (WORD * self._width) + r[x.QUEUED]

    def _commit(self, lane: _Lane) -> None:
        main, r, count = self._main, lane.registers, self._waiting_rows(lane)
        if has_room := self._table.try_adding(lane.buffer, count, r[x.ROUND]):
            r[x.QUEUE], r[x.QUEUED], lane.kept = address(lane.buffer), 0, lane.kept + count
        with self._changed:
            if has_room and lane.status == x.BUFFER_FULL:
                lane.status = x.PAUSED
            elif has_room:
                main[x.STEPS] += r[x.STEPS]
                main[x.EMITTED] += r[x.EMITTED]
                main[x.SKIPPED] |= r[x.SKIPPED]
                self._spare.append(self._open.popleft())
                if lane.status != x.DONE:  # The machine takes its place, and stops there too.
                    main[x.PC], main[x.FIRST_REGISTER :] = r[x.PC], r[x.FIRST_REGISTER :]
                    main[self._loop.cursor + END], self._is_over = self._end, True
            self._is_over |= len(self._table) > self._most_rows
            self._is_halted |= self._is_over or not has_room
            lane.is_busy = False
            self._changed.notify_all()
