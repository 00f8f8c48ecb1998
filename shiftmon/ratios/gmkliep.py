"""Gaussian-mixture KLIEP."""

import numpy as np
from numpy.random import RandomState

from shiftmon.ratios.mixture import Chain, MixtureRatio
from shiftmon.schema.arrays import Array


class GMKLIEP(MixtureRatio):
    """w(x) = Σ β_t exp(−½ (x − μ_t)ᵀ Σ_t⁻¹ (x − μ_t)), with every β, μ and Σ learnt (section B.2.1).

    The number of components and the penalty are chosen by cross-validated likelihood. The objective is not
    concave, so L-BFGS finds a local maximum.

    Parameters:
        n_components: The number of Gaussians, or those to choose among.
        penalty: The ridge on each Σ⁻¹ and Σ⁻¹μ, which pulls w towards 1, or those to choose among.
        max_iter: The most L-BFGS steps.

    Attributes:
        n_components_, penalty_: The settings chosen.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = GMKLIEP(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def _first_shape(self, dimension: int, rng: RandomState) -> Array:
        return np.sqrt(0.5) * np.eye(dimension)

    def _precisions(self, shapes: Array) -> tuple[Array, Chain]:
        """Σ⁻¹ = LLᵀ."""
        return shapes @ shapes.swapaxes(-1, -2), lambda gradient: 2 * gradient @ shapes
