"""Shifts of the features, of the label, and of the features given the label."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from shiftmon.estimates import Estimate
from shiftmon.shift.domain import Ratio
from shiftmon.shift.sample import Array
from shiftmon.shift.scan import Scan
from shiftmon.shift.scores import Residuals, Scores, Sides, combined, joined, score_test

FEWEST_BLOCKS_TO_LEARN = 12
MODEL_SHORTFALL = 0.1
"""A classifier can only miss part of a shift, so the interval reaches this much further up."""


class MeanTest(NamedTuple):
    p_value: float
    design_effect: float


def estimate(
    value: float, low: float, high: float, p_value: float, alpha: float, matters: float, bound: bool = False
) -> Estimate:
    """A shift is never negative, and its interval holds 0 unless the test rejects 0."""
    value = max(float(value), 0.0)
    low = 0.0 if p_value > 0.05 else min(max(float(low), 0.0), value)
    detected = bool(p_value <= alpha and value >= matters)
    return Estimate("ok", value, low, max(float(high), value), float(p_value), detected, bool(bound))


def means_differ(h: Array, e: Array, sides: Sides, along: Array | None = None) -> Scores:
    ones = np.ones_like(e)
    along = ones if along is None else along
    centred = h - (h @ sides.weight / sides.weight.sum())[:, None]
    if not sides.blocks:
        return score_test(centred, Residuals(along, ones), e, sides)
    return joined([score_test(ones[None], Residuals(row * along, ones), e, sides) for row in centred])


def _within(block: Array, z: Array) -> Array:
    """Less each block's mean, which would make the spread of a few blocks far from normal."""
    rows = np.bincount(block)
    return z - np.array([np.bincount(block, column) / rows for column in z], np.float32)[:, block]


def features_differ(scan: Scan, ratio: Ratio, e: Array, sides: Sides, along: Array | None = None) -> MeanTest:
    """Whether the classifier's score, or a column's mean or spread, differs between the sides beyond `e`."""
    learnt = means_differ(ratio.raw[None], e, sides)
    design_effect = float(learnt.variance[0] / learnt.independent[0])
    # Each fold's model was fitted on the rows that score the others, which doubles the variance at most.
    p_values, priors = [learnt._replace(variance=2 * learnt.variance).p_values], [np.array([0.5])]
    # A classifier can tell any short stretch of dependent rows from the rest, shifted or not.
    few = [block for block in sides.blocks if np.ptp(block[sides.split :]) + 1 < FEWEST_BLOCKS_TO_LEARN]
    if few:
        p_values = [np.ones(1)]
    # A few columns at a time, so that their copies stay small.
    for start in range(0, len(scan.z) if p_values[0][0] > 1e-12 else 0, 16):
        z = scan.z[start : start + 16]
        tests = [(z, None), (np.abs(_within(few[0], z) if few else z).clip(max=3), None)]
        for h, factor in tests if along is None else [*tests, (z, along)]:
            p_values.append(means_differ(h, e, sides, factor).p_values)
            priors.append(np.full(len(h), 0.5 / scan.searched / (2 if along is None else 3)))
    return MeanTest(combined(np.concatenate(p_values), np.concatenate(priors)), design_effect)


def covariate_shift(ratio: Ratio, test: MeanTest, sides: Sides, alpha: float, matters: float) -> Estimate:
    """KL(P_x || Q_x) in nats: the window's mean log-ratio (Polo 2021, equation 6.9)."""
    value = max(float(sides.window_mean(ratio.log_ratio)), 0.0)
    # The correction is of second order, so it is trusted only while it is small.
    seen, value = value, value + min(ratio.shortfall, 0.25 * value, 0.2)
    margin = 1.96 * ratio.error * np.sqrt(test.design_effect)
    # What a shift too small to learn could hide.
    unseen = (
        (8 + 2 * min(len(ratio.by_feature), 20))
        * test.design_effect
        * (1 / sides.totals(np.ones(len(ratio.raw)))).sum()
    )
    # Beyond log n, the baseline has no rows left against which to check the ratio.
    beyond = sides.window_mean(ratio.log_ratio > np.log(sides.split) - 2)
    high = value * (1 + MODEL_SHORTFALL) + margin + unseen
    return estimate(value, seen - margin, high, test.p_value, alpha, matters, bool(beyond > 0.05))


def label_shift(strata: Array, sides: Sides, alpha: float, matters: float) -> Estimate:
    """KL(P_y || Q_y) = Σ p log(p / q) in nats over the classes, or over bins of a continuous label."""
    count = int(strata.max()) + 1
    cells = np.bincount(strata + count * sides.t.astype(int), sides.weight, 2 * count).reshape(2, count)
    rows = cells.sum(axis=1)
    seen = cells.sum(axis=0) > 0
    q, p = np.maximum(cells[0], 0.5 * rows[0] / rows.sum()) / rows[0], cells[1] / rows[1]
    log_ratio = np.log(np.maximum(p, 0.5 / rows.sum()) / q)
    e = np.full(len(strata), rows[1] / rows.sum(), np.float32)
    design_effect, dof = 1.0, np.inf
    if sides.blocks or sides.sampled:
        test = means_differ(log_ratio.astype(np.float32)[strata][None], e, sides)
        flat = (p * rows[1] + q * rows[0]) / rows.sum()
        plain = (flat @ log_ratio**2 - (flat @ log_ratio) ** 2) * rows.prod() / rows.sum()
        design_effect, dof = max(test.variance[0] / (plain + 1e-12), 1.0), test.degrees_of_freedom[0]
    free = max(int(seen.sum()) - 1, 1)
    expected = np.outer(rows, cells.sum(axis=0)) / rows.sum()
    deviance = 2 * (cells * np.log((cells + 1e-12) / (expected + 1e-12))).sum() / design_effect
    # Williams's correction, for cells with few rows.
    deviance /= 1 + (rows.sum() * (1 / rows).sum() - 1) * ((1 / cells.sum(axis=0)[seen]).sum()) / (6 * free)
    deviance = max(deviance, 0)
    p_value = chdtrc(free, deviance) if np.isinf(dof) else fdtrc(free, dof, deviance / free)
    unit = design_effect * (1 / rows).sum() / 2
    value = max(p @ log_ratio - free * unit, 0)
    variance = (p @ log_ratio**2 - (p @ log_ratio) ** 2) / rows[1] + ((p * p / q).sum() - 1) / rows[0]
    margin = 1.96 * np.sqrt(design_effect * max(variance, 0) + 2 * free * unit**2)
    bound = p[cells[0] < 3].sum() > 0.05
    return estimate(
        value, value - margin, value + margin + 2 * unit, max(p_value, 1e-300), alpha, matters, bound
    )


def side_given(strata: Array, sides: Sides) -> Array:
    """P(window | stratum) for each row."""
    rows = np.bincount(strata, sides.weight)
    return (np.bincount(strata, sides.weight * sides.t) / np.maximum(rows, 1e-12)).astype(np.float32)[strata]


def added(first: Estimate, second: Estimate, sign: int = 1) -> tuple[float, float, float]:
    """The value and the interval of first ± second, taking their errors as independent."""
    (a, a_down, a_up), (b, b_down, b_up) = _reach(first), _reach(second)
    if sign < 0:
        b_down, b_up = b_up, b_down
    value = a + sign * b
    return value, value - float(np.hypot(a_down, b_down)), max(value, 0) + float(np.hypot(a_up, b_up))


def _reach(shift: Estimate) -> tuple[float, float, float]:
    assert shift.value is not None and shift.low is not None and shift.high is not None
    return shift.value, shift.value - shift.low, shift.high - shift.value
