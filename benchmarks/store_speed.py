"""Importing, mining and searching the professional games, beside sgfmill. Needs psutil."""

import itertools
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from common import DATA, KOSUMI, median_run, run
from sgfmill import sgf, sgf_moves

from kosumi.engine.records.archives import find_records

ARCHIVE = DATA / "go" / "pro-games.tar.xz"
PEER_TAKES_ONE_IN = 50
PERIODS = ("1800s", "1900s", "2000s")
SEARCHES = {
    "a position": ("--moves", "Q16 D4 Q3"),
    "a corner": ("--moves", "Q16 R14 O17", "--corner", "upper-right"),
    "a corner that most games have": ("--moves", "Q16", "--corner", "upper-right"),
}
QUERY = 'SELECT ?g { ?g go:winner ?p . ?p go:name "Lee Sedol" ; a go:Professional }'


def with_workers(*command):
    """Seconds, the peak of all its processes' memory together in MB, and its JSON."""
    start, peak = time.perf_counter(), 0
    arguments = [KOSUMI, *map(str, command), "--json"]
    with psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        return time.perf_counter() - start, peak / 2**20, json.loads(process.stdout.read())


def sgfmill_games_a_second():
    """Parsing and replaying only, on one core: the least that an import or a search would need."""
    sample = list(itertools.islice(find_records([ARCHIVE]), 0, None, PEER_TAKES_ONE_IN))
    start = time.perf_counter()
    for _, data in sample:
        with suppress(ValueError):
            board, moves = sgf_moves.get_setup_and_moves(sgf.Sgf_game.from_bytes(data))
            for color, point in moves:
                if point:
                    board.play(*point, color)
    return len(sample) / (time.perf_counter() - start)


def importing(db):
    run(KOSUMI, "games", "import", DATA / "go" / "leesedol5", "--db", db.with_name("warm.db"))
    seconds, megabytes, tally = with_workers("games", "import", ARCHIVE, "--db", db)
    print(f"import: {seconds:.1f} s, {megabytes:.0f} MB, {tally}")
    print(f"  {tally['files'] / seconds:.0f} files/s; sgfmill {sgfmill_games_a_second():.0f}")
    print(f"  the store takes {db.stat().st_size / 2**20:.0f} MB")


def mining(db):
    out = db.with_name("joseki.sgf")
    run(KOSUMI, "joseki", DATA / "go" / "leesedol5", "-o", out)
    seconds, megabytes, _ = with_workers("joseki", db, "-o", out)
    print(f"joseki: {seconds:.1f} s, {megabytes:.0f} MB")
    for least in (10, 1):
        periods = [word for period in PERIODS for word in ("--period", period)]
        done = run(KOSUMI, "joseki", db, "-o", out, "--min-count", least, "--json", *periods)
        [summary] = done.objects()
        for one in [summary | {"period": "all"}, *summary["periods"]]:
            names = ("games", "variations", "branches", "moves")
            counts = ", ".join(f"{one[name]:,} {name}" for name in names)
            print(f"  {one['period']}, at least {least}: {counts}")


def searching(db):
    for name, pattern in SEARCHES.items():
        done = median_run(KOSUMI, "games", "search", "--db", db, "--json", *pattern, times=5)
        games = done.objects()[0]["games"]
        print(f"search, {name}: {done.seconds:.2f} s, {done.megabytes:.0f} MB, {games:,} games")
    done = median_run(KOSUMI, "games", "list", "--db", db, "--player", "Lee Sedol", "--rank", "9p")
    print(f"list by player and rank: {done.seconds:.2f} s, {len(done.output.splitlines())} games")
    done = median_run(KOSUMI, "games", "query", "--db", db, "--json", QUERY, times=5)
    print(f"query by player and class: {done.seconds:.2f} s, {len(done.objects())} games")


def judging_again(db):
    kept = db.with_name("analysed.db")
    run(KOSUMI, "analyze", DATA / "go" / "master60", "--db", kept, "--visits", 2)
    done = run(KOSUMI, "analyze", "--db", kept, "--json")
    count, megabytes = len(done.objects()), kept.stat().st_size / 2**20
    print(f"judging {count} games again: {done.seconds:.1f} s; they take {megabytes:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (importing, mining, searching, judging_again)}
    with tempfile.TemporaryDirectory() as folder:
        # With a store and some of the parts' names, only those run.
        store = Path(sys.argv[1]) if sys.argv[1:] else Path(folder, "games.db")
        for name in sys.argv[2:] or parts:
            parts[name](store)
