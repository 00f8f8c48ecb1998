"""What is known about all the rows behind a frame that is only a sample of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike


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
    weights: ArrayLike
    """How many rows each row of the frame stands for."""
    rows: int
    labelled: int
    columns: Mapping[str, ColumnCounts] = field(default_factory=dict)
