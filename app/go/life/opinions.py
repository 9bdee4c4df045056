"""Who will own each point, as the network and as playouts see it."""

from functools import cache

import numpy as np

from kosumi.app.go.analysis.board_facts import Facts, ownership_facts
from kosumi.app.go.play.mogo_rules import load_knowledge
from kosumi.base.jit import Array
from kosumi.engine.mogo.team import read_positions
from kosumi.engine.network.runtime import Network, black_sign
from kosumi.engine.search import Reading
from kosumi.engine.thinking import Question

_PLAYOUTS, _SYMMETRIES = 600, 8
_knowledge = cache(load_knowledge)


@cache
def shipped_network() -> Network:
    """One position takes too little time to start a GPU for."""
    return Network(device="cpu")


def by_playouts(position: Array, size: int, komi: float) -> Reading:
    question = Question(size, komi, [position], [], position)
    return read_positions(_knowledge(), question, _PLAYOUTS, 0, 1, lambda: None)[0]


def opinion_facts(network: Network, position: Array, size: int, komi: float) -> Facts:
    owners = {
        "ownership": _network_ownership(network, position, size, komi),
        "playouts": by_playouts(position, size, komi).ownership,
    }
    return {name: ownership_facts(position[None], some[None]) for name, some in owners.items()}


def _network_ownership(network: Network, position: Array, size: int, komi: float) -> Array:
    """Black's, as the mean over the board's eight symmetries, which evens out the noise."""
    copies = np.repeat(position[None], _SYMMETRIES, axis=0)
    outputs = network.evaluate(copies, size, komi, np.arange(_SYMMETRIES))
    owners: Array = outputs.ownership.mean(0) * black_sign(position[None])
    return owners
