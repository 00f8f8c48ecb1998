"""A table or query of any database that SQLAlchemy knows. The database does the filtering."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import pyarrow as pa
import sqlalchemy as sa

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError, ShiftmonError
from shiftmon.redaction import redact
from shiftmon.schema.names import match_column
from shiftmon.schema.times import microseconds
from shiftmon.sources.bounds import bounds_like
from shiftmon.sources.cleaning import Cleaner, check_columns
from shiftmon.sources.clock import Clock
from shiftmon.sources.decoding import column_of
from shiftmon.sources.parts import Part, Span, write_parts
from shiftmon.sources.roles import Roles
from shiftmon.sources.sql import Engine

_IDS_A_QUERY = 1000
"""Oracle takes no more, and SQL Server about twice as many."""
_CELLS_A_PIECE = 1_000_000
_CONNECT_SECONDS = 10


class DatabaseStore:
    """A `Store` whose rows stream into scratch Parquet files, so that memory does not follow their number."""

    def __init__(self, source: SourceConfig, roles: Roles) -> None:
        self._source, self._roles = source, roles

    def span(self) -> Span | None:
        with open_database(self._source, self._roles) as database:
            return database.span()

    def count(self) -> tuple[int, int]:
        with open_database(self._source, self._roles) as database:
            return database.count()

    def problems(self, span: Span | None = None) -> list[str]:
        return []

    def stamp(self, span: Span | None = None) -> None:
        return None

    def folders(self, span: Span | None) -> list[str]:
        return []

    def parts(self, span: Span | None, scratch: Path) -> list[Part]:
        with open_database(self._source, self._roles) as database:
            return list(write_parts(database.rows(span), scratch / uuid4().hex, self._roles))

    def parts_with_ids(self, engine: Engine, keys: str, scratch: Path) -> list[Part]:
        result = engine.execute(f"SELECT DISTINCT key FROM ({keys}) WHERE key IS NOT NULL")
        batches = ([key for (key,) in rows] for rows in iter(lambda: result.fetchmany(_IDS_A_QUERY), []))
        with open_database(self._source, self._roles) as database:
            return list(write_parts(database.rows_with_ids(batches), scratch / uuid4().hex, self._roles))


@contextmanager
def open_database(source: SourceConfig, roles: Roles) -> Iterator["Database"]:
    try:
        with _engine(source).connect() as connection:
            yield Database(connection.execution_options(postgresql_readonly=True), source, roles)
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


class Database:
    def __init__(self, connection: sa.Connection, source: SourceConfig, roles: Roles) -> None:
        self._connection, self._source, self._roles = connection, source, roles
        self._rows = _selectable(source)
        self._clock = Clock(source, roles)
        nothing = self._select(sa.literal_column("*")).where(sa.false())
        self.columns = list(connection.execute(nothing).keys())
        check_columns(self.columns, roles)

    def span(self) -> Span | None:
        time = self._column(self._roles.time)
        ends = self._connection.execute(self._select(sa.func.min(time), sa.func.max(time))).one()
        if ends[0] is None:
            return None
        instants = self._clock.instants(pa.chunked_array([_arrow(ends)]))
        return microseconds(instants.min()), microseconds(instants.max())

    def count(self) -> tuple[int, int]:
        dated = sa.func.count(self._column(self._roles.time))
        rows, with_time = self._connection.execute(self._select(sa.func.count(), dated)).one()
        return rows, rows - with_time

    def rows(self, span: Span | None = None, limit: int | None = None) -> Iterator[pa.Table]:
        """At least the rows within `span`. Where the column's type blurs the edges, there are a few more."""
        query = self._select().limit(limit)
        if span and (example := self._example(self._roles.time)) is not None:
            low, high = bounds_like(example, span, self._source, self._roles)
            time = self._column(self._roles.time)
            query = query.where(time >= low, time <= high)
        return self._tables([query], streamed=True)

    def rows_with_ids(self, batches: Iterable[Sequence[str]]) -> Iterator[pa.Table]:
        """The ids are bound in the column's own type, so that its index is used."""
        column, example = self._column(self._roles.id), self._example(self._roles.id)
        typed = ([value for key in batch for value in _like(key, example)] for batch in batches)
        return self._tables((self._select().where(column.in_(ids)) for ids in typed if ids), streamed=False)

    def _select(self, *columns: Any) -> sa.Select:
        if not columns and self._roles.narrow:
            columns = tuple(self._column(key) for key in self._roles.keys if match_column(key, self.columns))
        return sa.select(*columns or [sa.literal_column("*")]).select_from(self._rows)

    def _column(self, name: str | None) -> sa.ColumnClause[Any]:
        return sa.column(str(match_column(name, self.columns)))

    def _example(self, name: str | None) -> Any:
        if match_column(name, self.columns) is None:
            return None
        column = self._column(name)
        return self._connection.scalar(self._select(column).where(column.is_not(None)).limit(1))

    def _tables(self, queries: Iterable[sa.Select], *, streamed: bool) -> Iterator[pa.Table]:
        size = max(_CELLS_A_PIECE // max(len(self.columns), 8), 1)
        names, rows = self.columns, list[Any]()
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
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        id = match_column(self._roles.id, names)
        arrays = [_arrow(values, exact=name == id) for name, values in zip(names, columns, strict=True)]
        return Cleaner(self._source, self._roles, self._clock).clean(pa.table(arrays, names=names))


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


def _selectable(source: SourceConfig) -> sa.FromClause:
    if source.query:
        # Escaped colons stay text, and the line break ends a final comment.
        statement = source.query.strip().rstrip(";").replace(":", r"\:") + "\n"
        return sa.text(statement).columns().subquery("source_rows")
    schema, _, table = str(source.table).rpartition(".")
    return sa.table(table, schema=schema or None)


def _arrow(values: Sequence[Any], *, exact: bool = False) -> pa.Array:
    """Decimals become floats, or text where every digit counts."""
    example = next((value for value in values if value is not None), None)
    if isinstance(example, Decimal | UUID):
        kind = str if exact or isinstance(example, UUID) else float
        values = [value if value is None else kind(value) for value in values]
    return column_of(values)


def _like(key: str, example: Any) -> list[Any]:
    """The values of the example's type that `key` may be stored as."""
    try:
        if isinstance(example, str):
            return [key]
        value = type(example)(key) if isinstance(example, int | float | Decimal | UUID) else key
    except (ValueError, ArithmeticError):
        return []
    return [] if isinstance(value, int) and abs(value) >= 2**63 else [value]
