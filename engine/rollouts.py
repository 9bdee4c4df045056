"""Playing on from a position: along a given line, or as the bare network would."""

from collections.abc import Iterable

import numpy as np

from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.evaluator import Evaluator
from kosumi.engine.network.runtime import black_sign
from kosumi.engine.points import PASS


def after(position: Array, size: int, line: Iterable[int]) -> Array:
    """The position once these points have been played in turn."""
    end, neighbours, work = position.copy(), board.neighbour_table(size), board.new_work(size)
    for point in line:
        board.play(end, neighbours, int(end[board.TO_PLAY]), point, work)
    return end


def play_on(
    network: Evaluator,
    position: Array,
    size: int,
    komi: float,
    games: int,
    length: int,
    temperature: float,
) -> tuple[float, float]:
    """Black's mean win rate and median lead along several sequels. Always the same ones."""
    positions, random = np.tile(position, (games, 1)), np.random.default_rng(0)
    rates, leads = [], []
    for step in range(length):
        turns = (np.arange(games) + step) % 8
        policy, win, lead = network.evaluate(positions, size, komi, turns)[:3]
        rates.append((1 + np.tanh(black_sign(positions) * win / 2)) / 2)
        leads.append(black_sign(positions) * lead)
        moves = (policy / temperature + random.gumbel(size=policy.shape)).argmax(1)
        for sequel, move in zip(positions, moves.tolist(), strict=True):
            sequel[:] = after(sequel, size, [PASS if move == size * size else move])
    return float(np.mean(rates)), float(np.median(leads))
