"""Analyses in the store: what an engine found in a game, and what rules last made of that.

Findings with no copy belong to no game of the store: the studio keeps its users' under their ids.
"""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from kosumi.ontology.games.store.columns import Rows, unpack
from kosumi.ontology.games.store.filters import Filter
from kosumi.ontology.games.store.store import ALL, Store


@dataclass(frozen=True)
class Findings:
    """What needs an engine. `facts` has each relation as `columns.pack` gives it."""

    engine: dict[str, Any] = field(hash=False)
    komi: float
    moves: int
    readings: bytes
    facts: Mapping[str, bytes] = field(hash=False)


class Conclusions(NamedTuple):
    """`files` is the rules' text, and `relations` has each one's fingerprint and packed rows."""

    files: Mapping[str, str]
    review: Mapping[str, Any]
    relations: Mapping[str, tuple[str, bytes]]


@dataclass(frozen=True)
class Analysis:
    """All but the fields is read when asked for, so the store must still be open.

    `engine` has "key" and "visits". `rules` is the `rules_digest` of the last judgement.
    """

    id: int
    game: int
    copy: int
    name: str
    engine: dict[str, Any]
    komi: float
    moves: int
    favours: str
    rules: str
    store: Store = field(repr=False, compare=False)

    @cached_property
    def given(self) -> list[str]:
        """The names of the facts."""
        return list(self._relations(True))

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """For each conclusion that was kept, a hash of the rules behind it."""
        return self._relations(False)

    def facts(self, name: str) -> Rows:
        return self._rows(True, name)

    def rows(self, name: str) -> Rows:
        """Those of a conclusion that was kept."""
        return self._rows(False, name)

    @property
    def review(self) -> Any:
        """What `analyze --json` printed, without "joseki"."""
        return _loads(self.store.value("SELECT review FROM analyses WHERE id = ?", self.id))

    @cached_property
    def findings(self) -> Findings:
        return read_findings(self.store.connection, self.id)

    @property
    def rule_files(self) -> Any:
        """The text of the rules that last judged it, by file name."""
        return _loads(self.store.value("SELECT files FROM rulesets WHERE digest = ?", self.rules))

    def _relations(self, given: bool) -> dict[str, str]:
        query = "SELECT name, fingerprint FROM relations WHERE analysis = ? AND given = ?"
        return dict(self.store.connection.execute(query, (self.id, given)))

    def _rows(self, given: bool, name: str) -> Rows:
        query = "SELECT rows FROM relations WHERE analysis = ? AND given = ? AND name = ?"
        blob = self.store.value(query, self.id, given, name)
        if blob is None:
            raise KeyError(name)
        return unpack(blob)


def analyses(store: Store, wanted: Filter = ALL) -> Iterator[Analysis]:
    """Those of the games that meet the filter, the oldest first."""
    condition, values = wanted.where()
    return _select(store, f"EXISTS (SELECT 1 FROM games WHERE id = a.game AND {condition})", values)


def find(store: Store, line: bytes, engine: Mapping[str, Any]) -> Analysis | None:
    return next(_select(store, "line = ? AND engine = ?", [line, _key(engine)]), None)


def add(
    store: Store,
    copy: int,
    line: bytes,
    findings: Findings,
    conclusions: Conclusions,
    replaced: Analysis | None = None,
) -> None:
    """Whole or not at all. If another process has just added the same, that stays."""
    with store.transaction():
        kept = replaced.id if replaced else None
        if analysis := write_findings(store.connection, copy, line, findings, kept):
            _conclude(store, analysis, conclusions)


def write_findings(
    connection: sqlite3.Connection, copy: int, line: bytes, findings: Findings, kept: int | None
) -> int | None:
    """Within a transaction, and in place of the analysis `kept`. Returns the id, if it is new.

    `copy` is 0 for a game that is not in the store.
    """
    connection.execute("DELETE FROM relations WHERE analysis = ?", (kept,))
    connection.execute("DELETE FROM analyses WHERE id = ?", (kept,))
    search = _key(findings.engine), findings.komi, findings.moves, findings.readings
    added = connection.execute(
        "INSERT OR IGNORE INTO analyses VALUES"
        " (?, coalesce((SELECT game FROM copies WHERE id = ?), 0), ?, ?, ?, ?, ?, 0, '', '', ?)",
        (kept, copy, copy, line, *search),
    )
    if not added.rowcount:
        return None
    rows = [(added.lastrowid, name, blob) for name, blob in findings.facts.items()]
    connection.executemany("INSERT INTO relations VALUES (?, 1, ?, NULL, ?)", rows)
    return added.lastrowid


def read_findings(connection: sqlite3.Connection, analysis: int) -> Findings:
    search = "SELECT engine, komi, moves, readings FROM analyses WHERE id = ?"
    engine, komi, moves, readings = connection.execute(search, (analysis,)).fetchone()
    given = "SELECT name, rows FROM relations WHERE analysis = ? AND given = 1"
    facts = dict(map(tuple, connection.execute(given, (analysis,))))
    return Findings(json.loads(engine), komi, moves, readings, facts)


def replace_conclusions(analysis: Analysis, conclusions: Conclusions) -> None:
    with analysis.store.transaction():
        _conclude(analysis.store, analysis.id, conclusions)


def rules_digest(files: Mapping[str, str]) -> str:
    return hashlib.sha256(_key(files).encode()).hexdigest()[:32]


def _conclude(store: Store, analysis: int, conclusions: Conclusions) -> None:
    files, review, relations = conclusions
    run, digest = store.connection.execute, rules_digest(files)
    run("INSERT OR IGNORE INTO rulesets VALUES (NULL, ?, ?)", (digest, _dumps(files)))
    run(
        "UPDATE analyses SET ruleset = (SELECT id FROM rulesets WHERE digest = ?), favours = ?,"
        " review = ? WHERE id = ?",
        (digest, review["overall"]["favours"], _dumps(review), analysis),
    )
    run("DELETE FROM relations WHERE analysis = ? AND given = 0", (analysis,))
    rows = [(analysis, name, *kept) for name, kept in relations.items()]
    store.connection.executemany("INSERT INTO relations VALUES (?, 0, ?, ?, ?)", rows)


def _select(store: Store, condition: str, values: list[object]) -> Iterator[Analysis]:
    rows = store.connection.execute(
        "SELECT a.id, a.game, copy, engine, komi, moves, favours, rulesets.digest, name,"
        " iif(text IS NULL, 0, number), (SELECT count(*) FROM analyses WHERE game = a.game)"
        " FROM analyses a JOIN rulesets ON rulesets.id = ruleset JOIN copies ON copies.id = copy"
        f" JOIN records ON records.id = record WHERE {condition} ORDER BY a.id",
        values,
    ).fetchall()  # At once, since the caller may write between two of them.
    for id_, game, copy, engine, komi, moves, favours, rules, name, number, siblings in rows:
        name += f", game {number}" * bool(number) + f", analysis {id_}" * (siblings > 1)
        yield Analysis(
            id_, game, copy, name, json.loads(engine), komi, moves, favours, rules, store
        )


def _key(value: Mapping[str, Any]) -> str:
    return json.dumps(value, sort_keys=True)


def _dumps(value: object) -> bytes:
    return zlib.compress(json.dumps(value).encode())


def _loads(blob: bytes) -> Any:
    return json.loads(zlib.decompress(blob))
