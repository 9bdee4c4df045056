"""Weighing what each rule saves against what it costs to match, by `utility.dl`.

Work is counted in the executor's steps rather than timed, so the same examples keep the same rules.
"""

from collections.abc import Sequence
from pathlib import Path

from kosumi.kernel.inspect.matching import RuleRunner
from kosumi.kernel.inspect.rules import Relation, Row, atoms
from kosumi.learner.ebl.learned import LearnedRule
from kosumi.learner.ebl.settings import metarules
from kosumi.learner.ebl.theory import ROUNDING, Deduction, Theory, by_key


class Scales:
    """Show it each example with `add`, and then call `weigh`."""

    def __init__(self, theory: Theory, rules: Sequence[LearnedRule], folder: Path | None) -> None:
        self._metarules = metarules("utility.dl", "utility", 2, folder)
        self._theory, self._rules, self._runner = theory, rules, RuleRunner()
        named = {a.relation for one in rules for a in atoms(one.rule.body)} - {*theory.goals}
        replaced = theory.below(theory.goals) - theory.below(named) | {*theory.goals}
        self._replaced = {r for r in replaced if r in theory.strata}
        self._answers: dict[LearnedRule, set[int]] = {rule: set() for rule in rules}
        self._steps, self._fired_in = dict.fromkeys(rules, 0), dict.fromkeys(rules, 0)
        self._theory_steps = self._theory_rows = self.examples = self.facts = 0

    def add(self, deduction: Deduction) -> None:
        run = deduction.evaluation
        for stratum, steps in run.steps.items():
            self._theory_steps += steps * (not self._replaced.isdisjoint(stratum.relations))
        self._theory_rows += sum(len(run.database.table(r)) for r in self._replaced)
        wanted: dict[Relation, dict[Row, tuple[int, float]]] = {g: {} for g in self._theory.goals}
        for number, fact in enumerate(deduction.facts, self.facts):
            wanted[fact.relation][fact.key] = number, fact.degree - ROUNDING
        for rule in self._rules:
            rows, steps, _ = self._runner.run(rule.rule, run)
            found, own = by_key(rule.rule.relation, rows).items(), wanted[rule.rule.relation]
            answers = {own[key][0] for key, d in found if key in own and d >= own[key][1]}
            self._answers[rule] |= answers
            self._steps[rule] += steps
            self._fired_in[rule] += bool(answers)
        self.facts += len(deduction.facts)
        self.examples += 1

    def weigh(self, drops: bool) -> int:
        """Fills in the rules' measures. Returns the number of facts that those kept anticipate."""
        credited: set[int] = set()
        yields = {r: len(self._answers[r]) / (self._steps[r] + 1) for r in self._rules}
        for rule in sorted(yields, key=yields.__getitem__, reverse=True):
            rule.facts, rule.examples = len(self._answers[rule] - credited), self._fired_in[rule]
            credited |= self._answers[rule]
        strata, n = len({self._theory.strata[r] for r in self._replaced}), max(self.examples, 1)
        facts = {
            "theory": [(self._theory_steps / n, self._theory_rows / n, strata, self.facts / n)],
            "rule": [(r.number, r.conditions, s / n, r.facts / n) for r, s in self._steps.items()],
        }
        utilities = {row[0]: float(row[1]) for row in self._metarules.run(facts)["utility"]}
        for rule in self._rules:
            rule.utility = utilities.get(rule.number, 0.0)
            rule.is_kept = rule.utility > 0 or not drops
        return len(set().union(*(self._answers[rule] for rule in self._rules if rule.is_kept)))
