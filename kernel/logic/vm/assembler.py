"""Writing the executor's instructions, lists and registers. Knows nothing of a rule's parts."""

from bisect import bisect_right
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.jit import Array
from kosumi.base.native import address
from kosumi.kernel.logic.check.rules import Relation, Rule
from kosumi.kernel.logic.syntax.tree import NUMBER, Value
from kosumi.kernel.logic.vm import arithmetic, hashing, ordered_runs
from kosumi.kernel.logic.vm import executor as x
from kosumi.kernel.logic.vm.cursors import CURRENT_ROW, CURSOR_FIELDS
from kosumi.kernel.logic.vm.sorting import ORDER, WHOLE, Sorting
from kosumi.kernel.logic.vm.stretches import ColumnSummary


@dataclass(eq=False)
class Label:
    pc: int = -1


class TableSpec(NamedTuple):
    """A table that code uses: a relation's rows, the keys asked of it, or an aggregate's values.

    Of the values past a key, it `keeps` the "min", the "max" or the "last", as values of `kind`.
    """

    owner: Hashable
    width: int
    key_width: int
    is_asked: bool = False
    keeps: str = "last"
    kind: int = arithmetic.FLOAT_KIND

    @classmethod
    def of(cls, relation: Relation) -> "TableSpec":
        spec = cls(relation, len(relation.types), relation.key_width)
        keeps = "max" if relation.graded else relation.keeps or "last"
        if keeps == "last":
            return spec
        return spec._replace(keeps=keeps, kind=arithmetic.KINDS[relation.types[-1]])

    @classmethod
    def asked_of(cls, relation: Relation) -> "TableSpec":
        return cls(relation, relation.inputs, relation.inputs, is_asked=True)


class Link(NamedTuple):
    """The address of a table, or with `columns` of an index on them."""

    table: TableSpec
    columns: tuple[int, ...] | None = None
    primary: bool = False


class Site(NamedTuple):
    """The rule that an instruction comes from, and the registers of the variables bound there."""

    rule: Rule
    variables: dict[str, int]


class Sieve(NamedTuple):
    """A column of this kind must compare so with the register `bound`."""

    column: int
    kind: int
    operator: str
    bound: int

    @property
    def summary(self) -> ColumnSummary:
        extreme = arithmetic.MAX if ">" in self.operator else arithmetic.MIN
        return ColumnSummary(self.column, extreme, self.kind)

    @property
    def operands(self) -> tuple[int, int]:
        return arithmetic.ACCEPTED_ORDERS[self.operator], self.bound


Operand = int | Label | Sequence[int]
Addends = Sequence[tuple[int, int]]  # Signs and registers.


@dataclass(eq=False)
class Pass:
    """The instructions at `places` emit rows for the table. About so many `steps` went to them."""

    places: range
    table: TableSpec
    steps: int = 0


@dataclass(eq=False)
class Unit:
    """Code that any run can execute, once it has filled in the constants and links.

    `written` are the tables that it derives rows for. Each of `calls` takes the registers and the
    database, and says whether the code goes on or fails.
    """

    code: Array = field(default_factory=lambda: np.empty(0))
    registers: int = x.FIRST_REGISTER
    constants: dict[tuple[str, Value], int] = field(default_factory=dict)
    arrays: list[Array] = field(default_factory=list)  # Some constants are their addresses.
    layouts: dict[tuple[str, ...], int] = field(default_factory=dict)
    links: dict[Link, int] = field(default_factory=dict)
    asked: list[Relation] = field(default_factory=list)
    calls: list[Callable[[Any, Any], bool]] = field(default_factory=list)
    written: list[TableSpec] = field(default_factory=list)
    sites: dict[int, Site] = field(default_factory=dict)
    widest: int = 0
    sortings: dict[tuple[Sorting, int | ColumnSummary], int] = field(default_factory=dict)
    runs: dict[tuple[Link, ordered_runs.RunOrder], int] = field(default_factory=dict)
    tested: set[TableSpec] = field(default_factory=set)  # For whole rows, by HAS_ROW.
    drafted: set[int] = field(default_factory=set)  # Registers in which a lane may have a draft.
    passes: list[Pass] = field(default_factory=list)
    instructions: list[list[Operand]] = field(default_factory=list)

    def pass_at(self, pc: int) -> Pass | None:
        before = bisect_right(self.passes, pc, key=lambda one: one.places.start)
        return self.passes[before - 1] if before and pc in self.passes[before - 1].places else None

    def is_like(self, other: "Unit") -> bool:
        own, others = ((one.links, one.sortings, one.runs) for one in (self, other))
        return own == others and _encoded(self.instructions) == _encoded(other.instructions)

    def instruction(self, pc: int) -> tuple[int, ...]:
        """As it was first written, with its lists right after it."""
        return tuple(_encoded([self.instructions[pc // x.INSTRUCTION]]))


def _flat(pairs: Iterable[tuple[int, int]]) -> list[int]:
    return [word for pair in pairs for word in pair]


def _encoded(instructions: Sequence[Sequence[Operand]]) -> list[int]:
    words: list[int] = []
    lists: list[int] = []
    for number, instruction in enumerate(instructions):
        for operand in instruction:
            if isinstance(operand, int):
                words.append(operand)
            elif isinstance(operand, Label):
                words.append(operand.pc)
            else:
                words.append(x.INSTRUCTION * (len(instructions) - number) + len(lists))
                lists += [len(operand), *operand]
    return words + lists


class Assembler:
    """`fail` is where code goes for the next way to satisfy what came before."""

    def __init__(self) -> None:
        self.unit, self.fail = Unit(), Label()
        self.site: Site | None = None
        self.iteration = self.registers()  # The value of `recursive_iteration_cnt()`.
        self._instructions = self.unit.instructions
        # The last scan's cursor and table, and the column that each of its registers comes from.
        self._scan: tuple[list[int], dict[int, int]] = ([], {})

    def registers(self, count: int = 1) -> int:
        self.unit.registers += count
        return self.unit.registers - count

    def constant(self, type_: str, value: Value) -> int:
        if (type_, value) not in self.unit.constants:
            self.unit.constants[type_, value] = self.registers()
        return self.unit.constants[type_, value]

    def integer(self, value: int) -> int:
        return self.constant(NUMBER, value)

    def array(self, items: Array) -> int:
        """The register of its address."""
        self.unit.arrays.append(items)
        return self.integer(address(items))

    def link(
        self, table: TableSpec, columns: tuple[int, ...] | None = None, primary: bool = False
    ) -> int:
        if (link := Link(table, columns, primary)) not in self.unit.links:
            self.unit.links[link] = self.registers()
            self.unit.widest = max(self.unit.widest, table.width)
        return self.unit.links[link]

    def add(self, operation: int, *operands: Operand, fail: Label | None = None) -> None:
        if self.site:
            self.unit.sites[self._pc] = self.site
        padding = [0] * (x.INSTRUCTION - 2 - len(operands))
        self._instructions.append([operation, *operands, *padding, fail or self.fail])

    def jump(self, to: Label) -> None:
        self.add(x.JUMP, fail=to)

    def require(self, left: int, operator: str, right: int, type_: str = NUMBER) -> None:
        orders = arithmetic.ACCEPTED_ORDERS[operator]
        self.add(x.COMPARE, left, right, orders, arithmetic.KINDS[type_])

    def apply(self, name: str, type_: str, left: int, right: int = 0) -> int:
        result = self.registers()
        self.add(x.APPLY, result, left, right, arithmetic.FUNCTIONS[name], arithmetic.KINDS[type_])
        return result

    def increment(self, count: int) -> None:
        self.add(x.APPLY, count, count, self.integer(1), arithmetic.ADD, arithmetic.SIGNED_KIND)

    def ask(self, relation: Relation, key: list[int]) -> None:
        """Have the key's rows made, by a computed relation or through a demand relation."""
        asked = TableSpec.asked_of(relation) if relation.compute else TableSpec.of(relation)
        self.add(x.ASK, len(self.unit.asked), self.link(asked, primary=True), key)
        self.unit.asked.append(relation)

    def computed(self, relation: Relation, key: list[int], result: int) -> int:
        """The register `result`, which gets a functor's value. It fails if there is none."""
        self.ask(relation, key)
        self.lookup(TableSpec.of(relation), dict(enumerate(key)), {len(key): result})
        return result

    def clear(self, table: TableSpec) -> None:
        self.link(table, primary=True)  # So it has that index, and no bitmap.
        self.add(x.CLEAR, self.link(table))

    def call(self, function: Callable[[Any, Any], bool]) -> None:
        self.add(x.CALL, len(self.unit.calls))
        self.unit.calls.append(function)

    @contextmanager
    def block(self) -> Iterator[Label]:
        """Code that fails for good in the block goes on after it. Gives the `fail` outside it."""
        outer = self.fail
        self.fail = after = Label()
        yield outer
        self.place(after)
        self.fail = outer

    @contextmanager
    def one_pass(self, table: TableSpec) -> Iterator[None]:
        """A block that emits rows for the table. It runs again if it had to wait for answers."""
        start, asked_before = self.place(), len(self.unit.asked)
        with self.block():
            yield
        self.unit.passes.append(Pass(range(start.pc, self._pc, x.INSTRUCTION), table))
        self.add(x.FLUSH, self.link(table))
        if len(self.unit.asked) > asked_before:
            self.add(x.ANSWER, fail=start)

    @contextmanager
    def indexing(self, relations: Container[object]) -> Iterator[None]:
        """Before the code within, bring the indexes on these relations up to date."""
        update, after = Label(), Label()  # Which there are is known only once it is written.
        self.jump(update)
        start = self.place()
        yield
        self.jump(after)
        self.place(update)
        for link, register in self.unit.links.items():
            if link.columns is not None and link.table.owner in relations:
                self.add(x.UPDATE_INDEX, register)
        self.jump(start)
        self.place(after)

    def repeat(self, operation: int, *operands: Operand) -> None:
        """The head of a loop: what fails later comes back to this instruction."""
        outer, self.fail = self.fail, self.place()
        self.add(operation, *operands, fail=outer)

    def loop(
        self,
        table: TableSpec,
        key: dict[int, int],
        loads: dict[int, int],
        span: int = x.ALL_ROWS,
        scans: bool = False,
        beaten_too: bool = False,
    ) -> int:
        """Loop over the rows that have the key. `key` and `loads` give columns their registers.

        Returns the register of the current row's number. With `scans`, no index is used.
        """
        cursor, primary = self.registers(CURSOR_FIELDS), tuple(range(table.key_width))
        columns = () if scans else tuple(sorted(key))
        is_primary = bool(primary) and columns[: len(primary)] == primary and not beaten_too
        if is_primary:
            columns = primary
        unchecked = {column: self.registers() for column in key if column not in columns}
        pairs = _flat((loads | unchecked).items())
        least_stamp, wanted = -hashing.REMOVED * beaten_too, [key[column] for column in columns]
        if columns:
            source = self.link(table, primary=True) if is_primary else self.link(table, columns)
            self.add(x.OPEN_KEY, cursor, source, wanted, self._coming(wanted))
        else:
            source = self.link(table)
            self.add(x.OPEN_SCAN, cursor, source, span)
            self._scan = [cursor, source], {register: column for column, register in loads.items()}
        if is_primary:
            self.add(x.ONLY_ROW, cursor, source, span, pairs)
        else:
            step = x.NEXT_KEY if columns else x.NEXT_SCAN
            self.repeat(step, cursor, source, span, pairs, least_stamp)
        for column, register in unchecked.items():
            self.require(key[column], "=", register)
        return cursor + CURRENT_ROW

    def loop_within(
        self,
        table: TableSpec,
        key: dict[int, int],
        loads: dict[int, int],
        span: int,
        order: tuple[int, int],
        bounds: Sequence[tuple[str, Addends]],
        has_both_sides: bool,
        sieve: Sieve | None,
    ) -> int:
        """As `loop`, but it may leave out rows whose column is outside the bounds, or the sieve.

        `order` is that column and its kind.
        """
        cursor, columns = self.registers(ordered_runs.FIELDS), tuple(sorted(key))
        index, wanted = self.link(table, columns), [key[column] for column in columns]
        ordered = ordered_runs.RunOrder(*order, sieve.summary if sieve else None)
        runs = self.unit.runs.setdefault((Link(table, columns), ordered), self.registers())
        (sign, start), *others = bounds[0][1]
        has_plain_start = has_both_sides and sign > 0 and not others
        coming = self._coming([*wanted, start]) if has_plain_start else []
        sieving = sieve.operands if sieve else (0, 0)
        words = [int(has_both_sides), *sieving, len(bounds), len(coming), *coming]
        for operator, addends in bounds:
            words += [arithmetic.ACCEPTED_ORDERS[operator], 2 * len(addends), *_flat(addends)]
        self.add(x.OPEN_KEY, cursor, index, wanted, self._coming(wanted))
        self.add(x.MOVE, cursor + ordered_runs.VISITS, self.integer(ordered_runs.NEW))
        how = [runs, self.array(np.array(words, np.int64))]
        self.repeat(x.NEXT_BOUNDED, cursor, index, span, _flat(loads.items()), how)
        return cursor + CURRENT_ROW

    def _coming(self, key: Sequence[int]) -> list[int]:
        """Where the keys to come can be read, if a scan gives all of the key."""
        scan, columns = self._scan
        return [*scan, *map(columns.__getitem__, key)] if key and columns.keys() >= {*key} else []

    def _sorted(self, how: Sorting, part: int | ColumnSummary) -> int:
        if (how, part) not in self.unit.sortings:
            self.unit.sortings[how, part] = self.registers()
        return self.unit.sortings[how, part]

    def open_sorted(self, how: Sorting, key: Sequence[int], first_read: int | None) -> int:
        """Returns a cursor on the rows with the key, of which that column is to be read first."""
        cursor, index = self.registers(CURSOR_FIELDS), self._sorted(how, WHOLE)
        column = index if first_read is None else self._sorted(how, first_read)
        self.add(x.OPEN_SORTED, cursor, index, key, self._coming(key), column)
        return cursor

    def narrow(self, cursor: int, how: Sorting, operator: str, addends: Addends) -> None:
        """To the rows whose ordered column compares so with the sum."""
        orders = arithmetic.ACCEPTED_ORDERS[operator]
        self.add(x.NARROW, cursor, self._sorted(how, ORDER), orders, _flat(addends), how.kind)

    def loop_sorted(
        self,
        cursor: int,
        how: Sorting,
        loads: dict[int, int],
        others: dict[int, Sorting],
        descends: bool = False,
    ) -> None:
        """Over the rows whose ordered column has a value that the `others` cursors have too."""
        pairs = [word for c, register in loads.items() for word in (self._sorted(how, c), register)]
        listed = [word for one, its in others.items() for word in (one, self._sorted(its, ORDER))]
        keys = self._sorted(how, ORDER) if others else 0
        self.repeat(x.NEXT_SORTED, cursor, pairs, keys, listed, int(descends))

    def skip(self, cursor: int, how: Sorting, sieve: Sieve) -> None:
        """Past the coming rows that the sieve leaves out."""
        self.add(x.SKIP, cursor, self._sorted(how, sieve.summary), *sieve.operands)

    def fold(
        self,
        cursor: int,
        how: Sorting,
        summary: ColumnSummary | None,
        state: int,
        count: int,
        enough: int | None,
    ) -> None:
        """Take all of a cursor's rows into an aggregate, and fail unless they make `enough`.

        A count needs no summary.
        """
        levels = self._sorted(how, summary) if summary else 0
        self.add(x.FOLD, cursor, levels, state, count, self.integer(enough) if enough else 0)

    def lookup(
        self, table: TableSpec, key: dict[int, int], loads: dict[int, int], span: int = x.ALL_ROWS
    ) -> int:
        """As `loop`, for the first row only."""
        outer = self.fail
        row = self.loop(table, key, loads, span)
        self.fail = outer
        return row

    def require_row(self, table: TableSpec, row: list[int], is_negated: bool) -> None:
        """Of a table that is complete, and whose key is the whole row."""
        self.unit.tested.add(table)
        if is_negated:
            with self.block() as present:
                self.require_row(table, row, False)
                self.jump(present)
        else:
            self.add(x.HAS_ROW, self.link(table), row, self._coming(row))

    def require_none(
        self, table: TableSpec, key: dict[int, int], span: int, beaten_too: bool = False
    ) -> None:
        with self.block() as present:
            self.loop(table, key, {}, span, beaten_too=beaten_too)
            self.jump(present)

    def store(self, table: TableSpec, row: list[int]) -> None:
        """At once, and go on."""
        with self.block():
            self.add(x.EMIT, self.link(table), row)
        self.add(x.FLUSH, self.link(table))

    def place(self, label: Label | None = None) -> Label:
        label = label or Label()
        label.pc = self._pc
        return label

    @property
    def _pc(self) -> int:
        return len(self._instructions) * x.INSTRUCTION

    def finish(self) -> Unit:
        self.add(x.HALT)
        self.unit.code = np.array(_encoded(self._instructions), np.int64)
        return self.unit
