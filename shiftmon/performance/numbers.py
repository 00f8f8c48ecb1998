"""A regression model's errors, from a model of the error given both the features and the score.

error = y − score = bias(x, score) + spread(x, score) · ε, where the bias is linear in E[y | x] and the score,
the spread is boosted, and ε follows the baseline's own scaled residuals.
"""

from dataclasses import dataclass, replace

import numpy as np

from shiftmon.performance.readings import Reading, Readings, Scored, Table, mean, read
from shiftmon.shift.families import LogMean
from shiftmon.shift.sample import Array, thin
from shiftmon.shift.trees import Effort, Rows, Trees, boost

MOST_ROWS = 12_000
FEWEST_ROWS = 50
EFFORT = Effort(features=12, leaves=8, learning_rate=0.2, rounds=40)
_SHIFTS = np.sinh(np.linspace(-5, 5, 101)) / 2


@dataclass(frozen=True)
class NumberEstimator:
    centre: float = 0.0
    unit: float = 1.0
    """The baseline's mean score and mean absolute error. The model works in these units."""
    bias: tuple[float, ...] = ()
    features: tuple[int, ...] = ()
    trees: Trees | None = None
    spread: float = 1.0
    absolute: tuple[float, ...] = ()
    """E|shift + ε| for each of a fixed grid of shifts."""
    moments: tuple[float, ...] = ()
    """E ε² and the variance of ε²."""

    @staticmethod
    def fit(rows: Scored, levels: Array, importance: Array) -> "NumberEstimator":
        known = rows.take(thin(np.flatnonzero(~np.isnan(rows.y)), MOST_ROWS))
        if known.expected is None or len(known.y) < FEWEST_ROWS:
            return NumberEstimator()
        error = known.y - known.score[0]
        model = NumberEstimator(float(known.score.mean()), float(np.abs(error).mean()) or 1.0)
        error, terms, root = error / model.unit, model._terms(known), np.sqrt(known.weight)
        bias = np.linalg.lstsq((terms * root).T, error.clip(-30, 30) * root, rcond=1e-6)[0]
        residual = error - bias @ terms
        size = np.abs(residual) + 1e-6
        features = _telling(known.x, size, levels, importance)
        model = replace(model, bias=tuple(bias.tolist()), features=features, spread=float(size.mean()))

        inputs = model._inputs(known, terms)
        weight = known.weight / known.weight.mean()
        boosted = Rows(inputs, size / model.spread, weight, np.zeros((1, len(size))))
        held = np.arange(len(size)) % 4 == 0
        categorical = np.append(levels[list(features)] > 0, [False, False])
        model = replace(
            model, trees=boost(LogMean(), boosted.take(~held), categorical, EFFORT, boosted.take(held))
        )

        noise = residual / model._spread(known, terms)
        absolute = np.abs(_SHIFTS[:, None] + thin(noise, 4000)).mean(axis=1)
        moments = (float(np.mean(noise**2)), float(np.var(noise**2)))
        return replace(model, absolute=tuple(absolute.tolist()), moments=moments)

    def read(self, rows: Scored) -> Readings:
        error = np.nan_to_num(rows.y - rows.score[0])
        realized = expected = (np.abs(error), error**2, np.zeros(len(error)), np.zeros(len(error)))
        if rows.expected is None or not self.bias:
            rows = rows._replace(expected=None)
        else:
            expected = self._expected_errors(rows)
        return read(rows, lambda weight: _means(*realized, weight), lambda weight: _means(*expected, weight))

    def _expected_errors(self, rows: Scored) -> tuple[Array, Array, Array, Array]:
        """E|error| and E error² of each row, and their variances."""
        terms = self._terms(rows)
        bias, spread = self.unit * (self.bias @ terms), self.unit * self._spread(rows, terms)
        absolute = np.maximum(spread * np.interp(bias / spread, _SHIFTS, self.absolute), np.abs(bias))
        noise = spread**2 * self.moments[0]
        square = bias**2 + noise
        return (
            absolute,
            square,
            np.maximum(square - absolute**2, 0),
            4 * bias**2 * noise + spread**4 * self.moments[1],
        )

    def _terms(self, rows: Scored) -> Array:
        assert rows.expected is not None
        score = rows.score[0]
        return (
            np.vstack([np.full(len(score), self.unit), score - self.centre, rows.expected[0] - score])
            / self.unit
        )

    def _inputs(self, rows: Scored, terms: Array) -> Array:
        return np.vstack([rows.x[list(self.features)], terms[1:]], dtype=np.float32).T

    def _spread(self, rows: Scored, terms: Array) -> Array:
        if self.trees is None:
            return np.full(terms.shape[1], self.spread)
        return self.spread * np.exp(self.trees.predict(self._inputs(rows, terms))[0].astype(float))


def _telling(x: Array, size: Array, levels: Array, importance: Array) -> tuple[int, ...]:
    """The features along which the size of the error differs most, then those that matter for the label."""
    x, size = thin(x, 3000), thin(np.minimum(size, 5 * size.mean()), 3000)
    size = size - size.mean()
    gains = np.zeros(len(x))
    for j, row in enumerate(x):
        cells = np.nan_to_num(row + 1).astype(int) if levels[j] else thin(np.sort(row), 6).searchsorted(row)
        counts = np.bincount(cells)
        gains[j] = (np.bincount(cells, size) ** 2 / np.maximum(counts, 1)).sum() - np.count_nonzero(
            counts
        ) * size.var()
    ranked = [*np.argsort(-gains)[: EFFORT.features - 4].tolist(), *np.argsort(-importance).tolist()]
    return tuple(dict.fromkeys(ranked))[: EFFORT.features]


def _means(
    absolute: Array, square: Array, absolute_noise: Array, square_noise: Array, weight: Array
) -> Table:
    squared = mean(square, square_noise, weight)
    slope = 1 / (4 * squared.value or 1.0)
    rmse = Reading(squared.value**0.5, slope * squared.variance, slope * squared.fresh_variance)
    return {"mae": mean(absolute, absolute_noise, weight), "rmse": rmse}
