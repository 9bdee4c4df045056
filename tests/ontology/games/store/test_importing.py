import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from random_games import TURNS, random_moves, record, write_games
from support import KOSUMI, json_lines

from kosumi.ontology.games.store.store import Store

COMMAND = [*KOSUMI, "games", "import"]


def imported(kosumi, *arguments, status=0):
    result = kosumi("games", "import", *arguments, "--json", "--jobs", 1, status=status)
    return json_lines(result, "games-import")[0] | {"errors": result.stderr}


def contents(db):
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return list(connection.iterdump())


@pytest.fixture(scope="module")
def many(tmp_path_factory, kosumi):
    """Six batches of games, and the store that an undisturbed import makes of them."""
    folder, moves = tmp_path_factory.mktemp("many"), random_moves(0, length=12)
    write_games(folder, (record(moves, header=f"PB[{n}]") for n in range(3000)))
    assert imported(kosumi, folder, "--db", folder / "whole.db")["added"] == 3000
    return folder, contents(folder / "whole.db")


def test_a_game_is_known_under_every_symmetry_and_keeps_its_bytes(kosumi, tmp_path):
    moves, db = random_moves(1), tmp_path / "games.db"
    folder = write_games(tmp_path / "in", (record(moves, 9, f"PB[{t}]", t) for t in TURNS))
    original = b"From a mail\r\n" + record(moves, header="PB[古力]").encode("gbk")
    (folder / "0000.sgf").write_bytes(original)
    (folder / "other.sgf").write_text(record(moves[:-1]))
    tally = imported(kosumi, folder, "--db", db)
    assert (tally["added"], tally["duplicates"]) == (2, 7)
    again = imported(kosumi, folder, "--db", db)
    assert (again["known"], again["added"], again["games"]) == (9, 0, 2)
    kosumi("games", "export", "--db", db, "--format", "original", "-o", tmp_path / "out")
    assert (tmp_path / "out" / "1-0000.sgf").read_bytes() == original


def test_broken_games_are_named_and_the_rest_come_in(kosumi, tmp_path):
    games = ["(;B[aa];W[bb]", "(;B[aa];W[aa])", record(random_moves(1)) + "(;SZ[x])", ""]
    folder = write_games(tmp_path / "in", games)
    for _ in range(2):
        tally = imported(kosumi, folder, "--db", tmp_path / "games.db", status=1)
        assert (tally["games"], tally["broken"]) == (1, 4)
        for line in (
            "0000.sgf:1:14: error: the file is cut off",
            "0001.sgf: error: move 2 (W A19) is illegal",
            "SZ[x] is not a board size",
            "0003.sgf: error: the file is empty",
        ):
            assert line in tally["errors"]


def test_a_killed_import_is_finished_by_the_next(kosumi, many, tmp_path):
    (folder, whole), db = many, tmp_path / "games.db"
    with subprocess.Popen([*COMMAND, folder, "--db", db, "--jobs", "1"]) as process:
        count = 0
        while not count and process.poll() is None:
            time.sleep(0.005)
            if db.exists():
                with Store(db) as store:
                    count = store.count()
        process.kill()
    with Store(db) as store:
        assert 0 < store.count() < 3000
    kosumi("games", "import", folder, "--db", db, "--jobs", 2)
    assert contents(db) == whole


def test_a_full_disk_leaves_a_store_that_the_next_run_finishes(kosumi, many, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    (folder, whole), db = many, tmp_path / "games.db"
    command = [*COMMAND, folder, "--db", db, "--jobs", "1"]
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert done.returncode == 1
    assert "make room on the disk" in done.stderr
    assert "Traceback" not in done.stderr
    assert 0 < imported(kosumi, folder, "--db", db)["known"] < 3000
    assert contents(db) == whole


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 99", "format version 99, from a newer Kosumi"),
        ("PRAGMA application_id = 1", "another program's database"),
        (None, "not a game store"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_untouched(kosumi, tmp_path, change, cause):
    db, folder = tmp_path / "games.db", write_games(tmp_path / "in", ["(;B[aa])"])
    if change:
        Store(db, create=True).close()
        with closing(sqlite3.connect(db)) as connection:
            connection.execute(change)
    else:
        db.write_text("(;B[aa])" * 100)
    before = db.read_bytes()
    for command in (("games", "import", folder), ("games", "list"), ("analyze", folder)):
        assert cause in kosumi(*command, "--db", db, status=1).stderr
    assert db.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["games.db", "in"]
