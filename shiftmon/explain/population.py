"""Whether a window's covariate shift is unusual for this baseline, and the figures that follow from that."""

from dataclasses import replace

import numpy as np

from shiftmon.explain.unusual import Unusual, smallest
from shiftmon.figures import Estimate
from shiftmon.shift import Decomposition

FEW_NEW_LEVELS = 0.15
"""Up to this share of the rows, levels that come beside the known ones are growth."""


def with_covariate_judged(found: Decomposition, unusual: Unusual) -> Decomposition:
    shift, yardstick = found.covariate, unusual.yardstick
    if shift.status != "ok" or "divergence" not in unusual.inputs:
        return found
    assert shift.value is not None and shift.p_value is not None
    matters, p_value = unusual.encoder.options.min_covariate, shift.p_value
    divergence = unusual.inputs["divergence"]
    excess = (unusual.value("divergence") ** 2 - unusual.centre("divergence") ** 2) / 2
    size = shift.value - _of_new_levels(found, unusual, divergence.p_above)
    if yardstick.usual_covariate >= matters / 2:
        moved = np.where(excess >= matters / 2, divergence.p_above, 1.0)
        renewed = np.where(_unseen(unusual) > FEW_NEW_LEVELS, unusual.inputs["uncommon"].p_above, 1.0)
        each = smallest(np.minimum(moved, renewed))
        together = float(unusual.inputs["distance"].p_above[0]) if "distance" in unusual.inputs else 1.0
        p_value = max(p_value, min(2 * min(each, together), 1.0))
    detected = p_value <= unusual.alpha and size >= matters
    return replace(
        found,
        covariate=replace(shift, p_value=p_value, detected=detected, usual=yardstick.usual_covariate),
        ess=replace(found.ess, usual=yardstick.usual_ess),
    )


def with_sums_judged(found: Decomposition) -> Decomposition:
    """The total, and its other split, are unusual only where one of its own two parts is."""
    covariate, concept = found.covariate, found.concept
    moved = bool(covariate.detected or concept.detected)
    total = found.total
    if total.status == "ok":
        total = replace(total, detected=moved, usual=(covariate.usual or 0.0) + (concept.usual or 0.0))

    def part(shift: Estimate) -> Estimate:
        return replace(shift, detected=False) if shift.detected and total.usual and not moved else shift

    return replace(
        found, total=total, label=part(found.label), features_given_label=part(found.features_given_label)
    )


def _unseen(unusual: Unusual) -> np.ndarray:
    stats, encoder = unusual.window.stats, unusual.encoder
    return np.array([stats[column.name].unseen or 0.0 for column in encoder.columns])[encoder.owners]


def _of_new_levels(found: Decomposition, unusual: Unusual, p_values: np.ndarray) -> float:
    """The nats of the features whose known levels lie as ever, beside a few new ones."""
    if found.covariate_drivers is None:
        return 0.0
    encoder, unseen = unusual.encoder, _unseen(unusual)
    small = unusual.value("divergence") ** 2 / 2 < encoder.options.min_covariate / 2
    steady = np.ones(len(encoder.columns), bool)
    categories = encoder.levels > 0
    steady[encoder.owners[categories]] = (small | (p_values > unusual.alpha))[categories]
    return float(
        found.covariate_drivers[(unseen > 0) & (unseen <= FEW_NEW_LEVELS) & steady[encoder.owners]].sum()
    )
