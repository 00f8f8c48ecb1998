"""Importance-weighted cross-validation (Polo 2021, section 3.3)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import cross_val_score

from shiftmon.adaptation.supervised import row_keys
from shiftmon.adaptation.weights import normalised
from shiftmon.errors import ConfigError, DataError
from shiftmon.schema.arrays import Array

Loss = Callable[[Any, Any, Array], Array]
"""From a fitted model, rows and their labels to one loss a row."""


def _log_loss(model: Any, x: Any, y: Array) -> Array:
    chance = (model.predict_proba(x) * (model.classes_ == y[:, None])).sum(axis=1)
    return -np.log(np.maximum(chance, 1e-15))


_LOSSES: dict[str, Loss] = {
    "squared_error": lambda model, x, y: (np.ravel(model.predict(x)) - y) ** 2,
    "absolute_error": lambda model, x, y: np.abs(np.ravel(model.predict(x)) - y),
    "zero_one": lambda model, x, y: model.predict(x) != y,
    "log_loss": _log_loss,
}


class WeightedScorer:
    """A `scoring` for scikit-learn's searches: −mean(w · loss) over each fold's rows (equation 3.23).

    scikit-learn's own weighted scores divide by each fold's total weight, which under leave-one-out cancels
    the weights altogether. A scorer is not told which rows it has, so this one finds each weight by the row's
    features; rows with equal features share the mean of their weights.

    Parameters:
        x: The rows that the search will be given, as an array or a pandas frame.
        weights: One for each row. They are scaled to a mean of 1.
        loss: "squared_error", "absolute_error", "zero_one", "log_loss", or a `Loss`.

    Examples:
        >>> from sklearn.dummy import DummyRegressor
        >>> x, y = [[0], [1]], [0.0, 2.0]
        >>> WeightedScorer(x, [3, 1])(DummyRegressor().fit(x, [0, 0]), x, y)
        -1.0
    """

    def __init__(self, x: Any, weights: ArrayLike, loss: str | Loss = "squared_error") -> None:
        if not callable(loss) and loss not in _LOSSES:
            raise ConfigError(f"loss must be a function or one of {', '.join(_LOSSES)}; got {loss!r}.")
        values, keys = normalised(weights), row_keys(x)
        if len(values) != len(keys):
            raise DataError(f"There are {len(keys)} rows and {len(values)} weights; give one for each row.")
        self.loss = loss
        self.weights = pd.Series(values).groupby(keys).mean()

    def __call__(self, model: Any, x: Any, y: ArrayLike, sample_weight: Any = None) -> float:
        """A search passes on the `sample_weight` of its fits, which has no part in the score."""
        weights = self.weights.reindex(row_keys(x)).to_numpy()
        if np.isnan(weights).any():
            raise DataError(
                "The scorer has no weight for some rows; build it from the x that the search gets."
            )
        loss = self.loss if callable(self.loss) else _LOSSES[self.loss]
        return -float(np.mean(weights * loss(model, x, np.ravel(y))))


def weighted_risk(
    model: Any,
    x: Any,
    y: ArrayLike,
    weights: ArrayLike,
    *,
    loss: str | Loss = "squared_error",
    cv: Any = 5,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The model's expected loss on the window, estimated from the baseline's rows alone.

    `cv` is a number of folds (equation 3.23) or a splitter, such as `LeaveOneOut()` (equation 3.24).
    `weights` weigh the losses, and should be the unflattened ratio. `sample_weight` weighs the fits.

    Examples:
        >>> from sklearn.dummy import DummyRegressor
        >>> always_0 = DummyRegressor(strategy="constant", constant=0)
        >>> weighted_risk(always_0, [[0], [1]], [0.0, 2.0], weights=[3, 1], cv=2)
        1.0
    """
    params = {} if sample_weight is None else {"sample_weight": np.asarray(sample_weight)}
    scorer = WeightedScorer(x, weights, loss)
    return -float(
        cross_val_score(model, x, y, scoring=scorer, cv=cv, params=params, error_score="raise").mean()
    )
