"""Text with a row on each line, as blocks of cells.

It comes in two forms. Soufflé's *plain* form has no quoting, and every character between two
delimiters belongs to the cell. A *spreadsheet's* form is CSV: a cell may be quoted, and the spaces
around it mean nothing.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from math import isclose
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.slips import warn
from kosumi.base.threads import ahead
from kosumi.kernel.logic.check.io_options import Dialect
from kosumi.kernel.logic.syntax.tree import SYMBOL
from kosumi.kernel.tables.blocks import Block, Column
from kosumi.kernel.tables.cells import NUMBERS, from_text
from kosumi.kernel.tables.headers import (
    ROWS_ABOVE_A_HEADER,
    Heading,
    choose_header,
    count_named,
    match_columns,
)
from kosumi.kernel.tables.numerals import numeral

_DELIMITERS = ",;\t|"
_CHARACTERS_IN_A_BLOCK, _CHUNKS_AHEAD = 2**18, 8
_MOST_BLOCKS_IN_A_CELL = 2**7  # After so many, its opening quote is taken to be a stray one.
_QUOTED = "\0"  # Stands for a quoted cell while the text around it is split.
TOTAL = re.compile(r"(?i:(grand )?total(s|e|es)?|sum|summe|gesamt|合計|合计)\b")
# How text starts that a spreadsheet would compute, behind any apostrophes that guard it.
_FORMULA = r"'*(?![-+](?:[0-9.,]*$))[-=+@\t\r]"
guarded = partial(re.compile(f"^(?={_FORMULA})").sub, "'")
_FEWEST_SCANNED = 2**12  # Characters. Python splits fewer sooner than the scanner starts.
_LINE_END = re.compile("\r\n?|\n")
_WHOLE_LINE_END = re.compile("\n|\r(?=[^\n])")  # A line feed may be yet to come.


class DelimitedText:
    """Finds the header when it is made, and then reads the rows once."""

    def __init__(
        self, pieces: Iterable[str], file: str, columns: Sequence[Column], dialect: Dialect
    ) -> None:
        self._file, self._columns, self._chunks = file, columns, _chunks(pieces)
        self._delimiter, self._is_csv = dialect.usual_delimiter, dialect.quotes_cells
        self._names = [column.name for column in columns]
        self._is_all_text = all(column.plain_type == SYMBOL for column in columns)
        self._may_be_blank = all(column.type == SYMBOL or column.has_gaps for column in columns)
        self._is_verbatim, self._header_text, self._has_met_empty = dialect.is_verbatim, "", False
        self._places = list(dialect.picked or range(len(columns)))
        self.header: list[str] = []
        self.header_line = 0
        self._marks: dict[int, str | None] = {}
        top = next(self._chunks, "")
        if dialect.has_header is None and not top.strip():
            raise error(Code.TOO_LITTLE_DATA, file, "the file is empty")
        if dialect.has_header and not top.strip():
            warn(Place(file), "the file is empty, with not even a header")
        if dialect.has_header is not False and top.strip():
            self._find_header(top, dialect)
            top = "".join(_LINE_END.split(top, self.header_line)[self.header_line :])
        start = top if self._is_csv else _LINE_END.split(top, 1)[0]
        first = next(_rows(start, self._delimiter, self._is_csv), (0, [], False))[1]
        self._width = max(len(self.header or first), max(self._places, default=0) + 1)
        if not self.header and len("".join(first)) > len(first) and first == self._names:
            cause = "the first line names the columns, and is read as a row"
            warn(Place(file, 1), cause, "a header needs the option headers=true")
        self._chunks = chain([top] if top else [], self._chunks)

    def _find_header(self, top: str, dialect: Dialect) -> None:
        columns, names, is_stated = self._columns, self._names, bool(dialect.has_header)
        delimiters = [self._delimiter, *("" if dialect.delimiter else _DELIMITERS)]
        rows = [
            Heading(line, delimiter, [cell.strip() for cell in cells])
            for delimiter in dict.fromkeys(delimiters)
            for line, cells, _ in islice(_rows(top, delimiter, True), ROWS_ABOVE_A_HEADER)
            if "".join(cells).strip() and not re.match('"?sep=', cells[0])
        ] or [Heading(1, self._delimiter, [""])]
        line, delimiter, self.header = choose_header(
            rows, [] if dialect.picked else columns, is_stated
        )
        place = Place(self._file, line, 0, _LINE_END.split(top, line)[line - 1])
        above = [row.cells for row in rows if row.line < line and row.delimiter == delimiter]
        full = sum(len(cells) == len(self.header) and all(cells) for cells in above)
        if is_stated and self._is_all_text and 0 < full == line - 1:
            cause = "this line names the columns, but the first line could be the header too"
            hint = "name the columns in the first line, or leave a blank line under a title"
            raise error(Code.MISSING_COLUMN, place, cause, hint)
        if names and not dialect.picked:
            # Words over a column of numbers show that a row is a header, whatever they are.
            is_words = all(re.match(r"\W*[^\W\d]", cell) for cell in self.header)
            is_evident = (
                is_words and not self._is_all_text and not count_named(self.header, columns)
            )
            self._places = match_columns(self.header, columns, place, is_stated or is_evident)
            if is_evident and not is_stated:
                warn(place, f"no column is named, so they are read in order: {', '.join(names)}")
            elif any(numeral(self.header[at], ".") is not None for at in self._places):
                warn(place, "this line looks like a row, and is skipped as the header")
        if len(self.header) == 1 and not dialect.delimiter:
            delimiter = "\t"  # With a single column, a comma can only be part of the cell.
        is_plain = line == 1 and '"' not in place.line_text and delimiter == self._delimiter
        self._is_csv = dialect.is_csv or ((self._is_csv or not is_plain) and len(delimiter) == 1)
        self.header_line, self._delimiter, self._header_text = line, delimiter, place.line_text

    @property
    def _is_souffles(self) -> bool:
        """Whether it is in the plain form, with no header."""
        return not (self._is_csv or self.header)

    def blocks(self) -> Iterator[Block]:
        """The rows, with each cell as a value of its column's type."""
        mark = None if self._is_souffles else "," if self._delimiter == ";" else "."
        blocks = from_text(self._text_blocks(), self._columns, mark, self._marks)
        if not self._is_csv:
            return blocks
        return without_totals(
            blocks, self._columns, lambda last: last.refusal(-1, 0, "", "").first.place.line_text
        )

    def _text_blocks(self) -> Iterator[Block]:
        done, chunks = self.header_line, self._scanned_chunks()
        for text, count, cells in chunks:
            lines: Sequence[int] = range(done + 1, done + 1 + count)
            if not count:
                if self._is_csv:
                    text = self._to_end_of_cell(text, done, (more for more, _, _ in chunks))
                cells, lines = self._split_by_row(text, done)
                count = len(_LINE_END.findall(text))
            yield Block(cells, lines, partial(self._refusal, text, done, lines))
            done += count

    def _scanned_chunks(self) -> Iterator[tuple[str, int, list[Any]]]:
        """Each chunk, with its number of lines and its cells if the compiled scanner takes it.

        Other threads scan the next ones, while this reads them and its caller takes their cells.
        """
        first, delimiter, places = next(self._chunks, ""), self._delimiter, self._places
        is_simple = len(delimiter.encode()) == 1 and len({*places}) == len(places) > 0
        if len(first) < _FEWEST_SCANNED or not is_simple:
            yield from ((text, 0, []) for text in chain([first], self._chunks) if text)
            return
        from kosumi.kernel.tables.scanning import Scan, Scanner

        scanner = Scanner(self._columns, places, self._width, delimiter, self._is_csv)

        def as_read(text: str) -> tuple[str, dict[int, str | None], bool]:
            """With what is settled by then, which must not depend on when it is scanned."""
            return text, {**self._marks}, self._has_met_empty or not (self._is_csv and self.header)

        def scan(chunk: tuple[str, dict[int, str | None], bool]) -> tuple[str, Scan | None]:
            return chunk[0], None if self._is_odd(chunk[0]) else scanner.scan(*chunk)

        # The first settles most decimal marks, of which Soufflé's form has only one.
        rest = self._chunks
        for chunks in [chain([first], rest)] if self._is_souffles else [[first], rest]:
            for text, found in ahead(scan, map(as_read, chunks), _CHUNKS_AHEAD):
                yield (text, found.lines, scanner.cells(found)) if found else (text, 0, [])

    def _is_odd(self, text: str) -> bool:
        """Whether it needs more than the scanner does, though each line may be one whole row."""
        if self.header and (text.startswith(self._header_text) or f"\n{self._header_text}" in text):
            return True
        if self._is_csv:
            return _QUOTED in text or self._has_odd_edges(text)
        return self._has_brackets(text)

    def _has_odd_edges(self, text: str) -> bool:
        """Whether a cell may start with a guarding apostrophe, or lie in spaces beyond ASCII."""
        edge, space = f'[{re.escape(self._delimiter)}\r\n" ]', r"[^\S\0-\x7f]"
        is_guarded = "'" in text and re.search(f"'{_FORMULA}", text)
        around = rf"{space}(?:(?={edge}|\Z)|(?<={edge}.)|(?<=\A.))"
        return bool(is_guarded or (not text.isascii() and re.search(around, text)))

    def _has_brackets(self, text: str) -> bool:
        """In the plain form, a comma inside a record's brackets does not end the cell."""
        return not self._is_csv and "," in self._delimiter and ("[" in text or "$" in text)

    def _to_end_of_cell(self, text: str, done: int, chunks: Iterator[str]) -> str:
        """The text, with more of the file if it stops inside a quoted cell."""
        if _QUOTED in text:
            place = Place(self._file, done + 1 + text.count("\n", 0, text.index(_QUOTED)))
            raise error(Code.BAD_CELL, place, "this line holds a null character, which is not text")
        more = 1
        opening = re.compile(f'(?<![^{re.escape(self._delimiter)}\n]) *"')
        while '"' in (rest := _masked(text, self._delimiter)[0]) and (
            stray := opening.search(rest)
        ):
            longer = "".join(islice(chunks, more))
            if not longer or more >= _MOST_BLOCKS_IN_A_CELL:
                row = rest.count("\n", 0, stray.start())
                line, _, _ = next(islice(_rows(text, self._delimiter, True), row, None))
                cause = "not valid CSV: a cell starts with a quote and does not end with one"
                hint = 'inside a quoted cell, a quote is written ""'
                raise error(Code.MALFORMED_FILE, Place(self._file, done + line), cause, hint)
            text, more = text + longer, more * 2
        return text

    def _split_by_row(self, text: str, done: int) -> tuple[list[Any], Sequence[int]]:
        rows, lines, needed = [], [], max(self._places, default=0) + 1
        has_brackets = self._has_brackets(text)
        for line, cells, has_quotes in _rows(text, self._delimiter, self._is_csv):
            cells = (
                _rejoined(cells, self._delimiter) if has_brackets and len(cells) > needed else cells
            )
            # Empty symbols make a row in the plain form, and where they are quoted.
            is_meant = has_quotes if self._is_csv else len(cells) > 1 or len(self._columns) < 2
            if not "".join(cells).strip() and not (is_meant and self._may_be_blank):
                continue
            if cells == self.header and not self._is_all_text:  # Files were joined end to end.
                continue
            if cells == self.header and self._is_csv and len(cells) > 1 and not has_quotes:
                place, hint = self._place(text, done, line, 0), "delete it, or quote it to keep it"
                raise error(Code.BAD_CELL, place, "this row repeats the header", hint)
            if not self._is_souffles and "".join(cells[self._width :]).strip():
                above = "header" if self.header else "first"
                cause = f"this row has {len(cells)} cells, and the {above} {self._width}"
                hint = "a cell that holds the delimiter, as a decimal comma may, needs quotes"
                raise error(Code.BAD_CELL, self._place(text, done, line, 0), cause, hint)
            if len(cells) < needed:
                self._check_short_row(cells, text, done, line)
            if self._is_csv and self.header and not self._has_met_empty and "" in cells:
                self._warn_of_empty_symbols(cells, text, done, line)
            rows.append(cells + [""] * (needed - len(cells)))
            lines.append(done + line)
        columns = [[row[place] for row in rows] for place in self._places]
        if self._is_csv and self.header and not self._is_verbatim and "'" in text:
            unguard = partial(re.compile(f"^'(?={_FORMULA})").sub, "")
            columns = [[*map(unguard, cells)] for cells in columns]
        return columns, lines

    def _warn_of_empty_symbols(self, cells: list[str], text: str, done: int, line: int) -> None:
        """Of the first only, and not if quotes show, or other lines may hide, that it is meant."""
        if _LINE_END.search("".join(cells)):
            return
        for column, at in zip(self._columns, self._places, strict=True):
            if column.type == SYMBOL and not column.optional and cells[at : at + 1] == [""]:
                self._has_met_empty, place = True, self._place(text, done, line, at)
                if not place.line_text[place.column - 1 :].startswith('""'):
                    warn(place, *column.empty('empty, and is read as ""'))
                return

    def _check_short_row(self, cells: list[str], text: str, done: int, line: int) -> None:
        for column, place in zip(self._columns, self._places, strict=True):
            if place >= len(cells) and not (column.optional or (column.has_gaps and self.header)):
                separator = "tabs" if self._delimiter == "\t" else repr(self._delimiter)
                hint = f"columns are separated by {separator}"
                if self._is_souffles and re.search("[,;]", cells[0]):
                    hint += "; CSV needs the option headers=true, or rfc4180=true"
                cause = f"this row ends before the column {column.name}"
                raise error(Code.MISSING_COLUMN, self._place(text, done, line, place), cause, hint)

    def _refusal(
        self, text: str, done: int, lines: Sequence[int], row: int, i: int, cause: str, hint: str
    ) -> KosumiError:
        place = self._place(text, done, lines[row] - done, self._places[i])
        cell = place.line_text[place.column - 1 :]
        if place.line == 1 and cell[:1].isalpha():
            hint = "a header needs the option headers=true"
        elif self._is_csv and TOTAL.match(place.line_text):
            hint = "if this row holds totals, delete it"
        elif cell.startswith('"') and not self._is_csv:
            hint = "quoted cells need the option rfc4180=true"
        return error(Code.BAD_CELL, place, cause, hint)

    def _place(self, text: str, done: int, line: int, index: int) -> Place:
        shown = covered = _LINE_END.split(text, line)[line - 1]
        if self._is_csv:
            covered = _quoted_cell(self._delimiter).sub(lambda cell: "x" * len(cell[0]), shown)
        before = covered.split(self._delimiter)[:index]
        column = sum(len(cell) + len(self._delimiter) for cell in before) + 1
        return Place(self._file, done + line, column, shown)


def without_totals(
    blocks: Iterable[Block], columns: Sequence[Column], last_row: Callable[[Block], str]
) -> Iterator[Block]:
    """Refuses a last row that is labelled as a total, and is the sum of the rows above."""
    numeric = [i for i, column in enumerate(columns) if column.plain_type in NUMBERS]
    sums, last, ends = np.zeros(len(numeric)), None, []
    for block in blocks:
        if len(block.lines) > 1:
            filled = [_floats(block.cells[i]) for i in numeric]
            with np.errstate(all="ignore"):
                sums += [cells.sum(dtype=float) for cells in filled]
            last, ends = block, [cells[-1] for cells in filled]
        yield block
    for i, whole, end in zip(numeric, sums, ends, strict=False):
        is_sum = whole and isclose(whole / 2, end, rel_tol=1e-3)
        if last and is_sum and TOTAL.match(last_row(last).lstrip(" ,;\t|")):
            cause = "the last row holds totals, and would be counted with the others"
            raise last.refusal(-1, i, cause, "delete it; in CSV, quote its label to keep it")


def _floats(cells: Any) -> Any:
    if isinstance(cells, np.ndarray):
        return cells.filled(0) if hasattr(cells, "filled") else cells
    return np.nan_to_num(np.array(cells, float))


def _rejoined(parts: list[str], delimiter: str) -> list[str]:
    """The cells of a line that was split inside its records too."""
    cells: list[str] = []
    depth, brackets = 0, "[]"
    for part in parts:
        if depth > 0:
            cells[-1] += delimiter + part
        else:
            cells.append(part)
            depth, brackets = 0, "()" if part.lstrip().startswith("$") else "[]"
        depth += part.count(brackets[0]) - part.count(brackets[1])
    return parts if depth > 0 else cells


def _chunks(pieces: Iterable[str]) -> Iterator[str]:
    """The same text, in whole lines, about a block at a time.

    Far into a file, blocks are up to four times as long, so that threads wait less for one another.
    """
    text, done = "", 0
    for piece in pieces:
        size = _CHARACTERS_IN_A_BLOCK << min(done // (16 * _CHARACTERS_IN_A_BLOCK), 2)
        text, start, done = text + piece, 0, done + len(piece)
        while end := _WHOLE_LINE_END.search(text, start + size):
            yield text[start : end.end()]
            start = end.end()
        text = text[start:]
        if 2 * len(text) > size and text.endswith("\n"):  # It need not be copied into the next.
            yield text
            text = ""
    if text:
        yield text


def _quoted_cell(delimiter: str) -> re.Pattern[str]:
    before, after = (f"[^{re.escape(delimiter[end])}\r\n]" for end in (-1, 0))
    spaces = "" if " " in delimiter else "[ \xa0]*+"
    return re.compile(f'(?<!{before}){spaces}"([^"]*+(?:""[^"]*+)*+)"{spaces}(?!{after})')


def _masked(text: str, delimiter: str, is_csv: bool = True) -> tuple[str, list[str]]:
    """The text with line feeds for line ends and a mark for each quoted cell, and those cells."""
    parts = _quoted_cell(delimiter).split(text) if is_csv and '"' in text else [text]
    rest = _QUOTED.join(parts[::2])
    return rest.replace("\r\n", "\n").replace("\r", "\n") if "\r" in rest else rest, parts[1::2]


def _unmasked(cells: list[str], quoted: Iterator[str]) -> list[str]:
    return [
        cell.strip() if cell != _QUOTED else next(quoted, "").replace('""', '"') for cell in cells
    ]


def _rows(text: str, delimiter: str, is_csv: bool) -> Iterator[tuple[int, list[str], bool]]:
    """Each row's last line, its cells, and whether any was quoted."""
    rest, quoted = _masked(text, delimiter, is_csv)
    remaining, number = iter(quoted), 0
    for line in rest.removesuffix("\n").split("\n") if rest else ():
        cells = _unmasked(line.split(delimiter), remaining) if is_csv else line.split(delimiter)
        number += 1 + (len(_LINE_END.findall(" ".join(cells))) if quoted else 0)
        yield number, cells, _QUOTED in line
