"""Numbers as people write them: with either decimal mark, and with thousands set apart."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.jit import Array
from kosumi.kernel.logic.check.spelling import fits
from kosumi.kernel.logic.syntax.tree import FLOAT, UNSIGNED
from kosumi.kernel.logic.vm.values import DTYPES
from kosumi.kernel.tables.blocks import Block, Column, Refusal

if TYPE_CHECKING:
    from decimal import Decimal

_OTHER_MARK = {".": ",", ",": "."}
EITHER_WAY = re.compile(r"\s*[-+\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*%?\s*")
_NUMERALS = {
    mark: (
        rf"([-+]?)([1-9][0-9]{{0,2}}(?:([{other} '\u2019\u00a0\u2009\u202f])"
        rf"(?:[0-9]{{2,3}}\3)*[0-9]{{3}})|[0-9]*)(?:[{mark}]([0-9]*))?([eE][-+]?[0-9]{{1,3}})?\s*(%?)"
    )
    for mark, other in _OTHER_MARK.items()
}


def settle_marks(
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
        if not isinstance(cells, np.ndarray) and re.search("[.,]", "".join(cells)):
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
        elif columns[i].plain_type == FLOAT and used == {usual}:
            # No number format pads 15.000 with zeros and leaves 950 bare, but one of thousands.
            is_padded = any(cell.strip().endswith("0") for cell in cells)
            is_uneven = is_padded and any(cell.strip().isdigit() for cell in block.cells[i])
            marks[i] = "" if is_uneven else usual
        elif columns[i].plain_type != FLOAT and used == {_OTHER_MARK[usual]}:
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


def read_numerals(cells: Sequence[str], column: Column, mark: str | None, refuse: Refusal) -> Array:
    """`mark` is empty where no cell has shown one, and None for numbers as a rule writes them."""
    dtype = DTYPES[column.plain_type]
    with suppress(ValueError, OverflowError):  # The quick way, for numbers as Python writes them.
        text = "".join(cells)
        if "_" not in text and not (mark == "," and "." in text):
            plain = [cell.replace(",", ".") for cell in cells] if mark == "," else cells
            numbers = np.fromiter(map(float if column.plain_type == FLOAT else int, plain), dtype)
            if all_fit(numbers, column):
                return numbers
    values = []
    for row, cell in enumerate(map(str.strip, cells)):
        if (value := _number(cell, column, mark)) is None:
            is_other = mark and _number(cell, column, _OTHER_MARK[mark]) is not None
            hint = f"in this column, '{mark}' marks decimals" if is_other else ""
            raise refuse(row, column.misfit(cell), hint)
        values.append(value)
    return np.array(values, dtype)


def all_fit(numbers: Array, column: Column) -> bool:
    if not len(numbers):
        return True
    if column.plain_type == FLOAT and not column.is_degree:
        return not column.is_finite or bool(np.isfinite(numbers).all())
    is_whole = column.is_degree or numbers.dtype.kind != "f" or (numbers == np.rint(numbers)).all()
    ends = (numbers.min(), numbers.max())  # Unlike Python's, these show a NaN wherever it stands.
    return bool(is_whole) and all(fits(end, column.plain_type, column.is_degree) for end in ends)


def _number(cell: str, column: Column, mark: str | None) -> float | None:
    value: float | None = None
    if mark is not None and (exact := numeral(cell, mark or ".")) is not None:
        # A spreadsheet shortens a long integer to 1.23457E+11, and its last digits are lost.
        is_shortened = int(exact.as_tuple().exponent) > 0 and len(exact.as_tuple().digits) > 1
        if column.plain_type == FLOAT:
            value = float(exact)
        elif exact == int(exact) and not is_shortened:
            value = int(exact)
    elif "_" not in cell and not (mark and "." in cell):
        with suppress(ValueError):
            base = 0 if column.plain_type == UNSIGNED and cell[:2] in ("0x", "0b") else 10
            value = float(cell) if column.plain_type == FLOAT else int(cell, base)
    is_fit = fits(value, column.plain_type, column.is_degree)
    return value if is_fit and not (column.is_finite and not np.isfinite(value or 0)) else None


def numeral(cell: str, mark: str) -> "Decimal | None":
    """A number as people write it with this decimal mark, to as many digits as they wrote."""
    from decimal import Decimal

    found = re.fullmatch(_NUMERALS[mark], cell.strip().replace("\u2212", "-"))
    if not found or not (found[2] or found[4]):
        return None
    sign, whole, group, fraction, exponent, percent = found.groups("")
    power = int(exponent[1:] or 0) - 2 * bool(percent)
    return Decimal(f"{sign}{whole.replace(group, '') or 0}.{fraction}e{power}")
