"""What an estimator of performance takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
    like_for_like: Table
    """Estimated on only the rows that `realized` covers."""
    estimated: Table = field(default_factory=dict)


class Reader(NamedTuple):
    """One side's metrics under any row weights, in which 0 leaves a row out."""

    labelled: Array
    realized: Callable[[Array], Table]
    estimated: Callable[[Array], Table] | None

    def of_labelled(self, weight: Array) -> Readings:
        if np.count_nonzero(self.labelled) < FEWEST_ROWS:
            return Readings({}, {})
        weight = weight * self.labelled
        return Readings(self.realized(weight), self.estimated(weight) if self.estimated else {})

    def of_all(self, weight: Array) -> Readings:
        found = self.of_labelled(weight)
        if self.estimated is None or self.labelled.all():
            return replace(found, estimated=found.like_for_like)
        return replace(found, estimated=self.estimated(weight))


def mean(values: Array, variances: Array, weight: Array) -> Reading:
    """The weighted mean of rows that each have this expected value and variance."""
    share = weight / weight.sum()
    value, variance = float(share @ values), max(float(share**2 @ variances), 0.0)
    return Reading(value, variance, variance + float(share**2 @ (values - value) ** 2))
