"""Our reader and board against sgfmill's, at the end of every game in pro-games.tar.xz.

    python benchmarks/board_agreement.py [HOW_MANY]

Each side parses the file for itself. Where sgfmill cannot, it is given our reader's moves.
"""

import sys
from collections import Counter
from itertools import islice

from common import DATA
from sgfmill import boards, sgf

from kosumi.app.play.state import GameState
from kosumi.engine.errors import EngineError
from kosumi.engine.points import PASS
from kosumi.engine.records.archives import find_records
from kosumi.engine.records.game import parse_games

COLORS = (None, "b", "w")


def by_sgfmill(data):
    record = sgf.Sgf_game.from_bytes(data, override_encoding="ISO-8859-1")
    board = boards.Board(record.get_size())
    for node in record.main_sequence_iter():
        if node.has_setup_stones():
            board.apply_setup(*node.get_setup_stones())
        color, move = node.get_move()
        if move:
            board.play(*move, color)
    return board


def from_our_steps(game):
    board = boards.Board(game.size)
    for is_move, color, point, _ in game.steps:
        row, column = game.size - 1 - point // game.size, point % game.size
        if not is_move:
            board.board[row][column] = COLORS[color]
        elif point != PASS:
            board.play(row, column, COLORS[color])
    return board


def compare(name, data):
    try:
        game = parse_games(data, name)[0]
        ours = [COLORS[color] for color in GameState.from_game(game).stones.tolist()]
    except EngineError as problem:
        print(problem, flush=True)
        return "refused"
    try:
        theirs, how = by_sgfmill(data), "agree"
    except ValueError:
        theirs, how = from_our_steps(game), "agree, from our reader's moves"
    if ours == [color for row in reversed(theirs.board) for color in row]:
        return how
    print(f"{name}: DIFFERS", flush=True)
    return "differ"


if __name__ == "__main__":
    records = find_records([DATA / "go" / "pro-games.tar.xz"])
    count = int(sys.argv[1]) if sys.argv[1:] else None
    print(dict(Counter(compare(*record) for record in islice(records, count))))
