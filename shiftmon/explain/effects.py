"""What a shift does to the deployed model: each metric's change, split into covariate and concept effects."""

from dataclasses import dataclass, replace
from math import sqrt

from shiftmon.explain import design
from shiftmon.performance import Reading, Readings
from shiftmon.result import Metric
from shiftmon.shift import BaselineFit, Decomposition, Sample

LOSSES = {"log_loss": 0.15, "brier": 0.15, "mae": 0.1, "rmse": 0.1}
"""The rise that matters, as a share of the baseline's. The first two also follow the label's rate."""
LEAST_DROP = 0.03
"""The fall that matters in any other metric."""
DROP_ERRORS = 4.0
"""Standard errors. Eight metrics are tested in every window and segment."""
MODEL_ERROR = 0.2
"""The share of a covariate effect that the interval allows for the model of the label being wrong."""


@dataclass(frozen=True)
class Noise:
    baseline: float
    window: float
    """Design effects."""
    thinning: float
    """The baseline says less about the window, the fewer of its rows are like the window's."""
    fewer_rows: float
    fewer_labels: float
    """How many times as many rows the baseline has as the window, and as its labelled part."""

    @staticmethod
    def of(reference: BaselineFit, window: Sample, found: Decomposition) -> "Noise":
        in_baseline, in_window = design.of_residuals(reference, window).tolist()
        rows = int(reference.sample.labelled.sum())
        return Noise(
            baseline=in_baseline,
            window=in_window,
            thinning=1 / max(found.ess.relevant or found.ess.value or 1.0, 0.02),
            fewer_rows=rows / max(len(window), 1),
            fewer_labels=rows / max(int(window.labelled.sum()), 1),
        )

    def variance(self, usual: float, own: Reading, labelled: bool) -> float:
        """Of a metric's change by chance, given its variance on the baseline and the window's own.

        A handful of rows can seem to have none, so the window's is at least what the baseline's implies.
        """
        fewer, thinning = (self.fewer_labels, 1.0) if labelled else (self.fewer_rows, self.thinning)
        return usual * self.baseline * thinning + max(usual * fewer, own.fresh_variance) * self.window


def metric(
    name: str, then: Readings, tilted: Readings, now: Readings, noise: Noise, why_not: str, provisional: bool
) -> Metric:
    """`then` is the baseline, `tilted` the baseline weighted towards the window, and `now` the window."""
    entries = [table.get(name) for table in (then.realized, now.realized, now.estimated)]
    baseline, realized, estimate = (entry if isinstance(entry, Reading) else None for entry in entries)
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
    fitted, usual = then.like_for_like.get(name), baseline.fresh_variance
    if estimate and isinstance(fitted, Reading):
        value, usual = _corrected(name, estimate, tilted), max(usual, fitted.fresh_variance)
        effect = value - baseline.value
        variance = estimate.variance * noise.window + fitted.variance * noise.baseline * noise.thinning
        reach = 1.96 * sqrt(variance + (MODEL_ERROR * effect) ** 2)
        low, high = _bounded(name, value - reach), _bounded(name, value + reach)
        dropped = _dropped(name, baseline.value, effect, noise.variance(usual, estimate, labelled=False))
        found = replace(found, estimated=value, low=low, high=high, covariate_effect=effect, dropped=dropped)
    if realized is None:
        return found
    change = realized.value - baseline.value
    if found.covariate_effect is not None and isinstance(alike := now.like_for_like.get(name), Reading):
        concept_effect = realized.value - _corrected(name, alike, tilted)
        change = found.covariate_effect + concept_effect
        found = replace(found, concept_effect=concept_effect)
    dropped = _dropped(name, baseline.value, change, noise.variance(usual, realized, labelled=True))
    return found if provisional else replace(found, dropped=dropped)


def _dropped(name: str, baseline: float, change: float, variance: float) -> bool:
    worse, least = (change, LOSSES[name] * baseline) if name in LOSSES else (-change, LEAST_DROP)
    return worse > max(least, DROP_ERRORS * sqrt(variance))


def _corrected(name: str, estimate: Reading, tilted: Readings) -> float:
    """The estimate, less the error that the estimator makes on baseline rows that resemble the window's."""
    realized, fitted = tilted.realized.get(name), tilted.like_for_like.get(name)
    if not isinstance(realized, Reading) or not isinstance(fitted, Reading):
        return estimate.value
    if name in LOSSES and fitted.value > 0:
        return estimate.value * realized.value / fitted.value
    return _bounded(name, estimate.value + realized.value - fitted.value)


def _bounded(name: str, value: float) -> float:
    return max(value, 0.0) if name in LOSSES else min(max(value, 0.0), 1.0)
