"""Playing a game on from its last position, which settles fights that a short search leaves open.

The sequels are short, since the bare network's own blunders soon outweigh what they show.
"""

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.network.runtime import black_sign
from kosumi.engine.points import PASS
from kosumi.engine.search import Evaluator


def play_on(
    network: Evaluator,
    position: Array,
    size: int,
    komi: float,
    games: int = 16,
    length: int = 24,
    temperature: float = 0.4,
) -> tuple[float, float]:
    """Black's mean win rate and median lead along several sequels. Always the same ones."""
    positions, random = np.tile(position, (games, 1)), np.random.default_rng(0)
    neighbours, work = board.neighbour_table(size), board.new_work(size)
    rates, leads = [], []
    for step in range(length):
        turns = (np.arange(games) + step) % 8
        policy, win, lead = network.evaluate(positions, size, komi, turns)[:3]
        rates.append((1 + np.tanh(black_sign(positions) * win / 2)) / 2)
        leads.append(black_sign(positions) * lead)
        moves = (policy / temperature + random.gumbel(size=policy.shape)).argmax(1)
        for sequel, move in zip(positions, moves.tolist(), strict=True):
            point = PASS if move == size * size else move
            board.play(sequel, neighbours, int(sequel[board.TO_PLAY]), point, work)
    return float(np.mean(rates)), float(np.median(leads))
