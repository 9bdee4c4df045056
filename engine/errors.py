"""What the engine raises for input that it cannot use."""


class RecordError(ValueError):
    """A game record, engine log or weights file is unusable. Line and column are 0 if unknown."""

    def __init__(
        self, file: str, cause: str, line: int = 0, column: int = 0, hint: str = ""
    ) -> None:
        super().__init__(file, cause, line, column, hint)
        self.file, self.cause, self.line, self.column, self.hint = file, cause, line, column, hint

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        hint = f"\n  hint: {self.hint}" if self.hint else ""
        return f"{place}: error: {self.cause}{hint}"
