"""What a rule file says, as written. Nothing here has been checked."""

from dataclasses import dataclass, field
from typing import Any

from kosumi.kernel.errors import Place

Value = int | float | str
SYMBOL, NUMBER, UNSIGNED, FLOAT = "symbol", "number", "unsigned", "float"
DEGREE = "degree"
WILDCARD = "_"


@dataclass(frozen=True)
class Variable:
    """`cast` is the type that `as(…)` gives this one use of it."""

    name: str
    place: Place
    cast: "Variable | None" = None


@dataclass(frozen=True)
class Constant:
    """`type` is empty for a plain integer until its context decides."""

    value: Value
    type: str
    place: Place


@dataclass(frozen=True)
class Call:
    """A functor, an operator or an atom.

    Typing fills in `type`, the type of the result, and for `@name` the relation that computes it.
    """

    name: str
    arguments: tuple["Term", ...]
    place: Place
    type: str = ""
    functor: Any = None


@dataclass(frozen=True)
class Aggregate:
    name: str
    target: "Term | None"
    body: "Term"
    place: Place


Term = Variable | Constant | Call | Aggregate
AND, OR, NOT = ",", ";", "!"
COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")


@dataclass(frozen=True)
class Clause:
    """A rule, or with no body a fact."""

    heads: tuple[Call, ...]
    body: Term | None
    sentence: str


@dataclass(frozen=True)
class Declaration:
    names: tuple[Variable, ...]
    columns: tuple[tuple[str, Variable], ...]
    qualifiers: tuple[str, ...]


@dataclass(frozen=True)
class TypeDeclaration:
    name: Variable
    members: tuple[Variable, ...]
    is_subtype: bool


@dataclass(frozen=True)
class FunctorDeclaration:
    """`types` are the arguments' and then the result's."""

    name: Variable
    types: tuple[Variable, ...]


@dataclass(frozen=True)
class Pragma:
    key: str
    value: str


@dataclass(frozen=True)
class Directive:
    """`.input`, `.output` or `.printsize`, for one relation."""

    kind: str
    relation: str
    place: Place
    options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Include:
    path: str
    place: Place


@dataclass(frozen=True)
class Import:
    path: str
    name: str
    place: Place


Statement = (
    Clause
    | Declaration
    | TypeDeclaration
    | FunctorDeclaration
    | Pragma
    | Directive
    | Include
    | Import
)


def parts(term: Term) -> tuple[Term, ...]:
    if isinstance(term, Aggregate):
        return (term.target, term.body) if term.target else (term.body,)
    return term.arguments if isinstance(term, Call) else ()


def variables(*terms: Term, in_aggregates: bool = True) -> list[Variable]:
    """Each use of a named variable, from left to right."""
    found = []
    for term in terms:
        if isinstance(term, Variable) and term.name != WILDCARD:
            found.append(term)
        elif in_aggregates or not isinstance(term, Aggregate):
            found += variables(*parts(term), in_aggregates=in_aggregates)
    return found


def names(*terms: Term, in_aggregates: bool = True) -> set[str]:
    return {variable.name for variable in variables(*terms, in_aggregates=in_aggregates)}


def is_wildcard(term: Term) -> bool:
    return isinstance(term, Variable) and term.name == WILDCARD
