"""One column on one side, in aggregates, and the sorted values that a numeric one is counted from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from shiftmon.schema.arrays import Array

# Small arrays that are saved as JSON lists.
JsonArray = Annotated[
    Any, PlainValidator(lambda v: np.array(v, float)), PlainSerializer(lambda a: a.tolist())
]
JsonArray32 = Annotated[
    Any, PlainValidator(lambda v: np.array(v, "f4")), PlainSerializer(lambda a: a.tolist())
]

OTHER = "(other)"
_ENDS = np.array([np.finfo("f4").min, np.inf, np.nan], "f4")


@dataclass(frozen=True)
class ColumnStats:
    """Every share is of all rows, missing or not."""

    cells: JsonArray
    """The share in each of the column's bins."""
    missing: float
    ks: float | None = None
    out_of_range: float | None = None
    far: float = 0.0
    """Finite, and several times the baseline's range away from it."""
    extreme: float = 0.0
    """Infinite, or a thousand times the baseline's range away from it."""
    fresh: float = 0.0
    """Inside the range, at a value that the baseline never had although it keeps repeating its values."""
    unseen: float | None = None
    new_levels: tuple[str, ...] = ()
    """Unseen levels that are too frequent to have been missed by chance, the most frequent first."""
    retyped: bool = False
    """The baseline's values in another form: numbers as text, or levels in another letter case."""


class SortedValues:
    """A numeric column in single precision, sorted once, so that any share of it is one search away."""

    def __init__(self, raw: Array, offset: float, weights: Array | None) -> None:
        with np.errstate(over="ignore"):
            self.row = (np.subtract(raw, offset, dtype=float) if offset else raw).astype(np.float32)
        # Equal values must have equal bits, since rows are hashed: -0.0 becomes 0.0, and every NaN alike.
        self.row += np.float32(0)
        self._cumulative = None
        if weights is None:
            values = np.sort(self.row)
        else:
            order = np.argsort(self.row)
            values = self.row[order]
            self._cumulative = np.append(0, np.cumsum(weights[order]))
            self._cumulative /= self._cumulative[-1]
        first, last, present = values.searchsorted(_ENDS).tolist()
        if present < len(values):
            self.row[np.flatnonzero(np.isnan(self.row))] = np.nan
        self.values, self.finite = values[:present], values[first:last]
        self.present = float(self._share(present))

    def shares(self, points: Array, side: Literal["left", "right"]) -> Array:
        """The share of all rows below each float32 point ("left"), or at or below it ("right")."""
        return self._share(self.values.searchsorted(points, side))

    def outside(self, lows: Array, highs: Array) -> Array:
        return np.maximum(self.shares(lows, "left") + (self.present - self.shares(highs, "right")), 0)

    def quantiles(self, fractions: Array) -> Array:
        return self.finite[(fractions * (len(self.finite) - 1)).astype(int)]

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(self.finite[1:] != self.finite[:-1])) + bool(len(self.finite))

    def _share(self, count: Array) -> Array:
        return count / max(len(self.row), 1) if self._cumulative is None else self._cumulative[count]


def runs(ordered: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each occurs."""
    if not len(ordered):
        # Not a view, which would keep the whole sorted column alive.
        return ordered.copy(), np.zeros(0, int)
    bounds = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return ordered[bounds[:-1]], bounds[1:] - bounds[:-1]
