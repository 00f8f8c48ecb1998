"""Statistics of the deployed model on a period's rows: its loss, its calibration and its metrics."""

import numpy as np

from shiftmon.performance import MetricValue
from shiftmon.performance.fit import Estimator
from shiftmon.periods.residuals import log_ratio
from shiftmon.periods.spread import Statistic, Statistics
from shiftmon.schema.arrays import Array

SUREST = 0.01
"""Probabilities count as at least this, so that one confident mistake is not a whole period's loss."""


def class_losses(chances: Array) -> Array:
    """Classes × rows: the log loss that each outcome would give."""
    return -np.log(chances.clip(SUREST, 1))


def class_loss(losses: Array, expected: Array, y: Array, weight: Array) -> Statistics:
    """`losses` is what each class would cost, and `expected` its probability given the features and score."""
    due = (losses * expected).sum(axis=0)
    variance = np.maximum((losses * losses * expected).sum(axis=0) - due**2, 0)
    return _loss(np.take_along_axis(losses, y.astype(int)[None], 0)[0], due, variance, weight)


def number_loss(error: Array, due: Array, weight: Array) -> Statistics:
    """`due` is each row's expected absolute error."""
    loss = np.abs(error)
    ratio = max(loss @ weight / max(due @ weight, 1e-300), 1e-3)
    return _loss(loss, due, (loss / ratio - due) ** 2, weight)


def _loss(loss: Array, due: Array, variance: Array, weight: Array) -> Statistics:
    """`loss` is log(realized / due). `plain_loss` is log(realized), as a control chart has it."""
    mean = max(float(np.average(due, weights=weight)), 1e-100)
    plain = log_ratio(loss, np.ones(len(loss)), (variance + (due - mean) ** 2) / mean**2, weight)
    return {"loss": log_ratio(loss, due, variance, weight), "plain_loss": plain}


def calibration(errors: Array, variances: Array, weight: Array) -> Statistic:
    """For each row of `errors` (observed − predicted), its mean in units of a row's standard deviation."""
    variance = np.maximum(variances @ weight / weight.sum(), 1e-300)
    rows = weight.sum() ** 2 / (weight @ weight)
    return Statistic(errors @ weight / weight.sum() / np.sqrt(variance), np.full(len(errors), 1 / rows))


def class_calibration(chances: Array, y: Array, weight: Array) -> Statistic:
    """Two entries: the confidence in the likeliest class, and the probability of the last class."""
    predicted = np.array([chances.max(axis=0), chances[-1]])
    observed = np.array([chances.argmax(axis=0) == y, y == len(chances) - 1])
    return calibration(observed - predicted, predicted * (1 - predicted) + 1e-4, weight)


def metrics(
    estimator: Estimator, score: Array, y: Array, prediction: Array | None, weight: Array
) -> Statistics:
    """Each metric that the rows allow, as `realized/NAME` and `estimated/NAME`."""
    found = estimator.evaluator(score, y, prediction).of_all(weight)
    return {
        f"{kind}/{name}": Statistic(np.array([metric.value]), np.array([metric.fresh_variance]))
        for kind, table in (("realized", found.realized), ("estimated", found.estimated))
        for name, metric in table.items()
        if isinstance(metric, MetricValue)
    }
