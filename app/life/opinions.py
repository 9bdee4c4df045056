"""Who will own each point, as the network and as playouts see it."""

from functools import cache

import numpy as np

from kosumi.app.analysis.board_facts import Facts, ownership_facts
from kosumi.app.play.mogo_rules import load_knowledge
from kosumi.engine import board
from kosumi.engine.jit import Array
from kosumi.engine.mogo.team import read_positions
from kosumi.engine.network.planes import planes_of
from kosumi.engine.network.runtime import Network, black_sign
from kosumi.engine.thinking import Question

_PLAYOUTS = 600
_knowledge = cache(load_knowledge)


def opinion_facts(network: Network, position: Array, size: int, komi: float) -> Facts:
    question = Question(size, komi, [position], [], position)
    [played] = read_positions(_knowledge(), question, _PLAYOUTS, 0, 1, lambda: None)
    owners = {
        "ownership": _network_ownership(network, position, size, komi),
        "playouts": played.ownership,
    }
    return {name: ownership_facts(position[None], some[None]) for name, some in owners.items()}


def _network_ownership(network: Network, position: Array, size: int, komi: float) -> Array:
    """Black's, as the mean over the board's eight symmetries, which evens out the noise."""
    turns, points = board.symmetry_table(size), size * size
    planes = planes_of(position[None], size).reshape(points, -1)[turns]
    sign = black_sign(position[None])
    outputs = network(
        planes.reshape(len(turns), size, size, -1), np.repeat(-sign * komi, len(turns))
    )
    owners: Array = np.take_along_axis(outputs.ownership, turns.argsort(axis=1), 1).mean(0) * sign
    return owners
