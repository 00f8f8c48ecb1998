"""A pandas, Polars or Arrow table, read one column at a time so that it is never copied whole."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd
import pyarrow as pa

from shiftmon.columns.values import arrow_of
from shiftmon.errors import DataError
from shiftmon.schema.missing import without_codes
from shiftmon.schema.names import PANDAS_INDEX, match_column
from shiftmon.schema.records import Named, check_width, computable, python_columns, struct_fields

MOST_SPARSE_KEYS = 100
"""A map with more keys, each on few rows, is keyed by data and not by the names of fields."""


class Table:
    """The fields of records and maps are columns, and the `missing` codes are nulls."""

    def __init__(self, frame: Any, side: str, missing: Collection[str] = ()) -> None:
        self.side, self._missing = side, missing
        if isinstance(frame, pd.DataFrame):
            columns = frame.items()
        else:
            frame = _as_arrow(frame, side)
            columns = zip(frame.column_names, frame.columns, strict=True)
        self.rows, width = frame.shape
        check_width(width, f"The {side}")
        outer = [(str(name), column) for name, column in columns if not str(name).startswith(PANDAS_INDEX)]
        flat = [field for name, column in outer for field in _fields(name, column)]
        check_width(len(flat), f"The {side}")
        self._columns = dict(flat)
        self._records = {name for name, _ in outer} - self._columns.keys()
        self._repeated = {name for name, n in Counter(name for name, _ in flat).items() if n > 1}
        self.names = list(self._columns)

    def __getitem__(self, name: str) -> pd.Series:
        if name in self._repeated:
            raise DataError(
                f"The {self.side} has several columns named {name!r}. Rename or drop all but one."
            )
        column = self._columns[name]
        if self._missing:
            arrow = computable(arrow_of(column) if isinstance(column, pd.Series) else column)
            if (nulled := without_codes(arrow, self._missing)) is not arrow:
                column = nulled
        values = column if isinstance(column, pd.Series) else _as_series(column)
        return values if values.name == name else pd.Series(values, name=name, copy=False)

    def match(self, wanted: Iterable[str], others: Iterable[str]) -> dict[str, str]:
        """This table's name for each wanted column that it has. It takes none of `others` for one."""
        found = {name: name for name in wanted if name in self._columns}
        free = dict.fromkeys(self._columns.keys() - {*found, *others})
        for name in wanted:
            if name not in found and (own := match_column(name, free, "the baseline")) is not None:
                found[name] = own
                del free[own]
        return found

    def has_record_of(self, field: str) -> bool:
        """A key that no row of a record has is missing on every row, and is no column that was dropped."""
        records = (field[:end] for end, letter in enumerate(field) if letter == ".")
        return any(
            record in self._records or (record in self._columns and not any(map(_is_filled, self[record])))
            for record in records
        )


def _fields(name: str, column: pd.Series | pa.ChunkedArray) -> Named:
    if isinstance(column, pd.Series) and isinstance(column.dtype, pd.ArrowDtype):
        column = arrow_of(column)
    if isinstance(column, pd.Series):
        values = column.to_numpy() if column.dtype == object else ()
        first = next((value for value in values if _is_filled(value)), None)
        pairs = isinstance(first, list) and isinstance(first[0], tuple) and len(first[0]) == 2
        yield from _keys(name, column, values) if pairs or isinstance(first, dict) else [(name, column)]
        return
    for field, values in struct_fields(name, column):
        yield from (
            _keys(field, values, values.to_pylist()) if pa.types.is_map(values.type) else [(field, values)]
        )


def _is_filled(value: Any) -> bool:
    return bool(len(value)) if hasattr(value, "__len__") else not pd.isna(value)


def _keys(name: str, column: Any, values: Iterable[Any]) -> Named:
    """Arrow gives a map as a list of pairs."""
    records = [dict(value) if isinstance(value, list) else value for value in values]
    keys = Counter(key for record in records if isinstance(record, dict) for key in record)
    if len(keys) > MOST_SPARSE_KEYS and keys.total() < 0.1 * len(keys) * len(records):
        yield name, column
    else:
        yield from ((field, pa.chunked_array([array])) for field, array in python_columns(name, records))


def _as_arrow(frame: Any, side: str) -> pa.Table:
    if isinstance(frame, pa.Table):
        return frame
    if hasattr(frame, "__arrow_c_stream__") and len(getattr(frame, "shape", ())) != 1:
        return pa.table(frame)
    raise DataError(f"The {side} must be a pandas, Polars or Arrow table, not {type(frame).__name__}.")


def _as_series(column: pa.ChunkedArray) -> pd.Series:
    column = computable(column)
    # Integers with nulls would otherwise become floats, which cannot hold a 64-bit id.
    stays = pa.types.is_nested(column.type) or (pa.types.is_integer(column.type) and column.null_count)
    return column.to_pandas(types_mapper=pd.ArrowDtype if stays else None)
