"""A fuzzy system as plain data. Operators and shapes have the names of `names.py`.

`labels` are attributes with no effect on results, such as `scale`, kept for saving.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kosumi.base.errors import Place

FUZZY, TSK, TSUKAMOTO, AGGREGATED, CLOUD = "fuzzy", "tsk", "tsukamoto", "aggregated", "cloud"
MAMDANI, ANYA = "mamdani", "anYa"
POINT_SET, JUNCTION = "pointSet", "junction"


@dataclass(frozen=True)
class Junction:
    """Two degrees joined by a norm. In a circular definition only the clauses' terms count."""

    is_and: bool
    norm: str
    left: "Junction | Clause"
    right: "Junction | Clause"

    def clauses(self) -> Iterator["Clause"]:
        for side in (self.left, self.right):
            yield from side.clauses() if isinstance(side, Junction) else [side]


@dataclass(frozen=True, eq=False)
class Term:
    """`shape` is a shape's name, a custom name, JUNCTION, TSK or CLOUD.

    `parameters` are the shape's; a point set's x and y in turn, sorted by x; a TSK term's constant
    and then its coefficients; or a cloud's data. A custom shape has `texts` instead.
    """

    name: str
    shape: str
    parameters: tuple[float, ...]
    place: Place
    complement: bool = False
    interpolation: str = "linear"
    spline_degree: int = 3
    junction: Junction | None = None
    texts: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Variable:
    """One with no domain runs from -inf to inf. For TSK and Tsukamoto, `defuzzifier` is WA."""

    name: str
    kind: str
    low: float
    high: float
    terms: tuple[Term, ...]
    is_output: bool
    accumulation: str
    defuzzifier: str
    default: float
    place: Place
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Clause:
    variable: Variable
    term: Term
    hedge: str = ""

    def __str__(self) -> str:
        if self.variable.kind == CLOUD:
            return f"{self.variable.name} is like its data"
        return " ".join(filter(None, (self.variable.name, "is", self.hedge, self.term.name)))


@dataclass(frozen=True, eq=False)
class FuzzyRule:
    """`norm` joins the conditions."""

    name: str
    conditions: tuple[Clause, ...]
    is_and: bool
    norm: str
    weight: float
    then: tuple[Clause, ...]
    otherwise: tuple[Clause, ...]
    place: Place
    labels: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        conditions = (" and " if self.is_and else " or ").join(map(str, self.conditions))
        text = f"if {conditions} then {' and '.join(map(str, self.then))}"
        return text + (f" else {' and '.join(map(str, self.otherwise))}" if self.otherwise else "")


@dataclass(frozen=True, eq=False)
class RuleBase:
    name: str
    kind: str
    activation: str
    rules: tuple[FuzzyRule, ...]
    place: Place
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    variables: tuple[Variable, ...]
    rule_bases: tuple[RuleBase, ...]
    place: Place
    labels: Mapping[str, str] = field(default_factory=dict)
    knowledge_labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Variable]:
        return [v for v in self.variables if not v.is_output and v.kind != AGGREGATED]

    @property
    def outputs(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.is_output]

    @property
    def rules(self) -> list[FuzzyRule]:
        return [rule for base in self.rule_bases for rule in base.rules]
