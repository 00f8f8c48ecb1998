"""Choosing settings by how well a ratio does on rows that it was not fitted to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shiftmon.ratios.kernels import Features
from shiftmon.schema.arrays import Array

TUNING_ROWS = 5000
"""Settings are chosen on at most this many rows a side. The final fit uses them all."""
TUNING_FOLDS = 3


@dataclass(frozen=True)
class Fold:
    baseline: Array
    window: Array
    held_baseline: Array
    held_window: Array


def folds(baseline: Array, window: Array) -> Iterator[Fold]:
    """Cross-validation folds that hold out rows of both sides."""
    for fold in range(TUNING_FOLDS):
        held_q, held_p = (np.arange(len(side)) % TUNING_FOLDS == fold for side in (baseline, window))
        yield Fold(baseline[~held_q], window[~held_p], baseline[held_q], window[held_p])


def squared_loss(at_baseline: Array, at_window: Array, alpha: float = 0.0) -> Array:
    """½ E_q w² − E_p w (equation 4.43; B.52 with α), plus twice its standard error; one for each column.

    A wild ratio can win the plain loss by luck, with a few huge values at window rows. Its standard error is
    then as large as its gain.
    """
    sides = [(1 - alpha) / 2 * at_baseline**2, alpha / 2 * at_window**2 - at_window]
    variance = sum(side.var(axis=0) / len(side) for side in sides)
    return sum(side.mean(axis=0) for side in sides) + 2 * np.sqrt(variance)


def held_out_squared_loss(
    basis: Features, baseline: Array, window: Array, solve: Callable[[Array, Array], Array]
) -> Array:
    """The cross-validated loss of each column of coefficients that `solve(Ĥ, ĥ)` returns."""
    at_baseline, at_window = [], []
    for fold in folds(basis(baseline[:TUNING_ROWS]), basis(window[:TUNING_ROWS])):
        coefs = solve(fold.baseline.T @ fold.baseline / len(fold.baseline), fold.window.mean(axis=0))
        at_baseline.append(np.maximum(fold.held_baseline @ coefs, 0))
        at_window.append(np.maximum(fold.held_window @ coefs, 0))
    return squared_loss(np.vstack(at_baseline), np.vstack(at_window))


def log_mean_exp(values: Array) -> float:
    top = values.max()
    return float(top + np.log(np.exp(values - top).mean()))


def likelihood_loss(log_at_baseline: Array, log_at_window: Array) -> float:
    """−E_p log w (equation 4.30), with w scaled to a mean of 1 on the baseline rows given."""
    return log_mean_exp(log_at_baseline) - float(log_at_window.mean())


def best_pair(losses: ArrayLike, rows: Array, columns: Array) -> tuple[float, float]:
    """The two settings at the smallest entry of a table of losses."""
    row, column = np.unravel_index(np.nanargmin(losses), (len(rows), len(columns)))
    return float(rows[row]), float(columns[column])
