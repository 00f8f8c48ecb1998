"""A column's values as numbers or as levels, whatever their dtype."""

from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftmon.errors import DataError
from shiftmon.schema.levels import level_key
from shiftmon.shift.sample import Array

Holds = Literal["numbers", "dates", "levels", "nested"]

MAX_LEVELS = 1_000_000
NO_VALUE = frozenset({"na", "n/a", "#n/a", "nan", "null", "<na>"})
"""Text that stands for a missing number or label. In a categorical feature it is a level like any other."""

_WORDS = {"true": 1.0, "false": 0.0, "none": np.nan} | dict.fromkeys(NO_VALUE, np.nan)
_INFERRED: dict[str, Holds] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"), "numbers"),
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), "dates"),
}


def holds(values: pd.Series) -> Holds:
    """What the values are. For a categorical dtype, what its categories are."""
    if values.dtype.kind in "biufm":
        return "numbers"
    if isinstance(values.dtype, pd.CategoricalDtype):
        return holds(values.dtype.categories.to_series())
    if isinstance(values.dtype, pd.ArrowDtype) and pa.types.is_nested(values.dtype.pyarrow_dtype):
        return "nested"
    inferred = "date" if values.dtype.kind == "M" else pd.api.types.infer_dtype(values)
    if inferred.startswith("mixed") and not all(map(pd.api.types.is_hashable, values)):
        return "nested"
    return _INFERRED.get(inferred, "levels")


def numbers(values: pd.Series) -> Array:
    """A column that holds numbers as an array, without a copy where it can be. Durations are in seconds."""
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return values.to_numpy()
    if isinstance(values.dtype, pd.CategoricalDtype):
        return np.append(numbers(values.dtype.categories.to_series()), np.nan)[values.cat.codes.to_numpy()]
    return values.to_numpy(dtype=float, na_value=np.nan)


def numbers_in(values: pd.Series, what: str, fix: str) -> tuple[Array, bool]:
    """The numbers of a column that must hold them, and whether they came as text."""
    held = holds(values)
    if held == "numbers":
        return numbers(values), False
    if held == "nested":
        raise DataError(f"{what} should hold numbers, but holds lists or records. {fix}")
    levels = Levels(values)
    parsed, unread = levels.as_numbers()
    if unread:
        raise DataError(f"{what} should hold numbers, but holds text such as {min(unread)[:40]!r}. {fix}")
    return levels.spread(parsed), bool((parsed == parsed).any())


class Levels:
    """Each row as the position of its value among the distinct ones, or -1 where it is null."""

    def __init__(self, values: pd.Series) -> None:
        self.name = values.name
        try:
            self.codes, self.distinct = pd.factorize(values)
        except (TypeError, pa.ArrowException):
            raise DataError(f"Column {self.name!r} holds lists or records. Give it plain values.") from None

    @cached_property
    def keys(self) -> list[str | None]:
        """For each distinct value. Several may share a key, and a blank one has none."""
        if len(self.distinct) > MAX_LEVELS:
            raise DataError(
                f"Column {self.name!r} has {len(self.distinct):,} levels, and the limit is {MAX_LEVELS:,}. "
                "List it in `exclude`."
            )
        return [level_key(value) for value in self.distinct.tolist()]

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

    def as_numbers(self) -> tuple[Array, list[str]]:
        """The number that each distinct value spells, and the keys that spell none."""
        keys = self.keys
        parsed = np.array(pd.to_numeric(np.array(keys, dtype=object), errors="coerce"), dtype=float)
        unread = []
        for position in np.flatnonzero(np.isnan(parsed)):
            word = (keys[position] or "nan").casefold()
            parsed[position] = _WORDS.get(word, np.nan)
            if word not in _WORDS:
                unread.append(str(keys[position]))
        return parsed, unread
