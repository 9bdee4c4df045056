"""The bare network's view of a game, with no search."""

import math

from kosumi.engine import board
from kosumi.engine.jit import Array
from kosumi.engine.limits import MAX_MOVES
from kosumi.engine.network.planes import LIBERTIES, STRING, new_scratch
from kosumi.engine.network.runtime import Network, black_sign
from kosumi.engine.points import PASS
from kosumi.engine.records.game import Game
from kosumi.engine.replay import replay
from kosumi.engine.tree import TOP_MOVES


def predict_game(
    network: Network, game: Game, max_moves: int = MAX_MOVES
) -> tuple[list[list[int]], float]:
    """The likeliest legal points before each move, and Black's win rate in the final position."""
    positions = replay(game, max_moves=max_moves)
    outputs = network.evaluate(positions, game.size, game.area_komi)
    pairs = zip(positions[:-1], outputs.policy, strict=False)
    choices = [likeliest_moves(position, game.size, policy) for position, policy in pairs]
    logit = float(outputs.win[-1] * black_sign(positions)[-1])
    return choices, round((1 + math.tanh(logit / 2)) / 2, 4)


def likeliest_moves(position: Array, size: int, policy: Array) -> list[int]:
    neighbours, scratch = board.neighbour_table(size), new_scratch(size)
    liberties = scratch[LIBERTIES]
    board.label_strings(position, neighbours, scratch[STRING], liberties, board.new_work(size))
    moves: list[int] = []
    for point in (-policy).argsort(kind="stable").tolist():
        if point == size * size:
            moves.append(PASS)
        elif board.is_legal(position, neighbours, liberties, point):
            moves.append(point)
        if len(moves) == TOP_MOVES:
            break
    return moves
