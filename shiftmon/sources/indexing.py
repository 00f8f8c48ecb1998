"""One file becomes parts: itself where it is plain Parquet, and otherwise a cleaned copy."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shiftmon.columns.table import MAX_COLUMNS
from shiftmon.config import SourceConfig
from shiftmon.schema.names import fold, match_column
from shiftmon.schema.times import microseconds
from shiftmon.sources import s3
from shiftmon.sources.cleaning import Cleaner, check_columns
from shiftmon.sources.clock import Clock
from shiftmon.sources.decoding import unreadable
from shiftmon.sources.listing import File, format_of, partition_of
from shiftmon.sources.parts import Part, write_parts
from shiftmon.sources.roles import Roles
from shiftmon.sources.tables import file_tables


def parts_of(file: File, source: SourceConfig, roles: Roles, clock: Clock, stem: Path) -> Iterator[Part]:
    """Copies are written beside `stem`. A part in S3 keeps its address until it is needed."""
    if format_of(file, source) == "parquet" and not (source.missing or source.time_of_day):
        try:
            with (
                s3.opened(source, file.path) if file.remote else nullcontext(file.path) as place,
                pq.ParquetFile(place) as parquet,
            ):
                if not parquet.metadata.num_rows:  # a quiet day's file may have no columns either
                    return
                part = _as_it_is(file, parquet, source, roles, clock)
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error, "parquet", source) from None
        if part:
            yield part
            return
    yield from write_parts(file_tables(file, source, roles, clock), stem, roles)


def lacks_final_newline(file: File, source: SourceConfig) -> bool | None:
    """None where the format itself would show that the file was cut short, and for S3's whole objects."""
    if file.remote or file.compression or not file.size or format_of(file, source) != "csv":
        return None
    with Path(file.path).open("rb") as stream:
        stream.seek(max(file.size - 4, 0))
        return not stream.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def _as_it_is(
    file: File, parquet: pq.ParquetFile, source: SourceConfig, roles: Roles, clock: Clock
) -> Part | None:
    schema, folders = parquet.schema_arrow, partition_of(file, source, roles.time)
    plain = all(name and name == " ".join(name.split()) for name in schema.names)
    flat = not any(pa.types.is_nested(kind) for kind in schema.types)
    distinct = len({fold(name) for name in schema.names}) == len(schema) <= MAX_COLUMNS
    if not (plain and flat and distinct) or match_column(roles.time, folders):
        return None
    check_columns([*schema.names, *(key for key in folders if not match_column(key, schema.names))], roles)
    cleaner = Cleaner(source, roles, clock)
    partition = {
        key: cleaner.partition_value(key, text).as_py()
        for key, text in folders.items()
        if not match_column(key, schema.names)
    }
    rows = parquet.metadata.num_rows
    if (time := match_column(roles.time, schema.names)) is None:
        return Part(file.path, rows, undated=rows, partition=partition)
    kind = schema.field(time).type
    if not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return None
    ends, undated = [], 0
    for batch in parquet.iter_batches(2**20, columns=[time]):
        ends += pc.min_max(batch[0]).values()
        undated += batch[0].null_count
    instants = clock.instants(pa.chunked_array([pa.array(ends, kind)])).dropna()
    span = (microseconds(instants.min()), microseconds(instants.max())) if len(instants) else None
    return Part(file.path, rows, span, undated, getattr(kind, "tz", None) is None, partition)
