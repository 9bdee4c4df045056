"""One GTP command on a board that is kept as JSON."""

import numpy as np

from kosumi.app.go.play.commands import Commands
from kosumi.app.go.play.server import reply
from kosumi.app.go.play.state import GameState
from kosumi.app.studio.database import Row
from kosumi.app.studio.tasks.context import Context
from kosumi.engine.game_rules import CHINESE, JAPANESE, rules_named

# None reads a file or streams. A clock is accepted and not kept: `visits` sets a move's length.
_ALLOWED = """
    protocol_version name version known_command list_commands quit boardsize clear_board komi
    get_komi fixed_handicap place_free_handicap set_free_handicap play genmove reg_genmove undo
    time_settings time_left final_score final_status_list showboard printsgf kgs-rules
    kgs-genmove_cleanup"""
_NOT_ONE = "? syntax error: send one command"


def respond(
    context: Context, board: Row, command: str, engine: str, visits: int
) -> tuple[str, Row]:
    """The reply, and the board after it."""
    if len(command.strip().splitlines()) != 1:
        return _NOT_ONE, board
    commands = Commands(context.player(engine, visits))
    for name in commands.table.keys() - set(_ALLOWED.split()):
        del commands.table[name]
    commands.state = _restored(board)
    return reply(commands, command.strip()).rstrip() or _NOT_ONE, _kept(commands.state)


def _restored(board: Row) -> GameState:
    if not board:
        return GameState()
    # A board that was stored with no name for its rules says only how it is counted.
    rules = rules_named(board.get("rules", "")) or (CHINESE if board["by_area"] else JAPANESE)
    state = GameState(board["size"], board["komi"], rules)
    if board["handicap"]:
        state.place_handicap(board["handicap"])
    for color, point in board["moves"]:
        state.play(color, point)
    return state


def _kept(state: GameState) -> Row:
    return {
        "size": state.size,
        "komi": state.komi,
        "rules": state.rules.name,
        "handicap": np.flatnonzero(state.positions[0][: state.size**2]).tolist(),
        "moves": [(int(color), int(point)) for color, point in state.moves],
    }
