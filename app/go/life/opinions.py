"""Who will own each point, as the network and as playouts see it."""

import numpy as np

from kosumi.app.go.analysis.board_facts import Facts, ownership_facts
from kosumi.app.go.analysis.evidence import by_playouts as by_playouts
from kosumi.app.go.analysis.evidence import shipped_network as shipped_network
from kosumi.app.go.analysis.ruleset import Ruleset, shipped
from kosumi.base.jit import Array
from kosumi.engine.network.runtime import Network, black_sign


def opinion_facts(
    network: Network, position: Array, size: int, komi: float, rules: Ruleset | None = None
) -> Facts:
    """The network's is the mean over the board's symmetries, which evens out its noise."""
    budget = (rules or shipped()).budget
    copies = np.repeat(position[None], budget.symmetries, axis=0)
    outputs = network.evaluate(copies, size, komi, np.arange(budget.symmetries))
    owners = {
        "ownership": outputs.ownership.mean(0) * black_sign(position[None]),
        "playouts": by_playouts(position, size, komi, budget.playouts).ownership,
    }
    return {name: ownership_facts(position[None], some[None]) for name, some in owners.items()}
