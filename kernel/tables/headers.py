"""Which of a table's columns is which."""

import re
import unicodedata
from collections.abc import Sequence

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error


def name_key(name: str) -> str:
    """What must agree for two names of a column to be the same: not case, spaces or `_`."""
    return re.sub(r"[\s_\-\ufeff\u200b\"'#]+", "", unicodedata.normalize("NFC", name)).casefold()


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
    cause = "no column is named " + ", ".join(
        repr(name) for name, places in zip(wanted, found, strict=True) if not places
    )
    if all(found):
        twice = next(
            name
            for name, at in zip(wanted, found, strict=True)
            if len(at) > 1 or found.count(at) > 1
        )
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
