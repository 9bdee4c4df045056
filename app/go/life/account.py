"""What `life` prints about a position, as JSON and as lines of text."""

from collections.abc import Iterator
from typing import Any

from kosumi.app.go.analysis.commentary import PLAYERS
from kosumi.app.go.life.judge import Judgement

_ATTRIBUTES = (
    *("won life bases", "unsettled life bases", "won eyes", "unsettled eyes"),
    *("friend points", "stones", "connections to living friends"),
)
_MOVES_SHOWN = 3


def to_json(file: str, judgement: Judgement, by_area: bool | None = None) -> dict[str, Any]:
    evaluation = judgement.rows("evaluation")
    attributes = {(group, name): n for group, name, n in judgement.rows("attribute")}
    return {
        "file": file,
        "move": judgement.move,
        "groups": [
            {
                "color": group.color,
                "stones": [*map(judgement.name, group.stones)],
                "degree": group.degree,
                "importance": group.importance,
                "attributes": {
                    name.replace(" ", "_"): attributes.get((group.number, name), 0)
                    for name in _ATTRIBUTES
                },
            }
            for group in judgement.groups
        ],
        "dead": [*map(judgement.name, judgement.dead)],
        "evaluation": round(evaluation[0][0], 2) if evaluation else None,
        "score": dict(judgement.rows("score")),
        "counting": None if by_area is None else "area" if by_area else "territory",
        "gains": {
            color: [
                {"point": judgement.name(point), "gain": round(gain, 2)}
                for point, gain in judgement.gains(color)[:_MOVES_SHOWN]
                if gain > 0
            ]
            for color in PLAYERS
        },
    }


def lines(account: dict[str, Any]) -> Iterator[str]:
    yield "Group      Stones  Life  Importance  Eyes  Bases  Friend points  Connections"
    for group in account["groups"]:
        bases, more_bases, eyes, more_eyes, friends, stones, links = group["attributes"].values()
        name = f"{PLAYERS[group['color']]} {group['stones'][0]}"
        spaces = f"{_counts(eyes, more_eyes):>5} {_counts(bases, more_bases):>6}"
        note = "  dead" if group["stones"][0] in account["dead"] else ""
        worth = f"{stones:6} {group['degree']:5.0%} {group['importance']:11}"
        yield f"{name:10} {worth} {spaces} {friends:14} {links:12}{note}"
    yield "Eyes and life bases are won + unsettled."
    yield ""
    yield f"Dead stones: {' '.join(account['dead']) or 'none'}"
    if account["evaluation"] is not None:
        yield f"Evaluation: {account['evaluation']:+.1f} for Black"
    scores = [
        f"{_result(lead)} by {counting}"
        + " (this game's count)" * (counting == account["counting"])
        for counting, lead in account["score"].items()
    ]
    yield f"Score as it stands: {', '.join(scores) or 'not counted by these rules'}"
    for color, moves in account["gains"].items():
        if moves:
            listed = ", ".join(f"{move['point']} {move['gain']:+.1f}" for move in moves)
            yield f"{PLAYERS[color]} gains most at {listed}"


def _counts(won: int, unsettled: int) -> str:
    return f"{won}+{unsettled}" if unsettled else str(won)


def _result(lead: float) -> str:
    return f"{'B' if lead > 0 else 'W'}+{abs(lead):g}" if lead else "a draw"
