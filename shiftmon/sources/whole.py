"""All the rows of some files for one check, or a sample where they are too many."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from shiftmon.columns.sampling import Sampling
from shiftmon.config import Reading, SourceConfig
from shiftmon.errors import DataError
from shiftmon.schema.names import match_column
from shiftmon.schema.options import Options
from shiftmon.sources.decoding import fits_whole
from shiftmon.sources.listing import File, list_files, partition_of
from shiftmon.sources.roles import Limits, Roles, calendar_folders
from shiftmon.sources.tables import as_frame, read_table, some_files, source_at, source_tables


class KnownColumns(Protocol):
    """What a baseline tells the reader of a window."""

    @property
    def ranges(self) -> Mapping[str, Sequence[float]]: ...
    @property
    def categories(self) -> Sequence[str]: ...


def require_files(path: str, reading: Reading) -> None:
    some_files(source_at(path, reading))


def read_files(
    path: str,
    reading: Reading,
    options: Options,
    max_rows: int | None = None,
    baseline: KnownColumns | None = None,
) -> tuple[pd.DataFrame, Sampling | None]:
    """All rows in their order or, beyond `max_rows`, a sample."""
    if max_rows is None:
        return read_table(path, reading, Roles.of(options)), None
    known = (baseline.ranges, baseline.categories) if baseline else ()
    return read_whole(source_at(path, reading), Roles.of(options), Limits(max_rows, options.seed), *known)


def read_whole(
    source: SourceConfig,
    roles: Roles,
    limits: Limits,
    ranges: Mapping[str, Sequence[float]] | None = None,
    categories: Sequence[str] = (),
) -> tuple[pd.DataFrame, Sampling | None]:
    """`ranges` and `categories` are the baseline's, where this is the window."""
    files = list_files(source)
    folders = calendar_folders((key for file in files for key in partition_of(file, source)), roles)
    if files and _is_big_parquet(files[0], limits):
        return _sample(source, roles, limits, folders, ranges, categories)
    tables, rows = [], 0
    for table in source_tables(source, roles):
        tables.append(table)
        rows += len(table)
        if not fits_whole(rows, table.num_columns, limits.max_rows):
            tables.clear()
            return _sample(source, roles, limits, folders, ranges, categories)
    unwanted = [key for key in folders if not match_column(key, [*(ranges or {}), *categories])]
    tables = [table.drop_columns([key for key in unwanted if key in table.column_names]) for table in tables]
    return as_frame(tables, source), None


def _is_big_parquet(file: File, limits: Limits) -> bool:
    """Its footer tells, which saves reading rows that are then thrown away."""
    try:
        footer = None if file.remote else pq.read_metadata(file.path)
    except (pa.ArrowException, OSError):
        return False
    return footer is not None and not fits_whole(footer.num_rows, footer.num_columns, limits.max_rows)


def _sample(
    source: SourceConfig,
    roles: Roles,
    limits: Limits,
    folders: Sequence[str],
    ranges: Mapping[str, Sequence[float]] | None,
    categories: Sequence[str],
) -> tuple[pd.DataFrame, Sampling | None]:
    # Imported here, so that small files do without DuckDB.
    from shiftmon.sources.cache import Cache
    from shiftmon.sources.parts import select
    from shiftmon.sources.rows import Rows
    from shiftmon.sources.sql import connect
    from shiftmon.sources.stores import FileStore

    with TemporaryDirectory(prefix="shiftmon-") as folder, connect(Path(folder)) as engine:
        store = FileStore(source, roles, Cache(Path(folder)))
        if problems := store.problems():
            raise DataError(problems[0])
        query = select(engine, store.parts(None, Path(folder)), roles)
        return Rows(engine, query, roles, limits, folders).take(None, ranges, categories)
