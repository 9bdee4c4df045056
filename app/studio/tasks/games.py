"""Analysing a game, judging a kept search again, and trying variations."""

import gzip
import itertools
import json
from importlib import resources

from kosumi.app.go.analysis.analyst import Analyst, review_of
from kosumi.app.go.analysis.facts import SearchedGame
from kosumi.app.go.analysis.findings import is_complete, packed, unpacked
from kosumi.app.go.analysis.review import Review
from kosumi.app.go.analysis.stored_analysis import find
from kosumi.app.go.play.state import GameState
from kosumi.app.go.report.annotated_sgf import annotated_sgf
from kosumi.app.go.report.page import page
from kosumi.app.studio import rulesets
from kosumi.app.studio.boards import play_line, stones_of
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, Refusal
from kosumi.app.studio.tasks.context import Context
from kosumi.app.studio.tasks.lessons import lessons
from kosumi.app.studio.tasks.play import outlook, think
from kosumi.app.studio.tasks.records import game_of
from kosumi.engine.points import COLOR_NAMES
from kosumi.engine.records.game import Game
from kosumi.engine.replay import replay
from kosumi.engine.tree import TOP_MOVES
from kosumi.ontology.games.store.analyses import Findings
from kosumi.ontology.games.store.store import Store


def analyse(context: Context, record: Row, job: Row, coached: list[int]) -> Row:
    """`coached` has the moves that the coach put first while the game was played."""
    game = game_of(context, record)
    kept = record["searched"] if job["keeps_search"] else None
    analyst = _analyst(context, "builtin" if kept else job["engine"], job["visits"])
    if findings := kept or _in_the_store(context, record["stored"], game, analyst):
        searched = _completed(game, findings, analyst)
    else:
        positions, done = replay(game), itertools.count(1)
        searched, failure = analyst.search(
            game, positions, lambda: context.progress(next(done), len(positions))
        )
        if failure:
            raise failure
    review, row = _judged(context, searched)
    return row | {"lessons": lessons(context, review, job["colors"], coached)}


def rejudge(context: Context, record: Row) -> Row:
    return _judged(context, _kept(context, record))[1]


def annotated(context: Context, record: Row) -> bytes:
    return annotated_sgf(review_of(context.go_rules(), _kept(context, record)))


def _kept(context: Context, record: Row) -> SearchedGame:
    analyst = _analyst(context, "builtin", 0)
    return _completed(game_of(context, record), record["searched"], analyst)


def _analyst(context: Context, engine: str, visits: int) -> Analyst:
    return Analyst(context.engine(engine), context.go_rules().budget, visits)


def _in_the_store(
    context: Context, stored: int | None, game: Game, analyst: Analyst
) -> Findings | None:
    """The same search, if `analyze --db` has made it."""
    if not stored:
        return None
    with Store(context.settings.db) as store:
        found = find(store, game, store.first_copy(stored), len(game.moves), analyst.settings)
        return found.findings if found else None


def _completed(game: Game, findings: Findings, analyst: Analyst) -> SearchedGame:
    searched = unpacked(game, findings)
    return searched if is_complete(findings, analyst.budget) else analyst.examine(searched)


def _judged(context: Context, searched: SearchedGame) -> tuple[Review, Row]:
    stamp = rulesets.stamp(context.folder(rulesets.GO))
    review = review_of(context.go_rules(), searched)
    bridge = (resources.files("kosumi.app.studio.static") / "bridge.js").read_text("utf-8")
    start, end, rest = page(review).rpartition("</body>")
    html = f"{start}<script>{bridge}</script>{end}{rest}"
    return review, {
        "rules": stamp,
        "verdict": review.overall["situation"],
        "json": json.dumps(review.to_json()),
        "page": gzip.compress(html.encode(errors="replace"), 5),
        "searched": packed(searched),
    }


def variation(
    context: Context, record: Row, move: int, line: list[str], engine: str, visits: int
) -> Row:
    game = game_of(context, record)
    if move > len(game.moves):
        raise Refusal(BAD_INPUT, f"there is no move {move}: the game has {len(game.moves)}")
    state = play_line(GameState.from_game(game, move), line)
    board = {"size": state.size, "stones": stones_of(state), "to_play": COLOR_NAMES[state.to_play]}
    found = outlook(think(context, state, engine, visits), state.size)
    return board | found | {"top": found["top"][:TOP_MOVES]}
