"""The types of stored values beyond the four primitives, and the Python values that they have.

A type is a string everywhere. One with a structure is a string that carries it.

    time        an aware `datetime` in UTC      a record            a tuple, or None for nil
    duration    a `timedelta`                   a data type's value a `Branch`
    T?          T's value, or None

Where None could also mean "any value", in rules and proofs, `NIL` and `MISSING` stand for it.
"""

from collections.abc import Generator, Sequence
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from kosumi.kernel.logic.syntax.tree import RECORD

TIME, DURATION = "time", "duration"
MOST_BRANCHES = 2**16
DEEPEST = 100_000  # Python hashes a tuple on the C stack.


class Absent(Enum):
    NIL = "nil"
    MISSING = "missing"

    def __str__(self) -> str:
        return self.value


NIL, MISSING = Absent


class Branch(tuple[Any, ...]):
    """A value of an algebraic data type: the name of its branch, and then its fields."""

    __slots__ = ()


class Constructor(NamedTuple):
    """A record type's fields, or a branch's. `name` is that of the call that makes one: `[]` or
    `$Leaf`. `tag` numbers the branches in alphabetical order."""

    name: str
    tag: int
    fields: tuple[str, ...]
    types: tuple[str, ...]
    declared_types: tuple[str, ...] = ()


class Compound(str):
    """A record type or an algebraic data type. No other type equals it, whatever its name."""

    def __init__(self, _name: str) -> None:
        self.constructors: dict[str, Constructor] = {}

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    __hash__ = object.__hash__

    @property
    def is_record(self) -> bool:
        return RECORD in self.constructors

    @cached_property
    def by_tag(self) -> dict[int, Constructor]:
        return {constructor.tag: constructor for constructor in self.constructors.values()}

    def take_apart(self, value: tuple[Any, ...]) -> tuple[Constructor, tuple[Any, ...]]:
        """The constructor of a value of this type, and its fields."""
        if self.is_record:
            return self.constructors[RECORD], value
        return self.constructors[f"${value[0]}"], value[1:]


class Nullable(str):
    """`T?`: a value of the type `present`, or a missing one."""

    present: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Nullable) and self.present == other.present

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def nullable(type_: str) -> Nullable:
    made = Nullable(f"{present(type_)}?")
    made.present = present(type_)
    return made


def present(type_: str) -> str:
    """The type without its `?`."""
    return type_.present if isinstance(type_, Nullable) else type_


def constructed(constructor: Constructor, fields: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(fields) if constructor.name == RECORD else Branch((constructor.name[1:], *fields))


Nested = Generator["Nested", Any, Any]


def unwound(call: Nested) -> Any:
    """Runs a recursion in which `yield f(x)` is a call. A list is nested as deep as it is long."""
    calls, result = [call], None
    while calls:
        try:
            calls.append(calls[-1].send(result))
            result = None
        except StopIteration as finished:
            calls.pop()
            result = finished.value
        if len(calls) > DEEPEST + 1:
            raise ValueError(f"a record is nested deeper than the limit of {DEEPEST:,}")
    return result
