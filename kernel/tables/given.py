"""Facts handed over from Python, checked against their relation."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.jit import Array
from kosumi.kernel.logic.check.rules import Relation
from kosumi.kernel.logic.syntax.tree import FLOAT, NUMBER, SYMBOL, UNSIGNED
from kosumi.kernel.logic.vm.values import Values, fits
from kosumi.kernel.tables import sqlite_tables
from kosumi.kernel.tables.spreadsheet import read_rows

_CELL_TYPES = {SYMBOL: str, NUMBER: int, UNSIGNED: int, FLOAT: float}


def encode_given(relation: Relation, source: Any, values: Values) -> Array:
    """`docs/python.md` lists what `source` may be."""
    place, lines = Place(f"facts for '{relation.name}'"), None
    if isinstance(source, str | os.PathLike):
        place = Place(str(source))
        if sqlite_tables.is_database(Path(source)):
            place = Place(f"{source}, table '{relation.name}'")
            names, rows = sqlite_tables.read_table(Path(source), relation.name)
            columns, count = _from_named_rows(relation, names, rows, place), len(rows)
        else:
            kinds = [_CELL_TYPES[type_] for type_ in relation.types]
            found = list(read_rows(Path(source), relation.columns, kinds))
            lines, count = [line for line, _ in found], len(found)
            columns = list(zip(*(row for _, row in found), strict=True))
    elif isinstance(source, sqlite3.Cursor):
        names, rows = [column[0] for column in source.description or ()], source.fetchall()
        columns, count = _from_named_rows(relation, names, rows, place), len(rows)
    elif hasattr(source, "iloc") and hasattr(source, "columns"):  # A frame; pandas is optional.
        picked = _matching(relation, [*map(str, source.columns)], place)
        columns, count = [source.iloc[:, i].to_numpy() for i in picked], len(source)
    elif isinstance(source, np.ndarray) and (fields := source.dtype.names):
        columns = [source[fields[i]] for i in _matching(relation, fields, place)]
        count = len(source)
    elif isinstance(source, np.ndarray) and source.shape[1:] == (len(relation.types),):
        columns, count = list(source.T), len(source)
    else:
        columns, count = _from_rows(relation, source, place)
    for i, column in enumerate(columns):
        if isinstance(column, np.ndarray) and (
            relation.types[i] == SYMBOL or column.dtype == object
        ):
            columns[i] = column = column.tolist()
        if (row := _first_misfit(column, relation.types[i], i == relation.key_width)) is not None:
            needed = "degree from 0 to 1" if i == relation.key_width else relation.types[i]
            value = column[row].item() if isinstance(column[row], np.generic) else column[row]
            cause = f"'{relation.columns[i]}' needs a {needed}, not {value!r}"
            if lines:
                raise error(Code.BAD_CELL, Place(place.file, lines[row]), cause)
            raise error(Code.BAD_CELL, place, f"row {row + 1}: {cause}")
    return values.encode(relation.types, columns, count)


def _from_rows(relation: Relation, source: Any, place: Place) -> tuple[list[Any], int]:
    if not isinstance(source, Iterable):
        raise error(Code.MISSING_COLUMN, place, "expected a list of rows")
    rows, width = list(source), len(relation.types)
    if set(map(type, rows)) != {tuple}:
        sequences = (tuple, list, np.ndarray, sqlite3.Row)
        rows = [row if isinstance(row, sequences) else (row,) for row in rows]
    if set(map(len, rows)) - {width}:
        number, row = next((n, row) for n, row in enumerate(rows, 1) if len(row) != width)
        raise error(
            Code.MISSING_COLUMN, place, f"row {number}: expected {width} values, found {len(row)}"
        )
    return list(zip(*rows, strict=True)), len(rows)


def _from_named_rows(
    relation: Relation, names: Sequence[str], rows: Sequence[Sequence[Any]], place: Place
) -> list[Any]:
    return [[row[i] for row in rows] for i in _matching(relation, names, place)]


def _matching(relation: Relation, names: Sequence[str], place: Place) -> list[int]:
    """Columns are matched by name; failing that by position, where no name says otherwise."""
    have, wanted = ([name.casefold() for name in some] for some in (names, relation.columns))
    if all(names.count(name) == 1 for name in relation.columns):
        return [names.index(name) for name in relation.columns]
    if len(set(wanted)) == len(wanted) and all(have.count(name) == 1 for name in wanted):
        return [have.index(name) for name in wanted]
    in_place = all(a == b or a not in wanted for a, b in zip(have, wanted, strict=False))
    if not wanted or (len(have) == len(wanted) and in_place):
        return list(range(len(wanted)))
    cause = f"the columns are {', '.join(names)}, and '{relation.name}' has others"
    raise error(Code.MISSING_COLUMN, place, cause, f"name them {', '.join(relation.columns)}")


def _first_misfit(column: Any, type_: str, is_degree: bool) -> int | None:
    is_array = isinstance(column, np.ndarray)
    kinds = {column.dtype.type} if is_array else set(map(type, column))
    wanted = str if type_ == SYMBOL else Real if type_ == FLOAT else Integral
    if len(column) and all(issubclass(kind, wanted) for kind in kinds):
        if type_ == SYMBOL:
            return None
        # numpy's extremes, unlike Python's, show a NaN wherever it stands.
        values = np.asarray(column) if is_array or is_degree else None
        ends = (min(column), max(column)) if values is None else (values.min(), values.max())
        if all(fits(end, type_, is_degree) for end in ends):
            return None
    return next((n for n, value in enumerate(column) if not fits(value, type_, is_degree)), None)
