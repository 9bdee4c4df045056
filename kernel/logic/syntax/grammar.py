"""The rule language, by recursive descent over tokens with no comments among them.

Each method reads one form, which its docstring gives. Conditions and values share one ladder of
precedence, because a bracket or a call may open either; `check/clauses.py` tells them apart.

A new directive is a method, a line of `_DIRECTIVES` and a word of `lexer.DIRECTIVES`. A new kind of
term is a branch of `_operand`.
"""

import re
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
_AFTER_A_VARIABLE = {",", ")", "]", "}", ";", ".", "", *tree.COMPARISONS}
_AFTER_A_VALUE = {*_AFTER_A_VARIABLE, ":", ":-"}
_STARTS_A_FORM = {*tree.AGGREGATES, *tree.ADDED_AGGREGATES, *tree.PREFIXES, tree.NIL}
_STARTS_A_FORM |= {"__FILE__", "__LINE__"}
_STARTS_A_VALUE = (NAME, NUMERAL, STRING, USER_FUNCTOR)
_LATTICE_OPERATORS = ("Bottom", "Top", "Lub", "Glb", "Leq")
_Item = TypeVar("_Item")


class UnexpectedTokenError(Exception):
    """The next token does not fit. The argument says what would."""


class Grammar:
    """`tokens` finish with an END, and `at` is the index of the next. `lines` are the text's, from
    `first_line`. `places` gathers every place that is made."""

    def __init__(
        self, tokens: Sequence[Token], file: str, lines: Sequence[str], first_line: int
    ) -> None:
        self.tokens, self.at, self._sentence = tokens, 0, ""
        self.places: list[Place] = []
        self._file, self._lines, self._first_line = file, lines, first_line

    def place(self, line: int, column: int) -> Place:
        place = Place(self._file, line, column, self._lines[line - self._first_line])
        self.places.append(place)
        return place

    def statement(self, sentence: str) -> list[Statement]:
        """A directive, `atom, … [:- conditions].` or `atom <= atom :- conditions.` One written
        statement may stand for several, as `.input a, b` does, or for none."""
        first = self.tokens[self.at]
        if directive := _DIRECTIVES.get(first.text):
            self.at, self._sentence = self.at + 1, sentence
            return directive(self, first.text)
        if first.kind != NAME:
            raise UnexpectedTokenError("a rule, a fact or a directive")
        heads = self._several(self.atom)
        if len(heads) == 1 and self.skip("<="):
            dominating = self.atom()
            self._expect(":-")
            conditions = self.expression()
            self._expect(".", "'.' or ','")
            return [tree.Subsumption(heads[0], dominating, conditions, sentence)]
        body = self.expression() if self.skip(":-") else None
        self._expect(".", "'.' or ','")
        return [tree.Clause(heads, body, sentence)]

    def atom(self) -> Call:
        """`name(value, …)`"""
        name, place = self._take(NAME, "a name")
        return Call(self._qualified(name), self._arguments(), place)

    def expression(self, above: int = 0) -> Term:
        """Operands, joined by operators that bind more tightly than `above`. By default that is
        conditions: `a, !b; c < d`."""
        tokens, below = self.tokens, _TIGHTEST + 1
        if above < _COMPARISON and (token := tokens[self.at]).text == tree.NOT:
            self.at, below = self.at + 1, _COMPARISON
            place = self.place(token.line, token.column)
            left: Term = Call(tree.NOT, (self.expression(_CONJUNCTION),), place)
        else:
            left = self._operand(above < _COMPARISON)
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

    def _operand(self, starts_condition: bool = False) -> Term:
        """A variable, a constant, a call, a record, a branch, an aggregate or `(conditions)`,
        perhaps with a sign before it and `^ operand` after it."""
        kind, text, _, line, column = self.tokens[self.at]
        if kind not in _STARTS_A_VALUE and text not in ("(", "-", "[", "$", "@"):
            raise UnexpectedTokenError("a value")
        self.at += 1
        place, following = self.place(line, column), self.tokens[self.at].text
        if following == "." and kind == NAME and text not in ("true", "false"):
            is_a_type = any(token.text == ")" for token in self.tokens[self.at + 2 : self.at + 3])
            text = self._qualified(text) if starts_condition or is_a_type else text
            following = self.tokens[self.at].text
        term: Term
        is_keyword = text in _STARTS_A_FORM
        if kind == NAME and following == "(" and not is_keyword:
            term = Call(text, self._arguments(), place)
        elif kind in _SIMPLE and not is_keyword:
            term = _SIMPLE[kind](text, place)
        elif text in tree.PREFIXES:
            return _prefixed(text, self._operand(), place)
        elif text == "(":
            term = self.expression()
            self._expect(")", "',' or ')'")
        elif text in tree.AGGREGATES:
            term = self._aggregate(text, following, place)
        else:
            term = self._rarer_form(text, following, place)
        if (power := self.tokens[self.at]).text != "^":
            return term
        self.at += 1
        return Call("^", (term, self._operand()), self.place(power.line, power.column))

    def _aggregate(self, name: str, following: str, place: Place) -> Term:
        """`count : matches` or `sum value : matches`, where the matches are `{ conditions }` or an
        atom. A variable or a call may have the same name, and what follows decides."""
        target: Term | None = None
        if following == "(" and (name == "count" or (name in ("min", "max") and self._is_a_call())):
            return Call(name, self._arguments(), place)
        if following != ":" if name == "count" else following in _AFTER_A_VARIABLE:
            return Variable(name, place)
        if name != "count":
            target = self._value()
        self._expect(":")
        return AggregateTerm(name, target, self._matches(), place)

    def _is_a_call(self) -> bool:
        """Whether the bracket ahead has several arguments, or starts a value that no `:` ends."""
        depth, is_closed = 0, False
        for at in range(self.at, len(self.tokens)):
            text = self.tokens[at].text
            if (not depth and text in _AFTER_A_VALUE) or (depth, text, is_closed) == (
                1,
                ",",
                False,
            ):
                return text != ":"
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            is_closed |= not depth
        return True

    def _matches(self) -> Term:
        if not self.skip("{"):
            return self.atom()
        body = self.expression()
        self._expect("}", "',' or '}'")
        return body

    def _rarer_form(self, text: str, following: str, place: Place) -> Term:
        if text == "[":
            self.at -= 1
            return Call(tree.RECORD, self._bracketed(self._value, "[]"), place)
        if text == tree.BRANCH:
            if self.tokens[self.at].kind != NAME or following in _BINDING:
                return Call("autoinc", (), place)
            name = tree.BRANCH + self._take(NAME, "")[0]  # With no fields it is printed as `$Leaf`.
            name = self._qualified(name) if self.tokens[self.at].space == " " else name
            return Call(name, self._arguments() if self.tokens[self.at].text == "(" else (), place)
        if text[0] == "@":
            return self._user_defined(text, place)
        if text in tree.ADDED_AGGREGATES:
            return self._added_aggregate(text, following, place)
        if following == "(":
            return Call(text, self._arguments(), place)
        if text == "__FILE__":
            return Constant(place.file, tree.SYMBOL, place)
        return Call(text, (), place) if text == tree.NIL else Constant(place.line, "", place)

    def _user_defined(self, name: str, place: Place) -> Term:
        """`@name(value, …)`, or the aggregate `@@name [value] : start, matches`."""
        if name == "@":
            is_apart = self.tokens[self.at].kind == USER_FUNCTOR
            name += (
                "@" * self.skip("@") + self._take(USER_FUNCTOR if is_apart else NAME, "a name")[0]
            )
        if name[1] != "@":
            return Call(name, self._arguments(), place)
        target = None if self.tokens[self.at].text == ":" else self._value()
        self._expect(":")
        start = self._value()
        self._expect(",")
        return AggregateTerm(name[1:], target, self._matches(), place, (start,))

    def _added_aggregate(self, name: str, following: str, place: Place) -> Term:
        """`name[(parameter, …)] value : matches`, or a variable or a call of the same name."""
        arguments = self._arguments() if following == "(" else None
        kind, text, *_ = self.tokens[self.at]
        if arguments and len(arguments) == 1 and text == ":":
            target, arguments = arguments[0], ()
        elif (kind in _STARTS_A_VALUE or text in ("(", "[", "$")) and text not in _BINDING:
            target = self._value()
        else:
            return Variable(name, place) if arguments is None else Call(name, arguments, place)
        self._expect(":")
        return AggregateTerm(name, target, self._matches(), place, arguments or ())

    def _value(self) -> Term:
        return self.expression(_COMPARISON)

    def _arguments(self) -> tuple[Term, ...]:
        """`(value, …)`. Most of a file is these, so this takes the shortest way."""
        self._expect("(")
        tokens, place = self.tokens, self.place
        arguments: list[Term] = []
        if tokens[self.at].text == ")":
            self.at += 1
            return ()
        while True:
            kind, text, _, line, column = tokens[self.at]
            following = kind in _SIMPLE and text not in _STARTS_A_FORM and tokens[self.at + 1][1]
            if following in (",", ")"):
                arguments.append(_SIMPLE[kind](text, place(line, column)))
                self.at += 2
            else:
                arguments.append(self.expression(_COMPARISON))
                if (following := tokens[self.at].text) not in (",", ")"):
                    raise UnexpectedTokenError("',' or ')'")
                self.at += 1
            if following == ")":
                return tuple(arguments)

    def _declaration(self, _: str) -> list[Statement]:
        """`.decl name, …(column: type[<>], …) qualifier … [choice-domain key, …]`, or
        `.decl name = debug_delta(relation) qualifier …`"""
        names = self._several(self._name)
        if len(names) == 1 and self.skip("="):
            self._expect("debug_delta")
            self._expect("(")
            original = self._name()
            self._expect(")")
            return [tree.Declaration(names, (), self._qualifiers(), delta_of=original)]
        marked, qualifiers = self._bracketed(self._column), self._qualifiers()
        domains: tuple[tuple[Variable, ...], ...] = ()
        if [token.text for token in self.tokens[self.at : self.at + 3]] == [
            "choice",
            "-",
            "domain",
        ]:
            self.at += 3
            domains = self._several(self._choice_domain)
        columns = tuple([column for column, _ in marked])
        lattices = tuple([i for i, (_, is_lattice) in enumerate(marked) if is_lattice])
        return [
            tree.Declaration(names, columns, qualifiers, domains, lattices, None, self._sentence)
        ]

    def _column(self) -> tuple[tuple[str, Variable], bool]:
        """With whether it is a lattice's."""
        name = self._name().name
        self._expect(":")
        type_name = self._name()
        if is_lattice := self.skip("<"):
            self._expect(">")
        return (name, type_name), is_lattice

    def _qualifiers(self) -> tuple[str, ...]:
        return tuple(iter(lambda: self._word_of(tree.QUALIFIERS), ""))

    def _choice_domain(self) -> tuple[Variable, ...]:
        """`column` or `(column, …)`"""
        is_bracketed = self.skip("(")
        key = self._several(self._name) if is_bracketed else (self._name(),)
        if is_bracketed:
            self._expect(")", "',' or ')'")
        return key

    def _type(self, keyword: str) -> list[Statement]:
        """`.type T <: U`, `.type T = U | …`, `.type T = [field: U, …]`,
        `.type T = Branch {field: U, …} | …`, or Soufflé's older `.type T`."""
        name = self._name()
        if keyword != ".type" or not self.skip("="):
            is_based = keyword == ".type" and self.skip("<:")
            base = Variable(tree.NUMBER if keyword == ".number_type" else tree.SYMBOL, name.place)
            return [tree.TypeDeclaration(name, (self._name() if is_based else base,), True)]
        ahead = [token.text for token in self.tokens[self.at : self.at + 2]]
        if ahead[0] == "[":
            return [self._record(name, "[]")]
        if ahead[-1] == "{":
            branches = self._several(lambda: self._record(self._name(), "{}"), "|")
            return [tree.AdtDeclaration(name, branches)]
        return [tree.TypeDeclaration(name, self._several(self._name, "|"), False)]

    def _record(self, name: Variable, brackets: str) -> tree.RecordDeclaration:
        fields = self._bracketed(self._column, brackets)
        return tree.RecordDeclaration(name, tuple(field for field, _ in fields))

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

    def _size_limit(self, _: str) -> list[Statement]:
        """`.limitsize name, …(n=rows)`"""
        names = self._several(self._name)
        rows = dict(self._bracketed(self._option)).get("n", "")
        if not re.fullmatch("[0-9]{1,18}|0x[0-9a-fA-F]{1,15}|0b[01]{1,63}", rows):
            cause, hint = "a size limit needs a number of rows", f"write {names[0].name}(n=1000)"
            raise error(Code.BAD_DIRECTIVE, names[0].place, cause, hint)
        return [tree.SizeLimit(name, _number(rows, name.place).value) for name in names]

    def _lattice(self, _: str) -> list[Statement]:
        """`.lattice type<> { operator -> value, … }`"""
        name = self._name()
        self._expect("<")
        self._expect(">")
        return [tree.LatticeDeclaration(name, self._bracketed(self._lattice_operator, "{}"))]

    def _lattice_operator(self) -> tuple[str, Term]:
        if not (operator := self._word_of(_LATTICE_OPERATORS)):
            raise UnexpectedTokenError(f"one of {', '.join(_LATTICE_OPERATORS)}")
        self._expect("->")
        return operator, self._value()

    def _component(self, _: str) -> list[Statement]:
        """`.comp type [: type, …] {`"""
        type_, bases = self._component_type(), []
        while self.skip(":") or self.skip(","):
            bases.append(self._component_type())
        self._expect("{")
        return [tree.ComponentStart(type_, tuple(bases))]

    def _component_type(self) -> tree.ComponentType:
        """`name[<name, …>]`"""
        name = self._name()
        arguments: tuple[Variable, ...] = ()
        if self.skip("<"):
            arguments = self._several(self._name)
            self._expect(">", "',' or '>'")
        return tree.ComponentType(name, arguments)

    def _component_end(self, _: str) -> list[Statement]:
        return [tree.ComponentEnd(self._last_place())]

    def _instantiation(self, _: str) -> list[Statement]:
        """`.init name = type`"""
        name = self._name()
        self._expect("=")
        return [tree.Instantiation(name, self._component_type())]

    def _override(self, _: str) -> list[Statement]:
        return [tree.Override(self._name())]

    def _once(self, _: str) -> list[Statement]:
        return [tree.Once(self._last_place())]

    def _last_place(self) -> Place:
        return self.place(self.tokens[self.at - 1].line, self.tokens[self.at - 1].column)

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
        is_stateful = bool(self._word_of(["stateful"]))
        return [tree.FunctorDeclaration(name, (*parameters, result), is_stateful)]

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
        place = self._last_place()
        return [tree.QueryPlan(self._several(self._order), place)]

    def _order(self) -> tuple[int, tuple[int, ...]]:
        version = self._integer()
        self._expect(":")
        return version, self._bracketed(self._integer)

    def _integer(self) -> int:
        return int(_number(*self._take(NUMERAL, "a number")).value)

    def _several(self, item: Callable[[], _Item], separator: str = ",") -> tuple[_Item, ...]:
        items = [item()]
        while self.skip(separator):
            items.append(item())
        return tuple(items)

    def _bracketed(self, item: Callable[[], _Item], brackets: str = "()") -> tuple[_Item, ...]:
        self._expect(brackets[0])
        items = () if self.tokens[self.at].text == brackets[1] else self._several(item)
        self._expect(brackets[1], f"',' or '{brackets[1]}'")
        return items

    def _word_of(self, words: Sequence[str]) -> str:
        """The next token if it is one of these, unless it starts an atom of the same name."""
        word = self.tokens[self.at].text
        is_one = word in words and self.tokens[self.at + 1].text != "("
        self.at += is_one
        return word * is_one

    def _name(self) -> Variable:
        name, place = self._take(NAME, "a name")
        return Variable(self._qualified(name), place)

    def _qualified(self, name: str) -> str:
        """With the parts that follow it on its line. A C preprocessor writes `a.r` as `a .r`."""
        while self.tokens[self.at].text == ".":
            last, _, part = self.tokens[self.at - 1 : self.at + 2]
            if part.kind != NAME or part.line != last.line:
                break
            name, self.at = f"{name}.{part.text}", self.at + 2
        return name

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
    ".limitsize": Grammar._size_limit,
    ".lattice": Grammar._lattice,
    ".comp": Grammar._component,
    "}": Grammar._component_end,
    ".init": Grammar._instantiation,
    ".override": Grammar._override,
    ".once": Grammar._once,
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
