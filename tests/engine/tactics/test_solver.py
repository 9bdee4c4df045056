"""The solver, on shapes whose status every book gives, and its two searches against each other."""

import numpy as np
import pytest
from boards import drawn

from kosumi.app.go.solving import solver_for
from kosumi.engine import board
from kosumi.engine.network.runtime import Network
from kosumi.engine.points import BLACK, WHITE, from_gtp, gtp
from kosumi.engine.tactics import area as a
from kosumi.engine.tactics import guided_search as w
from kosumi.engine.tactics import proof as p
from kosumi.engine.tactics.enclosure import Enclosures
from kosumi.engine.tactics.guide import shipped_weights
from kosumi.engine.tactics.local import ESCAPE
from kosumi.engine.tactics.network_estimate import NetworkEstimate
from kosumi.engine.tactics.reader import SUCCEEDS

SIZE = 13
NEIGHBOURS, WORK = board.neighbour_table(SIZE), board.new_work(SIZE)


def solved(picture, stone, to_play, nodes=100_000):
    return solver_for(drawn(picture, SIZE), SIZE, from_gtp(stone, SIZE), nodes).solve(to_play)


def on_the_second_line(stones):
    return f". .OO{'X' * stones}OO ..{'O' * (stones + 2)}"


@pytest.mark.parametrize(
    ("picture", "stone", "black_first", "white_first"),
    [
        (on_the_second_line(6), "D12", "dead", "dead"),
        (on_the_second_line(7), "D12", "alive", "dead"),
        (on_the_second_line(8), "D12", "alive", "alive"),
        (". ..XOO ..XO .XXO .OOO .O", "C12", "dead", "dead"),  # The L group.
        ("...XO ...XO XXXXO OOOOO", "A11", "alive", "dead"),  # Six, with no outside liberty.
        ("...X.O ...XOO XXXXO OOOOO", "A11", "alive", "ko"),
        ("...X.O ...X.O XXXXOO OOOOO", "A11", "alive", "alive"),
        (".OOO.X XXXXXXO .OOOOOO .O", "A12", "seki", "seki"),  # The edge is open, but no way out.
    ],
)
def test_the_shapes_of_the_books(picture, stone, black_first, white_first):
    answers = [solved(picture, stone, color) for color in (BLACK, WHITE)]
    assert [answer.status for answer in answers] == [black_first, white_first]
    assert all(answer.is_proven or answer.status == "seki" for answer in answers)


@pytest.mark.parametrize(("outer", "is_proven"), [("......", True), ("XXXXXX", False)])
def test_a_kill_is_not_proven_if_its_wall_may_be_captured(outer, is_proven):
    """Black has one eye. Hemmed in, White's wall has a single liberty."""
    last = "X" if "X" in outer else "."
    picture = f"..XO{last} XXXO{last} OOOO{last} .{outer[1:]} {outer}"
    answer = solved(picture, "A12", BLACK)
    assert (answer.status == "dead" and answer.is_proven) == is_proven


def test_a_friend_in_a_dead_end_is_no_way_out():
    position = drawn("..X.XO XXXOXO OOOO.O ...OOO", SIZE)
    area = Enclosures(position, SIZE).around(from_gtp("A12", SIZE), 2)
    assert area[a.SETS, a.EXITS] == 0


def test_a_ko_that_was_just_taken_may_not_be_retaken():
    picture = "...XO .XXXO XXOOO OOO.."
    position, stone = drawn(picture, SIZE), from_gtp("B12", SIZE)
    for step in solved(picture, "B12", WHITE).line:
        board.play(position, NEIGHBOURS, step.color, step.point, WORK)
    ko, color = int(position[board.KO]), int(position[board.TO_PLAY])
    assert ko != board.NO_POINT
    barred = solver_for(position, SIZE, stone, 10_000).solve(color)
    position[board.KO] = board.NO_POINT
    assert solver_for(position, SIZE, stone, 10_000).solve(color).line[0].point == ko
    assert barred.status == "ko"
    assert ko not in [step.point for step in barred.variations]


@pytest.mark.parametrize(("network", "to_play"), [(None, WHITE), (Network, BLACK)])
def test_every_line_is_legal_and_the_same_each_time(network, to_play):
    def play_out(position, variations):
        for step in variations:
            after = position.copy()
            assert board.play(after, NEIGHBOURS, step.color, step.point, WORK) == board.LEGAL
            yield gtp(step.point, SIZE)
            yield from play_out(after, step.replies)

    picture = "...... ...XOO ...XO .XXXO .OOOO .O"  # The carpenter's square.
    solver = solver_for(drawn(picture, SIZE), SIZE, from_gtp("D12", SIZE), 24_000, network=network)
    first, second = (solver.solve(to_play) for _ in range(2))
    assert first == second
    assert not first.is_proven
    assert len(list(play_out(drawn(picture, SIZE), first.variations))) > 4


def test_the_guided_search_agrees_with_the_proof_numbers():
    random, outcomes = np.random.default_rng(0), []
    stack, table = p.new_stack(), p.new_table(16)
    for salt in range(1, 61):
        rows = ["".join(random.choice([*"......XO"], 4)) for _ in range(2)]
        position = drawn(f"{rows[0]}.O {rows[1]}XO XXXXXO OOOOOO", SIZE)
        area, _ = Enclosures(position, SIZE).widest(from_gtp("A11", SIZE), 32)
        state = np.array([area[a.SETS, a.OWN], area[a.SETS, a.OPPOSING], 0, 0])
        graph = w.new_graph(20_001, shipped_weights())
        chance = graph.states[w.weigh(graph, area, ESCAPE, state, 20_000)]["chance"]
        stack[0, p.ROOT, : p.FLAGS + 1] = state
        outcomes.append(p.prove(area, stack, table, ESCAPE, salt << 40, 10**6)[0] == SUCCEEDS)
        assert chance == (not outcomes[-1]), rows
    assert 10 < sum(outcomes) < 50


def test_a_proof_loads_no_network():
    position, stone = drawn("...XO XXXXO OOOOO", SIZE), from_gtp("A12", SIZE)
    assert solver_for(position, SIZE, stone, 100_000, network=pytest.fail).solve(WHITE).is_proven


def test_the_network_takes_stones_in_atari():
    position, stone = drawn(". . . ....OO ...OXXO ....O", SIZE), from_gtp("E9", SIZE)
    position[board.TO_PLAY] = WHITE
    search = NetworkEstimate(Network(), position, SIZE, stone)
    search.read(32)
    assert search.first_moves()[from_gtp("F8", SIZE)] > 0.5
    assert search.chance > 0.9
