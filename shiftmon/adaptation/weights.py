"""How much of a sample its weights leave, and how to leave more."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import logsumexp

from shiftmon.errors import ConfigError, DataError
from shiftmon.schema.arrays import Array
from shiftmon.shift.density_ratio import ess_fraction


def normalised(weights: ArrayLike) -> Array:
    """The weights with a mean of 1."""
    values = np.asarray(weights, dtype=float)
    if values.ndim != 1 or not np.all(np.isfinite(values) & (values >= 0)) or not values.any():
        raise DataError("Weights must be a flat list of finite numbers, none below 0 and some above it.")
    values = values / values.max()
    return values / values.mean()


def ess(weights: ArrayLike) -> float:
    """(Σw)² / (n Σw²): the effective sample size as a fraction of the rows (Polo 2021, equation 5.5).

    Examples:
        >>> ess([1, 1, 0, 0])
        0.5
    """
    return ess_fraction(normalised(weights))


def renyi(weights: ArrayLike, order: float = 2.0) -> float:
    """D_α(P ‖ Q) = log E_q[w^α] / (α − 1) in nats, from weights on Q's rows (Polo 2021, equation 5.7).

    Order 2 is −log ESS. Order 1 is the limit, KL(P ‖ Q).

    Examples:
        >>> round(renyi([1, 1, 0, 0]), 3)  # log 2
        0.693
    """
    if not 0 < order < np.inf:
        raise ConfigError(f"order must be a positive number; got {order!r}.")
    values = normalised(weights)
    positive = values[values > 0]
    if order == 1:
        return float(positive @ np.log(positive) / len(values))
    return float((logsumexp(order * np.log(positive)) - np.log(len(values))) / (order - 1))


def generalization_bound(ess: float, rows: int, pseudo_dimension: float, delta: float = 0.05) -> float:
    """How far the window's risk can exceed the weighted training risk, with probability 1 − δ.

    2^(5/4) / √ESS · [(p log(2en / p) + log(4 / δ)) / n]^(3/8), for a loss in [0, 1], true weights and a class
    of pseudo-dimension p (Polo 2021, equation 5.10).

    Examples:
        >>> round(generalization_bound(0.5, rows=100_000, pseudo_dimension=10), 2)
        0.26
    """
    if not (0 < ess <= 1 and 0 < delta < 1 and 0 < pseudo_dimension <= rows):
        raise ConfigError(
            "The bound needs ess in (0, 1], delta in (0, 1) and pseudo_dimension in (0, rows]; got "
            f"ess={ess}, delta={delta}, pseudo_dimension={pseudo_dimension} and rows={rows}."
        )
    complexity = pseudo_dimension * np.log(2 * math.e * rows / pseudo_dimension) + np.log(4 / delta)
    return float(2**1.25 / np.sqrt(ess) * (complexity / rows) ** 0.375)


def flattening_exponent(weights: ArrayLike, target_ess: float) -> float:
    """The largest γ ≤ 1 at which w^γ has the target ESS."""
    values = normalised(weights)
    return _strongest(lambda exponent: values**exponent, values, target_ess, weakest=1e-12, strongest=1.0)


def flatten(weights: ArrayLike, target_ess: float) -> Array:
    """w^γ with a mean of 1, flattened no more than the target ESS needs. The order of the weights is kept.

    Examples:
        >>> flatten([1, 9], target_ess=0.8).round(2).tolist()
        [0.5, 1.5]
    """
    return normalised(normalised(weights) ** flattening_exponent(weights, target_ess))


def clip(weights: ArrayLike, target_ess: float) -> Array:
    """min(w, c) with a mean of 1, at the highest c that gives the target ESS. Ratios below c are kept.

    Examples:
        >>> clip([1, 2, 50], target_ess=6 / 7).round(2).tolist()
        [0.5, 1.0, 1.5]
    """
    values = normalised(weights)

    def clipped(log_cap: float) -> Array:
        cap = np.exp(log_cap)
        return np.minimum(values, cap) / cap

    lowest, highest = np.log([values[values > 0].min(), values.max()])
    return normalised(clipped(_strongest(clipped, values, target_ess, lowest, highest)))


def check_target(target: float) -> None:
    if not isinstance(target, int | float | np.floating) or not 0 < target <= 1:
        raise ConfigError(f"target_ess must be above 0 and at most 1; got {target!r}.")


def _strongest(
    tamed: Callable[[float], Array], values: Array, target: float, weakest: float, strongest: float
) -> float:
    """The setting at which the ESS, which falls as the setting grows, meets the target."""
    check_target(target)
    if target > (most := np.mean(values > 0)):
        raise DataError(f"Only {most:.1%} of the weights are above 0, so ask for an ESS of at most that.")

    def surplus(setting: float) -> float:
        return ess_fraction(tamed(setting)) - target - 1e-9

    if surplus(strongest) >= 0:
        return strongest
    return brentq(surplus, weakest, strongest) if surplus(weakest) > 0 else weakest
