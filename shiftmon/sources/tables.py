"""Whole files as one frame, for a command or the MLflow evaluator."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from typing import TYPE_CHECKING

import pandas as pd

from shiftmon.columns.sampling import Sampling
from shiftmon.config import Reading, SourceConfig
from shiftmon.schema.names import match_column
from shiftmon.schema.options import Options
from shiftmon.schema.settings import checked
from shiftmon.sources.files.listing import partition_of, some_files
from shiftmon.sources.files.parquet import fits_in_memory, footer_shape
from shiftmon.sources.files.reading import read_tables
from shiftmon.sources.formats import Hints
from shiftmon.sources.frames import merged_frame
from shiftmon.sources.roles import Limits, Roles

if TYPE_CHECKING:
    from shiftmon.baseline import Baseline


def source_at(path: str | PathLike[str], reading: Reading | None = None) -> SourceConfig:
    return checked(SourceConfig, {"path": fspath(path), **(reading or Reading()).model_dump()})


def read_table(path: str | PathLike[str], reading: Reading | None = None) -> pd.DataFrame:
    """Every row of a file, folder or glob."""
    return read_files(source_at(path, reading), Options())[0]


def read_files(
    source: SourceConfig,
    options: Options,
    max_rows: int | None = None,
    baseline: "Baseline | None" = None,
    hints: Hints | None = None,
) -> tuple[pd.DataFrame, Sampling | None]:
    """All rows in their order or, beyond `max_rows`, a sample. `baseline` is given where this is the window.

    `hints` gains the formats that these files show, to settle those of the next that are read.
    """

    def too_big(rows: int, columns: int) -> bool:
        return max_rows is not None and not fits_in_memory(rows, columns, max_rows)

    roles, files = replace(Roles.of(options), steps=True), some_files(source)
    ranges, categories = (baseline.ranges, baseline.categories) if baseline else ({}, ())
    hints = {} if hints is None else hints
    # A Parquet footer saves reading rows that are then thrown away.
    if not too_big(*footer_shape(files[0].path)):
        tables, formats = read_tables(source, roles, hints, too_big)
        if not too_big(sum(map(len, tables)), tables[-1].num_columns if tables else 0):
            formats.check()
            folders = roles.calendar_folders(key for file in files for key in partition_of(file, source))
            unwanted = [key for key in folders if not match_column(key, [*ranges, *categories])]
            tables = [t.drop_columns([key for key in unwanted if key in t.column_names]) for t in tables]
            return merged_frame(tables, source), None
        del tables
    assert max_rows is not None
    classes = baseline.target.classes if baseline and baseline.target else ()
    return _sample(source, roles, Limits(max_rows, options.seed), hints, ranges, categories, classes)


def _sample(
    source: SourceConfig,
    roles: Roles,
    limits: Limits,
    hints: Hints,
    ranges: Mapping[str, Sequence[float]],
    categories: Sequence[str],
    classes: Collection[str],
) -> tuple[pd.DataFrame, Sampling | None]:
    # Imported here, so that small files do without DuckDB.
    from shiftmon.sources.cache import Cache
    from shiftmon.sources.files.catalog import FileSource
    from shiftmon.sources.fragments import select
    from shiftmon.sources.rows import WindowRows
    from shiftmon.sources.source import raise_first
    from shiftmon.sources.sql import connect

    with Cache.temporary() as cache, cache.scratch() as scratch, connect(scratch) as engine:
        files = FileSource(source, roles, cache, hints)
        raise_first(files.problems())
        fragments = files.fragments(None, scratch)
        rows = WindowRows(engine, select(engine, fragments, roles), fragments, roles, limits, classes)
        return rows.take(None, ranges, categories)
