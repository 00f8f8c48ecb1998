"""Least-squares fitting with a ridge penalty and closed-form leave-one-out: uLSIF, RuLSIF and KuLSIF."""

from collections.abc import Callable

import numpy as np

from shiftmon.ratios.arrays import Choices, candidates
from shiftmon.ratios.base import RatioEstimator
from shiftmon.ratios.kernels import Features, bandwidths, first_moment, second_moment
from shiftmon.ratios.tuning import TUNING_ROWS, best_pair, squared_loss
from shiftmon.schema.arrays import Array

_PENALTIES = np.geomspace(10, 1e-5, 13)


class RidgeRatio(RatioEstimator):
    """w(x) = max(0, βᵀφ(x)) with β = (Ĥ + λI)⁻¹ĥ. Subclasses choose the basis φ."""

    sigma: Choices
    penalty: Choices

    def _fit_ridge(
        self, basis_for: Callable[[float], Features], baseline: Array, window: Array, alpha: float = 0.0
    ) -> None:
        sigmas = bandwidths(self.sigma, baseline, window)
        penalties = candidates("penalty", self.penalty, _PENALTIES)
        losses = []
        for basis in map(basis_for, sigmas):
            held = leave_one_out(basis(baseline[:TUNING_ROWS]), basis(window[:TUNING_ROWS]), penalties, alpha)
            losses.append(squared_loss(np.maximum(held[0], 0), np.maximum(held[1], 0), alpha))
        self.sigma_, self.penalty_ = best_pair(losses, sigmas, penalties)
        self.basis_ = basis_for(self.sigma_)
        second = (1 - alpha) * second_moment(self.basis_, baseline)
        if alpha:
            second += alpha * second_moment(self.basis_, window)
        ridge = self.penalty_ * np.eye(len(second))
        self.coef_ = np.linalg.solve(second + ridge, first_moment(self.basis_, window))

    def _ratio(self, x: Array) -> Array:
        return np.maximum(self.basis_(x) @ self.coef_, 0)


def leave_one_out(q: Array, p: Array, penalties: Array, alpha: float) -> tuple[Array, Array]:
    """βᵀφ at each baseline row and each window row, with β fitted to all other rows; rows × penalties.

    `q` and `p` hold φ of the two sides. Dropping a row takes cφφᵀ from Ĥ, so by the Sherman-Morrison formula
    φᵀ(B − cφφᵀ)⁻¹h = φᵀB⁻¹h / (1 − cφᵀB⁻¹φ).
    """
    n, m = len(q), len(p)
    gram_q, gram_p, total = (1 - alpha) * (q.T @ q), alpha * (p.T @ p), p.sum(axis=0)
    fitted, leverage = _forms(q, gram_q / (n - 1) + gram_p / m, total / m, penalties)
    at_baseline = fitted / (1 - leverage * (1 - alpha) / (n - 1))
    fitted, leverage = _forms(p, gram_q / n + gram_p / (m - 1), total / (m - 1), penalties)
    at_window = (fitted - leverage / (m - 1)) / (1 - leverage * alpha / (m - 1))
    return at_baseline, at_window


def _forms(rows: Array, second: Array, first: Array, penalties: Array) -> tuple[Array, Array]:
    """φᵀB⁻¹h and φᵀB⁻¹φ for B = Ĥ + λI. One eigendecomposition serves every λ."""
    values, vectors = np.linalg.eigh(second)
    inverse = 1 / (np.maximum(values, 0)[:, None] + penalties)
    rotated = rows @ vectors
    return rotated @ (inverse * (first @ vectors)[:, None]), rotated**2 @ inverse
