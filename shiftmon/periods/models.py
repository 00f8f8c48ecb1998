"""What the periods' statistics need from the baseline, whatever the periods' length."""

from dataclasses import dataclass

import numpy as np

from shiftmon.performance.values import ScoreForm
from shiftmon.periods.inputs import Marginals, Moments
from shiftmon.periods.predictors import NumberStack, Surrogate
from shiftmon.periods.residuals import CELLS
from shiftmon.schema.arrays import Array
from shiftmon.shift import BaselineFit
from shiftmon.shift.learners.label_models import NumberModel

REGION_FEATURES = 12
JOINT_FEATURES = 32


@dataclass(frozen=True)
class PeriodModels:
    features: Marginals
    moments: Moments
    reliance: Array
    """Each feature's share of what moves the score or, without a score, of what predicts the label."""
    region_features: Array
    frequent_levels: Array
    """Region features × CELLS, as `cells_of` takes them."""
    form: ScoreForm | None = None
    scores: Marginals | None = None
    summary: tuple[int, float] = (0, -1.0)
    """The score column that stands for all, and for a predicted class the commonest one."""
    surrogate: Surrogate | None = None
    stack: NumberStack | None = None

    @staticmethod
    def fit(baseline: BaselineFit, score: Array | None, form: ScoreForm | None) -> "PeriodModels":
        sample, levels, for_label = baseline.sample, baseline.levels, _shares(baseline.importance)
        features = Marginals.fit(sample.x, levels, sample.shares)
        scores, summary, surrogate, stack, reliance = None, (0, -1.0), None, None, for_label
        if score is not None:
            scores = Marginals.fit(score, np.zeros(len(score), int), sample.shares)
            summary = (int(np.nan_to_num(score).var(axis=1).argmax()), _commonest(score[0], form))
            surrogate = Surrogate.fit(baseline, _one_number(score, form, summary))
            if surrogate is not None:
                # One column of many does not show what the others rely on.
                many = baseline.label_kind is not None and baseline.label_kind.classes > 2
                reliance = np.maximum(_shares(surrogate.importance), for_label * many)
            fit = baseline.label_fit
            if fit and isinstance(fit.model, NumberModel) and sample.y is not None:
                stack = NumberStack.fit(fit.model, fit.out_of_fold, score[0], sample.y)
        ranked = np.argsort(-(reliance + for_label), kind="stable")
        ranked = ranked[~baseline.hashes[ranked]]
        regions = ranked[:REGION_FEATURES]
        frequent = np.argsort(-features.shares[regions, :-1], axis=1, kind="stable")[:, :CELLS]
        return PeriodModels(
            features=features,
            moments=Moments.fit(sample.x, ranked[levels[ranked] == 0][:JOINT_FEATURES]),
            reliance=reliance,
            region_features=regions,
            frequent_levels=np.where(levels[regions, None] > 0, frequent, np.nan),
            form=form,
            scores=scores,
            summary=summary,
            surrogate=surrogate,
            stack=stack,
        )

    def one_number(self, score: Array) -> Array:
        """The score as the surrogate predicts it."""
        return _one_number(score, self.form, self.summary)


def _one_number(score: Array, form: ScoreForm | None, summary: tuple[int, float]) -> Array:
    values = score[summary[0]]
    if form == "class":
        return np.where(np.isnan(values), np.nan, values == summary[1])
    if form == "probability":
        values = values.clip(1e-4, 1 - 1e-4)
        return np.log(values / (1 - values))
    return values


def _commonest(values: Array, form: ScoreForm | None) -> float:
    if form != "class" or np.isnan(values).all():
        return -1.0
    return float(np.bincount(values[~np.isnan(values)].astype(int)).argmax())


def _shares(importance: Array) -> Array:
    return importance / max(importance.sum(), 1e-300)
