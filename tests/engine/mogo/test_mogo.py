import itertools
import math
import shutil
from collections import Counter

import numpy as np
import pytest
from sgfmill import boards
from support import ROOT, SMALL_GAME, json_lines, need_module

from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.app.go.mogo.rules import load_knowledge
from kosumi.app.go.play.state import GameState
from kosumi.base.jit import lean
from kosumi.engine import board
from kosumi.engine.mogo import features, goban, policy, team, uct
from kosumi.engine.mogo.knowledge import FEATURES
from kosumi.engine.mogo.worker import Task, Worker
from kosumi.engine.points import BLACK, PASS, WHITE, from_gtp, gtp
from kosumi.engine.records.game import parse_games
from kosumi.engine.replay import replay
from kosumi.kernel import KosumiError

KNOWLEDGE = load_knowledge()
RULES = ROOT / "rulesets" / "mogo"


@lean
def step(gobans, knowledges, dices):
    cell = policy.choose(gobans[0], knowledges[0], dices[0])
    stones = policy.self_atari(gobans[0], cell)[0] if cell else 0
    kind = features.kind_of(gobans, knowledges[0], dices[0], cell) if cell else 0
    goban.play(gobans[0], cell)
    return cell, stones, kind


def drawn(rows, size=9, komi=7.5):
    """Black is to play. The rows start at the top left, and o is White's last move."""
    state = GameState(size, komi)
    marks = "".join(row.ljust(size, ".") for row in rows.split())
    state.stones[: len(marks)] = [".XO".index(mark) for mark in marks.replace("o", ".")]
    if "o" in marks:
        state.play(WHITE, marks.index("o"))
    return state


def start(state, seed=0):
    task, dice = Task.of(state.question(BLACK)), np.zeros(1, policy.DICE)
    dice["state"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return np.repeat(goban.goban_of(task.position, task.size, task.last_point), 2), dice


def point_of(cell, size):
    return goban.cell_table(size).tolist().index(cell) if cell else PASS


def replies(rows, size=9, **settings):
    """The playouts' replies in 200 tries, each with its features."""
    state, knowledge, found = drawn(rows, size), KNOWLEDGE.copy(), {}
    for name, value in ({"fill_tries": 0} | settings).items():
        knowledge[name] = value
    kinds = list(itertools.product(*FEATURES.values()))
    for seed in range(200):
        gobans, dice = start(state, seed)
        cell, _, kind = step(gobans, knowledge, dice)
        found[gtp(point_of(cell, size), size)] = dict(zip(FEATURES, kinds[kind], strict=True))
    return found


@pytest.mark.parametrize(("size", "games"), [(2, 5), (5, 20), (9, 10), (19, 1)])
def test_playouts_are_legal_and_agree_with_sgfmill(size, games):
    cells = goban.cell_table(size)
    for seed in range(games):
        state, theirs, ko = GameState(size), boards.Board(size), None
        gobans, dice = start(state, seed)
        for number in range(2 * size * size):
            cell, in_atari, _ = step(gobans, KNOWLEDGE, dice)
            place = divmod(point_of(cell, size), size)
            assert not cell or place != ko
            ko = theirs.play(*place, "bw"[number % 2]) if cell else None
            colors = gobans[0]["color"][cells[:-1]]
            assert [(None, "b", "w")[c] for c in colors] == sum(theirs.board, [])  # noqa: RUF017
            assert gobans[0]["ko"] == (cells[ko[0] * size + ko[1]] if ko else 0)
            state.stones[:] = colors
            strings, liberties = state._labels(state.position)
            point = point_of(cell, size)
            if cell:
                assert in_atari == (liberties[point] == 1) * (strings == strings[point]).sum()
        afresh = goban.goban_of(state.position, size, PASS)
        assert (afresh[0]["shape"][cells[:-1]] == gobans[0]["shape"][cells[:-1]]).all()


def test_an_atari_is_answered_by_running_or_by_capturing():
    found = replies("......... .XO...... XOXo..... ......... ")
    assert set(found) == {"C6", "B6"}
    assert (found["B6"]["captures"], found["B6"]["saves"], found["C6"]["captures"]) == (1, 1, 0)


def test_a_ladder_is_read():
    ladder = "......... ..O...... .OXo..... .O....... "
    assert replies(ladder)["C6"]["flees_in_vain"] == 1
    assert replies(ladder + "......... " * 3 + "......X..")["C6"]["flees_in_vain"] == 0


@pytest.mark.parametrize(
    ("rows", "vital"),
    [
        ("...o OOOO", "B9"),
        ("..O .OO oO", "A9"),
        ("...o O.OO OOO", "B9"),
        ("...o ..OO OOO", "B9"),
        ("O.OO ...o O.OO OOO", "B8"),
        ("..OO ...o O.OO OOO", "B8"),
    ],
)
def test_nakade(rows, vital):
    assert set(replies(rows)) == {vital}
    assert set(replies(rows, largest_nakade=0)) != {vital}


@pytest.mark.parametrize("rows", ["....o OOOOO", "..o ..O OOO", "...o ...O OOOO", "..o OOO"])
def test_other_holes_have_no_vital_point(rows):
    assert set(replies(rows)) == set(replies(rows, largest_nakade=0))


def test_an_empty_area_comes_before_patterns_and_patterns_before_captures():
    rows = "OX....... ......... ......... ......... ...Xo...."
    assert set(replies(rows)) == {"D6", "E6", "D4", "E4"}
    assert all(move["pattern"] for move in replies(rows).values())
    assert len(replies(rows, fill_tries=6)) > 15
    assert set(replies(rows.replace("Xo", ".o"))) == {"A8"}


def test_eyes_are_not_filled():
    assert set(replies(".XX XXX XX.", size=3)) == {"pass"}


def test_a_search_kills_at_the_vital_point():
    state = drawn("...OX.X OOOOXX. XXXXXXX XXXXXXX OOOOOOO .O.O.O. OOOOOOO", 7, 0.5)
    with open_engine(EngineChoice("mogo", threads=2)) as engine:
        *_, thought = engine.think(state.question(), 3000)
    best = thought.reading.candidates[0]
    assert (gtp(best.point, 7), thought.visits) == ("B7", 3000)
    assert sum(move.simulations for move in thought.reading.candidates) == 3000
    assert best.win_rate > 0.8
    assert thought.reading.ownership[from_gtp("A6", 7)] > 0.6 > -0.6 > thought.reading.ownership[-1]


def test_a_seki_is_left_alone():
    """Whoever fills a liberty of the six black stones loses them, or the ten white ones."""
    state = drawn(".XXXXXX.O OOOOOOOOO " + "XXXXXXXXX " + "......... " * 6)
    with open_engine(EngineChoice("mogo", threads=1)) as engine:
        *_, thought = engine.think(state.question(), 500)
    assert thought.reading.ownership[1] > 0.6 > -0.6 > thought.reading.ownership[9]
    assert set(state.seki()) == {*range(1, 7), *range(8, 18)}


def test_only_allowed_moves_are_searched():
    question = GameState(5).question()
    question.allowed[2:] = False
    with open_engine(EngineChoice("mogo", threads=1)) as engine:
        *_, thought = engine.think(question, 50)
    assert {move.point for move in thought.reading.candidates} == {0, 1, PASS}


def test_workers_take_in_each_others_playouts_once():
    task, workers = Task.of(GameState(5).question()), [Worker(KNOWLEDGE), Worker(KNOWLEDGE)]
    for seed, worker in enumerate(workers):
        worker.start(task, 2000, [seed])
    tallies = [{}, {}]
    for _ in range(3):
        tallies = [w.grow(300, math.inf, tallies[1 - i]).tallies for i, w in enumerate(workers)]
    workers[0].grow(0, 0, tallies[1])
    assert [own[()][:, uct.VISITS].sum() for own in tallies] == [900, 900]
    assert workers[0]._nodes["tally"][0, uct.VISITS] == 1800
    assert max(map(len, workers[0]._borrowed)) > 0


def test_a_team_merges_three_times_a_second():
    inner, slices = team.thread_team(KNOWLEDGE, 2), []

    def call_each(method, calls):
        slices.extend((call[1], bool(call[2])) for call in calls if method == "grow")
        return inner._call_each(method, calls)

    list(team.Team(lambda: 2, call_each, None).think(GameState(9).question(), 10**6, 1, 9, 0))
    inner.close()
    assert slices[0] == (pytest.approx(1 / 3), False)
    assert slices[-1][1]


def test_a_games_readings_depend_on_the_seed_and_not_on_threads():
    [game] = parse_games(SMALL_GAME.encode())

    def read(threads, seed):
        with open_engine(EngineChoice("mogo", threads=threads, seed=seed)) as engine:
            return [reading.candidates for reading in engine.read_game(game, replay(game), 60)]

    assert read(1, 5) == read(2, 5) != read(2, 6)


def test_the_report_works_unchanged(kosumi, tmp_path):
    (tmp_path / "game.sgf").write_text(SMALL_GAME)
    result = kosumi("analyze", tmp_path / "game.sgf", "--engine", "mogo", "--visits", 300, "--json")
    [review] = json_lines(result, "analyze")
    assert review["overall"]["favours"] == "W"
    assert all(len(move["top"]) == 5 for move in review["moves"])


def test_a_search_on_a_cluster_outlives_a_worker():
    need_module("distributed")
    from distributed import LocalCluster

    local = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        choice = EngineChoice("mogo", scheduler=cluster.scheduler_address, engine_timeout=10)
        with open_engine(choice) as engine:
            question = GameState(5).question()
            assert list(engine.think(question, 400))[-1].visits == 400
            cluster.sync(cluster.workers[0].close)
            with pytest.raises(KosumiError, match="the cluster cannot go on"):
                list(engine.think(question, 400))
            assert list(engine.think(question, 400))[-1].visits == 400


def test_counting_shapes(kosumi, tmp_path):
    (tmp_path / "game.sgf").write_text("(;SZ[3];B[bb];W[ab];B[bb])")
    kosumi("games", "shapes", tmp_path / "game.sgf", "-o", tmp_path / "shapes.tsv")
    rows = [line.split("\t") for line in (tmp_path / "shapes.tsv").read_text().splitlines()[1:]]
    counts = Counter((row[1], row[0].count("O"), row[0].count("#"), *row[2:]) for row in rows)
    assert counts == Counter(
        [
            *(("0", 0, 0, "1", "1"), ("0", 0, 3, "4", "0"), ("0", 0, 5, "4", "0")),
            *(("1", 1, 3, "4", "1"), ("1", 1, 5, "4", "0")),
        ]
    )


def test_a_copy_of_the_rules_changes_the_search(tmp_path):
    rules = shutil.copytree(RULES, tmp_path / "mogo")
    with (rules / "main.dl").open("a") as file:
        file.write('advice(m, "taste", 5000) :- line(m, 1).\n')
    with open_engine(EngineChoice("mogo", mogo_rules=rules, threads=1)) as engine:
        *_, thought = engine.think(GameState(9).question(), 100)
    assert board.NO_POINT in board.neighbour_table(9)[thought.reading.candidates[0].point]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("patterns.txt", "X O X\n", "X Q X\n", r"patterns.txt:7:1: error: a row has three"),
        ("patterns.txt", "X O X\n. . .", "X O X\n. X .", r":8:1: error: the centre"),
        ("patterns.txt", "either: turn", "turn", r":16:1: error: a pattern is"),
        ("main.dl", '"fill_tries", 6', '"fill_tries", -6', "fill_tries needs one value"),
        ("main.dl", '"fill_tries"', '"fill"', "there is no setting fill"),
        ("main.dl", 'advice(m, "reply"', 'advice(m + 99999, "reply"', "for a given move"),
        ("shapes.tsv", ".../.../...", "..", "cannot use shape_advice"),
    ],
)
def test_a_wrong_copy_is_refused(tmp_path, file, old, new, message):
    rules = shutil.copytree(RULES, tmp_path / "mogo")
    (rules / file).write_text((rules / file).read_text().replace(old, new))
    with pytest.raises(KosumiError, match=message):
        load_knowledge(rules)
