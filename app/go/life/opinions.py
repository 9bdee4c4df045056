"""Who will own each point, as the network and as playouts see it."""

from kosumi.app.go.analysis.board_facts import ownership_facts
from kosumi.app.go.analysis.evidence import by_network, by_playouts
from kosumi.app.go.analysis.evidence import shipped_network as shipped_network
from kosumi.app.go.analysis.ruleset import Ruleset, shipped
from kosumi.base.jit import Array
from kosumi.engine.network.runtime import Network
from kosumi.engine.tactics.facts import Facts


def opinion_facts(
    network: Network, position: Array, size: int, komi: float, rules: Ruleset | None = None
) -> Facts:
    budget = (rules or shipped()).budget
    owners = {
        "ownership": by_network(network, position, size, komi, budget.symmetries),
        "playouts": by_playouts(position[None], size, komi, budget.playouts)[0].ownership,
    }
    return {name: ownership_facts(position[None], some[None]) for name, some in owners.items()}
