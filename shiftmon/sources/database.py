"""A table or query of any database that SQLAlchemy knows. The database does the filtering."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import islice
from math import ceil, floor
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError, ShiftmonError
from shiftmon.redaction import redact
from shiftmon.schema.names import match_column
from shiftmon.schema.records import python_column, python_columns
from shiftmon.schema.times import DAY, ISO, NUMBER_FORMATS, find_time_format, instant, microseconds
from shiftmon.sources.cache import Cache
from shiftmon.sources.cleaning import Cleaner, check_columns
from shiftmon.sources.fragments import Fragment, Span, span_of, write_fragments
from shiftmon.sources.roles import Roles
from shiftmon.sources.sql import Engine

_IDS_A_QUERY = 1000
"""Oracle takes no more, and SQL Server about twice as many."""
_CELLS_A_PIECE = 1_000_000
_CONNECT_SECONDS = 10
_POSTGRES_TIMES = (1082, 1114, 1184)
"""The type codes of date, timestamp and timestamptz, which may hold 'infinity'."""
_NAME_PART = re.compile(r"""\s*(?:"((?:[^"]|"")+)"|`([^`]+)`|\[([^]]+)\]|([^.]+))\s*(?:\.|$)""")


class DatabaseSource:
    """A `Source` whose rows stream into scratch Parquet files, so memory does not follow their number."""

    def __init__(self, source: SourceConfig, roles: Roles, cache: Cache) -> None:
        self._source, self._roles = source, roles

    def head(self, rows: int) -> list[pa.Table]:
        with self._open() as table:
            return list(table.rows(limit=rows))

    def span(self) -> Span | None:
        with self._open() as table:
            return table.span()

    def count(self) -> tuple[int, int]:
        with self._open() as table:
            return table.count()

    def problems(self, span: Span | None = None) -> list[str]:
        return []

    def version(self, span: Span | None = None) -> None:
        return None

    def fragments(self, span: Span | None, scratch: Path) -> list[Fragment]:
        with self._open() as table:
            return list(write_fragments(table.rows(span), scratch / uuid4().hex, self._roles))

    def fragments_with_ids(self, engine: Engine, keys: str, scratch: Path) -> list[Fragment]:
        result = engine.execute(f"SELECT DISTINCT key FROM ({keys}) WHERE key IS NOT NULL")
        ids = (key for rows in iter(lambda: result.fetchmany(_IDS_A_QUERY), []) for (key,) in rows)
        with self._open() as table:
            return list(write_fragments(table.rows_with_ids(ids), scratch / uuid4().hex, self._roles))

    @contextmanager
    def _open(self) -> Iterator["_DatabaseTable"]:
        source = self._source
        try:
            with _engine(source).connect() as connection:
                yield _DatabaseTable(
                    connection.execution_options(postgresql_readonly=True), source, self._roles
                )
        except ImportError as error:
            extra = "shiftmon with its `postgres` extra" if error.name == "psycopg" else error.name
            raise DataError(f"{source.describe()}: the driver is missing; install {extra}") from None
        except sa.exc.SQLAlchemyError as error:
            # SQLAlchemy's own text adds the statement and its parameters.
            reason = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            fix = f"check `url` and `{'table' if source.table else 'query'}`"
            raise DataError(redact(f"{source.describe()}: {reason}; {fix}")) from None
        except ShiftmonError as error:
            raise DataError(f"{source.describe()}: {error}") from None


class _DatabaseTable:
    def __init__(self, connection: sa.Connection, source: SourceConfig, roles: Roles) -> None:
        self._connection, self._source, self._roles = connection, source, roles
        self._rows, self._cleaner = _selectable(source, connection.dialect), Cleaner(source, roles)
        with connection.execute(self._select(sa.literal_column("*")).where(sa.false())) as nothing:
            self._columns, types = list(nothing.keys()), nothing.cursor.description
        postgres = connection.dialect.name == "postgresql"
        self._times = {column[0] for column in types if postgres and column[1] in _POSTGRES_TIMES}
        check_columns(self._columns, roles)

    def span(self) -> Span | None:
        time = self._column(self._roles.time)
        query = self._select(sa.func.min(time), sa.func.max(time)).where(self._present(time))
        ends = pa.chunked_array([python_column(_plain(self._connection.execute(query).one()))])
        instants = self._cleaner.instants(ends)
        self._cleaner.formats.check()
        return span_of(pa.array(instants))

    def count(self) -> tuple[int, int]:
        time = self._finite(self._column(self._roles.time)) if self._roles.time else sa.literal_column("1")
        rows, with_time = self._connection.execute(self._select(sa.func.count(), sa.func.count(time))).one()
        return rows, rows - with_time

    def rows(self, span: Span | None = None, limit: int | None = None) -> Iterator[pa.Table]:
        """At least the rows within `span`. Where the column's type blurs the edges, there are a few more."""
        query = self._select_rows().limit(limit)
        if span and (example := self._example(self._roles.time)) is not None:
            time = self._column(self._roles.time)
            low, high = _bounds(example, span, self._source, time.name)
            query = query.where(time >= low, time <= high)
        return self._tables([query], streamed=True)

    def rows_with_ids(self, keys: Iterable[str]) -> Iterator[pa.Table]:
        """The ids are bound in the column's own type, so that its index is used."""
        query, arrived = self._select_rows(), self._column(self._roles.time)
        if self._roles.time and arrived.name in self._times:  # as null, it would count as known at once
            query = query.where(arrived.is_distinct_from(sa.literal_column("'infinity'")))
        column, example = self._column(self._roles.id), self._example(self._roles.id)
        values = (value for key in keys for value in _stored_forms(key, example))
        batches = iter(lambda: list(islice(values, _IDS_A_QUERY)), [])
        return self._tables((query.where(column.in_(ids)) for ids in batches), streamed=False)

    def _select(self, *columns: Any) -> sa.Select:
        return sa.select(*columns).select_from(self._rows)

    def _select_rows(self) -> sa.Select:
        if not (self._roles.labels_only or self._times):
            return self._select(sa.literal_column("*"))
        names = self._roles.keys if self._roles.labels_only else self._columns
        return self._select(*(self._finite(self._column(n)) for n in names if match_column(n, self._columns)))

    def _column(self, name: str | None) -> sa.ColumnClause[Any]:
        return sa.column(str(match_column(name, self._columns)))

    def _present(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[bool]:
        return sa.func.isfinite(column) if column.name in self._times else column.is_not(None)

    def _finite(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
        return (
            sa.case((self._present(column), column)).label(column.name)
            if column.name in self._times
            else column
        )

    def _example(self, name: str | None) -> Any:
        if match_column(name, self._columns) is None:
            return None
        column = self._column(name)
        return self._connection.scalar(self._select(column).where(self._present(column)).limit(1))

    def _tables(self, queries: Iterable[sa.Select], *, streamed: bool) -> Iterator[pa.Table]:
        size = max(_CELLS_A_PIECE // max(len(self._columns), 8), 1)
        names, rows = self._columns, list[Any]()
        for query in queries:
            result = self._connection.execute(query, execution_options={"stream_results": streamed})
            names = list(result.keys())
            for batch in result.partitions(size):
                rows += batch
                if len(rows) >= size:
                    yield self._cleaned(names, rows)
                    rows = []
        yield self._cleaned(names, rows)

    def _cleaned(self, names: list[str], rows: Sequence[Sequence[Any]]) -> pa.Table:
        id, columns = match_column(self._roles.id, names), list[tuple[str, pa.Array]]()
        for name, values in zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True):
            columns += python_columns(name, _plain(values, exact=name == id))
        table = pa.table([values for _, values in columns], names=[name for name, _ in columns])
        table = self._cleaner.clean(table, {}, typed=True)
        self._cleaner.formats.check()
        return table


def _engine(source: SourceConfig) -> sa.Engine:
    assert source.url is not None
    try:
        url = sa.make_url(source.url.get_secret_value().strip())
    except (sa.exc.ArgumentError, ValueError):
        raise DataError(
            "`url` is not like postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE"
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    waits_for_ever = "psycopg" in url.drivername and "PGCONNECT_TIMEOUT" not in os.environ
    if waits_for_ever and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(_CONNECT_SECONDS)})
    # SQLite would create the file.
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise DataError(f"there is no SQLite file at {url.database}; check `url`")
    return sa.create_engine(url, poolclass=sa.NullPool)


def _selectable(source: SourceConfig, dialect: sa.Dialect) -> sa.FromClause:
    if source.query:
        # Escaped colons stay text, and the line break ends a final comment.
        statement = source.query.strip().rstrip(";").replace(":", r"\:") + "\n"
        return sa.text(statement).columns().subquery("source_rows")
    preparer = dialect.identifier_preparer
    parts = [
        preparer.quote(bare.strip())
        if bare
        else preparer.quote_identifier(quoted.replace('""', '"') or a or b)
        for quoted, a, b, bare in _NAME_PART.findall(str(source.table))
    ]
    return sa.table(sa.quoted_name(".".join(parts), quote=False))


def _plain(values: Sequence[Any], *, exact: bool = False) -> Sequence[Any]:
    """Decimals become floats, or text where every digit counts."""
    example = next((value for value in values if value is not None), None)
    if not isinstance(example, Decimal | UUID):
        return values
    kind = str if exact or isinstance(example, UUID) else float
    return [value if value is None else kind(value) for value in values]


def _stored_forms(key: str, example: Any) -> set[Any]:
    """The values of the example's type that an id with this key may be stored as."""
    forms: set[Any] = {key}
    if isinstance(example, bytes | memoryview):
        forms = {key.encode()}
        with suppress(ValueError):
            forms.add(bytes.fromhex(key))
    elif isinstance(example, int | float | Decimal | UUID):
        try:
            value = type(example)(key)
        except (ValueError, ArithmeticError):
            return set()
        forms = set() if isinstance(value, int) and abs(value) >= 2**63 else {value}
    elif re.fullmatch("[0-9a-f]{32}", key):
        forms = {text for form in (key, str(UUID(key))) for text in (form, form.upper())}
    return forms


def _bounds(example: Any, span: Span, source: SourceConfig, column: str) -> tuple[Any, Any]:
    """The span in the type and spelling of the time column. It may be a little wide, and is never narrow."""
    day = timedelta(days=1)
    slack = 2 * day if source.time_of_day else timedelta()
    low, high = instant(span[0]) - slack, instant(span[1] + 1) + slack
    if isinstance(example, datetime) and example.tzinfo:
        return low, high
    if isinstance(example, date):
        # Around a change of the clocks, the wall clock is not in order.
        blur = timedelta(hours=0 if source.timezone == "UTC" else 2)
        low, high = (time.astimezone(ZoneInfo(source.timezone)).replace(tzinfo=None) for time in (low, high))
        low, high = low - blur, high + blur
        return (low, high) if isinstance(example, datetime) else (low.date(), high.date())
    form = source.time_format or find_time_format(pd.Series(_plain([example])), column=column)
    kind = str if isinstance(example, str) else int
    if form in NUMBER_FORMATS:
        unit, origin = NUMBER_FORMATS[form]
        margin = max(unit, 10**6)
        # As text, seconds of nine digits would sort after those of ten.
        first = max(microseconds(low) - margin, 10**6 * (10**9 if kind is str and unit < DAY else -(2**31)))
        return kind(floor((first - origin) / unit)), kind(ceil((microseconds(high) + margin - origin) / unit))
    if form == ISO:
        form = "%Y-%m" if len(example) == len("2024-03") else "%Y-%m-%d"
    if not re.sub("[-/.]", "", form).startswith("%Y%m"):
        raise DataError(f"times such as {example!r} do not sort; cast them to a timestamp in a `query`")
    # Text that begins with the date sorts by it, to within a day, whatever offset follows.
    return kind((low - day).strftime(form)), kind((high + 2 * day).strftime(form))
