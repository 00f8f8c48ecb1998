"""What is left of a concept shift if the missing labels turn out as unfavourably as they can."""

import numpy as np
from scipy.special import ndtr, ndtri

from shiftmon.shift.concept_size import Movement
from shiftmon.shift.concept_test import ConceptTest
from shiftmon.shift.sample import Array


def surviving_share(test: ConceptTest, movement: Movement, missing: Array, weight: Array) -> float:
    """The share of the fitted effect τ that remains, on all of the window's rows, in the worst case.

    Each row pulls along τ by Σ τ · residual, measured from the baseline's conditional. A labelled row pulls
    as its label says, and a `missing` one as little as any label could. The total is compared with the pull
    that all the rows would have if they were like the labelled ones.
    """
    family, y, _, _ = test.outcome
    window = slice(test.sides.split, None)
    tau = movement.tau[:, window]
    baseline = movement.fit.eta[:, window] - tau

    def pull(labels: Array) -> Array:
        return (tau * family.score(labels, baseline)[0]).sum(axis=0)

    labelled = test.sides.weight[window] > 0
    seen = float(pull(y[window]) @ (weight * labelled))
    least = np.min([pull(np.full(len(weight), label, np.float32)) for label in family.extremes()], axis=0)
    if seen <= 0:
        return 0.0
    alike = seen * (weight @ (labelled | missing)) / (weight @ labelled)
    return float(np.clip((seen + least @ (weight * missing)) / alike, 0, 1))


def weakened(p_value: float, share: float) -> float:
    """The p-value of a normal statistic that is `share` times as large."""
    return float(2 * ndtr(share * ndtri(p_value / 2)))
