"""Analyses that outlast a command: a game is searched once, and judged as often as rules change."""

import hashlib
from functools import cached_property

from kosumi.app.go.analysis.analyst import review_of
from kosumi.app.go.analysis.facts import SearchedGame
from kosumi.app.go.analysis.findings import packed
from kosumi.app.go.analysis.review import Review
from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.app.tools.authoring.fingerprints import fingerprints
from kosumi.base.text import decode
from kosumi.engine.records.game import Game
from kosumi.engine.replay import step_array
from kosumi.kernel.inspect.programs import checked_of
from kosumi.kernel.inspect.runs import columns_of
from kosumi.ontology.games.store import analyses
from kosumi.ontology.games.store.analyses import Analysis, Conclusions
from kosumi.ontology.games.store.columns import pack_columns
from kosumi.ontology.games.store.store import Store

_RULE_SUFFIXES = (".dl", ".fml", ".toml", ".ttl", ".owl", ".owx", ".rdf", ".nt", ".facts")
# Conclusions are kept only to spare `diff` deriving them. Larger ones derive faster than they pack.
_MOST_ROWS_KEPT = 50_000


def find(
    store: Store, game: Game, copy: int, moves: int, settings: tuple[str, int]
) -> Analysis | None:
    """The analysis of so many moves by an analyst with these settings. `game` is that `copy`."""
    engine = dict(zip(("key", "visits"), settings, strict=True))
    return analyses.find(store, _line(store, game, copy, moves), engine)


def _line(store: Store, game: Game, copy: int, moves: int) -> bytes:
    steps = step_array(game)
    # The move after the last counts too, since it says whose turn that position is.
    searched = steps[steps[:, 0].cumsum() <= moves + 1].astype("<i2").tobytes()
    stored = store.value("SELECT game FROM copies WHERE id = ?", copy)
    about = (stored, game.size, game.komi, game.area_komi, game.handicap, game.first_player)
    return hashlib.sha256(ascii((*about, moves)).encode() + searched).digest()[:16]


class StoreReviewer:
    """Reviews games by one set of rules, and keeps the facts and the conclusions in a store."""

    def __init__(self, store: Store, rules: Ruleset) -> None:
        self._store, self._rules = store, rules

    def add(self, searched: SearchedGame, copy: int, replaced: Analysis | None) -> Review:
        """The search is kept even if the rules then fail."""
        line = _line(self._store, searched.game, copy, len(searched.moves))
        conclusions = Conclusions({}, {"overall": {"favours": "U"}}, {})
        try:
            review = review_of(self._rules, searched)
            conclusions = self._conclusions(review)
        finally:
            analyses.add(self._store, copy, line, packed(searched), conclusions, replaced)
        return review

    def judge_again(self, searched: SearchedGame, analysis: Analysis) -> Review:
        """Other rules than the last time's take those ones' place in the store."""
        review = review_of(self._rules, searched)
        # The fingerprints also notice an edit to a file that is included from another folder.
        is_same = analysis.fingerprints.items() <= self._fingerprints.items()
        if analysis.rules != analyses.rules_digest(self._files) or not is_same:
            analyses.replace_conclusions(analysis, self._conclusions(review))
        return review

    def _conclusions(self, review: Review) -> Conclusions:
        relations = {}
        for name, fingerprint in self._fingerprints.items():
            if found := columns_of(review.result, name, _MOST_ROWS_KEPT):
                relations[name] = fingerprint, pack_columns(*found)
        return Conclusions(self._files, review.to_json(), relations)

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        """Of the relations that a run derives whole."""
        checked = checked_of(self._rules.program)
        strata = [stratum for stratum in checked.strata if stratum.rules and not stratum.lazy]
        whole = {r.name for stratum in strata for r in stratum.relations if r not in checked.inline}
        return {name: digest for name, digest in fingerprints(checked).items() if name in whole}

    @cached_property
    def _files(self) -> dict[str, str]:
        folder = self._rules.folder
        return {
            file.relative_to(folder).as_posix(): decode(file.read_bytes(), file)
            for file in sorted(folder.rglob("*"))
            if file.suffix.lower() in _RULE_SUFFIXES and file.is_file()
        }
