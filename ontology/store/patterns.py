"""Search patterns from what users give: a record or a list of moves, and a part of the board."""

import re

import numpy as np

from kosumi.engine import board
from kosumi.engine.jit import Array
from kosumi.engine.points import BLACK, EMPTY, GTP_COLUMNS, PASS, WHITE, from_gtp, gtp
from kosumi.engine.records.game import Game
from kosumi.engine.records.outline import outline_of
from kosumi.kernel.errors import Place, error
from kosumi.ontology.store.codes import IS_WHITE, PASSED, POINT, REMOVED
from kosumi.ontology.store.events import replay_events
from kosumi.ontology.store.search import ANY

Move = tuple[int, int]  # A colour and a point.


def read_moves(text: str, size: int) -> list[Move]:
    """From `Q16 D4 pass R14`, Black first. `B` or `W` before a point says whose it is."""
    moves, color = [], BLACK
    for word in re.findall(r"[^\s,;]+", text):
        if word.upper() in ("B", "W"):
            color = BLACK if word.upper() == "B" else WHITE
            continue
        moves.append((color, PASS if word.lower() in ("pass", "tenuki") else _point(word, size)))
        color = BLACK + WHITE - color
    return moves


def stones_after(moves: list[Move], size: int) -> Array:
    steps = np.array([(1, *move) for move in moves], np.int16).reshape(-1, 3)
    return _stones(steps, size, "kosumi")


def stones_of(game: Game, move: int | None = None) -> Array:
    """The board after that move, or after the last."""
    if game.size != game.rows or game.size > len(GTP_COLUMNS):
        cause = f"the board is {game.size}x{game.rows}, and a search takes square ones up to 25"
        raise error(Place(game.file), cause)
    steps = outline_of(game).steps
    if move is not None and move > len(game.moves):
        raise error(Place(game.file), f"there is no move {move}: the game has {len(game.moves)}")
    if move is not None:
        steps = steps[np.cumsum(steps[:, 0]) <= move]
    return _stones(steps, game.size, game.file)


def within(stones: Array, size: int, region: str) -> Array:
    """The stones, with ANY outside a box such as `K19:T10`, or a corner such as `upper-right`."""
    if corner := re.fullmatch(r"(upper|top|lower|bottom)[-_ ]?(left|right)", region.lower()):
        near, far = (0, size // 2 - 1), (size - size // 2, size - 1)
        rows = near if corner[1] in ("upper", "top") else far
        columns = near if corner[2] == "left" else far
    elif len(ends := re.split("[:-]", region)) == 2 and ends[0][-1:].isdigit():
        (top, left), (bottom, right) = (divmod(_point(end, size), size) for end in ends)
        rows, columns = (min(top, bottom), max(top, bottom)), (min(left, right), max(left, right))
    else:
        hint = "write two opposite points, as in L19:T11, or a corner, as in upper-right"
        raise error(Place("kosumi"), f"'{region}' is not a part of the board", hint)
    box = np.s_[rows[0] : rows[1] + 1, columns[0] : columns[1] + 1]
    part = np.full((size, size), ANY)
    part[box] = stones.reshape(size, size)[box]
    return part.ravel()


def _point(word: str, size: int) -> int:
    found = re.fullmatch(r"([A-Z])([0-9]{1,2})", word.upper())
    if not found or found[1] not in GTP_COLUMNS[:size] or not 1 <= int(found[2]) <= size:
        hint = f"points run from A1 to {gtp(size - 1, size)}, with no column I"
        raise error(Place("kosumi"), f"'{word}' is not a point of the {size}x{size} board", hint)
    return from_gtp(word, size)


def _stones(steps: Array, size: int, file: str) -> Array:
    events, number, verdict = replay_events(steps, size, size)
    if verdict == board.OCCUPIED:
        raise error(
            Place(file), f"move {number} is illegal: there is already a stone on that point"
        )
    stones = np.zeros(size * size, np.int64)
    for event in events.tolist():
        if event & POINT != PASSED:
            color = WHITE if event & IS_WHITE else BLACK
            stones[event & POINT] = EMPTY if event & REMOVED else color
    return stones
