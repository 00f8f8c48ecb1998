"""Kernel unconstrained least-squares importance fitting."""

from functools import partial

from numpy.random import RandomState

from shiftmon.ratios.arrays import Choices, count
from shiftmon.ratios.base import Seed
from shiftmon.ratios.kernels import Nystroem, pooled
from shiftmon.ratios.ridge import RidgeRatio
from shiftmon.schema.arrays import Array


class KuLSIF(RidgeRatio):
    """The w in the kernel's Hilbert space that minimises ½ E_q w² − E_p w + ½ λ‖w‖² (section B.3.3).

    σ and λ are chosen by closed-form leave-one-out. With every row a centre this is the solution of
    theorem B.6; with fewer it is its Nyström approximation.

    Parameters:
        sigma: The bandwidth, or those to choose among.
        penalty: λ, or those to choose among.
        n_centres: The most rows that span the space, half from each side.

    Attributes:
        sigma_, penalty_: The settings chosen.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = KuLSIF(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        sigma: Choices = None,
        penalty: Choices = None,
        n_centres: int = 200,
        random_state: Seed = None,
    ) -> None:
        self.sigma = sigma
        self.penalty = penalty
        self.n_centres = n_centres
        self.random_state = random_state

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        centres = pooled(baseline, window, count("n_centres", self.n_centres))
        self._fit_ridge(partial(Nystroem, centres), baseline, window)
