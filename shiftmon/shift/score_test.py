"""Score tests of a difference between the sides, valid for rare events and for rows that move together."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from shiftmon.schema.arrays import Array
from shiftmon.shift.design_effect import variance_between_blocks
from shiftmon.shift.sample import square_sums

SMALLEST_P = 1e-300
EXCESS_SHARE = 1 / 3
"""Of the observed squares' excess over the variance, which is added to it because rare events are skewed.

For k events where μ are expected, the deviance is (k − μ)² / (μ + (k − μ) / 3) to third order.
"""
HARMONIC_EXCESS = 5.0
"""The harmonic mean of L p-values is below p with a chance of about p (1 + p log(L / p)). This is the log."""


@dataclass(frozen=True)
class TwoSamples:
    """The baseline's rows and then the window's."""

    split: int
    """The position of the window's first row."""
    weight: Array
    """Mean 1 over the rows in use on each side, and 0 on the others."""
    blocks: list[Array]
    sampled: bool

    @property
    def t(self) -> Array:
        return (np.arange(len(self.weight)) >= self.split).astype(np.float32)

    def totals(self, values: Array) -> Array:
        """Σ weight · values on the baseline and on the window."""
        product = values * self.weight
        return np.array([product[: self.split].sum(dtype=float), product[self.split :].sum(dtype=float)])

    def window_mean(self, values: Array) -> Array:
        weight = self.weight[self.split :]
        return values[..., self.split :] @ weight / weight.sum()

    def only(self, rows: Array) -> "TwoSamples":
        return TwoSamples(self.split, self.weight * rows, self.blocks, self.sampled)


class Scores(NamedTuple):
    """One entry a direction."""

    total: Array
    information: Array
    """How fast `total` grows with the effect."""
    variance: Array
    independent: Array
    """What the variance would be if the rows were independent."""
    baseline_share: Array
    """The part of the variance that comes from the baseline's rows."""
    degrees_of_freedom: Array

    def with_bias(self, bias: Array) -> "Scores":
        """With a possible bias counted as variance. All windows share it, as they do the baseline's error."""
        variance = self.variance + bias**2
        return self._replace(
            variance=variance, baseline_share=1 - (1 - self.baseline_share) * self.variance / variance
        )

    @property
    def p_values(self) -> Array:
        statistic = np.abs(self.total) / np.sqrt(self.variance)
        return np.maximum(2 * stdtr(self.degrees_of_freedom, -statistic), SMALLEST_P)


class Residuals(NamedTuple):
    values: Array
    variance: Array


def score_test(
    h: Array, residuals: Residuals, e: Array, sides: TwoSamples, own: Residuals | None = None
) -> Scores:
    """Test Σ (t − e) · residual · h = 0 for each row of `h`: the generalised covariance measure of Shah and
    Peters (2020), with weights h.

    `own` are the residuals of the baseline's own model of the label, from which the variance between blocks
    is judged. With them the sum's variance is that of the label given the sides. Without them there is no
    such model, and it is that of the sides given the residuals.
    """
    w, gap, (residual, variance) = sides.weight, sides.t - e, residuals
    score, modelled = w * gap * residual, w * variance * gap * gap
    rows = [modelled, modelled * (1 - sides.t), score**2, w * e * (1 - e) * residual**2]
    information, on_baseline, observed, by_sides = square_sums(h, np.stack(rows)).T + 1e-12
    null = observed if sides.sampled else by_sides if own is None else information
    independent = null + EXCESS_SHARE * np.maximum(observed - null, 0)
    excess, inverse_dof = np.zeros((2, len(h))), np.zeros(len(h))
    for block in sides.blocks:
        added, blocks = variance_between_blocks(
            h, own or residuals, w, w * variance * gap, block, sides.split
        )
        excess += added
        inverse_dof += added.sum(axis=0) ** 2 / blocks
    whole = independent + excess.sum(axis=0)
    dof = 1 / (inverse_dof / whole**2 + 1 / max(int(np.count_nonzero(w)) - 2, 1))
    baseline_share = (independent * on_baseline / information + excess[0]) / whole
    return Scores((h @ score).astype(float), information, whole, independent, baseline_share, dof)


def means_differ(h: Array, e: Array, sides: TwoSamples, along: Array | None = None) -> Scores:
    ones = np.ones_like(e)
    along = ones if along is None else along
    centred = h - (h @ sides.weight / sides.weight.sum())[:, None]
    if not sides.blocks:
        return score_test(centred, Residuals(along, ones), e, sides)
    return joined([score_test(ones[None], Residuals(row * along, ones), e, sides) for row in centred])


def joined(parts: list[Scores]) -> Scores:
    return Scores(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


def combined(p_values: Array, priors: Array) -> float:
    """The weighted harmonic mean 1 / Σ (prior / p) (Wilson 2019), where all the priors add up to 1 at most.

    Unlike Bonferroni's rule it loses nothing when the tests are alike. It is liberal where p is not small,
    and the last factor corrects that.
    """
    mean = 1 / max(float((priors / p_values).sum()), 1e-12)
    return min(mean * (1 + HARMONIC_EXCESS * mean), 1.0)
