import pytest
from outside_programs import faulty_katago, survivors
from support import SMALL_GAME, json_lines, need_program

from kosumi.app.go.engines import EngineChoice, Interrupted, open_engine
from kosumi.app.go.play.state import GameState
from kosumi.base.errors import KosumiError
from kosumi.engine.records.game import parse_games
from kosumi.engine.replay import replay

[GAME] = parse_games(SMALL_GAME.encode())


@pytest.fixture(scope="module")
def katago():
    with open_engine(EngineChoice("katago", katago=need_program("katago"), threads=1)) as engine:
        yield engine


def test_its_facts_are_blacks_and_in_our_order_of_points(katago):
    """Black owns the top. Setup stones come in the middle, and White moves twice in a row."""
    record = b"(;SZ[9]KM[0.3]AB[af:if];B[ec];AW[ag:ig];W[ch];W[gh];B[])"
    [game] = parse_games(record)
    readings = katago.read_game(game, replay(game), 4)
    assert len(readings) == 5
    for reading in readings[-2:]:
        assert reading.win_rate > 0.9
        assert reading.lead == pytest.approx(26, abs=6)
        assert reading.ownership[:54].mean() > 0.8 > -0.5 > reading.ownership[54:].mean()
        assert sum(move.simulations for move in reading.candidates) == 4


def test_it_keeps_to_the_allowed_moves_and_can_be_stopped(katago):
    question = GameState(9).question()
    endless = katago.think(question, 100_000, interval=0.05)
    next(endless)
    endless.close()
    question.allowed[2:] = False
    *_, thought = katago.think(question, 5)
    assert {move.point for move in thought.reading.candidates} <= {0, 1, -1}


def test_a_users_configuration_does_not_change_what_the_visits_mean(tmp_path):
    config = tmp_path / "own.cfg"
    settings = ("numAnalysisThreads", "numSearchThreads", "numEigenThreadsPerModel", "maxPlayouts")
    config.write_text("".join(f"{name} = 1\n" for name in (*settings, "nnMaxBatchSize")))
    choice = EngineChoice("katago", katago=need_program("katago"), katago_config=config)
    with open_engine(choice) as engine:
        *_, thought = engine.think(GameState(9).question(), 20)
    assert sum(move.simulations for move in thought.reading.candidates) == 20


def test_the_report_works_unchanged(kosumi, tmp_path):
    (tmp_path / "game.sgf").write_text(SMALL_GAME)
    engine = ("--engine", "katago", "--katago", need_program("katago"), "--visits", 2)
    result = kosumi("analyze", tmp_path / "game.sgf", *engine, "--json")
    assert json_lines(result, "analyze")[0]["overall"]["favours"] == "W"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("sys.exit('no memory')", "stopped with status 1: no memory"),
        ("time.sleep(60)", "gave no answer for 2 s"),
        ("print('{oops', flush=True)", "not JSON"),
        ("print(json.dumps({'error': 'bad line'}), flush=True)", "bad line"),
        ("print(json.dumps({'id': query['id']}), flush=True)", "cannot be understood"),
    ],
)
def test_a_failure_keeps_the_first_readings_and_leaves_no_process(tmp_path, fault, cause):
    program = faulty_katago(tmp_path, fault)
    choice = EngineChoice("katago", katago=str(program), katago_model=program, engine_timeout=2)
    with open_engine(choice) as engine:
        with pytest.raises(Interrupted, match=cause) as failure:
            engine.read_game(GAME, replay(GAME), 3)
        assert not survivors(tmp_path)
    assert [reading.lead for reading in failure.value.readings] == [0, 1, 2, 3, 4, 5]


def test_analyze_shows_what_was_read_before_a_failure(kosumi, tmp_path):
    (tmp_path / "game.sgf").write_text(SMALL_GAME)
    program = faulty_katago(tmp_path, "sys.exit(3)")
    engine = ("--engine", "katago", "--katago", program, "--katago-model", program)
    result = kosumi("analyze", tmp_path / "game.sgf", *engine, "--json", status=1)
    assert len(json_lines(result, "analyze")[0]["moves"]) == 5
    assert "KataGo stopped with status 3" in result.stderr


def test_a_missing_program_or_net(tmp_path):
    with pytest.raises(KosumiError, match="not found"):
        open_engine(EngineChoice("katago", katago=str(tmp_path / "absent")))
    program = str(faulty_katago(tmp_path, "pass"))
    with pytest.raises(KosumiError, match="no such file"):
        open_engine(EngineChoice("katago", katago=program, katago_model=tmp_path / "absent"))
