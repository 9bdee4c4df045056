import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from random_games import TURNS, from_gtp, random_moves, record, turned, write_games
from sgfmill import boards
from support import json_lines

from kosumi.engine.board import symmetry_table
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.records.game import parse_text
from kosumi.ontology.games.store.importing import add_entry, prepare
from kosumi.ontology.games.store.patterns import stones_of
from kosumi.ontology.games.store.search import ANY, Pattern, search
from kosumi.ontology.games.store.store import Store

SIZE = 5
COLORS = {None: EMPTY, "b": BLACK, "w": WHITE}
POINTS = [(row, column) for row in range(SIZE) for column in range(SIZE)]


def positions(moves):
    board = boards.Board(SIZE)
    yield dict.fromkeys(POINTS, EMPTY)
    for color, point in moves:
        board.play(*point, color)
        yield {point: COLORS[board.get(*point)] for point in POINTS}


@pytest.mark.parametrize("stretch", [1, 5, 64])
def test_a_search_finds_what_looking_at_every_position_finds(tmp_path, monkeypatch, stretch):
    """The board is small and the games long, so that stones are often captured."""
    monkeypatch.setattr("kosumi.ontology.games.store.search._LONGEST_STRETCH", stretch)
    games = [random_moves(seed, SIZE, 35) for seed in range(25)]
    played = [list(positions(moves)) for moves in games]
    choose, sizes = random.Random(0), Counter()
    with Store(tmp_path / "games.db", create=True) as store:
        for moves in games:
            add_entry(store, prepare("g.sgf", record(moves, SIZE).encode()))
        for _ in range(30):
            source = choose.choice(choose.choice(played))
            height, width = choose.randint(2, SIZE), choose.randint(2, 3)
            part = {(r, c): source[r, c] for r, c in POINTS if r < height and c < width}
            views = {
                frozenset((turned(p, turn, SIZE), swap[c]) for p, c in part.items())
                for turn in TURNS
                for swap in ((EMPTY, BLACK, WHITE), (EMPTY, WHITE, BLACK))
            }
            expected = [
                (game, firsts[0])
                for game, boards_ in enumerate(played, 1)
                for view in views
                if (firsts := [m for m, board in enumerate(boards_) if view <= board.items()])
            ]
            found = search(store, Pattern(SIZE, [part.get(point, ANY) for point in POINTS]))
            assert sorted(found.matches[["game", "move"]].tolist()) == sorted(expected)
            sizes[found.to_json()["games"]] += 1
    assert len(sizes) > 5


@pytest.mark.parametrize(
    "nodes",
    [
        "",
        "AB[ba][ab];W[aa];B[];W[cc]",  # A suicide.
        "AB[ca][ab][bb];W[aa];W[ba];B[aa]",  # Of two stones.
        "AB[ba][ab][bc]AW[ca][db][cc];W[bb];B[cb];W[bb]",  # A ko, retaken at once.
        "AB[aa]AW[ba][ab];B[dd];AE[ba]AW[dd];W[ee]",  # Set up with no liberty, and later changed.
    ],
)
def test_a_stored_game_has_each_of_its_own_positions(tmp_path, nodes):
    """A pattern is replayed on another board than the stored games are."""
    text = f"(;SZ[{SIZE}]{nodes})"
    [game] = parse_text(text)
    with Store(tmp_path / "games.db", create=True) as store:
        add_entry(store, prepare("g.sgf", text.encode()))
        for move in range(len(game.moves) + 1):
            matches = search(store, Pattern(SIZE, stones_of(game, move))).matches
            assert any(m <= move and s == 0 for m, s in matches[["move", "symmetry"]].tolist())


def test_symmetries_are_numbered_as_the_engine_has_them(tmp_path):
    stones = np.arange(SIZE * SIZE) == 1
    with Store(tmp_path / "games.db", create=True) as store:
        add_entry(store, prepare("g.sgf", b"(;SZ[5];B[ba])"))
        for symmetry, turn in enumerate(symmetry_table(SIZE)):
            found = search(store, Pattern(SIZE, BLACK * stones[np.argsort(turn)]))
            assert found.matches["symmetry"].tolist() == [symmetry]


def test_packed_blocks_give_the_same_as_rows(kosumi, tmp_path, monkeypatch):
    monkeypatch.setattr("kosumi.ontology.games.store.boards._GAMES_IN_A_BLOCK", 3)
    sizes = [19, 19, 9, 9, 9, 9, 19, 19, 19, 19, 19]  # The second block has no game to pack.
    records = (record(random_moves(n, s), s, f"RE[{'BW?'[n % 3]}+]") for n, s in enumerate(sizes))
    kosumi("games", "import", write_games(tmp_path / "in", records), "--db", tmp_path / "g.db")
    pattern = Pattern(19, [EMPTY] * 361)
    with Store(tmp_path / "g.db") as store:
        packed = search(store, pattern).to_json()
        assert store.connection.execute("DELETE FROM cache").rowcount == 3
        assert search(store, pattern).to_json() == packed
    assert [match["id"] for match in packed["matches"]] == [1, 2, 7, 8, 9, 10, 11]


@pytest.fixture
def db(kosumi, tmp_path):
    games = [
        ("Q16 R14 O17", "B+R", 0),
        ("Q16 O17 R14 D4", "W+R", 3),  # The same, turned over.
        ("K10 Q16 R14 D4 K4 Q14", "W+1.5", 5),  # White has the corner, and answers later.
        ("R16 P17", "B+R", 0),
    ]
    records = [record(from_gtp(line), 19, f"RE[{won}]", turn) for line, won, turn in games]
    kosumi("games", "import", write_games(tmp_path / "in", records), "--db", tmp_path / "games.db")
    return tmp_path / "games.db"


def found(kosumi, db, *arguments):
    [one] = json_lines(kosumi("games", "search", "--db", db, "--json", *arguments), "games-search")
    return one["games"], one["win_rate"], [tuple(move.values()) for move in one["next"]]


def test_next_moves_and_win_rates_are_as_the_pattern_has_them(kosumi, db, tmp_path):
    corner = ("--moves", "Q16 R14", "--corner", "upper-right")
    both = [("B", "O17", 2, 0, 0.5), ("B", "Q14", 1, 1, 1)]
    assert found(kosumi, db, *corner) == (3, 0.6667, both)
    assert found(kosumi, db, *corner, "--no-swap") == (2, 0.5, both[:1])
    assert found(kosumi, db, *corner, "--to-play", "W") == (0, None, [])
    assert found(kosumi, db, tmp_path / "in" / "0000.sgf", "--move", 2) == (2, 0.5, both[:1])
    assert found(kosumi, db, "--moves", "Q16") == (2, 0.5, [("W", "R14", 2, 0, 0.5)])
    assert "3 games. Black won 66.7%." in kosumi("games", "search", "--db", db, *corner).stdout


def test_a_search_does_not_wait_for_numba(db, tmp_path):
    code = "import sys; sys.modules['numba'] = None; from kosumi.app.cli.main import main; main()"
    arguments = ["games", "search", "--db", db, tmp_path / "in" / "0000.sgf"]
    output = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    assert output.startswith("2 games.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--moves", "Q16 I3"], "'I3' is not a point of the 19x19 board"),
        (["--moves", "Q16 Q16"], "move 2 is illegal"),
        (["--moves", "Q16", "--corner", "middle"], "not a part of the board"),
        (["--moves", "Q16", "--date", "soon"], "not a date or a period"),
    ],
)
def test_a_bad_pattern_is_named(kosumi, db, arguments, cause):
    assert cause in kosumi("games", "search", "--db", db, *arguments, status=1).stderr
