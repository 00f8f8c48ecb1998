"""What a shift does to the deployed model: each metric's change, split into covariate and concept effects."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.columns.score import are_probabilities
from shiftmon.explain import design
from shiftmon.performance import ClassEstimator, NumberEstimator, Reading, Readings, Scored
from shiftmon.performance.readings import FEWEST_ROWS, Table
from shiftmon.result import Metric, Note
from shiftmon.shift import Decomposition, Reference
from shiftmon.shift.sample import Array

LOSSES = ("log_loss", "brier", "mae", "rmse")
LEAST_DROP = 0.02
"""Of a metric between 0 and 1."""
LEAST_RISE = 0.1
"""Of a loss, as a share of the baseline's."""
DROP_ERRORS = 3.5
"""Standard errors. Eight metrics are tested in every window."""
MODEL_ERROR = 0.15
"""The share of a covariate effect that the interval allows for the model of the label being wrong."""


@dataclass(frozen=True)
class Deployed:
    """How the deployed model did on the baseline, and the means to tell how it does on a window."""

    classifier: ClassEstimator | None
    regressor: NumberEstimator | None
    baseline: Readings
    rows: int

    @staticmethod
    def fit(encoder: Encoder, encoded: Encoded, reference: Reference) -> "Deployed | None":
        rows = _scored(encoded, reference.expected)
        if encoder.score is None or encoder.label is None or rows is None:
            return None
        if (form := encoder.score.form) == "number":
            regressor = NumberEstimator.fit(rows, encoder.levels, reference.importance)
            return Deployed(None, regressor, regressor.read(rows), len(rows.y))
        classifier = ClassEstimator.fit(rows, encoder.label.classes, form, encoder.options.threshold)
        return Deployed(classifier, None, classifier.read(rows), len(rows.y))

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
        # The baseline says less about the window, the fewer of its rows are like the window's.
        thinning = 1 / max(found.ess.relevant or found.ess.value or 1.0, 0.02)
        labelled = max(np.count_nonzero(~np.isnan(rows.y)), 1) if rows else 1
        noise = _Noise(
            *design.of_residuals(reference, window.sample).tolist(), thinning, self.rows / labelled
        )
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
    fewer_labels: float
    """How many times as many labelled rows the baseline has as the window."""


def _scored(encoded: Encoded, expected: Array | None) -> Scored | None:
    sample = encoded.sample
    if encoded.score is None or sample.y is None:
        return None
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    rows = Scored(sample.x, encoded.score, sample.y, weight, None if expected is None else expected.T)
    present = ~np.isnan(encoded.score).any(axis=0)
    if np.count_nonzero(present) < FEWEST_ROWS:
        return None
    return rows if present.all() else rows.take(present)


def _metric(
    name: str, then: Readings, now: Readings, noise: _Noise, why_not: str, provisional: bool
) -> Metric:
    def reading(table: Table) -> Reading | None:
        return found if isinstance(found := table.get(name), Reading) else None

    tables = (now.realized, then.realized, now.estimated)
    reason = next((why for table in tables if isinstance(why := table.get(name), str)), None)
    baseline, fitted, realized = reading(then.realized), reading(then.like_for_like), reading(now.realized)
    metric = Metric(
        baseline=baseline.value if baseline else None,
        realized=realized.value if realized else None,
        higher_is_better=name not in LOSSES,
        why_missing=reason or (None if now.estimated else why_not),
    )
    if baseline is None or fitted is None:
        return metric
    change, variance = None, fitted.variance * (noise.baseline + noise.window * noise.fewer_labels)
    if estimate := reading(now.estimated):
        value = _anchored(name, estimate, baseline, fitted)
        change = value - baseline.value
        variance = estimate.variance * noise.window + fitted.variance * noise.baseline * noise.thinning
        reach = 1.96 * sqrt(variance + (MODEL_ERROR * change) ** 2)
        low, high = (_bounded(name, value + side * reach) for side in (-1, 1))
        metric = replace(metric, estimated=value, low=low, high=high, covariate_effect=change)
    if realized and (alike := reading(now.like_for_like)):
        metric = replace(metric, concept_effect=realized.value - _anchored(name, alike, baseline, fitted))
        if not provisional:
            change = (change or 0.0) + (metric.concept_effect or 0.0)
            variance = alike.variance * noise.window + fitted.variance * noise.baseline
    elif realized and not provisional:
        change = realized.value - baseline.value
    if change is None:
        return metric
    worse, least = (change, LEAST_RISE * baseline.value) if name in LOSSES else (-change, LEAST_DROP)
    return replace(metric, dropped=worse > max(least, DROP_ERRORS * sqrt(variance)))


def _anchored(name: str, estimate: Reading, baseline: Reading, fitted: Reading) -> float:
    """The estimate, less the error that the same estimator makes on the baseline."""
    if name in LOSSES and fitted.value > 0:
        return estimate.value * baseline.value / fitted.value
    return _bounded(name, estimate.value + baseline.value - fitted.value)


def _bounded(name: str, value: float) -> float:
    return max(value, 0.0) if name in LOSSES else min(max(value, 0.0), 1.0)
