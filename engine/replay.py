"""A game's main line as positions."""

import numpy as np

from kosumi.base.jit import Array, compiled
from kosumi.engine import board
from kosumi.engine.limits import MAX_MOVES
from kosumi.engine.points import COLOR_NAMES, gtp
from kosumi.engine.records.game import Game

MIN_SIZE, MAX_SIZE = 9, 19
BROKEN_RULES = {
    board.OCCUPIED: "there is already a stone on that point",
    board.SUICIDE: "it would leave its own stones with no liberty (suicide)",
    board.RETAKES_KO: "it retakes a ko at once",
}


def step_array(game: Game) -> Array:
    """The game's steps as rows of (is a move, colour, point)."""
    return np.array([step[:3] for step in game.steps], np.int16).reshape(-1, 3)


@compiled
def play_steps(
    steps: Array, neighbours: Array, allow_suicide: bool, positions: Array, work: Array
) -> tuple[int, int]:
    """Fill positions[m], from positions[0], with the board on which move m + 1 is played.

    Returns the number of the first illegal move and the rule that it breaks, or (0, LEGAL).
    """
    number = 0
    for i in range(len(steps)):
        color, point = np.int64(steps[i, 1]), np.int64(steps[i, 2])
        position = positions[number]
        if not steps[i, 0]:
            position[point], position[len(neighbours) + point] = color, 0
            position[board.KO] = board.NO_POINT
            continue
        if position[board.TO_PLAY] != color:  # Handicap stones may be written as moves in a row.
            position[board.TO_PLAY], position[board.KO] = color, board.NO_POINT
        number += 1
        if number == len(positions):
            break
        for j in range(len(position)):
            positions[number, j] = position[j]
        verdict = board.play(positions[number], neighbours, int(color), int(point), work)
        was_played = positions[number, board.MOVE] == number
        if verdict != board.LEGAL and not (allow_suicide and was_played):
            return number, verdict
    return 0, board.LEGAL


def replay(
    game: Game, until: int | None = None, max_moves: int = MAX_MOVES, least_size: int = MIN_SIZE
) -> Array:
    """The position after each of 0 to `until` moves (default: all). Raises KosumiError."""
    moves, start = game.moves, game.root.offset
    if game.size != game.rows or not least_size <= game.size <= MAX_SIZE:
        cause = f"the board is {game.size}x{game.rows}"
        hint = f"the engine reads square boards from {least_size} to {MAX_SIZE}"
        raise game.source.error(start, f"{cause}, and {hint}")
    count = len(moves) if until is None else until
    if count > len(moves):
        raise game.source.error(start, f"there is no move {count}: the game has {len(moves)}")
    if count > max_moves:
        cause = f"the game has {count} moves, over the limit of {max_moves}"
        raise game.source.error(start, cause, "raise the limit with --max-moves")
    positions = np.tile(board.empty_position(game.size, game.first_player), (count + 1, 1))
    neighbours, work = board.neighbour_table(game.size), board.new_work(game.size)
    number, verdict = play_steps(step_array(game), neighbours, game.allows_suicide, positions, work)
    if number:
        move = moves[number - 1]
        name = f"{COLOR_NAMES[move.color]} {gtp(move.point, game.size)}"
        cause = f"move {number} ({name}) is illegal: {BROKEN_RULES[verdict]}"
        hint = f"`analyze --until {number - 1}` reads the game up to there"
        raise game.source.error(move.node.offset, cause, hint)
    return positions
