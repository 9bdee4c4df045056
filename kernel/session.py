"""A result whose facts can be changed."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import did_you_mean, error
from kosumi.base.files import one_run
from kosumi.base.jit import Array
from kosumi.kernel.constraints import check_constraints
from kosumi.kernel.explain.proof import Explanation
from kosumi.kernel.logic.check.column_types import DURATION, TIME
from kosumi.kernel.logic.check.imports import UNNAMED
from kosumi.kernel.logic.check.loading import Checked
from kosumi.kernel.logic.check.rules import Relation, Row
from kosumi.kernel.logic.check.spelling import from_python
from kosumi.kernel.logic.incremental.maintenance import Maintenance
from kosumi.kernel.logic.incremental.window import WINDOW_TYPES, Window
from kosumi.kernel.logic.vm.sorted_rows import in_order
from kosumi.kernel.logic.vm.values import Values
from kosumi.kernel.result import Result
from kosumi.kernel.tables.inputs import Facts, Inputs

Subscriber = Callable[[list[Row], list[Row]], object]
_FEW_ROWS = 12


@dataclass(frozen=True)
class Changes:
    """The rows that came and went, for each relation that has any. False if there are none."""

    added: dict[str, list[Row]]
    removed: dict[str, list[Row]]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)


class Session(Result):
    """Made by `Program.session`. It always equals a fresh run on the facts now given."""

    def __init__(
        self,
        checked: Checked,
        maintenance: Maintenance,
        inputs: Inputs,
        windows: Iterable[Window] = (),
    ) -> None:
        super().__init__(checked, lambda: maintenance.evaluation)
        self._maintenance, self._inputs = maintenance, inputs
        self._windows = {window.relation: window for window in windows}
        self._subscribers: dict[object, tuple[str, Subscriber]] = {}
        self._untold: deque[Changes] = deque()

    def add(self, facts: Facts) -> Changes:
        return self.update(add=facts)

    def retract(self, facts: Facts) -> Changes:
        """Take back given facts. One that rules also derive stays."""
        return self.update(retract=facts)

    def update(
        self, *, add: Facts | None = None, retract: Facts | None = None, now: Any = None
    ) -> Changes:
        """Retract and then add, as one change. If that fails, the session is as it was.

        Each window that ends before the time `now` moves on to it.
        """
        with self._lock:
            return self._told(self._change(add or {}, retract or {}, now, self._windows))

    def window(self, name: str, column: str, span: Any) -> Changes:
        """From here on, retract each given row of the relation once its time in `column` is `span`
        or more before the latest. `span` is a `timedelta`, or a number for a column of numbers."""
        relation = self._relation(name)
        types = dict(zip(relation.columns, relation.types, strict=True))
        if types.get(column) not in WINDOW_TYPES:
            cause = f"'{name}' has no column {column!r} of times or numbers that are never missing"
            hint = "" if column in types else did_you_mean(str(column), types)
            raise error(Code.BAD_OPTION, relation.place, cause, hint)
        length = _number(span, DURATION if types[column] == TIME else types[column], relation)
        if length <= 0:
            raise error(Code.BAD_OPTION, relation.place, "a window's span must be more than zero")
        given = self._checked.links.get(relation, relation)
        with self._lock:
            window = Window(given, relation.columns.index(column), length, None)
            windows = self._windows | {given: window}
            changes = self._change({}, {}, None, windows)
            self._windows = windows
            return self._told(changes)

    def subscribe(self, name: str, subscriber: Subscriber) -> Callable[[], None]:
        """Call `subscriber(added, removed)` after each change to the relation's rows.

        Returns a function that ends the subscription.
        """
        relation, key = self._relation(name), object()
        with self._lock:
            if relation in self._evaluation().plans.demands.lazy:
                cause = f"'{name}' is derived on demand, so its changes are not known"
                raise error(Code.NOT_STORED, relation.place, cause, f"add .output {name}")
            self._subscribers[key] = name, subscriber

        def unsubscribe() -> None:
            self._subscribers.pop(key, None)

        return unsubscribe

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the given facts and the windows to a file for `Program.open_session`."""
        from kosumi.kernel import saved_session

        with self._lock, one_run(self.files_read):
            values, given = self._evaluation().database.values, self._maintenance.given_rows()
            saved_session.save(Path(path), self._checked, values, given, self._windows.values())

    def why(self, fact: str) -> Explanation:
        with self._lock:
            explanation = super().why(fact)
            explanation.to_json()  # These work the steps out while the facts are as asked about.
            explanation.to_plain()
            return explanation

    def _change(
        self, add: Facts, retract: Facts, now: Any, windows: dict[Relation, Window]
    ) -> Changes:
        values = self._evaluation().database.values
        new, old = self._inputs.encode(add, values), self._inputs.encode(retract, values)
        times = [
            None if now is None else _number(now, r.types[w.column], r) for r, w in windows.items()
        ]
        ends = [
            self._slide(w, new, old, time) for w, time in zip(windows.values(), times, strict=True)
        ]
        if self._current_explainer:
            self._current_explainer.expire()
            self._current_explainer = None
        changes = Changes({}, {})
        for relation, both in self._maintenance.change(new, old, check_constraints).items():
            is_declared = self._checked.relations.get(relation.name) is relation
            for rows, words in zip((changes.added, changes.removed), both, strict=True):
                if len(words) and is_declared and UNNAMED not in relation.qualifiers:
                    rows[relation.name] = _sorted_rows(values, relation.types, words)
        for window, end in zip(windows.values(), ends, strict=True):
            window.end = end
        return changes

    def _slide(
        self, window: Window, new: dict[Relation, Array], old: dict[Relation, Array], now: Any
    ) -> float | None:
        """Take the late rows out of `new`, and put the expired ones into `old`."""
        relation = window.relation
        arriving = new.pop(relation, np.empty((0, len(relation.types)), np.int64))
        end, inside, expired = window.slide(self._maintenance.given(relation), arriving, now)
        if len(inside):
            new[relation] = inside
        if len(expired):
            old[relation] = np.vstack([old[relation], expired]) if relation in old else expired
        return end

    def _told(self, changes: Changes) -> Changes:
        """A change that a subscriber makes is told after the one that it is hearing of."""
        self._untold.append(changes)
        if len(self._untold) > 1:
            return changes
        raised: list[Exception] = []
        try:
            while self._untold:
                added, removed = self._untold[0].added, self._untold[0].removed
                for key, (name, subscriber) in list(self._subscribers.items()):
                    if key in self._subscribers and (name in added or name in removed):
                        try:
                            subscriber([*added.get(name, ())], [*removed.get(name, ())])
                        except Exception as problem:
                            raised.append(problem)
                self._untold.popleft()
        finally:
            self._untold.clear()
        if raised:
            raised[0].add_note("A subscriber raised this. The change to the session has been made.")
            raise raised[0]
        return changes


def _sorted_rows(values: Values, types: tuple[str, ...], words: Array) -> list[Row]:
    """Python sorts a few rows sooner than numpy starts to, but not gaps, records or NaN."""
    if len(words) < _FEW_ROWS and all(type(type_) is str for type_ in types):
        rows = [tuple(map(values.value, types, row)) for row in words.tolist()]
        if len(rows) == 1 or all(value == value for row in rows for value in row):
            return sorted(rows)
    return values.decode(types, in_order(values, types, words))


def _number(value: Any, type_: str, relation: Relation) -> float:
    """A time or a duration as microseconds."""
    try:
        checked = from_python(value, type_)
        if type_ in (TIME, DURATION):
            return Values().word(type_, checked)
        if not math.isfinite(checked):
            raise ValueError(f"{checked} is not finite")
        return checked  # type: ignore[no-any-return]
    except ValueError as problem:
        cause = f"for the window on '{relation.name}', {problem}"
        raise error(Code.BAD_OPTION, relation.place, cause) from None
