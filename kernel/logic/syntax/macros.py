"""C macros and `#if` expressions, by pcpp. It is slow to import, so this module is imported only
for a file that needs it."""

import re
from typing import Any

import pcpp

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.limits import check_time

MAX_MACRO_DEPTH = 100
MAX_TOKENS_OF_A_CALL, MAX_TOKENS_OF_ALL_CALLS = 50_000, 2_000_000
_RUNS_AWAY = "would make more than {:,} tokens"
# pcpp shifts integers of any size, which could fill the memory.
_WIDE_SHIFT = re.compile(r"<<(?!(?:\d\d?|\(\d\d?\))(?![\d+*/%x-]))")


class Macros(pcpp.Preprocessor):  # type: ignore[misc]
    """Each method takes text with no comments, and the place that an error is to name."""

    def __init__(self) -> None:
        super().__init__()
        self.expand_linemacro = False  # The parser knows the line.
        self._place = Place("")
        self._under_way: list[list[str]] = [[]]  # At each depth, the macros being replaced.
        self._tokens, self._tokens_before = 0, 0

    def add(self, definition: str, place: Place) -> None:
        """As it follows `#define`."""
        try:
            self.define(self._tokenized(definition, place))
        except IndexError:
            raise error(Code.SYNTAX_ERROR, place, "this macro cannot be read") from None

    def takes_arguments(self, name: str) -> bool:
        return name in self.macros and self.macros[name].arglist is not None

    def expanded(self, text: str, place: Place) -> str:
        return "".join(token.value for token in self.expand_macros(self._tokenized(text, place)))

    def holds(self, condition: str, place: Place) -> bool:
        if _WIDE_SHIFT.search("".join(self.expanded(condition, place).split())):
            raise error(Code.PAST_LIMIT, place, "a condition may shift only by a number below 100")
        return bool(self.evalexpr(self._tokenized(condition, place))[0])

    def expand_macros(self, tokens: list[Any], expanding_from: Any = ()) -> Any:
        """pcpp calls this again for each argument and each replacement."""
        self._tokens += len(tokens) + 1
        for count, limit, what in (
            (len(self._under_way), MAX_MACRO_DEPTH, "these macros are nested more than {:,} deep"),
            (self._tokens - self._tokens_before, MAX_TOKENS_OF_A_CALL, "this macro " + _RUNS_AWAY),
            (self._tokens, MAX_TOKENS_OF_ALL_CALLS, "with this one, the macros " + _RUNS_AWAY),
        ):
            if count > limit:
                raise error(Code.PAST_LIMIT, self._place, what.format(limit))
        # In an argument pcpp forgets them, and would replace a macro within itself without end.
        self._under_way.append(list(expanding_from or self._under_way[-1]))
        try:
            return super().expand_macros(tokens, self._under_way[-1])
        finally:
            self._under_way.pop()

    def on_error(self, _file: str, _line: int, message: str) -> None:
        if message.startswith("Could not evaluate"):
            message = "this condition is not an integer expression"
        raise error(Code.SYNTAX_ERROR, self._place, message[0].lower() + message[1:])

    def _tokenized(self, text: str, place: Place) -> Any:
        check_time(place)
        self._place, self._tokens_before = place, self._tokens
        return self.tokenize(text)
