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
    shown = [
        mistake
        for rank, mistake in enumerate(review.mistakes)
        if rank < _MISTAKES_SHOWN or mistake["number"] == review.turning_point
    ]
    if review.searched:
        lines += ["", "Biggest mistakes" if shown else "No mistake could be verified."]
    lines += [
        f"  {wording.move_name(review, m['number'])}: {' '.join(m['reasons'])}" for m in shown
    ]
    if review.unjudged:
        lines += ["", "Not judged", *(f"  {fight['text']}" for fight in review.unjudged)]
    ever_weak = [one for one in wording.eventful(review) if min(one["degrees"]) < 0.5]
    if histories := ever_weak[:_GROUPS_SHOWN]:
        lines += ["", "Groups", *map(_history, histories)]
    if review.searched:
        lines += ["", f"Searched by {review.engine}, at {review.searched.visits} visits."]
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
    fate = f"{history['fate']} at move {history['fate_move']}" if history["fate"] else "unsettled"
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
