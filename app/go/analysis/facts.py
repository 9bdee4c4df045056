"""A searched game, and its facts as `rulesets/go/facts.dl` declares them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kosumi.app.go.analysis import precompiling
from kosumi.app.go.analysis.board_facts import ownership_facts
from kosumi.base.jit import Array
from kosumi.engine.geometry import geometry
from kosumi.engine.points import COLOR_NAMES, gtp
from kosumi.engine.records.game import Game, Step
from kosumi.engine.search import Reading
from kosumi.engine.tactics.facts import Facts as Facts
from kosumi.engine.tactics.facts import board_facts
from kosumi.engine.tactics.survey import QUICK


@dataclass(frozen=True)
class SearchedGame:
    """positions[m] and readings[m] are for the board after move m, by the engine with this key."""

    game: Game
    positions: Array
    readings: list[Reading]
    key: str
    visits: int
    facts: Facts

    @cached_property
    def moves(self) -> list[Step]:
        return self.game.moves[: len(self.positions) - 1]

    def name(self, point: int) -> str:
        return gtp(point, self.game.size)


def game_facts(searched: SearchedGame, threads: int | None = None) -> Facts:
    """What the readings and the board give: never the record's result, names, comments or marks."""
    precompiling.wait()
    game, readings, positions = searched.game, searched.readings, searched.positions
    return {
        "move": [(m, COLOR_NAMES[move.color]) for m, move in enumerate(searched.moves, 1)],
        "played": [(m, searched.name(move.point)) for m, move in enumerate(searched.moves, 1)],
        "win_rate": [(m, round(reading.win_rate, 4)) for m, reading in enumerate(readings)],
        "score_lead": [(m, round(reading.lead, 2)) for m, reading in enumerate(readings)],
        "candidate": [
            (m, rank, searched.name(c.point), c.simulations, round(c.win_rate, 4), round(c.lead, 2))
            for m, reading in enumerate(readings[:-1], 1)
            for rank, c in enumerate(reading.candidates, 1)
        ],
        "expected": [
            (m, step, searched.name(point))
            for m, reading in enumerate(readings)
            for best in reading.candidates[:1]
            for step, point in enumerate([best.point, *best.line], 1)
        ],
        "visits": [(searched.visits,)],
        "komi": [(game.komi, game.handicap_points)],
        "ownership": ownership_facts(positions, np.array([r.ownership for r in readings])),
        **board_facts(positions, game.size, geometry(positions, game.size), QUICK, threads=threads),
    }
