"""A table's cells as values of their columns' types, whatever kind of file or object held them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.jit import Array
from kosumi.kernel.logic.check.functors import fits
from kosumi.kernel.logic.syntax.tree import FLOAT, SYMBOL, UNSIGNED
from kosumi.kernel.logic.vm.values import DTYPES

_OTHER_MARK = {".": ",", ",": "."}
EITHER_WAY = re.compile(r"\s*[-+\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*%?\s*")
_NUMERALS = {
    mark: re.compile(
        rf"([-+]?)([1-9][0-9]{{0,2}}(?:([{other} '\u2019\u00a0\u2009\u202f])"
        rf"(?:[0-9]{{2,3}}\3)*[0-9]{{3}})|[0-9]*)(?:[{mark}]([0-9]*))?([eE][-+]?[0-9]{{1,3}})?\s*(%?)"
    )
    for mark, other in _OTHER_MARK.items()
}


class Column(NamedTuple):
    """What a reader wants of one column. An `optional` float is NaN where its cell is empty."""

    name: str
    type: str = FLOAT
    is_degree: bool = False
    is_finite: bool = False
    optional: bool = False


class Block(NamedTuple):
    """Some rows of a table: each wanted column's cells, and each row's line or number.

    `refusal(row, column, cause, hint)` makes the error that points at a cell.
    """

    cells: list[Any]
    lines: Sequence[int]
    refusal: Callable[[int, int, str, str], KosumiError]


def from_values(block: Block, columns: Sequence[Column]) -> Block:
    """Checks cells that are Python's or numpy's values already."""
    checked = []
    for i, (cells, column) in enumerate(zip(block.cells, columns, strict=True)):
        if isinstance(cells, np.ndarray) and (column.type == SYMBOL or cells.dtype == object):
            cells = cells.tolist()
        if (row := _first_misfit(cells, column)) is not None:
            value = cells[row].item() if isinstance(cells[row], np.generic) else cells[row]
            raise block.refusal(row, i, _misfit(column, value), "")
        checked.append(cells)
    return block._replace(cells=checked)


def _first_misfit(cells: Any, column: Column) -> int | None:
    is_array, type_, is_degree = isinstance(cells, np.ndarray), column.type, column.is_degree
    kinds = {cells.dtype.type} if is_array else set(map(type, cells))
    wanted = str if type_ == SYMBOL else Real if type_ == FLOAT else Integral
    if len(cells) and all(issubclass(kind, wanted) for kind in kinds):
        if type_ == SYMBOL:
            return None
        # numpy's extremes, unlike Python's, show a NaN wherever it stands.
        values = np.asarray(cells) if is_array or is_degree else None
        ends = (min(cells), max(cells)) if values is None else (values.min(), values.max())
        if all(fits(end, type_, is_degree) for end in ends):
            return None
    return next((n for n, value in enumerate(cells) if not fits(value, type_, is_degree)), None)


def _misfit(column: Column, value: object) -> str:
    needed = "degree from 0 to 1" if column.is_degree else "number" if column.is_finite else ""
    return f"'{column.name}' needs a {needed or column.type}, not {value!r:.60}"


def from_text(
    blocks: Iterable[Block],
    columns: Sequence[Column],
    usual_mark: str | None,
    marks: dict[int, str | None],
) -> Iterator[Block]:
    """Reads the numbers in cells of text.

    `usual_mark` is the decimal mark that goes with the file's delimiter. None stands for
    Soufflé's plain format, whose numbers are written as in a rule. `marks` is filled with each
    column's own decimal mark as it is settled. A column may come as an array, already read.
    """
    marks |= {i: usual_mark and "" for i, column in enumerate(columns) if column.type != SYMBOL}
    waiting: list[Block] = []
    doubts: dict[int, KosumiError] = {}
    for block in blocks:
        waiting.append(block)
        if usual_mark:
            _settle_marks(block, columns, usual_mark, marks, doubts)
        while waiting and not doubts:
            ready = waiting.pop(0)
            numbers = {i: _numbers(ready, i, columns[i], mark) for i, mark in marks.items()}
            yield ready._replace(cells=[numbers.get(*both) for both in enumerate(ready.cells)])
    for doubt in doubts.values():
        raise doubt


def _settle_marks(
    block: Block,
    columns: Sequence[Column],
    usual: str,
    marks: dict[int, str | None],
    doubts: dict[int, KosumiError],
) -> None:
    """Gives a column the decimal mark that its cells show, or the other columns, or the delimiter.

    `doubts` keeps the error for each column in which a cell such as 1.234 is still two numbers.
    """
    unsettled = []
    for i, cells in ((i, block.cells[i]) for i, mark in marks.items() if not mark):
        if isinstance(cells, np.ndarray):
            marks[i] = "." if (cells % 1).any() else ""
        elif re.search("[.,]", "".join(cells)):
            marks[i] = next(filter(None, map(_mark_shown, cells)), "")
            unsettled.append(i)
    shown = set(filter(None, marks.values()))
    for i in [*unsettled, *doubts]:
        cells = (
            []
            if marks[i] or i not in unsettled
            else [*filter(EITHER_WAY.fullmatch, block.cells[i])]
        )
        used = {"," if "," in cell else "." for cell in cells}
        if not marks[i] and len(shown) == 1:
            marks[i] = min(shown)
        elif columns[i].type == FLOAT and used == {usual}:
            # No number format pads 15.000 with zeros and leaves 950 bare, but one of thousands.
            is_padded = any(cell.strip().endswith("0") for cell in cells)
            is_uneven = is_padded and any(cell.strip().isdigit() for cell in block.cells[i])
            marks[i] = "" if is_uneven else usual
        elif columns[i].type != FLOAT and used == {_OTHER_MARK[usual]}:
            # These are whole numbers, unless all of them are written with three decimals.
            is_padded = all(cell.strip().endswith(f"{min(used)}000") for cell in block.cells[i])
            marks[i] = "" if is_padded else usual
        if marks[i]:
            doubts.pop(i, None)
        elif cells and i not in doubts:
            cause = f"in {cells[0].strip()!r}, the separator may mark decimals or thousands"
            hint = "save without thousands separators, or with more or fewer than three decimals"
            doubts[i] = block.refusal(block.cells[i].index(cells[0]), i, cause, hint)


def _mark_shown(cell: str) -> str:
    """The decimal mark, if this is a number with one mark or with the other between thousands."""
    if EITHER_WAY.fullmatch(cell):
        return ""
    fitting = [mark for mark in _NUMERALS if numeral(cell, mark) is not None]
    return fitting[0] if len(fitting) == 1 else ""


def _numbers(block: Block, i: int, column: Column, mark: str | None) -> Array:
    cells, dtype = block.cells[i], DTYPES[column.type]
    if isinstance(cells, np.ndarray):
        return cells
    with suppress(ValueError, OverflowError):  # The quick way, for numbers as Python writes them.
        text = "".join(cells)
        if "_" not in text and not (mark == "," and "." in text):
            plain = [cell.replace(",", ".") for cell in cells] if mark == "," else cells
            numbers = np.fromiter(map(float if column.type == FLOAT else int, plain), dtype)
            if _first_misfit(numbers, column) is None and (
                not column.is_finite or np.isfinite(numbers).all()
            ):
                return numbers
    values = []
    for row, cell in enumerate(map(str.strip, cells)):
        value = _number(cell, column, mark) if cell else np.nan if column.optional else None
        if value is None:
            hint = ""
            if mark and _number(cell, column, _OTHER_MARK[mark]) is not None:
                hint = f"in this column, '{mark}' marks decimals"
            cause = _misfit(column, cell) if cell else f"{column.name} is empty"
            raise block.refusal(row, i, cause, hint)
        values.append(value)
    return np.array(values, dtype)


def _number(cell: str, column: Column, mark: str | None) -> float | None:
    value: float | None = None
    if mark is not None and (exact := numeral(cell, mark or ".")) is not None:
        # A spreadsheet shortens a long integer to 1.23457E+11, and its last digits are lost.
        is_shortened = int(exact.as_tuple().exponent) > 0 and len(exact.as_tuple().digits) > 1
        if column.type == FLOAT:
            value = float(exact)
        elif exact == int(exact) and not is_shortened:
            value = int(exact)
    elif "_" not in cell and not (mark and "." in cell):
        with suppress(ValueError):
            base = 0 if column.type == UNSIGNED and cell[:2] in ("0x", "0b") else 10
            value = float(cell) if column.type == FLOAT else int(cell, base)
    is_fit = fits(value, column.type, column.is_degree)
    return value if is_fit and not (column.is_finite and not np.isfinite(value or 0)) else None


def numeral(cell: str, mark: str) -> Decimal | None:
    """A number as people write it with this decimal mark, to as many digits as they wrote."""
    found = _NUMERALS[mark].fullmatch(cell.strip().replace("\u2212", "-"))
    if not found or not (found[2] or found[4]):
        return None
    sign, whole, group, fraction, exponent, percent = found.groups("")
    power = int(exponent[1:] or 0) - 2 * bool(percent)
    return Decimal(f"{sign}{whole.replace(group, '') or 0}.{fraction}e{power}")
