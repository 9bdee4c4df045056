"""The rule language, by recursive descent over tokens with no comments among them.

Each method reads one form, which its docstring gives. Conditions and values share one ladder of
precedence, because a bracket or a call may open either; `check/clauses.py` tells them apart.

A new directive is a method, a line of `_DIRECTIVES` and a word of `lexer.DIRECTIVES`. A new kind of
term is a branch of `_operand`.
"""

import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.kernel.logic.syntax import lexer, tree
from kosumi.kernel.logic.syntax.lexer import END, NAME, NUMERAL, STRING, USER_FUNCTOR, Token
from kosumi.kernel.logic.syntax.tree import AggregateTerm, Call, Constant, Statement, Term, Variable

_LOOSEST_FIRST = [[tree.OR], [tree.AND], tree.COMPARISONS, *map(str.split, tree.OPERATORS)]
_BINDING = {op: level for level, operators in enumerate(_LOOSEST_FIRST, 1) for op in operators}
_CONJUNCTION, _COMPARISON, _TIGHTEST = _BINDING[tree.AND], _BINDING["="], len(_LOOSEST_FIRST)
_AFTER_A_VARIABLE = {",", ")", ";", ".", "", *tree.COMPARISONS}
_STARTS_A_FORM = {*tree.AGGREGATES, *tree.PREFIXES}
_Item = TypeVar("_Item")


class UnexpectedTokenError(Exception):
    """The next token does not fit. The argument says what would."""


class Grammar:
    """`tokens` finish with an END, and `at` is the index of the next. `lines` are the text's, from
    `first_line`. `places` gathers every place that is made."""

    def __init__(
        self, tokens: Sequence[Token], file: str, lines: Sequence[str], first_line: int
    ) -> None:
        self.tokens, self.at = tokens, 0
        self.places: list[Place] = []
        self._file, self._lines, self._first_line = file, lines, first_line

    def place(self, line: int, column: int) -> Place:
        # A frozen dataclass's own constructor would take a fifth of the time of parsing.
        fields = vars(place := object.__new__(Place))
        fields["file"], fields["line"], fields["column"] = self._file, line, column
        fields["line_text"] = self._lines[line - self._first_line]
        self.places.append(place)
        return place

    def statement(self, sentence: str) -> list[Statement]:
        """A directive, or `atom, … [:- conditions].` One written statement may stand for several,
        as `.input a, b` does, or for none."""
        first = self.tokens[self.at]
        if directive := _DIRECTIVES.get(first.text):
            self.at += 1
            return directive(self, first.text)
        if first.kind != NAME:
            raise UnexpectedTokenError("a rule, a fact or a directive")
        heads = self._several(self.atom)
        body = self.expression() if self.skip(":-") else None
        self._expect(".", "'.' or ','")
        return [tree.Clause(heads, body, sentence)]

    def atom(self) -> Call:
        """`name(value, …)`"""
        name, place = self._take(NAME, "a name")
        return Call(name, self._arguments(), place)

    def expression(self, above: int = 0) -> Term:
        """Operands, joined by operators that bind more tightly than `above`. By default that is
        conditions: `a, !b; c < d`."""
        tokens, below = self.tokens, _TIGHTEST + 1
        if above < _COMPARISON and (token := tokens[self.at]).text == tree.NOT:
            self.at, below = self.at + 1, _COMPARISON
            place = self.place(token.line, token.column)
            left: Term = Call(tree.NOT, (self.expression(_CONJUNCTION),), place)
        else:
            left = self._operand()
        while above < (level := _BINDING.get((token := tokens[self.at]).text, 0)) < below:
            if level <= _CONJUNCTION:
                terms = [left]
                while self.skip(token.text):
                    terms.append(self.expression(level))
                left = Call(token.text, tuple(terms), left.place)
            else:
                self.at += 1
                place = self.place(token.line, token.column)
                left = Call(token.text, (left, self.expression(level)), place)
            below = level + (level > _COMPARISON)  # Comparisons do not chain.
        return left

    def skip(self, text: str) -> bool:
        if self.tokens[self.at].text != text:
            return False
        self.at += 1
        return True

    def end(self) -> None:
        if self.tokens[self.at].kind != END:
            raise UnexpectedTokenError("nothing more")

    def _operand(self) -> Term:
        """A variable, a constant, a call, an aggregate or `(conditions)`, perhaps with a sign
        before it and `^ operand` after it."""
        kind, text, _, line, column = self.tokens[self.at]
        if kind not in (NAME, NUMERAL, STRING, USER_FUNCTOR) and text not in ("(", "-"):
            raise UnexpectedTokenError("a value")
        self.at += 1
        place, following = self.place(line, column), self.tokens[self.at].text
        term: Term
        is_keyword = text in _STARTS_A_FORM
        if kind == USER_FUNCTOR or (kind == NAME and following == "(" and not is_keyword):
            term = Call(text, self._arguments(), place)
        elif kind in _SIMPLE and not is_keyword:
            term = _SIMPLE[kind](text, place)
        elif text in tree.PREFIXES:
            return _prefixed(text, self._operand(), place)
        elif text == "(":
            term = self.expression()
            self._expect(")", "',' or ')'")
        else:
            term = self._aggregate(text, following, place)
        if (power := self.tokens[self.at]).text != "^":
            return term
        self.at += 1
        return Call("^", (term, self._operand()), self.place(power.line, power.column))

    def _aggregate(self, name: str, following: str, place: Place) -> Term:
        """`count : matches` or `sum value : matches`, where the matches are `{ conditions }` or an
        atom. A variable or a call may have the same name, and what follows decides."""
        target: Term | None = None
        if following == "(" and name in ("count", "min", "max"):
            arguments = self._arguments()
            if name == "count" or self.tokens[self.at].text != ":":
                return Call(name, arguments, place)
            if len(arguments) != 1:
                raise error(Code.SYNTAX_ERROR, place, f"the aggregate '{name}' takes one target")
            target = arguments[0]
        elif following != ":" if name == "count" else following in _AFTER_A_VARIABLE:
            return Variable(name, place)
        elif name != "count":
            target = self.expression(_COMPARISON)
        self._expect(":")
        if not self.skip("{"):
            return AggregateTerm(name, target, self.atom(), place)
        body = self.expression()
        self._expect("}", "',' or '}'")
        return AggregateTerm(name, target, body, place)

    def _arguments(self) -> tuple[Term, ...]:
        """`(value, …)`. Most of a file is these, so this takes the shortest way."""
        self._expect("(")
        tokens = self.tokens
        arguments: list[Term] = []
        if tokens[self.at].text == ")":
            self.at += 1
            return ()
        while True:
            kind, text, _, line, column = tokens[self.at]
            if kind in _SIMPLE and tokens[self.at + 1].text in ",)" and text not in _STARTS_A_FORM:
                arguments.append(_SIMPLE[kind](text, self.place(line, column)))
                self.at += 1
            else:
                arguments.append(self.expression(_COMPARISON))
            if (following := tokens[self.at].text) not in (",", ")"):
                raise UnexpectedTokenError("',' or ')'")
            self.at += 1
            if following == ")":
                return tuple(arguments)

    def _declaration(self, _: str) -> list[Statement]:
        """`.decl name, …(column: type, …) qualifier …`"""
        names, columns, qualifiers = self._several(self._name), self._bracketed(self._column), []
        while qualifier := self._word_of(tree.QUALIFIERS):
            qualifiers.append(qualifier)
        return [tree.Declaration(names, columns, tuple(qualifiers))]

    def _column(self) -> tuple[str, Variable]:
        name = self._name().name
        self._expect(":")
        return name, self._name()

    def _type(self, keyword: str) -> list[Statement]:
        """`.type T <: U`, `.type T = U | …`, or Soufflé's older `.type T`."""
        name = self._name()
        if self.skip("="):
            return [tree.TypeDeclaration(name, self._several(self._name, "|"), False)]
        primitive = Variable(tree.NUMBER if keyword == ".number_type" else tree.SYMBOL, name.place)
        return [tree.TypeDeclaration(name, (self._name() if self.skip("<:") else primitive,), True)]

    def _input_or_output(self, keyword: str) -> list[Statement]:
        """`.input name, … [(key=value, …)]`"""
        names = self._several(self._name)
        options = self._bracketed(self._option) if self.tokens[self.at].text == "(" else ()
        return [tree.Directive(keyword[1:], n.name, n.place, dict(options)) for n in names]

    def _option(self) -> tuple[str, str]:
        key = self._name().name
        self._expect("=")
        if (kind := self.tokens[self.at].kind) in (NAME, NUMERAL):
            return key, self._take(kind, "")[0]
        return key, self._string()[0]

    def _include(self, _: str) -> list[Statement]:
        """`.include "path"`, of a rule file."""
        return [tree.Include(*self._string())]

    def _import(self, _: str) -> list[Statement]:
        """`.import "path" as name`"""
        path, place = self._string()
        self._expect("as")
        name = self._name()
        return [tree.Import(path, name.name, place, name.place)]

    def _functor(self, _: str) -> list[Statement]:
        """`.functor name([parameter:] type, …): type [stateful]`"""
        name = self._name()
        parameters = self._bracketed(self._parameter)
        self._expect(":")
        result = self._name()
        self._word_of(["stateful"])
        return [tree.FunctorDeclaration(name, (*parameters, result))]

    def _parameter(self) -> Variable:
        first = self._name()
        return self._name() if self.skip(":") else first

    def _pragma(self, _: str) -> list[Statement]:
        """`.pragma "key" ["value"]`"""
        key, place = self._string()
        value, place = self._string() if self.tokens[self.at].kind == STRING else ("", place)
        return [tree.Pragma(key, value, place)]

    def _plan(self, _: str) -> list[Statement]:
        """`.plan 0: (2, 1), …` is a hint for Soufflé's planner, and says nothing to ours."""
        self._several(self._order)
        return []

    def _order(self) -> None:
        self._take(NUMERAL, "a number")
        self._expect(":")
        self._bracketed(lambda: self._take(NUMERAL, "a number"))

    def _several(self, item: Callable[[], _Item], separator: str = ",") -> tuple[_Item, ...]:
        items = [item()]
        while self.skip(separator):
            items.append(item())
        return tuple(items)

    def _bracketed(self, item: Callable[[], _Item]) -> tuple[_Item, ...]:
        self._expect("(")
        items = () if self.tokens[self.at].text == ")" else self._several(item)
        self._expect(")", "',' or ')'")
        return items

    def _word_of(self, words: Sequence[str]) -> str:
        """The next token if it is one of these, unless it starts an atom of the same name."""
        word = self.tokens[self.at].text
        is_one = word in words and self.tokens[self.at + 1].text != "("
        self.at += is_one
        return word * is_one

    def _name(self) -> Variable:
        return Variable(*self._take(NAME, "a name"))

    def _string(self) -> tuple[str, Place]:
        literal, place = self._take(STRING, "a quoted string")
        return lexer.unquoted(literal, place), place

    def _take(self, kind: str, wanted: str) -> tuple[str, Place]:
        if (token := self.tokens[self.at]).kind != kind:
            raise UnexpectedTokenError(wanted)
        self.at += 1
        return token.text, self.place(token.line, token.column)

    def _expect(self, text: str, wanted: str = "") -> None:
        if self.tokens[self.at].text != text:
            raise UnexpectedTokenError(wanted or f"'{text}'")
        self.at += 1


_DIRECTIVES = {
    ".decl": Grammar._declaration,
    **dict.fromkeys((".type", ".symbol_type", ".number_type"), Grammar._type),
    **dict.fromkeys((".input", ".output", ".printsize"), Grammar._input_or_output),
    ".include": Grammar._include,
    ".import": Grammar._import,
    ".functor": Grammar._functor,
    ".pragma": Grammar._pragma,
    ".plan": Grammar._plan,
}


def _number(text: str, place: Place) -> Constant:
    if text.isdecimal() and len(text) < 20:
        return Constant(int(text), "", place)
    if (dots := text.count(".")) == 1:
        return Constant(float(text), tree.FLOAT, place)
    if len(text) > 100:
        raise error(Code.SYNTAX_ERROR, place, "this number does not fit in 64 bits")
    if dots:
        if max(octets := [*map(int, text.split("."))]) > 255:
            raise error(Code.SYNTAX_ERROR, place, "each part of a dotted quad is at most 255")
        return Constant(int.from_bytes(octets), "", place)
    digits = text.removesuffix("u")
    value = int(digits, 0 if digits[:2] in ("0x", "0b") else 10)
    return Constant(value, tree.UNSIGNED * (digits != text), place)


def _symbol(literal: str, place: Place) -> Constant:
    """Symbols are compared in one Unicode form, whatever file they come from."""
    text = unicodedata.normalize("NFC", lexer.unquoted(literal, place))
    return Constant(text, tree.SYMBOL, place)


# The terms of one token, by its kind.
_SIMPLE: dict[str, Callable[[str, Place], Term]]
_SIMPLE = {NAME: Variable, NUMERAL: _number, STRING: _symbol}


def _prefixed(operator: str, term: Term, place: Place) -> Term:
    """A signed number is one constant."""
    if operator == "-" and isinstance(term, Constant) and term.type in ("", tree.FLOAT):
        assert not isinstance(term.value, str)
        return Constant(-term.value, term.type, place)
    return Call("neg" if operator == "-" else operator, (term,), place)
