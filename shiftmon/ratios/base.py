"""The interface that all the estimators share."""

import warnings
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from shiftmon.ratios.arrays import Scaler, as_matrix, in_batches
from shiftmon.schema.arrays import Array

Seed = int | RandomState | None

MIN_ROWS = 10
_SCALING_ROWS = 10_000
_LARGEST_LOG_RATIO = 50.0


class WeightEstimator(BaseEstimator, ABC):
    """Gives each baseline row an importance weight.

    After `fit`: `weights_`, one for each baseline row, and `converged_`. Bandwidths are in standard
    deviations of the two samples together, so the features need no scaling.
    """

    random_state: Seed

    def fit(self, x_baseline: ArrayLike, x_window: ArrayLike) -> Self:
        """Learn from two samples, each rows × features, or flat for one feature."""
        baseline = as_matrix(self, x_baseline, "x_baseline", reset=True, min_rows=MIN_ROWS)
        window = as_matrix(self, x_window, "x_window", reset=False, min_rows=MIN_ROWS)
        rng = check_random_state(self.random_state)
        order = rng.permutation(len(baseline))
        baseline, window = baseline[order], window[rng.permutation(len(window))]
        self.scaler_ = Scaler.fit(np.vstack([baseline[:_SCALING_ROWS], window[:_SCALING_ROWS]]))
        baseline, window = self.scaler_(baseline), self.scaler_(window)
        self.converged_ = True
        self.weights_ = self._weigh(baseline, window, rng)[np.argsort(order)]
        if not self.converged_:
            message = f"{type(self).__name__} did not converge, so its weights may be poor; raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @abstractmethod
    def _weigh(self, baseline: Array, window: Array, rng: RandomState) -> Array:
        """Weights for the baseline. Rows come scaled and shuffled, so the first k are a random sample."""


class RatioEstimator(WeightEstimator):
    """Learns the ratio as a function, so that it can be read at any point."""

    def predict(self, x: ArrayLike) -> Array:
        """p(x) / q(x) for each row."""
        check_is_fitted(self, "weights_")
        return in_batches(self._ratio, self.scaler_(as_matrix(self, x, "x", reset=False)))

    def _weigh(self, baseline: Array, window: Array, rng: RandomState) -> Array:
        self._fit(baseline, window, rng)
        return in_batches(self._ratio, baseline)

    @abstractmethod
    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None: ...

    @abstractmethod
    def _ratio(self, x: Array) -> Array:
        """The ratio at one batch of scaled rows."""


def from_log(log_ratio: Array) -> Array:
    """exp, kept finite however far a model extrapolates."""
    return np.exp(np.minimum(log_ratio, _LARGEST_LOG_RATIO))
