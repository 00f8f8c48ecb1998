"""An effect for each of a category's many levels, which are too rare for a term or a tree's leaf each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.learners.families import Family

PRIOR_ROWS = 4.0 ** np.arange(5, -2, -1)
"""The strengths of shrinkage that are tried, as rows without an effect that each level is given."""
LEAST_CHI2 = 8.0
"""The gain out of fold that effects need. Folds share rows, which doubles its variance, so this is z = 2."""


class LevelEffects(NamedTuple):
    feature: int
    """The row of x that tells the levels apart."""
    levels: Array
    """Its values, sorted."""
    effects: Array
    """Folds × channels × levels, each fitted without that fold."""

    def predict(self, x: Array, fold: Array) -> Array:
        """Channels × rows, and 0 for a level that is unknown."""
        values = x[self.feature]
        position = self.levels.searchsorted(values).clip(max=len(self.levels) - 1)
        return self.effects[fold, :, position].T * (self.levels[position] == values)


def fit_level_effects(
    family: Family,
    y: Array,
    weight: Array,
    etas: Sequence[Array],
    fold: Array,
    feature: int,
    values: Array,
    design_effect: float,
) -> LevelEffects | None:
    """Σ residual / (Σ variance + λ) for each level: one Newton step for a normal random effect of precision
    λ, on top of each fold's eta. λ is the one that predicts the other fold best. None if none helps."""
    levels, level = np.unique(values, return_inverse=True)
    sums, masses = np.empty((2, len(etas), family.channels, len(levels)), np.float32)
    for k, eta in enumerate(etas):
        residual, curvature = family.score(y, eta)
        training = weight * (fold != k) * ~np.isnan(values)
        sums[k] = [np.bincount(level, row * training) for row in residual]
        masses[k] = [np.bincount(level, row * training) for row in curvature.variance]
    eta = np.choose(fold, etas)
    residual, curvature = family.score(y, eta)
    per_row = (curvature.variance @ weight / weight.sum())[:, None]
    best, best_gain = None, 0.0
    for rows in PRIOR_ROWS:
        effects = (sums / (masses + rows * per_row)).astype(np.float32)
        added = effects[fold, :, level].T
        # Twice the gain in log-likelihood, by the trapezoid rule.
        gain = float(((residual + family.score(y, eta + added)[0]) * added).sum(axis=0) @ weight)
        if gain <= best_gain:
            break
        best, best_gain = effects, gain
    dispersion = (residual**2 @ weight**2).sum() / (curvature.variance @ weight).sum()
    if best is None or best_gain < LEAST_CHI2 * design_effect * dispersion:
        return None
    return LevelEffects(feature, levels, best)
