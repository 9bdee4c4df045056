"""Making problems, from SGF and from a player's mistakes. `problem.py` describes their content."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePosixPath

import numpy as np

from kosumi.app.analysis.review import Review
from kosumi.app.play.state import GameState, IllegalMove
from kosumi.app.studio import rulesets
from kosumi.app.studio.assessment import Model
from kosumi.app.studio.boards import play_line, stones_of
from kosumi.app.studio.database import Row
from kosumi.app.studio.irt import REACH
from kosumi.app.studio.problem import start
from kosumi.app.studio.tasks import kept, records
from kosumi.app.studio.tasks.play import SIGNS, priors, think
from kosumi.app.studio.worker import Context
from kosumi.engine import board
from kosumi.engine.points import COLOR_NAMES, from_gtp, gtp
from kosumi.engine.records.game import Game, _steps
from kosumi.engine.records.tree import Node, unescape
from kosumi.engine.replay import replay
from kosumi.kernel import Result

_DEEPEST, _MOST_NODES, _LONGEST_COMMENT = 100, 5000, 500
_PROBLEMS_FROM_A_GAME = 5
_VISITS_FOR_AN_ANSWER = 100


def read(context: Context, files: records.Files) -> tuple[list[Row], list[Row]]:
    """A row for each problem, and an error for each record that is none."""
    model = Model.read(context.settings.rules / rulesets.COACH)
    rows, errors = records.read_each(
        context, records.unpacked(context, files), lambda game: _imported(context, model, game)
    )
    tasks = [(number, *row.pop("task")) for number, row in enumerate(rows)]
    levels = _levels(kept.coach(context).run({"task": tasks}))
    return [row | {"difficulty": levels[n]} for n, row in enumerate(rows)], errors


def _imported(context: Context, model: Model, game: Game) -> Row:
    setup = list(takewhile(lambda step: not step.is_move, game.steps))
    if not setup or not game.moves:
        raise game.source.error(game.root.offset, "a problem needs setup stones and a solution")
    state = GameState(game.size, game.komi)
    state.positions = list(replay(replace(game, steps=game.steps[: len(setup) + 1]), 0))
    task = " ".join(filter(None, map(_comment, dict.fromkeys([game.root, setup[-1].node]))))
    tree: list[Row] = [{"point": None, "comment": task, "next": [], "solved": False}]
    _grow(tree, 0, setup[-1].node, state, game, model)
    if not any(node["solved"] for node in tree):
        node = tree[0]
        while node["next"]:
            node = tree[node["next"][0]]
        node["solved"] = node is not tree[0]
    depths = [0] * len(tree)
    for number in reversed(range(len(tree))):  # A node comes before those that follow it.
        node = tree[number]
        below = [depths[i] for i in node["next"] if tree[i]["right"]]
        node["right"], node["solved"] = bool(below or node["solved"]), node["solved"] and not below
        depths[number] = 1 + min(below, default=0)
    if not tree[0]["right"]:
        raise game.source.error(game.root.offset, "the solution's first move cannot be played")
    shares = priors(context, state.position[None], state.size, state.area_komi)[0]
    firsts = [from_gtp(tree[i]["point"], game.size) for i in tree[0]["next"] if tree[i]["right"]]
    share = shares[firsts].sum() / shares[[*{*_near_stones(state), *firsts}]].sum()
    name = PurePosixPath(game.file).stem + f" #{game.number}" * (game.number > 1)
    row = _row(records.plain(game.header.get("GN") or name), state, {"tree": tree})
    return row | {"from_game": False, "task": (float(share), depths[0] // 2)}


def _grow(
    tree: list[Row], parent: int, node: Node, state: GameState, game: Game, model: Model
) -> None:
    """Leaves out lines that cannot be played in turn."""
    pending = node.children[::-1]
    while pending and len(tree) < _MOST_NODES and len(state.moves) < _DEEPEST:
        child = pending.pop()
        steps = _steps(game.source, [child], game.size, game.rows)
        if not steps:
            tree[parent]["solved"] |= bool(parent) and _is_marked(child, model)
            pending += child.children[::-1]
        elif len(steps) == 1 and steps[0].is_move and steps[0].color == state.to_play:
            try:
                state.play(state.to_play, steps[0].point)
            except IllegalMove:
                continue
            point = gtp(steps[0].point, game.size)
            number = next((i for i in tree[parent]["next"] if tree[i]["point"] == point), len(tree))
            if number == len(tree):
                tree[parent]["next"].append(number)
                tree.append(
                    {"point": point, "comment": _comment(child), "next": [], "solved": False}
                )
            tree[number]["solved"] |= _is_marked(child, model)
            _grow(tree, number, child, state, game, model)
            state.undo()


def _comment(node: Node) -> str:
    texts = (unescape(text) for name in ("C", "N") for text in node.properties.get(name, ()))
    return " ".join(" ".join(texts).split())[:_LONGEST_COMMENT].encode(errors="replace").decode()


def _is_marked(node: Node, model: Model) -> bool:
    text = _comment(node)
    opening = re.split(r"[.!?。]", text, maxsplit=1)[0].casefold()

    def has(words: Iterable[str]) -> bool:
        return any(w in text if w.isupper() else w.casefold() in opening for w in words)

    return "TE" in node.properties or (has(model.right_words) and not has(model.wrong_words))


def _near_stones(state: GameState) -> list[int]:
    """The network would rather take an empty corner, which no solver considers."""
    cells = np.indices((state.size, state.size)).reshape(2, -1).T
    distances = np.abs(cells[:, None] - cells[state.stones > 0]).max(axis=2)
    return [*map(int, np.flatnonzero(distances.min(axis=1, initial=state.size) <= 2))]


def _row(title: str, state: GameState, content: Row) -> Row:
    position = {
        "stones": stones_of(state),
        "to_play": COLOR_NAMES[state.to_play],
        "ko": int(state.position[board.KO]),
        "komi": state.komi,
    }
    digest = hashlib.sha256(json.dumps(position).encode()).hexdigest()
    return {"title": title, "digest": digest, "content": json.dumps(position | content)}


def _levels(result: Result) -> dict[int, float]:
    """A task that the rules leave out is of middling difficulty."""
    levels = ((int(task), np.nan_to_num(float(level))) for task, level in result["difficulty"])
    return defaultdict(
        float, {task: float(np.clip(level, -REACH, REACH)) for task, level in levels}
    )


def lessons(context: Context, review: Review, colors: str) -> Row:
    """For the moves of these colours: `answers` to assess, and `problems` from the mistakes."""
    searched, moves = review.searched, [m for m in review.moves if m["color"] in colors]
    if not (searched and moves):
        return {"answers": [], "problems": []}
    game, readings = searched.game, searched.readings
    moves = [move for move in moves if readings[move["number"] - 1].candidates]
    numbers = [move["number"] for move in moves]
    shares = priors(
        context, searched.positions[[m - 1 for m in numbers]], game.size, game.area_komi
    )
    candidates, decisions = [], []
    for move, m, share in zip(moves, numbers, shares, strict=True):
        sign, before = SIGNS[move["color"]], readings[m - 1]
        best = before.candidates[0]
        candidates += [
            (m, searched.name(c.point), sign * (best.lead - c.lead), float(share[c.point]))
            for c in before.candidates
        ]
        loss = sign * (best.lead - readings[m].lead) * (searched.name(best.point) != move["point"])
        decisions.append((m, loss, 0.5 + sign * (before.win_rate - 0.5)))
    result = kept.coach(context).run({"candidate": candidates, "decision": decisions})
    levels = _levels(result)
    tolerance = max((float(row[0]) for row in result["tolerance"]), default=0.0)
    mistakes = [mistake for mistake in review.mistakes if mistake["number"] in numbers]
    problems = []
    for mistake in mistakes[:_PROBLEMS_FROM_A_GAME]:
        m = mistake["number"]
        right = [mistake["better"], *(point for k, point in result["right"] if k == m)]
        problem = _from_mistake(review, mistake, [*map(str, dict.fromkeys(right))], tolerance)
        problems.append(problem | {"from_game": True, "difficulty": levels[m]})
    answers = [(m, levels[int(m)], is_right) for m, is_right in result["answer"]]
    return {"answers": answers, "problems": problems}


def _from_mistake(review: Review, mistake: Row, right: list[str], tolerance: float) -> Row:
    assert review.searched
    game, m = review.searched.game, mistake["number"]
    move, best = review.moves[m - 1], review.searched.readings[m - 1].candidates[0]
    state = GameState(game.size, game.area_komi)
    state.positions = [review.searched.positions[m - 1]]
    lost = f"In the game, {move['point']} lost about {mistake['loss']:.0f} points."
    tree: list[Row] = [
        {"point": None, "comment": "Find a better move than the game's.", "solved": False}
    ]
    tree += [{"point": p, "comment": lost, "solved": True} for p in right if p != move["point"]]
    tree += [{"point": move["point"], "comment": " ".join(mistake["reasons"]), "solved": False}]
    tree = [node | {"next": [], "right": node["solved"]} for node in tree]
    tree[0] |= {"next": [*range(1, len(tree))], "right": True}
    last = review.moves[m - 2]["point"] if m > 1 else None
    content = {"tree": tree, "last": last, "bar": SIGNS[move["color"]] * best.lead - tolerance}
    players = " vs ".join(review.info[c] or c.title() for c in ("black", "white"))
    return _row(records.plain(f"{players}, move {m}"), state, content)


def keeps_the_bar(context: Context, content: Row, point: str) -> bool:
    """For an answer that the game's own search did not try."""
    state = play_line(start(content), [point])
    lead = think(context, state, "builtin", _VISITS_FOR_AN_ANSWER).lead
    return bool(SIGNS[content["to_play"]] * lead >= content["bar"])
