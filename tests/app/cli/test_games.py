import csv
import io

import pytest
from random_games import random_moves, record, write_games
from sgfmill import sgf
from support import json_lines

HEADERS = [
    "PB[Ann Lee]BR[9p]PW[Bo]WR[3d ama]DT[2016-03-09]EV[Spring 100% Cup]RE[W+Resign]",
    "PB[Bo]BR[1p]PW[Éva]WR[5k]DT[1995]EV[=1+1]RE[B+2,5]",
    "PB[O'Neil]PW[ann lee]WR[9 dan]DT[9 March 1999]",
]


@pytest.fixture(scope="module")
def db(kosumi, tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")
    write_games(folder, ["\n".join(record(random_moves(n), 9, h) for n, h in enumerate(HEADERS))])
    kosumi("games", "import", folder, "--db", folder / "games.db")
    return folder / "games.db"


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ([], [1, 2, 3]),
        (["--player", "ANN"], [1, 3]),
        (["--player", "ann", "--player", "bo"], [1]),
        (["--player", "éVA"], [2]),
        (["--black", "O'Neil"], [3]),
        (["--event", "%"], [1]),
        (["--rank", "9p"], [1]),
        (["--rank", "1d..9d"], [1, 3]),
        (["--rank", "pro", "--player", "Bo"], [2]),
        (["--date", "1990s"], [2, 3]),
        (["--date", "1999-03.."], [1, 3]),
        (["--date", "1995-1998"], [2]),
        (["--winner", "w"], [1]),
        (["--size", 19], []),
        (["--order", "date", "--limit", 2], [2, 3]),
    ],
)
def test_filters(kosumi, db, filters, ids):
    listed = json_lines(kosumi("games", "list", "--db", db, "--json", *filters), "games-list")
    assert [game["id"] for game in listed] == ids


def test_csv_keeps_text_as_text(kosumi, db):
    printed = kosumi("games", "export", "--db", db, "--format", "csv").stdout
    rows = [(r["white"], r["event"], r["result"]) for r in csv.DictReader(io.StringIO(printed))]
    assert rows[:2] == [("Bo", "Spring 100% Cup", "W+R"), ("Éva", "'=1+1", "B+2.5")]


def test_exported_sgf_imports_as_the_same_games(kosumi, db, tmp_path):
    kosumi("games", "export", "--db", db, "-o", tmp_path / "all.sgf")
    kosumi("games", "import", tmp_path / "all.sgf", "--db", tmp_path / "new.db")
    old, new = (kosumi("games", "list", "--db", one).stdout for one in (db, tmp_path / "new.db"))
    assert old == new
    assert (
        "overwritten"
        in kosumi("games", "export", "--db", db, "--format", "csv", "-o", db, status=1).stderr
    )


def test_odd_files_are_exported_so_that_sgfmill_reads_them(kosumi, data, tmp_path):
    db = tmp_path / "games.db"
    kosumi("games", "import", data / "go" / "sgf-wild", "--db", db)
    kosumi("games", "export", "--db", db, "-o", tmp_path / "out")
    listed = json_lines(kosumi("games", "list", "--db", db, "--json"), "games-list")
    assert len(listed) == 30  # One file has two games, and two files have one.
    for row in (row for row in listed if row["size"] != "12:7"):
        [file] = (tmp_path / "out").glob(f"{row['id']}-*")
        game = sgf.Sgf_game.from_bytes(file.read_bytes())
        moves = [node.get_move() for node in game.get_main_sequence()]
        assert sum(color is not None for color, _ in moves) == row["moves"], file
        assert (game.get_size(), game.get_komi()) == (row["size"], row["komi"])
        assert (game.get_player_name("b") or "").split() == row["black"].split(), file


def test_a_missing_store_is_not_made_by_reading(kosumi, tmp_path):
    assert "no such store" in kosumi("games", "list", "--db", tmp_path / "x.db", status=1).stderr
    assert not (tmp_path / "x.db").exists()
