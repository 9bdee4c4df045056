"""How good the network and the verdicts are. Name the parts to run, or none for all:

    python benchmarks/go_quality.py [moves] [master] [logs] [dead] [mistakes]

`moves` and `mistakes` use the test split, from training/corpus.npz or gathered afresh.
`mistakes` needs `katago` on the PATH.
"""

import csv
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import fmean

from common import DATA, KOSUMI, ROOT, run

from kosumi.engine.katago import KataGo, packaged_net, position_query
from kosumi.engine.records.game import read_games
from kosumi.engine.replay import step_array
from kosumi.learner.network import corpus

GO = DATA / "go"
WORK = tempfile.TemporaryDirectory()


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@cache
def held_back_games():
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


def moves():
    games = run(KOSUMI, "predict", *held_back_games(), "--json").objects()
    pairs = [pair for game in games for pair in zip(game["played"], game["top"], strict=True)]
    first, five = (
        fmean(move == top[0] for move, top in pairs),
        fmean(move in top for move, top in pairs),
    )
    print(
        f"{len(games)} test games, {len(pairs)} positions: "
        f"first choice {first:.1%}, top five {five:.1%}"
    )


def count_winners(label, arguments):
    rows = table(GO / "master60" / "LOGS.tsv")
    reviews = run(
        KOSUMI, "analyze", "--json", *map(arguments, rows), *["--log"] * (label == "logs")
    ).objects()
    right, missed = Counter(), []
    for row, review in zip(rows, reviews, strict=True):
        right.update(
            name for name, side in review["overall"]["methods"].items() if side == row["winner"]
        )
        missed += [row["sgf"]] * (review["overall"]["favours"] != row["winner"])
    print(
        f"winners named in the {len(rows)} Master {label}: {dict(right)}; default missed {missed}"
    )


def master():
    count_winners("games", lambda row: GO / "master60" / row["sgf"])


def logs():
    count_winners("logs", lambda row: GO / "master60-logs" / row["log"])


def dead():
    rows = table(GO / "scored" / "DEAD.tsv")
    files = [GO / "scored" / row["file"] for row in rows]
    reviews = run(KOSUMI, "analyze", "--json", "--visits", 8, *files).objects()
    found = [
        {s for g in review["groups"] if g["degree"] < 0.5 for s in g["stones"]}
        for review in reviews
    ]
    marked = [set(row["dead"].split()) for row in rows]
    agreed = sum(len(a & b) for a, b in zip(found, marked, strict=True))
    exact = sum(a == b for a, b in zip(found, marked, strict=True))
    print(
        f"{len(rows)} finished games, degree below 0.5: "
        f"finds {agreed / sum(map(len, marked)):.0%} of dead stones, "
        f"{agreed / sum(map(len, found)):.0%} of those named are dead, {exact} games exactly right"
    )


def mistakes():
    """The three biggest mistakes of 30 games, and other moves, as KataGo's b10 scores them."""
    files = [file for file in held_back_games()[::35] if read_games(file)[0].size == 19][:30]
    reviews = run(KOSUMI, "analyze", "--json", *files).objects()
    losses = {"named": [], "others": []}
    with KataGo("katago", packaged_net("katago", "g170e-b10c128-*.bin.gz"), 2) as katago:
        for file, review in zip(files, reviews, strict=True):
            [game] = read_games(file)
            named = [mistake["number"] for mistake in review["mistakes"][:3]]
            chosen = {"named": named, "others": [m for m in (40, 81, 122) if m <= len(game.moves)]}
            turns = sorted({m - back for some in chosen.values() for m in some for back in (0, 1)})
            query = position_query(step_array(game), game.size, game.area_komi)
            replies = katago.analyse([query | {"analyzeTurns": turns, "maxVisits": 16}])
            lead = {reply["turnNumber"]: reply["rootInfo"]["scoreLead"] for _, reply in replies}
            for kind, some in chosen.items():
                signs = [1 if review["moves"][m - 1]["color"] == "B" else -1 for m in some]
                losses[kind] += [
                    sign * (lead[m - 1] - lead[m]) for m, sign in zip(some, signs, strict=True)
                ]
    for kind, some in losses.items():
        print(
            f"{len(some)} moves, {kind}: b10's mean loss {fmean(some):.1f}, "
            f"a point or more in {fmean(x >= 1 for x in some):.0%}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (moves, master, logs, dead, mistakes)}
    for name in sys.argv[1:] or parts:
        parts[name]()
