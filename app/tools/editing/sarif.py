"""Diagnostics as a SARIF 2.1.0 log, which code-scanning services show beside the source."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kosumi.app.tools.editing.kinds import ONTOLOGY, RULES, kind_of
from kosumi.base.errors import Diagnostic, Place

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[@.]?[\w?]+(?:\.[\w?]+)*|<\w.*\S|\S')


def end_column(place: Place) -> int:
    """Just past the name, string or line of markup that the place points at."""
    found = _TOKEN.match(place.line_text, max(place.column - 1, 0))
    return found.end() + 1 if found else max(place.column, 1)


def sarif_log(diagnostics: Sequence[Diagnostic]) -> dict[str, Any]:
    rules = sorted({_rule(diagnostic) for diagnostic in diagnostics})
    driver = {
        "name": "Kosumi",
        "version": version("kosumi"),
        "rules": [{"id": id_, "shortDescription": {"text": text}} for id_, text in rules],
    }
    results = [
        {
            "ruleId": _rule(diagnostic)[0],
            "ruleIndex": rules.index(_rule(diagnostic)),
            "level": diagnostic.severity,
            "message": {"text": _message(diagnostic)},
            "locations": [{"physicalLocation": _location(diagnostic.place)}],
        }
        for diagnostic in diagnostics
    ]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [
            {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
        ],
    }


def _rule(diagnostic: Diagnostic) -> tuple[str, str]:
    kind = kind_of(Path(diagnostic.place.file))
    names = {RULES: ("rules", "a rule file"), ONTOLOGY: ("ontology", "an ontology")}
    short, long = names.get(kind, ("fuzzy", "a fuzzy system")) if kind else ("file", "a file")
    what = "An error" if diagnostic.severity == "error" else "A likely slip"
    return f"{short}/{diagnostic.severity}", f"{what} in {long}"


def _message(diagnostic: Diagnostic) -> str:
    # Square brackets would make a link of users' text.
    return re.sub(
        r"([\[\]])", r"\\\1", "\n".join(filter(None, (diagnostic.cause, diagnostic.hint)))
    )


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
