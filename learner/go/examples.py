"""Go positions as examples for `rulesets/forecast`, drawn from game records and problems."""

import itertools
import random
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, error
from kosumi.base.jit import Array
from kosumi.base.knowledge import RULESETS
from kosumi.engine import board
from kosumi.engine.points import EMPTY
from kosumi.engine.records.archives import find_records
from kosumi.engine.records.game import Game, scan_games
from kosumi.engine.replay import replay
from kosumi.learner.ebl import Example
from kosumi.learner.experiments.domain import Draw, LearningDomain
from kosumi.learner.go.forecast_facts import forecast_facts
from kosumi.learner.go.playing import strength

_FIRST_MOVE, _RANDOM_GAME = 10, range(15, 60)


def positions(draw: Draw) -> Iterator[tuple[str, Array]]:
    """Each with a name, from each path in turn, or with no paths from random play on 9x9.

    The seed splits each path's records in two, and held-out positions come from the other half. A
    problem gives its opening position, and a game one after its first moves.
    """
    choose = draw.generator()
    if not draw.records:
        return ((str(n), _after_random_play(choose)) for n in itertools.count(1))
    sources = [_positions_of(path, _half(path, draw), choose) for path in draw.records]
    return itertools.chain.from_iterable(zip(*sources, strict=True))


def _half(path: Path, draw: Draw) -> Sequence[Game]:
    games = list(_games(path.resolve()))
    random.Random(draw.seed).shuffle(games)
    return games[draw.held_out :: 2]


@lru_cache(maxsize=4)
def _games(path: Path) -> list[Game]:
    games = []
    for record in find_records([path]):
        if isinstance(record, KosumiError):
            raise record
        games += [game for game in scan_games(record.data, record.name) if isinstance(game, Game)]
    return games


def _positions_of(
    path: Path, games: Sequence[Game], choose: random.Random
) -> Iterator[tuple[str, Array]]:
    """Every record once before any comes again. One that cannot be replayed is passed over."""
    while True:
        count = 0
        for game in choose.sample(games, len(games)):
            moves = len(game.moves)
            is_problem = not game.handicap and game.steps and not game.steps[0][0]
            number = 0 if is_problem else choose.randint(min(_FIRST_MOVE, moves), moves)
            try:
                position = replay(game, number)[-1].copy()
            except KosumiError:
                continue
            count += 1
            yield f"{Path(game.file).stem}-{number}", position
        if not count:
            cause = "there are too few games here to draw from"
            hint = "half are held out, so it takes at least two"
            raise error(Code.TOO_LITTLE_DATA, path, cause, hint)


def _after_random_play(choose: random.Random) -> Array:
    position = board.empty_position(9)
    neighbours, work = board.neighbour_table(9), board.new_work(9)
    for _ in range(choose.choice(_RANDOM_GAME)):
        trial = position.copy()
        point = choose.choice([p for p in range(81) if position[p] == EMPTY])
        if board.play(trial, neighbours, int(position[board.TO_PLAY]), point, work) == board.LEGAL:
            position = trial
    return position


def _examples(draw: Draw) -> Iterator[Example]:
    return (Example(name, forecast_facts(position[None])) for name, position in positions(draw))


DOMAIN = LearningDomain(
    RULESETS / "forecast" / "main.dl",
    ("achieves", "strengthens", "weakens"),
    _examples,
    takes_records=True,
    strength=strength,
)
