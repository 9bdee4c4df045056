"""The background's rows as small integers with an index on each column, and what types allow.

A *sort* is a set of columns that may be joined: their declared types agree and they share values.
Each value of a sort has a code, and a sort's codes are consecutive and in the values' order.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.kernel.inspect.rules import DURATION, TIME, Compound, Relation, Row, present
from kosumi.kernel.inspect.text import FLOAT, NUMBER, SYMBOL, UNSIGNED
from kosumi.learner.induction.joins import GAP, UNORDERED

GOAL = 0  # The number of the goal's extension, which holds the rows labelled true.
WIDE = 5  # A relation of this many columns is taken for a table of attributes.
_INTEGERS = (NUMBER, UNSIGNED)
_ORDERED = (*_INTEGERS, FLOAT, TIME, DURATION)


@dataclass(eq=False)
class Sort:
    primitive: str
    types: set[str]
    values: set[Any]
    is_joinable: bool
    first: int = 0
    codes: dict[Any, int] = field(default_factory=dict)

    @property
    def has_gaps(self) -> bool:
        return None in self.values and not isinstance(self.primitive, Compound)


class Role(NamedTuple):
    """What a variable may be used for, by the column that gave it its value."""

    sort: Sort
    type: str
    is_identifier: bool

    @property
    def is_ordered(self) -> bool:
        return self.sort.primitive in _ORDERED

    @property
    def takes_constants(self) -> bool:
        return self.sort.primitive in (SYMBOL, *_INTEGERS)


@dataclass(eq=False)
class Extension:
    """A relation's rows. One that `is_written` has the matches of one of the goal's own rules.

    For each column, `fan_outs` has how many rows a typical row shares its value with, and `bases`
    where its index starts.
    """

    relation: Relation
    rows: Sequence[Row]
    is_written: bool = False
    roles: list[Role] = field(default_factory=list)
    cells: Array = field(default_factory=lambda: np.empty(0))
    fan_outs: list[float] = field(default_factory=list)
    bases: list[int] = field(default_factory=list)


class Background:
    """The first extension is the goal's. `labelled` are all rows with a label, true or false.

    `index` is as `joins` reads it. `values` is by code, and `is_known` says that some relation
    has the value, so that a rule can range over it.
    """

    def __init__(
        self,
        extensions: Sequence[Extension],
        labelled: Sequence[Row],
        are_related: Callable[[str, str], bool],
    ) -> None:
        self.extensions = extensions
        self.goal = extensions[GOAL]
        self.given = [e for e in extensions[1:] if not e.is_written]
        self.values: list[Any] = []
        sorts = self._find_sorts(labelled, are_related)
        for sort in sorts:
            plain = [value for value in sort.values if _is_plain(value)]
            ordered = sorted(plain, key=None if sort.primitive in (SYMBOL, *_ORDERED) else repr)
            ordered = [*sort.values.difference(plain), *ordered]
            sort.first, sort.codes = len(self.values), _numbered(ordered, len(self.values))
            self.values += ordered
        self.is_known = np.zeros(len(self.values), bool)
        self.index = np.concatenate(
            [_ranks(sorts, len(self.values)), *self._index()], dtype=np.int32
        )
        self.width = max(len(extension.roles) for extension in extensions)

    def encode(self, rows: Sequence[Row], roles: Sequence[Role]) -> Array:
        """codes[column, row], with -1 for a value that the column's sort lacks."""
        codes = np.empty((len(roles), len(rows)), np.int32)
        for c, column in enumerate(zip(*rows, strict=True)):
            codes[c] = [*map(roles[c].sort.codes.get, column, itertools.repeat(-1))]
        return codes

    def _find_sorts(
        self, labelled: Sequence[Row], are_related: Callable[[str, str], bool]
    ) -> list[Sort]:
        keys = {
            name
            for r in (extension.relation for extension in self.given)
            if r.types[0] in _INTEGERS and (len(set(r.declared_types)) > 1 or len(r.types) > 2)
            for name in (r.columns[0], r.declared_types[0])
        }.difference(_INTEGERS)
        members: dict[Sort, list[tuple[Extension, int]]] = {}
        for extension in self.extensions:
            relation = extension.relation
            rows = labelled if extension is self.goal else extension.rows
            for c, type_ in enumerate(relation.declared_types):
                type_ = type_.removesuffix("?")
                is_key = bool({relation.columns[c], type_} & keys) or _is_named_id(relation, c)
                is_head = (extension is self.goal or extension.is_written) and c < self._arity
                primitive = present(relation.types[c])
                is_amount = type_ in _INTEGERS and len(relation.types) >= WIDE and not is_key
                is_joinable = is_head or not (is_amount or primitive == FLOAT)
                own = Sort(primitive, {type_}, {row[c] for row in rows}, is_joinable)
                members[own] = [(extension, c)]
                extension.roles.append(Role(own, type_, is_key))
                for other in [sort for sort in members if sort is not own]:
                    is_same = is_head and (self.goal, c) in members[other]
                    if is_same or _can_join(own, other, are_related):
                        small, large = sorted((own, other), key=lambda sort: len(sort.values))
                        large.values |= small.values
                        large.types |= small.types
                        large.is_joinable = True
                        members[large] += members.pop(small)
                        own = large
        for sort, columns in members.items():
            for extension, c in columns:
                extension.roles[c] = extension.roles[c]._replace(sort=sort)
        return list(members)

    @property
    def _arity(self) -> int:
        return len(self.goal.relation.types)

    def _index(self) -> Iterator[Array]:
        """For each joinable column, where each code starts, and the rows sorted by it."""
        size = len(self.values)
        for extension in self.extensions:
            extension.cells = codes = self.encode(extension.rows, extension.roles)
            self.is_known[codes] |= extension in self.given
            for column, (sort, *_) in zip(codes, extension.roles, strict=True):
                counts = np.bincount(column - sort.first, minlength=len(sort.codes))
                extension.fan_outs.append(float(counts @ counts) / max(len(column), 1))
                extension.bases.append(size - sort.first)
                if sort.is_joinable:
                    yield size + len(counts) + 1 + len(codes) * np.append(0, np.cumsum(counts))
                    yield codes.T[np.argsort(column, kind="stable")].ravel()
                    size += len(counts) + 1 + codes.size


def _is_named_id(relation: Relation, column: int) -> bool:
    names = (relation.columns[column], relation.declared_types[column])
    return any(name.lower() == "id" or name.endswith(("_id", "Id", "ID")) for name in names)


def _can_join(a: Sort, b: Sort, are_related: Callable[[str, str], bool]) -> bool:
    """A float joins only a column of the goal, which is the only joinable float."""
    is_float = a.primitive == FLOAT
    is_wanted = a.is_joinable or b.is_joinable if is_float else a.is_joinable and b.is_joinable
    return (
        is_wanted
        and a.primitive == b.primitive
        and any(itertools.starmap(are_related, itertools.product(a.types, b.types)))
        and any(_is_plain(value) for value in a.values & b.values)
    )


def _is_plain(value: object) -> bool:
    """Neither missing nor NaN."""
    return value is not None and value == value


def _numbered(values: Iterable[Any], first: int = 0) -> dict[Any, int]:
    return dict(zip(values, itertools.count(first)))


def _ranks(sorts: Sequence[Sort], size: int) -> Array:
    """Numbers in the order of the values, across sorts."""
    ranks = np.full(size, UNORDERED, np.int32)
    for primitive in _ORDERED:
        own = [sort for sort in sorts if sort.primitive == primitive]
        order = _numbered(sorted({v for sort in own for v in sort.values if _is_plain(v)}))
        for sort in own:
            ranks[sort.first : sort.first + len(sort.codes)] = [
                order.get(v, UNORDERED) for v in sort.codes
            ]
    ranks[[sort.codes[None] for sort in sorts if sort.has_gaps]] = GAP
    return ranks
