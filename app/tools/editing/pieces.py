"""A rule file while it is being typed: parsed in pieces, so that one error spoils only its own
statement, and an edit has only its own piece parsed again.

A *piece* is whole lines: a statement or a few, with the comments above them.
"""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from kosumi.base.errors import Diagnostic, KosumiError, Place
from kosumi.kernel.inspect.text import Statement, parse_part

STRING = r'"(?:[^"\\\n]|\\.)*"'
NAME = r"(?:[^\W\d]|\?)[\w?]*(?:\.(?:[^\W\d]|\?)[\w?]*)*"
_NOT_CODE = re.compile(rf"{STRING}|//[^\n]*|/\*[\s\S]*?\*/")
_DIRECTIVE = re.compile(r"\s*\.[a-z_]+(\s|\"|$)")
_ATOM = re.compile(rf"\s*{NAME}\s*\(")
_DECLARED = re.compile(rf"\.decl\s+([\w?.,\s]+)|\.functor\s+({NAME})|\.import\b.*\bas\s+({NAME})")
_IN_COMMENT = "\0"


@dataclass(eq=False)
class Piece:
    """`line` counts from 0. With a `problem`, `statements` are those that could be saved."""

    text: str
    line: int
    statements: list[Statement] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    problem: Diagnostic | None = None

    def move_to(self, line: int) -> None:
        # Checked rules share these places, so moving them keeps what was worked out from them.
        if shift := line - self.line:
            for place in self.places:
                vars(place)["line"] += shift
            self.line = line

    def unparsed_names(self) -> Iterator[str]:
        """What a broken piece was about to declare, spelt as rules would use it."""
        for relations, functor, alias in _DECLARED.findall(code_of(self.text)):
            yield from re.findall(NAME, relations or alias) or [f"@{functor}"]


def code_of(text: str) -> str:
    """The same lines with no comments and with empty strings."""

    def blank(found: re.Match[str]) -> str:
        return '""' if found[0][0] == '"' else " " + f"\n{_IN_COMMENT}" * found[0].count("\n")

    return _NOT_CODE.sub(blank, text)


class RuleFile:
    def __init__(self, file: str) -> None:
        self.file, self.text = file, ""
        self.pieces: list[Piece] = []

    @property
    def statements(self) -> list[Statement]:
        return [statement for piece in self.pieces for statement in piece.statements]

    @property
    def problems(self) -> list[Diagnostic]:
        return [piece.problem for piece in self.pieces if piece.problem]

    def piece_at(self, line: int) -> Piece | None:
        at = bisect.bisect_right(self.pieces, line, key=lambda piece: piece.line)
        return self.pieces[at - 1] if at else None

    def update(self, text: str) -> None:
        if text == self.text:
            return
        known: dict[str, list[Piece]] = defaultdict(list)
        for piece in reversed(self.pieces):
            known[piece.text].append(piece)
        lines = text.split("\n")

        def piece_of(first: int, end: int) -> Piece:
            part = "\n".join(lines[first:end])
            piece = known[part].pop() if known.get(part) else self._parsed(part, first)
            piece.move_to(first)
            return piece

        cuts, pieces, i = [0, *_cuts(code_of(text).split("\n")), len(lines)], [], 0
        while i < len(cuts) - 1:
            piece, step = piece_of(cuts[i], cuts[i + 1]), 1
            if piece.problem:  # A cut may have fallen inside a statement that is oddly laid out.
                for longer in range(2, min(4, len(cuts) - i)):
                    if not (joined := piece_of(cuts[i], cuts[i + longer])).problem:
                        piece, step = joined, longer
                        break
            pieces.append(piece)
            i += step
        self.text, self.pieces = text, pieces

    def _parsed(self, text: str, line: int) -> Piece:
        try:
            return Piece(text, line, *parse_part(text, self.file, line + 1))
        except KosumiError as failure:
            found = failure.diagnostics[0]
        problem = replace(found, cause=found.cause.replace("of the text", "of the statement"))
        piece = Piece(text, line, [], [problem.place], problem)
        # An unfinished rule swallows the next, which is saved.
        for head in re.finditer(rf"\n(?=(///.*\n)*{NAME}\(.*:-)", text):
            rest = self._parsed_if_whole(text[head.end() :], line + text.count("\n", 0, head.end()))
            if rest:
                piece.statements, piece.places = rest.statements, piece.places + rest.places
                break
        return piece

    def _parsed_if_whole(self, text: str, line: int) -> Piece | None:
        try:
            return Piece(text, line, *parse_part(text, self.file, line + 1))
        except KosumiError:
            return None


def _cuts(lines: list[str]) -> Iterator[int]:
    """The lines at which pieces start, for lines from `code_of`."""
    last, cut, in_directive = "", 0, False
    for number, line in enumerate(lines, 1):
        goes_on = line.startswith(_IN_COMMENT)
        code = line.removeprefix(_IN_COMMENT).strip()
        if code and not goes_on:
            is_directive = bool(_DIRECTIVE.match(line))
            is_unfinished = not (last.isalnum() or last in '_)"')
            if (
                is_directive
                or last == "."
                or (
                    not is_unfinished and (in_directive or line[0] == code[0]) and _ATOM.match(line)
                )
            ):
                in_directive = is_directive
                if last:
                    yield cut
        if code or (goes_on and cut == number - 1):
            last, cut = code[-1:] or last, number
