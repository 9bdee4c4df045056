"""Saying no, in the server and in its workers."""

from collections.abc import Sequence
from typing import Any

BAD_INPUT, UNKNOWN_USER, FORBIDDEN, NOT_FOUND, CONFLICT = 400, 401, 403, 404, 409
TOO_LARGE, TOO_MANY, UNAVAILABLE = 413, 429, 503


class Refusal(Exception):
    """An HTTP status, its cause in words, and for a faulty file its diagnostics."""

    def __init__(self, status: int, cause: str, diagnostics: Sequence[Any] = ()) -> None:
        super().__init__(status, cause, diagnostics)
        self.status, self.cause, self.diagnostics = status, cause, list(diagnostics)

    def to_json(self) -> dict[str, Any]:
        listed = {"diagnostics": self.diagnostics} if self.diagnostics else {}
        return {"error": self.cause, **listed}
