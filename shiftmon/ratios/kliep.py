"""The Kullback-Leibler importance estimation procedure."""

import numpy as np
from numpy.random import RandomState

from shiftmon.ratios.arrays import Choices, batches, count, in_batches
from shiftmon.ratios.base import RatioEstimator, Seed
from shiftmon.ratios.kernels import KernelBasis, bandwidths, first_moment, split_centres
from shiftmon.ratios.quadratic import nonnegative_minimum
from shiftmon.ratios.tuning import folds, likelihood_loss
from shiftmon.schema.arrays import Array

_TUNING_ROWS = 2000
_TUNING_TOLERANCE = 1e-2
_CLEARLY_WORSE = 0.1


class KLIEP(RatioEstimator):
    """w(x) = Σ β_t K(x, c_t) with β ≥ 0, maximising E_p log w subject to E_q w = 1 (section 4.4).

    The centres c are window rows, and the bandwidth is chosen by cross-validated likelihood. The problem is
    that of a mixture's proportions, and is solved by sequential quadratic programming.

    Parameters:
        sigma: The bandwidth, or those to choose among.
        n_centres: The number of kernels, at most a quarter of the window's rows.
        max_iter: The most Newton steps.
        tol: Stop when the objective is provably within this many nats of its maximum.

    Attributes:
        sigma_: The bandwidth chosen.
        coef_: β; the last entry is a constant term.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = KLIEP(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        *,
        sigma: Choices = None,
        n_centres: int = 100,
        max_iter: int = 100,
        tol: float = 1e-4,
        random_state: Seed = None,
    ) -> None:
        self.sigma = sigma
        self.n_centres = n_centres
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        centres, window = split_centres(window, self.n_centres)
        self.basis_ = self._tune(centres, baseline[:_TUNING_ROWS], window[:_TUNING_ROWS])
        self.sigma_ = float(self.basis_.sigma)
        mass, at_window = first_moment(self.basis_, baseline), in_batches(self.basis_, window)
        self.coef_, self.converged_ = self._solve(mass, at_window, self.tol)

    def _ratio(self, x: Array) -> Array:
        return self.basis_(x) @ self.coef_

    def _tune(self, centres: Array, baseline: Array, window: Array) -> KernelBasis:
        """Narrow the kernels until the loss clearly rises: narrower ones only overfit more, and are slow."""
        losses: dict[float, float] = {}
        for sigma in bandwidths(self.sigma, baseline, window):
            basis = KernelBasis(centres, sigma)
            losses[sigma] = self._held_out_loss(basis(baseline), basis(window))
            if losses[sigma] > min(losses.values()) + _CLEARLY_WORSE:
                break
        return KernelBasis(centres, min(losses, key=losses.__getitem__))

    def _held_out_loss(self, at_baseline: Array, at_window: Array) -> float:
        loss = 0.0
        for fold in folds(at_baseline, at_window):
            coef, _ = self._solve(fold.baseline.mean(axis=0), fold.window, _TUNING_TOLERANCE)
            loss += likelihood_loss(np.log(fold.held_baseline @ coef), np.log(fold.held_window @ coef))
        return loss

    def _solve(self, mass: Array, at_window: Array, tol: float) -> tuple[Array, bool]:
        """Minimise E_q w − E_p log w, whose minimum meets the constraint. `mass` is E_q of each kernel."""
        coef = 1 / (len(mass) * mass)
        for _ in range(count("max_iter", self.max_iter)):
            ratio = at_window @ coef
            pull = (1 / ratio) @ at_window / len(ratio)
            # By Jensen's inequality, no feasible β gains more than the log of the largest pull per mass.
            if np.log(np.max(pull / mass)) <= tol:
                return coef, True
            target = nonnegative_minimum(_curvature(at_window, ratio), 2 * pull - mass, 50 * len(mass))
            if target is None:
                break
            coef = _step_towards(coef, target, mass, ratio, at_window @ target)
        return coef, False


def _curvature(at_window: Array, ratio: Array) -> Array:
    shares = (rows / scale[:, None] for rows, scale in zip(batches(at_window), batches(ratio), strict=True))
    return np.sum([share.T @ share for share in shares], axis=0) / len(ratio)


def _step_towards(coef: Array, target: Array, mass: Array, ratio: Array, target_ratio: Array) -> Array:
    """The best of a few steps, rescaled to meet the constraint. None is whole, so the ratio stays above 0."""
    steps = np.array([0.99, 0.9, 0.5, 0.2, 0.05, 0.005])
    totals = (1 - steps) * (mass @ coef) + steps * (mass @ target)
    gains = np.log(ratio + steps[:, None] * (target_ratio - ratio)).mean(axis=1) - np.log(totals)
    best = np.argmax(gains)
    return (coef + steps[best] * (target - coef)) / totals[best]
