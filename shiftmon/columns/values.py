"""A column's values as numbers, levels or vectors, whatever their dtype."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.errors import DataError
from shiftmon.schema.arrays import Array
from shiftmon.schema.levels import level_key
from shiftmon.schema.limits import MAX_LEVELS
from shiftmon.schema.numbers import read_numbers
from shiftmon.schema.options import Spelling
from shiftmon.schema.records import python_column

Content = Literal["numbers", "dates", "text", "nested"]

_INFERRED: dict[str, Content] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"), "numbers"),
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), "dates"),
}


def content_of(values: pd.Series) -> Content:
    """What the values are. For a categorical dtype, what its categories are."""
    if values.dtype.kind in "biufm":
        return "numbers"
    if isinstance(values.dtype, pd.CategoricalDtype):
        return content_of(values.dtype.categories.to_series())
    if isinstance(values.dtype, pd.ArrowDtype) and pa.types.is_nested(values.dtype.pyarrow_dtype):
        return "nested"
    inferred = "date" if values.dtype.kind == "M" else pd.api.types.infer_dtype(values)
    if inferred.startswith("mixed") and not all(map(pd.api.types.is_hashable, values)):
        return "nested"
    return _INFERRED.get(inferred, "text")


class ColumnNumbers(NamedTuple):
    values: Array
    """NaN where a value is missing, or is no number."""
    unread: tuple[str, ...] = ()
    """The distinct texts that are no numbers."""
    decimal: str | None = None
    needless_text: bool = False
    """They came as text, though no placeholder forced them to."""

    def checked(self, subject: str, fix: str = "Mend the data at its source.") -> "ColumnNumbers":
        if self.unread:
            example = min(self.unread)[:40]
            raise DataError(f"{subject} should hold numbers, but holds text such as {example!r}. {fix}")
        return self


def numbers_of(values: pd.Series, spelling: Spelling, decimal: str | None = None) -> ColumnNumbers:
    """Without a copy where it can be. `decimal` is the baseline's mark. Durations are in seconds."""
    content = content_of(values)
    if content == "nested":
        raise DataError(f"Column {values.name!r} should hold numbers, but holds lists or records.")
    if content == "numbers":
        return ColumnNumbers(_typed_numbers(values))
    text = text_of(values)
    read = read_numbers(text, spelling, column=str(values.name), hint=decimal)
    return ColumnNumbers(
        read.values.to_numpy(),
        tuple(pc.unique(read.unread).to_pylist()),
        read.decimal,
        read.values.null_count == text.null_count < len(text),
    )


def since_1970(instants: pd.Series, unit: Literal["s", "D"]) -> Array:
    return (instants.dt.tz_localize(None).to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, unit)


def arrow_of(values: pd.Series) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    column = python_column(values.to_numpy()) if values.dtype == object else pa.array(values)
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def text_of(values: pd.Series) -> pa.ChunkedArray:
    try:
        return arrow_of(values).cast(pa.large_string())
    except pa.ArrowException:  # bytes that are no text, and types that Arrow does not write
        return pa.chunked_array([list(map(level_key, values))], pa.large_string())


def vectors_of(values: pd.Series, width: int | None = None) -> Array | None:
    """Lists of numbers as width × rows. None unless nearly all lists are numbers, and are of one length.

    A list of another length is missing. With the baseline's `width`, one list of that length is enough.
    """
    lists = _as_lists(values)
    if lists is None:
        return None
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    counts = np.bincount(lengths, minlength=(width or 0) + 2)
    usual = width or int(counts[1:].argmax()) + 1
    if counts[usual] < (min(counts[1:].sum(), 1) if width else max(0.95 * counts[1:].sum(), 1)):
        return None
    items = pc.list_flatten(lists.filter(lengths == usual))
    if pa.types.is_nested(items.type):
        return None
    numbers = numbers_of(items.to_pandas().rename(values.name), Spelling(decimal="."))
    if numbers.unread:
        return None
    matrix = np.full((usual, len(values)), np.nan, np.result_type(numbers.values, np.float32))
    matrix[:, lengths == usual] = numbers.values.reshape(-1, usual).T
    return matrix


class Levels:
    """Each row as the position of its value among the distinct ones, or -1 where it is null."""

    def __init__(self, values: pd.Series, *, is_code: bool = True) -> None:
        self.name, self.is_code = values.name, is_code
        try:
            self.codes, self.distinct = pd.factorize(values)
        except (TypeError, pa.ArrowException):
            raise DataError(f"Column {self.name!r} holds lists or records. Give it plain values.") from None

    @cached_property
    def keys(self) -> list[str | None]:
        """For each distinct value. Several may share a key, and a missing one has none."""
        if len(self.distinct) > MAX_LEVELS:
            raise DataError(
                f"Column {self.name!r} has {len(self.distinct):,} levels, and the limit is {MAX_LEVELS:,}. "
                "List it in `exclude`."
            )
        return [level_key(value, is_code=self.is_code) for value in self.distinct.tolist()]

    def totals(self, weights: Array | None = None) -> dict[str, float]:
        """Rows, or their weight, for each key."""
        sums = np.bincount(self.codes + 1, weights, minlength=len(self.distinct) + 1)[1:]
        totals: dict[str, float] = {}
        for key, total in zip(self.keys, sums.tolist(), strict=True):
            if key is not None:
                totals[key] = totals.get(key, 0) + total
        return totals

    def spread(self, per_value: Array | list[float], dtype: type = float) -> Array:
        """One number for each distinct value becomes one for each row, and NaN where it is null."""
        return np.append(per_value, np.nan).astype(dtype).take(self.codes)


def _typed_numbers(values: pd.Series) -> Array:
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return values.to_numpy()
    if isinstance(values.dtype, pd.CategoricalDtype):
        categories = _typed_numbers(values.dtype.categories.to_series())
        return np.append(categories, np.nan)[values.cat.codes.to_numpy()]
    return values.to_numpy(dtype=float, na_value=np.nan)


def _as_lists(values: pd.Series) -> pa.ChunkedArray | None:
    if content_of(values) != "nested":
        text = text_of(values)
        inside = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"[\[\],]", " "))
        is_list = pc.and_(pc.match_substring_regex(text, r"^\s*\["), pc.not_equal(inside, ""))
        return pc.utf8_split_whitespace(pc.if_else(is_list, inside, None))
    lists = arrow_of(values)
    kinds = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return lists if any(is_kind(lists.type) for is_kind in kinds) else None
