"""A fuzzy system as plain data. Operators and shapes have the names of `names.py`."""

from dataclasses import dataclass

from kosumi.kernel.errors import Place


@dataclass(frozen=True, eq=False)
class Term:
    """`parameters` are the shape's, or for a point set x and y in turn, sorted by x."""

    name: str
    shape: str
    parameters: tuple[float, ...]
    complement: bool
    place: Place


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    low: float
    high: float
    terms: tuple[Term, ...]
    is_output: bool
    accumulation: str
    defuzzifier: str
    default: float
    place: Place


@dataclass(frozen=True)
class Clause:
    variable: Variable
    term: Term
    hedge: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.variable.name, "is", self.hedge, self.term.name)))


@dataclass(frozen=True, eq=False)
class FuzzyRule:
    """`connective` is the t-norm or t-conorm that joins the conditions."""

    name: str
    conditions: tuple[Clause, ...]
    connective: str
    weight: float
    then: tuple[Clause, ...]
    otherwise: tuple[Clause, ...]
    place: Place


@dataclass(frozen=True, eq=False)
class RuleBase:
    activation: str
    rules: tuple[FuzzyRule, ...]


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    variables: tuple[Variable, ...]
    rule_bases: tuple[RuleBase, ...]
    place: Place

    @property
    def inputs(self) -> list[Variable]:
        return [variable for variable in self.variables if not variable.is_output]

    @property
    def outputs(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.is_output]

    @property
    def rules(self) -> list[FuzzyRule]:
        return [rule for base in self.rule_bases for rule in base.rules]
