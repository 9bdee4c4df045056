"""Columns from a CSV file, however a spreadsheet saved it.

The header is the first row that names the wanted columns, in any order and letter case. The
delimiter is whichever finds it. The decimal mark is taken from the cells that leave no doubt.
"""

import codecs
import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import KosumiError, Place, error
from kosumi.base.files import check_access, encoding_of
from kosumi.base.jit import Array

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_A_HEADER = 50
_ROWS_IN_A_BLOCK = 50_000
_SAMPLE_BYTES = 2**20
_GROUPED_OR_DECIMAL = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = r"[-+]?[0-9]{{1,3}}(?:[{group} ' \u00a0\u202f][0-9]{{3}})+(?:[{mark}][0-9]*)?"


class Block(NamedTuple):
    """numbers[row, wanted column], NaN for a blank cell, and the line that each row ends on."""

    numbers: Array
    lines: Sequence[int]


def read_numbers(path: Path, columns: Sequence[str], allow_blank: bool = False) -> Iterator[Block]:
    """The rows, a block at a time. Blank rows are skipped. Raises KosumiError."""
    with _opened(path) as text:
        yield from _Reader(str(path), columns, allow_blank).blocks(text)


def read_rows(
    path: Path, columns: Sequence[str], kinds: Sequence[type]
) -> Iterator[tuple[int, list[str | int | float]]]:
    """Each row's line and cells. `kinds` has `str`, `int` or `float` for each column."""
    with _opened(path) as text:
        yield from _Reader(str(path), columns, False).typed_rows(text, kinds)


def read_header(path: Path, columns: Sequence[str]) -> tuple[int, list[str]]:
    """The line and all the cells of the header that names these columns."""
    with _opened(path) as text:
        reader = _Reader(str(path), columns, False)
        line = reader._find_header(list(itertools.islice(text, _ROWS_ABOVE_A_HEADER)))
        return line, reader._header


@contextmanager
def _opened(path: Path) -> Iterator[Iterator[str]]:
    check_access(path)
    try:
        with path.open("rb", _SAMPLE_BYTES) as raw:
            sample = raw.peek(_SAMPLE_BYTES)  # type: ignore[attr-defined]
            if len(sample) == _SAMPLE_BYTES and not sample.startswith(
                (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            ):
                sample = sample.rpartition(b"\n")[0]  # Not in the middle of a character.
            yield io.TextIOWrapper(raw, encoding_of(sample), "replace", newline="")
    except OSError as problem:
        raise error(Code.CANNOT_READ, path, f"cannot read the file: {problem.strerror}") from None


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.replace("\ufeff", "").strip().strip('"')).casefold()


class _Reader:
    def __init__(self, file: str, columns: Sequence[str], allow_blank: bool) -> None:
        self._file, self._columns, self._allow_blank = file, columns, allow_blank
        self._delimiter, self._mark = ",", ""
        self._header: list[str] = []
        self._places: list[int] = []

    def blocks(self, text: Iterator[str]) -> Iterator[Block]:
        top = list(itertools.islice(text, _ROWS_ABOVE_A_HEADER))
        done = self._find_header(top)
        lines = itertools.chain(top[done:], text)
        while chunk := list(itertools.islice(lines, _ROWS_IN_A_BLOCK)):
            numbers = self._plain_numbers(chunk)
            if numbers is not None:
                yield Block(numbers, range(done + 1, done + 1 + len(chunk)))
                done += len(chunk)
                continue
            rows, count = self._rows(itertools.chain(chunk, lines), len(chunk), done)
            rows = [(line, row) for line, row in rows if row != self._header]
            done += count
            self._mark = self._mark or _decimal_mark(rows, self._places)
            table = np.array([self._numbers(line, row) for line, row in rows])
            yield Block(table.reshape(-1, len(self._columns)), [line for line, _ in rows])

    def typed_rows(
        self, text: Iterator[str], kinds: Sequence[type]
    ) -> Iterator[tuple[int, list[str | int | float]]]:
        top = list(itertools.islice(text, _ROWS_ABOVE_A_HEADER))
        done = self._find_header(top)
        rows, _ = self._rows(itertools.chain(top[done:], text), math.inf, done)
        columns = list(zip(self._columns, self._places, kinds, strict=True))
        self._mark = _decimal_mark(rows, [place for _, place, kind in columns if kind is not str])
        for line, row in rows:
            self._check_length(line, row)
            yield line, [self._cell(line, row, *column) for column in columns]

    def _cell(
        self, line: int, row: list[str], name: str, place: int, kind: type
    ) -> str | int | float:
        if place >= len(row):
            raise self._error(line, row, place, f"this row ends before the column {name}")
        if kind is str:
            return row[place]
        if kind is int and re.fullmatch(r"\s*[-+]?[0-9]{1,30}\s*", row[place]):
            return int(row[place])
        if kind is float and row[place] in ("inf", "-inf", "nan"):
            return float(row[place])
        return self._number(line, row, name, place)

    def _plain_numbers(self, chunk: list[str]) -> Array | None:
        """The quick way, for lines of ordinary numbers alone. None leaves them to `_numbers`."""
        text = "".join(chunk)
        is_even = text.count(self._delimiter) == len(chunk) * (len(self._header) - 1)
        if (
            '"' in text
            or not is_even
            or not text.strip()
            or self._mark == ","
            or not (self._mark or self._delimiter == ",")
        ):
            return None
        try:  # The last column is read too, so that a short line cannot hide a long one.
            last = len(self._header) - 1
            numbers = np.loadtxt(
                chunk,
                delimiter=self._delimiter,
                usecols=[*self._places, last],
                comments=None,
                ndmin=2,
                converters=None if last in self._places else {last: len},
            )[:, :-1]
        except ValueError:
            return None
        return numbers if len(numbers) == len(chunk) and np.isfinite(numbers).all() else None

    def _rows(
        self, lines: Iterator[str], least: float, done: int
    ) -> tuple[list[tuple[int, list[str]]], int]:
        """Whole rows from at least so many lines, each with its line; and the lines taken."""
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        rows = []
        try:
            while reader.line_num < least and (row := next(reader, None)) is not None:
                if any(map(str.strip, row)):
                    rows.append((done + reader.line_num, row))
        except csv.Error as problem:
            raise error(
                Code.MALFORMED_FILE,
                Place(self._file, done + reader.line_num),
                f"not valid CSV: {problem}",
            ) from None
        return rows, reader.line_num

    def _find_header(self, top: list[str]) -> int:
        """Returns the header's line."""
        if not any(map(str.strip, top)):
            raise error(Code.TOO_LITTLE_DATA, self._file, "the file is empty")
        wanted = [_key(name) for name in self._columns]
        choices = [
            (
                number,
                delimiter,
                next(
                    csv.reader(
                        [re.sub("[\0\r\n]", "", line[:100_000])],
                        delimiter=delimiter,
                        skipinitialspace=True,
                    ),
                    [],
                ),
            )
            for number, line in enumerate(top, 1)
            for delimiter in _DELIMITERS
        ]

        def merit(choice: tuple[int, str, list[str]]) -> int:
            return len(set(wanted) & set(map(_key, choice[2])))

        line, self._delimiter, self._header = max(choices, key=merit)
        place = Place(self._file, line, 0, top[line - 1])
        keys = [_key(cell) for cell in self._header]
        if missing := [n for n, key in zip(self._columns, wanted, strict=True) if key not in keys]:
            cause = f"no column is named {', '.join(map(repr, missing))}"
            raise error(
                Code.MISSING_COLUMN, place, cause, f"the header needs: {', '.join(self._columns)}"
            )
        for name, key in zip(self._columns, wanted, strict=True):
            found = [i for i, cell in enumerate(self._header) if cell.strip() == name]
            found = found or [i for i, other in enumerate(keys) if other == key]
            if len(found) > 1:
                raise error(Code.MISSING_COLUMN, place, f"two columns are named {name!r}")
            self._places.append(found[0])
        if len(self._header) == 1:  # With a single column, a comma can only be part of a number.
            self._delimiter = ";"
        return line

    def _check_length(self, line: int, row: list[str]) -> None:
        if any(map(str.strip, row[len(self._header) :])):
            cause = f"this row has {len(row)} cells, and the header {len(self._header)}"
            raise self._error(line, row, None, cause, "a number with a decimal comma needs quotes")

    def _numbers(self, line: int, row: list[str]) -> list[float]:
        self._check_length(line, row)
        columns = zip(self._columns, self._places, strict=True)
        return [self._number(line, row, name, place) for name, place in columns]

    def _number(self, line: int, row: list[str], name: str, place: int) -> float:
        cell = row[place].strip() if place < len(row) else ""
        is_in_doubt = not self._mark and self._delimiter != ";" and "," in cell
        if is_in_doubt and _GROUPED_OR_DECIMAL.fullmatch(cell):
            cause = f"the comma in {cell!r} may mark decimals or thousands"
            raise self._error(line, row, place, cause, "save without thousands separators")
        number = _parse(cell, self._mark or ("," if "," in cell else "."))
        if not math.isfinite(number) and (cell or not self._allow_blank):
            cause = f"{name} is {f'{cell[:40]!r}, not a number' if cell else 'empty'}"
            raise self._error(line, row, place, cause)
        return number

    def _error(
        self, line: int, row: list[str], place: int | None, cause: str, hint: str = ""
    ) -> KosumiError:
        column = sum(len(cell) + 1 for cell in row[: place or 0]) + 1
        return error(
            Code.BAD_CELL, Place(self._file, line, column, self._delimiter.join(row)), cause, hint
        )


def _decimal_mark(rows: Sequence[tuple[int, list[str]]], places: Sequence[int]) -> str:
    for _, row in rows:
        for cell in (row[place].strip() for place in places if place < len(row)):
            marks = re.findall("[.,]", cell)
            if marks and marks.count(marks[-1]) == 1 and not _GROUPED_OR_DECIMAL.fullmatch(cell):
                return str(marks[-1])
    return ""


def _parse(cell: str, mark: str) -> float:
    if mark == "." and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    scale = 100 if cell.endswith("%") else 1
    cell = cell.removesuffix("%").strip().replace("\u2212", "-")
    if re.fullmatch(_GROUPED.format(group="." if mark == "," else ",", mark=mark), cell):
        cell = re.sub(f"[^-+0-9{mark}]", "", cell)
    try:
        return math.nan if "_" in cell else float(cell.replace(mark, ".")) / scale
    except ValueError:
        return math.nan
