"""One piece of a source, as it was decoded, becomes a table with plain names, types and times."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.config import Reading
from shiftmon.errors import ConfigError, DataError
from shiftmon.schema.missing import missing_words, without_codes
from shiftmon.schema.names import PANDAS_INDEX, find_column, match_column
from shiftmon.schema.numbers import infer_type
from shiftmon.schema.records import check_width, computable, struct_fields
from shiftmon.schema.times import parse_times, time_of_day
from shiftmon.sources.formats import Formats, Hints
from shiftmon.sources.roles import Roles

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass
class Cleaner:
    """Cleans the pieces of one file or query. `hints` are the formats that the source's other files show."""

    reading: Reading
    roles: Roles
    hints: Hints = field(default_factory=dict)
    formats: Formats = field(default_factory=Formats)

    def clean(self, table: pa.Table, partition: Mapping[str, str], *, typed: bool) -> pa.Table:
        """`typed` is false for a format in which numbers are text too."""
        roles, columns = self.roles, _named_columns(table)
        partition = {key: text for key, text in partition.items() if not match_column(key, columns)}
        check_columns([*columns, *partition], roles)
        if roles.labels_only:
            columns = {name: columns[name] for key in roles.keys if (name := match_column(key, columns))}
        spellings = {match_column(key, [*columns, *partition]): key for key in roles.keys}
        columns = {spellings.get(name, name): column for name, column in columns.items()}
        columns = {name: self._values(name, column, typed) for name, column in columns.items()}
        for key, text in partition.items():
            name = spellings.get(key, key)
            columns[name] = pa.chunked_array([pa.repeat(self.partition_value(name, text), len(table))])
        if roles.time in columns:
            hours = None
            if self.reading.time_of_day and not roles.labels_only:
                clock = find_column(self.reading.time_of_day, columns, "time_of_day")
                hours = columns[clock] = _hours(clock, columns[clock])
            columns[roles.time] = pa.array(self.instants(columns[roles.time], hours))
        return pa.table(columns)

    def partition_value(self, key: str, text: str) -> pa.Scalar:
        padded = text.isdecimal() and not self.roles.is_code(key)  # as in month=03
        return self._values(key, pa.chunked_array([[str(int(text)) if padded else text]]), typed=False)[0]

    def instants(self, times: pa.ChunkedArray, hours: pa.ChunkedArray | None = None) -> pd.Series:
        """With `hours`, only the date of `times` counts."""
        name, zone = str(self.roles.time), self.reading.timezone
        if pa.types.is_nested(times.type):
            raise DataError(f"the time column {name!r} holds lists; name another")
        values = _plain(times).to_pandas(date_as_object=False)
        instants = self.formats.instants(name, values, self.reading, self.hints, steps=self.roles.steps)
        if hours is None:
            return instants
        days = instants.dt.tz_convert(zone).dt.tz_localize(None).dt.normalize()
        local = days + pd.to_timedelta((hours.to_pandas().fillna(0) * 3600).round(), "s")
        return parse_times(local, column=name, timezone=zone)

    def _values(self, name: str, column: pa.ChunkedArray, typed: bool) -> pa.ChunkedArray:
        values = without_codes(_plain(column), self.reading.missing)
        if is_text(values.type) and (not typed or self.reading.decimal or self.reading.thousands):
            values = self._from_text(name, values)
        is_category = pa.types.is_dictionary(column.type) and values.null_count < len(values)
        return values.dictionary_encode() if is_category else values

    def _from_text(self, name: str, text: pa.ChunkedArray) -> pa.ChunkedArray:
        is_code, text = self.roles.is_code(name), pc.utf8_trim_whitespace(text)
        missing = pc.is_in(text, pa.array([None, *missing_words(is_code=is_code)], text.type))
        if pc.all(missing, min_count=0).as_py():  # it must not turn the numbers of other files into text
            return pa.chunked_array([pa.nulls(len(text))])
        if pc.any(missing).as_py():
            text = pc.if_else(missing, None, text)
        if name == self.roles.time:
            return text
        if not is_code:
            return self.formats.typed(name, text, self.reading, self.hints, used=self.roles.is_used(name))
        # A code is a number only where that loses nothing of it.
        fraction = rf"({re.escape(self.reading.decimal or '.')}\d+)?|(?i:true|false)"
        plain = pc.match_substring_regex(text, rf"^(-?\d+{fraction * (name != self.roles.id)})$")
        return infer_type(text, self.reading, column=name).values if pc.all(plain).as_py() else text


def check_columns(columns: Sequence[str], roles: Roles) -> None:
    for setting, name in roles.required:
        try:
            find_column(name, columns, setting)
        except ConfigError as error:
            raise DataError(str(error)) from None


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """In a type that Arrow's functions, Parquet and DuckDB all keep. Durations are in seconds."""
    column = computable(column)
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type))
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_duration(kind):
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), _PER_SECOND[kind.unit])
    return column


def _hours(name: str, clocks: pa.ChunkedArray) -> pa.ChunkedArray:
    """Hours since midnight. As a number the column stays a feature, which it often should."""
    texts = _plain(clocks).cast(pa.string())
    distinct, hours = pc.unique(texts).drop_null(), []
    for clock in distinct.to_pylist():
        if (elapsed := time_of_day(clock)) is None and clock.strip() not in missing_words(is_code=False):
            raise DataError(
                f"column {name!r} holds {clock[:40]!r}; "
                "`time_of_day` takes an hour from 0 to 24, or a time such as 18:30 or 6:30 PM"
            )
        hours.append(None if elapsed is None else elapsed / timedelta(hours=1))
    return pa.chunked_array([pa.array(hours, pa.float64())]).take(pc.index_in(texts, distinct))


def _named_columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Structs become one column a field. An index that pandas saved is dropped, and so is padding."""
    columns: list[tuple[str, pa.ChunkedArray]] = []
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if name.strip() and not name.startswith(PANDAS_INDEX):
            columns += struct_fields(name.strip(), column)
        elif place and not name.strip() and any(str(v or "").strip() for v in column.to_pylist()):
            raise DataError(f"column {place + 1} has values but no name; name it, or set `skip_rows`")
    check_width(len(columns), "it")
    for name, count in Counter(name for name, _ in columns).items():
        if count > 1:
            raise DataError(f"{count} columns are named {name!r}; give each its own name")
    return dict(columns)
