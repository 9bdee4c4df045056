"""What each move would do to a Go position's groups, by learned rules and without playing it."""

import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kosumi.base.jit import Array
from kosumi.base.knowledge import RULESETS
from kosumi.engine import board
from kosumi.kernel import Program, Result, load
from kosumi.kernel.inspect.rerunning import Rerunner
from kosumi.kernel.inspect.rules import Row
from kosumi.kernel.inspect.runs import prove
from kosumi.learner.go.forecast_facts import forecast_facts, forecast_words


class GroupChange(NamedTuple):
    """`group` is the point of one of its stones. `gain` is for the mover, in evaluation points."""

    group: int
    color: str
    before: float
    after: float
    gain: float


class Forecast(dict[int, float]):
    """The gain of each legal move that has one, the greatest first."""

    def __init__(self, changes: Iterable[Row], with_proofs: Callable[[], Result]) -> None:
        self._with_proofs = cache(with_proofs)
        self.changes: dict[int, list[GroupChange]] = {}
        for _, point, group, color, *degrees in sorted(changes):
            change = GroupChange(int(group), str(color), *map(float, degrees))
            self.changes.setdefault(int(point), []).append(change)
        gains = {point: sum(c.gain for c in some) for point, some in self.changes.items()}
        super().__init__(sorted(gains.items(), key=lambda item: -item[1]))

    def reason(self, point: int) -> str:
        """The sentence of the learned rule behind the move's greatest change."""
        change = max(self.changes[point], key=lambda one: one.gain)
        goal = "strengthens" if change.after > change.before else "weakens"
        proof = prove(self._with_proofs(), goal, [0, point, change.group, None])
        return proof.sentence if proof else ""


def forecast(position: Array, color: int, rules: Path | None = None) -> Forecast:
    """For `color` to play, whoever's turn it is. `rules` is a copy of `rulesets/forecast`."""
    position = position.copy()
    if color != position[board.TO_PLAY]:
        position[board.TO_PLAY], position[board.KO] = color, board.NO_POINT
    program, runner, lock = _loaded(rules)
    with lock:
        runner.run(forecast_words(position[None], runner.word("B"), runner.word("W")))
        changes = runner["change"]
    return Forecast(changes, lambda: program.run(forecast_facts(position[None])))


@cache
def _loaded(folder: Path | None) -> tuple[Program, Rerunner, threading.Lock]:
    program = load((folder or RULESETS / "forecast") / "suggest.dl")
    return program, Rerunner(program), threading.Lock()
