"""The move that the learned rules of `rulesets/forecast` would play."""

from typing import Any

from kosumi.app.go.analysis.facts import SearchedGame
from kosumi.learner.go.forecast import forecast


def suggestion(searched: SearchedGame, number: int) -> dict[str, Any] | None:
    """In place of this move: of the search's other candidates, the one forecast to gain most."""
    played = searched.moves[number - 1]
    gains = forecast(searched.positions[number - 1], played.color)
    candidates = {move.point for move in searched.readings[number - 1].candidates} - {played.point}
    point = next((point for point in gains if point in candidates), None)
    if point is None:
        return None
    told = {"gain": round(gains[point], 2), "reason": gains.reason(point)}
    return {"point": searched.name(point), **told}
