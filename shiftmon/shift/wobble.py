"""How far the baseline's own periods stray from the baseline as a whole."""

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE
from shiftmon.shift.learners.label_models import Response

FEWEST_PERIODS = 4
QUANTILE = 0.9


def periods(time: Array, length: int) -> Array | None:
    """Each row's period: `length` seconds, or shorter where the baseline holds too few. None if it cannot."""
    since = time - time.min()
    length = max(min(length, (int(since.max()) + 1) // FEWEST_PERIODS), 1)
    # Periods that hold only a few rows say nothing.
    length = max(length, int(since.max()) * FEWEST_TO_SUMMARISE // len(time))
    period = np.unique(since // length, return_inverse=True)[1]
    return period if period.max() + 1 >= FEWEST_PERIODS else None


def wobble(response: Response, directions: Array, weight: Array, period: Array) -> float:
    """The concept shift, in nats, that nine in ten of the baseline's periods stay below.

    A period's shift is (χ² − its degrees of freedom) / 2n, where χ² tests its out-of-fold residuals along a
    constant, the prediction and `directions`.
    """
    residual, curvature = response.family.score(response.y, response.offset)
    variance = curvature.variance
    order = np.argsort(period, kind="stable")
    sizes = []
    for rows in np.split(order, np.flatnonzero(np.diff(period[order])) + 1):
        w = weight[rows]
        if np.count_nonzero(w) < FEWEST_TO_SUMMARISE / 2:
            continue
        excess = 0.0
        for c in range(response.family.scanned):
            h = np.vstack([np.ones(len(rows)), response.link[c, rows], directions[:, rows]])
            matrix = (h * (w * variance[c, rows])) @ h.T
            inverse = np.linalg.inv(matrix + np.eye(len(h)))
            score = h @ (w * residual[c, rows])
            excess += score @ inverse @ score - np.trace(inverse @ matrix)
        sizes.append(excess / (2 * w.sum()))
    return max(float(np.quantile(sizes, QUANTILE)), 0.0) if sizes else 0.0
