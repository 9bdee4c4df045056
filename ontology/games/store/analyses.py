"""Analyses in the store: what an engine found in a game, and what rules last made of that."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from kosumi.ontology.games.store.columns import Rows, unpack
from kosumi.ontology.games.store.filters import Filter
from kosumi.ontology.games.store.store import ALL, Store


class Findings(NamedTuple):
    """What needs an engine. `facts` has each relation as `columns.pack` gives it."""

    engine: dict[str, Any]
    komi: float
    moves: int
    readings: bytes
    facts: Mapping[str, bytes]


class Judgement(NamedTuple):
    """`files` is the rules' text. `conclusions` has each relation's fingerprint and packed rows."""

    files: Mapping[str, str]
    review: Mapping[str, Any]
    conclusions: Mapping[str, tuple[str, bytes]]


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

    @property
    def readings(self) -> bytes:
        return bytes(self.store.value("SELECT readings FROM analyses WHERE id = ?", self.id))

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


def add(store: Store, copy: int, line: bytes, findings: Findings, judgement: Judgement) -> None:
    """Whole or not at all. If another process has just added the same, that stays."""
    with store.transaction():
        added = store.connection.execute(
            "INSERT OR IGNORE INTO analyses"
            " SELECT NULL, game, id, ?, ?, ?, ?, 0, '', '', ? FROM copies WHERE id = ?",
            (line, _key(findings.engine), findings.komi, findings.moves, findings.readings, copy),
        )
        if added.rowcount and (analysis := added.lastrowid):
            rows = [(analysis, name, blob) for name, blob in findings.facts.items()]
            store.connection.executemany("INSERT INTO relations VALUES (?, 1, ?, NULL, ?)", rows)
            _judge(store, analysis, judgement)


def replace_judgement(analysis: Analysis, judgement: Judgement) -> None:
    with analysis.store.transaction():
        _judge(analysis.store, analysis.id, judgement)


def rules_digest(files: Mapping[str, str]) -> str:
    return hashlib.sha256(_key(files).encode()).hexdigest()[:32]


def _judge(store: Store, analysis: int, judgement: Judgement) -> None:
    run, digest, review = store.connection.execute, rules_digest(judgement.files), judgement.review
    run("INSERT OR IGNORE INTO rulesets VALUES (NULL, ?, ?)", (digest, _dumps(judgement.files)))
    run(
        "UPDATE analyses SET ruleset = (SELECT id FROM rulesets WHERE digest = ?), favours = ?,"
        " review = ? WHERE id = ?",
        (digest, review["overall"]["favours"], _dumps(review), analysis),
    )
    run("DELETE FROM relations WHERE analysis = ? AND given = 0", (analysis,))
    rows = [(analysis, name, *kept) for name, kept in judgement.conclusions.items()]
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
