"""Any relation's rows as a small blob, whatever its name and types.

The blob is zlib of a line of JSON and then the columns. The line has the number of rows and each
column's distinct values; a column is each row's place among those, in as few bytes as will do.
"""

import json
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[Any] | list[tuple[()]]


def pack(rows: Iterable[Any]) -> bytes:
    """From tuples, bare values, a 2-D array or a structured one."""
    return pack_columns(*_columns(rows))


def pack_columns(count: int, columns: Iterable[Any]) -> bytes:
    coded = [_coded(column) for column in columns]
    head = json.dumps([count, [values for values, _ in coded]], separators=(",", ":"))
    places = (codes.astype(_code_type(values)).tobytes() for values, codes in coded)
    return zlib.compress(b"".join([head.encode(), b"\n", *places]), 3)


def unpack(blob: bytes) -> Rows:
    """In the order given, and in a form that a run takes. No field has a column's name."""
    head, _, data = zlib.decompress(blob).partition(b"\n")
    count, distinct = json.loads(head)
    if not (count and distinct):
        return [()] * int(count)
    columns, offset = [], 0
    for values in distinct:
        codes = np.frombuffer(data, _code_type(values), count, offset)
        columns.append(np.array(values, object if isinstance(values[0], str) else None)[codes])
        offset += codes.nbytes
    fields = np.dtype([(f"#{i}", one.dtype) for i, one in enumerate(columns)])
    return np.rec.fromarrays(columns, fields)


def _columns(rows: Iterable[Any]) -> tuple[int, list[Any]]:
    if isinstance(rows, np.ndarray) and (names := rows.dtype.names):
        return len(rows), [rows[name] for name in names]
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        return len(rows), list(rows.T)
    listed = [row if isinstance(row, tuple | list | np.ndarray) else (row,) for row in rows]
    return len(listed), list(zip(*listed, strict=True))


def _coded(column: Any) -> tuple[list[Any], NDArray[Any]]:
    if len(column) and isinstance(column[0], str):
        places = {symbol: i for i, symbol in enumerate(dict.fromkeys(column))}
        return list(places), np.array([*map(places.__getitem__, column)])
    values, codes = np.unique(column, return_inverse=True)
    return values.tolist(), codes


def _code_type(values: list[Any]) -> str:
    return "u1" if len(values) <= 2**8 else "<u2" if len(values) <= 2**16 else "<u4"
