"""DuckDB, within bounds, and the pieces of SQL that several modules share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from shiftmon.errors import DataError

Engine = duckdb.DuckDBPyConnection
Columns = dict[str, str]
"""DuckDB's type for each column."""

_MEMORY_MB = 800
_MB_A_COLUMN = 1.25
TIME = '"shiftmon:time"'
"""Microseconds since the epoch. shiftmon's own columns begin with OWN."""
OWN = "shiftmon:"
# Caching and reading ahead hold whole row groups, beyond the memory limit.
_SESSION = """
    SET TimeZone = 'UTC'; SET enable_progress_bar = false;
    SET enable_external_file_cache = false; SET disable_parquet_prefetching = true; SET read_ahead_depth = 0
"""
_SLOW_WHEN_WIDE = "common_subexpressions,expression_rewriter,statistics_propagation,column_lifetime"
_FLOATS = ("FLOAT", "DOUBLE")


@contextmanager
def connect(scratch: Path) -> Iterator[Engine]:
    """An engine that spills to `scratch` beyond its memory limit, and never downloads an extension."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    settings = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": f"{_MEMORY_MB}MB",
        "preserve_insertion_order": False,
        "temp_directory": str(scratch / "spill"),
        # Each thread needs its own share of the memory limit.
        "threads": max(1, min(int(asked) if asked.isdecimal() else os.cpu_count() or 1, 4)),
    }
    with duckdb.connect(config=settings) as engine:  # type: ignore[arg-type]
        engine.execute(_SESSION)
        try:
            yield engine
        except (duckdb.IOException, duckdb.InvalidInputException, duckdb.ConversionException) as error:
            raise DataError(f"the rows cannot be read: {str(error).splitlines()[0][:300]}") from None


def make_room(engine: Engine, columns: int) -> None:
    """Each thread holds a Parquet page of each column, which cannot be spilled."""
    needed = int(columns * _MB_A_COLUMN)
    threads = engine.execute("SELECT current_setting('threads')").fetchall()[0][0]
    if needed * threads > _MEMORY_MB / 2:
        engine.execute(f"SET threads = {max(_MEMORY_MB // 2 // needed, 1)}")
        engine.execute(f"SET memory_limit = '{max(_MEMORY_MB, needed + _MEMORY_MB // 2)}MB'")
        engine.execute(f"SET disabled_optimizers = '{_SLOW_WHEN_WIDE}'")


def name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def literal(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"'{value!r}'::DOUBLE"
    return str(value) if isinstance(value, int) else "'" + str(value).replace("'", "''") + "'"


def columns_of(engine: Engine, query: str) -> Columns:
    return {row[0]: row[1] for row in engine.execute(f"DESCRIBE {query}").fetchall()}


def is_whole(kind: str) -> bool:
    return kind.endswith(("INT", "INTEGER"))


def is_number(kind: str) -> bool:
    return is_whole(kind) or kind in _FLOATS or kind.startswith("DECIMAL(")


def value_of(column: str, kind: str) -> str:
    """The column, null where it is NaN or blank. DuckDB takes both for values."""
    if kind in _FLOATS:
        return f"nullif({column}, 'nan')"
    return f"nullif(trim({column}), '')" if kind == "VARCHAR" else column


def key_of(column: str, kind: str) -> str:
    """One spelling of an id or a level: 7, 7.0 and ' 7' all give '7'."""
    if is_whole(kind):
        return f"{column}::VARCHAR"
    if kind == "BOOLEAN":
        return f"CASE WHEN {column} THEN 'True' WHEN NOT {column} THEN 'False' END"
    return rf"regexp_replace({value_of(column, kind)}::VARCHAR, '^(-?\d+)\.0+$', '\1')"
