"""Checking, scaling and batching of the arrays and settings that estimators are given."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from shiftmon.errors import ConfigError, DataError
from shiftmon.schema.arrays import Array
from shiftmon.schema.names import listing

Choices = float | Sequence[float] | None
"""A setting: one value, the values to choose among, or None for the estimator's own grid."""

_FARTHEST = 100.0
"""Standard deviations. Values beyond are held there, so that squared distances keep their precision."""


def as_matrix(estimator: BaseEstimator, x: Any, name: str, *, reset: bool, min_rows: int = 1) -> Array:
    """`x` as finite float64 rows × features. `reset` records its columns; otherwise they must match."""
    names = list(getattr(x, "columns", ()))
    try:
        table = pd.DataFrame(x if isinstance(x, pd.DataFrame | pd.Series) else np.asarray(x, np.float64))
        matrix = table.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be numbers, as rows × features: {error}") from error
    if not matrix.shape[1]:
        raise DataError(f"{name} has no columns; give it at least one.")
    if reset:
        estimator.n_features_in_ = matrix.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        if names and all(isinstance(column, str) for column in names):
            estimator.feature_names_in_ = np.array(names, object)
    known = list(getattr(estimator, "feature_names_in_", ()))
    if matrix.shape[1] != estimator.n_features_in_ or (names and known and names != known):
        expected = listing(known) or estimator.n_features_in_
        raise DataError(f"{name} must have the same columns as were fitted ({expected}), in their order.")
    if len(matrix) < min_rows:
        raise DataError(f"{name} has {len(matrix)} rows; give it at least {min_rows}.")
    broken = np.flatnonzero(~np.isfinite(matrix).all(axis=0))
    if len(broken):
        raise DataError(
            f"{name} has missing or infinite values in column {broken[0]}; fill them, or use shiftmon.adapt."
        )
    return matrix


@dataclass(frozen=True)
class Scaler:
    """Standardises columns by figures that a few wild values cannot move."""

    centre: Array
    spread: Array

    @classmethod
    def fit(cls, x: Array) -> "Scaler":
        tamed = np.clip(x, *np.quantile(x, [0.01, 0.99], axis=0, method="nearest"))
        # A rare flag is constant once it is tamed, and a constant column has no spread at all.
        spread = np.where(np.ptp(tamed, axis=0) > 0, tamed.std(axis=0), x.std(axis=0))
        return cls(tamed.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, spread, 1.0))

    def __call__(self, x: Array) -> Array:
        scaled = x - self.centre
        scaled /= self.spread
        return np.clip(scaled, -_FARTHEST, _FARTHEST, out=scaled)


def batches(x: Array, rows: int = 2048) -> Iterator[Array]:
    return (x[start : start + rows] for start in range(0, len(x), rows))


def in_batches(function: Callable[[Array], Array], x: Array, rows: int = 2048) -> Array:
    return np.concatenate([function(batch) for batch in batches(x, rows)])


def candidates(name: str, setting: Choices, default: ArrayLike) -> Array:
    """The positive values that a setting leaves to choose among, largest (so smoothest) first."""
    try:
        values = np.asarray(default if setting is None else setting, dtype=float).ravel()
    except (TypeError, ValueError):
        values = np.array([])
    if not len(values) or not np.all((values > 0) & np.isfinite(values)):
        raise ConfigError(f"{name} must be a positive number, a list of them, or None; got {setting!r}.")
    return np.sort(values)[::-1]


def count(name: str, setting: Any) -> int:
    if not isinstance(setting, Integral) or setting < 1:
        raise ConfigError(f"{name} must be a whole number of at least 1; got {setting!r}.")
    return int(setting)
