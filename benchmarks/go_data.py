"""The Go data that several benchmarks read."""

import csv
import sys
import tempfile
from functools import cache
from pathlib import Path

from common import DATA, ROOT

from kosumi.engine.katago import B10, KataGo, packaged_net
from kosumi.learner.go.network import corpus

GO = DATA / "go"
WORK = tempfile.TemporaryDirectory()


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@cache
def held_back_games():
    """The test split, from training/corpus.npz or gathered afresh."""
    saved, archive = ROOT / "training" / "corpus.npz", GO / "pro-games.tar.xz"
    held = [record for name in ("master60", "leesedol5") for record in corpus.records(GO / name)]
    games = (
        corpus.Corpus.load(saved)
        if saved.exists()
        else corpus.build_corpus(corpus.records(archive), held)[0]
    )
    names = set(games.name[games.split == corpus.TEST])
    for name, data in corpus.records(archive):
        if name in names:
            Path(WORK.name, Path(name).name).write_bytes(data)
    return sorted(Path(WORK.name).iterdir())


def referee():
    """KataGo's b10, from `katago` on the PATH."""
    return KataGo("katago", packaged_net("katago", B10), 2)


def run_parts(*parts):
    """Those named on the command line, or all."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
        sys.stdout.flush()
