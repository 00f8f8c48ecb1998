"""A list of numbers of one length, such as an embedding: many numbers wide, and one feature."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.sampling import Side
from shiftmon.columns.stats import ColumnStats, JsonArray
from shiftmon.columns.values import ColumnNumbers, vectors_of
from shiftmon.errors import DataError
from shiftmon.formatting import spelt_number
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import MAX_VECTOR_WIDTH
from shiftmon.shift.findings import Condition

_REACH = 4.0
"""In spans of the baseline's middle 99%. Values stop there, about where a single number's do."""


@dataclass(frozen=True)
class VectorColumn:
    name: str
    centres: JsonArray
    """Each part's median, which is taken off so that float32 keeps the differences."""
    reaches: JsonArray
    mean: NumberColumn
    """Of each row's parts: what the per-column view and the quality notes go by."""
    kind: Literal["vector"] = "vector"

    @property
    def levels(self) -> int:
        return 0

    @property
    def width(self) -> int:
        return len(self.centres)

    @property
    def constant(self) -> bool:
        return self.mean.constant

    @property
    def bins(self) -> tuple[str, ...]:
        return self.mean.bins

    @property
    def baseline(self) -> ColumnStats:
        return self.mean.baseline

    @staticmethod
    def fit(name: str, matrix: Array, side: Side) -> tuple["VectorColumn", Array]:
        if len(matrix) > MAX_VECTOR_WIDTH:
            raise DataError(
                f"Column {name!r} holds lists of {len(matrix):,} numbers, and the limit is "
                f"{MAX_VECTOR_WIDTH:,}. Shorten them, or list it in `exclude`."
            )
        lows, centres, highs = np.array([_quantiles(part) for part in matrix]).T
        spans = np.where(highs > lows, highs - lows, np.maximum(np.abs(centres), 1))
        mean = NumberColumn.fit(name, ColumnNumbers(_row_means(matrix)), "numbers", side)[0]
        column = VectorColumn(name, centres, np.minimum(_REACH * spans, 1e30), mean)
        return column, column._encode(matrix)

    def read(self, values: pd.Series, side: Side) -> tuple[Array, ColumnStats]:
        """A window's column as float32 parts × rows, and its statistics."""
        matrix = read_vectors(values, len(self.centres), side)
        return self._encode(matrix), self.mean.encode(_row_means(matrix), side)[1]

    def describe(self, condition: Condition, part: int = 0) -> str:
        cut = spelt_number(float(f"{condition.value + self.centres[part]:.4g}"))
        return f"{self.name}[{part}] {'≤' if condition.relation == '<=' else '>'} {cut}"

    def _encode(self, matrix: Array) -> Array:
        x = np.empty(matrix.shape, np.float32)
        for row, part, centre, reach in zip(x, matrix, self.centres, self.reaches, strict=True):
            # Equal values must have equal bits, since rows are hashed: -0.0 becomes 0.0, and every NaN alike.
            row[:] = np.where(np.isnan(part), np.nan, (part.astype(float) - centre).clip(-reach, reach) + 0.0)
        return x


def read_vectors(values: pd.Series, width: int, side: Side) -> Array:
    """`vectors_of`, for a column that must hold them."""
    if (matrix := vectors_of(values, width)) is None:
        raise DataError(
            f"The {side.name}'s column {values.name!r} should hold lists of {width:,} numbers, as the "
            "baseline's does. Mend the data at its source."
        )
    return matrix


def _quantiles(part: Array) -> Array:
    finite = np.sort(part[np.isfinite(part)]).astype(float)
    return finite[(np.array([0.005, 0.5, 0.995]) * len(finite)).astype(int)] if len(finite) else np.zeros(3)


def _row_means(matrix: Array) -> Array:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a missing list has no mean
        return np.nanmean(matrix, axis=0, dtype=float)
