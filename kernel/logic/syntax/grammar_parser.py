"""Rule text to statements by `grammar.lark`, and the wording of every syntax error."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.visitors import Transformer_NonRecursive, v_args

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, did_you_mean, error
from kosumi.kernel.logic.syntax import tree as syntax
from kosumi.kernel.logic.syntax.tree import (
    DIRECTIVES,
    AggregateTerm,
    Call,
    Constant,
    Statement,
    Term,
    Variable,
)

_MISSING_FEATURES = {
    r"\.(comp|init|override)\b": "components",
    r"\.lattice\b": "lattices",
    r"\.limitsize\b": ".limitsize directives",
    r"#\s*[a-z]+": "C preprocessor lines",
    r"\[": "records",
    r"\$": "algebraic data types and counters",
    r"-domain\b": "choice domains",
    r"<=\s*[\w?.]+\s*\(": "subsumption rules",
    r"\{(\s*\}|\s*[\w?]+\s*:)": "algebraic data types",
    r"<\s*[\w?]+\s*>": "components",
}
_EXPECTED = {
    "DOT": "'.'",
    "COMMA": "','",
    "RPAR": "')'",
    "RBRACE": "'}'",
    "LPAR": "'('",
    "COLON": "':'",
    "NAME": "a name",
    "STRING": "a quoted string",
    "AS": "'as'",
}


@cache
def _lark() -> Lark:
    # Building the tables takes 0.2 s. They are kept beside the compiled code, where that can be.
    kept = Path(__file__).with_name("__pycache__") / "grammar.tables"
    return Lark(
        Path(__file__).with_name("grammar.lark").read_text(),
        parser="lalr",
        start=["start", "query"],
        maybe_placeholders=False,
        cache=os.access(kept.parent, os.W_OK) and str(kept),
    )


def parse_by_grammar(
    text: str, file: str, first_line: int = 1
) -> tuple[list[Statement], list[Place]]:
    builder = _Builder(text, file, first_line)
    return _parse(builder, "start"), builder.places


def atom_by_grammar(text: str, file: str) -> Call:
    atom: Call = _parse(_Builder(text, file), "query")
    return atom


def statement_tokens(text: str, file: str) -> list[list[Token]]:
    """The tokens of each statement, punctuation included. Comments lie in the gaps between."""
    reader = _lark().parse_interactive(text, start="start")
    try:
        tokens = reader.exhaust_lexer()
        tree = reader.feed_eof(tokens[-1] if tokens else None)  # type: ignore[no-untyped-call]
    except (UnexpectedCharacters, UnexpectedToken) as problem:
        raise _Builder(text, file).syntax_error(problem, "start") from None
    starts = set()
    for first in tree.children:
        while isinstance(first, Tree):
            first = first.children[0]
        starts.add(first.start_pos)
    statements: list[list[Token]] = []
    for token in tokens:
        if token.start_pos in starts:
            statements.append([])
        statements[-1].append(token)
    return statements


def _parse(builder: "_Builder", start: str) -> Any:
    try:
        tree = _lark().parse(builder.text, start=start)
    except (UnexpectedCharacters, UnexpectedToken) as problem:
        raise builder.syntax_error(problem, start) from None
    return builder.transform(tree)


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Any]):
    """One method for each rule of the grammar."""

    def __init__(self, text: str, file: str, first_line: int = 1) -> None:
        super().__init__(visit_tokens=False)
        self.text, self._file, self._lines = text, file, text.split("\n")
        self._lines_before = first_line - 1
        self.places: list[Place] = []

    def _call_userfunc(self, tree: Tree[Token], new_children: Any = None) -> Any:
        # lark's own version wraps our errors in one of its own.
        return getattr(self, tree.data)(*new_children)

    def _place(self, token: Token) -> Place:
        line = token.line or 1
        place = Place(
            self._file, self._lines_before + line, token.column or 1, self._lines[line - 1]
        )
        self.places.append(place)
        return place

    def _offset_place(self, offset: int) -> Place:
        line = self.text.count("\n", 0, offset)
        column = offset - self.text.rfind("\n", 0, offset)
        return Place(self._file, self._lines_before + line + 1, column, self._lines[line])

    def syntax_error(
        self, problem: UnexpectedCharacters | UnexpectedToken, start: str
    ) -> KosumiError:
        at_end = isinstance(problem, UnexpectedToken) and problem.token.type == "$END"
        offset = len(self.text.rstrip()) if at_end else problem.pos_in_stream or 0
        rest, place = self.text[offset:], self._offset_place(offset)
        for pattern, feature in _MISSING_FEATURES.items():
            if re.match(pattern, rest):
                hint = 'write .include "file.dl"' if rest.startswith("#include") else ""
                return error(
                    Code.UNSUPPORTED, place, f"{feature} are not part of the rule language", hint
                )
        if rest.startswith("/*") or re.match(r'"(?:[^"\\\n]|\\.)*(\n|\Z)', rest):
            return error(
                Code.SYNTAX_ERROR,
                place,
                f"this {'comment' if rest[0] == '/' else 'string'} is never closed",
            )
        if (word := re.match(r"\.[a-z_]+", rest)) and word[0] not in DIRECTIVES:
            return error(
                Code.SYNTAX_ERROR,
                place,
                f"unknown directive {word[0]}",
                did_you_mean(word[0], DIRECTIVES),
            )
        accepted = set(getattr(problem, "accepts", None) or getattr(problem, "allowed", None) or ())
        expected = [name for kind, name in _EXPECTED.items() if kind in accepted]
        wanted = "a value" if "INTEGER" in accepted else " or ".join(expected) or "something else"
        if "DOT" in accepted and start == "start" and (at_end or re.match(r"[\w.]", rest)):
            before = len(self.text[:offset].rstrip())
            if at_end or "\n" in self.text[before:offset]:
                code = re.sub(r"(\s*//[^\n]*)+\Z", "", self.text[max(before - 2000, 0) : before])
                end = max(before - 2000, 0) + len(code)
                return error(
                    Code.SYNTAX_ERROR,
                    self._offset_place(end),
                    "expected '.' or ','",
                    "a rule ends with '.'",
                )
        found = "the end of the text" if at_end else repr(re.findall(r"\w+|.", rest[:30], re.S)[0])
        return error(Code.SYNTAX_ERROR, place, f"expected {wanted}, found {found}")

    def start(self, *statements: Statement | list[Statement]) -> list[Statement]:
        return [s for item in statements for s in (item if isinstance(item, list) else [item])]

    def query(self, atom: Call) -> Call:
        return atom

    def _collect(self, *items: Any) -> tuple[Any, ...]:
        return items

    heads = columns = parameters = arguments = _collect

    def hint(self, *_: object) -> list[Statement]:
        return []

    def rule(self, heads: tuple[Call, ...], body: Term | None = None) -> syntax.Clause:
        place = heads[0].place
        index = place.line - self._lines_before - 1
        return syntax.Clause(heads, body, syntax.sentence_above(self._lines, index, place.column))

    def names(self, *tokens: Token) -> tuple[Variable, ...]:
        return tuple(map(self.variable, tokens))

    def column(self, name: Token, type_name: Token) -> tuple[str, Variable]:
        return str(name), self.variable(type_name)

    def declaration(self, _: Token, names: Any, columns: Any, *qualifiers: Token) -> Statement:
        return syntax.Declaration(names, columns, tuple(map(str, qualifiers)))

    def union(self, _: Token, name: Token, *members: Token) -> Statement:
        return syntax.TypeDeclaration(self.variable(name), self.names(*members), False)

    def subtype(self, _: Token, name: Token, base: Token) -> Statement:
        return syntax.TypeDeclaration(self.variable(name), self.names(base), True)

    def old_type(self, keyword: Token, name: Token) -> Statement:
        primitive = syntax.NUMBER if keyword == ".number_type" else syntax.SYMBOL
        base = Variable(primitive, self._place(name))
        return syntax.TypeDeclaration(self.variable(name), (base,), True)

    def parameter(self, *name_and_type: Token) -> Variable:
        return self.variable(name_and_type[-1])

    def functor(self, _: Token, name: Token, parameters: Any, result: Token) -> Statement:
        return syntax.FunctorDeclaration(self.variable(name), (*parameters, self.variable(result)))

    def pragma(self, _: Token, key: Token, value: Token | None = None) -> Statement:
        return syntax.Pragma(self._unquoted(key), self._unquoted(value) if value else "")

    def option(self, key: Token, value: Token) -> tuple[str, str]:
        return str(key), self._unquoted(value) if value.type == "STRING" else str(value)

    def io(self, keyword: Token, names: Any, *options: tuple[str, str]) -> list[Statement]:
        return [syntax.Directive(keyword[1:], n.name, n.place, dict(options)) for n in names]

    def include(self, _: Token, path: Token) -> Statement:
        return syntax.Include(self._unquoted(path), self._place(path))

    def import_(self, _: Token, path: Token, name: Token) -> Statement:
        return syntax.Import(self._unquoted(path), str(name), self._place(path))

    def disjunction(self, *terms: Term) -> Term:
        return Call(syntax.OR, terms, terms[0].place)

    def conjunction(self, *terms: Term) -> Term:
        return Call(syntax.AND, terms, terms[0].place)

    def negated(self, bang: Token, term: Term) -> Term:
        return Call(syntax.NOT, (term,), self._place(bang))

    def binary(self, left: Term, operator: Token, right: Term) -> Term:
        return Call(str(operator), (left, right), self._place(operator))

    comparison = binary

    def unary(self, operator: Token, term: Term) -> Term:
        place = self._place(operator)
        return (
            syntax.negative(term, place) if operator == "-" else Call(str(operator), (term,), place)
        )

    def variable(self, name: Token) -> Variable:
        return Variable(str(name), self._place(name))

    def string(self, token: Token) -> Term:
        return Constant(self._unquoted(token), syntax.SYMBOL, self._place(token))

    def integer(self, token: Token) -> Term:
        digits = token.removesuffix("u")
        if len(digits) > 100:
            raise error(
                Code.SYNTAX_ERROR, self._place(token), "this number does not fit in 64 bits"
            )
        value = int(digits, 0 if digits[:2] in ("0x", "0b") else 10)
        return Constant(value, syntax.UNSIGNED if digits != token else "", self._place(token))

    def real(self, token: Token) -> Term:
        return Constant(float(token), syntax.FLOAT, self._place(token))

    def quad(self, token: Token) -> Term:
        if any(len(part) > 3 or int(part) > 255 for part in token.split(".")):
            raise error(
                Code.SYNTAX_ERROR, self._place(token), "each part of a dotted quad is at most 255"
            )
        return Constant(int.from_bytes(map(int, token.split("."))), "", self._place(token))

    def call(self, name: Token, arguments: tuple[Term, ...]) -> Term:
        return Call(str(name), arguments, self._place(name))

    def count(self, name: Token, body: Term) -> Term:
        return AggregateTerm(str(name), None, body, self._place(name))

    def aggregate(self, name: Token, target: Term, body: Term) -> Term:
        return AggregateTerm(str(name), target, body, self._place(name))

    def extreme(self, name: Token, arguments: tuple[Term, ...], body: Term | None = None) -> Term:
        if body is None:
            return self.call(name, arguments)
        if len(arguments) != 1:
            raise error(
                Code.SYNTAX_ERROR, self._place(name), f"the aggregate '{name}' takes one target"
            )
        return self.aggregate(name, arguments[0], body)

    def _unquoted(self, token: Token) -> str:
        return syntax.unquoted(str(token), self._place(token))
