"""A player that chooses its move by the rules alone."""

from collections.abc import Callable

from kosumi.app.go.analysis.ruleset import Ruleset, shipped
from kosumi.base.jit import Array
from kosumi.learner.go.forecast import learned_rules, preferred_move


def choose_move(
    position: Array, is_allowed: Callable[[int], bool], rules: Ruleset | None = None
) -> int:
    """For the side to play: the allowed point that the rules prefer, or a pass."""
    return preferred_move(position, is_allowed, (rules or shipped()).program, learned_rules())
