"""What every reader is asked for, and what it gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.jit import Array
from kosumi.kernel.logic.check.column_types import Compound, Nullable, present
from kosumi.kernel.logic.syntax.tree import FLOAT
from kosumi.kernel.logic.vm.symbols import Symbols

ROWS_IN_A_BLOCK = 2**17
Refusal = Callable[[int, str, str], KosumiError]  # Of a cell, by its row, a cause and a hint.


class Column(NamedTuple):
    """What a reader wants of one column. A row of text may end before an `optional` one.

    `heading`, `dates` and `zone` are as the options of `.input` give them. `symbols` are the
    run's own, which a reader may add to where they need no composing.
    """

    name: str
    type: str = FLOAT
    is_degree: bool = False
    is_finite: bool = False
    optional: bool = False
    heading: str = ""
    dates: str = ""
    zone: str = ""
    symbols: Symbols | None = None

    @property
    def has_gaps(self) -> bool:
        return isinstance(self.type, Nullable)

    @property
    def plain_type(self) -> str:
        return present(self.type)

    def empty(self, shown: str = "empty") -> tuple[str, str]:
        """The cause and the hint for a cell with no value."""
        hint = f"if it may be missing, declare it as {self.name}: {self.type}?"
        cannot_be_missing = self.is_finite or self.is_degree or isinstance(self.type, Compound)
        return f"{self.name} is {shown}", "" if cannot_be_missing else hint

    def misfit(self, value: object) -> str:
        needed = "degree from 0 to 1" if self.is_degree else "number" if self.is_finite else ""
        return f"'{self.name}' needs a {needed or self.plain_type}, not {value!r:.60}"


class Coded(Sequence[Any]):
    """A column as places in a list of its distinct values, with -1 in its gaps.

    The blocks of one table may share the list, which then only grows. `added` is the place of the
    first that this block may have added.
    """

    def __init__(self, distinct: Sequence[Any], codes: Array, added: int = 0) -> None:
        self.distinct, self.codes, self.added = distinct, codes, added

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: Any) -> Any:
        return self.distinct[code] if (code := self.codes[row]) >= 0 else None

    def __iter__(self) -> Iterator[Any]:
        distinct = self.distinct
        distinct = distinct.decoded() if isinstance(distinct, Symbols) else distinct
        return (distinct[code] if code >= 0 else None for code in self.codes.tolist())


class Block(NamedTuple):
    """Some rows of a table: each wanted column's cells, and each row's line or number.

    `refusal(row, column, cause, hint)` makes the error that points at a cell. A column with gaps
    is a masked array, or has None in them.
    """

    cells: list[Any]
    lines: Sequence[int]
    refusal: Callable[[int, int, str, str], KosumiError]

    def refusal_in(self, column: int) -> Refusal:
        return lambda row, cause, hint: self.refusal(row, column, cause, hint)


class OpenTable(NamedTuple):
    """A table whose header has been found. Its blocks can be read once."""

    header: Sequence[str]
    blocks: Callable[[], Iterable[Block]]
    header_line: int = 0


def numbered(cells: list[Any], count: int, place: Place, done: int = 0) -> Block:
    """Rows that have no lines, after `done` others."""

    def refusal(row: int, _: int, cause: str, hint: str) -> KosumiError:
        return error(Code.BAD_CELL, place, f"row {done + row + 1}: {cause}", hint)

    return Block(cells, range(done + 1, done + count + 1), refusal)
