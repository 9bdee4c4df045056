import math
from types import SimpleNamespace

import numpy as np
import pytest
from support import SMALL_GAME

from kosumi.app.go.engines import EngineChoice, open_engine
from kosumi.app.go.play.state import GameState
from kosumi.base.errors import KosumiError
from kosumi.engine import board, evaluator, tree
from kosumi.engine.network import marks, planes
from kosumi.engine.network.runtime import NEVER, Network
from kosumi.engine.network_thinker import NetworkThinker
from kosumi.engine.points import gtp
from kosumi.engine.records.game import parse_games
from kosumi.engine.replay import replay
from kosumi.engine.rollouts import play_on
from kosumi.engine.search import Grower, Search, SecondLook


def read(text, network, visits=32, threads=2):
    [game] = parse_games(text.encode())
    search = Search(network, game.size, game.area_komi, visits, SecondLook(30, 3, 15))
    return search.read_game(replay(game), [move.point for move in game.moves], threads)


class StoneCounter:
    """A network with no skill: it likes the centre, and scores the stones on the board."""

    is_on_a_gpu = False

    def __init__(self):
        self.batches = []

    def evaluate(self, positions, size, komi, turns):
        self.batches.append(len(positions))
        kinds = marks.marks_of(positions, size) & (marks.KIND | marks.ILLEGAL)
        stones = (kinds & marks.KIND == marks.OWN) - np.float32(1) * (
            kinds & marks.KIND == marks.OPPOSING
        )
        policy = np.where(kinds == marks.VACANT, 2 * planes.by_place(size)[:, planes.CENTRE], NEVER)
        return np.pad(policy, ((0, 0), (0, 1))), stones.sum(1), stones.sum(1), stones


class CentreWins(StoneCounter):
    """Whoever takes the centre wins by 20 points, and the network knows it."""

    def evaluate(self, positions, size, komi, turns):
        policy, _, _, stones = super().evaluate(positions, size, komi, turns)
        centre = size * size // 2
        policy[:, centre] += 10
        lead = np.where(stones[:, centre] < 0, -20, 20).astype(np.float32)
        return policy, lead, lead, stones


def grown(network, visits):
    searched, grower = tree.new_tree(9, visits + 1), Grower(network, 9, 0)
    while searched.state[tree.SIZE] <= visits:
        grower.grow([(searched, board.empty_position(9))], visits)
    return searched


@pytest.mark.parametrize(("own", "other", "sign"), [("B", "W", 1), ("W", "B", -1)])
def test_the_search_finds_a_capture_that_the_policy_ranks_second(own, other, sign):
    text = f"(;SZ[9]PL[{own}]A{other}[dc][dd]A{own}[db][cc][ec][cd][ed])"
    [reading] = read(text, StoneCounter(), visits=300)
    assert gtp(reading.candidates[0].point, 9) == "D5"
    assert sign * reading.lead > 4
    assert sign * reading.ownership[1 * 9 + 3] > 0.9


@pytest.mark.parametrize(("mover", "outlook"), [("B", (1, 20)), ("W", (0, -20))])
def test_a_sequel_is_judged_for_black_and_leaves_the_position_alone(mover, outlook):
    [game] = parse_games(f"(;SZ[9]PL[{mover}]AB[aa])".encode())
    [position] = replay(game)
    found = play_on(CentreWins(), position, 9, 0, 16, 24, 0.4)
    assert found == pytest.approx(outlook, abs=1e-6)
    assert (position == replay(game)[0]).all()


def test_every_position_gets_its_visits_and_threads_change_nothing():
    one, three = (read(SMALL_GAME, Network(), threads=threads) for threads in (1, 3))
    assert [sum(c.simulations for c in reading.candidates) for reading in one] == [32] * 17
    assert [(r.lead, r.candidates) for r in one] == [(r.lead, r.candidates) for r in three]


def test_advancing_keeps_exactly_the_subtree():
    searched = grown(StoneCounter(), 100)
    child = searched.nodes[searched.nodes[0]["child"][0]].copy()
    tree.advance(searched, int(searched.nodes[0]["move"][0]))
    nodes = searched.nodes[: searched.state[tree.SIZE]]
    assert (len(nodes), nodes[0]["lead_sum"]) == (child["visits"], child["lead_sum"])
    for index, node in enumerate(nodes):
        children = nodes[[c for c in node["child"][: node["width"]] if c != tree.UNVISITED]]
        assert (children["parent"] == index).all()
        assert children["visits"].sum() + 1 == node["visits"]
    assert not nodes["awaited"].any()


def test_leaves_come_in_batches_and_a_transposition_is_evaluated_once():
    searched = grown(counter := StoneCounter(), 3000)
    assert max(counter.batches) > 4
    assert 3001 - sum(counter.batches) == searched.state[tree.CACHE_HITS] > 100
    leads = {}
    assert all(leads.setdefault(n["key"], n["lead"]) == n["lead"] for n in searched.nodes)


def test_remembering_changes_no_reading_and_spares_the_network(monkeypatch):
    def searched():
        asked = []

        def evaluate(positions, *rest):
            asked.extend(position.tobytes() for position in positions)
            return network.evaluate(positions, *rest)

        spy = SimpleNamespace(is_on_a_gpu=False, evaluate=evaluate)
        search = Search(spy, game.size, game.area_komi, 16, SecondLook(4, 3, 15))
        readings = search.read_game(replay(game), [move.point for move in game.moves], 1)
        return [(r.lead, r.candidates, r.ownership.tolist()) for r in readings], asked

    network, [game] = Network(), parse_games(SMALL_GAME.encode())
    readings, asked = searched()
    monkeypatch.setattr(evaluator, "_MOST_REMEMBERED", 0)
    plain_readings, plain_asked = searched()
    assert readings == plain_readings
    assert len(asked) == len(set(plain_asked)) < 0.9 * len(plain_asked)


def test_leaves_are_seen_under_every_symmetry_about_equally():
    turns = []

    class Spy(StoneCounter):
        def evaluate(self, positions, size, komi, asked):
            turns.extend(asked.tolist())
            return super().evaluate(positions, size, komi, asked)

    grown(Spy(), 1000)
    assert np.bincount(turns) / len(turns) == pytest.approx([1 / 8] * 8, abs=0.04)


def test_the_move_that_turns_the_game_and_the_end_get_more_visits():
    """Black's eleventh move takes three stones, and nothing else happens."""
    moves = ["B[]", "W[]"] * 20
    moves[20] = "B[ee]"
    text = f"(;SZ[9]AW[eb:ed]AB[ea][db:dd][fb:fd];{';'.join(moves)})"
    readings = read(text, StoneCounter(), visits=2)
    visits = [sum(move.simulations for move in reading.candidates) for reading in readings]
    assert sorted(visits) == [2] * 38 + [6] * 3
    assert visits[-1] == 6


def test_a_move_that_is_tried_only_to_be_reported_does_not_count_against_the_mover():
    [reading] = read("(;SZ[9])", CentreWins(), visits=6)
    leads = [move.lead for move in reading.candidates]
    assert leads == [20, -20, -20, -20, -20]
    assert reading.lead == pytest.approx(20, abs=1)


def test_one_position_is_searched_alike_on_any_number_of_threads():
    question = GameState(9).question()
    one, three = (
        [*NetworkThinker(Network(), threads).think(question, 300, math.inf, math.inf)][-1]
        for threads in (1, 3)
    )
    assert one.visits == 301
    assert one.reading.candidates == three.reading.candidates


@pytest.mark.parametrize("size", [9, 13, 19])
def test_the_shipped_network_knows_komi_and_handicap(size):
    def black(header):
        [reading] = read(f"(;SZ[{size}]RU[Chinese]{header})", Network(), visits=16)
        return reading

    even, generous = black("KM[7.5]"), black("KM[27.5]")
    assert 0.3 < even.win_rate < 0.7
    assert even.lead - generous.lead == pytest.approx(20, abs=2)
    assert generous.win_rate < 0.25
    assert black("KM[0.5]AB[cc][gg][cg][gc]PL[W]").win_rate > 0.7


def test_a_copy_of_the_rules_sets_the_second_look(tmp_path):
    def last_visits(settings):
        (tmp_path / "search.toml").write_text(settings)
        engine = open_engine(EngineChoice(threads=1, go_rules=tmp_path))
        return sum(
            move.simulations for move in engine.read_game(game, replay(game), 4)[-1].candidates
        )

    [game] = parse_games(b"(;SZ[9];B[cc];W[gg];B[cg])")
    assert last_visits("one_move_in = 2\ntimes_the_visits = 5\npoints_in_a_win = 0") == 20
    assert last_visits("one_move_in = 9\ntimes_the_visits = 5\npoints_in_a_win = 0") == 4
    with pytest.raises(KosumiError, match="'one_move_in' must be a number from 1 up"):
        last_visits("one_move_in = 0")
    with pytest.raises(KosumiError, match="did you mean 'one_move_in'"):
        last_visits("a_move_in = 2")
