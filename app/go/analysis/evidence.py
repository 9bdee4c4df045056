"""Facts that do not rest on the search alone, against which the rules check what it says."""

import re
from functools import cache

import numpy as np

from kosumi.app.go.analysis.board_facts import ownership_facts
from kosumi.app.go.analysis.facts import Facts, SearchedGame
from kosumi.app.go.analysis.ruleset import Budget
from kosumi.app.go.engines import Engine
from kosumi.app.go.mogo.rules import load_knowledge
from kosumi.base.jit import Array
from kosumi.base.threads import cores
from kosumi.engine.mogo.team import read_positions
from kosumi.engine.network.runtime import Network, black_sign
from kosumi.engine.points import PASS
from kosumi.engine.rollouts import after, play_on
from kosumi.engine.search import Reading
from kosumi.engine.thinking import Question

_knowledge = cache(load_knowledge)


@cache
def shipped_network() -> Network:
    """For a few positions, which take too little time to start a GPU for."""
    return Network("default", "cpu")


def by_playouts(
    positions: Array, size: int, komi: float, playouts: int, threads: int = 1
) -> list[Reading]:
    question = Question(size, komi, list(positions), [PASS] * len(positions), positions[0])
    return read_positions(_knowledge(), question, playouts, 0, threads, lambda: None)


def by_network(network: Network, position: Array, size: int, komi: float, symmetries: int) -> Array:
    """Black's ownership, as the mean over the board's symmetries, which evens out the noise."""
    copies = np.repeat(position[None], symmetries, axis=0)
    outputs = network.evaluate(copies, size, komi, np.arange(symmetries))
    owners: Array = outputs.ownership.mean(0) * black_sign(position[None])
    return owners


def engine_fact(engine: Engine) -> tuple[str, str, int]:
    kind = "katago" if engine.network and engine.network.is_katago else engine.key.split()[0]
    blocks = re.search(r"b(\d+)c\d+", engine.description)  # As KataGo's nets are named.
    return engine.description, kind.replace("builtin", "kosumi"), int(blocks[1]) if blocks else 0


def evidence(searched: SearchedGame, engine: Engine, budget: Budget, threads: int | None) -> Facts:
    """`engine` may be another than the one that searched, where a stored search is completed."""
    game, kind = searched.game, searched.key.split()[0].replace("builtin", "kosumi")
    described = engine_fact(engine) if searched.key == engine.key else (kind.title(), kind, 0)
    suspects = _suspects(searched, budget)
    numbers = sorted({k for m in suspects for k in (m - 1, m)})
    positions, readings = searched.positions[numbers], [searched.readings[m] for m in numbers]
    size, komi = game.size, game.area_komi
    network = engine.network if kind == "kosumi" else None
    return {
        "spent": [(what, float(amount)) for what, amount in budget._asdict().items()],
        "engine": searched.facts.get("engine", [described]),
        "sequel": _sequels(searched, network, budget) if network and not network.is_katago else [],
        "surprise": [
            (m, surprise(network, searched.positions[m - 1], size, komi, game.moves[m - 1].point))
            for m in suspects
            if network
        ],
        "second_opinion": second_opinions(
            positions, readings, size, komi, kind, searched.visits, budget, threads or cores()
        ),
    }


def _sequels(
    searched: SearchedGame, network: Network, budget: Budget
) -> list[tuple[str, float, float]]:
    last, size, komi = searched.positions[-1], searched.game.size, searched.game.area_komi
    [played] = by_playouts(last[None], size, komi, budget.playouts)
    shape = budget.sequels, budget.sequel_moves, budget.temperature
    outlooks = {
        "network": play_on(network, last, size, komi, *shape),
        "playouts": (played.win_rate, played.lead),
    }
    return [(by, round(rate, 4), round(lead, 2)) for by, (rate, lead) in outlooks.items()]


def _suspects(searched: SearchedGame, budget: Budget) -> list[int]:
    """The moves that the search blames most."""
    signs, readings = black_sign(searched.positions), searched.readings
    losses = {
        m: signs[m - 1] * (best.lead - readings[m].lead)
        for m, move in enumerate(searched.moves, 1)
        for best in readings[m - 1].candidates[:1]
        if best.point != move.point
    }
    worst = sorted(losses, key=lambda m: -losses[m])[: budget.suspects]
    return sorted(m for m in worst if losses[m] >= budget.least_loss)


def surprise(network: Network, position: Array, size: int, komi: float, point: int) -> float:
    """Minus the natural logarithm of the chance that the bare network gives a move."""
    [logits] = network.evaluate(position[None], size, komi).policy
    return round(float(np.logaddexp.reduce(logits) - logits[-1 if point == PASS else point]), 2)


def second_opinions(
    positions: Array,
    readings: list[Reading],
    size: int,
    komi: float,
    kind: str,
    visits: int,
    budget: Budget,
    threads: int = 1,
) -> Array | list[tuple[()]]:
    """Each position's ownership after its best move, by other means than that kind of engine's."""
    if not readings:
        return []
    best_moves = ([best.point for best in reading.candidates[:1]] for reading in readings)
    ends = np.array([after(p, size, line) for p, line in zip(positions, best_moves, strict=True)])
    if kind == "mogo":
        owners = [by_network(shipped_network(), end, size, komi, budget.symmetries) for end in ends]
    else:
        playouts = min(budget.playouts_a_visit * visits, budget.playouts)
        playouts = max(playouts, budget.fewest_playouts)
        owners = [one.ownership for one in by_playouts(ends, size, komi, playouts, threads)]
    return ownership_facts(positions, np.array(owners))
