"""A file's bytes become Arrow tables, a piece at a time."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic_core import from_json

from shiftmon.config import Reading
from shiftmon.config.monitor import MAX_ROWS
from shiftmon.errors import DataError
from shiftmon.sources.delimited import read_csv
from shiftmon.sources.roles import MAX_CELLS

PIECE_BYTES = 64 * 2**20
_JSON_BYTES = 8 * 2**20
_WHOLE_CELLS = 180_000_000
_PARQUET_CELLS = 8_000_000


def decode(path: str, kind: str, compression: str | None, reading: Reading) -> Iterator[pa.Table]:
    try:
        if kind == "parquet":
            yield from _read_parquet(path)
        elif kind == "jsonl":
            yield from _read_json_lines(path, compression, reading)
        else:
            yield from _gathered(read_csv(path, compression, reading))
    except (UnicodeError, pa.ArrowException, csv.Error, OSError) as error:
        raise unreadable(error, kind, reading) from None


def fits_whole(rows: int, columns: int, max_rows: int) -> bool:
    return rows <= max_rows and rows * columns <= _WHOLE_CELLS


def unreadable(error: Exception, kind: str, reading: Reading) -> DataError:
    if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
        return DataError(
            f"the text is not {reading.encoding or 'UTF-8'}; set `encoding` to what it was saved in, "
            "such as cp1252, latin-1 or utf-16"
        )
    if isinstance(error, PermissionError | FileNotFoundError):
        return DataError(f"it cannot be opened ({type(error).__name__}); check that it is there and readable")
    reason = str(error).splitlines()[0][:200].rstrip(".")
    return DataError(f"it is not a whole {kind} file ({reason}); it may be cut short or need `format`")


def column_of(values: Sequence[Any]) -> pa.Array:
    """Python values as one Arrow type, or as text where they have none in common."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None else str(value) for value in values], pa.string())


def _read_parquet(path: str) -> Iterator[pa.Table]:
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        if fits_whole(rows, columns, MAX_ROWS):  # in one piece, it reaches pandas without a copy
            yield file.read() if rows * columns <= MAX_CELLS else _in_single_precision(file)
            return
        for batch in file.iter_batches(max(_PARQUET_CELLS // max(columns, 8), 1)):
            yield pa.Table.from_batches([batch])


def _in_single_precision(file: pq.ParquetFile) -> pa.Table:
    """Half the memory, and all the digits that the statistics use unless the numbers are large."""
    columns = []
    for start in range(0, len(names := file.schema_arrow.names), 50):
        for column in file.read(names[start : start + 50]).columns:
            small = column.type == pa.float64() and (pc.max(pc.abs(column)).as_py() or 0) < 1e5
            columns.append(column.cast(pa.float32()) if small else column)
    return pa.table(columns, names=names)


def _read_json_lines(path: str, compression: str | None, reading: Reading) -> Iterator[pa.Table]:
    """A line that is no JSON object raises after the others were yielded."""
    number, faults = 0, []
    with io.TextIOWrapper(pa.input_stream(path, compression), reading.encoding or "utf-8") as text:
        while lines := text.readlines(_JSON_BYTES):
            records = []
            for line in lines:
                number += 1
                if (record := _record(line)) is None:
                    faults.append(number)
                elif record:
                    records.append(record)
            names = dict.fromkeys(name for record in records for name in record)
            yield pa.table({name: column_of([record.get(name) for record in records]) for name in names})
    if faults:
        raise DataError(f"line {faults[0]} is not one JSON object; the file is cut short or not JSON Lines")


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = from_json(line.strip().removeprefix("\ufeff") or "{}", cache_strings="keys")
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def _gathered(blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small tables of one schema, joined into pieces. What came before a fault is yielded ahead of it."""
    waiting: list[pa.Table] = []
    try:
        for block in blocks:
            waiting.append(block)
            if sum(table.nbytes for table in waiting) >= PIECE_BYTES:
                yield pa.concat_tables(waiting)
                waiting = []
    except DataError:
        if waiting:
            yield pa.concat_tables(waiting)
        raise
    if waiting:
        yield pa.concat_tables(waiting)
