import pytest
from random_games import from_gtp, record, write_games
from support import SMALL_GAME, copy_of_rules, json_lines

from kosumi.app.go import engines
from kosumi.app.go.analysis import analyst
from kosumi.app.go.analysis.ruleset import GO
from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.engine.records.game import Game
from kosumi.engine.thinking import Interrupted
from kosumi.ontology.games.store.analyses import analyses
from kosumi.ontology.games.store.store import Store

EXTRA_METHOD = '\nmethod("last_player", color) :- last_move(m), move(m, color).\n'


@pytest.fixture
def game(tmp_path):
    (tmp_path / "game.sgf").write_text(SMALL_GAME)
    return tmp_path / "game.sgf"


@pytest.fixture
def analyze(kosumi, tmp_path):
    def run(*arguments, status=0):
        result = kosumi("analyze", *arguments, "--db", tmp_path / "g.db", "--json", status=status)
        return json_lines(result, "analyze")

    return run


def forbid_searching(monkeypatch):
    monkeypatch.setattr(engines._Builtin, "read_game", None)
    monkeypatch.setattr(analyst, "game_facts", None)


def kept(tmp_path, field):
    with Store(tmp_path / "g.db") as store:
        return [field(analysis) for analysis in analyses(store)]


def test_a_kept_analysis_gives_the_same_review_with_no_search(
    kosumi, analyze, game, tmp_path, monkeypatch
):
    options = (game, "--visits", 4, "--out")
    [plain] = json_lines(kosumi("analyze", *options, tmp_path / "plain", "--json"), "analyze")
    assert analyze(*options, tmp_path / "first") == [plain | {"joseki": []}]
    forbid_searching(monkeypatch)
    assert analyze(game, "--visits", 4) == [plain | {"joseki": []}]
    assert analyze("--id", 1, "--visits", 4) == [plain | {"joseki": []}]
    assert analyze("--out", tmp_path / "again") == [plain | {"joseki": []}]
    for name in ("game.html", "game.annotated.sgf"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "plain" / name).read_bytes()
    assert kept(tmp_path, lambda a: a.review) == [plain]


def test_changed_rules_judge_again_and_are_kept(analyze, game, tmp_path, monkeypatch):
    analyze(game, "--visits", 2)
    [before] = kept(tmp_path, lambda a: a.fingerprints)
    main = copy_of_rules(tmp_path) / "main.dl"
    main.write_text(main.read_text() + EXTRA_METHOD)
    forbid_searching(monkeypatch)
    [review] = analyze("--rules", main.parent)
    assert review["overall"]["methods"]["last_player"] == "W"
    [(files, after, rows)] = kept(
        tmp_path, lambda a: (a.rule_files, a.fingerprints, a.rows("method").tolist())
    )
    assert files["main.dl"].endswith(EXTRA_METHOD)
    assert ("last_player", "W") in rows
    assert (after["life"], after["method"] != before["method"]) == (before["life"], True)


def test_another_search_is_another_analysis(analyze, game, tmp_path):
    for options in ([2], [3], [2, "--until", 5], [2, "--komi", 0], [2]):
        analyze(game, "--visits", *options)
    found = kept(tmp_path, lambda a: (a.game, a.engine["visits"], a.moves, a.komi))
    assert found == [(1, 2, 16, 6.5), (1, 3, 16, 6.5), (1, 2, 5, 6.5), (1, 2, 16, 0)]
    assert [review["game"]["komi"] for review in analyze()] == [6.5, 6.5, 6.5, 0]


def test_a_search_is_kept_though_the_rules_fail(analyze, game, tmp_path, monkeypatch):
    analyze(game, "--visits", 2, "--max-tuples", 10, status=1)
    forbid_searching(monkeypatch)
    assert len(analyze()[0]["moves"]) == 16


def test_what_a_failing_engine_found_is_judged_and_kept(kosumi, game, tmp_path, monkeypatch):
    read_game = engines._Builtin.read_game

    def dies(*arguments):
        raise Interrupted(
            error(Code.ENGINE_FAILED, "katago", "it has died").first, read_game(*arguments)[:6]
        )

    monkeypatch.setattr(engines._Builtin, "read_game", dies)
    for options in ([], ["--db", tmp_path / "g.db"]):
        result = kosumi("analyze", game, "--visits", 2, "--json", *options, status=1)
        assert len(json_lines(result, "analyze")[0]["moves"]) == 5
        assert f"it has died; {game} is judged up to move 5" in result.stderr
    assert kept(tmp_path, lambda a: a.moves) == [5]


def test_an_analysis_that_lacks_facts_gets_them_from_its_readings(
    analyze, kosumi, game, tmp_path, monkeypatch
):
    [whole] = analyze(game, "--visits", 16)
    with Store(tmp_path / "g.db") as store, store.transaction():
        kept_facts = "'move', 'played', 'win_rate', 'score_lead', 'candidate'"
        store.connection.execute(f"DELETE FROM relations WHERE name NOT IN ({kept_facts})")
    monkeypatch.setattr(engines._Builtin, "read_game", None)
    edited = copy_of_rules(tmp_path, "life.dl", "2 * n + h + k", "3 * n + h + k")
    assert "importance(" in kosumi("diff", GO.shipped, edited, "--db", tmp_path / "g.db").stdout
    assert analyze() == [whole]
    forbid_searching(monkeypatch)
    assert analyze() == [whole]
    assert kept(tmp_path, lambda a: a.id) == [1]


def test_a_what_if_is_not_the_games_verdict(analyze, kosumi, game, tmp_path):
    def favoured():
        query = "SELECT ?f {?g go:favours ?f}"
        return kosumi("games", "query", query, "--db", tmp_path / "g.db").stdout.split()[1:]

    assert analyze(game, "--visits", 2, "--komi=-90")[0]["overall"]["favours"] == "B"
    assert favoured() == []
    analyze(game, "--visits", 2)
    assert analyze(game, "--visits", 3, "--komi=-90")[0]["overall"]["favours"] == "B"
    assert favoured() == ["W"]


def test_each_corner_is_followed_through_the_stores_joseki(kosumi, analyze, tmp_path):
    known = (record(from_gtp("Q16 R14 O17 S16"), 19, f"PB[{n}]") for n in range(10))
    kosumi("games", "import", write_games(tmp_path / "in", known), "--db", tmp_path / "g.db")
    game = write_games(tmp_path / "new", [record(from_gtp("K10 D4 F3 H3"), 19)])
    assert analyze(game, "--visits", 1)[0]["joseki"] == [
        {
            "corner": "lower left",
            "known": ["D4", "F3"],
            "count": 11,
            "left_at": 4,
            "played": "H3",
            "usual": [{"point": "C6", "count": 10}],
        }
    ]
    text = kosumi("analyze", "--db", tmp_path / "g.db", "--out", tmp_path / "pages").stdout
    sentence = "Lower left: D4 F3 (seen 11 times), left by move 4, H3. Usual: C6 (10)."
    assert sentence in text
    assert any(sentence in page.read_text("utf-8") for page in tmp_path.glob("pages/*.html"))


def test_wrong_uses(kosumi, game, tmp_path):
    db = ("--db", tmp_path / "g.db")
    for arguments in ([], ["--id", 1], [*db, "--visits", 2], [*db, "--log", game]):
        kosumi("analyze", *arguments, status=2)
    assert "no such store" in kosumi("analyze", *db, status=1).stderr
    kosumi("games", "import", game, *db)
    assert "no analysed games" in kosumi("analyze", *db, status=1).stderr
    assert "there is no game 7" in kosumi("analyze", *db, "--id", 7, status=1).stderr


def test_readings_made_with_other_handicap_points_are_not_judged_again(
    analyze, tmp_path, monkeypatch
):
    (tmp_path / "h.sgf").write_text("(;SZ[9]RU[Chinese]KM[0.5]HA[2]AB[cc][gg];W[ee];B[cg];W[gc])")
    with monkeypatch.context() as earlier:
        earlier.setattr(Game, "area_komi", 1.5)
        [wrong] = analyze(tmp_path / "h.sgf")
    [first], [second] = analyze(), analyze()
    assert first == second == analyze(tmp_path / "h.sgf")[0] != wrong
