"""JSON and JSON Lines, whose rows are lists or objects."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel.tables.blocks import Column, OpenTable
from kosumi.kernel.tables.headers import name_key
from kosumi.kernel.tables.objects import open_object


def open_json(
    pieces: Iterable[str], file: str, name: str, columns: Sequence[Column], has_lines: bool
) -> OpenTable:
    """Rows may also follow one another with nothing around them, or stand under a key."""
    text, decoder, found = "".join(pieces), json.JSONDecoder(), []
    start = re.compile(r"\S").search
    try:
        end = 0
        while next_ := start(text, end):
            value, end = decoder.raw_decode(text, next_.start())
            found.append(value)
    except json.JSONDecodeError as problem:
        place = Place(file, problem.lineno, problem.colno, text.split("\n")[problem.lineno - 1])
        raise error(Code.MALFORMED_FILE, place, f"not valid JSON: {problem.msg}") from None
    except (RecursionError, ValueError):
        cause = "the JSON is nested too deeply, or has a number of thousands of digits"
        raise error(Code.PAST_LIMIT, file, cause) from None
    if not (found or has_lines):
        raise error(Code.TOO_LITTLE_DATA, file, "the file is empty")
    if has_lines and len(found) == 1 and isinstance(found[0], list):  # It may be misnamed.
        has_lines = not all(isinstance(row, dict) for row in found[0])
    rows = found if has_lines or len(found) > 1 else _rows_in(found[0], name)
    if not columns and rows == [None]:  # So Soufflé writes the row of a relation with no columns.
        rows = [()]
    return open_object(rows, columns, Place(file), converts=True)


def _rows_in(document: Any, name: str) -> Any:
    """A list of objects under the table's name, or the only one, or else the document itself."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    named = [rows for key, rows in lists.items() if name_key(key) == name_key(name)]
    tables = [rows for rows in lists.values() if rows and isinstance(rows[0], dict)]
    if named and (len(lists) == 1 or all(isinstance(row, dict | list) for row in named[0])):
        return named[0]
    return tables[0] if len(tables) == 1 else document
