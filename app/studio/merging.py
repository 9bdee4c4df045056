"""Joining two people's edits of one text, line by line."""

from difflib import SequenceMatcher

_MINE, _BETWEEN, _THEIRS = "<<<<<<< yours", "=======", ">>>>>>> saved meanwhile"
_Edit = tuple[int, int, list[str]]


def merge(base: str, mine: str, theirs: str) -> tuple[str, bool]:
    """The text with both edits, and whether they were apart. A clash is marked as git marks it.

    Where both only add lines at one place, theirs come first, and then mine.
    """
    if theirs in (base, mine) or mine == base:
        return (theirs if mine == base else mine), True
    lines = _lines(base)
    edits = sorted(
        (edit, side) for side, text in enumerate((mine, theirs)) for edit in _edits(lines, text)
    )
    merged: list[str] = []
    is_clean, done = True, 0
    while edits:
        start, end, _ = edits[0][0]
        group = [edits.pop(0)]
        while edits and (edits[0][0][0] < end or edits[0][0][0] == start):
            end = max(end, edits[0][0][1])
            group.append(edits.pop(0))
        ours, others = (
            _applied(lines, start, end, [edit for edit, whose in group if whose == side])
            for side in (0, 1)
        )
        merged += lines[done:start]
        if ours == others or lines[start:end] in (ours, others):
            merged += others if ours == lines[start:end] else ours
        elif lines and start == end:
            merged += others + ours
        else:
            is_clean = False
            merged += [f"{_MINE}\n", *ours, f"{_BETWEEN}\n", *others, f"{_THEIRS}\n"]
        done = end
    return "".join(merged + lines[done:]), is_clean


def marked_lines(text: str, is_markdown: bool) -> list[int]:
    """The numbers of the lines that still mark a clash. In Markdown, === underlines a heading."""
    marks = (_MINE, _THEIRS) if is_markdown else (_MINE, _BETWEEN, _THEIRS)
    return [number for number, line in enumerate(text.split("\n"), 1) if line.strip() in marks]


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []


def _edits(lines: list[str], text: str) -> list[_Edit]:
    new = _lines(text)
    changes = SequenceMatcher(None, lines, new).get_opcodes()
    return [(i, j, new[k:n]) for kind, i, j, k, n in changes if kind != "equal"]


def _applied(lines: list[str], start: int, end: int, edits: list[_Edit]) -> list[str]:
    result: list[str] = []
    for first, last, new in edits:
        result += lines[start:first] + new
        start = last
    return result + lines[start:end]
