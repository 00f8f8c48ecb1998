"""Kernel mean matching."""

import numpy as np
from numpy.random import RandomState
from scipy.optimize import minimize

from shiftmon.errors import ConfigError
from shiftmon.ratios.arrays import batches, candidates, count, in_batches
from shiftmon.ratios.base import Seed, WeightEstimator
from shiftmon.ratios.kernels import Nystroem, first_moment, mean_distance, pooled
from shiftmon.schema.arrays import Array


class KMM(WeightEstimator):
    """Weights in [0, B], with a mean within ε of 1, that match the two sides' kernel means (section B.1).

    Minimises ‖Σ w_i K(·, x_i) / n − E_p K(·, x)‖² + λ · mean (w_i − 1)². Many sets of weights match the
    means almost equally well; the small second term picks the most even of them. The kernel is a Nyström
    approximation, so the dual has one unknown for each centre. There is no `predict`.

    Parameters:
        sigma: The bandwidth. None is the mean distance between rows.
        bound: B.
        epsilon: ε. None is 1 / √n.
        penalty: λ. None is 1/n + 1/n′, the size of the sampling error in the squared distance.
        n_centres: The most rows that span the kernel, half from each side.
        max_iter: The most Newton steps.

    Attributes:
        sigma_: The bandwidth used.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> weights = KMM(random_state=0).fit(baseline, window).weights_
        >>> print(abs(np.average(baseline, weights=weights) - window.mean()) < 0.05)
        True
    """

    def __init__(
        self,
        *,
        sigma: float | None = None,
        bound: float = 1000.0,
        epsilon: float | None = None,
        penalty: float | None = None,
        n_centres: int = 200,
        max_iter: int = 200,
        random_state: Seed = None,
    ) -> None:
        self.sigma = sigma
        self.bound = bound
        self.epsilon = epsilon
        self.penalty = penalty
        self.n_centres = n_centres
        self.max_iter = max_iter
        self.random_state = random_state

    def _weigh(self, baseline: Array, window: Array, rng: RandomState) -> Array:
        epsilon = len(baseline) ** -0.5 if self.epsilon is None else self.epsilon
        if not (self.bound > 1 and 0 <= epsilon < 1):
            raise ConfigError(
                f"bound must exceed 1 and epsilon lie in [0, 1); got {self.bound} and {epsilon}."
            )
        self.sigma_ = float(candidates("sigma", self.sigma, mean_distance(pooled(baseline, window, 400)))[0])
        penalty = candidates("penalty", self.penalty, 1 / len(baseline) + 1 / len(window))[0]
        basis = Nystroem(pooled(baseline, window, count("n_centres", self.n_centres)), self.sigma_)
        features = in_batches(lambda x: np.column_stack([basis(x), np.ones(len(x))]), baseline)
        means = first_moment(basis, window)
        penalties = np.full(len(means), penalty)
        weights = self._match(features[:, :-1], means, penalties)
        allowed = np.clip(weights.mean(), 1 - epsilon, 1 + epsilon)
        if allowed == weights.mean():
            return weights
        # The constraint binds: match the constant feature too, with no slack.
        return self._match(features, np.append(means, allowed), np.append(penalties, 0.0))

    def _match(self, features: Array, means: Array, penalties: Array) -> Array:
        """Solve the dual, in which w = clip(1 + zᵀθ, 0, B)."""

        def dual(theta: Array) -> tuple[float, Array]:
            free = 1 + features @ theta
            weights = np.clip(free, 0, self.bound)
            value = np.mean(weights * (free - weights / 2)) + theta @ (penalties * theta / 2 - means)
            return value, weights @ features / len(features) + penalties * theta - means

        def curvature(theta: Array) -> Array:
            total = np.zeros((len(theta), len(theta)))
            for rows in batches(features):
                free = 1 + rows @ theta
                inside = rows[(free > 0) & (free < self.bound)]
                total += inside.T @ inside
            return total / len(features) + np.diag(penalties)

        options = {"maxiter": count("max_iter", self.max_iter), "gtol": 1e-6, "max_trust_radius": np.inf}
        found = minimize(
            dual, np.zeros(len(means)), jac=True, hess=curvature, method="trust-exact", options=options
        )
        self.converged_ = bool(found.success)
        return np.clip(1 + features @ found.x, 0, self.bound)
