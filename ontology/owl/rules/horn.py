"""Untyped rules, and joins over Python sets. Imports nothing compiled, and knows nothing of OWL.

A variable is a string that starts with `?`. Anything else is a constant.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

Row = tuple[Any, ...]
Index = Mapping[Row, Sequence[Row]]


@dataclass(frozen=True)
class Computed:
    """A relation that `function` decides. With `gives`, that returns a last column or None."""

    name: str
    function: Callable[..., Any] = field(compare=False)
    gives: str = ""


class Atom(NamedTuple):
    relation: Any
    arguments: Row
    negated: bool = False

    @property
    def variables(self) -> list[str]:
        return [*filter(is_variable, self.arguments)]

    @property
    def is_computed(self) -> bool:
        return isinstance(self.relation, Computed)

    def needs(self) -> set[str]:
        """The variables that must have a value before it can be run."""
        if not self.is_computed and not self.negated:
            return set()
        gives = self.is_computed and self.relation.gives
        return {*filter(is_variable, self.arguments[: -1 if gives else None])}

    def put(self, values: Mapping[str, Hashable]) -> "Atom":
        return Atom(self.relation, tuple([values.get(a, a) for a in self.arguments]), self.negated)


class Horn(NamedTuple):
    """`origin` is for whoever made the rule."""

    head: Atom
    body: tuple[Atom, ...]
    origin: Any = None


def is_variable(term: object) -> bool:
    return isinstance(term, str) and term[0] == "?"


def picker(columns: Sequence[int]) -> Callable[[Row], Row]:
    if len(columns) > 1:
        return itemgetter(*columns)
    return itemgetter(slice(columns[0], columns[0] + 1) if columns else slice(0))


def index_of(rows: Iterable[Row], columns: Sequence[int]) -> dict[Row, list[Row]]:
    index: dict[Row, list[Row]] = {}
    key = picker(columns)
    for row in rows:
        index.setdefault(key(row), []).append(row)
    return index


class Bindings:
    """The ways in which some atoms hold: a row for each. Constants have columns too."""

    def __init__(self, terms: Sequence[Any] = (), rows: Iterable[Row] = ((),)) -> None:
        self.terms, self.rows = list(terms), list(rows)

    def known(self, atom: Atom) -> tuple[int, ...]:
        """The atom's columns that have a value."""
        return tuple(
            i for i, a in enumerate(atom.arguments) if not is_variable(a) or a in self.terms
        )

    def project(self, terms: Sequence[Any]) -> list[Row]:
        return [*map(self._picker(terms), self.rows)]

    def join(self, atom: Atom, index: Index) -> None:
        """`index` has the atom's rows by its `known` columns."""
        key = self._picker([atom.arguments[i] for i in self.known(atom)])
        if atom.negated:
            self.rows = [row for row in self.rows if key(row) not in index]
            return
        new = [v for v in dict.fromkeys(atom.variables) if v not in self.terms]
        if not new:
            self.rows = [row for row in self.rows if key(row) in index]
            return
        if len(new) < len(atom.arguments) - len(self.known(atom)):  # As in p(x, x).
            firsts = picker([atom.arguments.index(a) for a in atom.arguments])
            index = {k: [r for r in rows if firsts(r) == r] for k, rows in index.items()}
        rest, get = picker([atom.arguments.index(v) for v in new]), index.get
        self.rows = [row + rest(found) for row in self.rows for found in get(key(row), ())]
        self.terms += new

    def compute(self, atom: Atom) -> None:
        function, gives = atom.relation.function, atom.relation.gives
        inputs = set(self.project(atom.arguments[: -1 if gives else None]))
        if gives:
            rows = [(*key, value) for key in inputs if (value := function(*key)) is not None]
        else:
            rows = [key for key in inputs if function(*key)]
        self.join(atom, index_of(rows, self.known(atom)))

    def _picker(self, terms: Sequence[Any]) -> Callable[[Row], Row]:
        if constants := tuple(t for t in dict.fromkeys(terms) if t not in self.terms):
            self.terms += constants
            self.rows = [row + constants for row in self.rows]
        return picker([self.terms.index(term) for term in terms])


def upstream(rules: Iterable[Horn], wanted: Iterable[Any]) -> set[Any]:
    """The relations that are wanted, and all that they are derived from."""
    reads: dict[Any, list[Any]] = {}
    for rule in rules:
        reads.setdefault(rule.head.relation, []).extend(atom.relation for atom in rule.body)
    found = set(wanted)
    pending = list(found)
    while pending:
        new = set(reads.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found
