"""Relative unconstrained least-squares importance fitting."""

import numpy as np

from shiftmon.errors import ConfigError
from shiftmon.ratios.arrays import Choices
from shiftmon.ratios.base import Seed
from shiftmon.ratios.ulsif import ULSIF
from shiftmon.schema.arrays import Array


class RuLSIF(ULSIF):
    """The relative ratio p / (αp + (1 − α)q), which never exceeds 1/α (section B.3.2).

    Parameters:
        alpha: α, from 0 (the plain ratio) to below 1. The others are those of `ULSIF`.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = RuLSIF(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        alpha: float = 0.1,
        sigma: Choices = None,
        penalty: Choices = None,
        n_centres: int = 100,
        random_state: Seed = None,
    ) -> None:
        super().__init__(sigma=sigma, penalty=penalty, n_centres=n_centres, random_state=random_state)
        self.alpha = alpha

    def _window_share(self) -> float:
        if not 0 <= self.alpha < 1:
            raise ConfigError(f"alpha must be at least 0 and below 1; got {self.alpha!r}.")
        return self.alpha

    def _ratio(self, x: Array) -> Array:
        return np.minimum(super()._ratio(x), 1 / self.alpha if self.alpha else np.inf)
