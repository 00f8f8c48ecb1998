"""The shift of the label by itself."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from shiftmon.figures import Estimate
from shiftmon.schema.arrays import Array
from shiftmon.shift.findings import estimate
from shiftmon.shift.score_test import TwoSamples, means_differ


def label_shift(strata: Array, sides: TwoSamples, alpha: float, matters: float) -> Estimate:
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


def side_given(strata: Array, sides: TwoSamples) -> Array:
    """P(window | stratum) for each row."""
    rows = np.bincount(strata, sides.weight)
    return (np.bincount(strata, sides.weight * sides.t) / np.maximum(rows, 1e-12)).astype(np.float32)[strata]
