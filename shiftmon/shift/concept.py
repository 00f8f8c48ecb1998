"""Concept shift of one window, with all that a result says about it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from shiftmon.figures import ConceptDetail, Estimate
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift.attribution import concept_drivers, concept_regions
from shiftmon.shift.baseline_fit import LabelFit
from shiftmon.shift.comparison import Comparison
from shiftmon.shift.concept_test import PRIOR_CONSTANT, ConceptTest, concept_test
from shiftmon.shift.effect_size import EffectSize, concept_size, surviving_share, weakened
from shiftmon.shift.findings import Box, Thresholds, estimate

LEAST_OVERLAP = 0.1
"""Of the window's labelled rows, for concept shift to be measured."""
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


def concept_shift(comparison: Comparison, label_fit: LabelFit, thresholds: Thresholds) -> Concept:
    """E over the window's x of KL(P(y | x) || Q(y | x)), in nats (Polo 2021, theorem 6.1)."""
    overlap = comparison.overlap
    share = float(comparison.labelled.window_mean(overlap))
    if share < LEAST_OVERLAP:
        return Concept(Estimate("no_overlap"))
    sides = comparison.sides_by(comparison.baseline.dependence.residuals).only(comparison.has_label & overlap)
    if min(np.count_nonzero(part) for part in np.split(sides.weight, [sides.split])) < FEWEST_ROWS / 2:
        return Concept(Estimate("no_overlap"))
    test = concept_test(comparison, sides)
    size = concept_size(test, comparison.dilution)

    matters = matters_from(thresholds, label_fit.model.entropy)
    shift = estimate(
        size.value, size.low, size.high, test.p_value, thresholds.alpha, matters, share < WHOLE_OVERLAP
    )
    least = None
    if not comparison.window.labelled.all():
        missing = ~comparison.window.labelled & overlap[sides.split :]
        kept = surviving_share(test, size.effect, missing, comparison.window.shares)
        value, low, high = (kept**2 * nats for nats in (size.value, size.low, size.high))
        least = estimate(value, low, high, weakened(test.p_value, kept), thresholds.alpha, matters)
    detail = ConceptDetail(
        measured_share=share,
        smallest_detectable=_smallest_detectable(test, size, thresholds.alpha),
        matters_from=matters,
        least=least,
        # A class that is new adds directions, which would not line up with those of other windows.
        evidence=test.evidence() if test.response.family == label_fit.model.family else None,
    )
    drivers = concept_drivers(comparison, label_fit, test, size)
    significant = test.p_value <= thresholds.alpha
    return Concept(
        shift,
        detail,
        drivers,
        concept_regions(comparison, label_fit, test, size, drivers) if significant else (),
    )


def _smallest_detectable(test: ConceptTest, size: EffectSize, alpha: float) -> float:
    """(z for the constant direction's share of alpha + z for 80% power)² units of χ²."""
    level = alpha * PRIOR_CONSTANT * test.response.family.emphasis[0]
    bar = -stdtrit(test.tested.scores.degrees_of_freedom[0], level / 2)
    return float((bar + 0.8416) ** 2 * size.unit)
