"""One file becomes fragments: itself where it is plain Parquet, and otherwise a cleaned copy."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shiftmon.config import SourceConfig
from shiftmon.schema.limits import MAX_COLUMNS
from shiftmon.schema.names import fold, match_column
from shiftmon.sources.cleaning import Cleaner, check_columns
from shiftmon.sources.files import s3
from shiftmon.sources.files.decoding import decoding_errors
from shiftmon.sources.files.listing import File, format_of, partition_of
from shiftmon.sources.files.parquet import int96_columns, open_parquet
from shiftmon.sources.files.reading import file_tables
from shiftmon.sources.fragments import Fragment, span_of, write_fragments


def fragments_of(file: File, source: SourceConfig, cleaner: Cleaner, stem: Path) -> Iterator[Fragment]:
    """Copies are written beside `stem`. A fragment in S3 keeps its address until it is needed."""
    folders, in_place = tuple(partition_of(file, source)), None
    needs_cleaning = source.missing or source.time_of_day or source.decimal or source.thousands
    if format_of(file, source) == "parquet" and not needs_cleaning:
        with (
            decoding_errors("parquet"),
            s3.opened(source, file.path) if file.remote else nullcontext(file.path) as place,
            open_parquet(place) as parquet,
        ):
            if not parquet.metadata.num_rows:  # a quiet day's file may have no columns either
                return
            in_place = _in_place(file, parquet, source, cleaner)
    found = (
        [in_place] if in_place else write_fragments(file_tables(file, source, cleaner), stem, cleaner.roles)
    )
    yield from (replace(fragment, folders=folders) for fragment in found)


def lacks_final_newline(file: File, source: SourceConfig) -> bool | None:
    """None where the format itself would show that the file was cut short, and for S3's whole objects."""
    if file.remote or file.compression or not file.size or format_of(file, source) != "csv":
        return None
    with Path(file.path).open("rb") as stream:
        stream.seek(max(file.size - 4, 0))
        return not stream.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def _in_place(file: File, parquet: pq.ParquetFile, source: SourceConfig, cleaner: Cleaner) -> Fragment | None:
    roles, schema = cleaner.roles, parquet.schema_arrow
    folders = {
        k: v for k, v in partition_of(file, source, roles.time).items() if not match_column(k, schema.names)
    }
    plain = all(name and name == " ".join(name.split()) for name in schema.names)
    flat = not any(pa.types.is_struct(kind) or pa.types.is_duration(kind) for kind in schema.types)
    distinct = len({fold(name) for name in schema.names}) == len(schema) <= MAX_COLUMNS
    if not (plain and flat and distinct) or match_column(roles.time, folders):
        return None
    check_columns([*schema.names, *folders], roles)
    partition = {key: cleaner.partition_value(key, text).as_py() for key, text in folders.items()}
    fragment = replace(Fragment.of(file.path, schema, parquet.metadata.num_rows), partition=partition)
    if (time := match_column(roles.time, schema.names)) is None:
        return fragment
    kind = schema.field(time).type
    if not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return None
    ends, undated = [], 0
    for batch in parquet.iter_batches(2**20, columns=[time]):
        ends += pc.min_max(batch[0]).values()
        undated += batch[0].null_count
    times = pa.chunked_array([pa.array(ends, kind)])
    if time in int96_columns(parquet):
        times, kind = times.cast(pa.timestamp("us", "UTC")), "INT96"
    zone = None if getattr(kind, "tz", None) else "UTC" if kind == "INT96" else source.timezone
    span = span_of(pa.array(cleaner.instants(times)))
    return replace(fragment, span=span, undated=undated, time_type=str(kind), timezone=zone)
