"""The ways in which a rule's body holds for some examples."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.learner.induction import joins
from kosumi.learner.induction.language import Body, BodyLiteral, Language, Roles

MOST_ROWS = 400_000
_CALL_WORK = 3000  # What a call costs, in rows.


class Substitutions(NamedTuple):
    """values[variable, row], and each row's example."""

    body: Body
    roles: Roles
    values: Array
    examples: Array


class Joiner:
    """Methods give None where the substitutions would be too many. `check` may stop the work.

    `work` counts the rows that have been joined, as a measure that is the same on every machine.
    """

    def __init__(self, language: Language, check: Callable[[], None]) -> None:
        self.language, self.check = language, check
        self.work = 0
        self._index = language.background.index
        self._matches = np.empty((2, MOST_ROWS), np.int64)

    def extended(self, table: Substitutions, literal: BodyLiteral) -> Substitutions | None:
        self.check()
        count = len(table.roles)
        literal, roles = self.language.opened(literal, table.roles)
        encoded, opens = np.array(self.language.encode(literal, table.roles)), len(roles) > count
        given = (table.values, len(table.examples))
        size = joins.join(self._index, encoded, opens, *given, self._matches, MOST_ROWS)
        self.work += _CALL_WORK + len(table.examples) + (MOST_ROWS if size < 0 else size)
        if size < 0:
            return None
        rows, places = self._matches[:, :size]
        values = np.empty((len(roles), size), np.int32)
        table.values.take(rows, axis=1, out=values[:count], mode="clip")
        for column, variable in enumerate(literal.arguments):
            if variable >= count:
                values[variable] = self._index[places + column]
        return Substitutions((*table.body, literal), roles, values, table.examples[rows])

    def matched(self, root: Substitutions, body: Body) -> Substitutions | None:
        table: Substitutions | None = root
        for literal in body:
            table = table and self.extended(table, literal)
        return table

    def grounded(self, table: Substitutions, body: Body) -> Array:
        """Which rows remain once each unbound variable of the head ranges over known values."""
        is_known = self.language.background.is_known
        return np.asarray(is_known[table.values[self.language.unbound(body)]].all(axis=0))

    def reached(self, root: Substitutions, steps: Sequence[Body]) -> Substitutions | None:
        """For each example, every row of the goal from which the recursive rules would derive it.

        The example then follows just if a rule without recursion gives one of those rows.
        """
        parts = [np.vstack([root.values, root.examples]).astype(np.int32)]
        mixers = np.random.default_rng(0).integers(2**62, size=len(parts[0]))
        seen = np.sort(mixers @ parts[0])
        while parts[-1].size:
            frontier, found = root._replace(values=parts[-1][:-1], examples=parts[-1][-1]), []
            for step in steps:
                [call] = [literal for literal in step if literal.is_recursive]
                table = self.matched(frontier, tuple(one for one in step if one is not call))
                if table is None:
                    return None
                rows = np.vstack([table.values[list(call.arguments)], table.examples])
                found.append(rows[:, self.grounded(table, step)])
            rows = np.hstack(found)
            keys, firsts = np.unique(mixers @ rows, return_index=True)
            places = np.searchsorted(seen, keys)
            is_new = seen[places % len(seen)] != keys
            parts.append(np.ascontiguousarray(rows[:, firsts[is_new]]))
            seen = np.insert(seen, places[is_new], keys[is_new])
            self.work += 3 * len(seen) + 20 * rows.shape[1]
            if len(seen) > MOST_ROWS:
                return None
        rows = np.hstack(parts)
        rows = rows.take(np.argsort(rows[-1], kind="stable"), axis=1)
        return root._replace(values=rows[:-1], examples=rows[-1])
