"""Analyses that outlast a command: a game is searched once, and judged as often as rules change."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kosumi.app.go.analysis.analyst import Analyst, OnPosition, search
from kosumi.app.go.analysis.facts import Facts, SearchedGame
from kosumi.app.go.analysis.findings import findings_of, unpack_readings
from kosumi.app.go.analysis.review import Review
from kosumi.app.tools.authoring.fingerprints import fingerprints
from kosumi.base.files import decode
from kosumi.base.jit import Array
from kosumi.engine.records.game import Game
from kosumi.engine.replay import replay, step_array
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.runs import columns_of
from kosumi.ontology.games.store import analyses
from kosumi.ontology.games.store.analyses import Analysis, Findings, Judgement
from kosumi.ontology.games.store.columns import pack_columns, unpack
from kosumi.ontology.games.store.store import Store

if TYPE_CHECKING:
    from kosumi.app.go.engines import Engine

_RULE_SUFFIXES = (".dl", ".fml", ".toml", ".ttl", ".owl", ".owx", ".rdf", ".nt", ".facts")
# Conclusions are kept only to spare `diff` deriving them. Larger ones derive faster than they pack.
_MOST_ROWS_KEPT = 50_000


class Keeper:
    """`copy` is always the store's copy that `game` was read from."""

    def __init__(self, store: Store, analyst: Analyst) -> None:
        self._store, self._analyst = store, analyst

    def analyse(
        self, game_id: int, engine: "Engine", on_position: OnPosition = lambda: None
    ) -> Review:
        """A stored game's review. If the engine fails, what it had found is kept first."""
        copy, visits = self._store.first_copy(game_id), self._analyst.visits
        game = self._store.copy(copy)
        positions = self._analyst.positions(game)
        settings = {"key": engine.key, "visits": visits or engine.default_visits}
        if kept := self.find(game, copy, len(positions) - 1, settings):
            return self.judge_again(kept, game)
        searched, failure = search(game, positions, engine, visits, on_position)
        review = self.keep(
            game, copy, positions, findings_of(searched, engine.key, self._analyst.threads)
        )
        if failure:
            raise failure
        return review

    def find(self, game: Game, copy: int, moves: int, engine: Mapping[str, Any]) -> Analysis | None:
        return analyses.find(self._store, self._line(game, copy, moves), engine)

    def keep(self, game: Game, copy: int, positions: Array, findings: Findings) -> Review:
        """Judge what was found, and store both. The search is kept even if the rules then fail."""
        line = self._line(game, copy, findings.moves)
        judgement = Judgement({}, {"overall": {"favours": "U"}}, {})
        try:
            review = judge_findings(self._analyst, game, positions, findings)
            judgement = self._judgement(review)
        finally:
            analyses.add(self._store, copy, line, findings, judgement)
        return review

    def judge_again(self, analysis: Analysis, game: Game | None = None) -> Review:
        """With no search. Other rules than the last time's take those ones' place in the store."""
        review = self.review(analysis, game)
        # The fingerprints also notice an edit to a file that is included from another folder.
        is_same = analysis.fingerprints.items() <= self._fingerprints.items()
        if analysis.rules != self._digest or not is_same:
            analyses.replace_judgement(analysis, self._judgement(review))
        return review

    def review(self, analysis: Analysis, game: Game | None = None) -> Review:
        """As `judge_again`, leaving the store as it is."""
        game = game or replace(self._store.copy(analysis.copy), komi=analysis.komi)
        positions = replay(game, analysis.moves, analysis.moves)
        readings, visits = unpack_readings(analysis.readings), analysis.engine["visits"]
        declared = checked_of(self._analyst.rules.program).relations
        facts: Facts = {name: analysis.facts(name) for name in analysis.given if name in declared}
        return self._analyst.judge(SearchedGame(game, positions, readings, visits), facts)

    def _line(self, game: Game, copy: int, moves: int) -> bytes:
        steps = step_array(game)
        # The move after the last counts too, since it says whose turn that position is.
        searched = steps[steps[:, 0].cumsum() <= moves + 1].astype("<i2").tobytes()
        stored = self._store.value("SELECT game FROM copies WHERE id = ?", copy)
        about = (stored, game.size, game.komi, game.area_komi, game.handicap, game.first_player)
        return hashlib.sha256(ascii((*about, moves)).encode() + searched).digest()[:16]

    def _judgement(self, review: Review) -> Judgement:
        conclusions = {}
        for name, fingerprint in self._fingerprints.items():
            if found := columns_of(review.result, name, _MOST_ROWS_KEPT):
                conclusions[name] = fingerprint, pack_columns(*found)
        return Judgement(self._files, review.to_json(), conclusions)

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        """Of the relations that a run derives whole."""
        checked = checked_of(self._analyst.rules.program)
        strata = [stratum for stratum in checked.strata if stratum.rules and not stratum.lazy]
        whole = {r.name for stratum in strata for r in stratum.relations if r not in checked.inline}
        return {name: digest for name, digest in fingerprints(checked).items() if name in whole}

    @cached_property
    def _files(self) -> dict[str, str]:
        folder = self._analyst.rules.folder
        return {
            file.relative_to(folder).as_posix(): decode(file.read_bytes())
            for file in sorted(folder.rglob("*"))
            if file.suffix.lower() in _RULE_SUFFIXES and file.is_file()
        }

    @cached_property
    def _digest(self) -> str:
        return analyses.rules_digest(self._files)


def judge_findings(analyst: Analyst, game: Game, positions: Array, findings: Findings) -> Review:
    readings, visits = unpack_readings(findings.readings), findings.engine["visits"]
    searched = SearchedGame(game, positions[: findings.moves + 1], readings, visits)
    return analyst.judge(searched, {name: unpack(blob) for name, blob in findings.facts.items()})
