"""Rule text in the one style. Only the space between tokens changes, and comments are kept.

A statement takes one line if it fits. Otherwise a rule's conditions fill indented lines, and a
bracket that is too long for a line opens onto lines of its own.
"""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kosumi.base.errors import KosumiError
from kosumi.kernel.logic.syntax import tree
from kosumi.kernel.logic.syntax.lexer import (
    COMMENT,
    DIRECTIVE,
    END,
    MARK,
    NAME,
    USER_FUNCTOR,
    Token,
)
from kosumi.kernel.logic.syntax.parser import Passage, paragraphs
from kosumi.kernel.logic.syntax.recovery import reported

WIDTH, _INDENT = 100, 4
_DEEPEST = 20  # Brackets below this depth stay on one line: there is no room left to indent them.
_BRANCH = re.compile(r"#\s*(if|el|endif|include)")
_QUOTES_AN_ARGUMENT = re.compile(r"(?<!#)#(?!#)")
_NOT_INFIX = (":", ":-", "{", "}", "->", *tree.COMPARISONS)
_DEPTH_CHANGES = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_TIGHT_MARKS = {
    ".decl": (("<", ">", "-"), ("-",)),
    ".type": (("}",), ("{",)),
    **dict.fromkeys((".comp", ".init", ".lattice"), (("<", ">"), ("<",))),
}


@dataclass
class _Word:
    """A token. `above` are the lines of comment before it, where "" is a blank line."""

    text: str
    spaced: bool
    is_infix: bool
    above: list[str] = field(default_factory=list)
    beside: str = ""
    ends_line: bool = False


def format_rules(text: str, file: str = "rules.dl", macros: Mapping[str, str] = {}) -> str:
    """Raises KosumiError if the text has a syntax error. Line ends must be line feeds.

    `macros` are the definitions that the preprocessor may know, by name. A paragraph is left as it
    is if it makes sense only after the preprocessor, or if its spaces may end up in a string.
    """
    quoting = macros if any(map(_QUOTES_AN_ARGUMENT.search, macros.values())) else {}
    quoting = {name: one for name, one in quoting.items() if one.startswith("(")}
    tokens: list[Token] = []
    statements, depths, problems, depth, is_left = [], [], [], 0, False
    for paragraph in paragraphs(text, file):
        own = [token for passage in paragraph.passages for token in passage.tokens]
        if paragraph.problems:
            is_left |= _names_one(own, macros) or any(_BRANCH.match(one.text) for one in own)
            problems += [] if is_left else paragraph.problems
        else:
            is_left = bool(quoting) and _names_one(own, quoting)
        whole = own[0]._replace(kind=COMMENT, text=paragraph.text.strip())
        tokens += [whole, *(one for one in own[-1:] if one.kind == END)] if is_left else own
        for passage in paragraph.passages:
            if passage.code and not (is_left or problems):
                statements.append([*_words(passage)])
                depths.append(depth)
            depth = max(0, depth + sum((t.text == "{") - (t.text == "}") for t in passage.tokens))
    if problems:
        raise KosumiError(*reported(problems))
    statements.append([_Word("", False, False)])
    _attach_comments(tokens, [*itertools.chain.from_iterable(statements)])
    page = _Page()
    for statement, depth in zip(statements, [*depths, 0], strict=True):
        page.statement(statement, depth)
    body = "\n".join(page.lines).strip("\n")
    return body and body + "\n"


def _names_one(tokens: Sequence[Token], macros: Mapping[str, str]) -> bool:
    code = " ".join(token.text for token in tokens if token.kind in (NAME, USER_FUNCTOR))
    return "\\" in (t.text for t in tokens) or not macros.keys().isdisjoint(
        re.findall(r"\w+", code)
    )


def _words(passage: Passage) -> Iterator[_Word]:
    code, keywords = passage.code, _keywords(passage)
    is_directive = code[0].kind == DIRECTIVE
    has_options = code[0].text in (".input", ".output", ".printsize", ".limitsize")
    # The marks that a directive of this kind writes with no space before, and with none after.
    closing, opening = _TIGHT_MARKS.get(code[0].text, ((), ()))
    yield _Word(code[0].text, False, False)
    after_prefix = False
    for before, token in itertools.pairwise(code):
        text, keyword = token.text, (before.line, before.column) in keywords
        is_called = before.kind in (NAME, USER_FUNCTOR) and not keyword and before.text[:2] != "@@"
        is_tight = (
            after_prefix
            or before.text in ("(", "[", ".", *opening)
            or text in (")", "]", ",", ";", ".", *closing)
            or (before.text == "$" and token.kind == NAME and text not in tree.KEYWORDS)
            or (text == "(" and is_called)
            or (text == ":" and is_directive and code[0].text != ".comp")
            or (has_options and "=" in (before.text, text))
        )
        after_value = before.text in ")]}$" or not (keyword or before.kind in (MARK, DIRECTIVE))
        is_infix = after_value and not is_tight and text not in _NOT_INFIX
        after_prefix = text == "!" or (text == "-" and not after_value)
        yield _Word(text, not is_tight, is_infix)


def _keywords(passage: Passage) -> set[tuple[int, int]]:
    """The names that stand for an operator or an aggregate here, by line and column."""
    pairs = itertools.pairwise(passage.code)
    if passage.code[0].text == ".decl":  # The end of `choice-domain`.
        return {(after.line, after.column) for before, after in pairs if before.text == "-"}
    terms = [term for statement in passage.statements for term in tree.terms_of(statement)]
    opens = {(a.line, a.column) for a, b in pairs if b.text == "("}
    found = set()
    for term in terms:
        terms += (parts := tree.parts(term))
        if isinstance(term, tree.Call | tree.AggregateTerm) and term.name in tree.KEYWORDS:
            at = term.place.line, term.place.column
            is_infix = bool(parts) and parts[0].place < term.place
            is_sum = isinstance(term, tree.AggregateTerm) and term.name in ("sum", "mean")
            if is_infix or is_sum or at not in opens or term.name in tree.PREFIXES:
                found.add(at)
    return found


def _attach_comments(tokens: Sequence[Token], words: Sequence[_Word]) -> None:
    """There is a word for each token but the comments."""
    at, lines, ends_line = 0, [""], False
    for token in tokens:
        breaks = token.space.count("\n")
        if token.kind == COMMENT:
            comment = "\n".join(line.rstrip(" \t") for line in token.text.split("\n"))
            lines += [""] * min(breaks, 2)
            lines[-1] += " " * bool(lines[-1]) + comment
            ends_line |= len(lines) == 1 and (comment.startswith(("//", "#")) or "\n" in comment)
            continue
        if at and lines[0]:
            words[at - 1].beside, words[at - 1].ends_line = lines[0], ends_line
        words[at].above = lines[1 if at else 0 :] + [""] * (breaks > 1)
        at, lines, ends_line = at + 1, [""], False
    # A comment that ends a line goes after the punctuation, which would else stand alone.
    for before, word in itertools.pairwise(words):
        is_bare = not word.beside + "".join(word.above)
        if before.ends_line and word.text in (",", ";", ".") and is_bare:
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
    return itertools.accumulate(_DEPTH_CHANGES.get(word.text, 0) for word in words)


def _width(words: Sequence[_Word]) -> float:
    """On one line. Comments around the words do not count, and those among them may forbid it."""
    if any(any(word.above) for word in words[1:]) or any(word.ends_line for word in words[:-1]):
        return math.inf
    remarks = sum(len(word.beside) + 1 for word in words[:-1] if word.beside)
    return sum(len(word.text) + word.spaced for word in words) - words[0].spaced + remarks


class _Page:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indent, self._width = 0, WIDTH
        self._is_open = False  # Whether the last line may take more.

    def statement(self, words: list[_Word], depth: int) -> None:
        """`depth` is how many components it stands in."""
        margin = " " * _INDENT * min(depth, _DEEPEST // 2)
        self.lines += [line and margin + line for line in words[0].above]
        margin = margin[_INDENT * (words[0].text == "}") :]
        words[0].above, self._width, start = [], WIDTH - len(margin), len(self.lines)
        self._break(0)
        self._lay_out(words)
        self.lines[start:] = [line and margin + line for line in self.lines[start:]]

    def _lay_out(self, words: list[_Word]) -> None:
        heads, *body = _split(words, ":-")
        if words[0].text in (".comp", "}"):
            self._put(words)
        elif _width(words) <= self._width or not body:
            self._fill(words, _INDENT, 0)
        else:
            self._fill(heads, 0, 0)
            self._break(_INDENT)
            self._conditions(body[0], _INDENT)

    def _break(self, indent: int) -> None:
        self._indent, self._is_open = indent, False

    def _fits(self, words: Sequence[_Word]) -> bool:
        if self._is_open and not any(words[0].above):
            return len(self.lines[-1]) + words[0].spaced + _width(words) <= self._width
        return self._indent + _width(words) <= self._width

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
            is_short = indent + _INDENT + _width(piece) <= self._width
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
