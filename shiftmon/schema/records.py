"""Records, and Python's values, become flat Arrow columns. A field is a column such as `features.age`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftmon.errors import DataError
from shiftmon.schema.limits import MAX_COLUMNS

Named = Iterator[tuple[str, Any]]


def python_columns(name: str, values: Sequence[Any]) -> Named:
    """One column, or one for each field where most values are records. An odd value spoils no other."""
    records = sum(isinstance(value, dict) for value in values)
    if not records or 2 * records < sum(not _is_null(value) for value in values):
        yield name, python_column(values)
        return
    rows = [value if isinstance(value, dict) else {} for value in values]
    fields = dict.fromkeys(field for row in rows for field in row)
    check_width(len(fields), f"the record {name!r}")
    for field in fields:
        yield from python_columns(f"{name}.{field}", [row.get(field) for row in rows])


def python_column(values: Sequence[Any]) -> pa.Array:
    """One Arrow type, or text where the values have none in common. Among lists, other values are null."""
    try:
        column = pa.array(values, from_pandas=True)
        # After a date, Arrow would cut the clock off each time.
        if pa.types.is_date(column.type) and any(isinstance(value, datetime) for value in values):
            return pa.array(list(map(pd.Timestamp, values)), from_pandas=True)
        return column
    except (pa.ArrowException, OverflowError, TypeError):
        present = [value for value in values if not _is_null(value)]
    if len(present) / 2 <= sum(map(_is_list, present)) < len(present):
        return python_column([value if _is_list(value) else None for value in values])
    if all(map(_is_list, present)):
        texts = [None if _is_null(row) else [_text(value) for value in row] for row in values]
        return pa.array(texts, pa.list_(pa.string()))
    return pa.array(map(_text, values), pa.string())


def struct_fields(name: str, column: pa.ChunkedArray) -> Named:
    """The column itself, or its fields where it is a struct."""
    if not pa.types.is_struct(column.type):
        yield name, column
        return
    for field, values in zip(column.type, column.flatten(), strict=True):
        yield from struct_fields(f"{name}.{field.name}", values)


def computable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow's functions take neither the string views that Polars gives nor float16."""
    kind = column.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    wider = {pa.string_view(): pa.large_string(), pa.float16(): pa.float32()}
    return next((column.cast(new) for old, new in wider.items() if kind == old), column)


def check_width(columns: int, subject: str) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"{subject} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}; keep fewer")


def _is_null(value: Any) -> bool:
    return value is None or (not _is_list(value) and pd.isna(value) is True)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _text(value: Any) -> str | None:
    return None if _is_null(value) else str(value)
