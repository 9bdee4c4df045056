"""After a syntax error: what to say of it, and where the next statement starts."""

import itertools
from collections.abc import Iterable, Sequence

from kosumi.base.codes import Code
from kosumi.base.errors import Diagnostic, did_you_mean
from kosumi.kernel.logic.syntax.grammar import Grammar
from kosumi.kernel.logic.syntax.lexer import DIRECTIVE, DIRECTIVES, END, MARK, NAME, UNCLOSED, Token

MOST_REPORTED = 20  # For one file.


def unexpected(grammar: Grammar, wanted: str, is_cut_short: bool = False) -> Diagnostic:
    """For the token that the grammar has stopped at. `is_cut_short` if that token seems to start
    the next statement."""
    ahead = grammar.tokens[grammar.at : grammar.at + 3]
    token, last = ahead[0], grammar.tokens[max(grammar.at - 1, 0)]
    lacks_its_stop = wanted.startswith("'.'")
    is_on_a_later_line = token.line > last.line and token.kind not in (MARK, UNCLOSED)
    if token.kind == END or (is_on_a_later_line and (is_cut_short or lacks_its_stop)):
        place = grammar.place(last.line, last.column + len(last.text))
        found = "" if lacks_its_stop else ", found the end of the statement"
        hint = "a rule ends with '.'" if lacks_its_stop else ""
        return Diagnostic(Code.SYNTAX_ERROR, place, f"expected {wanted}{found}", hint)
    place = grammar.place(token.line, token.column)
    if token.kind == UNCLOSED:
        cause = f"this {'comment' if token.text[0] == '/' else 'string'} is never closed"
        return Diagnostic(Code.SYNTAX_ERROR, place, cause)
    if _is_directive_like(ahead) and (word := f".{ahead[1].text}") not in DIRECTIVES:
        hint = did_you_mean(word, DIRECTIVES)
        return Diagnostic(Code.SYNTAX_ERROR, place, f"unknown directive {word}", hint)
    cause = f"expected {wanted}, found {token.text[:30]!r}"
    is_written = place.line_text.startswith(token.text, token.column - 1)
    hint = "" if is_written else f"this macro gives: {_around(grammar)}"
    return Diagnostic(Code.SYNTAX_ERROR, place, cause, hint)


def _around(grammar: Grammar) -> str:
    near = grammar.tokens[max(grammar.at - 12, 0) : grammar.at + 6]
    return " ".join(one.text for one in near if one[3:] == grammar.tokens[grammar.at][3:])


def next_statement(tokens: Sequence[Token], start: int, stop: int) -> int:
    """The index to go on from, where the statement from `start` could not be read past `stop`."""
    if tokens[stop].text == ":-":  # An unfinished rule has swallowed the head of the next.
        while stop > start and tokens[stop - 1].line == tokens[stop].line:
            stop -= 1
    later = range(max(stop, start + 1), len(tokens) - 1)
    return next((i for i in later if _starts_statement(tokens, i, tokens[start])), len(tokens) - 1)


def reported(problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The first of a file's syntax errors."""
    return list(itertools.islice(problems, MOST_REPORTED))


def _starts_statement(tokens: Sequence[Token], at: int, broken: Token) -> bool:
    before, token, following = tokens[at - 1 : at + 2]
    is_first_on_line = token.line > before.line
    if token.kind == DIRECTIVE or (is_first_on_line and _is_directive_like([token, following])):
        return True
    if token.text == "}":  # A component's end, unless it closes a bracket of the broken statement.
        return before.text == "." or (is_first_on_line and token.column < broken.column)
    if token.kind != NAME or following.text != "(":
        return False
    if before.text == "." or not is_first_on_line:
        return before.text == "." and bool(token.space)
    rest = (tokens[i] for i in range(at, len(tokens) - 1))
    line = [one.text for one in itertools.takewhile(lambda one: one.line == token.line, rest)]
    goes_on = (before.kind == MARK and before.text not in ")]}") or line[-1] in (",", ";")
    return ":-" in line or (token.column <= broken.column and not goes_on)


def _is_directive_like(tokens: Sequence[Token]) -> bool:
    return tokens[0].text == "." and tokens[1].kind == NAME and not tokens[1].space
