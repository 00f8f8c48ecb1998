"""KLIEP with a mixture of probabilistic principal-component analysers."""

import numpy as np
from numpy.random import RandomState

from shiftmon.ratios.arrays import Choices, count
from shiftmon.ratios.base import Seed, from_log
from shiftmon.ratios.mixture import Chain, MixtureRatio
from shiftmon.schema.arrays import Array

_SMALLEST_VARIANCE = 1e-4


class PMKLIEP(MixtureRatio):
    """GM-KLIEP with covariances WWᵀ + σ²I of low rank, which stay well conditioned (section B.2.2).

    Parameters:
        rank: The columns of each W, at most the number of features. The others are those of `GMKLIEP`.

    Attributes:
        n_components_, penalty_: The settings chosen.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = PMKLIEP(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        rank: int = 2,
        n_components: Choices = None,
        penalty: Choices = None,
        max_iter: int = 2000,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            n_components=n_components, penalty=penalty, max_iter=max_iter, random_state=random_state
        )
        self.rank = rank

    def _first_shape(self, dimension: int, rng: RandomState) -> Array:
        """W, under a first row that starts with log σ²."""
        shape = rng.normal(scale=0.3, size=(1 + dimension, min(count("rank", self.rank), dimension)))
        shape[0] = np.log(2)
        return shape

    def _precisions(self, shapes: Array) -> tuple[Array, Chain]:
        noise, loadings = from_log(shapes[:, 0, 0]), shapes[:, 1:]
        spheres = (noise + _SMALLEST_VARIANCE)[:, None, None] * np.eye(loadings.shape[1])
        precisions = np.linalg.inv(loadings @ loadings.swapaxes(-1, -2) + spheres)

        def chain(gradient: Array) -> Array:
            in_covariance = -precisions @ gradient @ precisions
            result = np.zeros_like(shapes)
            result[:, 0, 0] = noise * np.trace(in_covariance, axis1=1, axis2=2)
            result[:, 1:] = 2 * in_covariance @ loadings
            return result

        return precisions, chain
