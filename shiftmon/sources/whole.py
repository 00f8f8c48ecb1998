"""All the rows of some files for one check, or a sample where they are too many."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from shiftmon.columns.sampling import Sampling
from shiftmon.config import SourceConfig
from shiftmon.errors import DataError
from shiftmon.sources.listing import list_files, partition_of
from shiftmon.sources.roles import Limits, Roles, calendar_folders, sample_size, spelt_as
from shiftmon.sources.tables import as_frame, source_tables


def read_whole(
    source: SourceConfig,
    roles: Roles,
    limits: Limits,
    ranges: Mapping[str, Sequence[float]] | None = None,
    categories: Sequence[str] = (),
) -> tuple[pd.DataFrame, Sampling | None]:
    """`ranges` and `categories` are the baseline's, where this is the window."""
    folders = calendar_folders(
        (key for file in list_files(source) for key in partition_of(file, source)), roles
    )
    tables, rows = [], 0
    for table in source_tables(source, roles):
        tables.append(table)
        rows += len(table)
        if rows > sample_size(limits.max_rows, table.num_columns):
            tables.clear()
            return _sample(source, roles, limits, folders, ranges, categories)
    unwanted = [key for key in folders if not spelt_as(key, [*(ranges or {}), *categories])]
    return as_frame(tables, source).drop(columns=unwanted, errors="ignore"), None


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
    from shiftmon.sources.engine import connect
    from shiftmon.sources.parts import select
    from shiftmon.sources.rows import Rows
    from shiftmon.sources.stores import FileStore

    with TemporaryDirectory(prefix="shiftmon-") as folder, connect(Path(folder)) as engine:
        store = FileStore(source, roles, Cache(Path(folder)))
        if problems := store.problems():
            raise DataError(problems[0])
        query = select(engine, store.parts(None, Path(folder)), roles)
        return Rows(engine, query, roles, limits, folders).take(None, ranges, categories)
