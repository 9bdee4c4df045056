"""The sum or extreme of any stretch of a sorted index's column, without a visit to each row.

Above the column stand LEVELS of nodes, each of which sums up 64 of the level below. A node is one
word, or for a sum of floats the state of an exact sum. So a running total or a rank takes time in
step with the rows, and a search for intervals can pass over those that end too early.
"""

from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import Words, address, native
from kosumi.kernel.logic.vm import exact_sum
from kosumi.kernel.logic.vm.arithmetic import ADD, EQUAL, FLOAT_KIND, GREATER, LESS, MIN, order
from kosumi.kernel.logic.vm.memory import fields

_FUNCTION, _KIND, _NODE, _LEVELS = range(4)
_BITS = 6
_IN_A_NODE = 2**_BITS


class ColumnSummary(NamedTuple):
    """Of a column of this `kind`, by the function ADD, MIN or MAX."""

    column: int
    function: int
    kind: int


class Levels:
    """They say nothing of the column's rows until those are summed up."""

    def __init__(self, summary: ColumnSummary, column: Array) -> None:
        is_exact = summary.function == ADD and summary.kind == FLOAT_KIND
        self.summary, self.column = summary, column
        node, self._levels = exact_sum.FIELDS if is_exact else 1, [column]
        while (below := len(self._levels[-1])) > _IN_A_NODE:
            self._levels.append(np.zeros((-(-below // _IN_A_NODE), node), np.int64))
        self._fields, self.address = fields([*summary[1:], node, *map(address, self._levels)])

    def sum_up(self, start: int, end: int) -> None:
        """These rows, which are the last so far."""
        _sum_up(self.address, len(self._levels) - 1, start, end)


@native
def _sum_up(levels: Words, height: int, start: int, end: int) -> None:
    for level in range(height):
        _build(levels, level, start - start % _IN_A_NODE, end)
        start, end = start >> _BITS, end + _IN_A_NODE - 1 >> _BITS


def _build(levels: Words, level: int, first: int, count: int) -> None:
    """The level above this one, which has so many nodes, from the `first` of those on."""
    for start in range(first, count, _IN_A_NODE):
        state = _node(levels, level + 1, start >> _BITS)
        if levels[_NODE] > 1:
            exact_sum.clear(state)
        else:
            state[0] = 0 if levels[_FUNCTION] == ADD else _node(levels, level, start)[0]
        _take(levels, level, start, min(start + _IN_A_NODE, count), state)


def _node(levels: Words, level: int, number: int) -> Words:
    nodes: Words = levels[_LEVELS + level]
    return nodes[number * (levels[_NODE] if level else 1) :]


def _take(levels: Words, level: int, start: int, end: int, state: Words) -> None:
    kind, better = levels[_KIND], LESS if levels[_FUNCTION] == MIN else GREATER
    for number in range(start, end):
        node = _node(levels, level, number)
        if levels[_NODE] > 1 and level:
            exact_sum.add_sum(state, node)
        elif levels[_NODE] > 1:
            exact_sum.add(state, node[0])
        elif levels[_FUNCTION] == ADD:
            state[0] += node[0]
        elif order(kind, node[0], state[0]) == better or order(kind, state[0], state[0]) != EQUAL:
            state[0] = node[0]  # A NaN gives way to any value.


def fold(levels: Words, start: int, end: int, state: Words, is_first: bool) -> None:
    """Take the rows into an aggregate's state."""
    if is_first and start < end and levels[_FUNCTION] != ADD:
        state[0] = _node(levels, 0, start)[0]
    level = 0
    while start < end:
        whole_from = min(start + -start % _IN_A_NODE, end)
        whole_to = max(end - end % _IN_A_NODE, whole_from)
        if end - start <= _IN_A_NODE:  # There may be no level above.
            whole_from = whole_to = end
        for is_late in range(2):
            _take(
                levels, level, whole_to if is_late else start, end if is_late else whole_from, state
            )
        start, end, level = whole_from >> _BITS, whole_to >> _BITS, level + 1


def first_beyond(levels: Words, start: int, end: int, accepted: int, bound: int) -> int:
    """The first row whose order to the bound is `accepted`, which the extreme's is if any's is."""
    level = 0
    while start < end:
        if order(levels[_KIND], _node(levels, level, start >> _BITS * level)[0], bound) & accepted:
            if not level:
                return start
            level -= 1
        else:
            start += 1 << _BITS * level
            level += start & (_IN_A_NODE << _BITS * level) - 1 == 0
    return end
