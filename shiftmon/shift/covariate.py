"""Covariate shift: whether the features differ between the sides, by how much, and the ESS that is left."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shiftmon.figures import Ess, Estimate
from shiftmon.schema.arrays import Array
from shiftmon.shift.comparison import Comparison
from shiftmon.shift.density_ratio import DensityRatio, effective_sample_size, linear_log_ratio, renyi2
from shiftmon.shift.findings import Decomposition, Thresholds, estimate
from shiftmon.shift.learners.term_screen import TermScreen
from shiftmon.shift.score_test import (
    TwoSamples,
    combined,
    means_differ,
)

FEWEST_BLOCKS_TO_LEARN = 12
MODEL_SHORTFALL = 0.1
"""A classifier can only miss part of a shift, so the interval reaches this much further up."""
MOST_ADDED_SHARE = 0.25
"""The correction for the classifier's noise is of second order, so it is trusted only while it is small."""
UNSEEN_CHI2_A_FEATURE = 2.0
"""What a shift too small to learn could hide, for each of up to 20 features and 4 terms more."""
RELEVANT_SHARE = 0.9
"""The features that matter for the label are the fewest that hold this share of its importance."""
LEAST_OVERLAP_FOR_ESS = 0.02
"""Of the window's rows."""


class MeanTest(NamedTuple):
    p_value: float
    design_effect: float


def _within(block: Array, z: Array) -> Array:
    """Less each block's mean, which would make the spread of a few blocks far from normal."""
    rows = np.bincount(block)
    return z - np.array([np.bincount(block, column) / rows for column in z], np.float32)[:, block]


def features_differ(
    screen: TermScreen, ratio: DensityRatio, e: Array, sides: TwoSamples, along: Array | None = None
) -> MeanTest:
    """Whether the classifier's score, or a column's mean or spread, differs between the sides beyond `e`."""
    by_classifier = means_differ(ratio.raw[None], e, sides)
    design_effect = float(by_classifier.variance[0] / by_classifier.independent[0])
    # Each fold's model was fitted on the rows that score the others, which doubles the variance at most.
    p_values, priors = (
        [by_classifier._replace(variance=2 * by_classifier.variance).p_values],
        [np.array([0.5])],
    )
    # A classifier can tell any short stretch of dependent rows from the rest, shifted or not.
    few = [block for block in sides.blocks if np.ptp(block[sides.split :]) + 1 < FEWEST_BLOCKS_TO_LEARN]
    if few:
        p_values = [np.ones(1)]
    # A few columns at a time, so that their copies stay small.
    for start in range(0, len(screen.z) if p_values[0][0] > 1e-12 else 0, 16):
        z = screen.z[start : start + 16]
        tests = [(z, None), (np.abs(_within(few[0], z) if few else z).clip(max=3), None)]
        for h, factor in tests if along is None else [*tests, (z, along)]:
            p_values.append(means_differ(h, e, sides, factor).p_values)
            priors.append(np.full(len(h), 0.5 / screen.searched / (2 if along is None else 3)))
    return MeanTest(combined(np.concatenate(p_values), np.concatenate(priors)), design_effect)


def covariate_shift(
    ratio: DensityRatio, test: MeanTest, sides: TwoSamples, alpha: float, matters: float, levels: int
) -> Estimate:
    """KL(P_x || Q_x) in nats: the window's mean log-ratio (Polo 2021, equation 6.9).

    `levels` counts those of categories that have many. Noise alone gives each half a unit of χ², and a shift
    up to that size cannot be learnt.
    """
    value = max(float(sides.window_mean(ratio.log_ratio)), 0.0)
    seen, value = value, value + min(ratio.shortfall, MOST_ADDED_SHARE * min(value, 0.8))
    margin = 1.96 * ratio.error * np.sqrt(test.design_effect)
    per_chi2 = test.design_effect * (1 / sides.totals(np.ones(len(ratio.raw)))).sum()
    unseen = (UNSEEN_CHI2_A_FEATURE * (4 + min(len(ratio.by_feature), 20)) + levels / 2) * per_chi2
    # Beyond log n, the baseline has no rows left against which to check the ratio.
    beyond = sides.window_mean(ratio.log_ratio > np.log(sides.split) - 2)
    high = value * (1 + MODEL_SHORTFALL) + margin + unseen
    return estimate(value, seen - margin, high, test.p_value, alpha, matters, bool(beyond > 0.05))


def without_labels(comparison: Comparison, thresholds: Thresholds) -> Decomposition:
    """All of a decomposition that needs no label in the window."""
    ratio, sides = comparison.ratio, comparison.sides
    flat = np.full(len(sides.weight), sides.t @ sides.weight / sides.weight.sum(), np.float32)
    test = features_differ(comparison.table.screen, ratio, flat, sides)
    levels = sum(len(np.unique(comparison.baseline.sample.x[j])) for j in comparison.table.many_levels)
    covariate = covariate_shift(ratio, test, sides, thresholds.alpha, thresholds.covariate, levels)
    weights = np.exp(ratio.log_ratio[: sides.split].astype(float))
    total = ratio.by_feature.sum()
    shares = (
        ratio.by_feature / total if total > 0 else np.full(len(ratio.by_feature), 1 / len(ratio.by_feature))
    )
    return replace(
        Decomposition.unmeasured("no_data"),
        covariate=covariate,
        ess=_ess(comparison, test),
        covariate_drivers=shares * (covariate.value or 0.0),
        weights=weights / weights.mean(),
        repeated_share=float(comparison.baseline.dependence.repeated(comparison.window)),
        copied_share=float(comparison.window_folds[1].mean()),
    )


def _ess(comparison: Comparison, test: MeanTest) -> Ess:
    ratio, sides = comparison.ratio, comparison.sides
    if sides.window_mean(ratio.overlap()) < LEAST_OVERLAP_FOR_ESS:
        return Ess("no_overlap")
    ess = effective_sample_size(ratio.log_ratio, sides, ratio.error * np.sqrt(test.design_effect))
    if comparison.baseline.label_fit is None or ess.value is None:
        return ess
    importance = comparison.label_fit.importance
    ranked = np.argsort(-importance, kind="stable")
    relevant = ranked[: np.searchsorted(np.cumsum(importance[ranked]), RELEVANT_SHARE * importance.sum()) + 1]
    columns = np.flatnonzero(np.isin(comparison.table.owners, relevant))
    divergence = renyi2(linear_log_ratio(comparison.table.screen.z[columns], sides, ratio.log_prior), sides)[
        0
    ]
    # Fewer features can only raise the ESS (Polo 2021, theorem 5.3).
    return replace(ess, relevant=max(float(np.exp(-divergence)), ess.value))
