"""The rows of one window or baseline, held by DuckDB until a sample of them is taken."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property

import pandas as pd
import pyarrow as pa

from shiftmon.columns.sampling import Sampling
from shiftmon.schema.names import find_column, fold, match_column
from shiftmon.schema.times import instant
from shiftmon.sources.cleaning import PANDAS_INDEX
from shiftmon.sources.digest import WindowCounts, labelled, tally
from shiftmon.sources.engine import OWN, TIME, Columns, Engine, columns_of, key_of, literal, name
from shiftmon.sources.parts import TWIN
from shiftmon.sources.roles import Limits, Roles, sample_size
from shiftmon.sources.sampling import count_columns, draw

NO_VALUE = "(missing)"
_MOST_SEGMENTS = 10_000


class Rows:
    """`query` has TIME in place of the time column. `folders` are the columns that only order the files."""

    def __init__(
        self, engine: Engine, query: str, roles: Roles, limits: Limits, folders: Sequence[str] = ()
    ) -> None:
        self._engine, self._query, self._roles, self._limits = engine, query, roles, limits
        self._all = columns_of(engine, query)
        self._folders = folders
        self._content = content_of(self._all, folders)
        self._label = match_column(roles.label, self._all)

    @cached_property
    def tally(self) -> WindowCounts:
        return tally(self._engine, self._query, self._content, self._label)

    @cached_property
    def last_time(self) -> datetime | None:
        last = self._engine.execute(f"SELECT max({TIME}) FROM ({self._query})").fetchall()[0][0]
        return None if last is None else instant(last)

    def segments(self) -> dict[str, int]:
        """The number of rows in each segment, named `column=value`, largest first."""
        counts: dict[str, int] = {}
        for column in self._limits.segments if len(self._all) > 1 else ():
            query = f"SELECT {self._segment_key(column)}, count(*) FROM ({self._query}) GROUP BY 1"
            found = self._engine.execute(f"{query} ORDER BY 2 DESC, 1 LIMIT {_MOST_SEGMENTS}").fetchall()
            counts |= {f"{column}={value}": rows for value, rows in found}
        return dict(sorted(counts.items(), key=lambda item: -item[1]))

    def take(
        self,
        segment: str | None = None,
        ranges: Mapping[str, Sequence[float]] | None = None,
        categories: Sequence[str] = (),
    ) -> tuple[pd.DataFrame, Sampling | None]:
        """All rows, or beyond `max_rows` a sample. `ranges` and `categories` are the baseline's."""
        ranges = ranges or {}
        wanted = {fold(column) for column in (*ranges, *categories)}
        unwanted = [column for column in self._folders if fold(column) not in wanted]
        columns = content_of(self._all, unwanted)
        query = f"SELECT {', '.join(map(name, columns))} FROM ({self._query}) WHERE {self._inside(segment)}"
        counts = f"SELECT count(*), {labelled(columns, self._label)} FROM ({query})"
        rows, with_label = self._engine.execute(counts).fetchall()[0]
        size = sample_size(self._limits.max_rows, len(columns))
        if rows <= size:
            return self._frame(self._engine.sql(query).to_arrow_table()), None
        table, weights = draw(self._engine, query, columns, self._label, size, self._limits.seed)
        quality = count_columns(self._engine, query, columns, ranges, categories)
        return self._frame(table), Sampling(weights, rows, with_label, quality)

    def _segment_key(self, column: str) -> str:
        found = find_column(column, [c for c in self._all if not c.startswith(OWN)], "segments")
        return f"coalesce({key_of(name(found), self._all[found])}, '{NO_VALUE}')"

    def _inside(self, segment: str | None) -> str:
        if segment is None or len(self._all) == 1:
            return "true"
        column = max((c for c in self._limits.segments if segment.startswith(f"{c}=")), key=len)
        return f"{self._segment_key(column)} = {literal(segment[len(column) + 1 :])}"

    def _frame(self, table: pa.Table) -> pd.DataFrame:
        times = table[TIME.strip('"')].cast(pa.timestamp("us", "UTC"))
        table = table.drop_columns([TIME.strip('"')])
        table = table.rename_columns([column.partition(TWIN)[0] for column in table.column_names])
        if self._roles.time:
            table = table.add_column(0, self._roles.time, times)
        return table.to_pandas(date_as_object=False, split_blocks=True)


def content_of(columns: Columns, without: Sequence[str]) -> Columns:
    return {c: kind for c, kind in columns.items() if c not in without and not c.startswith(PANDAS_INDEX)}
