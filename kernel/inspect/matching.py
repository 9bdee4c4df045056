"""What a rule that is not in a program would conclude from a finished run of that program."""

from dataclasses import replace

from kosumi.kernel.logic.check.rules import AS_WRITTEN, Relation, Row, Rule
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.logic.vm.assembler import Unit
from kosumi.kernel.logic.vm.codegen import compile_stratum
from kosumi.kernel.logic.vm.evaluation import Evaluation
from kosumi.kernel.logic.vm.executor import STEPS_BETWEEN_PAUSES

# A rule that takes this many times the work of the whole run is given up on.
_MOST_WORK, _LEAST_PAUSES = 20, 3


class RuleRunner:
    """Runs one rule at a time, as written, on a run's tables. Code is kept from run to run."""

    def __init__(self) -> None:
        self._scratch: dict[Relation, Relation] = {}
        self._units: dict[Rule, Unit] = {}

    def run(self, rule: Rule, run: Evaluation) -> tuple[list[Row], int, bool]:
        """The rows, the steps that they took, and whether those are all the rows."""
        goal = rule.relation
        if goal not in self._scratch:
            self._scratch[goal] = replace(goal, qualifiers=frozenset([AS_WRITTEN]))
        scratch = self._scratch[goal]
        if rule not in self._units:
            stratum = Stratum((scratch,), (replace(rule, relation=scratch),), ())
            self._units[rule] = compile_stratum(stratum, run.advice(lambda _: True))
        pauses = _LEAST_PAUSES + _MOST_WORK * sum(run.steps.values()) // STEPS_BETWEEN_PAUSES
        machine, table = run.query_machine(self._units[rule]), run.database.table(scratch)
        run.database.start_budget()
        for _ in machine.run(pauses):
            pass
        rows = run.database.values.decode(goal.types, table.live_rows()) if len(table) else []
        table.clear()
        is_complete = machine.steps <= pauses * STEPS_BETWEEN_PAUSES
        return rows, machine.steps, is_complete
