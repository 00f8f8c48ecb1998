"""How much less than its rows a sample says about one column, where rows move together in blocks."""

import numpy as np

from shiftmon.shift import BaselineFit, Sample
from shiftmon.shift.sample import Array, thin

MOST_ROWS = 8000
"""The baseline's first rows in hash order: a random sample in which repeats stay together."""


def of_columns(reference: BaselineFit, window: Sample) -> Array:
    """Sides × (features, then the label): the design effect of each column's mean rank."""
    sample, prepared = reference.sample, reference.prepared
    effects = np.ones((2, len(sample.x) + 1))
    if prepared is None or len(window) < 2:
        return effects
    dependence = prepared.dependence
    blocks = dependence.blocks(sample, window, max(dependence.features, dependence.residuals))
    if blocks:
        columns = [*sample.x[:, :MOST_ROWS], *([] if sample.y is None else [sample.y[:MOST_ROWS]])]
        octiles = [thin(np.sort(column), 8).searchsorted(column) for column in columns]
        effects[:, : len(columns)] = _design_effects(octiles, blocks, len(sample))
    return effects


def of_residuals(reference: BaselineFit, window: Sample) -> Array:
    """For the baseline and the window: the design effect of the label's departure from E[y | x]."""
    sample, prepared = reference.sample, reference.prepared
    if prepared is None or sample.y is None or len(window) < 2:
        return np.ones(2)
    blocks = prepared.dependence.blocks(sample, window, prepared.dependence.residuals)
    if not blocks or (expected := reference.expected) is None:
        return np.ones(2)
    classes = expected.shape[1]
    mean = expected[:MOST_ROWS] @ (np.arange(classes) if classes > 1 else np.ones(1))
    residual = np.nan_to_num(sample.y[:MOST_ROWS] - mean)
    return _design_effects([residual], blocks, len(sample))[:, 0]


def _design_effects(series: list[Array], blocks: list[Array], split: int) -> Array:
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
