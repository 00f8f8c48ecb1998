"""KLIEP with Gaussian bumps whose places and shapes are learnt: what GM-KLIEP and PM-KLIEP share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from scipy.optimize import minimize
from scipy.special import softmax

from shiftmon.ratios.arrays import Choices, candidates, count
from shiftmon.ratios.base import RatioEstimator, Seed, from_log
from shiftmon.ratios.tuning import folds, likelihood_loss, log_mean_exp
from shiftmon.schema.arrays import Array

_COMPONENTS = (1, 2, 4, 8)
_PENALTIES = np.geomspace(1, 1e-4, 5)
_TUNING_ROWS = 3000
_FITTING_ROWS = 50_000
_WORTH_A_COMPONENT = 0.005
"""Nats of held-out likelihood."""

Chain = Callable[[Array], Array]
"""Turns the gradient in the precisions into the gradient in the shape parameters."""


@dataclass(frozen=True)
class Mixture:
    """w(x) = Σ_t exp(c_t + a_tᵀx − ½ xᵀΛ_t x).

    This is equation B.14 with Σ = Λ⁻¹ and μ = Σa. In this form a bump can widen into a pure exponential
    tilt, which is the ratio after a change of mean, without its centre running off to infinity.
    """

    heights: Array
    slopes: Array
    precisions: Array

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        """log w at each row, and each component's share of it (components × rows)."""
        bends = np.array([np.einsum("ij,ij->i", x @ precision, x) for precision in self.precisions])
        logs = self.heights[:, None] + self.slopes @ x.T - bends / 2
        top = logs.max(axis=0)
        parts = np.exp(logs - top)
        total = parts.sum(axis=0)
        return top + np.log(total), parts / total

    def log_ratio(self, x: Array) -> Array:
        return self.evaluate(x)[0]


class MixtureRatio(RatioEstimator):
    """Maximises E_p log w − log E_q w − ½ λ Σ_t (‖a_t‖² + ‖Λ_t‖²). Subclasses say what shapes Λ may take."""

    def __init__(
        self,
        *,
        n_components: Choices = None,
        penalty: Choices = None,
        max_iter: int = 2000,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.penalty = penalty
        self.max_iter = max_iter
        self.random_state = random_state

    @abstractmethod
    def _first_shape(self, dimension: int, rng: RandomState) -> Array:
        """One component's shape parameters, for a precision of about half the identity."""

    @abstractmethod
    def _precisions(self, shapes: Array) -> tuple[Array, Chain]: ...

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        seed = rng.randint(2**31 - 1)
        self.n_components_, self.penalty_ = self._tune(baseline[:_TUNING_ROWS], window[:_TUNING_ROWS], seed)
        self.mixture_, self.converged_ = self._solve(
            baseline[:_FITTING_ROWS], window[:_FITTING_ROWS], self.n_components_, self.penalty_, seed
        )
        self.intercept_ = -log_mean_exp(self.mixture_.log_ratio(baseline))

    def _ratio(self, x: Array) -> Array:
        return from_log(self.mixture_.log_ratio(x) + self.intercept_)

    def _tune(self, baseline: Array, window: Array, seed: int) -> tuple[int, float]:
        """Add components for as long as each number, at its best penalty, clearly gains."""
        sizes = np.ceil(candidates("n_components", self.n_components, _COMPONENTS)[::-1]).astype(int).tolist()
        penalties = candidates("penalty", self.penalty, _PENALTIES).tolist()

        def loss(size: int, penalty: float) -> float:
            losses = []
            for fold in folds(baseline, window):
                log_ratio = self._solve(fold.baseline, fold.window, size, penalty, seed)[0].log_ratio
                losses.append(likelihood_loss(log_ratio(fold.held_baseline), log_ratio(fold.held_window)))
            return float(np.mean(losses))

        best = (np.inf, sizes[0], penalties[0])
        for size in sizes:
            trial = (np.inf, size, penalties[0])
            for penalty in penalties:
                held_out = loss(size, penalty)
                if held_out > trial[0] + _WORTH_A_COMPONENT:
                    break
                trial = min(trial, (held_out, size, penalty))
            if trial[0] > best[0] - _WORTH_A_COMPONENT:
                break
            best = trial
        return best[1:]

    def _solve(
        self, baseline: Array, window: Array, size: int, penalty: float, seed: int
    ) -> tuple[Mixture, bool]:
        rng, dimension = RandomState(seed), baseline.shape[1]
        shapes = np.array([self._first_shape(dimension, rng) for _ in range(size)])
        places = np.array([part.mean(axis=0) for part in _slices(window, size)])
        start = np.concatenate([-(places**2).sum(axis=1) / 4, places.ravel() / 2, shapes.ravel()])

        def unpack(flat: Array) -> tuple[Mixture, Chain]:
            heights, slopes, rest = np.split(flat, [size, size * (1 + dimension)])
            precisions, chain = self._precisions(rest.reshape(shapes.shape))
            return Mixture(heights, slopes.reshape(size, dimension), precisions), chain

        options = {"maxiter": count("max_iter", self.max_iter), "gtol": 1e-3, "ftol": 1e-6}
        found = minimize(
            lambda flat: _loss(*unpack(flat), baseline, window, penalty),
            start,
            jac=True,
            method="L-BFGS-B",
            options=options,
        )
        return unpack(found.x)[0], bool(found.success)


def _slices(x: Array, size: int) -> list[Array]:
    """Equal groups of rows along the direction in which they spread most: where the bumps start."""
    direction = np.linalg.eigh(np.atleast_2d(np.cov(x.T)))[1][:, -1]
    ordered = x[np.argsort(x @ direction)]
    return np.array_split(np.repeat(ordered, -(-size // len(x)), axis=0), size)


def _loss(
    mixture: Mixture, chain: Chain, baseline: Array, window: Array, penalty: float
) -> tuple[float, Array]:
    (log_q, shares_q), (log_p, shares_p) = mixture.evaluate(baseline), mixture.evaluate(window)
    size = np.sum(mixture.slopes**2) + np.sum(mixture.precisions**2)
    # The gradient is each component's moments on the weighted baseline, less those on the window.
    mass, first, second = (
        on_baseline - on_window
        for on_baseline, on_window in zip(
            _moments(baseline, shares_q * softmax(log_q)),
            _moments(window, shares_p / len(window)),
            strict=True,
        )
    )
    slopes, shapes = first + penalty * mixture.slopes, chain(penalty * mixture.precisions - second / 2)
    gradient = np.concatenate([mass, slopes.ravel(), shapes.ravel()])
    return likelihood_loss(log_q, log_p) + penalty / 2 * size, gradient


def _moments(x: Array, weights: Array) -> tuple[Array, Array, Array]:
    return weights.sum(axis=1), weights @ x, np.array([(x.T * row) @ x for row in weights])
