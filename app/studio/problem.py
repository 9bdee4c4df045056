"""One problem as its player sees it, with graded hints.

A problem's content has its `stones`, `to_play`, `ko` and `komi`, and its `tree`: a list of nodes,
the start first, each with its `point`, `comment`, `next` nodes, whether it is `right`, and whether
the problem is then `solved`. A node may have the moves that come `then`, to be shown only.
One from a game also has the `bar`: the lead that a move must keep. Its last node is the move that
was played, with the review's reasons.
One that the solver read out has a `goal`, and an imported one has its file's `labels` by point.
"""

import json
import random
from contextlib import suppress

from kosumi.app.go.play.state import GameState
from kosumi.app.studio.boards import play_line, stones_of
from kosumi.app.studio.database import Row
from kosumi.app.studio.phrasebook import line
from kosumi.app.studio.refusal import Refusal
from kosumi.engine import board
from kosumi.engine.points import BLACK, PASS, WHITE, from_gtp, gtp

HINTS = ("hint_area", "hint_choices", "hint_answer")
ALONE, HELPED, SHOWN, SKIPPED = "alone", "helped", "shown", "skipped"
_REACH, _CHOICES = 2, 3


def new_node(point: str | None, comment: str = "", solved: bool = False) -> Row:
    return {"point": point, "comment": comment, "next": [], "solved": solved, "right": solved}


def shown(attempt: Row) -> Row:
    """What the player may know. `hint` has the coach's `line`, to be put into words."""
    content, played, node = position(attempt)
    state = play_line(start(content), played)
    is_hinted = attempt["hints"] and not attempt["outcome"]
    has_ended = attempt["outcome"] not in (None, SKIPPED)
    mistake = content["tree"][-1] if "bar" in content else {}
    return {
        **{name: attempt[name] for name in ("id", "problem", "title", "hints", "outcome")},
        "from_game": bool(attempt["from_game"]),
        "difficulty": round(attempt["difficulty"], 2),
        "task": content["tree"][0]["comment"],
        "labels": content.get("labels", {}),
        "size": state.size,
        "to_play": content["to_play"],
        "last": played[-1] if played else content.get("last"),
        "line": played,
        "is_mine": bool(attempt["is_mine"]),
        "played": mistake.get("point"),
        "solution": diagrams(content, played) if has_ended else [],
        "explanation": mistake.get("comment", "") if has_ended else "",
        "stones": stones_of(state),
        "hint": _hint(attempt, right_ones(content, node), stones_of(state)) if is_hinted else None,
    }


def diagrams(content: Row, moves: list[str]) -> list[Row]:
    """The start, the board after each move, and after those that the last one is to show."""
    state, tree = start(content), content["tree"]
    nodes, node = [], tree[0]
    for point in moves:
        node = next((tree[i] for i in node["next"] if tree[i]["point"] == point), new_node(point))
        nodes.append(node)
    found = [{"point": None, "stones": content["stones"], "comment": ""}]
    with suppress(Refusal):  # A search's line may repeat a position.
        for one in (*nodes, *map(new_node, node.get("then", ()))):
            stones = stones_of(play_line(state, [one["point"]]))
            found.append({"point": one["point"], "stones": stones, "comment": one["comment"]})
    return found


def _hint(attempt: Row, right: list[Row], stones: str) -> Row:
    """The area is not centred on the answer, which would give it away."""
    size, name = round(len(stones) ** 0.5), right[0]["point"]
    said = line(HINTS[attempt["hints"] - 1], {"move1": name})
    if attempt["hints"] == len(HINTS) or (point := from_gtp(name, size)) == PASS:
        return {"line": line(HINTS[-1], {"move1": name}), "points": [name]}
    chance = random.Random(f"{attempt['id']} {attempt['line']}")
    centre = [n + chance.randint(1 - _REACH, _REACH - 1) for n in divmod(point, size)]
    rows, columns = (range(max(n - _REACH, 0), min(n + _REACH + 1, size)) for n in centre)
    area = [row * size + column for row in rows for column in columns]
    if attempt["hints"] == 1:
        return {"line": said, "points": [gtp(p, size) for p in area]}
    empty = [p for p in area if stones[p] == "0" and p != point]
    # A point that touches no stone would be no choice at all.
    empty.sort(key=lambda p: (not _touches_a_stone(p, stones, size), chance.random()))
    return {"line": said, "points": [gtp(p, size) for p in sorted([point, *empty[: _CHOICES - 1]])]}


def _touches_a_stone(point: int, stones: str, size: int) -> bool:
    row, column = divmod(point, size)
    sides = ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1))
    return any(stones[r * size + c] != "0" for r, c in sides if 0 <= r < size and 0 <= c < size)


def start(content: Row) -> GameState:
    state = GameState(round(len(content["stones"]) ** 0.5), content["komi"])
    state.stones[:] = [*map(int, content["stones"])]
    state.position[board.TO_PLAY] = BLACK if content["to_play"] == "B" else WHITE
    state.position[board.KO] = content["ko"]
    return state


def position(attempt: Row) -> tuple[Row, list[str], Row]:
    """The problem, the moves so far, and the last node that they reach."""
    content, played = json.loads(attempt["content"]), json.loads(attempt["line"])
    tree = content["tree"]
    node = tree[0]
    for point in played:
        node = next((tree[i] for i in node["next"] if tree[i]["point"] == point), node)
    return content, played, node


def right_ones(content: Row, node: Row) -> list[Row]:
    return [one for i in node["next"] if (one := content["tree"][i])["right"]]
