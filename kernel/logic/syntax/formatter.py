"""Rule text in the one style. Only the space between tokens changes, and comments are kept.

A statement takes one line if it fits. Otherwise a rule's conditions fill indented lines, and a
bracket that is too long for a line opens onto lines of its own.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lark import Token

from kosumi.kernel.logic.syntax.grammar_parser import statement_tokens

WIDTH, _INDENT = 100, 4
_DEEPEST = 20  # Brackets below this depth stay on one line: there is no room left to indent them.
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_CALLED = ("NAME", "USER_FUNCTOR", "EXTREME")
_ENDS_A_VALUE = ("NAME", "STRING", "INTEGER", "FLOAT", "QUAD", "RPAR", "RBRACE")


@dataclass
class _Word:
    """A token. `above` are the lines of comment before it, where "" is a blank line."""

    text: str
    spaced: bool
    is_infix: bool
    above: list[str] = field(default_factory=list)
    beside: str = ""
    ends_line: bool = False


def format_rules(text: str, file: str = "rules.dl") -> str:
    """Raises KosumiError if the text has a syntax error. Line ends must be line feeds."""
    statements = statement_tokens(text, file)
    tokens = [token for statement in statements for token in statement]
    words = [list(_words(statement)) for statement in statements]
    end = _Word("", False, False)
    _attach_comments(text, tokens, [*itertools.chain.from_iterable(words), end])
    page = _Page()
    for statement in words:
        page.statement(statement)
    page.statement([end])
    body = "\n".join(page.lines).strip("\n")
    return body and body + "\n"


def _words(statement: Sequence[Token]) -> Iterator[_Word]:
    is_directive, has_options = statement[0][0] == ".", statement[0].type == "IO"
    yield _Word(str(statement[0]), False, False)
    after_prefix = False
    for before, token in itertools.pairwise(statement):
        is_tight = (
            after_prefix
            or before == "("
            or token in (")", ",", ";", ".")
            or (token == "(" and before.type in _CALLED)
            or (token == ":" and is_directive)
            or (has_options and "=" in (before, token))
        )
        after_value = before.type in _ENDS_A_VALUE
        is_infix = after_value and not is_tight and token not in (":", ":-", "}")
        after_prefix = token == "!" or (token == "-" and not after_value)
        yield _Word(str(token), not is_tight, is_infix and token.type != "COMPARE")


def _attach_comments(text: str, tokens: Sequence[Token], words: Sequence[_Word]) -> None:
    ends = [0, *(token.end_pos for token in tokens)]
    starts = [*(token.start_pos for token in tokens), len(text)]
    for i, word in enumerate(words):
        gap = text[ends[i] : starts[i]]
        if "/" not in gap and gap.count("\n") < 2:
            continue
        lines, at = [""], 0
        for comment in _COMMENT.finditer(gap):
            lines += [""] * min(gap.count("\n", at, comment.start()), 2)
            lines[-1] += " " * bool(lines[-1]) + re.sub(r"(?m)(?<![ \t])[ \t]+$", "", comment[0])
            at = comment.end()
        if i and lines[0]:
            words[i - 1].beside = lines[0]
            found = _COMMENT.findall(lines[0])
            words[i - 1].ends_line = found[-1].startswith("//") or "\n" in lines[0]
        word.above = lines[1 if i else 0 :] + [""] * (gap.count("\n", at) > 1)
    # A comment that ends a line goes after the punctuation, which would else stand alone.
    for before, word in itertools.pairwise(words):
        if (
            before.ends_line
            and word.text in (",", ";", ".")
            and not word.beside + "".join(word.above)
        ):
            word.beside, word.ends_line = before.beside, True
            before.beside, before.ends_line = "", False


def _split(words: Sequence[_Word], separator: str) -> list[list[_Word]]:
    """The parts, each with its separator, that lie outside all brackets."""
    parts: list[list[_Word]] = [[]]
    for word, depth in zip(words, _depths(words), strict=True):
        parts[-1].append(word)
        if word.text == separator and not depth:
            parts.append([])
    return [part for part in parts if part]


def _depths(words: Sequence[_Word]) -> Iterator[int]:
    """How many brackets are open after each word."""
    return itertools.accumulate((w.text in ("(", "{")) - (w.text in (")", "}")) for w in words)


def _width(words: Sequence[_Word]) -> float:
    """On one line. Comments around the words do not count, and those among them may forbid it."""
    if any(any(word.above) for word in words[1:]) or any(word.ends_line for word in words[:-1]):
        return math.inf
    remarks = sum(len(word.beside) + 1 for word in words[:-1] if word.beside)
    return sum(len(word.text) + word.spaced for word in words) - words[0].spaced + remarks


class _Page:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indent = 0
        self._is_open = False  # Whether the last line may take more.

    def statement(self, words: list[_Word]) -> None:
        self.lines += words[0].above
        words[0].above = []
        self._break(0)
        heads, *body = _split(words, ":-")
        if _width(words) <= WIDTH or not body:
            self._fill(words, _INDENT, 0)
            return
        self._fill(heads, 0, 0)
        self._break(_INDENT)
        self._conditions(body[0], _INDENT)

    def _break(self, indent: int) -> None:
        self._indent, self._is_open = indent, False

    def _fits(self, words: Sequence[_Word]) -> bool:
        if self._is_open and not any(words[0].above):
            return len(self.lines[-1]) + words[0].spaced + _width(words) <= WIDTH
        return self._indent + _width(words) <= WIDTH

    def _put(self, words: Sequence[_Word]) -> None:
        for word in words:
            for comment in filter(None, word.above):
                self.lines.append(" " * self._indent + comment)
                self._is_open = False
            if self._is_open:
                self.lines[-1] += " " * word.spaced + word.text
            else:
                self.lines.append(" " * self._indent + word.text)
            if word.beside:
                self.lines[-1] += " " * (1 + word.ends_line) + word.beside
            self._is_open = not word.ends_line

    def _conditions(self, words: Sequence[_Word], indent: int) -> None:
        """From the start of a line. Alternatives that do not fit on it take a line each."""
        for alternative in [words] if self._fits(words) else _split(words, ";"):
            self._break(indent)
            self._fill(alternative, indent, indent)

    def _fill(self, words: Sequence[_Word], indent: int, first_indent: int) -> None:
        for i, item in enumerate(_split(words, ",")):
            own = indent if i else first_indent
            # A test's given facts stand apart from what it expects.
            is_apart = item[0].text == "given" and own > 0
            if not self._is_open or is_apart or not self._fits(item):
                self._break(own)
            if self._fits(item) or own > _DEEPEST * _INDENT:
                self._indent = own
                self._put(item)
            else:
                self._long_item(item, own)
                is_apart = True
            if is_apart:
                self._break(own)

    def _long_item(self, words: Sequence[_Word], indent: int) -> None:
        """It is broken inside the brackets that need it, and else before an operator."""
        pieces: list[list[_Word]] = [[]]
        for word, depth in zip(words, [0, *_depths(words)], strict=False):
            if not depth and (word.is_infix or (pieces[-1] and pieces[-1][-1].text == ":")):
                pieces.append([])
            pieces[-1].append(word)
        for i, piece in enumerate(pieces):
            is_short = indent + _INDENT + _width(piece) <= WIDTH
            if i and piece[0].is_infix and is_short and not self._fits(piece):
                self._break(indent + _INDENT)
            self._open_brackets(piece, indent)

    def _open_brackets(self, words: Sequence[_Word], indent: int) -> None:
        depths, at = list(_depths(words)), 0
        while at < len(words):
            close = depths.index(0, at)
            is_last = not any(depths[close:])
            if close - at < 2 or self._fits(words[at : None if is_last else close + 1]):
                self._put(words[at : close + 1])
            else:
                self._put([words[at]])
                self._break(indent + _INDENT)
                self._conditions(words[at + 1 : close], indent + _INDENT)
                self._break(indent)
                self._put([words[close]])
            self._indent = indent + _INDENT
            at = close + 1
