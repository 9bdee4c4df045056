"""Rules, facts and declarations by recursive descent, six times as fast as lark reads them.

`grammar.lark` remains the language's definition. This gives up on whatever is rare or wrong, and
the grammar then reads the text and words any error. Tests hold the two to the same statements.
"""

import re

from kosumi.base.errors import Place
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.tree import AggregateTerm, Call, Constant, Statement, Term, Variable

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_WORD = r"(?:[^\W\d]|\?)[\w?]*"
_TOKEN = re.compile(
    rf"(\s*)(?:({_WORD}(?:\.(?!(?:decl|type|input|output|printsize|plan)(?!\S)){_WORD})*)"
    rf'|//.*|(:-|[!<>]=|[0-9]+(?:\.[0-9]+)?|{_STRING}|\.[a-z_]+(?![^\s"])|\S)|$)'
)
_BLOCK_COMMENT = re.compile(rf"{_STRING}|//.*|(/\*[\s\S]*?\*/)")
_LOOSEST_FIRST = "lor, lxor, land, bor, bxor, band, bshl bshr bshru, + -, * / %"
_BINDING = {op: i for i, ops in enumerate(_LOOSEST_FIRST.split(", "), 1) for op in ops.split()}
_MAY_END_A_DIRECTIVE = {*tree.QUALIFIERS, "stateful"}
_AGGREGATES = ("count", "sum", "mean", "min", "max")

# A token's text, whether it is a name, and its line and column.
_Token = tuple[str, bool, int, int]


class UnusualError(Exception):
    """The text is for the grammar to read."""


class QuickParser:
    """For some whole lines of a file. `places` gathers every place that the statements hold."""

    def __init__(self, text: str, file: str, first_line: int = 1) -> None:
        self._lines, self._file, self._first_line = text.split("\n"), file, first_line
        self.places: list[Place] = []
        self._tokens = _tokens(self._lines)[::-1]
        self._next = self._tokens.pop()

    def statements(self) -> list[Statement]:
        found: list[Statement] = []
        while self._tokens:
            text, is_name, line, column = self._next
            if is_name and text.partition(".")[0] not in _MAY_END_A_DIRECTIVE:
                found.append(self._clause())
            elif text == ".decl":
                found.append(self._declaration())
            elif text[0] == "." and not self._lines[line][: column - 1].strip():
                found += self._directive()
            else:
                raise UnusualError
        return found

    def _directive(self) -> list[Statement]:
        """One that starts a line. The grammar reads that line unless it is of the commonest."""
        words = [self._take()]
        while self._next[2] == words[0][2]:
            words.append(self._take())
        (keyword, _, line, _), *rest = words
        if len(rest) == 1 and rest[0][1] and keyword in (".input", ".output"):
            return [tree.Directive(keyword[1:], rest[0][0], self._place(line, rest[0][3]))]
        if keyword == ".type" and len(rest) in (3, 4) and rest[0][1] and rest[-1][1]:
            sign = self._lines[line][rest[1][3] - 1 : rest[-1][3] - 1].strip()
            if sign in ("=", "<:"):
                name, base = (Variable(w[0], self._place(line, w[3])) for w in (rest[0], rest[-1]))
                return [tree.TypeDeclaration(name, (base,), sign == "<:")]
        if rest and re.fullmatch(_STRING, rest[0][0]):
            place = self._place(line, rest[0][3])
            if keyword == ".include" and len(rest) == 1:
                return [tree.Include(tree.unquoted(rest[0][0], place), place)]
            if keyword == ".import" and len(rest) == 3 and rest[1][0] == "as" and rest[2][1]:
                return [tree.Import(tree.unquoted(rest[0][0], place), rest[2][0], place)]
        from kosumi.kernel.logic.syntax.grammar_parser import parse_by_grammar

        found, places = parse_by_grammar(self._lines[line], self._file, self._first_line + line)
        self.places += places
        return found

    def _place(self, line: int, column: int) -> Place:
        place = Place(self._file, self._first_line + line, column, self._lines[line])
        self.places.append(place)
        return place

    def _take(self) -> _Token:
        if not self._tokens:
            raise UnusualError
        token, self._next = self._next, self._tokens.pop()
        return token

    def _skip(self, text: str) -> bool:
        if self._next[0] != text:
            return False
        self._next = self._tokens.pop()
        return True

    def _expect(self, text: str) -> None:
        if not self._skip(text):
            raise UnusualError

    def _name(self) -> Variable:
        text, is_name, line, column = self._take()
        if not is_name:
            raise UnusualError
        return Variable(text, self._place(line, column))

    def _declaration(self) -> Statement:
        self._take()
        names, qualifiers = [self._name()], []
        columns: list[tuple[str, Variable]] = []
        while self._skip(","):
            names.append(self._name())
        self._expect("(")
        while not self._skip(")"):
            if columns:
                self._expect(",")
            column = self._name().name
            self._expect(":")
            columns.append((column, self._name()))
        while self._next[0] in tree.QUALIFIERS:
            qualifiers.append(self._take()[0])
        return tree.Declaration(tuple(names), tuple(columns), tuple(qualifiers))

    def _clause(self) -> Statement:
        _, _, line, column = self._next
        heads = [self._atom()]
        while self._skip(","):
            heads.append(self._atom())
        body = self._conditions() if self._skip(":-") else None
        self._expect(".")
        return tree.Clause(tuple(heads), body, tree.sentence_above(self._lines, line, column))

    def _atom(self) -> Call:
        name = self._name()
        return Call(name.name, self._arguments(), name.place)

    def _arguments(self) -> tuple[Term, ...]:
        self._expect("(")
        if self._skip(")"):
            return ()
        arguments = [self._value()]
        while self._skip(","):
            arguments.append(self._value())
        self._expect(")")
        return tuple(arguments)

    def _conditions(self, separator: str = tree.OR) -> Term:
        terms: list[Term] = []
        while not terms or self._skip(separator):
            terms.append(self._conditions(tree.AND) if separator == tree.OR else self._test())
        return Call(separator, tuple(terms), terms[0].place) if len(terms) > 1 else terms[0]

    def _test(self) -> Term:
        if self._next[0] == tree.NOT:
            _, _, line, column = self._take()
            return Call(tree.NOT, (self._test(),), self._place(line, column))
        left = self._value()
        if self._next[0] not in tree.COMPARISONS:
            return left
        operator, _, line, column = self._take()
        return Call(operator, (left, self._value()), self._place(line, column))

    def _value(self, above: int = 0) -> Term:
        left = self._operand()
        while (binding := _BINDING.get(self._next[0], 0)) > above:
            operator, _, line, column = self._take()
            left = Call(operator, (left, self._value(binding)), self._place(line, column))
        return left

    def _operand(self) -> Term:
        text, is_name, line, column = self._take()
        place = self._place(line, column)
        term: Term
        if text == "-":
            return tree.negative(self._operand(), place)
        if is_name and text in _AGGREGATES:
            term = self._aggregate(text, place)
        elif is_name and not text.startswith(("bnot", "lnot")):
            is_call = self._next[0] == "("
            term = Call(text, self._arguments(), place) if is_call else Variable(text, place)
        elif "0" <= text[0] <= "9" and len(text) < 100:
            is_float = "." in text
            term = Constant(float(text) if is_float else int(text), tree.FLOAT * is_float, place)
        elif text[0] == '"' and len(text) > 1:
            term = Constant(tree.unquoted(text, place), tree.SYMBOL, place)
        elif text == "(":
            term = self._conditions()
            self._expect(")")
        else:
            raise UnusualError
        if self._next[0] != "^":
            return term
        _, _, line, column = self._take()
        return Call("^", (term, self._operand()), self._place(line, column))

    def _aggregate(self, name: str, place: Place) -> Term:
        """Or a variable or a functor of the same name: the next character decides."""
        after = place.line_text[place.column - 1 + len(name) :].lstrip()[:1]
        target: Term | None = None
        if after in ("", "/") or (name == "count" and after == "("):
            raise UnusualError
        if after != ":" if name == "count" else after in ",)=<>!;.":
            return Variable(name, place)
        if name in ("min", "max") and after == "(":
            arguments = self._arguments()
            if self._next[0] != ":" or len(arguments) != 1:
                return Call(name, arguments, place)
            target = arguments[0]
        elif name != "count":
            target = self._value()
        self._expect(":")
        if not self._skip("{"):
            return AggregateTerm(name, target, self._atom(), place)
        body = self._conditions()
        self._expect("}")
        return AggregateTerm(name, target, body, place)


def _tokens(lines: list[str]) -> list[_Token]:
    """With an empty one at the end."""
    if any("/*" in line for line in lines):
        lines = _BLOCK_COMMENT.sub(_blanked, "\n".join(lines)).split("\n")
    found: list[_Token] = []
    for number, line in enumerate(lines):
        column = 1
        for space, name, other in _TOKEN.findall(line):
            if text := name or other:
                column += len(space)
                found.append((text, not other, number, column))
                column += len(text)
    return [*found, ("", False, -1, 0)]


def _blanked(found: re.Match[str]) -> str:
    return re.sub(".", " ", found[0]) if found[1] else found[0]
