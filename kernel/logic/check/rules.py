"""Rules in normal form: one head, and a flat list of conditions in no particular order.

An atom's arguments are variables, constants or wildcards, and no term holds an aggregate or a
range. Variables that this form introduces start with `$`; one that is local to an aggregate has
`#` and a number after its written name.

A *constructor* is a call that makes a record, a branch, with `SOME` a `T?` that is not missing, or
with `CAST` the same word under another type. On the right of an equality, with arguments as plain
as an atom's, it takes the left side apart if that is known first.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeGuard

from kosumi.base.errors import Place
from kosumi.kernel.logic.check.column_types import DURATION, TIME
from kosumi.kernel.logic.syntax.tree import (
    BRANCH,
    RECORD,
    Call,
    Constant,
    Term,
    Value,
    Variable,
    names,
)

Row = tuple[Value, ...]
SAME = "same"  # Equality as keys have it, under which NaN is itself.
HOLDS = "holds"  # The left side is a test such as `match(…)`, and the right side 1 or 0.
SOME, CAST = "(some)", "(as)"
AS_WRITTEN, IN_ORDER, INLINE = "as_written", "in_order", "inline"


@dataclass(frozen=True, eq=False)
class Relation:
    """With `graded`, the last column is a degree and only the greatest for each key is kept.

    A relation with `compute` is not stored but asked: given a batch of values for its first
    `inputs` columns, that gives for each the rows of the other columns. If it gives them as an
    iterator, the run's limits are checked after each. `source` is the fuzzy system or variable
    behind it.

    Each of the `choice_domains` is a set of columns on which no two rows agree. A recursion stops
    once the relation has `size_limit` rows. `lattice_columns` are those declared with `<>`.
    One that `keeps` the "min", "max" or "last" of its last `kept_width` columns has one row a key.
    """

    name: str
    columns: tuple[str, ...]
    types: tuple[str, ...]
    place: Place
    graded: bool = False
    inputs: int = 0
    compute: Callable[[Sequence[Row]], Iterable[Sequence[Row]]] | None = None
    source: Any = None
    declared_types: tuple[str, ...] = ()
    qualifiers: frozenset[str] = frozenset()
    choice_domains: tuple[tuple[int, ...], ...] = ()
    size_limit: int | None = None
    lattice_columns: tuple[int, ...] = ()
    keeps: str = ""
    kept_width: int = 0

    @property
    def key_width(self) -> int:
        return len(self.types) - (self.graded or self.kept_width)

    def helper(self, purpose: str, columns: Iterable[int]) -> "Relation":
        """A plain relation, unknown to the program's author, with some of these columns."""
        picked = list(columns)
        names, types = (tuple(each[c] for c in picked) for each in (self.columns, self.types))
        return Relation(f"{self.name} ({purpose})", names, types, self.place)


@dataclass(frozen=True, eq=False)
class Atom:
    """An atom. `round` is a variable that gets the round in which the row was derived."""

    relation: Relation
    arguments: tuple[Term, ...]
    place: Place
    negated: bool = False
    round: Variable | None = None


@dataclass(frozen=True, eq=False)
class Test:
    """A comparison. An equality also binds, when one side is a variable that has no value yet.

    So that it does not matter which is known first, NaN equals itself beside such a variable,
    unless the equality `only_checks` one that gets its value elsewhere.
    """

    operator: str
    left: Term
    right: Term
    place: Place
    only_checks: bool = False

    @property
    def compares_as_keys(self) -> bool:
        has_variable = isinstance(self.left, Variable) or isinstance(self.right, Variable)
        may_bind = self.operator == "=" and has_variable and not self.only_checks
        return may_bind or self.operator == SAME


@dataclass(frozen=True, eq=False)
class Aggregate:
    """An aggregate. `inputs` are the variables that are fixed from outside it.

    With `by_assignment`, rows that differ only under a wildcard count once. `parameters` are
    such as the 90 of `percentile(90)`, and use no variables but the inputs. The user's aggregate
    `@f` folds the values with its `functor`.
    """

    result: Variable
    name: str
    target: Term | None
    body: tuple["Condition", ...]
    inputs: frozenset[str]
    by_assignment: bool
    place: Place
    parameters: tuple[Term, ...] = ()
    functor: Relation | None = None


@dataclass(frozen=True, eq=False)
class Range:
    result: Variable
    arguments: tuple[Term, ...]
    place: Place


Condition = Atom | Test | Aggregate | Range


@dataclass(frozen=True, eq=False)
class Rule:
    """`lead` is an atom of the body that a plan must start from.

    A rule that `subsumes` concludes nothing. Its head and its first condition are the row that is
    to go, and its second condition is the row that beats it.
    """

    relation: Relation
    head: tuple[Term, ...]
    body: tuple[Condition, ...]
    place: Place
    sentence: str = ""
    types: dict[str, str] = field(default_factory=dict)
    lead: Atom | None = None
    subsumes: bool = False


def is_constructor(term: Term) -> TypeGuard[Call]:
    return isinstance(term, Call) and (term.name in (RECORD, SOME, CAST) or term.name[0] == BRANCH)


def is_call(term: Term, name: str) -> TypeGuard[Call]:
    return isinstance(term, Call) and term.name == name


def is_sum_of_times(term: Term) -> TypeGuard[Call]:
    return isinstance(term, Call) and term.name in ("+", "-") and term.type in (TIME, DURATION)


def mentioned(condition: Condition) -> set[str]:
    """The variables that the condition shares with those around it."""
    match condition:
        case Atom():
            return names(*condition.arguments, *filter(None, [condition.round]))
        case Test():
            return names(condition.left, condition.right)
        case Aggregate():
            return {condition.result.name, *condition.inputs}
        case Range():
            return names(condition.result, *condition.arguments)


def column_of(variable: str, atom: Atom) -> int:
    return next(c for c, term in enumerate(atom.arguments) if variable in names(term))


def with_terms(c: Condition, change: Callable[[Term], Term]) -> Condition:
    """`change` must give a variable for a result, and a plain term for an atom's argument."""
    if isinstance(c, Atom):
        return Atom(c.relation, tuple(map(change, c.arguments)), c.place, c.negated)
    if isinstance(c, Test):
        return Test(c.operator, change(c.left), change(c.right), c.place, c.only_checks)
    result = change(c.result)
    assert isinstance(result, Variable)
    if isinstance(c, Range):
        return Range(result, tuple(map(change, c.arguments)), c.place)
    return replace(
        c,
        result=result,
        target=c.target and change(c.target),
        parameters=tuple(map(change, c.parameters)),
        body=tuple(with_terms(inner, change) for inner in c.body),
        inputs=frozenset(names(*(change(Variable(name, c.place)) for name in c.inputs))),
    )


def nested(body: Sequence[Condition]) -> Iterator[Condition]:
    """The conditions, with those inside aggregates."""
    for condition in body:
        yield condition
        if isinstance(condition, Aggregate):
            yield from nested(condition.body)


def terms_in(rule: Rule) -> list[Term]:
    """Every term of the body and of the head, and then their parts."""
    found = [term for c in nested(rule.body) for term in terms_of(c)] + [*rule.head]
    for term in found:
        if type(term) is Call:
            found += term.arguments
    return found


def terms_of(c: Condition) -> tuple[Term, ...]:
    """Those of the condition itself, and not of an aggregate's body."""
    if isinstance(c, Atom):
        return c.arguments
    if isinstance(c, Test):
        return c.left, c.right
    if isinstance(c, Range):
        return c.result, *c.arguments
    return c.result, *c.parameters, *filter(None, [c.target])


def atoms(body: Sequence[Condition]) -> list[Atom]:
    """Every atom, negated or inside an aggregate too."""
    return [condition for condition in nested(body) if isinstance(condition, Atom)]


def joined(body: Sequence[Condition]) -> list[Atom]:
    """The atoms whose stored rows the body is a join of."""
    return [c for c in body if isinstance(c, Atom) and not c.negated and not c.relation.compute]


def results(body: Iterable[Condition]) -> set[str]:
    """The variables that hold the value of an aggregate or a range."""
    return {c.result.name for c in body if isinstance(c, Aggregate | Range)}


def is_alias(c: Condition) -> TypeGuard[Test]:
    """Whether it equates two variables."""
    if not (isinstance(c, Test) and c.operator in ("=", SAME)):
        return False
    return isinstance(c.left, Variable) and isinstance(c.right, Variable)


def with_aliases(variables: Iterable[str], body: Sequence[Condition]) -> set[str]:
    """The variables, and those that the body equates with one of them."""
    found = set(variables)
    pairs = [mentioned(c) for c in body if is_alias(c)]
    while more := [pair for pair in pairs if len(pair & found) == 1 < len(pair)]:
        found = found.union(*more)
    return found


def looked_up(body: Sequence[Condition], also: Iterable[str] = ()) -> set[str]:
    """The variables whose value, if known, spares a search: those of joined atoms, and `also`."""
    return with_aliases(set(also).union(*map(mentioned, joined(body))), body)


def type_of(term: Term, types: Mapping[str, str]) -> str:
    """Of a term in a typed rule, whose variables have these types."""
    if isinstance(term, Variable):
        return types[term.name]
    assert isinstance(term, Constant | Call)
    return term.type


def written_name(variable: str) -> str:
    return variable.partition("#")[0]
