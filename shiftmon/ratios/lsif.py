"""Least-squares importance fitting."""

import numpy as np
from numpy.random import RandomState

from shiftmon.ratios.arrays import Choices, candidates, count
from shiftmon.ratios.base import RatioEstimator, Seed
from shiftmon.ratios.kernels import KernelBasis, bandwidths, first_moment, second_moment, split_centres
from shiftmon.ratios.quadratic import nonnegative_minimum
from shiftmon.ratios.tuning import best_pair, held_out_squared_loss
from shiftmon.schema.arrays import Array

_PENALTIES = np.geomspace(1e-1, 1e-5, 5)


class LSIF(RatioEstimator):
    """w(x) = Σ β_t K(x, c_t), minimising ½ βᵀĤβ − ĥᵀβ + λ‖β‖₁ over β ≥ 0 (section 4.5).

    The centres c are window rows. σ and λ are chosen by cross-validated squared error.

    Parameters:
        sigma: The bandwidth, or those to choose among.
        penalty: λ, or those to choose among.
        n_centres: The number of kernels, at most a quarter of the window's rows.
        max_iter: The most steps of the active-set solver.

    Attributes:
        sigma_, penalty_: The settings chosen.
        coef_: β; the last entry is a constant term, which has no penalty.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = LSIF(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        sigma: Choices = None,
        penalty: Choices = None,
        n_centres: int = 100,
        max_iter: int = 5000,
        random_state: Seed = None,
    ) -> None:
        self.sigma = sigma
        self.penalty = penalty
        self.n_centres = n_centres
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        centres, window = split_centres(window, self.n_centres)
        sigmas = bandwidths(self.sigma, baseline, window)
        penalties = candidates("penalty", self.penalty, _PENALTIES)

        def path(second: Array, first: Array) -> Array:
            return np.column_stack([self._solve(second, first, penalty)[0] for penalty in penalties])

        losses = [
            held_out_squared_loss(KernelBasis(centres, sigma), baseline, window, path) for sigma in sigmas
        ]
        self.sigma_, self.penalty_ = best_pair(losses, sigmas, penalties)
        self.basis_ = KernelBasis(centres, self.sigma_)
        moments = second_moment(self.basis_, baseline), first_moment(self.basis_, window)
        self.coef_, self.converged_ = self._solve(*moments, self.penalty_)

    def _ratio(self, x: Array) -> Array:
        return self.basis_(x) @ self.coef_

    def _solve(self, second: Array, first: Array, penalty: float) -> tuple[Array, bool]:
        """β and whether it was found; if not, the constant 1."""
        constant = np.eye(len(first))[-1]
        coef = nonnegative_minimum(second, first - penalty * (1 - constant), count("max_iter", self.max_iter))
        return (constant, False) if coef is None else (coef, True)
