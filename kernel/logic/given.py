"""Facts handed over from Python, checked against their relation."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from kosumi.kernel.errors import KosumiError, Place, error
from kosumi.kernel.jit import Array
from kosumi.kernel.logic.functors import INTEGER_RANGES
from kosumi.kernel.logic.rules import Relation
from kosumi.kernel.logic.syntax import FLOAT, SYMBOL
from kosumi.kernel.logic.values import Values


def encode_given(relation: Relation, rows: Iterable[Any], values: Values) -> Array:
    """`rows` are sequences, bare values for a single column, or a 2-D or structured array."""
    width = len(relation.types)
    columns: list[Any]
    if isinstance(rows, np.ndarray) and rows.dtype.names and len(rows.dtype.names) == width:
        columns = [rows[name] for name in rows.dtype.names]
    elif isinstance(rows, np.ndarray) and rows.shape[1:] == (width,):
        columns = list(rows.T)
    else:
        if isinstance(rows, str) or not isinstance(rows, Iterable):
            raise error(Place(f"facts for '{relation.name}'"), "expected a list of rows")
        rows = [row if isinstance(row, tuple | list | np.ndarray) else (row,) for row in rows]
        for number, row in enumerate(rows):
            if len(row) != width:
                raise _wrong(relation, number, f"expected {width} values, found {len(row)}")
        columns = list(zip(*rows, strict=True))
    for i, column in enumerate(columns):
        if relation.types[i] == SYMBOL and isinstance(column, np.ndarray):
            columns[i] = column.tolist()
        _check_column(relation, i, columns[i])
    return values.encode(relation.types, columns, len(rows))


def _check_column(relation: Relation, i: int, column: Any) -> None:
    type_, is_degree = relation.types[i], i == relation.key_width
    kinds = {column.dtype.type} if isinstance(column, np.ndarray) else set(map(type, column))
    wanted = str if type_ == SYMBOL else Real if type_ == FLOAT else Integral
    if len(column) and all(issubclass(kind, wanted) for kind in kinds):
        if type_ == SYMBOL:
            return
        array = np.asarray(column, None if type_ == FLOAT or len(kinds) == 1 else object)
        if _fits(array.min(), type_, is_degree) and _fits(array.max(), type_, is_degree):
            return
    for number, value in enumerate(column):
        if not _fits(value, type_, is_degree):
            needed = "degree from 0 to 1" if is_degree else type_
            raise _wrong(
                relation, number, f"'{relation.columns[i]}' needs a {needed}, not {value!r}"
            )


def _fits(value: Any, type_: str, is_degree: bool) -> bool:
    if type_ == SYMBOL:
        return isinstance(value, str)
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, int | float) or (isinstance(value, int) and abs(value) > 2**1000):
        return False
    if type_ == FLOAT:
        return not is_degree or 0 <= value <= 1
    return float(value).is_integer() and int(value) in INTEGER_RANGES[type_]


def _wrong(relation: Relation, row: int, cause: str) -> KosumiError:
    return error(Place(f"facts for '{relation.name}'"), f"row {row + 1}: {cause}")
