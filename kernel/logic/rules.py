"""Rules in normal form: one head, and a flat list of conditions in no particular order.

An atom's arguments are variables, constants or wildcards, and no term holds an aggregate or a
range. Variables that this form introduces start with `$`; one that is local to an aggregate has
`#` and a number after its written name.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kosumi.kernel.errors import Place
from kosumi.kernel.logic.syntax import Term, Value, Variable, names

Row = tuple[Value, ...]
SAME = "same"  # Equality as keys have it, under which NaN is itself.
HOLDS = "holds"  # The left side is a test such as `match(…)`, and the right side 1 or 0.


@dataclass(frozen=True, eq=False)
class Relation:
    """With `graded`, the last column is a degree and only the greatest for each key is kept.

    A relation with `compute` is not stored but asked: given a batch of values for its first
    `inputs` columns, that returns for each the rows of the other columns. `source` is the fuzzy
    system or variable behind it.
    """

    name: str
    columns: tuple[str, ...]
    types: tuple[str, ...]
    place: Place
    graded: bool = False
    inputs: int = 0
    compute: Callable[[Sequence[Row]], Sequence[Sequence[Row]]] | None = None
    source: Any = None

    @property
    def key_width(self) -> int:
        return len(self.types) - self.graded


@dataclass(frozen=True, eq=False)
class Match:
    relation: Relation
    arguments: tuple[Term, ...]
    place: Place
    negated: bool = False


@dataclass(frozen=True, eq=False)
class Test:
    """A comparison. An equality also binds, when one side is a variable that has no value yet."""

    operator: str
    left: Term
    right: Term
    place: Place


@dataclass(frozen=True, eq=False)
class Fold:
    """An aggregate. `inputs` are the variables that are fixed from outside it.

    With `by_assignment`, rows that differ only under a wildcard count once.
    """

    result: Variable
    name: str
    target: Term | None
    body: tuple["Condition", ...]
    inputs: frozenset[str]
    by_assignment: bool
    place: Place


@dataclass(frozen=True, eq=False)
class Range:
    result: Variable
    arguments: tuple[Term, ...]
    place: Place


Condition = Match | Test | Fold | Range


@dataclass(frozen=True, eq=False)
class Rule:
    relation: Relation
    head: tuple[Term, ...]
    body: tuple[Condition, ...]
    place: Place
    sentence: str = ""
    types: dict[str, str] = field(default_factory=dict)


def mentioned(condition: Condition) -> set[str]:
    """The variables that the condition shares with those around it."""
    match condition:
        case Match():
            return names(*condition.arguments)
        case Test():
            return names(condition.left, condition.right)
        case Fold():
            return {condition.result.name, *condition.inputs}
        case Range():
            return names(condition.result, *condition.arguments)


def nested(body: Sequence[Condition]) -> Iterator[Condition]:
    """The conditions, with those inside aggregates."""
    for condition in body:
        yield condition
        if isinstance(condition, Fold):
            yield from nested(condition.body)


def written_name(variable: str) -> str:
    return variable.partition("#")[0]
