"""What two versions of a program conclude differently from the same facts, and why."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from kosumi.app.authoring import runs
from kosumi.app.authoring.blame import Blame
from kosumi.app.authoring.changes import Change
from kosumi.app.authoring.edits import Edits, Version
from kosumi.kernel import Program, Result
from kosumi.kernel.errors import Place, did_you_mean, error
from kosumi.kernel.logic.rules import Relation, Row
from kosumi.kernel.logic.syntax import FLOAT

TOLERANCE = 1e-9
_Pair = tuple[Row | None, Row | None]
# A relation's rows by its name, in any form that a run takes, or None if there are none to give.
Rows = Callable[[str], Any]


class Comparison:
    """Reports on `relations`: by default the outputs, or with none, all that is derived whole.

    Floats within `tolerance` count as equal. Only the rules between an edit and those relations,
    and the rules that they need, are run.
    """

    def __init__(
        self,
        old: Program,
        new: Program,
        relations: Sequence[str] | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        self._versions, self._tolerance = (Version(old), Version(new)), tolerance
        self._edits = Edits(*self._versions)
        self.edits = self._edits.all
        reported = self._checked_names(relations) if relations else self._conclusions()
        self._reported = [name for name in reported if self._edits.upstream(name)]
        self._narrowed = cache(self._narrow)

    def of_facts(
        self,
        facts: Mapping[str, Any] | None = None,
        source: str = "",
        facts_dir: str | os.PathLike[str] | None = None,
    ) -> list[Change]:
        """Each version takes the facts for the relations that it declares."""
        results = []
        for version in self._versions:
            program, _ = self._narrowed(version, frozenset())
            own = {name: rows for name, rows in (facts or {}).items() if _stores(version, name)}
            results.append(program.run(own, facts_dir=facts_dir))
        return self.of_results(results[0], results[1], source)

    def of_kept(self, given: Rows, kept: Rows, source: str = "") -> list[Change]:
        """`kept` has all the rows of derived relations, and spares deriving them again.

        It is asked only for those that no edit can reach, and each function only for what is used.
        """
        given, kept, results = cache(given), cache(kept), []
        cut = self._cut(kept)
        for version in self._versions:
            program, used = self._narrowed(version, cut)
            rows = {name: (kept if name in cut else given)(name) for name in used}
            results.append(program.run({name: r for name, r in rows.items() if r is not None}))
        return self.of_results(results[0], results[1], source)

    def of_results(self, old: Result, new: Result, source: str = "") -> list[Change]:
        blame = cache(
            lambda: Blame(self._edits, (self._versions[0], old), (self._versions[1], new))
        )
        changes = []
        for name in self._reported:
            before, after = (v.checked.relations.get(name) for v in self._versions)
            relation, causes = after or before, self._edits.upstream(name)
            assert relation
            rows = [_rows(result, name) for result in (old, new)]
            is_alike = before and after and before.types == after.types
            for pair in _differences(relation if is_alike else None, rows, self._tolerance):
                found = causes if len(causes) < 2 else blame().causes(name, *pair)
                changes.append(Change(source, name, relation.columns, *pair, found))
        return changes

    def _conclusions(self) -> list[str]:
        checked = [version.checked for version in reversed(self._versions)]
        shown = [d.relation for c in checked for d in c.directives if d.kind != "input"]
        lazy = {r.name for c in checked for s in c.strata if s.lazy for r in s.relations}
        stored = [name for v in reversed(self._versions) for name in v.checked.relations]
        stored = [name for name in stored if any(_stores(v, name) for v in self._versions)]
        return list(dict.fromkeys(shown or (name for name in stored if name not in lazy)))

    def _checked_names(self, names: Sequence[str]) -> list[str]:
        new = self._versions[1]
        for name in names:
            if not any(_stores(version, name) for version in self._versions):
                hint = did_you_mean(name, new.checked.relations)
                raise error(Place(runs.file_of(new.program)), f"no stored relation '{name}'", hint)
        return list(dict.fromkeys(names))

    def _needed(self, is_cut: Callable[[str], bool]) -> set[str]:
        """What the reported relations rest on, down to those that are cut off from their rules."""
        needed, pending = set(self._reported), list(self._reported)
        while pending:
            if not is_cut(key := pending.pop()):
                pending += (more := self._edits.reads.get(key, set()) - needed)
                needed |= more
        return needed

    def _cut(self, kept: Rows) -> frozenset[str]:
        def is_cut(key: str) -> bool:
            is_derived = key in self._edits.reads and f"{key} (links)" not in self._edits.reads
            is_settled = all(_stores(v, key) for v in self._versions) and not self._edits.upstream(
                key
            )
            return is_derived and is_settled and kept(key) is not None

        return frozenset(filter(is_cut, self._needed(is_cut)))

    def _narrow(self, version: Version, cut: frozenset[str]) -> tuple[Program, list[str]]:
        """The part of the version that must run, and the relations that it uses."""
        needed = self._needed(cut.__contains__)
        derived = needed - cut
        program = runs.narrowed(version.program, lambda rule: version.key(rule.relation) in derived)
        return program, sorted(name for name in needed if _stores(version, name))


def _stores(version: Version, name: str) -> bool:
    relation = version.checked.relations.get(name)
    return not (relation is None or relation.compute or relation in version.checked.inline)


def _rows(result: Result, name: str) -> list[Row]:
    """Every NaN is the one object, so that rows which have it are equal."""
    rows = result.get(name, [])
    if rows and FLOAT in result._relation(name).types:
        return [row if all(v == v for v in row) else _canonical(row) for row in rows]
    return rows


def _canonical(row: Row) -> Row:
    return tuple(math.nan if value != value else value for value in row)


def _differences(relation: Relation | None, rows: list[list[Row]], tolerance: float) -> list[_Pair]:
    """A row that went and one that came are one change, if each is the only row with its key."""
    old, new = (set(some) for some in rows)
    went, came = [row for row in rows[0] if row not in new], [r for r in rows[1] if r not in old]
    partners: dict[Row, Row] = {}
    for columns in _keys(relation) if relation and went and came else ():

        def key(row: Row, columns: Sequence[int] = columns) -> Row:
            return tuple(row[column] for column in columns)

        counts = [Counter(map(key, some)) for some in rows]
        taken = set(partners.values())
        free = {key(row): row for row in came if row not in taken}
        for row in (row for row in went if row not in partners and key(row) in free):
            if counts[0][key(row)] == counts[1][key(row)] == 1:
                partners[row] = free[key(row)]
    taken = set(partners.values())
    pairs: list[_Pair] = [(row, partners.get(row)) for row in went]
    pairs += [(None, row) for row in came if row not in taken]
    return [(a, b) for a, b in pairs if a is None or b is None or not _is_close(a, b, tolerance)]


def _keys(relation: Relation) -> Iterator[list[int]]:
    """All but the last column; then all but the floats."""
    width = len(relation.types)
    if relation.graded or width > 1:
        yield list(range(width - 1))
    if FLOAT in relation.types and not relation.graded:
        yield [column for column, type_ in enumerate(relation.types) if type_ != FLOAT]


def _is_close(old: Row, new: Row, tolerance: float) -> bool:
    return all(
        a == b or a is b or (isinstance(a, float) and abs(a - float(b)) <= tolerance)
        for a, b in zip(old, new, strict=True)
    )
