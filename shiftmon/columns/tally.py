"""One column on one side, in aggregates."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from shiftmon.columns.sampling import ColumnCounts, Sampling
from shiftmon.columns.table import Table
from shiftmon.errors import DataError
from shiftmon.shift.sample import Array

# Small arrays that are saved as JSON lists.
Vector = Annotated[Any, PlainValidator(lambda v: np.array(v, float)), PlainSerializer(np.ndarray.tolist)]
Vector32 = Annotated[Any, PlainValidator(lambda v: np.array(v, "f4")), PlainSerializer(np.ndarray.tolist)]

FEWEST_TO_NAME = 10
"""A result names a value only if this many rows share it, so that none identifies a person."""
OTHER = "(other)"


@dataclass(frozen=True)
class Side:
    """How much each row of a frame counts, and how many rows it stands for in all."""

    name: str
    rows: int
    weights: Array | None = None
    counts: dict[str, ColumnCounts] | None = None

    def exact(self, column: str) -> ColumnCounts | None:
        return self.counts.get(column) if self.counts else None


def side_of(table: Table, sampling: Sampling | None) -> Side:
    if sampling is None or not table.rows:
        return Side(table.side, table.rows)
    weights = np.asarray(sampling.weights, dtype=float)
    if weights.shape != (table.rows,) or not np.all(np.isfinite(weights) & (weights > 0)):
        raise DataError(f"`sampling` must give one positive weight for each of the {table.side}'s rows.")
    if sampling.rows < max(table.rows, sampling.labelled):
        raise DataError(f"`sampling` counts {sampling.rows:,} rows, fewer than were sampled or labelled.")
    unequal = weights if weights.min() < weights.max() else None
    return Side(table.side, sampling.rows, unequal, dict(sampling.columns))


@dataclass(frozen=True)
class Tally:
    """Every share is of all rows, missing or not."""

    cells: Vector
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
    stuck: bool = False
    """One value on every row, where the baseline hardly repeats any."""
    unseen: float | None = None
    new_levels: tuple[str, ...] = ()
    """Unseen levels that are too frequent to have been missed by chance, the most frequent first."""
    retyped: bool = False
    """The baseline's values in another form: numbers as text, or levels in another letter case."""
