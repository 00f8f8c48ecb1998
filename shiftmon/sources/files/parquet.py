"""A Parquet file becomes tables, with the types that its writer meant."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shiftmon.config.monitor import MAX_ROWS
from shiftmon.sources.files.text import Content
from shiftmon.sources.frames import categories_of
from shiftmon.sources.roles import MAX_CELLS

_CELLS_IN_MEMORY = 180_000_000
_CELLS_A_BATCH = 8_000_000


def read_parquet(content: Content) -> Iterator[pa.Table]:
    with open_parquet(content.path) as file:
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        if fits_in_memory(rows, columns, MAX_ROWS):  # in one piece, it reaches pandas without a copy
            yield _as_declared(
                file.read() if rows * columns <= MAX_CELLS else _in_single_precision(file), file
            )
            return
        # A list is one column of many values.
        first = file.metadata.row_group(0)
        values = sum(first.column(place).num_values for place in range(columns)) // max(first.num_rows, 1)
        for batch in file.iter_batches(max(_CELLS_A_BATCH // max(values, 8), 1)):
            yield _as_declared(pa.Table.from_batches([batch]), file)


def open_parquet(place: str | IO[bytes]) -> pq.ParquetFile:
    return pq.ParquetFile(place, pre_buffer=False, buffer_size=2**16, coerce_int96_timestamp_unit="us")


def footer_shape(path: str) -> tuple[int, int]:
    """Rows and columns, or zeros where this is no local Parquet file."""
    try:
        with pa.OSFile(path) as stream:
            footer = pq.read_metadata(stream)
    except (pa.ArrowException, OSError):
        return 0, 0
    return footer.num_rows, footer.num_columns


def fits_in_memory(rows: int, columns: int, max_rows: int) -> bool:
    return rows <= max_rows and rows * columns <= _CELLS_IN_MEMORY


def int96_columns(file: pq.ParquetFile) -> set[str]:
    """Spark and Hive write times in this type. They are in UTC, though the file does not say so."""
    return {column.path for column in file.schema if column.physical_type == "INT96"}


def _as_declared(table: pa.Table, file: pq.ParquetFile) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    in_utc, categories = int96_columns(file), set(categories_of(file.schema_arrow))
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in in_utc:
            column = column.cast(pa.timestamp("us", "UTC"))
        columns.append(column.dictionary_encode() if name in categories else column)
    return pa.table(columns, names=table.column_names)


def _in_single_precision(file: pq.ParquetFile) -> pa.Table:
    """Half the memory, and all the digits that the statistics use unless the numbers are large."""
    columns = []
    for start in range(0, len(names := file.schema_arrow.names), 50):
        for column in file.read(names[start : start + 50]).columns:
            small = column.type == pa.float64() and (pc.max(pc.abs(column)).as_py() or 0) < 1e5
            columns.append(column.cast(pa.float32()) if small else column)
    return pa.table(columns, names=names)
