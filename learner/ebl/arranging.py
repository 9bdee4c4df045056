"""The last step: finding the cheapest file that gives the theory's answer, by trying some.

It may unfold relations into the goals' rules, derive others on demand, put learned rules first and
share their conditions. `arrangement.dl` says which of two trials is better.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from kosumi.base.errors import KosumiError
from kosumi.base.files import unsaved
from kosumi.kernel import Program, load
from kosumi.kernel.inspect.programs import on_demand
from kosumi.kernel.inspect.rules import Relation, Rule, atoms
from kosumi.learner.ebl.examples import Example
from kosumi.learner.ebl.learned import LearnedRule
from kosumi.learner.ebl.learned_file import Case, LearnedFile
from kosumi.learner.ebl.ordering import LargerStatistics, Orderer, Statistics
from kosumi.learner.ebl.settings import metarules
from kosumi.learner.ebl.subsumption import RuleShape, subsumes
from kosumi.learner.ebl.theory import ROUNDING, by_key
from kosumi.learner.ebl.unfolding import cases_of, unfoldable
from kosumi.learner.ebl.utility import Scales, Work, work_of

_COSTLIEST_TRIED = 6  # Strata.
# A trial may take so many times as long as the theory, and so many seconds more.
_SLOWEST, _PATIENCE = 20, 10


class Arranger:
    """`plain` is the file that has the theory as it stands, and no learned rule."""

    def __init__(
        self, plain: LearnedFile, examples: Sequence[Example], statistics: Statistics
    ) -> None:
        self._plain, self._theory, self._examples = plain, plain.theory, examples
        folder = plain.settings.metarules
        self._metarules = metarules("arrangement.dl", "better", 1, folder)
        times = max((float(row[0]) for row in self._metarules.run().get("larger", ())), default=1)
        self._orderer = Orderer(LargerStatistics(statistics, times), folder)
        start = time.monotonic()
        self._deductions = [self._theory.deduce(example) for example in examples]
        self._seconds = _SLOWEST * (time.monotonic() - start) + _PATIENCE
        self._usual = work_of(deduction.result for deduction in self._deductions)
        self._works: dict[LearnedFile, Work | None] = {}

    def alone(self, rules: Sequence[LearnedRule], scales: Scales) -> LearnedFile:
        """The rules with no theory behind them."""
        file = replace(self._plain, rules=(*rules,))
        work = self._measure(file) or Work(sum(map(scales.steps, rules)), 0, 0)
        paying = scales.credit(rules, _saving(self._usual, work), alone=True)
        if self._plain.settings.drops_costly_rules:
            even_share = self._usual.steps / max(len(rules), 1)
            # Dropping a rule loses answers here, so a cheap one that is still untried stays.
            untried = [r for r in rules if scales.is_untried(r) and scales.steps(r) < even_share]
            file = replace(file, rules=tuple(r for r in rules if r in paying or r in untried))
        return self._best(file, replace(file, shares=True))

    def exact(self, rules: Sequence[LearnedRule], scales: Scales) -> LearnedFile:
        """The rules that pay, and as much of the theory as they leave to do."""
        base = self._best(self._plain, self._on_demand(self._plain))
        unfolded = (self._on_demand(file) for file in self._unfoldings(rules))
        # Where they are level the unfolded rules win: their order is chosen with growth in mind.
        file = self._best(self._best(self._plain, *unfolded), base)
        file = self._best(file, *self._single_changes(file))
        if covering := [rule for rule in rules if rule in file.rules]:
            scales.credit(covering, _saving(self._work(base), self._work(file)), cover=True)
        file = self._with_shortcuts(file, [rule for rule in rules if rule not in covering], scales)
        return self._best(file, replace(file, shares=True))

    def _with_shortcuts(
        self, file: LearnedFile, rules: Sequence[LearnedRule], scales: Scales
    ) -> LearnedFile:
        """Rules that go first, so that the others may skip the keys that they settle."""
        without, keeps_all = self._work(file), not file.settings.drops_costly_rules
        every = replace(file, rules=(*file.rules, *rules))
        scales.credit(rules, Work(-sum(map(scales.steps, rules)), 0, 0))
        rules = [rule for rule in rules if keeps_all or scales.steps(rule) < without.steps]
        while rules:
            trial = self._on_demand(replace(file, rules=(*file.rules, *rules)))
            if not (work := self._measure(trial)):
                break
            paying = scales.credit(rules, _saving(without, work))
            if keeps_all or len(paying) == len(rules):
                return trial if keeps_all else self._best(file, trial)
            rules = paying
        return every if keeps_all else file

    def _unfoldings(self, rules: Sequence[LearnedRule]) -> Iterator[LearnedFile]:
        theory = self._theory
        if not all(map(theory.may_unfold, theory.goals)):
            return
        every = unfoldable(theory, self._deductions)
        finite = {r for r in every if not (theory.rules(r) and theory.is_recursive(r))}
        read = {a.relation for g in theory.goals for r in theory.rules(g) for a in atoms(r.body)}
        costly = [{r} for some in self._costliest() for r in some if r in finite & read]
        for unfolded in dict.fromkeys(map(frozenset, [*costly, finite, every])):
            found = cases_of(theory, unfolded) if unfolded else None
            if found:
                cases = tuple(self._case(rule, rules) for rule in found)
                covering = {case.covered_by for case in cases}
                kept = tuple(rule for rule in rules if rule in covering)
                yield replace(self._plain, rules=kept, cases=cases)

    def _case(self, rule: Rule, learned: Sequence[LearnedRule]) -> Case:
        shape = RuleShape(rule)
        covering = next((one for one in learned if subsumes(one.shape, shape)), None)
        return Case(self._orderer.order(rule), covering)

    def _on_demand(self, file: LearnedFile) -> LearnedFile:
        """What the goals do not need is derived only if asked for, and so may be all the rest."""
        free = self._free
        idle = replace(file, on_demand=free - file.needed())
        return self._best(idle if self._measure(idle) else file, replace(file, on_demand=free))

    def _single_changes(self, file: LearnedFile) -> Iterator[LearnedFile]:
        for relations in self._costliest():
            if some := self._free & file.needed() & {*relations}:
                changed = replace(file, on_demand=file.on_demand ^ some)
                yield (file := self._best(file, changed))

    @cached_property
    def _free(self) -> frozenset[Relation]:
        """The derived relations for which the theory leaves open when they are derived."""
        theory, lazy = self._theory, on_demand(self._theory.program)
        return frozenset(
            relation
            for name, relation in theory.checked.relations.items()
            if theory.declares(name) and theory.rules(relation) and not relation.qualifiers
            if relation not in {*lazy, *theory.goals} and name not in theory.checked.shown
        )

    def _costliest(self) -> list[Sequence[Relation]]:
        steps = self._deductions[0].evaluation.steps
        return [one.relations for one in sorted(steps, key=lambda s: -steps[s])[:_COSTLIEST_TRIED]]

    def _best(self, best: LearnedFile, *others: LearnedFile) -> LearnedFile:
        for other in others:
            old, new = self._measure(best), self._measure(other)
            if new and (not old or self._metarules.run({"work": [(1, *old), (2, *new)]})["better"]):
                best = other
        return best

    def _work(self, file: LearnedFile) -> Work:
        return self._measure(file) or self._usual

    def _measure(self, file: LearnedFile) -> Work | None:
        """None for a file that cannot be loaded, runs past a limit or gives another answer."""
        if file not in self._works:
            try:
                program = loaded(file, self._seconds)
                results = [program.run(example.facts) for example in self._examples]
                self._works[file] = work_of(results)
            except KosumiError:
                return self._works.setdefault(file, None)
            for result, deduction in zip(results, self._deductions, strict=True):
                for goal in () if file.settings.alone else self._theory.goals:
                    ours, exact = (by_key(goal, r[goal.name]) for r in (result, deduction.result))
                    gaps = (abs(degree - exact[key]) for key, degree in ours.items())
                    if ours.keys() != exact.keys() or max(gaps, default=0) > ROUNDING:
                        self._works[file] = None
        return self._works[file]


def loaded(file: LearnedFile, seconds: float = math.inf) -> Program:
    theory = file.theory
    trial = theory.path.with_name(f"{theory.path.name}.trial")
    limits = replace(theory.limits, max_seconds=min(seconds, theory.limits.max_seconds))
    with unsaved({trial: file.text(trial)}):
        return load(trial, functors=theory.functors, limits=limits)


def _saving(without: Work, with_rules: Work) -> Work:
    return Work(*(old - new for old, new in zip(without, with_rules, strict=True)))
