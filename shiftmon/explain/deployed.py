"""The deployed model on the baseline, kept to hold its performance on each window against."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.columns.score import are_probabilities
from shiftmon.explain.effects import Noise, metric
from shiftmon.performance import ClassEstimator, NumberEstimator, Reader, Reading, Readings, Scored
from shiftmon.performance.readings import FEWEST_ROWS
from shiftmon.result import Metric, Note
from shiftmon.shift import BaselineFit, Decomposition
from shiftmon.shift.sample import Array
from shiftmon.shift.state import flatten, rebuild
from shiftmon.shift.trees import Trees

LARGEST_WEIGHT = 20.0


@dataclass(frozen=True)
class Deployed:
    estimator: ClassEstimator | NumberEstimator
    present: Array
    """Which of the baseline's rows have a score. The other arrays cover only those."""
    score: Array
    y: Array
    weight: Array
    prediction: Array | None

    @staticmethod
    def fit(encoder: Encoder, encoded: Encoded, reference: BaselineFit) -> "Deployed | None":
        rows = _scored(encoded, reference.expected)
        if encoder.score is None or encoder.label is None or rows is None:
            return None
        estimator: ClassEstimator | NumberEstimator
        if (form := encoder.score.form) == "number":
            estimator = NumberEstimator.fit(rows, encoder.levels, reference.importance)
        else:
            estimator = ClassEstimator.fit(rows, encoder.label.classes, form, encoder.options.threshold)
        return Deployed(
            estimator, _present(encoded), rows.score, rows.y, rows.weight, estimator.predict(rows)
        )

    def state(self) -> dict[str, Array]:
        return flatten(self)

    @staticmethod
    def restore(state: dict[str, Array]) -> "Deployed":
        return rebuild(state, (Deployed, ClassEstimator, NumberEstimator, Trees))

    def notes(self, score: str, positive: str | None) -> list[Note]:
        if isinstance(self.estimator, ClassEstimator) and self.estimator.sign < 0:
            return [Note("score_direction", score, f"A lower {score!r} is taken to stand for {positive!r}.")]
        auc = self._baseline.realized.get("roc_auc")
        if isinstance(auc, Reading) and auc.value + 4 * sqrt(auc.fresh_variance) < 0.5:
            fix = "Set `positive` to the class it predicts." if positive else "Check the order of `score`."
            message = f"{score!r} ranks the baseline worse than chance. {fix}"
            return [Note("score_direction", score, message, fault=True)]
        return []

    def metrics(
        self, reference: BaselineFit, window: Encoded, found: Decomposition, provisional: bool
    ) -> dict[str, Metric]:
        now, why_not = self._read(window, found)
        tilted = self._baseline
        if now.estimated and found.weights is not None and np.ptp(found.weights) > 0:
            # The square root gives up some of the weights' reach for much less noise .
            tilt = np.sqrt(np.minimum(found.weights[self.present], LARGEST_WEIGHT)) + 1e-6
            tilted = self._reader.of_labelled(self.weight * tilt)
        noise = Noise.of(reference, window.sample, found)
        sides = (self._baseline, tilted, now)
        return {name: metric(name, *sides, noise, why_not, provisional) for name in self._baseline.realized}

    @cached_property
    def _reader(self) -> Reader:
        return self.estimator.reader(self.score, self.y, self.prediction)

    @cached_property
    def _baseline(self) -> Readings:
        return self._reader.of_labelled(self.weight)

    def _read(self, window: Encoded, found: Decomposition) -> tuple[Readings, str]:
        """The window's readings, and why there is no estimate if there is none."""
        overlaps = "no_overlap" not in (found.ess.status, found.concept.status)
        rows, estimator = _scored(window, found.expected if overlaps else None), self.estimator
        if rows is None:
            return Readings({}, {}), "The window has too few rows with a score."
        probabilities = isinstance(estimator, ClassEstimator) and estimator.form == "probability"
        if probabilities and not are_probabilities(rows.score):
            return Readings({}, {}), "The window's scores are not probabilities, unlike the baseline's."
        readings = estimator.reader(rows.score, rows.y, estimator.predict(rows)).of_all(rows.weight)
        if self.prediction is None:
            return readings, "The baseline has too few labels to estimate from."
        return (
            readings,
            "The window has too few rows." if overlaps else "The window lies outside the baseline.",
        )


def _present(encoded: Encoded) -> Array:
    assert encoded.score is not None
    return ~np.isnan(encoded.score.sum(axis=0))


def _scored(encoded: Encoded, expected: Array | None) -> Scored | None:
    sample = encoded.sample
    if (
        encoded.score is None
        or sample.y is None
        or np.count_nonzero(present := _present(encoded)) < FEWEST_ROWS
    ):
        return None
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    rows = Scored(sample.x, encoded.score, sample.y, weight, None if expected is None else expected.T)
    return rows if present.all() else rows.take(present)
