"""What is known about all the rows behind a frame that is only a sample of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftmon.errors import DataError
from shiftmon.schema.arrays import Array
from shiftmon.schema.options import Spelling


@dataclass(frozen=True)
class ColumnCounts:
    """Exact counts of rows for one column. What is None is estimated from the sample."""

    missing: int
    infinite: int | None = None
    out_of_range: int | None = None
    """Rows outside `Baseline.ranges`."""
    levels: Mapping[Any, int] | None = None
    """Rows for each value, in a column among `Baseline.categories`."""


@dataclass(frozen=True)
class Sampling:
    """Pass it with a table that is a sample. `rows` and `labelled` count the whole."""

    weights: ArrayLike
    """How many rows each row of the frame stands for."""
    rows: int
    labelled: int
    columns: Mapping[str, ColumnCounts] = field(default_factory=dict)


@dataclass(frozen=True)
class Side:
    """The baseline or the window: how it spells its values, and what each of its rows stands for."""

    name: str
    spelling: Spelling
    rows: int
    """All rows, where the frame is a sample of them."""
    weights: Array | None = None
    counts: Mapping[str, ColumnCounts] = field(default_factory=dict)

    @staticmethod
    def of(name: str, spelling: Spelling, rows: int, sampling: Sampling | None) -> "Side":
        if sampling is None or not rows:
            return Side(name, spelling, rows)
        weights = np.asarray(sampling.weights, dtype=float)
        if weights.shape != (rows,) or not np.all(np.isfinite(weights) & (weights > 0)):
            raise DataError(f"`sampling` must give one positive weight for each of the {name}'s rows.")
        if sampling.rows < max(rows, sampling.labelled):
            raise DataError(f"`sampling` counts {sampling.rows:,} rows, fewer than were sampled or labelled.")
        unequal = weights if weights.min() < weights.max() else None
        return Side(name, spelling, sampling.rows, unequal, sampling.columns)
