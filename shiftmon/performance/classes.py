"""A classifier's performance, from a model of the label given both the features and the score.

The model is a logistic regression, fitted on the baseline, on the log-odds of E[y | x] and on the score. The
score alone (as in confidence-based estimation) misses whatever the deployed model ignores.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shiftmon.performance.metrics import ClassMetrics
from shiftmon.performance.values import MetricEvaluator, ModelSpec, ScoredRows, ScoreForm
from shiftmon.schema.arrays import Array
from shiftmon.shift.learners import glm
from shiftmon.shift.learners.families import Bernoulli, Multinomial, class_family
from shiftmon.shift.learners.terms import Design
from shiftmon.shift.sample import thin

MOST_CELLS = 60_000
"""Rows × channels that the fit uses."""
ROWS_FOR_A_CURVE = 200
"""Outside the most frequent class."""
_FLOOR = 1e-5
_RANKS = (np.arange(32) + 0.5) / 32


@dataclass(frozen=True)
class ClassEstimator:
    classes: int
    form: ScoreForm
    threshold: float | None
    sign: float = 1.0
    """-1 where a lower score, such as a credit score, stands for the positive class."""
    quantiles: tuple[float, ...] = ()
    knots: tuple[float, ...] = ()
    coefficients: tuple[float, ...] = ()

    @staticmethod
    def fit(rows: ScoredRows, spec: ModelSpec) -> "ClassEstimator":
        classes, form = spec.label_kind.classes, spec.form
        model = ClassEstimator(classes, form, spec.threshold)
        known = rows.take(thin(np.flatnonzero(~np.isnan(rows.y)), MOST_CELLS // model._family.channels))
        if not len(known.y):
            return model
        if form == "ranking":
            model = replace(model, quantiles=tuple(np.quantile(known.score, _RANKS).tolist()))
            if (
                len(known.score) == 1
                and model._score_log_odds(known.score)[0] @ (known.y - known.y.mean()) < 0
            ):
                model = replace(model, sign=-1.0)
        if known.expected is None:
            return model
        if classes == 2 and form != "class" and np.bincount(known.y.astype(int)).min() >= ROWS_FOR_A_CURVE:
            knots = np.quantile(model._score_log_odds(known.score), [0.25, 0.5, 0.75])
            model = replace(model, knots=tuple(np.unique(knots).tolist()))
        offset, design = model._design(known)
        weight = (known.weight / known.weight.mean()).astype(np.float32)
        fitted = glm.fit(model._family, known.y.astype(np.float32), design, weight, offset)
        return replace(model, coefficients=tuple(fitted.coefficients.tolist()))

    def predict(self, rows: ScoredRows) -> Array | None:
        """Classes × rows of probabilities, if there is a model."""
        if rows.expected is None or not self.coefficients:
            return None
        offset, design = self._design(rows)
        return self._family.probabilities(offset + design.apply(np.array(self.coefficients), len(offset)))

    def evaluator(self, score: Array, y: Array, prediction: Array | None) -> MetricEvaluator:
        metrics, truth = self._metrics(score), (y == np.arange(self.classes)[:, None]).astype(float)
        estimated = None if prediction is None else partial(metrics.evaluate, prediction)
        return MetricEvaluator(~np.isnan(y), partial(metrics.evaluate, truth), estimated)

    @property
    def _family(self) -> Bernoulli | Multinomial:
        return class_family(self.classes)

    def _metrics(self, score: Array) -> ClassMetrics:
        predicted = self._predicted(score)
        if self.form == "class":
            return ClassMetrics(self.classes, None, predicted, None)
        ranks = score if len(score) > 1 else np.vstack([1 - score, self.sign * score])
        return ClassMetrics(
            self.classes, ranks, predicted, ranks.clip(0, 1) if self.form == "probability" else None
        )

    def _predicted(self, score: Array) -> Array | None:
        if self.form == "class":
            return score[0]
        if len(score) > 1 and (self.threshold is None or self.classes > 2):
            return score.argmax(axis=0)
        threshold = 0.5 if self.threshold is None and self.form == "probability" else self.threshold
        return None if threshold is None else (self.sign * score[-1] >= self.sign * threshold).astype(int)

    def _score_log_odds(self, score: Array) -> Array:
        """Channels × rows: the score on the scale of log-odds."""
        if self.form == "ranking":
            score = np.interp(score, self.quantiles, _RANKS)
        return self._log_odds(score)

    def _log_odds(self, chances: Array) -> Array:
        p = (chances[-1:] if self.classes == 2 else chances).astype(np.float32).clip(_FLOOR, 1 - _FLOOR)
        return np.log(p / (1 - p)) if self.classes == 2 else np.log(p)

    def _design(self, rows: ScoredRows) -> tuple[Array, Design]:
        """Each class has a constant and a slope for E[y | x], for the score, and for being predicted."""
        assert rows.expected is not None
        offset = self._log_odds(rows.expected)
        terms = [np.ones_like(offset), offset]
        if self.form != "class":
            evidence = self._score_log_odds(rows.score)
            terms += [evidence, *(np.maximum(evidence - knot, 0) for knot in self.knots)]
        if (predicted := self._predicted(rows.score)) is not None:
            terms.append(predicted == np.arange(self.classes)[-len(offset) :, None])
        channels = np.tile(np.arange(len(offset)), len(terms))
        return offset, Design(np.vstack(terms, dtype=np.float32), channels)
