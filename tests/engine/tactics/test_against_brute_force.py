"""The searches against plain play on `engine.board`, which shares no code with them."""

import itertools
import random
from functools import cache

import numpy as np
import pytest
from boards import drawn, random_game

from kosumi.app.go.solving import solver_for, solver_settings
from kosumi.base.jit import lean
from kosumi.engine import board
from kosumi.engine.points import BLACK, EMPTY, PASS, WHITE
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.strict import SURE_KILL, SURE_LIFE
from kosumi.engine.tactics.survey import THOROUGH, survey
from kosumi.engine.tactics.verifier import Verifier

SIZE = 9
NEIGHBOURS, WORK = board.neighbour_table(SIZE), board.new_work(SIZE)
# White's wall has two eyes, so Black's fate is settled on the points marked ?.
WALLED = {
    "corner": "???XO.O ???XOOO XXXXO.O ?OOOOOO OO",
    "side": "OX????XO OXX??XXO O?XXXXOO OOOOOOO .O.O OOOO",
}


def after(position, color, point):
    played = position.copy()
    return played if board.play(played, NEIGHBOURS, color, point, WORK) == board.LEGAL else None


class Corner:
    """Every position that the open points allow, and every move between them."""

    def __init__(self, picture):
        rows = picture.split()
        marks = [(r * SIZE + c, mark) for r, row in enumerate(rows) for c, mark in enumerate(row)]
        self.open = [point for point, mark in marks if mark == "?"]
        self.target = next(point for point, mark in marks if mark == "X")
        self.empty = drawn(picture.replace("?", "."))
        self.moves = cache(self._moves)

    def position(self, stones, color):
        position = self.empty.copy()
        position[self.open], position[board.TO_PLAY] = stones, color
        return position

    def is_legal(self, stones):
        position, labels = self.position(stones, BLACK), np.zeros((2, SIZE**2), np.int16)
        board.label_strings(position, NEIGHBOURS, *labels, WORK)
        return labels[1][position[: SIZE**2] != EMPTY].all()

    def _moves(self, stones, color):
        """Each point, the stones after it (None once the target is taken), and the ko it makes."""
        position = self.position(stones, color)
        played = ((p, after(position, color, p)) for p in self.open if not position[p])
        return [
            (p, tuple(new[self.open].tolist()) if new[self.target] else None, int(new[board.KO]))
            for p, new in played
            if new is not None
        ]

    def captures(self, starts, master):
        """The states from which White takes the target by force, worked back from its capture. The
        master of kos ignores their bans, though Black does so only until it passes needlessly."""
        parents, unsolved, lost = {}, {}, []
        pending = [(stones, color, -1, master) for stones, color in starts]
        while pending:
            if (state := pending.pop()) in unsolved:
                continue
            stones, color, ko, whose = state
            other, gives_up = BLACK + WHITE - color, color == whose == BLACK and ko < 0
            children = {(stones, other, -1, EMPTY if gives_up else whose)} | {
                new and (new, other, new_ko, whose)
                for point, new, new_ko in self.moves(stones, color)
                if point != ko or color == whose
            }
            unsolved[state] = len(children) if color == BLACK else 1
            for child in children:
                parents.setdefault(child, []).append(state)
            pending += filter(None, children)
        lost = [None]
        for state in lost:
            for parent in parents.get(state, ()):
                unsolved[parent] -= 1
                lost += [parent] * (unsolved[parent] == 0)
        return {state[:2] for state in lost[1:] if state[2:] == (-1, master)}


@pytest.fixture(scope="module", params=WALLED)
def solved(request):
    corner, lot = Corner(WALLED[request.param]), random.Random(1)
    fillings = (tuple(lot.choices(range(3), (4, 1, 1), k=len(corner.open))) for _ in range(999))
    some = itertools.islice(filter(corner.is_legal, fillings), 30)
    starts = [(stones, color) for stones in some for color in (BLACK, WHITE)]
    return corner, starts, {master: corner.captures(starts, master) for master in (BLACK, WHITE)}


def test_the_verifier_grants_no_false_claim_and_nearly_all_true_ones(solved):
    corner, starts, captured = solved
    granted = []
    for start, master in itertools.product(starts, (BLACK, WHITE)):
        verifier = Verifier(SIZE, corner.target, solver_settings(), 10**6, np.inf)
        true, false = (SURE_KILL, SURE_LIFE)[:: 1 if start in captured[master] else -1]
        assert not verifier.holds(corner.position(*start), false, master == BLACK), start
        granted += [true] * verifier.holds(corner.position(*start), true, master == BLACK)
    assert len(granted) > 0.9 * 2 * len(starts)
    assert min(granted.count(SURE_KILL), granted.count(SURE_LIFE)) >= 8


def test_proven_answers_and_their_moves_are_right(solved):
    corner, starts, captured = solved
    proven = 0
    for stones, color in starts[:30]:
        answer = solver_for(corner.position(stones, color), SIZE, corner.target, 12_000).solve(
            color
        )
        dies = [(stones, color) in captured[master] for master in (BLACK, WHITE)]
        if answer.is_proven:
            proven += 1
            assert answer.status.replace("seki", "alive") == ("alive", "ko", "dead")[sum(dies)]
        if answer.is_proven and answer.succeeds and answer.line:
            moves = {point: new for point, new, _ in corner.moves(stones, color)} | {PASS: stones}
            new, other = moves[answer.line[0].point], BLACK + WHITE - color
            assert (new is None or (new, other) in captured[other]) == (color == WHITE)
    assert proven > 24


def can_be_taken(position, stone, seen):
    """Whether the other colour captures the stone, if it has all the moves."""
    color = BLACK + WHITE - position[stone]
    for point in np.flatnonzero(position[:16] == EMPTY).tolist():
        new = position.copy()
        new[board.KO] = board.NO_POINT
        verdict = board.play(new, board.neighbour_table(4), color, point, WORK)
        if verdict == board.LEGAL and (key := new[:16].tobytes()) not in seen:
            seen.add(key)
            if not new[stone] or can_be_taken(new, stone, seen):
                return True
    return False


def test_unconditional_life_is_that_no_run_of_moves_captures():
    counts = [0, 0]
    for seed in range(12):
        for position in random_game(seed, 30, 4)[14::4]:
            found = survey(position[None], 4, THOROUGH)["unconditional"]
            safe = set(g.points_of(4)[found[:, 1]].tolist())
            labels = np.zeros((2, 16), np.int16)
            board.label_strings(position, board.neighbour_table(4), *labels, WORK)
            for string in set(labels[0].tolist()) - {-1} if position[:16].sum() > 10 else ():
                assert (string in safe) != can_be_taken(position, string, set())
                counts[string in safe] += 1
    assert min(counts) > 5


@lean
def play_and_take_back(grid, cell, color, played):
    is_legal = g.play(grid, cell, color)
    for each in range(g.CELLS):
        played[each] = grid[g.BOARD, each]
    g.take_back(grid, 0)
    return is_legal


def test_the_grid_plays_as_the_board_does_and_takes_it_back():
    grid, played, cells, kos = g.new_grid(), np.zeros(g.CELLS, np.int64), g.cells_of(SIZE), 0
    for position in random_game(3, 140)[60::4]:
        grid[g.BOARD], position[board.KO] = g.bordered(position, SIZE), board.NO_POINT
        for point, color in itertools.product(np.flatnonzero(position[:81] == 0), (BLACK, WHITE)):
            expected = after(position, color, int(point))
            assert play_and_take_back(grid, cells[point], color, played) == (expected is not None)
            assert (grid[g.BOARD, cells] == position[:81]).all()
            if expected is not None:
                assert (played[cells] == expected[:81]).all()
                assert g.points_of(SIZE)[grid[g.COUNTS, g.KO]] == expected[board.KO]
                kos += expected[board.KO] >= 0
    assert kos
