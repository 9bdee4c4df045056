"""Where the shipped rulesets are, and reading the TOML files that hold settings and wording."""

import re
from pathlib import Path
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.files import read_text

RULESETS = Path(__file__).parents[1] / "rulesets"

# What word processors and Windows put into a line, where tomllib's message would not explain it.
_HINTS = {
    "\xa0": "this line has a no-break space: type it again",
    "\\": "write a path with / or in single quotes",
    "\u201c": 'use straight quotes, "',
}


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib  # Most commands read none.

    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as problem:
        cause, _, where = str(problem).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", where) or (0, 0))
        shown = text.split("\n")[line - 1] if line else ""
        hint = next((hint for sign, hint in _HINTS.items() if sign in shown), "")
        place = Place(str(path), line, column, shown)
        raise error(Code.MALFORMED_FILE, place, f"this is not TOML: {cause}", hint) from None
