"""The concept test's worst case: a window whose rows were chosen by a model's score.

Then e and m are the same hard function of x, and the product of their errors no longer averages out. With γ
the slope of logit e in the prediction and v the variance of m's error, it passes for a move of about γ·v.
So m learns from both sides, which lowers v, and the test counts γ·v as noise.
"""

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.comparison import Comparison
from shiftmon.shift.learners.crossfit import FOLDS, boost_out_of_fold
from shiftmon.shift.learners.families import Mean, Normal
from shiftmon.shift.learners.label_models import LABEL_TREES, Response
from shiftmon.shift.learners.trees import TreeData
from shiftmon.shift.score_test import TwoSamples, means_differ

SIGNIFICANT_Z = 3.0
CLOSE_CORRELATION = 0.45
MOST_BIAS = 0.5
"""In log-odds or in standard deviations. γ·v is of first order, and a poor m must not excuse every move."""
BOTH_SIDES_TREES = LABEL_TREES._replace(rounds=32, rows=12_000)


def possible_bias(comparison: Comparison, link: Array, e: Array) -> Array:
    """γ·v for each row of `link`, and 0 where plain features explain how the sides differ.

    The sign of trouble is that the prediction tells the sides apart beyond e, or that e is nonlinear only to
    end up much like the prediction.
    """
    ratio, sides = comparison.labelled_ratio, comparison.labelled
    slopes, correlations = _regression(ratio.log_ratio.clip(-3, 3), link, sides.weight)
    on_ratio = np.array(
        [_regression(row, ratio.log_ratio[None], sides.weight * e * (1 - e))[0] for row in link]
    )
    beyond = means_differ(link - on_ratio.astype(np.float32) * ratio.log_ratio, e, sides)
    significant = np.sign(slopes) * beyond.total > SIGNIFICANT_Z * np.sqrt(beyond.variance)
    slopes = np.abs(slopes) * (significant | (ratio.nonlinear & (np.abs(correlations) > CLOSE_CORRELATION)))
    if not slopes.any():
        return slopes
    # A class that the baseline never had has no error to judge by.
    per_slope = comparison.model_error.per_slope
    return np.minimum(slopes * np.pad(per_slope, (0, len(slopes) - len(per_slope))), MOST_BIAS)


def learnt_on_both_sides(comparison: Comparison, response: Response, e: Array, sides: TwoSamples) -> Response:
    """With trees on top of m, out of fold. They are not told the side, and so leave a concept shift in."""
    if not np.bincount(comparison.fold, sides.weight, FOLDS).all():
        return response
    family = Mean() if isinstance(response.family, Normal) else response.family
    ranked = np.argsort(-comparison.baseline.importance, kind="stable")
    features = ranked[~comparison.baseline.hashes[ranked]][: BOTH_SIDES_TREES.features]
    x = np.column_stack([comparison.table.rows_of(features), response.link[0], e])
    categorical = np.append(comparison.baseline.levels[features] > 0, [False, False])
    offset = response.offset.copy()
    eta = offset[: family.channels]
    rows = TreeData(x, response.y, sides.weight, eta)
    eta += boost_out_of_fold(family, rows, [eta] * FOLDS, comparison.fold, categorical, BOTH_SIDES_TREES)[1]  # type: ignore[arg-type]
    return response._replace(offset=offset)


def _regression(y: Array, x: Array, weight: Array) -> tuple[Array, Array]:
    """The slope of y on each row of x, and their correlation."""
    weight = weight / weight.sum()
    x, y = x - (x @ weight)[:, None], y - y @ weight
    covariance, variance = x @ (weight * y), (x * x) @ weight + 1e-9
    return covariance / variance, covariance / np.sqrt(variance * ((y * y) @ weight + 1e-9))
