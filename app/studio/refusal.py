"""Saying no, in the server and in its workers."""

from collections.abc import Sequence
from typing import Any

BAD_INPUT, UNKNOWN_USER, FORBIDDEN, NOT_FOUND, CONFLICT = 400, 401, 403, 404, 409
TOO_LARGE, TOO_MANY, UNAVAILABLE = 413, 429, 503


class Refusal(Exception):
    """An HTTP status, its cause in words, a faulty file's diagnostics, and any `more` fields."""

    def __init__(self, status: int, cause: str, diagnostics: Sequence[Any] = (), **more: Any):
        super().__init__(status, cause, diagnostics)
        self.status, self.cause = status, cause
        self._more = ({"diagnostics": list(diagnostics)} if diagnostics else {}) | more

    def to_json(self) -> dict[str, Any]:
        return {"error": self.cause, **self._more}
