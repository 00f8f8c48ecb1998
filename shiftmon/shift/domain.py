"""The density ratio between the sides, from a classifier that tells their rows apart."""

from typing import NamedTuple

import numpy as np

from shiftmon.shift import glm
from shiftmon.shift.crossfit import Table, contributions, cross_fit
from shiftmon.shift.families import Bernoulli
from shiftmon.shift.sample import Array, thin
from shiftmon.shift.scores import Sides
from shiftmon.shift.terms import Design
from shiftmon.shift.trees import Effort

EFFORT = Effort(features=6, leaves=8, learning_rate=0.4, rounds=32, rows=12_000, curves=4)
LARGEST_LOG_RATIO = 30.0


class Ratio(NamedTuple):
    log_ratio: Array
    """log p(x) / q(x) of every row, out of fold and recalibrated."""
    raw: Array
    """The same before recalibration, so that no row's own side has touched it."""
    log_prior: float
    """log(window rows / baseline rows), which turns the log-ratio into the log-odds of the window."""
    error: float
    """Standard error of the window's mean log-ratio, for independent rows."""
    shortfall: float
    """Nats by which the classifier's own noise lowers that mean."""
    by_feature: Array
    intricate: bool
    """Whether the classifier needed trees or several curves."""

    def overlap(self) -> Array:
        """Rows that the baseline has enough likes of: at least one for every 20 of the window's."""
        return self.log_ratio <= np.log(20) + max(-self.log_prior, 0)


def density_ratio(table: Table, sides: Sides, fold: Array) -> Ratio:
    """log p(x)/q(x) = logit P(window | x) − log(n_window / n_baseline) (Polo 2021, equation 6.8)."""
    t, weight = sides.t, sides.weight
    fitted, out = cross_fit(Bernoulli(), t, weight, table, fold, EFFORT)
    rows = sides.totals(np.ones(len(t)))
    log_prior = float(np.log(rows[1] / rows[0]))
    raw = (out.sparse + out.trees)[0].clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
    log_ratio, error = _recalibrated(raw, sides, log_prior)
    contrast = weight * np.where(t, 1 / rows[1], -1 / rows[0]).astype(np.float32)
    # A log-ratio with an error of variance v reads v / 2 too low.
    shortfall = (
        fitted.noise(thin(table.scan.z[:, sides.split :], 1000), thin(table.sides[1], 1000)).mean() / 2
    )
    curves = sum(not term.is_linear for term in fitted.models[0].terms)
    intricate = bool(fitted.trees) or curves >= EFFORT.curves
    by_feature = contributions(fitted, out, table, contrast[None])
    return Ratio(log_ratio, raw, log_prior, error, float(shortfall), by_feature, intricate)


def _recalibrated(raw: Array, sides: Sides, log_prior: float) -> tuple[Array, float]:
    t, weight = sides.t, sides.weight
    columns = Design(np.stack([np.ones_like(raw), raw]), np.zeros(2, int))
    offset = np.full((1, 1), log_prior, np.float32)
    fitted = glm.fit(Bernoulli(), t, columns, weight, offset, np.array([0.0, 1.0]))
    # Predictions that point the wrong way, or hardly vary, are noise.
    if fitted.coefficients[1] <= 0 or raw.std() < 0.01:
        return np.zeros_like(raw), 0.0
    log_ratio = (fitted.eta[0] - log_prior).clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
    # Each row moves the mean directly, if it is the window's, and through the two fitted coefficients.
    matrix = glm.regularised(glm.information(columns, fitted.curvature, weight))
    through_fit = np.linalg.solve(matrix, sides.window_mean(columns.values)) @ columns.values
    direct = t * (log_ratio - sides.window_mean(log_ratio)) / (weight @ t)
    influence = weight * (through_fit * fitted.residual[0] + direct)
    return log_ratio, float(
        np.sqrt(
            influence[: sides.split].var() * sides.split
            + influence[sides.split :].var() * (len(t) - sides.split)
        )
    )


def linear_log_ratio(z: Array, sides: Sides, log_prior: float) -> Array:
    """The log-ratio on a few columns, by plain logistic regression."""
    columns = Design(np.vstack([np.ones((1, z.shape[1]), np.float32), z]), np.zeros(len(z) + 1, int))
    offset = np.full((1, 1), log_prior, np.float32)
    return glm.fit(Bernoulli(), sides.t, columns, sides.weight, offset).eta[0] - log_prior
