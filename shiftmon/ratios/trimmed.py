"""The trimmed density-ratio estimator."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from shiftmon.errors import ConfigError
from shiftmon.ratios.arrays import Choices
from shiftmon.ratios.base import Seed
from shiftmon.ratios.llkliep import LLKLIEP
from shiftmon.schema.arrays import Array

_SOFTNESS = 0.05
"""Nats over which the hinge is rounded, so that a gradient method can converge."""


class Trimmed(LLKLIEP):
    """LL-KLIEP that ignores the window rows with the largest ratios, so outliers cannot bend it (B.2.4).

    Maximises t − E_p max(0, t − log w) / ν − ½ λ‖β‖² over β and t: equation B.36, divided by ν. At the best
    t, the first two terms are the mean of the lowest share ν of the log ratios. σ and λ are chosen by the
    same measure on held-out rows. On clean data the largest ratios come out too small.

    Parameters:
        nu: ν, the share of window rows to keep. The others are those of `LLKLIEP`.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = Trimmed(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        nu: float = 0.95,
        sigma: Choices = None,
        penalty: Choices = None,
        n_centres: int = 100,
        max_iter: int = 1000,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            sigma=sigma, penalty=penalty, n_centres=n_centres, max_iter=max_iter, random_state=random_state
        )
        self.nu = nu

    def _window_term(self, log_ratio: Array) -> tuple[float, Array]:
        if not 0 < self.nu <= 1:
            raise ConfigError(f"nu must be above 0 and at most 1; got {self.nu!r}.")
        if self.nu == 1:
            return super()._window_term(log_ratio)

        def kept(threshold: float) -> Array:
            return expit((threshold - log_ratio) / _SOFTNESS)

        threshold = brentq(lambda t: kept(t).mean() - self.nu, log_ratio.min() - 2, log_ratio.max() + 2)
        hinge = _SOFTNESS * np.logaddexp(0, (threshold - log_ratio) / _SOFTNESS)
        return threshold - hinge.mean() / self.nu, kept(threshold) / (self.nu * len(log_ratio))
