"""What an estimator of performance takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE

ScoreForm = Literal["probability", "ranking", "class", "number"]


class ModelSpec(NamedTuple):
    """What an estimator knows beside the rows."""

    label_kind: LabelKind
    form: ScoreForm
    threshold: float | None
    levels: Array
    importance: Array


class ScoredRows(NamedTuple):
    """One side's rows that have a score. Rows are the last axis of every array."""

    x: Array
    score: Array
    y: Array
    weight: Array
    expected: Array | None
    """E[y | x] by the baseline's model, which has not seen the score. None where there is no such model."""

    def take(self, rows: Array) -> "ScoredRows":
        return ScoredRows(*(None if part is None else part[..., rows] for part in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class MetricValue:
    value: float
    variance: float
    """Of the realized value around this one, given the features and the scores."""
    fresh_variance: float
    """The same for as many fresh rows of the same population."""


MetricTable = dict[str, MetricValue | str]
"""For each metric its value, or why it has none."""


@dataclass(frozen=True)
class MetricSets:
    """A table is empty where it had too few rows."""

    realized: MetricTable
    like_for_like: MetricTable
    """Estimated on only the rows that `realized` covers."""
    estimated: MetricTable = field(default_factory=dict)


class MetricEvaluator(NamedTuple):
    """One side's metrics under any row weights, in which 0 leaves a row out."""

    labelled: Array
    realized: Callable[[Array], MetricTable]
    estimated: Callable[[Array], MetricTable] | None

    def of_labelled(self, weight: Array) -> MetricSets:
        if np.count_nonzero(self.labelled) < FEWEST_TO_SUMMARISE:
            return MetricSets({}, {})
        weight = weight * self.labelled
        return MetricSets(self.realized(weight), self.estimated(weight) if self.estimated else {})

    def of_all(self, weight: Array) -> MetricSets:
        found = self.of_labelled(weight)
        if self.estimated is None or self.labelled.all():
            return replace(found, estimated=found.like_for_like)
        return replace(found, estimated=self.estimated(weight))


def mean(values: Array, variances: Array, weight: Array) -> MetricValue:
    """The weighted mean of rows that each have this expected value and variance."""
    share = weight / weight.sum()
    value, variance = float(share @ values), max(float(share**2 @ variances), 0.0)
    return MetricValue(value, variance, variance + float(share**2 @ (values - value) ** 2))
