"""Edits, the changes that they cause in conclusions, and how both are printed."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from kosumi.base.containers import by_first
from kosumi.base.errors import Place
from kosumi.kernel.inspect.rules import (
    MISSING,
    NIL,
    Compound,
    Nullable,
    Relation,
    Row,
    show_value,
    to_json,
)
from kosumi.kernel.inspect.text import Value

APPEARED, VANISHED, CHANGED = "appeared", "vanished", "changed"


def typed_rows(relation: Relation, rows: list[Row]) -> list[Row]:
    """A result's rows as rules have them, with NIL or MISSING in place of None."""
    absent = [MISSING if isinstance(type_, Nullable) else NIL for type_ in relation.types]
    if not any(isinstance(type_, Nullable | Compound) for type_ in relation.types):
        return rows
    return [tuple(a if v is None else v for a, v in zip(absent, row, strict=True)) for row in rows]


def in_order(row: Iterable[Value]) -> list[tuple[str, Value]]:
    """A key to sort rows by, whatever their values. Records and gaps go by their text."""
    return [
        ("", show_value(v)) if isinstance(v, tuple | Enum) else (type(v).__name__, v) for v in row
    ]


@dataclass(frozen=True, order=True)
class Edit:
    """`old` is empty for what was added, and `new` for what was removed.

    `place` is in the new files, except for what was removed.
    """

    place: Place
    kind: str
    name: str
    old: str
    new: str

    def to_json(self) -> dict[str, Any]:
        texts = {"old": self.old or None, "new": self.new or None}
        place = {"file": self.place.file, "line": self.place.line}
        return {"kind": self.kind, "name": self.name, **texts, **place}

    @property
    def title(self) -> str:
        verb = "edited" if self.old and self.new else "added" if self.new else "removed"
        where = f"{self.place.file}:{self.place.line}" if self.place.line else self.place.file
        return f"{verb} {self.kind.replace('_', ' ')} {self.name}".strip() + f"  [{where}]"


Causes = frozenset[Edit]


@dataclass(frozen=True)
class Change:
    """`source` names the data: a facts folder, a line of a table or a game."""

    source: str
    relation: str
    columns: tuple[str, ...]
    old: Row | None
    new: Row | None
    causes: Causes

    @property
    def kind(self) -> str:
        return APPEARED if self.old is None else VANISHED if self.new is None else CHANGED

    def to_json(self) -> dict[str, Any]:
        old, new = (
            row if row is None else [_finite(to_json(v)) for v in row]
            for row in (self.old, self.new)
        )
        what = {"source": self.source, "kind": self.kind, "relation": self.relation}
        return {**what, "old": old, "new": new}

    def __str__(self) -> str:
        old, new = self.old or self.new or (), self.new or self.old or ()
        cells = ", ".join(_cell(a, b) for a, b in zip(old, new, strict=True))
        sign = {APPEARED: "+", VANISHED: "-", CHANGED: "~"}[self.kind]
        return f"{sign} {self.relation}({cells})" + (f"  [{self.source}]" if self.source else "")


@dataclass(frozen=True)
class CausedChanges:
    """Edits, and what they changed together. An edit that changed nothing has a group too."""

    causes: tuple[Edit, ...]
    changes: list[Change]

    def to_json(self) -> dict[str, Any]:
        changes = [change.to_json() for change in self.changes]
        return {"causes": [edit.to_json() for edit in self.causes], "changes": changes}

    def lines(self, most: int | None = None) -> Iterator[str]:
        """At most so many changes are listed for each relation."""
        for number, edit in enumerate(self.causes):
            yield "together with " * bool(number) + edit.title
            texts = {"was": edit.old, "now": edit.new}
            yield from (f"  {when} {text}" for when, text in texts.items() if text)
        by_relation = by_first(((c.relation, c.columns), c) for c in self.changes)
        for (relation, columns), changes in by_relation.items():
            yield f"  {relation}({', '.join(columns)}): {counts_by_kind(changes)}"
            yield from (f"    {change}" for change in changes[:most])
            if most is not None and len(changes) > most:
                yield f"    … and {len(changes) - most:,} more"
        if not self.changes:
            yield "  no conclusion changed"


def grouped(edits: Iterable[Edit], changes: Iterable[Change]) -> list[CausedChanges]:
    """The group that changed most comes first."""
    by_causes = by_first((change.causes, change) for change in changes)
    idle = set(edits).difference(*by_causes)
    groups = [CausedChanges(tuple(sorted(causes)), some) for causes, some in by_causes.items()]
    groups += [CausedChanges((edit,), []) for edit in idle]
    return sorted(groups, key=lambda group: (-len(group.changes), group.causes))


def counts_by_kind(changes: Sequence[Change]) -> str:
    counts = Counter(change.kind for change in changes)
    return ", ".join(f"{counts[k]:,} {k}" for k in (APPEARED, VANISHED, CHANGED) if counts[k])


def _finite(value: Value) -> Value:
    """JSON has no NaN or infinity, so those become text."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _cell(old: Value, new: Value) -> str:
    before, after = (f"{v:.6g}" if isinstance(v, float) else show_value(v) for v in (old, new))
    if show_value(old) == show_value(new):
        return before
    return f"{before} -> {after}" if before != after else f"{old} -> {new}"
