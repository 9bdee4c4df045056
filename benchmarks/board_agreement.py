"""Our reader and board against sgfmill's, at the end of every game in pro-games.tar.xz.

    python benchmarks/board_agreement.py [PATH]

Each side parses the file for itself, and they must also agree on which games are illegal.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from common import DATA
from sgfmill import boards, sgf

from kosumi.engine.board import empty_position, neighbour_table, new_work
from kosumi.engine.records.archives import find_records
from kosumi.engine.records.game import parse_games
from kosumi.engine.replay import play_steps, step_array

COLORS = (None, "b", "w")


def by_sgfmill(data, allows_suicide):
    """The last position, or None if a move is illegal."""
    record = sgf.Sgf_game.from_bytes(data, override_encoding="ISO-8859-1")
    board = boards.Board(record.get_size())
    ko = None
    for node in record.main_sequence_iter():
        if node.has_setup_stones():
            board.apply_setup(*node.get_setup_stones())
        color, move = node.get_move()
        if move and (board.get(*move) or (color, move) == ko):
            return None
        if color:
            ko = ("w" if color == "b" else "b", board.play(*move, color) if move else None)
        if move and not board.get(*move) and not allows_suicide:
            return None
    return [color for row in reversed(board.board) for color in row]


def by_us(game):
    positions = np.tile(empty_position(game.size), (len(game.moves) + 1, 1))
    neighbours, work = neighbour_table(game.size), new_work(game.size)
    illegal, _ = play_steps(step_array(game), neighbours, game.allows_suicide, positions, work)
    return None if illegal else [COLORS[color] for color in positions[-1, : game.size**2]]


def compare(name, data):
    game = parse_games(data, name)[0]
    ours = by_us(game)
    if ours == by_sgfmill(data, game.allows_suicide):
        return "agree" if ours else "illegal for both"
    print(f"{name}: differs", flush=True)
    return "differ"


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else DATA / "go" / "pro-games.tar.xz"
    print(dict(Counter(compare(*record) for record in find_records([path]))))
