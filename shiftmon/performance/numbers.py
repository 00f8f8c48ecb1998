"""A regression model's errors, from a model of the error given both the features and the score.

error = y − score = scale(x, score) · (bias(x, score) + ε). The bias is linear in E[y | x] and the score, with
trees on top, and ε follows the baseline's own residuals. More trees, fitted to |error|, give the scale.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shiftmon.performance.values import MetricEvaluator, MetricTable, MetricValue, ModelSpec, ScoredRows, mean
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift.learners.families import Mean
from shiftmon.shift.learners.trees import TreeData, Trees, TreeSettings, boost
from shiftmon.shift.sample import thin

FITTED_ROWS = 12_000
ERROR_TREES = TreeSettings(features=12, leaves=12, learning_rate=0.2, rounds=32)
_SHIFTS = np.sinh(np.linspace(-5, 5, 101)) / 2


@dataclass(frozen=True)
class NumberEstimator:
    centre: float = 0.0
    unit: float = 1.0
    """The baseline's mean score and mean absolute error. The model works in these units."""
    slopes: tuple[float, ...] = ()
    features: tuple[int, ...] = ()
    bias_trees: Trees | None = None
    size_trees: Trees | None = None
    absolute: tuple[float, ...] = ()
    """E|shift + ε| for each of a fixed grid of shifts."""
    moments: tuple[float, ...] = ()
    """E ε² and the variance of ε²."""

    sign = 1.0
    """A higher score always stands for a higher label."""

    @staticmethod
    def fit(rows: ScoredRows, spec: ModelSpec) -> "NumberEstimator":
        known = rows.take(thin(np.flatnonzero(~np.isnan(rows.y)), FITTED_ROWS))
        if known.expected is None or len(known.y) < FEWEST_ROWS:
            return NumberEstimator()
        error = known.y - known.score[0]
        model = NumberEstimator(float(known.score.mean()), float(np.abs(error).mean()) or 1.0)
        error, terms, root = error / model.unit, model._terms(known), np.sqrt(known.weight)
        slopes = np.linalg.lstsq((terms * root).T, error.clip(-30, 30) * root, rcond=1e-6)[0]
        residual = error - slopes @ terms
        features = _informative_features(known.x, np.abs(residual), spec.levels, spec.importance)
        model = replace(model, slopes=tuple(slopes.tolist()), features=features)

        inputs = model._inputs(known, terms)
        boosted = partial(
            _boosted, inputs, known.weight, np.append(spec.levels[list(features)] > 0, [False, False])
        )
        model = replace(model, bias_trees=boosted(residual))
        bias = model._bias(terms, inputs)
        noise = error - bias
        absolute = np.abs(_SHIFTS[:, None] + thin(noise, 4000)).mean(axis=1)
        moments = (float(np.mean(noise**2)), float(np.var(noise**2)))
        model = replace(model, absolute=tuple(absolute.tolist()), moments=moments)
        return replace(model, size_trees=boosted(np.abs(error) - model._size(bias)))

    def predict(self, rows: ScoredRows) -> Array | None:
        """E|error|, E error² and their two variances, × rows, if there is a model."""
        if rows.expected is None or not self.slopes:
            return None
        terms = self._terms(rows)
        inputs = self._inputs(rows, terms)
        bias = self._bias(terms, inputs)
        size = self._size(bias)
        scale = self.unit * np.maximum(1 + _added(self.size_trees, inputs) / (size + 1e-9), 0.1)
        absolute, square = scale * size, scale**2 * (bias**2 + self.moments[0])
        square_noise = scale**4 * (4 * bias**2 * self.moments[0] + self.moments[1])
        return np.array([absolute, square, np.maximum(square - absolute**2, 0), square_noise])

    def evaluator(self, score: Array, y: Array, prediction: Array | None) -> MetricEvaluator:
        error = np.nan_to_num(y - score[0])
        realized = np.array([np.abs(error), error**2, *np.zeros((2, len(y)))])
        estimated = None if prediction is None else partial(_means, prediction)
        return MetricEvaluator(~np.isnan(y), partial(_means, realized), estimated)

    def _terms(self, rows: ScoredRows) -> Array:
        assert rows.expected is not None
        score = rows.score[0]
        return (
            np.array([np.full(len(score), self.unit), score - self.centre, rows.expected[0] - score])
            / self.unit
        )

    def _inputs(self, rows: ScoredRows, terms: Array) -> Array:
        return np.vstack([rows.x[list(self.features)], terms[1:]], dtype=np.float32).T

    def _bias(self, terms: Array, inputs: Array) -> Array:
        return self.slopes @ terms + _added(self.bias_trees, inputs)

    def _size(self, bias: Array) -> Array:
        return np.maximum(np.interp(bias, _SHIFTS, self.absolute), np.abs(bias))


def _boosted(inputs: Array, weight: Array, categorical: Array, target: Array) -> Trees | None:
    rows = TreeData(inputs, target, weight / weight.mean(), np.zeros((1, len(target))))
    held = np.arange(len(target)) % 5 == 0
    return boost(Mean(), rows.take(~held), categorical, ERROR_TREES, rows.take(held))


def _added(trees: Trees | None, inputs: Array) -> Array:
    return np.zeros(len(inputs)) if trees is None else trees.predict(inputs)[0].astype(float)


def _informative_features(x: Array, size: Array, levels: Array, importance: Array) -> tuple[int, ...]:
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
    ranked = [*np.argsort(-gains)[: ERROR_TREES.features - 4].tolist(), *np.argsort(-importance).tolist()]
    return tuple(dict.fromkeys(ranked))[: ERROR_TREES.features]


def _means(errors: Array, weight: Array) -> MetricTable:
    absolute, square, absolute_noise, square_noise = errors
    squared = mean(square, square_noise, weight)
    slope = 1 / (4 * squared.value or 1.0)
    rmse = MetricValue(squared.value**0.5, slope * squared.variance, slope * squared.fresh_variance)
    return {"mae": mean(absolute, absolute_noise, weight), "rmse": rmse}
