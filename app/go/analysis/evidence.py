"""Facts from playing on, which shows what a short search leaves open."""

from functools import cache

from kosumi.app.go.analysis.facts import Facts, SearchedGame
from kosumi.app.go.analysis.ruleset import Budget
from kosumi.app.go.engines import Engine
from kosumi.app.go.mogo.rules import load_knowledge
from kosumi.base.jit import Array
from kosumi.engine.mogo.team import read_positions
from kosumi.engine.network.runtime import Network
from kosumi.engine.rollouts import play_on
from kosumi.engine.search import Reading
from kosumi.engine.thinking import Question

_knowledge = cache(load_knowledge)


@cache
def shipped_network() -> Network:
    """For a few positions, which take too little time to start a GPU for."""
    return Network("default", "cpu")


def by_playouts(position: Array, size: int, komi: float, playouts: int) -> Reading:
    question = Question(size, komi, [position], [], position)
    return read_positions(_knowledge(), question, playouts, 0, 1, lambda: None)[0]


def evidence(searched: SearchedGame, engine: Engine, budget: Budget, threads: int | None) -> Facts:
    facts: Facts = {"spent": [(what, float(amount)) for what, amount in budget._asdict().items()]}
    sequels = {}
    if searched.key.startswith("builtin"):
        last = searched.positions[-1], searched.game.size, searched.game.area_komi
        played = by_playouts(*last, budget.playouts)
        sequels = {
            "network": play_on(
                engine.network,
                *last,
                budget.sequels,
                budget.sequel_moves,
                budget.temperature,  # type: ignore[attr-defined]
            ),
            "playouts": (played.win_rate, played.lead),
        }
    return facts | {"sequel": [(by, round(r, 4), round(p, 2)) for by, (r, p) in sequels.items()]}
