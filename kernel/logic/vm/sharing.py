"""The Python half of a team: which loops may be shared, and its memory and threads."""

import ctypes
import sys
from array import array
from functools import cache, lru_cache, partial

import numpy as np

from kosumi.base.native import address, entry_of
from kosumi.base.threads import Helper, cores, finish, thread_count
from kosumi.kernel.logic.vm import drafts, lanes, team, text
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.assembler import Link, Pass, Unit
from kosumi.kernel.logic.vm.hashing import extend_index, insert
from kosumi.kernel.logic.vm.indexes import ROWS_FOR_A_THREAD
from kosumi.kernel.logic.vm.memory import LINE, WORD, fields, pages
from kosumi.kernel.logic.vm.symbols import Symbols
from kosumi.kernel.logic.vm.tables import WordTable

STEPS_IN_A_LANE, STEPS_BETWEEN_GLANCES, WORDS_IN_A_LANE = 20_000, 256, 2**17
SPINS = 20_000  # Less than a millisecond. A core that is given away may be long in coming back.
ROWS_INDEXED_ALONE = 512
_LANES, _FEWEST_LANES_EACH = 32, 4


@lru_cache(maxsize=256)
def loops_to_share(unit: Unit, one: Pass) -> list[tuple[int, int]]:
    """Outermost first, the heads and cursors of the loops whose turns do not affect one another."""
    code = {pc: unit.instruction(pc) for pc in one.places}
    if not one.table.width:  # Its one row takes no room in a queue.
        return []
    for operation, _, _, span, *_ in code.values():
        is_read = operation in (x.NEXT_SCAN, x.NEXT_KEY, x.NEXT_BOUNDED, x.ONLY_ROW)
        if is_read and span == x.UNFINISHED_ROWS_TOO:
            return []

    def holds_all_the_rest(head: int) -> bool:
        fails = (code[pc][x.FAIL] for pc in code if pc > head)
        ends = code[head][x.FAIL]
        return not head <= ends < one.places.stop and all(
            head <= to < one.places.stop for to in fails
        )

    def takes_every_turn(head: int) -> bool:
        moving = ((operation, code[head][1]) for operation in (x.SKIP, x.NARROW))
        return {*moving}.isdisjoint(code[pc][:2] for pc in code if pc > head)

    heads = (pc for pc in code if code[pc][0] in (x.NEXT_SCAN, x.NEXT_SORTED, x.NEXT_RANGE))
    return [(pc, code[pc][1]) for pc in heads if holds_all_the_rest(pc) and takes_every_turn(pc)]


def _drafted_columns(unit: Unit, one: Pass) -> list[int]:
    emits = (at for at in map(unit.instruction, one.places) if at[0] == x.EMIT)
    rows = (at[at[2] + 1 :] for at in emits)
    return [column for row in rows for column, held in enumerate(row) if held in unit.drafted]


@cache
def _give_way() -> int:
    """The address of the system's function that lets another thread have the core."""
    if sys.platform == "win32":
        return ctypes.cast(ctypes.windll.kernel32.SwitchToThread, ctypes.c_void_p).value or 0
    return ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value or 0


class LaneTeam:
    """Executes a machine's code, and shares its long loops among threads.

    It must be dismissed before the machine's tables are used for anything else.
    """

    def __init__(
        self, unit: Unit, registers: "array[int]", tables: dict[int, WordTable], symbols: Symbols
    ) -> None:
        self._unit, self._registers, self._tables, self._symbols = unit, registers, tables, symbols
        for function in (lanes.assist, team.change_state):  # These must not fail to compile later.
            entry_of(function)
        threads, registers[x.MOST_INDEXED] = thread_count(), ROWS_INDEXED_ALONE
        each = max(_LANES // threads, _FEWEST_LANES_EACH)
        log_at = lanes.LANE_FIELDS + len(registers) + WORDS_IN_A_LANE + 2 * x.BATCH * unit.widest
        longest_draft = drafts.BODY + max(text.LONGEST // WORD + 1, 2 * unit.widest)
        size = log_at + WORDS_IN_A_LANE + longest_draft
        size += -size % LINE
        self._lanes = pages(WORD * size * each * threads)
        self._pass_at = np.zeros(len(unit.instructions), np.int64)
        self._passes: list[array[int]] = []
        self._columns: list[array[int]] = []
        self._helpers: list[Helper | None] = [None] * (threads - 1)
        self._fields, self._address = fields([0] * team.TEAM_FIELDS)
        for field, value in {
            team.MACHINE: registers.buffer_info()[0],
            team.REGISTERS: len(registers),
            team.EXECUTE: entry_of(x.execute),
            team.INSERT: entry_of(insert),
            team.EXTEND: entry_of(extend_index),
            team.SETTLE: entry_of(drafts.settle) if unit.drafted else 0,
            team.GIVE_WAY: _give_way(),
            team.PASSES: address(self._pass_at),
            team.THREADS: threads,
            team.LANES: address(self._lanes),
            team.LANES_EACH: each,
            team.LANE_SIZE: size,
            team.LOG_AT: log_at,
            team.BUFFER_SIZE: WORDS_IN_A_LANE,
            team.LANE_STEPS: STEPS_IN_A_LANE * (1 + threads // 8),  # All take the one lock.
            team.GLANCE_STEPS: STEPS_BETWEEN_GLANCES,
            team.GAZE: STEPS_BETWEEN_GLANCES,
            team.SPINS: SPINS if threads <= cores() else 0,
        }.items():
            self._fields[field] = value

    def _describe_pass(self) -> None:
        """The one that the machine is in. Outside any, there is no loop to share."""
        pc = self._registers[x.PC]
        one = self._unit.pass_at(pc)
        loops, places = (loops_to_share(self._unit, one), one.places) if one else ([], [pc])
        drafted = _drafted_columns(self._unit, one) if one else []
        columns, listed = fields([len(drafted), *drafted])
        words = [self._unit.links[Link(one.table)] if one else 0, listed, 0, 0, len(loops)]
        kept, at = fields(words + [word for loop in loops for word in (*loop, 0)])
        self._passes.append(kept)
        self._columns.append(columns)
        self._pass_at[places[0] // x.INSTRUCTION :][: len(places)] = at

    def execute(self) -> int:
        own = self._fields
        while True:
            if own[team.STATE] == team.SHARING and own[team.HELPERS] + 1 < own[team.WANTED]:
                self._call_helpers(own[team.WANTED] - 1)
            status = lanes.lead(self._address)
            if status == team.NEEDS_GROWTH:
                self._grow(full := own[team.FULL])
                team.change_state(self._address, team.SHARING)
                if full == self._symbols.address:
                    return x.PAUSED  # Their size has a limit.
            elif status == team.NEEDS_PASS:
                self._describe_pass()
            elif status != team.NEEDS_HELP:
                return status

    def _grow(self, full: int) -> None:
        if full == self._symbols.address:
            self._symbols.reserve(1, text.LONGEST)
        else:
            table = next(one for one in self._tables.values() if one.address == full)
            table.reserve(self._fields[team.ROOM])

    def _call_helpers(self, count: int) -> None:
        for i, helper in enumerate(self._helpers[:count]):
            if not helper or helper.is_done:
                self._helpers[i] = Helper(partial(self._assist, i + 1))

    def _assist(self, thread: int) -> None:
        lanes.assist(self._address, thread)

    def dismiss(self) -> None:
        team.change_state(self._address, team.DISMISSED)
        finish(filter(None, self._helpers))
        self._registers[x.MOST_INDEXED] = ROWS_FOR_A_THREAD
