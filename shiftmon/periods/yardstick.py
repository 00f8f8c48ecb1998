"""The spread of every statistic over the baseline's periods of one length, and a window held against it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftmon.periods.rows import SCORED, PredictedRows, Timing
from shiftmon.periods.split import FEWEST_PERIODS, cut
from shiftmon.periods.spread import (
    FEWEST_MEASURED,
    OTHER_TAILS,
    TAILS,
    Deviation,
    Spread,
    Statistic,
    Statistics,
)
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift import BaselineFit, Comparison, Thresholds
from shiftmon.shift.covariate import without_labels

ROWS_IN_A_BLOCK = 5
USUAL = 0.9
"""The share of the periods that stay within a usual size."""
_CELLS_OF_THE_PERIODS, _CELLS_OF_A_WINDOW = 20_000_000, 2_000_000
_VARIANCE_OF_A_MAXIMUM = 0.1
"""Of the largest of some hundreds of independent |z|: π² / (12 ln 2K) by Gumbel's law."""

Deviations = dict[str, Deviation]


@dataclass(frozen=True)
class Yardstick:
    window: int
    """The windows' length in seconds, or 0 where they have no times."""
    timing: Timing
    periods: int
    rows: float
    """Of a typical period."""
    dependent: bool
    """Whether the baseline's rows move together through time, so that its periods really differ."""
    spreads: dict[str, Spread]
    usual_concept: float = 0.0
    usual_covariate: float = 0.0
    """In nats."""
    usual_ess: float = 1.0

    @staticmethod
    def fit(baseline: PredictedRows, window: int) -> "Yardstick":
        fit = baseline.baseline
        periods, length = cut(fit.sample, window, fit.seed)
        typical = float(np.median([len(rows) for rows in periods]))
        timing = Timing(length, round(length * ROWS_IN_A_BLOCK / typical))
        most = int(np.clip(_CELLS_OF_THE_PERIODS // (len(fit.levels) * len(periods)), 300, 5000))
        found = [
            baseline.input_statistics(rows, most)
            | baseline.metric_statistics(rows)
            | baseline.label_statistics(rows, timing)
            for rows in periods
        ]
        series = {name: [each[name] for each in found if name in each] for name in set().union(*found)}
        series = {name: series[name] for name in sorted(series) if len(series[name]) >= FEWEST_MEASURED}
        dependent = bool(length and (fit.dependence.features.length or fit.dependence.residuals.length))
        for prefix in ("", SCORED):
            if regions := series.get(f"{prefix}regions"):
                series[f"{prefix}largest_region"] = _largest_held_out(regions, dependent)
        spreads = {name: Spread.fit(statistics) for name, statistics in series.items()}
        yardstick = Yardstick(window, timing, len(periods), typical, dependent, spreads)
        if not dependent:
            return yardstick
        divergences = [float((each["divergence"].value ** 2).sum()) / 2 for each in found]
        covariate, ess = _as_a_window(fit, periods[np.argsort(divergences)[int(USUAL * (len(found) - 1))]])
        concept = _usual_concept(found, [int(fit.sample.labelled[rows].sum()) for rows in periods])
        return replace(
            yardstick,
            usual_concept=concept if fit.dependence.residuals.length else 0.0,
            usual_covariate=max(covariate, float(np.quantile(divergences, USUAL))),
            usual_ess=ess,
        )

    def of_inputs(self, window: PredictedRows) -> Deviations:
        """All that needs no label, and the metrics."""
        rows, most = np.arange(len(window.sample)), max(_CELLS_OF_A_WINDOW // len(window.sample.x), 1000)
        found = window.input_statistics(rows, most)
        for name, (value, variance) in window.metric_statistics(rows).items():
            if name in self.spreads:
                # A handful of rows can seem to have no variance, so it is at least what the periods' implies.
                used = window.sample.labelled.sum() if name.startswith("realized") else len(rows)
                found[name] = Statistic(
                    value, np.maximum(variance, self.spreads[name].typical * self.rows / used)
                )
        return self._deviations(found)

    def of_labels(self, window: PredictedRows, y: Array | None = None) -> Deviations:
        found = window.label_statistics(np.arange(len(window.sample)), self.timing, y)
        rows = int(window.sample.labelled.sum()) if y is None else len(y)
        return self._with_largest(self._deviations(found, rows))

    def least_of_labels(self, window: PredictedRows, found: Deviations) -> Deviations:
        """What is left of `found` under the least favourable filling of the missing labels."""
        filled = [self.of_labels(window, y) for y in window.fillings()]
        least = {}
        for name, deviation in found.items():
            effects = np.array([deviation.effect, *(each[name].effect for each in filled)])
            least[name] = deviation._replace(effect=np.clip(0, effects.min(axis=0), effects.max(axis=0)))
        return self._with_largest(least)

    def _deviations(self, statistics: Statistics, rows: int = 1) -> Deviations:
        return {
            name: self.spreads[name].deviation(
                statistic, self.dependent, rows, OTHER_TAILS.get(name.removeprefix(SCORED), TAILS)
            )
            for name, statistic in statistics.items()
            if name in self.spreads
        }

    def _with_largest(self, found: Deviations) -> Deviations:
        largest = {
            f"{p}largest_region": _largest(found[f"{p}regions"])
            for p in ("", SCORED)
            if f"{p}regions" in found
        }
        return found | self._deviations(largest)


def _largest(regions: Deviation) -> Statistic:
    return Statistic(np.abs(regions.z).max(keepdims=True), np.array([_VARIANCE_OF_A_MAXIMUM]))


def _largest_held_out(regions: Sequence[Statistic], dependent: bool) -> list[Statistic]:
    """Each period's largest |z| against the others. Its spread pays for the search among the regions."""
    found = []
    for held in np.array_split(np.arange(len(regions)), min(FEWEST_PERIODS, len(regions))):
        others = Spread.fit([*regions[: held[0]], *regions[held[-1] + 1 :]])
        found += [_largest(others.deviation(regions[number], dependent)) for number in held]
    return found


def _usual_concept(periods: Sequence[Statistics], rows: Sequence[int]) -> float:
    """A period's concept shift is (χ² − its degrees of freedom) / 2n, over its level, slope and size."""
    sizes = []
    for each, count in zip(periods, rows, strict=True):
        if "level" in each:
            value, variance = np.hstack([each[name] for name in ("level", "slope", "size")])
            sizes.append(np.nansum(value**2 / (variance + 1e-12) - 1) / (2 * count))
    return max(float(np.quantile(sizes, USUAL)), 0.0) if sizes else 0.0


def _as_a_window(fit: BaselineFit, rows: Array) -> tuple[float, float]:
    """The covariate shift and the ESS of one period against all the others."""
    if len(rows) < FEWEST_ROWS:
        return 0.0, 1.0
    others = np.setdiff1d(np.arange(len(fit.sample)), rows)
    rest = replace(fit, sample=fit.sample.take(others), fold=fit.fold[others], label_fit=None)
    found = without_labels(Comparison(rest, fit.sample.take(rows)), Thresholds())
    return found.covariate.value or 0.0, found.ess.value or 0.0
