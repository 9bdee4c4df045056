"""A review as one HTML page that needs nothing else, not even a network."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from kosumi.app.go.analysis.commentary import PLAYERS
from kosumi.app.go.analysis.groups import groups_in
from kosumi.app.go.analysis.review import DEFAULT_SYSTEM, Review
from kosumi.app.go.report import wording
from kosumi.app.go.report.proof_table import ProofTable
from kosumi.base.jit import Array
from kosumi.engine.points import EMPTY, from_gtp
from kosumi.engine.rollouts import after
from kosumi.kernel import Proof

_SYSTEMS = {DEFAULT_SYSTEM: "Kosumi", "fml1": "FML-1", "fml2": "FML-2"}
_METHODS = {
    "fml1_method1": "FML-1, Method 1 (last move)",
    "fml1_method2": "FML-1, Method 2 (vote of five)",
    "fml2_method1": "FML-2, Method 1 (last move)",
    "fml2_method2": "FML-2, Method 2 (vote of five)",
    "dse_k3": "Decision support, 3 windows",
    "dse_k4": "Decision support, 4 windows",
    "win_rate_difference": "Win-rate difference",
    "simulation_difference": "Simulation difference",
}
_MISTAKES_LISTED, _HISTORIES_LISTED = 6, 8
# Deep enough to reach the engine's facts, short of the count of every earlier move or every point.
_VERDICT_DEPTH, _MOVE_DEPTH, _GROUP_DEPTH, _SMALL_MISTAKE_DEPTH = 12, 5, 4, 2


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("kosumi.app.go.report", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html")


def page(review: Review, joseki: Sequence[str] = ()) -> str:
    proofs = ProofTable(review.rules.folder)
    final = review.final_outlook
    header = review.searched.game.header if review.searched else {}
    context = {
        "title": _title(review),
        "players": {color: wording.player(review, color) for color in PLAYERS},
        "ranks": {color: header.get(f"{color}R", "") for color in PLAYERS},
        "details": _details(review, header),
        "has_board": review.searched is not None,
        "favours": review.overall["favours"],
        "verdict": wording.situation(review.overall["situation"]),
        "outlook": wording.outlook(*final) if final else "",
        "story": " ".join([wording.story(review), *wording.caveats(review)]),
        "verdict_proof": proofs.add(review.proof("overall", None, None), _VERDICT_DEPTH),
        "methods": [
            (
                _METHODS.get(name, name),
                PLAYERS.get(side, "Neither"),
                proofs.add(review.proof("method", name, side), _VERDICT_DEPTH),
            )
            for name, side in review.rows("method")
        ],
        "commentary": review.commentary.splitlines(),
        "unjudged": [
            (fight, proofs.add(review.proof("unjudged", fight["since"], None, None), _MOVE_DEPTH))
            for fight in review.unjudged
        ],
        "joseki": joseki,
        "data": {
            "moves": _moves(review, proofs),
            "mistakes": [_mistake(review, mistake, proofs) for mistake in review.mistakes],
            "histories": [
                history | {"proof": proofs.add(_fate_proof(review, history), _GROUP_DEPTH)}
                for history in wording.eventful(review)[:_HISTORIES_LISTED]
            ],
            "mistakesListed": _MISTAKES_LISTED,
            "board": _board(review, proofs),
            "proofs": proofs.to_json(),
        },
    }
    return _template().render(context)


def _mistake(review: Review, mistake: dict[str, Any], proofs: ProofTable) -> dict[str, Any]:
    """With the proofs of its loss and of each reason, and what each move of its lines captures."""
    assert review.searched
    m, positions, size = mistake["number"], review.searched.positions, review.searched.game.size
    steps = [review.proof("mistake", m, None, None)]
    steps += [review.proof("reason", *row) for row in review.rows("reason") if row[0] == m]
    captures = {}
    for line, start in (("punishment", m), ("better_line", m - 1)):
        boards = [positions[start]]
        for name in mistake[line]:
            boards.append(after(boards[-1], size, [from_gtp(name, size)]))
        stones = np.array(boards)[:, : size * size]
        is_taken = (stones[:-1] != EMPTY) & (stones[1:] == EMPTY)
        captures[line] = [np.flatnonzero(gone).tolist() for gone in is_taken]
    depth = _MOVE_DEPTH if mistake in review.mistakes[:_MISTAKES_LISTED] else _SMALL_MISTAKE_DEPTH
    shown = [proofs.add(step, depth) for step in steps if step]
    return mistake | {"proofs": shown, "captures": captures}


def _stones(position: Array, size: int) -> str:
    return "".join(map(str, position[: size * size].tolist()))


def _fate_proof(review: Review, history: dict[str, Any]) -> Proof | None:
    """Of its life at the move that decided it, or else at its end."""
    assert review.searched
    move = min(history["fate_move"] or history["until"], history["until"])
    first = from_gtp(history["stones"][0], review.searched.game.size)
    return review.proof("history", history["until"], first, move, None)


def _title(review: Review) -> str:
    if not review.searched:
        return Path(review.file).name
    return f"{wording.player(review, 'B')} vs {wording.player(review, 'W')}"


def _details(review: Review, header: dict[str, str]) -> list[str]:
    if not review.searched:
        return [f"{len(review.moves)} moves from an engine log"]
    game = review.searched.game
    details = [header.get("EV", ""), header.get("DT", ""), f"{game.size}×{game.size}"]
    details += [f"komi {game.komi:g}", f"{len(review.moves)} moves"]
    if len(review.moves) < len(game.moves):
        details[-1] = f"first {len(review.moves)} of {len(game.moves)} moves"
    details += [header.get("RE", "") and f"recorded result {header['RE']}"]
    return [*filter(None, details), f"{review.engine}, {review.searched.visits} visits"]


def _moves(review: Review, proofs: ProofTable) -> list[dict[str, Any]]:
    judged: dict[int, list[dict[str, Any]]] = {}
    for system, label in _SYSTEMS.items():
        for number, name in review.situations(system).items():
            proof = proofs.add(review.proof("situation", system, number, name), _MOVE_DEPTH)
            verdict = {
                "system": label,
                "name": name,
                "text": wording.situation(name),
                "proof": proof,
            }
            judged.setdefault(number, []).append(verdict)
    return [move | {"verdicts": judged.get(move["number"], [])} for move in review.moves]


def _board(review: Review, proofs: ProofTable) -> dict[str, Any] | None:
    """Each position as its groups: [colour, degree, importance, stones]."""
    if not review.searched:
        return None
    size, last = review.searched.game.size, len(review.searched.positions) - 1
    groups = groups_in(review.result, range(last + 1))
    return {
        "size": size,
        "stones": [_stones(position, size) for position in review.searched.positions],
        "groups": [
            [[g.color, g.degree, g.importance, g.stones] for g in groups[m]]
            for m in range(last + 1)
        ],
        "finalProofs": [
            proofs.add(review.proof("life", last, group.number, None), _GROUP_DEPTH)
            for group in groups[last]
        ],
    }
