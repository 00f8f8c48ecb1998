"""What an estimator of performance takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftmon.shift.sample import Array

FEWEST_ROWS = 20


class Scored(NamedTuple):
    """One side's rows that have a score. Rows are the last axis of every array."""

    x: Array
    score: Array
    y: Array
    weight: Array
    expected: Array | None
    """E[y | x] by the baseline's model, which has not seen the score. None where there is no such model."""

    def take(self, rows: Array) -> "Scored":
        return Scored(*(None if part is None else part[..., rows] for part in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Reading:
    value: float
    variance: float
    """Of the realized value around this one, given the features and the scores."""
    fresh_variance: float
    """The same for as many fresh rows of the same population."""


Table = dict[str, Reading | str]
"""For each metric its reading, or why it has none."""


@dataclass(frozen=True)
class Readings:
    """A table is empty where it had too few rows."""

    realized: Table
    estimated: Table
    like_for_like: Table
    """Estimated on only the rows that `realized` covers."""


def read(rows: Scored, realized: Callable[[Array], Table], estimated: Callable[[Array], Table]) -> Readings:
    """Each function takes row weights, in which 0 leaves a row out."""
    labelled = ~np.isnan(rows.y)
    enough = np.count_nonzero(labelled) >= FEWEST_ROWS
    actual = realized(rows.weight * labelled) if enough else {}
    if rows.expected is None:
        return Readings(actual, {}, {})
    on_all = estimated(rows.weight)
    on_labelled = on_all if labelled.all() else estimated(rows.weight * labelled) if enough else {}
    return Readings(actual, on_all, on_labelled)


def mean(values: Array, variances: Array, weight: Array) -> Reading:
    """The weighted mean of rows that each have this expected value and variance."""
    share = weight / weight.sum()
    value, variance = float(share @ values), max(float(share**2 @ variances), 0.0)
    return Reading(value, variance, variance + float(share**2 @ (values - value) ** 2))
