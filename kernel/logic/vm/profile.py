"""What each rule cost in a run."""

import time
from typing import NamedTuple

from kosumi.base.errors import Place
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.machine import Machine


class RuleCost(NamedTuple):
    """`instantiations` counts each time that the body held; `tuples` those that gave a new row."""

    file: str
    line: int
    relation: str
    seconds: float
    tuples: int
    instantiations: int


class Profile:
    def __init__(self) -> None:
        self._totals: dict[tuple[Place, str], tuple[float, int, int]] = {}
        self._measured = 0.0

    def measure(self, machine: Machine) -> None:
        """Run code that stops after each pass over a rule."""

        def reading() -> tuple[float, int, int]:
            # The clock leaves out what has gone to other rules, such as those of a lazy relation.
            clock = time.perf_counter() - self._measured
            return clock, sum(map(len, machine.written)), machine.registers[x.EMITTED]

        before = reading()
        for _ in machine.run():
            now, rule = reading(), machine.last_site.rule
            seconds, tuples, count = self._totals.get((rule.place, rule.relation.name), (0, 0, 0))
            self._totals[rule.place, rule.relation.name] = (
                seconds + now[0] - before[0],
                tuples + now[1] - before[1],
                count + now[2] - before[2],
            )
            self._measured += now[0] - before[0]
            before = reading()

    def costs(self) -> list[RuleCost]:
        """The slowest first."""
        costs = [
            RuleCost(place.file, place.line, relation, *totals)
            for (place, relation), totals in self._totals.items()
        ]
        return sorted(costs, key=lambda cost: -cost.seconds)
