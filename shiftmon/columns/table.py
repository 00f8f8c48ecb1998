"""A pandas, Polars or Arrow table, read one column at a time so that it is never copied whole."""

from collections import Counter
from typing import Any

import pandas as pd
import pyarrow as pa

from shiftmon.errors import DataError
from shiftmon.schema.names import fold, listing

MAX_COLUMNS = 10_000
_PANDAS_INDEX = "__index_level_"
"""How Arrow names a pandas index that it keeps as a column."""


class Table:
    def __init__(self, frame: Any, side: str) -> None:
        self.side = side
        if not isinstance(frame, pd.DataFrame):
            frame = _as_arrow(frame, side)
        self.rows, width = frame.shape
        if width > MAX_COLUMNS:
            raise DataError(
                f"The {side} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Pass fewer."
            )
        columns = (
            frame.items()
            if isinstance(frame, pd.DataFrame)
            else zip(frame.column_names, frame.columns, strict=True)
        )
        named = [(str(name), column) for name, column in columns if not str(name).startswith(_PANDAS_INDEX)]
        self._columns = dict(named)
        self._repeated = {name for name, n in Counter(name for name, _ in named).items() if n > 1}
        self.names = list(self._columns)

    def __getitem__(self, name: str) -> pd.Series:
        if name in self._repeated:
            raise DataError(
                f"The {self.side} has several columns named {name!r}. Rename or drop all but one."
            )
        column = self._columns[name]
        return column if isinstance(column, pd.Series) else _as_series(column)

    def match(self, wanted: list[str], others: list[str]) -> dict[str, str]:
        """This table's name for each wanted column that it has, despite case and stray spaces.

        `others` are further names that are spoken for, and so are never taken for a wanted one.
        """
        found = {name: name for name in wanted if name in self._columns}
        taken = {*found, *others}
        for name in (name for name in wanted if name not in found):
            near = [own for own in self.names if own not in taken and fold(own) == fold(name)]
            if len(near) > 1:
                raise DataError(
                    f"The {self.side}'s columns {listing(near)} could each be {name!r}. Keep one."
                )
            if near:
                found[name] = near[0]
                taken.add(near[0])
        return found


def _as_arrow(frame: Any, side: str) -> pa.Table:
    if isinstance(frame, pa.Table):
        return frame
    if hasattr(frame, "__arrow_c_stream__") and len(getattr(frame, "shape", ())) != 1:
        return pa.table(frame)
    raise DataError(f"The {side} must be a pandas, Polars or Arrow table, not {type(frame).__name__}.")


def _as_series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        column = column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    # Integers with nulls would otherwise become floats, which cannot hold a 64-bit id.
    masked = pa.types.is_integer(column.type) and column.null_count
    return column.to_pandas(types_mapper=pd.ArrowDtype if masked else None)
