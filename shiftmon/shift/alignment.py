"""The worst case for the concept test: a window that was chosen by how likely the label is.

When rows are approved or targeted by a model's score, e and m are the same hard function of x. What m misses
e then misses too, and the product of their errors no longer averages out. With γ the slope of logit e in the
prediction and v the variance of m's error, that passes for a move of about γ·v.
"""

import numpy as np

from shiftmon.shift.domain import Ratio
from shiftmon.shift.marginal import means_differ
from shiftmon.shift.sample import Array
from shiftmon.shift.scores import Sides

TELLING_Z = 3.0
CLOSE_CORRELATION = 0.45
ERROR_OVER_NOISE = 1.5
"""The folds' disagreement leaves out the part of the error that they share."""


def aligned_slopes(link: Array, ratio: Ratio, e: Array, sides: Sides) -> Array:
    """γ for each row of `link`, and 0 where plain features explain how the sides differ.

    The sign of trouble is that the prediction tells the sides apart beyond e, or that e is intricate only to
    end up much like the prediction.
    """
    log_ratio = ratio.log_ratio.clip(-3, 3)
    slopes, correlations = _regression(log_ratio, link, sides.weight)
    on_ratio = np.array(
        [_regression(row, ratio.log_ratio[None], sides.weight * e * (1 - e))[0] for row in link]
    )
    beyond = means_differ(link - on_ratio.astype(np.float32) * ratio.log_ratio, e, sides)
    telling = np.sign(slopes) * beyond.total > TELLING_Z * np.sqrt(beyond.variance)
    return slopes * (telling | (ratio.intricate & (np.abs(correlations) > CLOSE_CORRELATION)))


def _regression(y: Array, x: Array, weight: Array) -> tuple[Array, Array]:
    """The slope of y on each row of x, and their correlation."""
    weight = weight / weight.sum()
    x, y = x - (x @ weight)[:, None], y - y @ weight
    covariance, variance = x @ (weight * y), (x * x) @ weight + 1e-9
    return covariance / variance, covariance / np.sqrt(variance * ((y * y) @ weight + 1e-9))
