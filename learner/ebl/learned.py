"""A learned rule, with where it came from and what it is worth."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from kosumi.kernel.inspect.rules import Rule, greatest_degree
from kosumi.kernel.inspect.text import format_rules
from kosumi.learner.ebl.derivation import Derivation
from kosumi.learner.ebl.printing import Printer
from kosumi.learner.ebl.simplifying import with_wildcards
from kosumi.learner.ebl.subsumption import RuleShape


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
    facts: float = 0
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
        return greatest_degree(self.rule)

    @cached_property
    def shape(self) -> RuleShape:
        return RuleShape(with_wildcards(replace(self.rule, sentence="")))
