"""Phrases that the summary, the SGF and the page have in common."""

import re
from typing import Any

from kosumi.app.go.analysis.commentary import PLAYERS
from kosumi.app.go.analysis.review import Review

_SITUATIONS = {
    "BlackObviousAdvantage": "Black is clearly ahead",
    "BlackPossibleAdvantage": "Black seems to be ahead",
    "UncertainSituation": "The game is close",
    "WhitePossibleAdvantage": "White seems to be ahead",
    "WhiteObviousAdvantage": "White is clearly ahead",
}


def situation(name: str) -> str:
    return _SITUATIONS.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)


def player(review: Review, color: str) -> str:
    name: str = review.info["black" if color == "B" else "white"] or PLAYERS[color]
    return name


def move_name(review: Review, number: int) -> str:
    move = review.moves[number - 1]
    return f"move {number} ({PLAYERS.get(move['color'], move['color'])} {move['point']})"


def outlook(win_rate: float, lead: float | None) -> str:
    """Such as "Black 62%, B+3.5"."""
    rate = f"Black {win_rate:.0%}" if win_rate >= 0.5 else f"White {1 - win_rate:.0%}"
    return rate if lead is None else f"{rate}, {'B' if lead >= 0 else 'W'}+{abs(lead):.1f}"


def story(review: Review) -> str:
    """How the verdict came about: when the favoured side took the lead, and by which mistake."""
    sentences = [review.sentence("overturned", *row) for row in review.rows("overturned")[:1]]
    sentences = sentences or [
        f"{PLAYERS.get(side, side)} has been ahead since move {number}."
        for side, number in review.rows("ahead_since")[:1]
    ]
    if turn := review.turning_point:
        biggest = review.mistakes[0]["number"]
        sentences.append(f"The turning point was {move_name(review, turn)}")
        sentences[-1] += (
            ", which also lost the most points."
            if turn == biggest
            else f"; the most points were lost by {move_name(review, biggest)}."
        )
    return " ".join(sentences)


def eventful(review: Review) -> list[dict[str, Any]]:
    """The groups' histories, first those whose degree moved the most, for their size."""
    return sorted(
        review.histories,
        key=lambda h: (min(h["degrees"]) - max(h["degrees"]) - 0.05) * len(h["stones"]) ** 0.5,
    )


def caveats(review: Review) -> list[str]:
    game = review.searched.game if review.searched else None
    if game and game.komi == 0 and game.area_komi < 1:
        return ["The record gives no komi. If the game had one, analyse it again with that komi."]
    return []
