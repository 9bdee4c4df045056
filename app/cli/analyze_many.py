"""The part of `analyze` that uses a store or a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from kosumi.app.cli.console import Batch, progress, warn
from kosumi.app.cli.games import each_game, reported
from kosumi.app.go.analysis.analyst import Analyst, search
from kosumi.app.go.analysis.findings import findings_of
from kosumi.app.go.analysis.remote import Job, RemoteEngine
from kosumi.app.go.analysis.review import Review
from kosumi.app.go.analysis.stored_analysis import Keeper, judge_findings
from kosumi.app.go.engines import Engine, EngineChoice, open_engine
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.base.jit import Array
from kosumi.base.workers import Workers
from kosumi.engine.records.archives import find_records
from kosumi.engine.records.game import Game, scan_games
from kosumi.learner.go.joseki.departures import departures
from kosumi.learner.go.joseki.mining import stored_tree
from kosumi.learner.go.joseki.tree import Tree
from kosumi.ontology.games.store.analyses import Analysis, Findings, analyses
from kosumi.ontology.games.store.entries import digest_of
from kosumi.ontology.games.store.importing import import_records
from kosumi.ontology.games.store.store import Store

Show = Callable[[Review, list[dict[str, Any]] | None], None]


class _Item(NamedTuple):
    """`copy` is None for a game that is in no store, and `kept` for one that needs a search."""

    game: Game
    copy: int | None
    positions: Array
    kept: Analysis | None


_Outcome = tuple[_Item, Findings | None, Exception | None]


@dataclass
class Run:
    analyst: Analyst
    choice: EngineChoice
    komi: float | None
    max_record_mb: float
    batch: Batch
    show: Show

    def __call__(
        self, paths: list[Path], ids: Sequence[int], db: Path | None, scheduler: str | None
    ) -> None:
        with ExitStack() as self._resources:
            enter = self._resources.enter_context
            self._workers = enter(Workers(scheduler)) if scheduler else None
            self._store = enter(Store(db, create=bool(paths))) if db else None
            if self._store and not (paths or ids):
                self._judge_all(self._store)
                return
            items = self._items(self._games(paths, ids))
            outcomes = self._on(self._workers, items) if self._workers else self._here(items)
            for item, findings, failure in outcomes:
                with self.batch.item():
                    self._finish(item, findings)
                    if failure:
                        raise failure

    def _judge_all(self, store: Store) -> None:
        kept = list(analyses(store))
        if not kept:
            hint = f"add some with: kosumi analyze GAME.sgf --db {store.path}"
            raise error(
                Code.TOO_LITTLE_DATA, str(store.path), "the store has no analysed games", hint
            )
        for analysis in kept:
            with self.batch.item():
                self._show(self._keeper.judge_again(analysis))

    def _games(self, paths: list[Path], ids: Sequence[int]) -> Iterator[tuple[Game, int | None]]:
        store = self._store
        if store is None:
            yield from ((game, None) for game in each_game(paths, self.max_record_mb, self.batch))
            return
        # All are imported first, so that every game is held against the same joseki.
        records = list(reported(find_records(paths, self.max_record_mb), self.batch))
        import_records(store, records)
        for name, data in records:
            digest = digest_of(data)
            for game in reported(scan_games(data, name), self.batch):
                yield game, store.copy_in(digest, game.number)
        for number in ids:
            with self.batch.item():
                copy = store.first_copy(number)
                yield store.copy(copy), copy

    def _items(self, games: Iterable[tuple[Game, int | None]]) -> Iterator[_Item]:
        settings = self._settings()
        for game, copy in games:
            with self.batch.item():
                game = game if self.komi is None else replace(game, komi=self.komi)
                positions = self.analyst.positions(game)
                kept = self._keeper.find(game, copy, len(positions) - 1, settings) if copy else None
                yield _Item(game, copy, positions, kept)

    def _here(self, items: Iterable[_Item]) -> Iterator[_Outcome]:
        for item in items:
            if item.kept:
                yield item, None, None
                continue
            with self.batch.item():
                game, positions, visits = item.game, item.positions, self.analyst.visits
                with progress(Path(game.file).name, len(positions)) as advance:
                    searched, failure = search(game, positions, self._engine, visits, advance)
                yield item, findings_of(searched, self._engine.key, self.analyst.threads), failure

    def _on(self, workers: Workers, items: Iterable[_Item]) -> Iterator[_Outcome]:
        sent: deque[_Item] = deque()

        def jobs() -> Iterator[Job | None]:
            for item in items:
                sent.append(item)
                yield None if item.kept else Job.of(item.game, len(item.positions) - 1)

        for findings, failure in workers.map(self._remote.search, jobs()):
            yield sent.popleft(), findings, failure

    def _finish(self, item: _Item, findings: Findings | None) -> None:
        game, copy, positions, kept = item
        if kept:
            self._show(self._keeper.judge_again(kept, game))
        elif findings and copy:
            self._show(self._keeper.keep(game, copy, positions, findings))
        elif findings:
            self._show(judge_findings(self.analyst, game, positions, findings))
            if self._store:
                warn(
                    Code.BAD_RECORD,
                    game.file,
                    "the analysis is not stored, since a later move is illegal",
                )

    def _show(self, review: Review) -> None:
        assert review.searched
        game, moves = review.searched.game, len(review.searched.moves)
        self.show(review, departures(self._joseki, game, moves) if self._store else None)

    def _settings(self) -> dict[str, Any]:
        if self._workers:
            return next(self._workers.map(self._remote.settings, [None]))
        visits = self.analyst.visits or self._engine.default_visits
        return {"key": self._engine.key, "visits": visits}

    @cached_property
    def _engine(self) -> Engine:
        return self._resources.enter_context(open_engine(self.choice))

    @cached_property
    def _remote(self) -> RemoteEngine:
        return RemoteEngine(self.choice, self.analyst.visits)

    @cached_property
    def _keeper(self) -> Keeper:
        assert self._store
        return Keeper(self._store, self.analyst)

    @cached_property
    def _joseki(self) -> Tree:
        assert self._store
        return stored_tree(self._store)
