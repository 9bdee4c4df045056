"""Errors as data: a code, a place, a cause and perhaps a hint. Several can be raised at once."""

import difflib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeVar, dataclass_transform

from kosumi.base.codes import Code

_SHOWN_WIDTH = 120
_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value_class(order: bool = False) -> Callable[[_Class], _Class]:
    """A dataclass that only mypy holds frozen: one that Python does is thrice as slow to make."""
    return dataclass(unsafe_hash=True, slots=True, order=order)  # type: ignore[return-value]


@value_class(order=True)
class Place:
    """A position in a file. Line and column count from 1, and are 0 where unknown."""

    file: str
    line: int = 0
    column: int = 0
    line_text: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column or 1}" if self.line else self.file


@dataclass(frozen=True, order=True)
class Diagnostic:
    code: Code = field(compare=False)
    place: Place
    cause: str
    hint: str = ""
    severity: Literal["error", "warning"] = "error"

    def to_json(self) -> dict[str, str | int]:
        place: dict[str, str | int] = {
            "file": self.place.file,
            "line": self.place.line,
            "column": self.place.column,
        }
        return {
            **place,
            "severity": self.severity,
            "code": self.code.value,
            "cause": self.cause,
            "hint": self.hint,
        }

    def __str__(self) -> str:
        lines = [f"{self.place}: {self.severity}: {self.cause} [{self.code}]"]
        if self.place.line_text.strip():
            start = max(self.place.column - _SHOWN_WIDTH // 2, 0)
            shown = self.place.line_text[start : start + _SHOWN_WIDTH].rstrip()
            lines.append("    " + "".join(c if c.isprintable() else " " for c in shown))
            if self.place.column:
                lines.append("    " + " " * (self.place.column - 1 - start) + "^")
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class KosumiError(ValueError):
    """Some input cannot be used. `diagnostics` holds each cause, in order."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = sorted(set(diagnostics))

    @property
    def first(self) -> Diagnostic:
        return self.diagnostics[0]

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class FuzzyWarning(UserWarning):
    """An input was clamped, an output took its default, or saving changed a name."""


def error(
    code: Code, at: Place | str | os.PathLike[str], cause: str, hint: str = ""
) -> KosumiError:
    """`at` is a place, or the name of a whole file."""
    place = at if isinstance(at, Place) else Place(os.fspath(at))
    return KosumiError(Diagnostic(code, place, cause, hint))


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint, or nothing unless a known name is close."""
    by_folded = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.7)
    return f"did you mean '{by_folded[close[0]]}'?" if close else ""
