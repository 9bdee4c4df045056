"""Analysing a game, judging a kept search again, and trying variations."""

import gzip
import io
import itertools
import json
import zipfile
from importlib import resources

from kosumi.app.go.analysis.analyst import Analyst, search_whole
from kosumi.app.go.analysis.findings import findings_of
from kosumi.app.go.analysis.review import Review
from kosumi.app.go.analysis.stored_analysis import judge_findings
from kosumi.app.go.play.state import GameState
from kosumi.app.go.report.page import page
from kosumi.app.studio import rulesets
from kosumi.app.studio.boards import play_line, stones_of
from kosumi.app.studio.database import Row
from kosumi.app.studio.refusal import BAD_INPUT, Refusal
from kosumi.app.studio.tasks import kept
from kosumi.app.studio.tasks.lessons import lessons
from kosumi.app.studio.tasks.play import outlook, think
from kosumi.app.studio.tasks.records import game_of
from kosumi.app.studio.worker import Context
from kosumi.engine.points import COLOR_NAMES
from kosumi.engine.records.game import Game
from kosumi.engine.replay import replay
from kosumi.engine.tree import TOP_MOVES
from kosumi.ontology.games.store.analyses import Findings, analyses
from kosumi.ontology.games.store.columns import pack
from kosumi.ontology.games.store.filters import Filter
from kosumi.ontology.games.store.store import Store

_FACTS = "facts/"


def analyse(context: Context, record: Row, engine_name: str, visits: int, colors: str) -> Row:
    game, engine = game_of(context, record), kept.engine(context, engine_name)
    visits = visits or engine.default_visits
    findings = _in_the_store(context, record["stored"], game, {"key": engine.key, "visits": visits})
    if not findings:
        positions, done = replay(game), itertools.count(1)
        searched = search_whole(
            game, positions, engine, visits, lambda: context.progress(next(done), len(positions))
        )
        findings = findings_of(searched, engine.key)
    review, row = _judged(context, game, findings)
    return row | {"searched": _packed(findings), "lessons": lessons(context, review, colors)}


def rejudge(context: Context, record: Row) -> Row:
    _, row = _judged(context, game_of(context, record), unpacked(record["searched"]))
    return row | {"searched": record["searched"]}


def _in_the_store(context: Context, stored: int | None, game: Game, asked: Row) -> Findings | None:
    """The same search, if `analyze --db` has made it."""
    with Store(context.settings.db) as store:
        for one in analyses(store, Filter(ids=(stored,))) if stored else ():
            is_same = (one.engine, one.komi, one.moves) == (asked, game.komi, len(game.moves))
            if is_same and one.copy == store.first_copy(one.game):
                facts = {name: pack(one.facts(name)) for name in one.given}
                return Findings(one.engine, one.komi, one.moves, one.readings, facts)
    return None


def _judged(context: Context, game: Game, findings: Findings) -> tuple[Review, Row]:
    stamp = rulesets.stamp(context.settings.rules / rulesets.GO)
    review = judge_findings(Analyst(kept.go_rules(context)), game, replay(game), findings)
    bridge = (resources.files("kosumi.app.studio.static") / "bridge.js").read_text("utf-8")
    start, end, rest = page(review).rpartition("</body>")
    return review, {
        "rules": stamp,
        "verdict": review.overall["situation"],
        "json": json.dumps(review.to_json()),
        "page": gzip.compress(
            f"{start}<script>{bridge}</script>{end}{rest}".encode(errors="replace"), 5
        ),
    }


def _packed(findings: Findings) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("search", json.dumps(findings[:3]))
        archive.writestr("readings", findings.readings)
        for name, rows in findings.facts.items():
            archive.writestr(_FACTS + name, rows)
    return file.getvalue()


def unpacked(searched: bytes) -> Findings:
    with zipfile.ZipFile(io.BytesIO(searched)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    engine, komi, moves = json.loads(parts.pop("search"))
    readings = parts.pop("readings")
    facts = {name.removeprefix(_FACTS): rows for name, rows in parts.items()}
    return Findings(engine, komi, moves, readings, facts)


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
