"""Two small models around the deployed score: the label from the score, and the score from the features."""

from dataclasses import dataclass

import numpy as np

from shiftmon.periods.spread import Statistic
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.shift import Sample, fit_baseline
from shiftmon.shift.dependence import Dependence
from shiftmon.shift.learners.feature_map import FeatureMap
from shiftmon.shift.learners.label_models import LabelModel
from shiftmon.shift.sample import thin


@dataclass(frozen=True)
class Predictor:
    """A cross-fitted model like m, without the rows that it was fitted on."""

    feature_map: FeatureMap
    model: LabelModel
    dependence: Dependence
    importance: Array

    @staticmethod
    def fit(
        sample: Sample, levels: Array, hashes: Array | None, kind: LabelKind, seed: int, most_rows: int
    ) -> "Predictor | None":
        fit = fit_baseline(
            sample.take(thin(np.flatnonzero(sample.labelled), most_rows)), levels, kind, seed, hashes
        )
        if fit.label_fit is None:
            return None
        return Predictor(
            fit.feature_map.only(fit.label_fit.columns), fit.label_fit.model, fit.dependence, fit.importance
        )

    def predict(self, sample: Sample) -> Array:
        return self.model.predict(self.feature_map.encode(sample.x), sample.x, self.dependence.folds(sample))


def disagreement(pairs: Array, weight: Array) -> Statistic:
    """Of scores s and their predictions ŝ. Two entries.

    The first is var(s − ŝ) / (var s + var ŝ): 0 if they agree, and 1 if they are unrelated.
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
    # A prediction without any error is a measurement too, and a variance of 0 would mark it as none.
    return Statistic(np.array([ratio, np.log(square)]), (influence**2 + 1e-9) @ weight**2)
