"""Saying no, in the server and in its workers, without giving away the server's folders."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

BAD_INPUT, UNKNOWN_USER, FORBIDDEN, NOT_FOUND, CONFLICT = 400, 401, 403, 404, 409
TOO_LARGE, TOO_MANY, UNAVAILABLE = 413, 429, 503
DRAFTS = ".drafts"  # Among the rulesets, the folder of copies that edits are tried on.


class Refusal(Exception):
    """An HTTP status, its cause in words, a faulty file's diagnostics, and any `more` fields."""

    def __init__(self, status: int, cause: str, diagnostics: Sequence[Any] = (), **more: Any):
        super().__init__(status, cause, diagnostics)
        self.status, self.cause = status, cause
        self._more = ({"diagnostics": list(diagnostics)} if diagnostics else {}) | more

    def to_json(self) -> dict[str, Any]:
        return {"error": self.cause, **self._more}


def without_folders(value: Any, *folders: Path) -> Any:
    """JSON with files named from these folders on, or from the package's, and not the server's."""
    text = json.dumps(value, allow_nan=False)
    for folder in (*folders, Path(__file__).parents[2]):
        text = text.replace(json.dumps(f"{folder}{os.sep}")[1:-1], "")
    return json.loads(re.sub(rf"\{DRAFTS}[/\\]+[0-9a-f]{{16}}[/\\]+", "", text))
