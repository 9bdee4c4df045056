"""A review in a screenful of text."""

import textwrap
from typing import Any

from kosumi.app.go.analysis.commentary import PLAYERS
from kosumi.app.go.analysis.review import Review
from kosumi.app.go.report import wording

_MISTAKES_SHOWN, _GROUPS_SHOWN, _WIDTH = 3, 4, 100


def summary(review: Review) -> str:
    lines = [_heading(review), "", _verdict(review), *filter(None, [wording.story(review)])]
    lines += wording.caveats(review)
    if review.plain_mistakes:
        lines += ["", "Biggest mistakes"]
    for mistake in review.plain_mistakes[:_MISTAKES_SHOWN]:
        lines.append(
            f"  {wording.move_name(review, mistake['number'])}: {' '.join(mistake['reasons'])}"
        )
    if histories := wording.eventful(review)[:_GROUPS_SHOWN]:
        lines += ["", "Groups", *map(_history, histories)]
    lines += ["", *review.commentary.splitlines()]
    return "\n".join(
        textwrap.fill(
            line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
        )
        if line.startswith("  ")
        else line
        for line in lines
    )


def _history(history: dict[str, Any]) -> str:
    stones = history["stones"]
    fate = f"{history['fate']} at move {history['fate_move']}"
    fate = (
        fate
        if history["fate"]
        else f"{history['degrees'][-1]:.0%} alive after move {history['until']}"
    )
    return f"  {PLAYERS[history['color']]} at {stones[0]}, {len(stones)} stones: {fate}"


def _heading(review: Review) -> str:
    if not review.searched:
        return f"{review.file}: an engine log of {len(review.moves)} moves"
    game = review.searched.game
    players = f"{wording.player(review, 'B')} (B) vs {wording.player(review, 'W')} (W)"
    return f"{game.file}: {players}, {game.size}x{game.size}, komi {game.komi:g}"


def _verdict(review: Review) -> str:
    situation = wording.situation(review.overall["situation"])
    final = review.final_outlook
    figures = f" ({wording.outlook(*final)})" if final else ""
    return f"After move {len(review.moves)}: {situation}{figures}."
