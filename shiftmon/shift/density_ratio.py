"""The density ratio, from a classifier that tells the sides apart, and the effective sample size."""

from typing import NamedTuple

import numpy as np

from shiftmon.figures import Ess
from shiftmon.schema.arrays import Array
from shiftmon.shift.learners import glm
from shiftmon.shift.learners.crossfit import FeatureMatrix, contributions, cross_fit
from shiftmon.shift.learners.families import Bernoulli
from shiftmon.shift.learners.terms import Design
from shiftmon.shift.learners.trees import TreeSettings
from shiftmon.shift.sample import thin
from shiftmon.shift.score_test import TwoSamples

RATIO_TREES = TreeSettings(features=6, leaves=8, learning_rate=0.4, rounds=32, rows=12_000, curves=4)
LARGEST_LOG_RATIO = 30.0
RENYI_SHORTFALL = 0.4
"""A classifier can only miss part of D₂, so the interval reaches this much further up."""


class DensityRatio(NamedTuple):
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
    nonlinear: bool
    """Whether the classifier needed trees or several curves."""

    def overlap(self) -> Array:
        """Rows that the baseline has enough likes of: at least one for every 20 of the window's."""
        return self.log_ratio <= np.log(20) + max(-self.log_prior, 0)


def density_ratio(table: FeatureMatrix, sides: TwoSamples, fold: Array) -> DensityRatio:
    """log p(x)/q(x) = logit P(window | x) − log(n_window / n_baseline) (Polo 2021, equation 6.8)."""
    t, weight = sides.t, sides.weight
    fitted, out = cross_fit(Bernoulli(), t, weight, table, fold, RATIO_TREES)
    rows = sides.totals(np.ones(len(t)))
    log_prior = float(np.log(rows[1] / rows[0]))
    raw = out.varying[0].clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
    log_ratio, error = _recalibrated(raw, sides, log_prior)
    contrast = weight * np.where(t, 1 / rows[1], -1 / rows[0]).astype(np.float32)
    # A log-ratio with an error of variance v reads v / 2 too low.
    shortfall = (
        fitted.noise(thin(table.screen.z[:, sides.split :], 1000), thin(table.sides[1], 1000)).mean() / 2
    )
    curves = sum(not term.is_linear for term in fitted.models[0].terms)
    nonlinear = bool(fitted.trees) or curves >= RATIO_TREES.curves
    by_feature = contributions(fitted, out, table, contrast[None])
    return DensityRatio(log_ratio, raw, log_prior, error, float(shortfall), by_feature, nonlinear)


def _recalibrated(raw: Array, sides: TwoSamples, log_prior: float) -> tuple[Array, float]:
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


def linear_log_ratio(z: Array, sides: TwoSamples, log_prior: float) -> Array:
    """The log-ratio on a few columns, by plain logistic regression."""
    columns = Design(np.vstack([np.ones((1, z.shape[1]), np.float32), z]), np.zeros(len(z) + 1, int))
    offset = np.full((1, 1), log_prior, np.float32)
    return glm.fit(Bernoulli(), sides.t, columns, sides.weight, offset).eta[0] - log_prior


def ess_fraction(weights: Array) -> float:
    """(Σw)² / (n Σw²): the share of the rows that a weighted sample is worth (Polo 2021, equation 5.5)."""
    weights = np.asarray(weights, float)
    return float(weights.sum() ** 2 / (len(weights) * (weights @ weights)))


def renyi2(log_ratio: Array, sides: TwoSamples) -> tuple[float, float]:
    """D₂ = log E_Q[w²] / E_Q[w]² in nats, and its standard error. The ESS fraction is exp(−D₂).

    Equation 5.5 takes both means over the baseline's rows, which rarely include the heaviest weights, and so
    reads too high when it is low. Here they are taken over both sides, as a sample of their mixture.
    """
    rows = sides.totals(np.ones(len(log_ratio)))
    share = rows[1] / rows.sum()
    # A few outliers in the window must not decide the figure.
    window = log_ratio[sides.split :]
    kept = len(window) - 1 - max(2, len(window) // 400)
    w = np.exp(np.minimum(log_ratio, np.partition(window, kept)[kept]).astype(float))
    to_baseline = sides.weight / (share * w + 1 - share)
    second = to_baseline * w * w
    value = np.log(second.sum() * to_baseline.sum() / (to_baseline @ w) ** 2)
    return max(float(value), 0.0), float(second.std() * np.sqrt(len(w)) / second.sum())


def effective_sample_size(log_ratio: Array, sides: TwoSamples, shift_error: float) -> Ess:
    """`shift_error` is the standard error of the KL shift. D₂ is about twice the KL, and so is its error."""
    divergence, error = renyi2(log_ratio, sides)
    margin = 1.96 * np.hypot(error, 2 * shift_error)
    value = float(np.exp(-divergence))
    return Ess(
        status="ok",
        value=value,
        rows=value * sides.split,
        renyi2=divergence,
        low=float(np.exp(-(1 + RENYI_SHORTFALL) * divergence - margin)),
        high=float(np.exp(-max(divergence - margin, 0))),
        upper_bound=value < 0.05,
    )
