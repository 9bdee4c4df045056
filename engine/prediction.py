"""The bare network's view of a game, with no search."""

import math
from typing import NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.limits import MAX_MOVES
from kosumi.engine.network.ranks import dans
from kosumi.engine.network.runtime import Network, black_sign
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
    ranks = np.array(dans(game))[positions[:, board.TO_PLAY] - 1]
    seen = [
        network.evaluate(positions, game.size, game.area_komi, np.full(len(ranks), turn), ranks)
        for turn in range(symmetries)
    ]
    next_moves = np.mean([_chances(outputs.next_moves[:-1]) for outputs in seen], 0)
    logit = float(np.mean([outputs.win[-1] for outputs in seen]) * black_sign(positions)[-1])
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
