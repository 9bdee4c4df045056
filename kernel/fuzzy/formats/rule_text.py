"""Rules in words, as FLL, FCL and the builder write them. Raises ValueError with the cause.

if a is very x and not (b is y or c is not z) then d is w, e is u else d is v with 0.5
"""

import re
from typing import NamedTuple

_KEYWORDS = ("and", "or", "then", "else", "with", "(", ")", ",", "")
_DEEPEST_BRACKET = 50
TRUE = "true"  # The term that a variable stands for where it is named alone, as FCL allows.


class Statement(NamedTuple):
    """A conclusion has a `weight`: a number, or the name of a variable."""

    variable: str
    hedges: tuple[str, ...]
    term: str
    weight: str = "1"


class Joined(NamedTuple):
    is_and: bool
    parts: list["Joined | Statement"]
    hedges: tuple[str, ...] = ()


class RuleText(NamedTuple):
    condition: Joined | Statement
    then: list[Statement]
    otherwise: list[Statement]


def parse_rule(text: str) -> RuleText:
    words = _Words(text)
    words.expect("if")
    condition = words.condition(0)
    words.expect("then")
    then = words.conclusions()
    otherwise = words.conclusions() if words.accept("else") else []
    words.expect("")
    *others, last = (statement.weight for statement in then + otherwise)
    shared = last if last and not any(others) else "1"  # A lone weight at the end is the rule's.
    weighted = ([s._replace(weight=s.weight or shared) for s in some] for some in (then, otherwise))
    return RuleText(condition, *weighted)


class _Words:
    def __init__(self, text: str) -> None:
        self._rest: list[str] = re.findall(r'"[^"]*"|[(),]|[^\s(),]+', text)[::-1]

    def _peek(self) -> str:
        return self._rest[-1].lower() if self._rest else ""

    def _name(self, what: str) -> str:
        if self._peek() in _KEYWORDS:
            raise self._unexpected(what)
        return self._rest.pop().strip('"')

    def _unexpected(self, wanted: str) -> ValueError:
        found = repr(self._rest[-1]) if self._rest else "the end of the rule"
        return ValueError(f"expected {wanted}, found {found}")

    def accept(self, *words: str) -> bool:
        if found := self._peek() in words:
            del self._rest[-1:]
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self._unexpected(repr(word) if word else "the end of the rule")

    def condition(self, depth: int, connector: str = "or") -> Joined | Statement:
        parts: list[Joined | Statement] = []
        while not parts or self.accept(connector):
            part = self.condition(depth, "and") if connector == "or" else self._operand(depth)
            parts.append(part)
        return parts[0] if len(parts) == 1 else Joined(connector == "and", parts)

    def _operand(self, depth: int) -> Joined | Statement:
        if depth > _DEEPEST_BRACKET:
            raise ValueError(f"brackets are nested deeper than {_DEEPEST_BRACKET}")
        if self.accept("not"):
            inner = self._operand(depth + 1)
            return inner._replace(hedges=("not", *inner.hedges))
        if not self.accept("("):
            return self._statement()
        inner = self.condition(depth + 1)
        self.expect(")")
        return inner

    def _statement(self) -> Statement:
        variable = self._name("a variable")
        if self._peek() in _KEYWORDS:
            return Statement(variable, (), TRUE, "")
        self.expect("is")
        words = [self._name(f"a term after '{variable} is'")]
        while self._peek() not in _KEYWORDS:
            words.append(self._name("a term"))
        return Statement(variable, tuple(words[:-1]), words[-1], "")

    def conclusions(self, depth: int = 0) -> list[Statement]:
        statements: list[Statement] = []
        while not statements or self.accept("and", ","):
            if depth < _DEEPEST_BRACKET and self.accept("("):
                statements += self.conclusions(depth + 1)
                self.expect(")")
            else:
                statements.append(self._statement())
            if self.accept("with"):
                statements[-1] = statements[-1]._replace(weight=self._name("a weight"))
        return statements
