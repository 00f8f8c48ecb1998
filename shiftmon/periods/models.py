"""What the periods' statistics need from the baseline, whatever the periods' length."""

from dataclasses import dataclass, replace

import numpy as np

from shiftmon.performance.values import ScoreForm
from shiftmon.periods.inputs import Marginals, Moments
from shiftmon.periods.predictors import Predictor
from shiftmon.periods.residuals import CELLS
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.shift import BaselineFit, Sample

REGION_FEATURES = 12
JOINT_FEATURES = 32
SURROGATE_ROWS, CALIBRATION_ROWS = 6000, 20_000
MOST_CALIBRATED_SCORES = 8
FAR_BETTER = 2.0
"""The factor on the mean absolute error from which m alone is the sharper."""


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
    surrogate: Predictor | None = None
    """Predicts the score from the features, which tells what the deployed model relies on."""
    calibration: Predictor | None = None
    """Predicts the label from the score alone. None where m does far better."""

    @staticmethod
    def fit(baseline: BaselineFit, score: Array | None, form: ScoreForm | None) -> "PeriodModels":
        sample, levels, for_label = baseline.sample, baseline.levels, _shares(baseline.importance)
        features = Marginals.fit(sample.x, levels, sample.shares)
        scores, summary, surrogate, calibration, reliance = None, (0, -1.0), None, None, for_label
        if score is not None:
            scores = Marginals.fit(score, np.zeros(len(score), int), sample.shares)
            summary = (int(np.nan_to_num(score).var(axis=1).argmax()), _commonest(score[0], form))
            scored = replace(sample, y=_one_number(score, form, summary))
            kind = LabelKind("continuous")
            surrogate = Predictor.fit(scored, levels, baseline.hashes, kind, baseline.seed, SURROGATE_ROWS)
            if surrogate is not None:
                # One column of many does not show what the others rely on.
                many = baseline.label_kind is not None and baseline.label_kind.classes > 2
                reliance = np.maximum(_shares(surrogate.importance), for_label * many)
            calibration = _calibration(baseline, score, form)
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
            calibration=calibration,
        )

    def one_number(self, score: Array) -> Array:
        """The score as the surrogate predicts it."""
        return _one_number(score, self.form, self.summary)


def by_score(sample: Sample, score: Array, form: ScoreForm | None) -> Sample:
    """With the score in place of the features."""
    return replace(sample, x=_on_its_scale(score, form).clip(-1e30, 1e30).astype(np.float32))


def _calibration(baseline: BaselineFit, score: Array, form: ScoreForm | None) -> Predictor | None:
    """The deployed model has seen neither the baseline nor a window, so it errs alike on both. m does not."""
    kind, fit, sample = baseline.label_kind, baseline.label_fit, by_score(baseline.sample, score, form)
    if kind is None or fit is None or sample.y is None or len(score) > MOST_CALIBRATED_SCORES:
        return None
    known = sample.labelled & ~np.isnan(score.sum(axis=0))
    levels = np.full(len(score), kind.classes + 1 if form == "class" else 0)
    found = Predictor.fit(sample.take(known), levels, None, kind, baseline.seed, CALIBRATION_ROWS)
    if found is None:
        return None
    truth = sample.y[known, None] == np.arange(kind.classes) if kind.classes else sample.y[known, None]
    own, of_m = (
        np.abs(truth - model.expected(prediction[:, known])).mean()
        for model, prediction in ((found.model, found.predict(sample)), (fit.model, fit.out_of_fold))
    )
    return found if own <= FAR_BETTER * of_m else None


def _on_its_scale(score: Array, form: ScoreForm | None) -> Array:
    if form != "probability":
        return score
    chances = score.clip(1e-4, 1 - 1e-4)
    return np.log(chances / (1 - chances))


def _one_number(score: Array, form: ScoreForm | None, summary: tuple[int, float]) -> Array:
    values = _on_its_scale(score[summary[0]], form)
    return np.where(np.isnan(values), np.nan, values == summary[1]) if form == "class" else values


def _commonest(values: Array, form: ScoreForm | None) -> float:
    if form != "class" or np.isnan(values).all():
        return -1.0
    return float(np.bincount(values[~np.isnan(values)].astype(int)).argmax())


def _shares(importance: Array) -> Array:
    return importance / max(importance.sum(), 1e-300)
