"""A rising map that makes a sample standard normal. KL does not change under such a map."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from shiftmon.schema.arrays import Array


@dataclass(frozen=True)
class NormalScores:
    """Straight between knots. Beyond them it grows as a logarithm, or stays straight with only two knots."""

    values: Array
    scores: Array

    @staticmethod
    def fit(sample: Array, weight: Array, tolerance: float) -> "NormalScores":
        """A plain standardisation where that leaves every quantile within `tolerance` and noise of normal."""
        order = np.argsort(sample)
        ordered, mass = sample[order].astype(float), weight[order].astype(float)
        below = np.concatenate([[0], np.cumsum(mass)]) / mass.sum()
        reach = -ndtri(min(5 / len(sample), 0.05))
        targets = ndtr(np.linspace(-reach, reach, int(np.clip(len(sample) ** 0.33, 7, 25))))
        values = np.unique(ordered[np.searchsorted(below[1:], targets).clip(max=len(sample) - 1)])
        # The middle of each run of ties, so that counts and other lumpy labels work.
        ranks = sum(below[np.searchsorted(ordered, values, side)] for side in ("left", "right")) / 2
        scores = ndtri(ranks)
        mean = np.average(ordered, weights=mass)
        spread = np.sqrt(np.average((ordered - mean) ** 2, weights=mass)) or 1.0
        noise = np.sqrt(ranks * (1 - ranks) / len(sample) * 2 * np.pi) * np.exp(scores**2 / 2)
        if len(values) < 3 or (np.abs((values - mean) / spread - scores) < tolerance + 3.5 * noise).all():
            return NormalScores(np.array([mean, mean + spread]), np.array([0.0, 1.0]))
        return NormalScores(values, scores)

    @property
    def is_straight(self) -> bool:
        return len(self.values) == 2

    def __call__(self, sample: Array) -> Array:
        if self.is_straight:
            scores = (sample - self.values[0]) / (self.values[1] - self.values[0])
        else:
            slopes = np.diff(self.scores) / np.diff(self.values)
            scores = np.interp(sample, self.values, self.scores)
            scores += np.log1p(np.maximum(sample - self.values[-1], 0) * slopes[-1])
            scores -= np.log1p(np.maximum(self.values[0] - sample, 0) * slopes[0])
        return scores.clip(-40, 40).astype(np.float32)

    def inverse(self, scores: Array) -> Array:
        if self.is_straight:
            return self.values[0] + scores * (self.values[1] - self.values[0])
        return np.interp(scores, self.scores, self.values)
