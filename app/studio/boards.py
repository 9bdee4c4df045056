"""Games in progress as the studio keeps and sends them: stones as digits, and points by name."""

from collections.abc import Iterable

from kosumi.app.go.play.state import GameState, IllegalMove
from kosumi.app.studio.refusal import BAD_INPUT, Refusal
from kosumi.engine.points import point_named


def point_of(name: str, size: int) -> int:
    if (point := point_named(name, size)) is None:
        raise Refusal(BAD_INPUT, f"'{name}' is not a point of the {size}×{size} board, nor 'pass'")
    return point


def play_line(state: GameState, line: Iterable[str]) -> GameState:
    """The colours take turns."""
    for name in line:
        try:
            state.play(state.to_play, point_of(name, state.size))
        except IllegalMove as problem:
            raise Refusal(BAD_INPUT, f"{name} cannot be played: {problem}") from None
    return state


def stones_of(state: GameState) -> str:
    """Row by row from the top left: 0 for empty, 1 for Black and 2 for White."""
    return "".join(map(str, state.stones.tolist()))
