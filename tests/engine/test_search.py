import numpy as np
import pytest
from support import SMALL_GAME

from kosumi.engine import board, tree
from kosumi.engine.errors import EngineError
from kosumi.engine.network import planes
from kosumi.engine.network.runtime import Network, Outputs
from kosumi.engine.points import gtp
from kosumi.engine.records.game import parse_games
from kosumi.engine.replay import replay
from kosumi.engine.search import Search


def read(text, network, visits=32, threads=2):
    [game] = parse_games(text.encode())
    search = Search(network, game.size, game.area_komi, visits)
    return search.read_game(replay(game), [move.point for move in game.moves], threads)


def stone_counter(seen, komi):
    """A network with no skill: it likes moves beside stones, and scores the stones on the board."""
    stones = (seen[..., planes.OWN] - seen[..., planes.OPPOSING]).reshape(len(seen), -1)
    policy = np.pad(2 * seen[..., planes.CENTRE].reshape(len(seen), -1), ((0, 0), (0, 1)))
    return Outputs(policy, stones.sum(1), stones.sum(1), stones)


@pytest.mark.parametrize(("own", "other", "sign"), [("B", "W", 1), ("W", "B", -1)])
def test_the_search_finds_a_capture_that_the_policy_ranks_second(own, other, sign):
    text = f"(;SZ[9]PL[{own}]A{other}[dc][dd]A{own}[db][cc][ec][cd][ed])"
    [reading] = read(text, stone_counter, visits=300)
    assert gtp(reading.candidates[0].point, 9) == "D5"
    assert sign * reading.lead > 4
    assert sign * reading.ownership[1 * 9 + 3] > 0.9  # Each symmetry was turned back correctly.


def test_every_position_gets_its_visits_and_threads_change_nothing():
    one, three = (read(SMALL_GAME, Network(), threads=threads) for threads in (1, 3))
    assert [sum(c.simulations for c in reading.candidates) for reading in one] == [32] * 17
    assert [(r.lead, r.candidates) for r in one] == [(r.lead, r.candidates) for r in three]


def test_advancing_keeps_exactly_the_subtree():
    searched, root = tree.new_tree(9, 101), board.empty_position(9)
    for _ in range(101):
        Search(stone_counter, 9, 0, 100)._grow([(searched, root)])
    child = searched.nodes[searched.nodes[0]["child"][0]].copy()
    tree.advance(searched, int(searched.nodes[0]["move"][0]))
    nodes = searched.nodes[: searched.state[tree.SIZE]]
    assert (len(nodes), nodes[0]["lead_sum"]) == (child["visits"], child["lead_sum"])
    for index, node in enumerate(nodes):
        children = nodes[[c for c in node["child"][: node["width"]] if c != tree.UNVISITED]]
        assert (children["parent"] == index).all()
        assert children["visits"].sum() + 1 == node["visits"]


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


def test_a_file_that_is_not_weights_is_refused(tmp_path):
    (tmp_path / "net.onnx").write_text("not a network")
    with pytest.raises(EngineError, match="not Kosumi weights"):
        Network(tmp_path / "net.onnx")
