"""What the engine raises for input that it cannot use."""

from dataclasses import dataclass


@dataclass(eq=False)
class EngineError(ValueError):
    """A record, a weights file or an outside engine is unusable. Line 0 means the whole file."""

    file: str
    cause: str
    hint: str = ""
    line: int = 0
    column: int = 0
    line_text: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        return f"{place}: error: {self.cause}"
