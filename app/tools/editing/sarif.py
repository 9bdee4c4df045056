"""Diagnostics as a SARIF 2.1.0 log, which code-scanning services show beside the source."""

import itertools
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kosumi.base.errors import Diagnostic, Place
from kosumi.kernel.inspect.text import lexer, tokenize

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def end_column(place: Place) -> int:
    """Just past the token, unknown directive or line of markup that the place points at."""
    rest = place.line_text[max(place.column - 1, 0) :].rstrip()
    first, *more = itertools.islice(tokenize(rest), 2)
    length = len(first.text) * (not first.space)
    if length and more and more[0].kind == lexer.NAME and not more[0].space:
        length = {"<": len(rest), ".": 1 + len(more[0].text)}.get(first.text, length)
    return max(place.column, 1) + length


def sarif_log(diagnostics: Sequence[Diagnostic]) -> dict[str, Any]:
    """Each error code is a rule."""
    codes = sorted({diagnostic.code.value for diagnostic in diagnostics})
    rules = [
        {"id": code, "shortDescription": {"text": code.replace("-", " ").capitalize()}}
        for code in codes
    ]
    driver = {"name": "Kosumi", "version": version("kosumi"), "rules": rules}
    results = [
        {
            "ruleId": diagnostic.code.value,
            "ruleIndex": codes.index(diagnostic.code),
            "level": diagnostic.severity,
            "message": {"text": _message(diagnostic)},
            "locations": [{"physicalLocation": _location(diagnostic.place)}],
        }
        for diagnostic in diagnostics
    ]
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _message(diagnostic: Diagnostic) -> str:
    """In SARIF, `{0}` is a placeholder and `[a](b)` is a link. Users' text is to make neither."""
    text = "\n".join(filter(None, (diagnostic.cause, diagnostic.hint)))
    return text.replace("{", "{{").replace("}", "}}").replace("](", "] (")


def _location(place: Place) -> dict[str, Any]:
    path = Path(place.file.replace("\0", "")).resolve()
    if path.is_relative_to(here := Path.cwd().resolve()):
        uri = quote(path.relative_to(here).as_posix(), errors="surrogateescape")
    else:
        uri = path.as_uri()
    region = {"startLine": place.line or 1}
    if place.column:
        region |= {"startColumn": place.column, "endColumn": end_column(place)}
    return {"artifactLocation": {"uri": uri}, "region": region}
