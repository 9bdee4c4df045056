"""The game as SGF, with the review in its comments and two variations for each mistake.

Everything that the record held is kept, its own comments and variations included.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from sgfmill import sgf_grammar

from kosumi.app.go.analysis.review import Review
from kosumi.app.go.report import wording
from kosumi.engine import points
from kosumi.engine.records.game import Game
from kosumi.engine.records.tree import Node

_Properties = dict[str, list[bytes]]
_SETUP_NAMES = {points.EMPTY: "AE", points.BLACK: "AB", points.WHITE: "AW"}


def annotated_sgf(review: Review) -> bytes:
    assert review.searched
    game, searched = review.searched.game, review.searched
    nodes = _standard_main_line(game)
    line = game.root.main_line()
    parent = dict(zip(line[1:], line, strict=False))
    variations: dict[Node, list[list[_Properties]]] = {}
    overall = wording.situation(review.overall["situation"]) + "."
    told = [f"{overall} {wording.story(review)}".strip(), *(f["text"] for f in review.unjudged)]
    _comment(nodes[game.root], [*told, f"Searched by {review.engine}."])
    mistakes = {mistake["number"]: mistake for mistake in review.mistakes}
    for move, step in zip(review.moves, searched.moves, strict=False):
        properties, mistake = nodes[step.node], mistakes.get(move["number"])
        _comment(properties, list(_remarks(move, mistake)))
        if move["win_rate"] is not None:
            properties["SBKV"] = [f"{100 * move['win_rate']:.1f}".encode()]  # Sabaki graphs this.
        if not mistake:
            continue
        if not {"TE", "DO", "IT"} & properties.keys():  # SGF allows one such judgement on a move.
            properties.setdefault("BM", [b"1"])
        lines = (
            (parent.get(step.node), step.color, "better_line", "Better."),
            (step.node, points.BLACK + points.WHITE - step.color, "punishment", "The punishment."),
        )
        for start, color, name, remark in lines:
            # After the record's last move, a variation would become its main line.
            if start and start.children and (moves := _variation(color, mistake[name], game.size)):
                _comment(moves[0], [remark])
                variations.setdefault(start, []).append(moves)
    serialised: bytes = sgf_grammar.serialise_game_tree(
        _tree(game.root, nodes, variations), wrap=None
    )
    return serialised


def _encoded(node: Node) -> _Properties:
    return {name: [value.encode() for value in values] for name, values in node.properties.items()}


def _standard_main_line(game: Game) -> dict[Node, _Properties]:
    """Each node's properties, with its stones and moves written as every SGF reader expects."""
    nodes = {node: _encoded(node) for node in game.root.main_line()}
    rewritten: set[tuple[Node, str]] = set()
    for step in game.steps:
        name = points.COLOR_NAMES[step.color] if step.is_move else _SETUP_NAMES[step.color]
        if (step.node, name) not in rewritten:
            rewritten.add((step.node, name))
            nodes[step.node][name] = []
        nodes[step.node][name].append(points.sgf(step.point, game.size).encode())
    header = {"FF": "4", "GM": "1", "CA": "UTF-8", "SZ": str(game.size), "KM": f"{game.komi:g}"}
    nodes[game.root] |= {name: [value.encode()] for name, value in header.items()}
    return nodes


def _remarks(move: dict[str, Any], mistake: dict[str, Any] | None) -> Iterator[str]:
    if move["win_rate"] is not None:
        situation = f" {wording.situation(move['situation'])}." if move["situation"] else ""
        yield f"{wording.outlook(move['win_rate'], move['score_lead'])}.{situation}"
    if mistake:
        yield " ".join(["A mistake.", *mistake["reasons"]])
    yield "Top moves: " + ", ".join(f"{top['point']} ({top['simulations']})" for top in move["top"])


def _comment(properties: _Properties, lines: Sequence[str]) -> None:
    text = sgf_grammar.escape_text(("Kosumi: " + "\n".join(lines)).encode())
    properties["C"] = [b"\n\n".join([*filter(None, properties.get("C", ())), text])]


def _variation(color: int, line: Sequence[str], size: int) -> list[_Properties]:
    turns = (color, points.BLACK + points.WHITE - color)
    return [
        {points.COLOR_NAMES[turns[i % 2]]: [points.sgf(points.from_gtp(name, size), size).encode()]}
        for i, name in enumerate(line)
    ]


def _tree(
    root: Node, nodes: dict[Node, _Properties], variations: dict[Node, list[list[_Properties]]]
) -> Any:
    """Built without recursion: some servers nest a variation for every move."""
    top = sgf_grammar.Coarse_game_tree()
    pending = [(root, top)]
    while pending:
        node, tree = pending.pop()
        tree.sequence.append(nodes.get(node) or _encoded(node))
        if len(node.children) == 1 and node not in variations:
            pending.append((node.children[0], tree))
            continue
        tree.children = [sgf_grammar.Coarse_game_tree() for _ in node.children]
        pending += zip(node.children, tree.children, strict=True)
        for moves in variations.get(node, ()):
            tree.children.append(sgf_grammar.Coarse_game_tree())
            tree.children[-1].sequence = moves
    return top
