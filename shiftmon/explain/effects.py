"""What a shift does to the deployed model: each metric's change, split into covariate and concept effects."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.columns.score import are_probabilities
from shiftmon.explain import design
from shiftmon.performance import ClassEstimator, NumberEstimator, Reading, Readings, Scored
from shiftmon.performance.readings import FEWEST_ROWS
from shiftmon.result import Metric, Note
from shiftmon.shift import Decomposition, Reference, Sample
from shiftmon.shift.sample import Array

LOSSES = {"log_loss": 0.15, "brier": 0.15, "mae": 0.1, "rmse": 0.1}
"""The rise that matters, as a share of the baseline's. The first two also follow the label's rate."""
LEAST_DROP = 0.03
"""The fall that matters in any other metric."""
DROP_ERRORS = 4.0
"""Standard errors. Eight metrics are tested in every window and segment."""
MODEL_ERROR = 0.15
"""The share of a covariate effect that the interval allows for the model of the label being wrong."""


@dataclass(frozen=True)
class Deployed:
    """How the deployed model did on the baseline, and the means to tell how it does on a window."""

    classifier: ClassEstimator | None
    regressor: NumberEstimator | None
    baseline: Readings

    @staticmethod
    def fit(encoder: Encoder, encoded: Encoded, reference: Reference) -> "Deployed | None":
        rows = _scored(encoded, reference.expected)
        if encoder.score is None or encoder.label is None or rows is None:
            return None
        if (form := encoder.score.form) == "number":
            regressor = NumberEstimator.fit(rows, encoder.levels, reference.importance)
            return Deployed(None, regressor, regressor.read(rows))
        classifier = ClassEstimator.fit(rows, encoder.label.classes, form, encoder.options.threshold)
        return Deployed(classifier, None, classifier.read(rows))

    def notes(self, score: str, positive: str | None) -> list[Note]:
        if self.classifier is not None and self.classifier.sign < 0:
            return [Note("score_direction", score, f"A lower {score!r} is taken to stand for {positive!r}.")]
        auc, noise = (table.get("roc_auc") for table in (self.baseline.realized, self.baseline.like_for_like))
        if (
            isinstance(auc, Reading)
            and isinstance(noise, Reading)
            and auc.value + 4 * sqrt(noise.variance) < 0.5
        ):
            fix = (
                "Set `positive` to the class that it predicts." if positive else "Check the order of `score`."
            )
            return [
                Note("score_direction", score, f"{score!r} ranks the baseline worse than chance. {fix}", True)
            ]
        return []

    def metrics(
        self, reference: Reference, window: Encoded, found: Decomposition, provisional: bool
    ) -> dict[str, Metric]:
        overlaps = "no_overlap" not in (found.ess.status, found.concept.status)
        rows = _scored(window, found.expected if overlaps else None)
        why_not = "The window has too few rows." if overlaps else "The window lies outside the baseline."
        estimator = self.classifier or self.regressor
        if rows is None or estimator is None:
            why_not = "The window has too few rows with a score."
        elif self.classifier and self.classifier.form == "probability" and not are_probabilities(rows.score):
            rows, why_not = None, "The window's scores are not probabilities, unlike the baseline's."
        elif overlaps and not self.baseline.estimated:
            why_not = "The baseline has too few labels to estimate from."
        now = estimator.read(rows) if rows and estimator else Readings({}, {}, {})
        noise = _Noise.of(reference, window.sample, found)
        return {
            name: _metric(name, self.baseline, now, noise, why_not, provisional)
            for name in self.baseline.realized
        }


@dataclass(frozen=True)
class _Noise:
    baseline: float
    window: float
    """Design effects."""
    thinning: float
    """The baseline says less about the window, the fewer of its rows are like the window's."""
    fewer_rows: float
    fewer_labels: float
    """How many times as many rows the baseline has as the window, and as its labelled part."""

    @staticmethod
    def of(reference: Reference, window: Sample, found: Decomposition) -> "_Noise":
        in_baseline, in_window = design.of_residuals(reference, window).tolist()
        rows = int(reference.sample.labelled.sum())
        return _Noise(
            baseline=in_baseline,
            window=in_window,
            thinning=1 / max(found.ess.relevant or found.ess.value or 1.0, 0.02),
            fewer_rows=rows / max(len(window), 1),
            fewer_labels=rows / max(int(window.labelled.sum()), 1),
        )

    def variance(self, usual: float, own: float, labelled: bool) -> float:
        """Of a metric's change by chance, given its variance on the baseline and the window's own.

        A handful of rows can seem to have none, so the window's is at least what the baseline's implies.
        """
        fewer, thinning = (self.fewer_labels, 1.0) if labelled else (self.fewer_rows, self.thinning)
        return usual * self.baseline * thinning + max(usual * fewer, own) * self.window


def _scored(encoded: Encoded, expected: Array | None) -> Scored | None:
    sample = encoded.sample
    if encoded.score is None or sample.y is None:
        return None
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    rows = Scored(sample.x, encoded.score, sample.y, weight, None if expected is None else expected.T)
    present = ~np.isnan(encoded.score.sum(axis=0))
    if np.count_nonzero(present) < FEWEST_ROWS:
        return None
    return rows if present.all() else rows.take(present)


def _metric(
    name: str, then: Readings, now: Readings, noise: _Noise, why_not: str, provisional: bool
) -> Metric:
    tables = (then.realized, then.like_for_like, now.realized, now.estimated, now.like_for_like)
    entries = [table.get(name) for table in tables]
    baseline, fitted, realized, estimate, alike = (e if isinstance(e, Reading) else None for e in entries)
    metric = Metric(
        baseline=baseline.value if baseline else None,
        realized=realized.value if realized else None,
        higher_is_better=name not in LOSSES,
        why_missing=next((e for e in entries if isinstance(e, str)), None if estimate else why_not),
    )
    if baseline is None:
        return metric
    if fitted and estimate:
        value = _anchored(name, estimate, baseline, fitted)
        variance = estimate.variance * noise.window + fitted.variance * noise.baseline * noise.thinning
        effect = value - baseline.value
        reach = 1.96 * sqrt(variance + (MODEL_ERROR * effect) ** 2)
        low, high = _bounded(name, value - reach), _bounded(name, value + reach)
        metric = replace(metric, estimated=value, low=low, high=high, covariate_effect=effect)
    if fitted and realized and alike:
        metric = replace(metric, concept_effect=realized.value - _anchored(name, alike, baseline, fitted))
    usual = max(baseline.fresh_variance, fitted.fresh_variance if fitted else 0.0)
    if realized and not provisional:
        parts = (metric.covariate_effect, metric.concept_effect)
        change = realized.value - baseline.value if None in parts else sum(filter(None, parts))
        variance = noise.variance(usual, realized.fresh_variance, labelled=True)
        return replace(metric, dropped=_dropped(name, baseline.value, change, variance))
    if estimate and metric.covariate_effect is not None:
        variance = noise.variance(usual, estimate.fresh_variance, labelled=False)
        return replace(metric, dropped=_dropped(name, baseline.value, metric.covariate_effect, variance))
    return metric


def _dropped(name: str, baseline: float, change: float, variance: float) -> bool:
    worse, least = (change, LOSSES[name] * baseline) if name in LOSSES else (-change, LEAST_DROP)
    return worse > max(least, DROP_ERRORS * sqrt(variance))


def _anchored(name: str, estimate: Reading, baseline: Reading, fitted: Reading) -> float:
    """The estimate, less the error that the same estimator makes on the baseline."""
    if name in LOSSES and fitted.value > 0:
        return estimate.value * baseline.value / fitted.value
    return _bounded(name, estimate.value + baseline.value - fitted.value)


def _bounded(name: str, value: float) -> float:
    return max(value, 0.0) if name in LOSSES else min(max(value, 0.0), 1.0)
