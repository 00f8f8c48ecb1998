"""The estimator for each kind of label, and what it learnt from the baseline."""

from typing import NamedTuple

from shiftmon.performance.classes import ClassEstimator
from shiftmon.performance.numbers import NumberEstimator
from shiftmon.performance.values import ModelSpec, ScoredRows
from shiftmon.schema.arrays import Array
from shiftmon.schema.options import Task

Estimator = ClassEstimator | NumberEstimator
ESTIMATORS: dict[Task, type[Estimator]] = {
    "binary": ClassEstimator,
    "multiclass": ClassEstimator,
    "continuous": NumberEstimator,
}


class PerformanceFit(NamedTuple):
    estimator: Estimator
    prediction: Array | None
    """The estimator's, for the baseline's rows that have a score. None where it had too few labels."""

    @staticmethod
    def fit(rows: ScoredRows, spec: ModelSpec) -> "PerformanceFit":
        estimator = ESTIMATORS[spec.label_kind.task].fit(rows, spec)
        return PerformanceFit(estimator, estimator.predict(rows))
