"""Rules before they have types: their relations are any keys, and their constants any values.

A variable is a string that starts with `?`. Anything else is a constant.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from kosumi.base.containers import by_first, reachable

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Computed:
    """A relation that `function` decides. With `gives`, that returns a last column or None."""

    name: str
    function: Callable[..., Any] = field(compare=False)
    gives: str = ""


class Goal(NamedTuple):
    """A relation and its arguments, as the head or a condition of a rule."""

    relation: Any
    arguments: Row
    negated: bool = False

    @property
    def variables(self) -> list[str]:
        return [*filter(is_variable, self.arguments)]

    @property
    def is_computed(self) -> bool:
        return isinstance(self.relation, Computed)

    @property
    def is_plain(self) -> bool:
        """Whether it matches every row of its relation."""
        return not self.negated and len({*self.variables}) == len(self.arguments)

    def needs(self) -> set[str]:
        """The variables that must have a value before it can be run."""
        if not self.is_computed and not self.negated:
            return set()
        gives = self.is_computed and self.relation.gives
        return {*filter(is_variable, self.arguments[: -1 if gives else None])}

    def put(self, values: Mapping[str, Hashable]) -> "Goal":
        return Goal(self.relation, tuple([values.get(a, a) for a in self.arguments]), self.negated)


@dataclass(frozen=True, eq=False)
class Horn:
    """A rule. `origin` records what it was made from, and the solver ignores it."""

    head: Goal
    body: tuple[Goal, ...]
    origin: Any = None

    @cached_property
    def stored(self) -> list[Goal]:
        """The goals of its body that match rows, as opposed to computed ones."""
        return [goal for goal in self.body if not goal.is_computed]


def is_variable(term: object) -> bool:
    return isinstance(term, str) and term[0] == "?"


def picker(columns: Sequence[int]) -> Callable[[Row], Row]:
    """A function that gives these columns of a row, always as a tuple."""
    if len(columns) > 1:
        return itemgetter(*columns)
    return itemgetter(slice(columns[0], columns[0] + 1) if columns else slice(0))


def upstream(rules: Iterable[Horn], wanted: Iterable[Any]) -> set[Any]:
    """The relations that are wanted, and all that they are derived from."""
    reads = by_first((rule.head.relation, goal.relation) for rule in rules for goal in rule.stored)
    return reachable(wanted, lambda relation: reads.get(relation, ()))


def in_order(body: Sequence[Goal]) -> list[Goal]:
    """Each computed goal after those that give its inputs."""
    ordered, pending = [], list(body)
    known: set[str] = set()
    while pending:
        goal = next(a for a in pending if a.needs() <= known)
        pending.remove(goal)
        ordered.append(goal)
        known.update(goal.variables)
    return ordered
