"""The bare network's view of a game, with no search."""

import math
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.limits import MAX_MOVES
from kosumi.engine.network.ranks import dans
from kosumi.engine.network.runtime import Network, black_sign
from kosumi.engine.network.weights import MOVES_AHEAD
from kosumi.engine.points import PASS
from kosumi.engine.records.game import Game
from kosumi.engine.replay import replay
from kosumi.engine.tree import TOP_MOVES


class Prediction(NamedTuple):
    """Before each move: the legal points that a player of that rank is likeliest to choose, and
    the likeliest point for that move and for each of the next few. Then Black's final win rate."""

    top: list[list[int]]
    ahead: list[list[int]]
    win_rate: float


def predict_game(
    network: Network, game: Game, max_moves: int = MAX_MOVES, symmetries: int = 1
) -> Prediction:
    """The mean over several of the board's eight symmetries is slower, and more often right."""
    positions = replay(game, max_moves=max_moves)

    def seen(positions: Array, dans: Array) -> tuple[Array, float]:
        turns = (np.full(len(positions), turn) for turn in range(symmetries))
        views = [network.evaluate(positions, game.size, game.area_komi, t, dans) for t in turns]
        logit = np.mean([view.win[-1] for view in views]) * black_sign(positions)[-1]
        return np.mean([_chances(view.next_moves[:-1]) for view in views], 0), float(logit)

    ranks, later = np.array(dans(game))[positions[:, board.TO_PLAY] - 1], positions.copy()
    next_moves, logit = seen(positions, ranks)
    neighbours, work = board.neighbour_table(game.size), board.new_work(game.size)
    while next_moves.shape[1] < MOVES_AHEAD:  # KataGo's nets foresee one move, so theirs is played.
        for position, chances in zip(later, next_moves, strict=False):
            board.play(position, neighbours, int(position[board.TO_PLAY]), _line(chances)[-1], work)
        next_moves = np.concatenate([next_moves, seen(later, ranks)[0]], 1)
    return Prediction(
        [_likeliest(chances[0]) for chances in next_moves],
        [_line(chances) for chances in next_moves],
        round((1 + math.tanh(logit / 2)) / 2, 4),
    )


def _chances(logits: Array) -> Array:
    """In double precision, so that only an illegal move has none."""
    odds: Array = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    odds /= odds.sum(-1, keepdims=True)
    return odds


def _likeliest(chances: Array) -> list[int]:
    best = (-chances).argsort(kind="stable")[:TOP_MOVES].tolist()
    return [PASS if i == len(chances) - 1 else i for i in best if chances[i] > 0]


def _line(chances: Array) -> list[int]:
    """Each move is predicted by itself, so the same point can head two lists."""
    line: list[int] = []
    for row in chances:
        line.append(next((point for point in _likeliest(row) if point not in line), PASS))
    return line
