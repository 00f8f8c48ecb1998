"""Likelihoods. Each works on `eta`, its parameters for every row, shaped channels × rows."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import log_softmax, softmax

from shiftmon.schema.arrays import Array


class Curvature(NamedTuple):
    """Fisher information of each row: diag(`diagonal`) − `coupling` `coupling`ᵀ."""

    diagonal: Array
    coupling: Array | None = None

    @property
    def variance(self) -> Array:
        return self.diagonal if self.coupling is None else self.diagonal - self.coupling**2


class Family(Protocol):
    @property
    def channels(self) -> int: ...

    @property
    def scanned(self) -> int:
        """How many leading channels may vary with the features. The others get only a constant."""

    def score(self, y: Array, eta: Array) -> tuple[Array, Curvature]:
        """The log-likelihood's slope in each channel (the residual), and its curvature."""


class Boostable(Family, Protocol):
    def start(self, y: Array, weight: Array) -> Array:
        """The best constant for each channel."""

    def objective(self) -> dict[str, object]:
        """The same likelihood in LightGBM's terms."""


class Conditional(Family, Protocol):
    """A model of the label in which concept shift is measured."""

    @property
    def emphasis(self) -> tuple[float, ...]:
        """Each channel's share of a test's prior."""

    def divergence(self, window: Array, baseline: Array) -> Array:
        """KL(window || baseline) of each row, in nats."""

    def extremes(self) -> Array:
        """Labels among which the least favourable one for any shift is found."""


def sigmoid(eta: Array) -> Array:
    # scipy.special.expit takes six times as long in single precision.
    return 0.5 + 0.5 * np.tanh(0.5 * eta)


@dataclass(frozen=True)
class Bernoulli:
    """One channel: the log-odds of y = 1."""

    channels = scanned = 1
    emphasis = (1.0,)

    def score(self, y: Array, eta: Array) -> tuple[Array, Curvature]:
        p = sigmoid(eta)
        return y - p, Curvature(p * (1 - p) + 1e-7)

    def start(self, y: Array, weight: Array) -> Array:
        return np.log([(weight @ y + 0.5) / (weight @ (1 - y) + 0.5)])

    def objective(self) -> dict[str, object]:
        return {"objective": "binary"}

    def divergence(self, window: Array, baseline: Array) -> Array:
        gap = sigmoid(window) * (window - baseline)
        return (gap - np.logaddexp(0, window) + np.logaddexp(0, baseline))[0]

    def extremes(self) -> Array:
        return np.arange(2)

    def probabilities(self, eta: Array) -> Array:
        return sigmoid(np.vstack([-eta, eta]).astype(float))


@dataclass(frozen=True)
class Multinomial:
    """One channel a class: its log-probability, up to a constant."""

    channels: int

    @property
    def scanned(self) -> int:
        return self.channels

    @property
    def emphasis(self) -> tuple[float, ...]:
        # The other half goes to directions in which many classes move at once.
        return (0.5 / self.channels,) * self.channels

    def score(self, y: Array, eta: Array) -> tuple[Array, Curvature]:
        # The floor keeps out denormal numbers, which are slow to multiply.
        p = softmax(eta, axis=0).clip(min=1e-13)
        return (y == np.arange(self.channels)[:, None]) - p, Curvature(p + 1e-7, p)

    def start(self, y: Array, weight: Array) -> Array:
        return np.log((np.bincount(y.astype(int), weight, self.channels) + 0.5) / weight.sum())

    def objective(self) -> dict[str, object]:
        return {"objective": "multiclass", "num_class": self.channels}

    def divergence(self, window: Array, baseline: Array) -> Array:
        log_p = log_softmax(window, axis=0)
        return (np.exp(log_p) * (log_p - log_softmax(baseline, axis=0))).sum(axis=0)

    def extremes(self) -> Array:
        return np.arange(self.channels)

    def probabilities(self, eta: Array) -> Array:
        return softmax(eta.astype(float), axis=0)


def class_family(classes: int) -> Bernoulli | Multinomial:
    return Bernoulli() if classes == 2 else Multinomial(classes)


@dataclass(frozen=True)
class Mean:
    """One channel: the mean of y, by least squares."""

    channels = scanned = 1

    def score(self, y: Array, eta: Array) -> tuple[Array, Curvature]:
        return y - eta, Curvature(np.ones_like(eta))

    def start(self, y: Array, weight: Array) -> Array:
        return np.array([weight @ y / weight.sum()])

    def objective(self) -> dict[str, object]:
        return {"objective": "regression"}


@dataclass(frozen=True)
class LogMean:
    """One channel: the log of the mean of a positive y, by the gamma likelihood."""

    channels = scanned = 1

    def score(self, y: Array, eta: Array) -> tuple[Array, Curvature]:
        return y * np.exp(-np.clip(eta, -12, 12)) - 1, Curvature(np.ones_like(eta))

    def start(self, y: Array, weight: Array) -> Array:
        return np.log([weight @ y / weight.sum()])

    def objective(self) -> dict[str, object]:
        return {"objective": "gamma"}


@dataclass(frozen=True)
class Normal:
    """A residual that is standard normal at eta = 0. Channels: location, log spread, skew and tails.

    With u = (y − location) / spread, the last two are the means of sin 2u and cos 2u, each made orthogonal to
    1, u and u² and scaled to variance 1. Unlike u³ and u⁴, one wild row cannot move them.
    """

    channels = 4
    scanned = 2
    emphasis = (0.82, 0.15, 0.015, 0.015)

    def score(self, y: Array, eta: Array) -> tuple[Array, Curvature]:
        precision = np.exp(-np.clip(eta[1], -6, 6))
        u = (y - eta[0]) * precision
        core = np.clip(u, -6, 6)
        residual = np.empty_like(eta)
        residual[0] = u * precision
        residual[1] = u * u - 1
        residual[2] = (np.sin(2 * core) - 0.27067 * core) / 0.65312 - eta[2]
        residual[3] = (np.cos(2 * core) - 0.13534 + 0.27067 * (core * core - 1)) / 0.57907 - eta[3]
        information = np.ones_like(eta)
        information[0], information[1] = precision * precision, 2
        return residual, Curvature(information)

    def divergence(self, window: Array, baseline: Array) -> Array:
        gap = window - baseline
        log_ratio = np.clip(gap[1], -6, 6)
        location = gap[0] ** 2 * np.exp(-2 * np.clip(baseline[1], -6, 6))
        return 0.5 * (location + np.expm1(2 * log_ratio) - 2 * log_ratio + gap[2] ** 2 + gap[3] ** 2)

    def extremes(self) -> Array:
        return np.linspace(-4, 4, 9)
