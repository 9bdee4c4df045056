"""Rules in words, as FLL, FCL and the builder write them. Raises ValueError with the cause.

if a is very x and (b is y or c is not z) then d is w else d is v with 0.5
"""

import re
from collections.abc import Callable
from typing import NamedTuple

_KEYWORDS = ("and", "or", "then", "else", "with", "(", ")", ",", "")
_DEEPEST_BRACKET = 50


class Statement(NamedTuple):
    variable: str
    hedges: tuple[str, ...]
    term: str


class Joined(NamedTuple):
    connector: str
    parts: list["Joined | Statement"]


def parse_rule(
    text: str, hedge: Callable[[str], str]
) -> tuple[Joined, list[Statement], list[Statement], float]:
    """The condition, the conclusions, those of the else-branch, and the weight."""
    words = _Words(text, hedge)
    words.expect("if")
    condition = words.condition(0)
    words.expect("then")
    then = words.conclusions()
    otherwise = words.conclusions() if words.accept("else") else []
    weight = float(words.take()) if words.accept("with") else 1.0
    words.expect("")
    return (
        condition if isinstance(condition, Joined) else Joined("and", [condition]),
        then,
        otherwise,
        weight,
    )


class _Words:
    def __init__(self, text: str, hedge: Callable[[str], str]) -> None:
        self._rest: list[str] = re.findall(r'"[^"]*"|[(),]|[^\s(),]+', text)[::-1]
        self._hedge = hedge

    def _peek(self) -> str:
        return self._rest[-1].lower() if self._rest else ""

    def take(self) -> str:
        return self._rest.pop().strip('"') if self._rest else ""

    def accept(self, *words: str) -> bool:
        if found := self._peek() in words:
            self.take()
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            wanted, found = (repr(w) if w else "the end of the rule" for w in (word, self.take()))
            raise ValueError(f"expected {wanted}, found {found}")

    def condition(self, depth: int, connector: str = "or") -> Joined | Statement:
        parts: list[Joined | Statement] = []
        while not parts or self.accept(connector):
            parts.append(
                self.condition(depth, "and") if connector == "or" else self._operand(depth)
            )
        return parts[0] if len(parts) == 1 else Joined(connector, parts)

    def _operand(self, depth: int) -> Joined | Statement:
        if depth > _DEEPEST_BRACKET:
            raise ValueError(f"brackets are nested deeper than {_DEEPEST_BRACKET}")
        if self.accept("not"):
            inner = self._operand(depth + 1)
            if isinstance(inner, Joined):
                raise ValueError("IEEE 1855 has no equal of NOT before a bracket")
            return inner._replace(hedges=("not", *inner.hedges))
        if not self.accept("("):
            return self._statement()
        inner = self.condition(depth + 1)
        self.expect(")")
        return inner

    def _statement(self) -> Statement:
        variable = self.take()
        self.expect("is")
        words = []
        while self._peek() not in _KEYWORDS:
            words.append(self.take())
        if not words:
            raise ValueError(f"expected a term after '{variable} is'")
        return Statement(variable, tuple(map(self._hedge, words[:-1])), words[-1])

    def conclusions(self) -> list[Statement]:
        statements = [self._statement()]
        while self.accept("and", ","):
            statements.append(self._statement())
        return statements
