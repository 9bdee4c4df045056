"""Which of a table's columns is which."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.slips import InputWarning

TableWarning = InputWarning


class Heading(NamedTuple):
    """A row that may be the header, if its line is split at this delimiter."""

    line: int
    delimiter: str
    cells: list[str]


def name_key(name: str) -> str:
    """What must agree for two names of a column to be the same: not case, spaces or `_`."""
    return re.sub(r"[\s_\-\ufeff\u200b\"'#]+", "", unicodedata.normalize("NFC", name)).casefold()


def count_named(cells: Sequence[str], names: Sequence[str]) -> int:
    keys = set(map(name_key, cells))
    return sum(name_key(name) in keys for name in names)


def choose_header(rows: Sequence[Heading], names: Sequence[str], is_stated: bool) -> Heading:
    """The first row that names every column, or else the very first, in more than one cell.

    Unless a header `is_stated` to be there, a row that names some columns is the likelier.
    """
    named = max(rows, key=lambda row: (count_named(row.cells, names), -row.line))
    if count_named(named.cells, names) >= (len(names) if is_stated else 1) > 0:
        return named
    return min(rows, key=lambda row: (row.line, len(row.cells) < 2))


def match_columns(
    header: Sequence[str], wanted: Sequence[str], place: Place, by_position: bool = True
) -> list[int]:
    """Each wanted column's index: by name, or else by position where no name says otherwise."""
    while header and not header[-1]:
        header = header[:-1]
    keys = [*map(name_key, header)]
    found = [
        [i for i, other in enumerate(header) if other == name]
        or [i for i, key in enumerate(keys) if key == name_key(name)]
        for name in wanted
    ]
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
