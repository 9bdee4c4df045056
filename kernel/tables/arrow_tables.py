"""Parquet files, and frames with the Arrow interface, by pyarrow."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from kosumi.base.codes import Code
from kosumi.base.errors import Place, error
from kosumi.base.threads import thread_count
from kosumi.kernel.logic.check.column_types import DURATION, TIME, Compound, present
from kosumi.kernel.logic.check.spelling import write_value
from kosumi.kernel.logic.syntax.tree import SYMBOL
from kosumi.kernel.tables.blocks import Block, Coded, Column, OpenTable, numbered
from kosumi.kernel.tables.cells import from_values
from kosumi.kernel.tables.headers import match_columns

_ROWS_IN_A_BATCH = 2**20


def arrow(place: Place) -> Any:
    try:
        import pyarrow
    except ImportError:
        hint = "install Kosumi with its extra: pip install 'kosumi[arrow]'"
        raise error(Code.NOT_INSTALLED, place, "Parquet and Arrow need pyarrow", hint) from None
    return pyarrow


@contextmanager
def _reading(place: Place) -> Iterator[None]:
    failure = arrow(place).ArrowException
    try:
        yield
    except (failure, OSError, OverflowError, UnicodeError) as problem:
        cause = f"the table is damaged, or cannot be read: {str(problem).strip()}"
        raise error(Code.MALFORMED_FILE, place, cause) from None


def open_parquet(file: IO[bytes], columns: Sequence[Column], place: Place) -> OpenTable:
    with _reading(place):
        from pyarrow.parquet import ParquetFile

        header = ParquetFile(file).schema_arrow.names
        names = [header[i] for i in match_columns(header, columns, place)]
        texts = [name for name, one in zip(names, columns, strict=True) if one.plain_type == SYMBOL]
        reader = ParquetFile(file, read_dictionary=[name for name in texts if "." not in name])
        batches = reader.iter_batches(
            _ROWS_IN_A_BATCH, columns=names, use_threads=thread_count() > 1
        )
    if thread_count() > 1:
        batches = _one_ahead(batches)
    return OpenTable(header, lambda: _blocks(batches, names, columns, place))


def _one_ahead(batches: Iterator[Any]) -> Iterator[Any]:
    """The next is decoded while the last is used."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def open_stream(source: Any, columns: Sequence[Column], place: Place) -> OpenTable:
    with _reading(place):
        reader = arrow(place).RecordBatchReader.from_stream(source)
    places = match_columns(reader.schema.names, columns, place)
    return OpenTable(reader.schema.names, lambda: _blocks(reader, places, columns, place))


def _blocks(
    batches: Iterable[Any], places: Sequence[int | str], columns: Sequence[Column], place: Place
) -> Iterator[Block]:
    done, pa = 0, arrow(place)
    last: dict[int | str, tuple[Any, list[Any]]] = {}
    with _reading(place):
        for batch in batches:
            cells = []
            for at, column in zip(places, columns, strict=True):
                array = batch.column(at)
                if str(array.type) in ("string", "large_string", "string_view"):
                    array = array.cast(pa.large_string()).dictionary_encode()
                if not pa.types.is_dictionary(array.type):
                    cells.append(_cells(pa, array, column))
                    continue
                if at not in last or not last[at][0].equals(array.dictionary):
                    last[at] = array.dictionary, array.dictionary.to_pylist()
                codes = _numbers(array.indices, str(array.indices.type))
                codes = codes.astype(np.int64).filled(-1) if array.null_count else codes
                cells.append(Coded(last[at][1], codes))
            yield from_values(numbered(cells, batch.num_rows, place, done), columns)
            done += batch.num_rows


def _cells(pa: Any, array: Any, column: Column) -> Any:
    type_, types = array.type, pa.types
    if types.is_integer(type_) or types.is_float64(type_):
        return _numbers(array, str(type_))
    if types.is_floating(type_):  # By its shortest text, so that a single's 0.1 stays 0.1.
        return _numbers(array.cast(pa.string()).cast(pa.float64()), "double")
    if column.plain_type == TIME and not column.zone and types.is_date(type_):
        array, type_ = array.cast(pa.timestamp("us")), pa.timestamp("us")
    if column.plain_type == TIME and not column.zone and types.is_timestamp(type_):
        return _numbers(array, f"datetime64[{type_.unit}]")
    if column.plain_type == DURATION and types.is_duration(type_):
        return _numbers(array, f"timedelta64[{type_.unit}]")
    if types.is_timestamp(type_):  # Python has no nanoseconds.
        array = array.cast(pa.timestamp("us", type_.tz), safe=False)
    return array.to_pylist()


def _numbers(array: Any, dtype: str) -> Any:
    """Without `to_numpy`, which imports pandas and turns integers with gaps into floats."""
    validity, data = array.buffers()
    end = array.offset + len(array)
    numbers = np.frombuffer(data or b"", dtype, end)[array.offset :]
    if not array.null_count:
        return numbers
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")
    return np.ma.MaskedArray(numbers, valid[array.offset :] == 0)


def arrow_table(
    names: Sequence[str], types: Sequence[str], columns: list[Any], place: Place
) -> Any:
    """From the columns that `Values` gives. A record is written as its text."""
    pa, arrays = arrow(place), []
    for type_, cells in zip(types, columns, strict=True):
        if isinstance(type_, Compound):
            cells = [write_value(cell, type_, quoted=True) for cell in cells]
        kind = pa.timestamp("us", "UTC") if present(type_) == TIME else None
        arrays.append(pa.array(cells, pa.string() if isinstance(cells, list) else kind))
    return pa.table(arrays, list(names))
