"""The deployed model on the baseline and on a window. A metric's change is covariate and concept effects."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

import numpy as np

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.columns.score import are_probabilities
from shiftmon.explain.unusual import Unusual
from shiftmon.figures import Metric, Note
from shiftmon.performance import (
    MetricEvaluator,
    MetricSets,
    MetricValue,
    ModelSpec,
    PerformanceFit,
    ScoredRows,
)
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE
from shiftmon.shift import BaselineFit, Comparison, Decomposition

LARGEST_WEIGHT = 20.0
LOSSES = ("log_loss", "brier", "mae", "rmse")
LEAST_RISE, LEAST_DROP = 0.1, 0.03
"""What matters: a loss's rise as a share of the baseline's, and the fall of any other metric."""
MODEL_ERROR = 0.2
"""The share of a covariate effect that the interval allows for the model of the label being wrong."""


def fit_performance(encoder: Encoder, baseline: Encoded, fit: BaselineFit) -> PerformanceFit | None:
    """None without a label and enough rows with a score."""
    rows = _scored(baseline, fit.expected)
    if encoder.score is None or fit.label_kind is None or rows is None:
        return None
    spec = ModelSpec(
        fit.label_kind, encoder.score.form, encoder.options.threshold, fit.levels, fit.importance
    )
    return PerformanceFit.fit(rows, spec)


@dataclass(frozen=True)
class BaselinePerformance:
    encoder: Encoder
    baseline: Encoded
    fit: PerformanceFit

    def notes(self) -> list[Note]:
        assert self.encoder.label is not None
        score, positive = self.encoder.options.score[0], self.encoder.label.target.positive
        if self.fit.estimator.sign < 0:
            return [Note("score_direction", score, f"A lower {score!r} is taken to stand for {positive!r}.")]
        auc = self._metrics.realized.get("roc_auc")
        if isinstance(auc, MetricValue) and auc.value + 4 * sqrt(auc.fresh_variance) < 0.5:
            fix = "Set `positive` to the class it predicts." if positive else "Check the order of `score`."
            message = f"{score!r} ranks the baseline worse than chance. {fix}"
            return [Note("score_direction", score, message, fault=True)]
        return []

    def compare(
        self, window: Encoded, comparison: Comparison, found: Decomposition, unusual: Unusual | None
    ) -> dict[str, Metric]:
        now, why_not = self._on_window(window, found)
        reweighted = self._metrics
        if now.estimated and found.weights is not None and np.ptp(found.weights) > 0:
            # The square root gives up some of the weights' reach for much less noise.
            ratio = np.sqrt(np.minimum(found.weights[_has_score(self.baseline)], LARGEST_WEIGHT)) + 1e-6
            reweighted = self._evaluator.of_labelled(self._rows.weight * ratio)
        sides, noise = (self._metrics, reweighted, now), SamplingNoise.of(comparison, found)
        metrics = {name: _metric(name, *sides, noise, why_not) for name in self._metrics.realized}
        if unusual is None:
            return metrics
        alpha = unusual.alpha / max(len(metrics), 1)
        return {n: replace(m, dropped=_dropped(n, m, unusual, alpha)) for n, m in metrics.items()}

    @cached_property
    def _rows(self) -> ScoredRows:
        # The features are left out, since they would be copied and no metric reads them.
        sample = replace(self.baseline.sample, x=self.baseline.sample.x[:0])
        rows = _scored(replace(self.baseline, sample=sample), None)
        assert rows is not None
        return rows

    @cached_property
    def _evaluator(self) -> MetricEvaluator:
        return self.fit.estimator.evaluator(self._rows.score, self._rows.y, self.fit.prediction)

    @cached_property
    def _metrics(self) -> MetricSets:
        return self._evaluator.of_labelled(self._rows.weight)

    def _on_window(self, window: Encoded, found: Decomposition) -> tuple[MetricSets, str]:
        """The window's metrics, and why there is no estimate if there is none."""
        overlaps = "no_overlap" not in (found.ess.status, found.concept.status)
        rows, estimator = _scored(window, found.expected if overlaps else None), self.fit.estimator
        if rows is None or self.encoder.score is None:
            return MetricSets({}, {}), "The window has too few rows with a score."
        if self.encoder.score.form == "probability" and not are_probabilities(rows.score):
            return MetricSets({}, {}), "The window's scores are not probabilities, unlike the baseline's."
        metrics = estimator.evaluator(rows.score, rows.y, estimator.predict(rows)).of_all(rows.weight)
        if self.fit.prediction is None:
            return metrics, "The baseline has too few labels to estimate from."
        return (
            metrics,
            "The window has too few rows." if overlaps else "The window lies outside the baseline.",
        )


def _has_score(encoded: Encoded) -> Array:
    assert encoded.score is not None
    return ~np.isnan(encoded.score.sum(axis=0))


def _scored(encoded: Encoded, expected: Array | None) -> ScoredRows | None:
    sample = encoded.sample
    if (
        encoded.score is None
        or sample.y is None
        or (present := _has_score(encoded)).sum() < FEWEST_TO_SUMMARISE
    ):
        return None
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    rows = ScoredRows(sample.x, encoded.score, sample.y, weight, None if expected is None else expected.T)
    return rows if present.all() else rows.take(present)


@dataclass(frozen=True)
class SamplingNoise:
    baseline: float
    window: float
    """Design effects."""
    thinning: float
    """The baseline says less about the window, the fewer of its rows are like the window's."""

    @staticmethod
    def of(comparison: Comparison, found: Decomposition) -> "SamplingNoise":
        in_baseline, in_window = comparison.residual_design_effects().tolist()
        return SamplingNoise(
            in_baseline, in_window, 1 / max(found.ess.relevant or found.ess.value or 1.0, 0.02)
        )


def _metric(
    name: str,
    then: MetricSets,
    reweighted: MetricSets,
    now: MetricSets,
    noise: SamplingNoise,
    why_not: str,
) -> Metric:
    """`then` is the baseline, `reweighted` the baseline weighted towards the window, and `now` the window."""
    entries = [table.get(name) for table in (then.realized, now.realized, now.estimated)]
    baseline, realized, estimate = (entry if isinstance(entry, MetricValue) else None for entry in entries)
    found = Metric(
        baseline=baseline.value if baseline else None,
        realized=realized.value if realized else None,
        higher_is_better=name not in LOSSES,
        why_missing=next(
            (entry for entry in entries if isinstance(entry, str)), None if estimate else why_not
        ),
    )
    if baseline is None:
        return found
    if estimate and isinstance(fitted := then.like_for_like.get(name), MetricValue):
        value = _corrected(name, estimate, reweighted)
        effect = value - baseline.value
        variance = estimate.variance * noise.window + fitted.variance * noise.baseline * noise.thinning
        reach = 1.96 * sqrt(variance + (MODEL_ERROR * effect) ** 2)
        low, high = _bounded(name, value - reach), _bounded(name, value + reach)
        found = replace(found, estimated=value, low=low, high=high, covariate_effect=effect)
        if realized and isinstance(alike := now.like_for_like.get(name), MetricValue):
            found = replace(found, concept_effect=realized.value - _corrected(name, alike, reweighted))
    return found


def _dropped(name: str, metric: Metric, unusual: Unusual, alpha: float) -> bool:
    """By the realized value where the labels are in, and else by the estimate."""
    kind = "estimated" if metric.realized is None or unusual.provisional else "realized"
    value, deviation = getattr(metric, kind), unusual.inputs.get(f"{kind}/{name}")
    if value is None or metric.baseline is None or deviation is None:
        return False
    if kind == "realized" and metric.covariate_effect is not None and metric.concept_effect is not None:
        # Rows that have a label may be harder than the rest.
        change = metric.covariate_effect + metric.concept_effect
    else:
        change = value - metric.baseline
    if name in LOSSES:
        return bool(change > LEAST_RISE * metric.baseline and deviation.p_above[0] <= alpha)
    return bool(-change > LEAST_DROP and 1 - deviation.p_above[0] <= alpha)


def _corrected(name: str, estimate: MetricValue, reweighted: MetricSets) -> float:
    """The estimate, less the error that the estimator makes on baseline rows that resemble the window's."""
    realized, fitted = reweighted.realized.get(name), reweighted.like_for_like.get(name)
    if not isinstance(realized, MetricValue) or not isinstance(fitted, MetricValue):
        return estimate.value
    if name in LOSSES and fitted.value > 0:
        return estimate.value * realized.value / fitted.value
    return _bounded(name, estimate.value + realized.value - fitted.value)


def _bounded(name: str, value: float) -> float:
    return max(value, 0.0) if name in LOSSES else min(max(value, 0.0), 1.0)
