"""Counting a rule's instantiations, condition by condition, by running it on a finished run."""

from typing import NamedTuple

from kosumi.base.errors import KosumiError
from kosumi.kernel.logic.check import printing
from kosumi.kernel.logic.check.printing import names_a_result
from kosumi.kernel.logic.check.rules import Rule
from kosumi.kernel.logic.vm.codegen import compile_counts
from kosumi.kernel.logic.vm.evaluation import Evaluation
from kosumi.kernel.logic.vm.executor import STEPS_BETWEEN_PAUSES
from kosumi.kernel.logic.vm.joins import Advice

__all__ = ["Count", "Counter", "names_a_result"]

_LEAST_STEPS, _TIMES_THE_RUN = 20_000_000, 100


class Count(NamedTuple):
    """Each condition of one order, with the times that it held.

    Counting ends early at its limit, or at an error that another order would have guarded against.
    """

    conditions: list[tuple[str, int]]
    steps: int
    is_complete: bool

    @property
    def instantiations(self) -> int:
        return sum(count for _, count in self.conditions)


class Counter:
    def __init__(self, run: Evaluation, max_steps: int | None) -> None:
        max_steps = max_steps or max(_LEAST_STEPS, _TIMES_THE_RUN * sum(run.steps.values()))
        self._run, self._pauses = run, max_steps // STEPS_BETWEEN_PAUSES
        self._advice = run.advice(lambda _: True)

    def as_written(self, rule: Rule) -> Count:
        return self._count(rule, self._advice._replace(fanout=None))

    def as_planned(self, rule: Rule) -> Count:
        return self._count(rule, self._advice)

    def _count(self, rule: Rule, advice: Advice) -> Count:
        unit, counters = compile_counts(rule, advice)
        self._run.database.forget_aggregates()
        self._run.database.start_budget()
        machine = self._run.query_machine(unit)
        try:
            list(machine.run(self._pauses))
            is_complete = machine.steps < (self._pauses + 1) * STEPS_BETWEEN_PAUSES
        except KosumiError:
            is_complete = False
        known = printing.spelled_out(rule.body)
        conditions = [
            (printing.show_condition(c, known), machine.registers[counter])
            for c, counter in counters.items()
            if not printing.is_plumbing(c) and not names_a_result(c, rule)
        ]
        return Count(conditions, machine.steps, is_complete)
