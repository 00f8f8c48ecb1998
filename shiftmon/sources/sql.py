"""DuckDB, within bounds, and the rules of `schema` for missing values and keys as SQL."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

from shiftmon.errors import DataError
from shiftmon.schema.missing import PLACEHOLDERS, WHOLE_NUMBER, missing_words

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
_FAULTS_OF_THE_DATA = (duckdb.IOException, duckdb.InvalidInputException, duckdb.DataError)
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
        engine.execute(_SESSION + ";" + _macros())
        try:
            yield engine
        except _FAULTS_OF_THE_DATA as error:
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


def literals(texts: Iterable[str]) -> str:
    """A list for IN. It is never empty, since no key is the empty text."""
    return f"({', '.join(map(literal, sorted(texts) or ['']))})"


def columns_of(engine: Engine, query: str) -> Columns:
    return {row[0]: row[1] for row in engine.execute(f"DESCRIBE {query}").fetchall()}


def is_whole(kind: str) -> bool:
    return kind.endswith(("INT", "INTEGER"))


def is_number(kind: str) -> bool:
    return is_whole(kind) or kind in _FLOATS or (kind.startswith("DECIMAL(") and kind.endswith(")"))


def is_missing(column: str, kind: str, *, is_code: bool = False) -> str:
    """DuckDB takes NaN and the missing words for values."""
    if kind == "VARCHAR":
        return f"coalesce(stripped({column}) IN {literals(missing_words(is_code=is_code))}, true)"
    return f"coalesce(isnan({column}), true)" if kind in _FLOATS else f"({column} IS NULL)"


def value_of(column: str, kind: str) -> str:
    return f"CASE WHEN NOT {is_missing(column, kind)} THEN {column} END"


def key_of(column: str, kind: str) -> str:
    """`schema.levels.level_key` in SQL."""
    if kind == "BOOLEAN":
        return f"CASE WHEN {column} THEN 'True' WHEN NOT {column} THEN 'False' END"
    if is_number(kind) and not is_whole(kind):
        return f"number_key({value_of(column, kind)})"
    if kind == "BLOB":
        return f"text_key(decoded({column}))"
    return f"text_key({column})" if kind == "VARCHAR" else f"({column})::VARCHAR"


def id_key(column: str, kind: str) -> str:
    """An id's key, which is also the same for a UUID as bytes, with or without dashes, and in either case."""
    return f"uuid_digits({key_of(column, kind)})" if kind == "VARCHAR" else key_of(column, kind)


def is_placeholder(column: str, kind: str, words: frozenset[str] = PLACEHOLDERS) -> str:
    """Whether a label or a number is missing, or may be."""
    if kind != "VARCHAR":
        return is_missing(column, kind)
    return f"coalesce(lower(stripped({column})) IN {literals(words)}, true)"


@cache
def _macros() -> str:
    spaces = "".join(rf"\x{{{code:x}}}" for code in range(0x3001) if chr(code).isspace())
    # The first test spares most values the regular expression.
    return rf"""
        CREATE MACRO stripped(x) AS CASE
            WHEN ascii(x) BETWEEN 33 AND 126 AND ascii(x[-1]) BETWEEN 33 AND 126 THEN x
            ELSE regexp_replace(x, '^[{spaces}]+|[{spaces}]+$', '', 'g') END;
        CREATE MACRO text_key(x) AS CASE WHEN NOT {is_missing("x", "VARCHAR", is_code=True)}
            THEN regexp_replace(nfc_normalize(stripped(x)), '{WHOLE_NUMBER}', '\1') END;
        CREATE MACRO number_key(x) AS CASE
            WHEN isinf(x::DOUBLE) OR x::DOUBLE != trunc(x::DOUBLE) THEN printf('%.7g', x::DOUBLE)
            ELSE coalesce(try_cast(trunc(x) AS HUGEINT)::VARCHAR, printf('%.0f', x::DOUBLE)) END;
        CREATE MACRO uuid_digits(x) AS CASE
            WHEN strlen(x) IN (32, 36) AND regexp_full_match(replace(x, '-', ''), '[[:xdigit:]]{{32}}')
            THEN lower(replace(x, '-', '')) ELSE x END;
        CREATE MACRO decoded(x) AS CASE
            WHEN regexp_full_match(try(decode(x)), '[\pL\pM\pN\pP\pS{spaces}]*') THEN try(decode(x))
            WHEN octet_length(x) = 16 THEN try_cast(hex(x) AS UUID)::VARCHAR
            ELSE lower(hex(x)) END
    """
