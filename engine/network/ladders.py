"""Ladders, which reach further than a small network sees. Any ko is taken to favour the prey."""

from kosumi.base.jit import Array, inner
from kosumi.engine.points import BLACK, EMPTY, WHITE
from kosumi.engine.tactics import grid as g
from kosumi.engine.tactics.grid import BOARD, CHANGES, COUNTS, LIBERTIES, QUEUE, SIDES

_MOST_MOVES, _MOST_NODES, _WON = 6, 400, -1
_COUNT, _NEXT, _BEFORE, _KO = range(_MOST_MOVES, _MOST_MOVES + 4)
STACK_SHAPE = (200, _MOST_MOVES + 4)


@inner
def _escapes(grid: Array, prey: int, moves: Array) -> int:
    """List the prey's captures and its extension, and count them."""
    if grid[COUNTS, g.KO] != g.NONE or g.trace(grid, prey, 2) > 1:
        return _WON
    moves[0], count, stones = grid[LIBERTIES, 0], 1, grid[COUNTS, g.TRACED]
    hunter = BLACK + WHITE - grid[BOARD, prey]
    for i in range(stones):
        grid[QUEUE, i] = grid[g.STONES, i]
    for i in range(stones):
        for side in SIDES:
            cell = grid[QUEUE, i] + side
            if grid[BOARD, cell] == hunter and count < _MOST_MOVES and g.trace(grid, cell, 2) == 1:
                is_new = True
                for earlier in range(count):
                    is_new = is_new and moves[earlier] != grid[LIBERTIES, 0]
                moves[count] = grid[LIBERTIES, 0]
                count += is_new
    return count


@inner
def _ataris(grid: Array, prey: int, moves: Array) -> int:
    """List those that leave the prey no open point to run to, and count them."""
    liberties = g.trace(grid, prey, 3)
    if liberties != 2:
        return _WON if liberties < 2 else 0
    first, second = grid[LIBERTIES, 0], grid[LIBERTIES, 1]
    if g.beside(grid, first, EMPTY) < g.beside(grid, second, EMPTY):
        first, second = second, first
    shared = int(abs(first - second) == 1 or abs(first - second) == g.WIDTH)
    moves[0], moves[1] = first, second
    return int(g.beside(grid, second, EMPTY) - shared < 3) + int(
        g.beside(grid, first, EMPTY) - shared < 3
    )


@inner
def is_caught(grid: Array, prey: int, stack: Array) -> bool:
    """Whether the string at `prey`, in atari, is lost although its owner is to move."""
    color, start = grid[BOARD, prey], grid[COUNTS, CHANGES]
    grid[COUNTS, g.KO] = g.NONE
    depth = 0
    for _ in range(_MOST_NODES):
        frame = stack[depth]
        frame[_NEXT], frame[_BEFORE], frame[_KO] = 0, grid[COUNTS, CHANGES], grid[COUNTS, g.KO]
        frame[_COUNT] = _ataris(grid, prey, frame) if depth % 2 else _escapes(grid, prey, frame)
        while not _play_next(grid, stack[depth], BLACK + WHITE - color if depth % 2 else color):
            has_won = stack[depth, _COUNT] == _WON
            if depth == 0:
                return not has_won
            depth -= 1
            g.take_back(grid, stack[depth, _BEFORE])
            if not has_won:
                stack[depth, _COUNT] = _WON
        depth += 1
        if depth == len(stack) - 1 or grid[COUNTS, CHANGES] > g.CELLS - 16:
            break
    g.take_back(grid, start)
    return False


@inner
def _play_next(grid: Array, frame: Array, color: int) -> bool:
    while frame[_NEXT] < frame[_COUNT]:
        cell = frame[frame[_NEXT]]
        frame[_NEXT] += 1
        if cell != frame[_KO] and g.play(grid, cell, color):
            return True
    return False


@inner
def catching_moves(grid: Array, prey: int, stack: Array) -> tuple[int, int]:
    """For a string with two liberties, the ataris that catch it, with NONE for any that fails."""
    moves, start = stack[len(stack) - 1], grid[COUNTS, CHANGES]
    count = _ataris(grid, prey, moves)
    for i in range(2):
        works = i < count and g.play(grid, moves[i], BLACK + WHITE - grid[BOARD, prey])
        if not (works and is_caught(grid, prey, stack)):
            moves[i] = g.NONE
        g.take_back(grid, start)
    return moves[0], moves[1]
