"""The design effect: how many times dependence between rows inflates the variance of a sum.

A block is a set of rows that move together. Where blocks are many, their sums show the effect directly. A
window may be one block, so the other two estimates carry over to it what the baseline's blocks show.
"""

import numpy as np

from shiftmon.schema.arrays import Array


def design_effect(block_sums: Array, squares: Array) -> Array:
    """Σ(block sum)² / Σ value² of centred values, with blocks on the last axis: 1 for independent rows."""
    return np.square(block_sums).sum(axis=-1) / (squares + 1e-12)


def typical_design_effect(z: Array, block: Array | None) -> float:
    """Of the first few columns of `z` together: how many rows are worth one independent row."""
    if block is None:
        return 1.0
    centred = z[:16] - z[:16].mean(axis=1, keepdims=True)
    sums = np.ravel([np.bincount(block, column) for column in centred])
    return max(float(design_effect(sums, np.square(centred).sum())), 1.0)


def kish_design_effects(series: list[Array], blocks: list[Array], split: int) -> Array:
    """1 + ρ(m − 1) on each side (Kish 1965), for the way of blocking that gives the most.

    m is the size of an average row's block. ρ is the correlation of two baseline rows in one block, less that
    of two rows in neighbouring blocks: a trend or a season is a shift, and no noise. Each of `blocks` numbers
    the baseline's rows and then, from `split` on, the window's.
    """
    effects = np.ones((2, len(series)))
    for block in blocks:
        sizes = np.array([(np.bincount(side) ** 2).sum() / len(side) for side in np.split(block, [split])])
        first = block[: len(series[0])]
        counts = np.bincount(first)
        pairs, neighbours = counts @ counts - len(first), max(int(counts[1:] @ counts[:-1]), 1)
        # Where the baseline has too few pairs to tell, a block counts as one row.
        correlations = np.ones(len(series))
        for j, values in enumerate(series if pairs >= 100 else ()):
            centred = values - values.mean()
            squares, sums = centred @ centred + 1e-12, np.bincount(first, centred)
            covariance = (sums @ sums - squares) / pairs - max(float(sums[1:] @ sums[:-1]) / neighbours, 0.0)
            correlations[j] = covariance * len(first) / squares
        effects = np.maximum(effects, 1 + np.outer(sizes - 1, correlations.clip(0, 1)))
    return effects


def variance_between_blocks(
    h: Array, residuals: tuple[Array, Array], weight: Array, exposure: Array, block: Array, split: int
) -> tuple[Array, Array]:
    """The variance that a random effect for each block adds on each side, and its degrees of freedom.

    The effect's variance is estimated by moments, about each side's own mean. A window with far fewer blocks
    than the baseline has no part in that estimate, and takes its variance from the baseline's periods.
    """
    count, first = int(block.max()) + 1, int(block[split:].min())
    side = (np.arange(count) >= first).astype(int)
    judged = np.where(side, count - first >= first / 2, True)
    residual, variance = (part * weight for part in residuals)

    def sums(values: Array) -> Array:
        return np.bincount(block, values, count)

    def pairs(values: Array) -> Array:
        return np.maximum(sums(values) ** 2 - sums(values * values), 0)

    def effect(direction: Array) -> tuple[float, float]:
        score = direction * residual
        totals, slopes = sums(score), sums(direction * direction * variance)
        leverage = slopes / (np.bincount(side, slopes, 2)[side] + 1e-12)
        totals -= leverage * np.bincount(side, totals, 2)[side]
        free = (1 - leverage) * judged
        mass = free * pairs(np.abs(direction) * variance)
        if mass.sum() < 1e-9:
            return 0.0, 2.0
        excess = max(judged @ totals**2 - free @ sums(score * score), 0)
        return excess / mass.sum(), max(np.sqrt(mass).sum() ** 2 / mass.sum() - 1, 2)

    level = effect(np.ones_like(residual))
    added, blocks = np.zeros((2, len(h))), np.ones(len(h))
    for k, direction in enumerate(h):
        own = level if (direction == 1).all() else effect(direction)
        # A narrow direction may look calm by luck, but it still feels the blocks' level.
        options = [
            (size * np.bincount(side, pairs(reach * exposure), 2), count)
            for (size, count), reach in ((own, np.abs(direction)), (level, direction))
        ]
        added[:, k], blocks[k] = max(options, key=lambda option: option[0].sum())
    return added, blocks
