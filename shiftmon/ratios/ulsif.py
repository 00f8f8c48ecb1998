"""Unconstrained least-squares importance fitting."""

from functools import partial

from numpy.random import RandomState

from shiftmon.ratios.arrays import Choices
from shiftmon.ratios.base import Seed
from shiftmon.ratios.kernels import KernelBasis, split_centres
from shiftmon.ratios.ridge import RidgeRatio
from shiftmon.schema.arrays import Array


class ULSIF(RidgeRatio):
    """w(x) = Σ β_t K(x, c_t) with β = (Ĥ + λI)⁻¹ĥ (section B.3.1).

    The centres c are window rows. σ and λ are chosen by closed-form leave-one-out. Where equation B.47 cuts
    each coefficient at 0, this cuts the sum, which keeps the fit that the coefficients make together.

    Parameters:
        sigma: The bandwidth, or those to choose among.
        penalty: λ, or those to choose among.
        n_centres: The number of kernels, at most a quarter of the window's rows.

    Attributes:
        sigma_, penalty_: The settings chosen.
        coef_: β; the last entry is a constant term.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = ULSIF(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        sigma: Choices = None,
        penalty: Choices = None,
        n_centres: int = 100,
        random_state: Seed = None,
    ) -> None:
        self.sigma = sigma
        self.penalty = penalty
        self.n_centres = n_centres
        self.random_state = random_state

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        centres, window = split_centres(window, self.n_centres)
        self._fit_ridge(partial(KernelBasis, centres), baseline, window, self._window_share())

    def _window_share(self) -> float:
        """The window's share of the ratio's denominator."""
        return 0.0
