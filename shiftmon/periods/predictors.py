"""What the deployed score adds: a sharper prediction of the label, and a model of the score itself."""

from dataclasses import dataclass, replace

import numpy as np

from shiftmon.periods.spread import Statistic
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.shift import BaselineFit, Sample, fit_baseline
from shiftmon.shift.dependence import Dependence
from shiftmon.shift.learners.feature_map import FeatureMap
from shiftmon.shift.learners.label_models import NumberModel
from shiftmon.shift.sample import thin

SURROGATE_ROWS = 6000


@dataclass(frozen=True)
class NumberStack:
    """A continuous label's location from both m and the score, by least squares on its normal scores."""

    coefficients: tuple[float, ...]
    narrowing: float
    """The residuals' size over that of m's own."""

    @staticmethod
    def fit(model: NumberModel, prediction: Array, score: Array, y: Array) -> "NumberStack | None":
        known = ~np.isnan(y + score)
        if known.sum() < 10:
            return None
        prediction, u = prediction[:, known], model.scores(y[known])
        terms = NumberStack._terms(model, prediction, score[known])
        coefficients = np.linalg.lstsq((terms / prediction[1]).T, u / prediction[1], rcond=1e-6)[0]
        before, after = (
            np.abs((u - mean) / prediction[1]).mean() for mean in (prediction[0], coefficients @ terms)
        )
        return NumberStack(tuple(coefficients.tolist()), max(float(after / (before + 1e-12)), 1e-3))

    def predict(self, model: NumberModel, prediction: Array, score: Array) -> Array:
        """In the form of `prediction`, which stands where a row has no score."""
        location = self.coefficients @ self._terms(model, prediction, score)
        stacked = np.array([location, prediction[1] * self.narrowing], np.float32)
        return np.where(np.isnan(score), prediction, stacked)

    @staticmethod
    def _terms(model: NumberModel, prediction: Array, score: Array) -> Array:
        return np.array([np.ones(len(score)), prediction[0], model.scores(score)])


@dataclass(frozen=True)
class Surrogate:
    """Predicts the score from the features, which tells what the deployed model relies on."""

    feature_map: FeatureMap
    model: NumberModel
    dependence: Dependence
    importance: Array

    @staticmethod
    def fit(baseline: BaselineFit, score: Array) -> "Surrogate | None":
        rows = thin(np.flatnonzero(~np.isnan(score)), SURROGATE_ROWS)
        sample = replace(baseline.sample, y=score).take(rows)
        fit = fit_baseline(
            sample, baseline.levels, LabelKind("continuous", 0), baseline.seed, baseline.hashes
        )
        if fit.label_fit is None or not isinstance(model := fit.label_fit.model, NumberModel):
            return None
        return Surrogate(fit.feature_map.only(fit.label_fit.columns), model, fit.dependence, fit.importance)

    def pairs(self, sample: Sample, score: Array) -> Array:
        """Two rows, as normal scores: the score, and its prediction."""
        predicted = self.model.predict(
            self.feature_map.encode(sample.x), sample.x, self.dependence.folds(sample)
        )
        return np.array([self.model.scores(score), predicted[0]])


def disagreement(pairs: Array, weight: Array) -> Statistic:
    """Two entries. The first is var(s − ŝ) / (var s + var ŝ): 0 if they agree, 1 if they are unrelated.

    The second is log E(s − ŝ)², which moves for far smaller changes.
    """
    known = ~np.isnan(pairs[0])
    if known.sum() < 10:
        return Statistic(np.full(2, np.nan), np.full(2, np.nan))
    pairs, weight = pairs[:, known], weight[known] / weight[known].sum()
    squares = (pairs[0] - pairs[1]) ** 2 + 1e-6
    pairs = pairs - (pairs @ weight)[:, None]
    gaps, sizes = (pairs[0] - pairs[1]) ** 2, (pairs * pairs).sum(axis=0) + 1e-6
    ratio, square = gaps @ weight / (sizes @ weight), squares @ weight
    influence = np.array([(gaps - ratio * sizes) / (sizes @ weight), squares / square - 1])
    return Statistic(np.array([ratio, np.log(square)]), influence**2 @ weight**2)
