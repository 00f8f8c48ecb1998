"""Effective sample size."""

import numpy as np

from shiftmon.estimates import Ess
from shiftmon.shift.sample import Array
from shiftmon.shift.scores import Sides


def ess_fraction(weights: Array) -> float:
    """(Σw)² / (n Σw²): the share of the rows that a weighted sample is worth (Polo 2021, equation 5.5)."""
    weights = np.asarray(weights, float)
    return float(weights.sum() ** 2 / (len(weights) * (weights @ weights)))


def renyi2(log_ratio: Array, sides: Sides) -> tuple[float, float]:
    """D₂ = log E_Q[w²] / E_Q[w]² in nats, and its standard error. The ESS fraction is exp(−D₂).

    Equation 5.5 takes both means over the baseline's rows, which rarely include the heaviest weights, and so
    reads too high when it is low. Here they are taken over both sides, as a sample of their mixture.
    """
    rows = sides.totals(np.ones(len(log_ratio)))
    share = rows[1] / rows.sum()
    # A few outliers in the window must not decide the figure.
    window = log_ratio[sides.split :]
    kept = len(window) - 1 - max(2, len(window) // 400)
    w = np.exp(np.minimum(log_ratio, np.partition(window, kept)[kept]).astype(float))
    to_baseline = sides.weight / (share * w + 1 - share)
    second = to_baseline * w * w
    value = np.log(second.sum() * to_baseline.sum() / (to_baseline @ w) ** 2)
    return max(float(value), 0.0), float(second.std() * np.sqrt(len(w)) / second.sum())


def effective_sample_size(log_ratio: Array, sides: Sides, shift_error: float) -> Ess:
    """`shift_error` is the standard error of the KL shift. D₂ is about twice the KL, and so is its error."""
    divergence, error = renyi2(log_ratio, sides)
    margin = 1.96 * np.hypot(error, 2 * shift_error)
    value = float(np.exp(-divergence))
    return Ess(
        status="ok",
        value=value,
        rows=value * sides.split,
        renyi2=divergence,
        low=float(np.exp(-1.2 * divergence - margin)),
        high=float(np.exp(-max(divergence - margin, 0))),
        upper_bound=value < 0.05,
    )
