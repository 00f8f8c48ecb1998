"""The spectral series estimator."""

from functools import partial

import numpy as np
from numpy.random import RandomState

from shiftmon.ratios.arrays import Choices, candidates, count
from shiftmon.ratios.base import RatioEstimator, Seed
from shiftmon.ratios.kernels import Nystroem, bandwidths, first_moment, second_moment
from shiftmon.ratios.tuning import best_pair, held_out_squared_loss
from shiftmon.schema.arrays import Array


class SpectralSeries(RatioEstimator):
    """w = max(0, Σ β_j ψ_j) over the kernel's first J eigenfunctions under Q; β_j = E_p ψ_j (section 4.3).

    σ and J are chosen by cross-validated squared error. The eigenfunctions are those of the Nyström
    approximation to the baseline's Gram matrix, and so are orthonormal over all its rows.

    Parameters:
        sigma: The bandwidth, or those to choose among.
        n_terms: J, or those to choose among.
        n_centres: The most baseline rows that span the eigenfunctions.

    Attributes:
        sigma_, n_terms_: The settings chosen.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = SpectralSeries(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        sigma: Choices = None,
        n_terms: Choices = None,
        n_centres: int = 200,
        random_state: Seed = None,
    ) -> None:
        self.sigma = sigma
        self.n_terms = n_terms
        self.n_centres = n_centres
        self.random_state = random_state

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        centres = baseline[: count("n_centres", self.n_centres)]
        sigmas = bandwidths(self.sigma, baseline, window)
        lengths = np.unique(np.ceil(candidates("n_terms", self.n_terms, np.geomspace(1, len(centres), 40))))
        losses = [
            held_out_squared_loss(
                Nystroem(centres, sigma), baseline, window, partial(_series, lengths=lengths)
            )
            for sigma in sigmas
        ]
        self.sigma_, length = best_pair(losses, sigmas, lengths)
        self.n_terms_ = int(length)
        self.basis_ = Nystroem(centres, self.sigma_)
        moments = second_moment(self.basis_, baseline), first_moment(self.basis_, window)
        self.coef_ = _series(*moments, np.array([length]))[:, 0]

    def _ratio(self, x: Array) -> Array:
        return np.maximum(self.basis_(x) @ self.coef_, 0)


def _series(second: Array, first: Array, lengths: Array) -> Array:
    """Coefficients on the Nyström features of the series cut at each length; features × lengths."""
    values, vectors = np.linalg.eigh(second)
    kept = np.flatnonzero(values > 1e-10 * values[-1])[::-1]
    eigenfunctions = vectors[:, kept] / np.sqrt(values[kept])
    partial_sums = np.cumsum(eigenfunctions * (first @ eigenfunctions), axis=1)
    return partial_sums[:, np.minimum(lengths.astype(int), len(kept)) - 1]
