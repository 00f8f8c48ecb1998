"""The rows of one window or baseline, held by DuckDB until a sample of them is taken."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

import pandas as pd
import pyarrow as pa

from shiftmon.columns.sampling import Sampling
from shiftmon.schema.levels import usual_spellings
from shiftmon.schema.names import PANDAS_INDEX, find_column, fold, match_column
from shiftmon.schema.times import instant
from shiftmon.sources.counts import Counting, WindowCounts
from shiftmon.sources.fragments import TWIN, Fragment, Span
from shiftmon.sources.frames import to_frame
from shiftmon.sources.roles import Limits, Roles
from shiftmon.sources.sampling import draw
from shiftmon.sources.sql import OWN, TIME, Columns, Engine, columns_of, key_of, literals, name

_MISSING_SEGMENT = "(missing)"
_MOST_SEGMENTS = 10_000


class WindowRows:
    """`query` has TIME in place of the time column. It reads `fragments`, and perhaps labels."""

    def __init__(
        self,
        engine: Engine,
        query: str,
        fragments: Sequence[Fragment],
        roles: Roles,
        limits: Limits,
        classes: Collection[str] = (),
    ) -> None:
        self._engine, self._query, self._roles, self._limits = engine, query, roles, limits
        self._all = columns_of(engine, query)
        self._folders = roles.calendar_folders(key for fragment in fragments for key in fragment.folders)
        self._categories = {column for fragment in fragments for column in fragment.categories}
        self._counting = Counting(engine, query, _content_of(self._all, self._folders), roles, classes)
        self._keys: dict[str, dict[str, int]] = {}

    @cached_property
    def counts(self) -> WindowCounts:
        return self._counting.whole()

    def features_hash(self) -> str:
        """The content hash of all but the label."""
        return self._counting.without_label().whole().content_hash

    def counts_by_span(self, spans: Sequence[Span]) -> list[WindowCounts]:
        return self._counting.by_span(spans)

    @cached_property
    def last_time(self) -> datetime | None:
        last = self._engine.execute(f"SELECT max({TIME}) FROM ({self._query})").fetchall()[0][0]
        return None if last is None else instant(last)

    def segments(self, known: Iterable[str] = ()) -> dict[str, int]:
        """The number of rows in each segment, named `column=value`, largest first.

        Levels that fold alike are one segment. It has the name that `known` gives it, or its usual spelling.
        """
        names = {self._parsed(segment): segment for segment in sorted(known, reverse=True)}
        counts = Counter[str]()
        for column in self._limits.segments if len(self._all) > 1 else ():
            rows = self._rows_by_key(column)
            for key, usual in usual_spellings(rows).items():
                counts[names.get((column, fold(key)), f"{column}={usual}")] += rows[key]
        return dict(counts.most_common())

    def segment_column(self, segment: str) -> str | None:
        """The column as `segments` names it, or None for a segment of other settings."""
        return max((c for c in self._limits.segments if segment.startswith(f"{c}=")), key=len, default=None)

    def take(
        self,
        segment: str | None = None,
        ranges: Mapping[str, Sequence[float]] | None = None,
        categories: Sequence[str] = (),
    ) -> tuple[pd.DataFrame, Sampling | None]:
        """All rows, or beyond `max_rows` a sample. `ranges` and `categories` are the baseline's.

        Where there is no label, however that is spelt, the label is null.
        """
        ranges = ranges or {}
        wanted = {fold(column) for column in (*ranges, *categories)}
        columns = _content_of(self._all, [column for column in self._folders if fold(column) not in wanted])
        selected = ", ".join(map(self._selected, columns))
        query = f"SELECT {selected} FROM ({self._query}) WHERE {self._inside(segment)}"
        counting = replace(self._counting, query=query, columns=columns)
        rows, labelled, label = counting.rows_and_labels()
        size = self._limits.sample_size(len(columns))
        if rows <= size:
            return self._frame(self._engine.sql(query).to_arrow_table()), None
        table, weights = draw(self._engine, query, counting.row_hash(), label, size, self._limits.seed)
        return self._frame(table), Sampling(weights, rows, labelled, counting.by_column(ranges, categories))

    def _selected(self, column: str) -> str:
        if self._all[column] != "VARCHAR" or column != match_column(self._roles.label, self._all):
            return name(column)
        key = key_of(name(column), "VARCHAR")
        return f"CASE WHEN {key} NOT IN {literals(self._no_labels)} THEN {name(column)} END AS {name(column)}"

    @cached_property
    def _no_labels(self) -> set[str]:
        return self._counting.no_labels()

    def _parsed(self, segment: str) -> tuple[str | None, str]:
        column = self.segment_column(segment)
        return column, fold(segment.removeprefix(f"{column}="))

    def _segment_key(self, column: str) -> str:
        found = find_column(column, [c for c in self._all if not c.startswith(OWN)], "segments")
        return f"coalesce({key_of(name(found), self._all[found])}, '{_MISSING_SEGMENT}')"

    def _rows_by_key(self, column: str) -> dict[str, int]:
        if column not in self._keys:
            query = f"SELECT {self._segment_key(column)}, count(*) FROM ({self._query}) GROUP BY 1"
            found = self._engine.execute(f"{query} ORDER BY 2 DESC, 1 LIMIT {_MOST_SEGMENTS}").fetchall()
            self._keys[column] = dict(found)
        return self._keys[column]

    def _inside(self, segment: str | None) -> str:
        if segment is None or len(self._all) == 1:
            return "true"
        column, level = self._parsed(segment)
        if column is None:
            return "false"
        keys = {key for key in self._rows_by_key(column) if fold(key) == level}
        # As it is named too, since a small segment may lie beyond the keys that were listed.
        return f"{self._segment_key(column)} IN {literals({*keys, segment[len(column) + 1 :]})}"

    def _frame(self, table: pa.Table) -> pd.DataFrame:
        times = table[TIME.strip('"')].cast(pa.timestamp("us", "UTC"))
        table = table.drop_columns([TIME.strip('"')])
        table = table.rename_columns([column.partition(TWIN)[0] for column in table.column_names])
        if self._roles.time:
            table = table.add_column(0, self._roles.time, times)
        return to_frame(table, self._categories)


def _content_of(columns: Columns, without: Sequence[str]) -> Columns:
    return {c: kind for c, kind in columns.items() if c not in without and not c.startswith(PANDAS_INDEX)}
