"""Positions drawn as text, in the top left corner of a board."""

import random

from kosumi.engine import board
from kosumi.engine.points import BLACK, PASS, WHITE, sgf


def drawn(picture, size=9):
    position = board.empty_position(size)
    for row, line in enumerate(picture.split()):
        for column, mark in enumerate(line):
            position[row * size + column] = ".XO".index(mark)
    return position


def as_sgf(picture, size=9, more=""):
    position = drawn(picture, size)
    black, white = (
        "".join(f"[{sgf(p, size)}]" for p in range(size * size) if position[p] == color)
        for color in (BLACK, WHITE)
    )
    return f"(;SZ[{size}]AB{black}AW{white}{more})"


def random_game(seed, moves, size=9):
    """The positions of a game in which neither side fills its own eyes."""
    lot, neighbours, work = random.Random(seed), board.neighbour_table(size), board.new_work(size)
    positions = [board.empty_position(size)]
    for _ in range(moves):
        color = int(positions[-1][board.TO_PLAY])
        for point in [*lot.sample(range(size * size), size * size), PASS]:
            after = positions[-1].copy()
            is_eye = point != PASS and all(after[q] == color for q in neighbours[point] if q >= 0)
            if not is_eye and board.play(after, neighbours, color, point, work) == board.LEGAL:
                positions.append(after)
                break
    return positions
