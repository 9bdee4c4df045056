"""What a rule file says, as written. Nothing here has been checked."""

from collections.abc import Container
from dataclasses import field
from typing import Any, TypeAlias

from kosumi.base.errors import Place, value_class

# A number or text as parsed. After checking, any value that a column may hold.
Value: TypeAlias = Any
SYMBOL, NUMBER, UNSIGNED, FLOAT = "symbol", "number", "unsigned", "float"
DEGREE = "degree"
WILDCARD = "_"
QUALIFIERS = (
    *("as_written", "in_order", "eqrel", "inline", "magic", "no_magic", "no_inline"),
    *("btree", "btree_delete", "brie", "overridable", "input", "output", "printsize"),
)


@value_class()
class Variable:
    """`cast` is the type that `as(…)` gives this one use of it."""

    name: str
    place: Place
    cast: "Variable | None" = None


@value_class()
class Constant:
    """`type` is empty for a plain integer until its context decides."""

    value: Value
    type: str
    place: Place


@value_class()
class Call:
    """A functor, an operator or an atom. `[a, b]` is named RECORD, `nil` is NIL with no arguments,
    and `$Leaf(1)` is `$Leaf`. The counter `$` is `autoinc()`.

    Typing fills in `type`, the type of the result, and for `@name` the relation that computes it.
    """

    name: str
    arguments: tuple["Term", ...]
    place: Place
    type: str = ""
    functor: Any = None


@value_class()
class AggregateTerm:
    """`name(parameters) target : { body }`. The user-defined `@@f target : start, { body }` is
    named `@f`, and its start is its one parameter."""

    name: str
    target: "Term | None"
    body: "Term"
    place: Place
    parameters: tuple["Term", ...] = ()


Term = Variable | Constant | Call | AggregateTerm
AND, OR, NOT = ",", ";", "!"
RECORD, NIL, BRANCH = "[]", "nil", "$"
COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
# From the loosest to the tightest. Tighter still are the prefixes, and then `^`.
OPERATORS = ("lor", "lxor", "land", "bor", "bxor", "band", "bshl bshr bshru", "+ -", "* / %")
PREFIXES = ("-", "bnot", "lnot")
AGGREGATES = ("count", "sum", "mean", "min", "max")
# Not Soufflé's, so each is an aggregate only where it can be nothing else.
ADDED_AGGREGATES = ("median", "percentile", "top", "bottom", "join", "stddev", "count_distinct")
KEYWORDS = {
    word for word in (*" ".join(OPERATORS).split(), *PREFIXES, *AGGREGATES) if word.isalpha()
}


@value_class()
class Clause:
    """A rule, or with no body a fact."""

    heads: tuple[Call, ...]
    body: Term | None
    sentence: str


@value_class()
class Subsumption:
    """`dominated <= dominating :- body.`"""

    dominated: Call
    dominating: Call
    body: Term
    sentence: str

    @property
    def heads(self) -> tuple[Call, ...]:
        return self.dominated, self.dominating


@value_class()
class Declaration:
    """A column is a name and a type, whose name keeps the `?` of `float?`. `lattice_columns` are
    the positions of those written `T<>`. `.decl d = debug_delta(r)` has `delta_of`, and no columns.
    """

    names: tuple[Variable, ...]
    columns: tuple[tuple[str, Variable], ...]
    qualifiers: tuple[str, ...]
    choice_domains: tuple[tuple[Variable, ...], ...] = ()
    lattice_columns: tuple[int, ...] = ()
    delta_of: Variable | None = None
    sentence: str = ""


@value_class()
class TypeDeclaration:
    """A subtype, a union, or with one member an alias."""

    name: Variable
    members: tuple[Variable, ...]
    is_subtype: bool


@value_class()
class RecordDeclaration:
    """`.type name = [field: type, …]`, or one branch of an algebraic data type."""

    name: Variable
    fields: tuple[tuple[str, Variable], ...]


@value_class()
class AdtDeclaration:
    """`.type name = Branch {field: type, …} | …`"""

    name: Variable
    branches: tuple[RecordDeclaration, ...]


@value_class()
class LatticeDeclaration:
    """`operators` are keyed by `Bottom`, `Top`, `Lub`, `Glb` or `Leq`, as in `Lub -> @f(_, _)`."""

    name: Variable
    operators: tuple[tuple[str, Term], ...]


@value_class()
class FunctorDeclaration:
    """`types` are the arguments' and then the result's."""

    name: Variable
    types: tuple[Variable, ...]
    is_stateful: bool = False


@value_class()
class Pragma:
    """`place` is the value's, if there is one."""

    key: str
    value: str
    place: Place


@value_class()
class Directive:
    """`.input`, `.output` or `.printsize`, for one relation."""

    kind: str
    relation: str
    place: Place
    options: dict[str, str] = field(default_factory=dict)


@value_class()
class SizeLimit:
    """`.limitsize relation(n=rows)`"""

    relation: Variable
    rows: int


@value_class()
class ComponentType:
    """`name<arguments>`"""

    name: Variable
    arguments: tuple[Variable, ...]


@value_class()
class ComponentStart:
    """`.comp type : bases {`. The statements up to its `ComponentEnd` are its body. No stage after
    `check/components.py` meets either, nor an `Instantiation` or an `Override`."""

    type: ComponentType
    bases: tuple[ComponentType, ...]


@value_class()
class ComponentEnd:
    place: Place


@value_class()
class Instantiation:
    """`.init name = type`"""

    name: Variable
    type: ComponentType


@value_class()
class Override:
    relation: Variable


@value_class()
class QueryPlan:
    """`.plan 0: (2, 1), …`: for each version of the rule above, the order of its atoms."""

    orders: tuple[tuple[int, tuple[int, ...]], ...]
    place: Place


@value_class()
class Once:
    place: Place


@value_class()
class Include:
    path: str
    place: Place


@value_class()
class Import:
    """For an ontology, loading fills in the `others` that are imported under the same name, and
    the `degrees`: each `name.….degree` that the program mentions."""

    path: str
    name: str
    place: Place
    name_place: Place | None = None
    others: tuple["Import", ...] = ()
    degrees: frozenset[str] = frozenset()


AnyTypeDeclaration = TypeDeclaration | RecordDeclaration | AdtDeclaration
AnyDeclaration = Declaration | AnyTypeDeclaration | LatticeDeclaration | FunctorDeclaration
_Structure = ComponentStart | ComponentEnd | Instantiation | Override | Once | Include | Import
Statement = (
    Clause | Subsumption | AnyDeclaration | Pragma | Directive | SizeLimit | QueryPlan | _Structure
)


def parts(term: Term) -> tuple[Term, ...]:
    if isinstance(term, AggregateTerm):
        return (*term.parameters, *filter(None, [term.target]), term.body)
    return term.arguments if isinstance(term, Call) else ()


def terms_of(statement: Statement) -> list[Term]:
    """The arguments of its heads and then its body, or the values of a lattice's operators."""
    if isinstance(statement, LatticeDeclaration):
        return [term for _, term in statement.operators]
    if not isinstance(statement, Clause | Subsumption):
        return []
    arguments = [argument for head in statement.heads for argument in head.arguments]
    return [*arguments, statement.body] if statement.body else arguments


def variables(*terms: Term, in_aggregates: bool = True) -> list[Variable]:
    """Each use of a named variable, from left to right."""
    found = []
    for term in terms:
        if type(term) is Variable:
            if term.name != WILDCARD:
                found.append(term)
        elif type(term) is Call or (in_aggregates and type(term) is AggregateTerm):
            found += variables(*parts(term), in_aggregates=in_aggregates)
    return found


def names(*terms: Term, in_aggregates: bool = True) -> set[str]:
    # Checking a rule calls this some forty times, so it does not go through `variables`.
    found = set()
    for term in terms:
        if type(term) is Variable:
            found.add(term.name)
        elif type(term) is Call or (in_aggregates and type(term) is AggregateTerm):
            found |= names(*parts(term), in_aggregates=in_aggregates)
    found.discard(WILDCARD)
    return found


def is_wildcard(term: Term) -> bool:
    return isinstance(term, Variable) and term.name == WILDCARD


def is_known(term: Term, known: Container[str]) -> bool:
    """Whether it is a constant or one of these variables."""
    return isinstance(term, Constant) or (isinstance(term, Variable) and term.name in known)
