"""Which of a table's columns is which."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel.tables.blocks import Column

ROWS_ABOVE_A_HEADER = 50


class Heading(NamedTuple):
    """A row that may be the header, if its line is split at this delimiter."""

    line: int
    delimiter: str
    cells: list[str]


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What must agree for two names of a column to be the same: not case, spaces or `_`."""
    return re.sub(r"[\s_\-\ufeff\u200b\"'#]+", "", unicodedata.normalize("NFC", name)).casefold()


def _named(header: Sequence[str], column: Column) -> list[int]:
    """Where a column's heading or name stands: as it is, loosely, or before a unit in brackets."""
    for name in filter(None, (column.heading, column.name)):
        for key in (str, name_key, _letters):
            if found := [i for i, cell in enumerate(header) if key(cell) == key(name)]:
                return found
    return [i for i, cell in enumerate(header) if _without_unit(cell) == name_key(column.name)]


def _letters(name: str) -> str:
    return re.sub(r"[()\[\]°./:?*]", "", name_key(name)) or name


def _without_unit(heading: str) -> str:
    return name_key(re.sub(r"[(\[][^()\[\]]*[)\]]\s*$", "", heading))


def count_named(cells: Sequence[str], columns: Sequence[Column]) -> int:
    keys = {*map(_letters, cells), *map(_without_unit, cells)}
    return sum(
        not keys.isdisjoint({_letters(c.heading or c.name), _letters(c.name)}) for c in columns
    )


def choose_header(rows: Sequence[Heading], columns: Sequence[Column], is_stated: bool) -> Heading:
    """The first row that names every column, or else the very first, in more than one cell.

    Unless a header `is_stated` to be there, a row that names some columns is the likelier. With no
    column to go by, it is the first that is nearly as full as any.
    """
    for row in sorted(rows, key=lambda row: row.line) if columns else ():
        if count_named(row.cells, columns) == len(columns):
            return row
    named = max(rows, key=lambda row: (count_named(row.cells, columns), -row.line))
    if not is_stated and count_named(named.cells, columns):
        return named
    if not (columns or is_stated):
        widths = [sum(map(bool, row.cells)) for row in rows]
        rows = [
            row for row, width in zip(rows, widths, strict=True) if 3 * width > 2 * max(widths)
        ] or rows
    return min(rows, key=lambda row: (row.line, len(row.cells) < 2))


def match_columns(
    header: Sequence[str], columns: Sequence[Column], place: Place, by_position: bool = True
) -> list[int]:
    """Each wanted column's index: by name, or else by position where no name says otherwise."""
    while header and not header[-1]:
        header = header[:-1]
    wanted = [column.heading or column.name for column in columns]
    by_position &= not any(column.heading for column in columns)
    found = [_named(header, column) for column in columns]
    if all(len(places) == 1 for places in found) and len({*map(min, found)}) == len(wanted):
        return [places[0] for places in found]
    if by_position and len(header) == len(wanted) and not _is_misplaced(header, wanted):
        return list(range(len(wanted)))
    pairs = list(zip(wanted, found, strict=True))
    cause = f"no column is named {', '.join(repr(name) for name, at in pairs if not at)}"
    if all(found):
        twice = next(name for name, at in pairs if len(at) > 1 or found.count(at) > 1)
        cause = f"two columns are named {twice!r}"
    hint = f"the columns are {', '.join(header)[:200]}; name them {', '.join(wanted)}"
    if unnamed := [
        one for one, at in zip(columns, found, strict=True) if not at and not one.is_finite
    ]:
        hint += f', or say which is which, as in .input r(header.{unnamed[0].name}="Its heading")'
    raise error(Code.MISSING_COLUMN, place, cause, hint)


def _is_misplaced(header: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether a heading such as `Child's name` stands over another column than `child`."""

    def suggests(heading: str, name: str) -> bool:
        key = name_key(name)
        is_word = key in map(name_key, re.split(r"[\W_]", heading))
        return is_word or key == name_key(heading) or (len(key) > 2 and key in name_key(heading))

    return any(
        (not suggests(heading, own) and any(suggests(heading, name) for name in wanted))
        or name_key(own) != name_key(heading) in map(name_key, wanted)
        for heading, own in zip(header, wanted, strict=True)
    )
