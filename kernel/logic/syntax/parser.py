"""Rule text to statements, with their tokens and comments. An error spoils only its own statement.

No statement goes on past a full stop, or into a directive. So a text falls into *paragraphs* of
whole lines that are each parsed alone, and an editor need parse only those that change.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import TypeVar

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.kernel.logic.syntax import recovery
from kosumi.kernel.logic.syntax.grammar import Grammar, UnexpectedTokenError
from kosumi.kernel.logic.syntax.lexer import (
    COMMENT,
    DIRECTIVE,
    END,
    NAME,
    Token,
    as_written,
    tokenize,
)
from kosumi.kernel.logic.syntax.tree import Call, Statement, Term

_Form = TypeVar("_Form")
_NO_MORE = Token(END, "", "", 0, 0)


@dataclass(eq=False, slots=True)
class Passage:
    """One statement as written, with the comments above it, in it and beside it. A text's last
    passage has only its closing comments and the END."""

    tokens: Sequence[Token]
    statements: Sequence[Statement] = ()
    problem: Diagnostic | None = None

    @property
    def code(self) -> list[Token]:
        return [token for token in self.tokens if token.kind not in (COMMENT, END)]

    def names_meant(self) -> list[str]:
        """What a directive declares, or would but for its error, spelt as rules would use it."""
        texts = [token.text for token in self.code]
        names = [token.text for token in self.code if token.kind == NAME]
        match texts[:1]:
            case [".decl"]:
                return [name for name in texts[: [*texts, "("].index("(")] if name in names]
            case [".functor"]:
                return [f"@{name}" for name in names[:1]]
            case [".init"]:
                return names[:1]
            case [".import"]:
                return names[-1:]
        return []


@dataclass(eq=False, slots=True)
class Paragraph:
    """Whole lines, from `line`. `places` are all that its statements and problems hold."""

    text: str
    line: int
    places: list[Place]
    passages: list[Passage]
    statements: list[Statement]
    problems: list[Diagnostic]


def paragraphs(text: str, file: str, first_line: int = 1) -> Iterator[Paragraph]:
    """Each is parsed when it is asked for. Line ends must be line feeds."""
    lines, line = text.split("\n"), first_line
    written = as_written(text).split("\n") if as_written(text) is not text else lines
    for tokens, code in _token_paragraphs(tokenize(text, first_line)):
        last = tokens[-1].line + tokens[-1].text.count("\n")
        grammar = Grammar(code, file, written, first_line)
        own_text = "\n".join(lines[line - first_line : last + 1 - first_line])
        yield _parsed(tokens, grammar, Paragraph(own_text, line, grammar.places, [], [], []))
        line = last + 1


def passages(text: str, file: str) -> Iterator[Passage]:
    """Raises KosumiError with the syntax errors, if there are any. So do the functions below."""
    found = paragraphs(text, file)
    for paragraph in found:
        if paragraph.problems:
            later = (problem for one in found for problem in one.problems)
            raise KosumiError(*recovery.reported(itertools.chain(paragraph.problems, later)))
        yield from paragraph.passages


def parse(text: str, file: str) -> list[Statement]:
    return [statement for passage in passages(text, file) for statement in passage.statements]


def parse_atom(text: str, file: str) -> Call:
    return _alone(Grammar.atom, text, file)


def parse_conditions(text: str, file: str) -> Term:
    return _alone(Grammar.expression, text, file)


def _alone(form: Callable[[Grammar], _Form], text: str, file: str) -> _Form:
    """A full stop may follow it."""
    code = [token for token in tokenize(text) if token.kind != COMMENT]
    grammar = Grammar(code, file, as_written(text).split("\n"), 1)
    try:
        found = form(grammar)
        grammar.skip(".")
        grammar.end()
    except (UnexpectedTokenError, RecursionError) as failure:
        raise KosumiError(_problem(grammar, failure, 0)) from None
    return found


def _token_paragraphs(tokens: Iterator[Token]) -> Iterator[tuple[list[Token], list[Token]]]:
    """The tokens of each, and those again without comments and with an END."""
    written: list[Token] = []
    code: list[Token] = []
    cut = 0  # The first start of a line after the last code.
    for _, on_one_line in itertools.groupby(tokens, itemgetter(3)):
        line = [*on_one_line]
        if code and not cut and line[0].starts_line:
            cut = len(written)
        if more := [token for token in line if token[0] is not COMMENT]:
            if cut and (code[-1].text == "." or more[0].kind is DIRECTIVE):
                yield written[:cut], [*code, _NO_MORE]
                written, code = written[cut:], []
            cut = 0
            code += more
        written += line
    yield written, code


def _parsed(tokens: list[Token], grammar: Grammar, paragraph: Paragraph) -> Paragraph:
    code, done = grammar.tokens, 0
    while (start := grammar.at) < len(code) - 1:
        statements, problem = [], None
        try:
            is_bare = tokens[done] is code[start]
            statements = grammar.statement("" if is_bare else _sentence(tokens, code[start], done))
            paragraph.statements += statements
        except (UnexpectedTokenError, KosumiError, RecursionError) as failure:
            resumed = recovery.next_statement(code, start, grammar.at)
            problem = _problem(grammar, failure, start, resumed == grammar.at)
            paragraph.problems.append(problem)
            grammar.at = resumed
        end = len(tokens)
        if code[grammar.at] is not _NO_MORE:
            end = _index(tokens, code[grammar.at - 1], done) + 1
            while tokens[end].kind == COMMENT and not tokens[end].starts_line:
                end += 1
        paragraph.passages.append(Passage(tokens[done:end], statements, problem))
        done = end
    if done < len(tokens):
        paragraph.passages.append(Passage(tokens[done:]))
    return paragraph


def _index(tokens: Sequence[Token], token: Token, start: int) -> int:
    """The tokens that one macro gives may be equal."""
    while tokens[start := tokens.index(token, start)] is not token:
        start += 1
    return start


def _problem(
    grammar: Grammar, failure: Exception, start: int, is_cut_short: bool = False
) -> Diagnostic:
    if isinstance(failure, KosumiError):
        return failure.first
    if isinstance(failure, UnexpectedTokenError):
        return recovery.unexpected(grammar, str(failure), is_cut_short)
    place = grammar.place(grammar.tokens[start].line, grammar.tokens[start].column)
    return Diagnostic(Code.PAST_LIMIT, place, "this is nested too deeply to read", "split the rule")


def _sentence(tokens: Sequence[Token], first: Token, not_before: int) -> str:
    """The `///` lines just above a statement's `first` token, if that starts its line."""
    lines: list[str] = []
    at = _index(tokens, first, not_before)
    while at and tokens[at].space.count("\n") == 1 and tokens[at - 1].text.startswith(("///", "@")):
        at -= 1  # An annotation may stand between the sentence and its rule.
        if tokens[at].text[0] == "/" and (not at or tokens[at].starts_line):
            lines.append(tokens[at].text.lstrip("/").strip())
    return " ".join(filter(None, reversed(lines)))
