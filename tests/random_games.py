"""Seeded legal games, played on sgfmill's board so that they owe nothing to ours."""

import random

from sgfmill import boards

TURNS = range(8)


def turned(point, turn, size):
    row, column = point[::-1] if turn & 4 else point
    return (size - 1 - row if turn & 1 else row, size - 1 - column if turn & 2 else column)


def random_moves(seed, size=9, length=40, spots=None):
    """Colours and (row from the top, column). Early moves come from few points, so games meet."""
    choose, board, moves, ko = random.Random(seed), boards.Board(size), [], None
    everywhere = [(row, column) for row in range(size) for column in range(size)]
    for _ in range(length * 10):
        point = choose.choice(spots if spots and choose.random() < 0.9 else everywhere)
        color = "bw"[len(moves) % 2]
        if board.get(*point) or point == ko or len(moves) == length:
            continue
        after = board.copy()
        next_ko = after.play(*point, color)
        if after.get(*point):
            board, ko = after, next_ko
            moves.append((color, point))
    return moves


def record(moves, size=9, header="", turn=0):
    points = [(color.upper(), *turned(point, turn, size)) for color, point in moves]
    nodes = "".join(f";{color}[{chr(97 + column)}{chr(97 + row)}]" for color, row, column in points)
    return f"(;GM[1]SZ[{size}]{header}{nodes})"


def from_gtp(text, size=19):
    """`Q16 D4`, Black first."""
    return [
        ("bw"[i % 2], (size - int(word[1:]), "ABCDEFGHJKLMNOPQRST".index(word[0])))
        for i, word in enumerate(text.split())
    ]


def write_games(folder, records):
    folder.mkdir(exist_ok=True)
    for number, text in enumerate(records):
        (folder / f"{number:04}.sgf").write_text(text, "utf-8")
    return folder
