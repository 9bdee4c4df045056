"""A learned rule, and matching one against an example that its theory has been run on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from kosumi.kernel.logic.check.degrees import greatest_degree
from kosumi.kernel.logic.check.rules import AS_WRITTEN, Relation, Row, Rule
from kosumi.kernel.logic.check.strata import Stratum
from kosumi.kernel.logic.plan.assembler import Unit
from kosumi.kernel.logic.plan.codegen import compile_stratum
from kosumi.kernel.logic.syntax.formatter import format_rules
from kosumi.kernel.logic.vm.executor import STEPS_BETWEEN_PAUSES
from kosumi.learner.ebl.derivation import Derivation
from kosumi.learner.ebl.intervals import Spans
from kosumi.learner.ebl.printing import Printer
from kosumi.learner.ebl.simplifying import with_wildcards
from kosumi.learner.ebl.subsumption import Shape
from kosumi.learner.ebl.theory import Deduction, by_key

# A rule that takes this many times the theory's work on an example is given up on for that example.
_MOST_WORK, _LEAST_PAUSES = 20, 3


@dataclass(eq=False)
class LearnedRule:
    """`fact`, of `example`, is what it was learned from.

    Weighing fills in the rest: the `examples` in which it gives a fact at the theory's degree, the
    `facts` that it gives so and no cheaper rule does, and the `utility` in steps an example.
    """

    number: int
    example: str
    fact: str
    derivation: Derivation = field(repr=False)
    rule: Rule = field(repr=False)
    examples: int = 0
    facts: int = 0
    utility: float | None = None
    is_kept: bool = True

    @property
    def goal(self) -> str:
        return self.rule.relation.name

    @property
    def conditions(self) -> int:
        return len(self.rule.body)

    @property
    def sentence(self) -> str:
        return Printer(self.rule).sentence()

    @property
    def text(self) -> str:
        return format_rules(Printer(self.rule).text())

    @property
    def sources(self) -> list[tuple[str, int]]:
        """The file and line of each of the theory's rules that went into it."""
        places = (step.rule.place for step in self.derivation.steps())
        return list(dict.fromkeys((place.file, place.line) for place in places))

    @property
    def built_on(self) -> list[int]:
        """The numbers of the learned rules that served in its proof."""
        return sorted(self.derivation.via)

    @cached_property
    def greatest_degree(self) -> float:
        if not self.rule.relation.graded:
            return 1
        span = Spans(self.rule.body, self.rule.types).of(self.rule.head[-1])
        return min(greatest_degree(self.rule), span[1] if span else 1)

    @cached_property
    def shape(self) -> Shape:
        return Shape(with_wildcards(replace(self.rule, sentence="")))


class Matches(NamedTuple):
    degrees: dict[Row, float]
    steps: int
    is_complete: bool


class Matcher:
    """Runs one rule at a time, as written, on a run's tables. Code is kept from run to run."""

    def __init__(self) -> None:
        self._scratch: dict[Relation, Relation] = {}
        self._units: dict[Rule, Unit] = {}

    def match(self, rule: Rule, deduction: Deduction) -> Matches:
        goal, run = rule.relation, deduction.evaluation
        if goal not in self._scratch:
            self._scratch[goal] = replace(goal, qualifiers=frozenset([AS_WRITTEN]))
        scratch = self._scratch[goal]
        if rule not in self._units:
            stratum = Stratum((scratch,), (replace(rule, relation=scratch),), ())
            self._units[rule] = compile_stratum(stratum, run.advice(lambda _: True), False)
        pauses = _LEAST_PAUSES + _MOST_WORK * sum(run.steps.values()) // STEPS_BETWEEN_PAUSES
        machine, table = run.query_machine(self._units[rule]), run.database.table(scratch)
        run.database.start_budget()
        for _ in machine.run(pauses):
            pass
        rows = run.database.values.decode(goal.types, table.live_rows()) if len(table) else []
        table.clear()
        is_complete = machine.steps <= pauses * STEPS_BETWEEN_PAUSES
        return Matches(by_key(goal, rows), machine.steps, is_complete)
