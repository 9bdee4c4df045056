"""A player that chooses its move by the rules alone."""

from collections.abc import Callable

from kosumi.app.go.analysis.ruleset import Ruleset
from kosumi.app.go.life.judge import judge, shipped
from kosumi.base.jit import Array
from kosumi.engine import board
from kosumi.engine.points import COLOR_NAMES, PASS
from kosumi.engine.tactics.survey import Effort
from kosumi.learner.go.forecast import forecast

_EFFORT = Effort(string_nodes=1000, eye_nodes=600, life_nodes=1500, life_room=16)


def choose_move(
    position: Array, size: int, is_allowed: Callable[[int], bool], rules: Ruleset | None = None
) -> int:
    """For the side to play: the allowed point that the rules prefer, or a pass."""
    move, mover = int(position[board.MOVE]), int(position[board.TO_PLAY])
    color = COLOR_NAMES[mover]
    expected = [(move, point, color, gain) for point, gain in forecast(position, mover).items()]
    judgement = judge(rules or shipped(), position, size, {"forecast": expected}, _EFFORT, True)
    return next((point for point, _ in judgement.preferred(color) if is_allowed(point)), PASS)
