"""Log-linear KLIEP."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from scipy.optimize import minimize
from scipy.special import softmax

from shiftmon.ratios.arrays import Choices, candidates, count, in_batches
from shiftmon.ratios.base import RatioEstimator, Seed, from_log
from shiftmon.ratios.kernels import Nystroem, bandwidths, split_centres
from shiftmon.ratios.tuning import TUNING_FOLDS, TUNING_ROWS, best_pair, folds, log_mean_exp
from shiftmon.schema.arrays import Array

_BANDWIDTHS = np.array([1.5, 0.7, 0.3])
_PENALTIES = np.geomspace(1, 1e-4, 5)
_CLEARLY_WORSE = 0.01


class LLKLIEP(RatioEstimator):
    """w(x) = exp(βᵀφ(x)) / E_q exp(βᵀφ), maximising E_p log w − ½ λ‖β‖² (section B.2.3).

    φ holds the features themselves and whitened Gaussian kernels at window rows. σ and λ are chosen by
    cross-validated likelihood.

    Parameters:
        sigma: The bandwidth, or those to choose among.
        penalty: λ, or those to choose among.
        n_centres: The number of kernels, at most a quarter of the window's rows.
        max_iter: The most L-BFGS steps.

    Attributes:
        sigma_, penalty_: The settings chosen.
        coef_, intercept_: log w(x) = coef_ · φ(x) + intercept_.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = LLKLIEP(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        sigma: Choices = None,
        penalty: Choices = None,
        n_centres: int = 100,
        max_iter: int = 1000,
        random_state: Seed = None,
    ) -> None:
        self.sigma = sigma
        self.penalty = penalty
        self.n_centres = n_centres
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        centres, window = split_centres(window, self.n_centres)
        sigmas = bandwidths(self.sigma, baseline, window, _BANDWIDTHS)
        penalties = candidates("penalty", self.penalty, _PENALTIES)
        losses = [
            self._held_out_losses(basis(baseline[:TUNING_ROWS]), basis(window[:TUNING_ROWS]), penalties)
            for basis in (_Basis(Nystroem(centres, sigma)) for sigma in sigmas)
        ]
        self.sigma_, self.penalty_ = best_pair(losses, sigmas, penalties)
        self.basis_ = _Basis(Nystroem(centres, self.sigma_))
        q, p = in_batches(self.basis_, baseline), in_batches(self.basis_, window)
        self.coef_, self.converged_ = self._solve(q, p, self.penalty_, np.zeros(q.shape[1]))
        self.intercept_ = -log_mean_exp(q @ self.coef_)

    def _ratio(self, x: Array) -> Array:
        return from_log(self.basis_(x) @ self.coef_ + self.intercept_)

    def _window_term(self, log_ratio: Array) -> tuple[float, Array]:
        """The window's part of the objective, and its slope in each row's log ratio."""
        return float(log_ratio.mean()), np.full(len(log_ratio), 1 / len(log_ratio))

    def _loss(self, coef: Array, q: Array, p: Array, penalty: float) -> tuple[float, Array]:
        at_baseline = q @ coef
        gain, slope = self._window_term(p @ coef)
        loss = log_mean_exp(at_baseline) - gain + penalty / 2 * float(coef @ coef)
        return loss, softmax(at_baseline) @ q - slope @ p + penalty * coef

    def _solve(self, q: Array, p: Array, penalty: float, start: Array) -> tuple[Array, bool]:
        # Steps are taken in units of each feature's curvature, which differ by many orders of magnitude.
        unit = 1 / np.sqrt(q[:TUNING_ROWS].var(axis=0) + penalty)

        def objective(step: Array) -> tuple[float, Array]:
            loss, gradient = self._loss(step * unit, q, p, penalty)
            return loss, gradient * unit

        options = {"maxiter": count("max_iter", self.max_iter), "gtol": 1e-3}
        found = minimize(objective, start / unit, jac=True, method="L-BFGS-B", options=options)
        return found.x * unit, bool(found.success)

    def _held_out_losses(self, q: Array, p: Array, penalties: Array) -> Array:
        """One for each penalty. The path stops once the loss rises: weaker penalties only overfit more."""
        losses = np.full(len(penalties), np.inf)
        splits, coefs = list(folds(q, p)), [np.zeros(q.shape[1])] * TUNING_FOLDS
        for index, penalty in enumerate(penalties):
            coefs = [
                self._solve(f.baseline, f.window, penalty, c)[0] for f, c in zip(splits, coefs, strict=True)
            ]
            losses[index] = sum(
                self._loss(c, f.held_baseline, f.held_window, 0.0)[0]
                for f, c in zip(splits, coefs, strict=True)
            )
            if losses[index] > losses.min() + _CLEARLY_WORSE:
                break
        return losses


@dataclass(frozen=True)
class _Basis:
    kernels: Nystroem

    def __call__(self, x: Array) -> Array:
        return np.column_stack([x, self.kernels(x)])
