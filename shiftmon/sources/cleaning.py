"""One piece of a source, as it was decoded, becomes a table with plain names, types and times."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.columns.table import MAX_COLUMNS
from shiftmon.config import Reading
from shiftmon.errors import ConfigError, DataError
from shiftmon.schema.names import find_column, fold, match_column
from shiftmon.sources.clock import Clock
from shiftmon.sources.decoding import column_of
from shiftmon.sources.roles import Roles, present
from shiftmon.sources.spelling import typed, without_blanks

PANDAS_INDEX = "__index_level_"


class Cleaner:
    """Cleans the pieces of one file or query. `textual` is for CSV, where every value arrives as text."""

    def __init__(self, reading: Reading, roles: Roles, clock: Clock, *, textual: bool = False) -> None:
        self._reading, self._roles, self._clock, self._textual = reading, roles, clock, textual
        self._codes = {fold(name) for name in present(roles.id, *roles.codes)}
        self._unused = {fold(name) for name in roles.unused}
        self._named = {fold(name) for name in present(roles.label, *roles.named)} if roles.named else None

    def clean(self, table: pa.Table, partition: Mapping[str, str] | None = None) -> pa.Table:
        roles = self._roles
        columns = _named_columns(table)
        check_columns([*columns, *(key for key in partition or () if not match_column(key, columns))], roles)
        if roles.narrow:
            columns = {name: columns[name] for key in roles.keys if (name := match_column(key, columns))}
        columns = {name: self._values(name, column) for name, column in columns.items()}
        filled = _filled_rows(list(columns.values()), len(table))
        for key, value in (partition or {}).items():
            if not match_column(key, columns):
                columns[key] = pa.repeat(self.partition_value(key, value), len(table))
        spellings = {match_column(key, columns): key for key in roles.keys}
        table = pa.table({spellings.get(name, name): column for name, column in columns.items()})
        return self._with_instants(table if filled is None else table.filter(filled))

    def partition_value(self, key: str, text: str) -> pa.Scalar:
        padded = text.isdecimal() and fold(key) not in self._codes  # as in month=03
        return self._from_text(key, pa.chunked_array([[str(int(text)) if padded else text]]))[0]

    def _values(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if self._textual:
            return self._without_codes(self._from_text(name, column))
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_nested(column.type):
            column = pa.chunked_array([column_of([v if v is None else str(v) for v in column.to_pylist()])])
        return self._without_codes(column)

    def _from_text(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        key = fold(name)
        text = without_blanks(column, self._reading, is_code=key in self._codes)
        if match_column(self._roles.time, [name]):
            return text
        if match_column(self._roles.id, [name]):
            whole = typed(text, name, Reading(), strict=False)
            return whole if pa.types.is_integer(whole.type) else text
        used = key not in self._unused and (self._named is None or key in self._named)
        return typed(text, name, self._reading, strict=used and key not in self._codes)

    def _without_codes(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Null where a value is one of the `missing` codes."""
        for code in self._reading.missing:
            # A code that does not fit the column's type cannot be in it.
            with suppress(pa.ArrowException, ValueError):
                numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
                value = pa.scalar(float(code.replace(",", ".")) if numeric else code).cast(column.type)
                column = pc.if_else(pc.equal(column, value), None, column)
        return column

    def _with_instants(self, table: pa.Table) -> pa.Table:
        time = self._roles.time
        if time is None or time not in table.column_names:
            return table
        hours = None
        if self._reading.time_of_day and not self._roles.narrow:
            clock = find_column(self._reading.time_of_day, table.column_names, "time_of_day")
            hours = self._clock.hours(table[clock])
            table = table.set_column(table.column_names.index(clock), clock, hours)
        instants = self._clock.instants(table[time], hours)
        return table.set_column(table.column_names.index(time), time, pa.array(instants))


def check_columns(columns: Sequence[str], roles: Roles) -> None:
    for setting, name in roles.required:
        try:
            find_column(name, columns, setting)
        except ConfigError as error:
            raise DataError(str(error)) from None


def _named_columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Structs become one column a field. An index that pandas saved is dropped, and so is padding."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    if table.num_columns > MAX_COLUMNS:
        raise DataError(f"it has {table.num_columns:,} columns, and the limit is {MAX_COLUMNS:,}; keep fewer")
    columns = []
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if name.strip() and not name.startswith(PANDAS_INDEX):
            columns.append((name.strip(), column))
        elif place and not name.strip() and any(str(v or "").strip() for v in column.unique().to_pylist()):
            raise DataError(f"column {place + 1} has values but no name; name it, or set `skip_rows`")
    for name, count in Counter(name for name, _ in columns).items():
        if count > 1:
            raise DataError(f"{count} columns are named {name!r}; give each its own name")
    return dict(columns)


def _filled_rows(columns: Sequence[pa.ChunkedArray], rows: int) -> pa.ChunkedArray | None:
    """Which rows hold any value, or None where all do."""
    if not rows or not columns or any(column.null_count == 0 for column in columns):
        return None
    filled = pc.is_valid(columns[0])
    for column in columns[1:]:
        filled = pc.or_(filled, pc.is_valid(column))
    return filled
