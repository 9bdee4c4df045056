"""A review in a screenful of text."""

import textwrap

from kosumi.app.analysis.commentary import PLAYERS
from kosumi.app.analysis.review import Review
from kosumi.app.report import wording

_MISTAKES_SHOWN, _GROUPS_SHOWN, _WIDTH = 3, 3, 100


def summary(review: Review) -> str:
    lines = [_heading(review), "", _verdict(review), *filter(None, [wording.story(review)])]
    lines += wording.caveats(review)
    if review.mistakes:
        lines += ["", "Biggest mistakes"]
    for mistake in review.mistakes[:_MISTAKES_SHOWN]:
        lines.append(
            f"  {wording.move_name(review, mistake['number'])}: {' '.join(mistake['reasons'])}"
        )
    if review.searched and review.final_groups:
        lines += ["", "Least alive at the end"]
        for group in sorted(review.final_groups, key=lambda g: (g.degree - 1) * g.importance)[
            :_GROUPS_SHOWN
        ]:
            stones = f"{len(group.stones)} stone{'s' * (len(group.stones) > 1)}"
            where = f"{PLAYERS[group.color]} at {review.searched.name(group.stones[0])}"
            lines.append(f"  {where}, {stones}: {group.degree:.0%} alive")
    lines += ["", *review.commentary.splitlines()]
    return "\n".join(
        textwrap.fill(
            line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
        )
        if line.startswith("  ")
        else line
        for line in lines
    )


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
