import shutil

import pytest
from random_games import from_gtp, record, write_games
from support import ROOT, json_lines

from kosumi.engine.points import BLACK, WHITE, gtp
from kosumi.learner.go.joseki.book import Book
from kosumi.ontology.games.store.patterns import read_moves

GAMES = [("E5 G4 E3", "B")] * 3 + [("E5 G4 C6", "B")] * 2 + [("G7", "B"), ("C3", "W")]


@pytest.fixture
def db(kosumi, tmp_path):
    records = (
        record(from_gtp(line, 9), 9, f"PB[{n}]RE[{winner}+R]", turn=n)
        for n, (line, winner) in enumerate(GAMES)
    )
    kosumi("games", "import", write_games(tmp_path / "in", records), "--db", tmp_path / "games.db")
    return tmp_path / "games.db"


def ask(kosumi, db, *arguments):
    result = kosumi("games", "book", "--db", db, "--size", 9, "--json", *arguments)
    return json_lines(result, "games-book")[0]


def test_a_loss_forbids_the_least_stable_move_for_its_series(kosumi, db):
    options = [tuple(one.values()) for one in ask(kosumi, db)["options"]]
    assert options == [("E5", 5, 5, 5, False), ("G7", 2, 1, 0.2, False)]
    assert ask(kosumi, db, "--moves", "E5 G4")["choice"] == "E3"
    lost = ask(kosumi, db, "--moves", "E5 G4 E3 A1 A2", "--lost", "B")
    assert lost == {"forbidden": [{"number": 3, "point": "E3"}]}
    assert ask(kosumi, db, "--moves", "E5 G4")["choice"] == "C6"
    assert ask(kosumi, db, "--moves", "E5 C4")["choice"] == "G6"
    assert ask(kosumi, db, "--moves", "E5 G4", "--series", "other")["choice"] == "E3"
    assert ask(kosumi, db, "--moves", "E5 G4", "--forget")["choice"] == "E3"


@pytest.mark.parametrize(("won", "then"), [(True, "E3"), (None, "E3"), (False, "C6")])
def test_a_player_learns_only_from_a_loss(db, won, then):
    book, moves = Book(db), read_moves("E5 G4", 9)
    assert gtp(book.choose(9, [], BLACK), 9) == "E5"
    assert book.choose(9, moves[:1], WHITE) is None
    assert gtp(book.choose(9, moves, BLACK), 9) == "E3"
    book.finish(won)
    assert gtp(Book(db).choose(9, moves, BLACK), 9) == then


def test_the_choice_is_made_by_the_rules(kosumi, db, tmp_path):
    main = shutil.copytree(ROOT / "rulesets" / "book", tmp_path / "rules") / "main.dl"
    main.write_text(main.read_text().replace("least_wins(1)", "least_wins(6)"))
    assert ask(kosumi, db, "--rules", main.parent)["choice"] is None
