"""The ratio of two kernel density estimates."""

import numpy as np
from numpy.random import RandomState

from shiftmon.ratios.arrays import Choices, count, in_batches
from shiftmon.ratios.base import RatioEstimator, Seed
from shiftmon.ratios.kernels import bandwidths, decay, squared_distances
from shiftmon.schema.arrays import Array

_BANDWIDTHS = np.geomspace(2, 0.04, 12)
_TUNING_ROWS = 1000
_BATCH = 32


class KDE(RatioEstimator):
    """w(x) = p̂(x) / q̂(x), each density a mean of Gaussian kernels (section 4.1).

    Both share one bandwidth, so that their smoothing errors partly cancel. It is chosen by the leave-one-out
    log loss of telling the sides apart. q̂ is never less than one kernel's height, as at any baseline row.

    Parameters:
        sigma: The bandwidth, or those to choose among.
        n_centres: The most rows of each side that carry a kernel.

    Attributes:
        sigma_: The bandwidth chosen.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = KDE(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(self, *, sigma: Choices = None, n_centres: int = 10_000, random_state: Seed = None) -> None:
        self.sigma = sigma
        self.n_centres = n_centres
        self.random_state = random_state

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        size = count("n_centres", self.n_centres)
        self.centres_ = [side[:size].astype(np.float32) for side in (baseline, window)]
        sigmas = bandwidths(self.sigma, baseline, window, _BANDWIDTHS)
        rows = min(size, _TUNING_ROWS)
        at_baseline = self._ratios(baseline[:rows], sigmas, own_q=1)
        at_window = self._ratios(window[:rows], sigmas, own_p=1)
        losses = np.log1p(at_baseline).mean(axis=0) + np.log1p(1 / (at_window + 1e-6)).mean(axis=0)
        self.sigma_ = float(sigmas[np.argmin(losses)])

    def _ratio(self, x: Array) -> Array:
        return self._ratios(x, np.array([self.sigma_]))[:, 0]

    def _ratios(self, x: Array, sigmas: Array, own_q: int = 0, own_p: int = 0) -> Array:
        """Rows × bandwidths. `own_q` or `own_p` is 1 to leave out each row's own kernel from that side."""
        q, p = self.centres_
        density_q = np.maximum(_kernel_sums(x, q, sigmas) - own_q, 1) / max(len(q) - own_q, 1)
        density_p = np.maximum(_kernel_sums(x, p, sigmas) - own_p, 0) / max(len(p) - own_p, 1)
        return density_p / density_q


def _kernel_sums(x: Array, centres: Array, sigmas: Array) -> Array:
    def sums(rows: Array) -> Array:
        distances = squared_distances(rows, centres)
        return np.column_stack([decay(distances, sigma).sum(axis=1) for sigma in sigmas])

    return in_batches(sums, x.astype(np.float32), _BATCH).astype(float)
