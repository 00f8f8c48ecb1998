"""Concept shift of one window, with all that a result says about it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from shiftmon.estimates import ConceptDetail, Estimate
from shiftmon.shift.alignment import ERROR_OVER_NOISE, aligned_slopes
from shiftmon.shift.concept_size import Size, concept_size
from shiftmon.shift.concept_test import PRIOR_CONSTANT, ConceptTest
from shiftmon.shift.dependence import period
from shiftmon.shift.families import sigmoid
from shiftmon.shift.filling import surviving_share, weakened
from shiftmon.shift.findings import Box, Thresholds
from shiftmon.shift.marginal import estimate
from shiftmon.shift.pair import Pair
from shiftmon.shift.prepared import FEWEST_ROWS, Prediction, filled_labels
from shiftmon.shift.regions import Departures, strongest_regions
from shiftmon.shift.sample import Array
from shiftmon.shift.scores import Sides
from shiftmon.shift.terms import by_column
from shiftmon.shift.wobble import periods, wobble

LEAST_OVERLAP = 0.1
WHOLE_OVERLAP = 0.9


@dataclass(frozen=True)
class Concept:
    shift: Estimate
    detail: ConceptDetail | None = None
    drivers: Array | None = None
    boxes: tuple[Box, ...] = ()


def matters_from(thresholds: Thresholds, entropy: float) -> float:
    """A fixed size would miss rare labels: fraud that doubles from 0.5% to 1% is 0.002 nats."""
    return min(0.01, 0.025 * entropy) if thresholds.concept is None else thresholds.concept


def concept_shift(pair: Pair, prediction: Prediction, thresholds: Thresholds) -> Concept:
    """E over the window's x of KL(P(y | x) || Q(y | x)), in nats (Polo 2021, theorem 6.1)."""
    ratio = pair.labelled_ratio
    overlap = ratio.overlap()
    share = float(pair.labelled.window_mean(overlap))
    if share < LEAST_OVERLAP:
        return Concept(Estimate("no_overlap"))
    sides = pair.sides_by(pair.prepared.dependence.residuals).only(pair.has_label & overlap)
    if min(np.count_nonzero(part) for part in np.split(sides.weight, [sides.split])) < FEWEST_ROWS / 2:
        return Concept(Estimate("no_overlap"))
    test = _test(pair, sides)
    size = concept_size(test)
    if test.p_value <= 0.05:
        size = size.with_first_channel_times(pair.noisiness.dilution)

    matters = matters_from(thresholds, prediction.model.entropy)
    shift = estimate(
        size.value, size.low, size.high, test.p_value, thresholds.alpha, matters, share < WHOLE_OVERLAP
    )
    least = None
    if not pair.window.labelled.all():
        missing = ~pair.window.labelled & overlap[sides.split :]
        kept = surviving_share(test, size.movement, missing, pair.window.shares)
        value, low, high = (kept**2 * nats for nats in (size.value, size.low, size.high))
        least = estimate(value, low, high, weakened(test.p_value, kept), thresholds.alpha, matters)
    detail = ConceptDetail(
        measured_share=share,
        smallest_detectable=_smallest_detectable(test, size, thresholds.alpha),
        matters_from=matters,
        wobble=_wobble(pair, prediction),
        least=least,
        # A class that is new adds directions, which would not line up with those of other windows.
        evidence=test.evidence() if test.outcome.family == prediction.model.family else None,
    )
    drivers = _drivers(pair, prediction, test, size)
    significant = test.p_value <= thresholds.alpha
    return Concept(
        shift, detail, drivers, _boxes(pair, prediction, test, size, drivers) if significant else ()
    )


def _test(pair: Pair, sides: Sides) -> ConceptTest:
    ratio, outcome = pair.labelled_ratio, pair.outcome
    e = sigmoid(ratio.log_ratio + np.float32(ratio.log_prior))
    extra = np.vstack([outcome.link, e])
    extra = (extra - extra.mean(axis=1, keepdims=True)) / (extra.std(axis=1, keepdims=True) + 1e-3)
    doubt = np.zeros(outcome.family.channels)
    if (slopes := aligned_slopes(outcome.link, ratio, e, pair.labelled)).any():
        per_slope = pair.noisiness.per_slope
        doubt[: len(per_slope)] = ERROR_OVER_NOISE * np.abs(slopes[: len(per_slope)]) * per_slope
    scan = pair.table.scan
    scan.columns[len(scan.z) :] = extra
    return ConceptTest(outcome, scan, pair.watched, e, sides, pair.table.caution, doubt)


def _smallest_detectable(test: ConceptTest, size: Size, alpha: float) -> float:
    """(z for the constant direction's share of alpha + z for 80% power)² units of χ²."""
    level = alpha * PRIOR_CONSTANT * test.outcome.family.emphasis[0]
    bar = -stdtrit(test.tested.scores.degrees_of_freedom[0], level / 2)
    return float((bar + 0.8416) ** 2 * size.unit)


def _wobble(pair: Pair, prediction: Prediction) -> float | None:
    baseline = pair.prepared.sample
    if baseline.time is None or pair.window.time is None:
        return None
    own = periods(baseline.time, period(pair.window.time, baseline.time))
    if own is None:
        return None
    if not pair.prepared.dependence.residuals.length:
        return 0.0
    directions = pair.table.scan.z[pair.watched[:4], : len(baseline)]
    return wobble(prediction.outcome(baseline), directions, baseline.shares * baseline.labelled, own)


def _drivers(pair: Pair, prediction: Prediction, test: ConceptTest, size: Size) -> Array:
    """Nats for each feature, then for the constant. A move along the prediction is shared by importance."""
    amounts = by_column(size.movement.terms, size.by_term, len(test.z))
    importance = prediction.importance
    along_link = amounts[test.columns : -1].sum()
    features = np.bincount(pair.table.owners, amounts[: test.columns], len(importance))
    shares = np.maximum(
        np.append(features + along_link * importance / (importance.sum() or 1), amounts[-1]), 0
    )
    if shares.sum() <= 0:
        shares[-1] = 1
    return size.value * shares / shares.sum()


def _boxes(
    pair: Pair, prediction: Prediction, test: ConceptTest, size: Size, drivers: Array
) -> tuple[Box, ...]:
    features = [
        int(j) for j in np.argsort(-drivers[:-1], kind="stable")[:4] if drivers[j] > 0.05 * size.value
    ]
    if not features:
        return ()
    movement, window = size.movement, slice(test.sides.split, None)
    by_channel = np.bincount(movement.design.channel, size.by_term)
    channel = prediction.model.shown_channel(by_channel)
    if channel is None:
        return ()
    baseline = (movement.fit.eta - movement.tau)[:, window]
    residual, curvature = test.outcome.family.score(test.outcome.y[window], baseline)
    outcome, observed = prediction.model.observed(filled_labels(pair.window), channel)
    expected = pair.expected[:, outcome or 0]
    rows = Departures(
        pair.window.x,
        test.sides.weight[window],
        residual[channel],
        curvature.variance[channel],
        expected,
        observed,
        outcome,
    )
    holdout = pair.prepared.dependence.halves(pair.window)
    return tuple(strongest_regions(rows, features, pair.prepared.levels, holdout))
