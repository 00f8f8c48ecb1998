"""Gaussian kernels (equation 4.1), their bandwidths, and the bases that are built from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from shiftmon.ratios.arrays import Choices, batches, candidates, count
from shiftmon.schema.arrays import Array

Features = Callable[[Array], Array]

_BANDWIDTHS = np.array([2.5, 1.5, 1.0, 0.7, 0.5, 0.33, 0.2, 0.1])
_SMALLEST_EXPONENT = -60.0
"""Smaller kernel values make subnormal products, which are very slow."""


def squared_distances(x: Array, centres: Array) -> Array:
    distances = x @ (-2 * centres.T)
    distances += np.einsum("ij,ij->i", x, x)[:, None]
    distances += np.einsum("ij,ij->i", centres, centres)
    return np.maximum(distances, 0, out=distances)


def decay(distances: Array, sigma: float) -> Array:
    """exp(−d² / 2σ²) of squared distances."""
    exponent = distances * (-0.5 / float(sigma) ** 2)
    return np.exp(np.maximum(exponent, _SMALLEST_EXPONENT, out=exponent), out=exponent)


def gaussian(x: Array, centres: Array, sigma: float) -> Array:
    return decay(squared_distances(x, centres), sigma)


def pooled(baseline: Array, window: Array, rows: int) -> Array:
    """Up to `rows` rows, half from each side."""
    return np.vstack([baseline[: (rows + 1) // 2], window[: rows // 2]])


def mean_distance(x: Array) -> float:
    return float(pdist(x).mean()) or 1.0


def bandwidths(setting: Choices, baseline: Array, window: Array, multiples: Array = _BANDWIDTHS) -> Array:
    """The bandwidths to try: those of the setting, else multiples of the mean distance between rows."""
    return candidates("sigma", setting, multiples * mean_distance(pooled(baseline, window, 400)))


def split_centres(window: Array, n_centres: Any) -> tuple[Array, Array]:
    """Centres for `KernelBasis`, and the other rows. A row at a centre would vouch for its own kernel."""
    size = min(count("n_centres", n_centres), len(window) // 4)
    return window[:size], window[size:]


@dataclass(frozen=True)
class KernelBasis:
    """A kernel at each centre (equation 4.37), and a constant, which can say exactly "no shift"."""

    centres: Array
    sigma: float

    def __call__(self, x: Array) -> Array:
        return np.column_stack([gaussian(x, self.centres, self.sigma), np.ones(len(x))])


class Nystroem:
    """Features z with z(a) · z(b) ≈ K(a, b), which is exact where a or b is a centre."""

    def __init__(self, centres: Array, sigma: float) -> None:
        values, vectors = np.linalg.eigh(gaussian(centres, centres, sigma))
        kept = values > 1e-9 * values[-1]
        self.centres, self.sigma = centres, sigma
        self.whitening = vectors[:, kept] / np.sqrt(values[kept])

    def __call__(self, x: Array) -> Array:
        return gaussian(x, self.centres, self.sigma) @ self.whitening


def first_moment(features: Features, x: Array) -> Array:
    """The mean of φ(x): ĥ of equation 4.53."""
    return np.sum([features(batch).sum(axis=0) for batch in batches(x)], axis=0) / len(x)


def second_moment(features: Features, x: Array) -> Array:
    """The mean of φ(x) φ(x)ᵀ: Ĥ of equation 4.53."""
    total: Any = 0.0
    for values in map(features, batches(x)):
        total += values.T @ values
    return total / len(x)
