"""Search patterns from what users give: a record or a list of moves, and a part of the board."""

import re
from collections.abc import Sequence

import numpy as np
from sgfmill.boards import Board

from kosumi.base.codes import Code
from kosumi.base.errors import error
from kosumi.engine.points import BLACK, GTP_COLUMNS, PASS, WHITE, from_gtp, gtp
from kosumi.engine.records.game import Game
from kosumi.ontology.games.store.boards import Array
from kosumi.ontology.games.store.search import ANY

Move = tuple[int, int]  # A colour and a point.
_LETTERS = (None, "b", "w")  # For EMPTY, BLACK and WHITE.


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


def stones_after(moves: Sequence[Move], size: int) -> Array:
    return _stones([(True, *move) for move in moves], size, "kosumi")


def stones_of(game: Game, move: int | None = None) -> Array:
    """The board after that move, or after the last."""
    if game.size != game.rows or game.size > len(GTP_COLUMNS):
        cause = f"the board is {game.size}x{game.rows}, and a search takes square ones up to 25"
        raise error(Code.BAD_OPTION, game.file, cause)
    steps = [step[:3] for step in game.steps]
    if move is not None and move > len(game.moves):
        cause = f"there is no move {move}: the game has {len(game.moves)}"
        raise error(Code.BAD_OPTION, game.file, cause)
    if move is not None:
        steps = steps[: np.count_nonzero(np.cumsum([step[0] for step in steps]) <= move)]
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
        raise error(Code.BAD_OPTION, "kosumi", f"'{region}' is not a part of the board", hint)
    box = np.s_[rows[0] : rows[1] + 1, columns[0] : columns[1] + 1]
    part = np.full((size, size), ANY)
    part[box] = stones.reshape(size, size)[box]
    return part.ravel()


def _point(word: str, size: int) -> int:
    found = re.fullmatch(r"([A-Z])([0-9]{1,2})", word.upper())
    if not found or found[1] not in GTP_COLUMNS[:size] or not 1 <= int(found[2]) <= size:
        hint = f"points run from A1 to {gtp(size - 1, size)}, with no column I"
        cause = f"'{word}' is not a point of the {size}x{size} board"
        raise error(Code.BAD_OPTION, "kosumi", cause, hint)
    return from_gtp(word, size)


def _stones(steps: Sequence[tuple[bool, int, int]], size: int, file: str) -> Array:
    """As in the store, a ko retaken at once and a suicide are played out."""
    # sgfmill's board, since the engine's would import numba. It has none of one point.
    board, number = Board(max(size, 2)), 0
    for is_move, color, point in steps:
        row, column = divmod(point, size)
        number += is_move
        if not is_move:  # `apply_setup` would remove stones that have no liberty.
            board.board[row][column] = _LETTERS[color]
        elif point != PASS and board.get(row, column):
            cause = f"move {number} is illegal: there is already a stone on that point"
            raise error(Code.BAD_OPTION, file, cause)
        elif point != PASS and size > 1:
            board.play(row, column, _LETTERS[color])
    return np.array([_LETTERS.index(board.get(*divmod(p, size))) for p in range(size * size)])
