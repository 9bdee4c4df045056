"""A searched game as the facts that `rulesets/go/facts.dl` declares."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kosumi.app.go.analysis import precompiling
from kosumi.app.go.analysis.board_facts import Facts as Facts
from kosumi.app.go.analysis.board_facts import board_facts, ownership_facts
from kosumi.base.jit import Array
from kosumi.engine.geometry import Geometry, geometry
from kosumi.engine.points import COLOR_NAMES, gtp
from kosumi.engine.records.game import Game, Step
from kosumi.engine.search import Reading
from kosumi.engine.tactics.survey import QUICK


@dataclass(frozen=True)
class SearchedGame:
    """positions[m] and readings[m] are for the board after move m."""

    game: Game
    positions: Array
    readings: list[Reading]
    visits: int
    sequels: dict[str, tuple[float, float]] = field(default_factory=dict)

    @cached_property
    def moves(self) -> list[Step]:
        return self.game.moves[: len(self.positions) - 1]

    @cached_property
    def geometry(self) -> Geometry:
        return geometry(self.positions, self.game.size)

    def name(self, point: int) -> str:
        return gtp(point, self.game.size)


def game_facts(searched: SearchedGame, threads: int | None = None) -> Facts:
    """Nothing here comes from the record's result, names, comments or marks."""
    precompiling.wait()
    readings, positions = searched.readings, searched.positions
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
        "sequel": [
            (by, round(rate, 4), round(lead, 2)) for by, (rate, lead) in searched.sequels.items()
        ],
        "visits": [(searched.visits,)],
        "komi": [(searched.game.komi, searched.game.handicap)],
        "ownership": ownership_facts(positions, np.array([r.ownership for r in readings])),
        **board_facts(positions, searched.game.size, searched.geometry, QUICK, threads=threads),
    }
