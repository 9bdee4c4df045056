"""What some finished runs show of each relation: its rows, and the values in its columns."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.inspect.rules import Atom, Relation
from kosumi.kernel.inspect.runs import Evaluation
from kosumi.kernel.inspect.text import Constant, Value

_MOST_RUNS, _MOST_ROWS = 16, 2_000_000
_Constants = tuple[tuple[int, Value], ...]


class Counts(NamedTuple):
    """The rows that have an atom's constants, and their distinct values in some columns."""

    rows: float
    keys: float


class Statistics:
    """Means over the first few runs that it is shown."""

    def __init__(self) -> None:
        self.runs: list[Evaluation] = []
        self._rows = 0
        self._counts = cache(self._count)
        self.lazy: Mapping[Relation, object] = {}

    def add(self, run: Evaluation) -> None:
        if len(self.runs) < _MOST_RUNS and self._rows < _MOST_ROWS:
            self.runs.append(run)
            self._rows += sum(
                len(run.database.table(r)) for r in run.plans.program.relations.values()
            )
            self._counts.cache_clear()
            self.lazy = run.plans.demands.lazy

    def counts(self, atom: Atom, columns: tuple[int, ...]) -> Counts:
        fixed = tuple((i, t.value) for i, t in enumerate(atom.arguments) if isinstance(t, Constant))
        return self._counts(atom.relation, fixed, columns)

    def _count(self, relation: Relation, constants: _Constants, columns: tuple[int, ...]) -> Counts:
        rows = keys = 0
        for run in self.runs:
            table = run.database.table(relation).live_rows()
            for column, value in constants:
                word = run.database.values.word(relation.types[column], value)
                table = table[table[:, column] == word]
            rows, keys = rows + len(table), keys + _distinct(table, columns)
        return Counts(rows / len(self.runs), keys / len(self.runs))


def _distinct(table: Array, columns: tuple[int, ...]) -> int:
    mixed = np.zeros(len(table), np.int64)
    for column in columns:
        mixed = mixed * 1_000_003 + table[:, column]
    mixed.sort()
    return int(np.count_nonzero(mixed[1:] != mixed[:-1])) + bool(len(table))
