"""Score tests of a difference between the sides, valid for rare events and for rows that move together."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from shiftmon.shift.sample import Array

SMALLEST_P = 1e-300


@dataclass(frozen=True)
class Sides:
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

    def only(self, rows: Array) -> "Sides":
        return Sides(self.split, self.weight * rows, self.blocks, self.sampled)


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

    @property
    def p_values(self) -> Array:
        statistic = np.abs(self.total) / np.sqrt(self.variance)
        return np.maximum(2 * stdtr(self.degrees_of_freedom, -statistic), SMALLEST_P)


def score_test(
    h: Array, residual: Array, variance: Array, e: Array, sides: Sides, randomised_only: bool = False
) -> Scores:
    """Test Σ (t − e) · residual · h = 0 for each row of `h`: the generalised covariance measure of Shah and
    Peters (2020), with weights h.

    The sum's variance is the larger of what the label's model and the side's model imply, so one of them may
    be wrong. A third of any excess of the observed squares over that is added, which is how the likelihood
    ratio treats a few rare events. With `randomised_only`, the residual has no model, and only e is relied on.
    """
    w, gap = sides.weight, sides.t - e
    score = w * gap * residual
    total, plain = (h @ np.stack([score, w * residual], axis=1)).T.astype(float)
    modelled, randomised = w * variance * gap * gap, w * e * (1 - e) * residual * residual
    rows = [w * variance * gap, w * variance, modelled, randomised, score * score]
    tilt, mass, information, by_side, observed = ((h * h) @ np.stack(rows, axis=1)).T.astype(float)
    # Taking out what a change along h on both sides would explain makes the sum less sensitive to e.
    if not randomised_only:
        total -= plain * tilt / (mass + 1e-12)
        by_side = np.maximum(information, by_side)
    null = observed if sides.sampled else by_side
    independent = null + np.maximum(observed - null, 0) / 3 + 1e-12
    baseline = (h[:, : sides.split] ** 2) @ modelled[: sides.split] / (information + 1e-12) * independent
    excess, inverse_dof = np.zeros((2, len(h))), np.zeros(len(h))
    for block in sides.blocks:
        added, blocks = _between_blocks(h, w * residual, w * variance, gap, block, sides.split)
        excess += added
        inverse_dof += added.sum(axis=0) ** 2 / blocks
    whole = independent + excess.sum(axis=0)
    dof = 1 / (inverse_dof / whole**2 + 1 / max(np.count_nonzero(w) - 2, 1))
    return Scores(total, information + 1e-12, whole, independent, (baseline + excess[0]) / whole, dof)


def _between_blocks(
    h: Array, residual: Array, variance: Array, gap: Array, block: Array, split: int
) -> tuple[Array, Array]:
    """The variance that a random effect for each block adds on each side, and its degrees of freedom.

    The effect's variance is estimated by moments from all blocks, about each side's own mean. A window of one
    block adds nothing to that estimate, and so takes its variance from the baseline's periods.
    """
    count, first = int(block.max()) + 1, int(block[split:].min())
    side = (np.arange(count) >= first).astype(int)
    added, blocks = np.zeros((2, len(h))), np.ones(len(h))
    for k, direction in enumerate(h):
        score, reach = direction * residual, np.abs(direction) * variance
        sums, slopes = np.bincount(block, score, count), np.bincount(block, reach * np.abs(direction), count)
        leverage = slopes / (np.bincount(side, slopes, 2)[side] + 1e-12)
        sums -= leverage * np.bincount(side, sums, 2)[side]
        free = 1 - leverage
        pairs = free * np.maximum(
            np.bincount(block, reach, count) ** 2 - np.bincount(block, reach**2, count), 0
        )
        if pairs.sum() <= 1e-9:
            continue
        effect = max(sums @ sums - free @ np.bincount(block, score**2, count), 0) / pairs.sum()
        reach = reach * gap
        exposed = np.bincount(block, reach, count) ** 2 - np.bincount(block, reach**2, count)
        added[:, k] = effect * np.bincount(side, np.maximum(exposed, 0), 2)
        roots = np.sqrt(pairs)
        blocks[k] = max(roots.sum() ** 2 / pairs.sum() - 1, 2)
    return added, blocks


def joined(parts: list[Scores]) -> Scores:
    return Scores(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


def combined(p_values: Array, priors: Array) -> float:
    """The weighted harmonic mean 1 / Σ (prior / p) (Wilson 2019), where all the priors add up to 1 at most.

    Unlike Bonferroni's rule it loses nothing when the tests are alike. It is a little liberal where p is not
    small, and the last factor corrects that.
    """
    mean = 1 / max(float((priors / p_values).sum()), 1e-12)
    return min(mean * (1.05 + 3 * mean), 1.0)
