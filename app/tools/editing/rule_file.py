"""A rule file while it is being typed. An edit has only its own paragraphs parsed again."""

import bisect
from collections.abc import Iterable

from kosumi.kernel.inspect.text import Paragraph, Statement, Token, lexer, paragraphs, tokenize


class RuleFile:
    """`text` is as the preprocessor left it, and `lines` as they are written, from 1."""

    def __init__(self, file: str) -> None:
        self.file, self.text, self.lines = file, "", [""]
        self.paragraphs = list(paragraphs("", file))

    @property
    def statements(self) -> list[Statement]:
        return [statement for paragraph in self.paragraphs for statement in paragraph.statements]

    def paragraph_at(self, line: int) -> Paragraph:
        return self.paragraphs[self._index_at(line)]

    def comments_at(self, line: int) -> list[Token]:
        """The line comments that stand alone just above this line, and the one that ends it."""
        paragraph = self.paragraph_at(line)
        tokens = tokenize(paragraph.text, paragraph.line)
        comments = {t.line: t for t in tokens if t.text.startswith("//")}
        first = line
        while (above := comments.get(first - 1)) and self.lines[first - 2].lstrip() == above.text:
            first -= 1
        return [comments[number] for number in range(first, line + 1) if number in comments]

    def update(self, text: str) -> None:
        if text == self.text:
            return
        old, lines, before = self.paragraphs, text.split("\n"), self.text.split("\n")
        shift = len(lines) - len(before)
        same_below = len(before) - _shared(reversed(lines), reversed(before))
        # Where a paragraph ends depends on how the next starts.
        kept = max(self._index_at(_shared(lines, before) + 1) - 2, 0)
        first, self.paragraphs = old[kept].line, old[:kept]
        below = {p.line + shift: i for i, p in enumerate(old) if i >= kept and p.line > same_below}
        spare = {p.text: p for p in old[kept:] if p.line <= same_below}
        for new in paragraphs("\n".join(lines[first - 1 :]), self.file, first):
            if new.line in below:
                self.paragraphs += [_moved(p, p.line + shift) for p in old[below[new.line] :]]
                break
            self.paragraphs.append(_moved(spare.pop(new.text, new), new.line))
        self.text, self.lines = text, lexer.as_written(text).split("\n")

    def _index_at(self, line: int) -> int:
        return max(bisect.bisect_right(self.paragraphs, line, key=lambda p: p.line) - 1, 0)


def _shared(one: Iterable[str], other: Iterable[str]) -> int:
    """How many lines they start with in common."""
    return [*(a == b for a, b in zip(one, other, strict=False)), False].index(False)


def _moved(paragraph: Paragraph, line: int) -> Paragraph:
    """Checked rules share its places, so moving those keeps what was worked out from them. Its
    tokens keep their old lines."""
    if shift := line - paragraph.line:
        for place in paragraph.places:
            place.line += shift  # type: ignore[misc]
        paragraph.line = line
    return paragraph
