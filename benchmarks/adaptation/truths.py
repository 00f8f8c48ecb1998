"""Pairs of samples whose density ratio is known."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from shiftmon.schema.arrays import Array

DIMENSIONS = (1, 5, 20)
SHAPES = ("moved", "narrowed", "split")


@dataclass(frozen=True)
class Truth:
    baseline: Array
    window: Array
    ratio: Array
    """p(x) / q(x) at the baseline's rows."""

    def error(self, weights: Array, alpha: float = 0.0) -> float:
        """Root mean squared error against the (α-relative) ratio, with both scaled to a mean of 1."""
        truth = self.ratio / (alpha * self.ratio + 1 - alpha)
        return float(np.sqrt(np.mean((weights / weights.mean() - truth / truth.mean()) ** 2)))


def draw(shape: str, dimension: int, rows: int, seed: int) -> Truth:
    """The baseline is standard normal. The window differs along one oblique direction, by its shape:

    moved is N(0.7, 1), narrowed is N(0.5, 0.6²), and split is an even mixture of N(±1, 0.5²).
    """
    means, spread = {"moved": ([0.7], 1.0), "narrowed": ([0.5], 0.6), "split": ([-1.0, 1.0], 0.5)}[shape]
    rng = np.random.default_rng(seed)
    direction = np.full(dimension, dimension**-0.5)
    baseline, window = rng.normal(size=(2, rows, dimension))
    window += np.outer(rng.normal(rng.choice(means, rows), spread) - window @ direction, direction)
    along = baseline @ direction
    ratio = np.mean([norm.pdf(along, mean, spread) for mean in means], axis=0) / norm.pdf(along)
    return Truth(baseline, window, ratio)
