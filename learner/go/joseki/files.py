"""Mining the joseki of records and stores on disk, and writing the trees as SGF."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.files import is_database
from kosumi.base.workers import Workers
from kosumi.base.writing import writing
from kosumi.engine.records.archives import Record, find_records
from kosumi.learner.go.joseki.mining import CornerBatch, Mined, record_pieces, stored_pieces, trends
from kosumi.learner.go.joseki.settings import Settings
from kosumi.ontology.games.store.filters import Filter
from kosumi.ontology.games.store.store import Store

_TRENDS_LISTED = 10


def mine_files(
    paths: Sequence[Path],
    settings: Settings,
    wanted: Filter,
    workers: Workers,
    max_record_mb: float,
    on_problem: Callable[[KosumiError], object],
    on_game: Callable[[], object],
) -> Mined:
    """A bad record goes to `on_problem`, and the others are mined."""

    def stored() -> Iterator[CornerBatch]:
        for path in filter(is_database, paths):
            with Store(path) as store:
                # Mining a store takes less time than starting local processes would.
                mapper = workers.map if workers.is_cluster else map
                yield from stored_pieces(store, settings, wanted, mapper)

    def records() -> Iterator[Record]:
        for found in find_records([path for path in paths if not is_database(path)], max_record_mb):
            if isinstance(found, KosumiError):
                on_problem(found)
            else:
                yield found

    def batches() -> Iterator[CornerBatch]:
        for batch in chain(stored(), record_pieces(records(), settings, wanted, workers.map)):
            for problem in batch.errors:
                on_problem(problem)
            for _ in batch.dates:
                on_game()
            yield batch

    if not len(mined := Mined.of(batches(), settings)):
        raise error(Code.TOO_LITTLE_DATA, paths[0], "there is no 19x19 game to mine")
    return mined


def write_trees(mined: Mined, out: Path, min_count: int, periods: list[str]) -> dict[str, Any]:
    """The whole tree as `out`, and each period's beside it. Returns what `joseki --json` prints."""

    def write(games: Mined, path: Path, compared: list[str]) -> dict[str, Any]:
        tree = games.tree(min_count, compared)
        with writing(path) as file:
            file.writelines(tree.to_sgf(len(games), compared))
        counts = {"games": len(games), "variations": tree.variations, "moves": tree.moves}
        counts["branches"] = tree.branches
        return counts | (trends(tree, _TRENDS_LISTED) if len(compared) > 1 else {})

    summary = write(mined, out, periods)
    for when in periods:
        path = out.with_stem(f"{out.stem}-{re.sub(r'[^0-9a-z-]+', '_', when)}")
        one = {"period": when, "file": str(path), **write(mined.during(when), path, [])}
        summary.setdefault("periods", []).append(one)
    return summary
