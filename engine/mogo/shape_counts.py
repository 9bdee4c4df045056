"""Counting how often each 3x3 shape was there to be played in game records, and was played."""

from collections.abc import Iterator

import numpy as np

from kosumi.base.jit import Array, lean
from kosumi.engine.mogo.features import distance
from kosumi.engine.mogo.goban import (
    NOWHERE,
    cell_table,
    empty_goban,
    is_legal,
    play,
    put,
    shape_for,
    wide,
)
from kosumi.engine.mogo.knowledge import MARKS, SHAPES, colors_of, turned_shapes
from kosumi.engine.mogo.uct import BESIDE
from kosumi.engine.points import EMPTY
from kosumi.engine.records.game import Game
from kosumi.engine.replay import MAX_SIZE, step_array

_SEEN, _PLAYED = range(2)


@lean
def _count(gobans: Array, cells: Array, steps: Array, counts: Array) -> None:
    goban = gobans[0]
    for step in range(len(steps)):
        color, cell = wide(steps[step, 1]), cells[steps[step, 2]]
        if color != goban.to_play:
            goban.to_play, goban.ko = color, NOWHERE
        if cell != NOWHERE and (color == EMPTY or not is_legal(goban, color, cell)):
            return
        if not steps[step, 0]:
            put(goban, color, cell)
            continue
        for i in range(goban.vacancies if cell != NOWHERE else 0):
            option = wide(goban.vacant[i])
            if is_legal(goban, color, option):
                is_beside = wide(distance(option, goban.last) <= BESIDE)
                shape = shape_for(goban, color, option)
                counts[is_beside, shape, _SEEN] += 1
                counts[is_beside, shape, _PLAYED] += option == cell
        play(goban, cell)


class ShapeCounts:
    def __init__(self) -> None:
        self.games = 0
        self._counts = np.zeros((2, SHAPES, 2), np.int64)

    def add(self, game: Game) -> None:
        """It is read up to its first illegal move. A board that cannot be played on is left out."""
        if game.size == game.rows <= MAX_SIZE:
            goban, cells = empty_goban(game.size).copy(), cell_table(game.size)
            _count(goban, cells, step_array(game), self._counts)
            self.games += 1

    def rows(self) -> Iterator[tuple[str, int, int, int]]:
        """Picture, 1 if beside the last move, times seen and times played, for all symmetries."""
        colors, totals = colors_of(np.arange(SHAPES)), np.zeros_like(self._counts)
        least = turned_shapes(colors).min(axis=1)
        for is_beside in range(2):
            np.add.at(totals[is_beside], least, self._counts[is_beside])
        for is_beside, shape in np.argwhere(totals[:, :, _SEEN]).tolist():
            marks = "".join(MARKS[color] for color in colors[shape])
            seen, played = totals[is_beside, shape].tolist()
            yield f"{marks[:3]}/{marks[3:6]}/{marks[6:]}", is_beside, seen, played
