"""The projection of KMM-W: a few directions that hold what the features say about the label."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from shiftmon.adaptation.supervised import Labelled, LearningTask, labelled
from shiftmon.ratios.arrays import Scaler, as_matrix, candidates, count
from shiftmon.ratios.base import Seed
from shiftmon.ratios.kernels import Nystroem, gaussian, mean_distance
from shiftmon.schema.arrays import Array

_MOST_DIRECTIONS = 8
_WORTH_A_DIRECTION = 0.02
"""Share of the held-out residual."""


class Projection(TransformerMixin, BaseEstimator):
    """Wᵀx, for the orthonormal W that minimises the trace of the conditional covariance of y given Wᵀx.

    The trace is ε · Tr[G_y (G_W + nεI)⁻¹] for centred Gaussian Gram matrices G (Stojanov et al. 2019,
    section 8). The kernel sees the projection whitened, so that a direction is not passed over for having
    little variance.

    The optimiser and the dimension rule are ours. L-BFGS moves a free matrix, whose polar
    factor is W. Directions are added one at a time, each starting from the steepest remaining direction
    of a kernel regression on all features, for as long as the residual on a held-out quarter falls by 2%.

    Parameters:
        n_components: The number of directions, or None for that rule.
        epsilon: ε.
        max_rows: The most rows in a Gram matrix. Time grows with its cube.
        max_iter: The most L-BFGS steps for each dimension.
        task: "classification", "regression", or None to tell from y.

    Attributes:
        components_: Wᵀ, directions × standardised features.
        trace_: The trace that was reached.
        converged_: Whether the last search converged.

    Examples:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(size=(300, 3))
        >>> np.abs(Projection(1, random_state=0).fit(x, x[:, 2]).components_).round(1).tolist()
        [[0.0, 0.0, 1.0]]
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        epsilon: float = 0.01,
        max_rows: int = 800,
        max_iter: int = 200,
        task: LearningTask = None,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.epsilon = epsilon
        self.max_rows = max_rows
        self.max_iter = max_iter
        self.task = task
        self.random_state = random_state

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        epsilon = candidates("epsilon", self.epsilon, ())[0]
        rows = labelled(self, x, y, self.task)
        self.scaler_ = Scaler.fit(rows.x)
        size = count("max_rows", self.max_rows)
        rows = rows.take(check_random_state(self.random_state).permutation(len(rows.y))[: size * 4 // 3])
        scaled, target = self.scaler_(rows.x), _label_features(rows)
        whitening = _whitening(scaled)
        white = scaled @ whitening
        whole = Residual(white[:size], target[:size], epsilon)
        if self.n_components is None:
            start = self._grown(white, target, epsilon)
        else:
            start = whole.steepest()[:, : count("n_components", self.n_components)]
        directions, self.trace_, self.converged_ = self._descend(whole, start)
        self.components_ = _principal_axes(whitening @ directions, scaled)
        if not self.converged_:
            warnings.warn("Projection did not converge; raise max_iter.", ConvergenceWarning, stacklevel=2)
        return self

    def transform(self, x: ArrayLike) -> Array:
        check_is_fitted(self, "components_")
        return self.scaler_(as_matrix(self, x, "x", reset=False)) @ self.components_.T

    def _grown(self, x: Array, target: Array, epsilon: float) -> Array:
        split = len(x) * 3 // 4
        residual = Residual(x[:split], target[:split], epsilon)
        steepest = residual.steepest()
        best, best_loss = steepest[:, :0], np.inf
        for _ in range(min(_MOST_DIRECTIONS, x.shape[1])):
            rest = steepest - best @ (best.T @ steepest)
            fresh = rest[
                :, np.argmax(np.linalg.norm(rest, axis=0) > 0.5 / np.sqrt(x.shape[1] - best.shape[1]))
            ]
            directions = self._descend(residual, np.column_stack([best, fresh / np.linalg.norm(fresh)]))[0]
            loss = residual.held_out(directions, x[split:], target[split:])
            if loss > (1 - _WORTH_A_DIRECTION) * best_loss:
                break
            best, best_loss = directions, loss
        return best

    def _descend(self, residual: "Residual", start: Array) -> tuple[Array, float, bool]:
        def objective(flat: Array) -> tuple[float, Array]:
            directions, inverse_root = _polar(flat.reshape(start.shape))
            trace, slope = residual.trace(directions)
            # Turning W within its own span changes nothing, so only the part across the span counts.
            return np.log(trace), (
                (slope - directions @ (directions.T @ slope)) @ inverse_root
            ).ravel() / trace

        options = {"maxiter": count("max_iter", self.max_iter), "gtol": 1e-3, "ftol": 1e-4}
        found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        return _polar(found.x.reshape(start.shape))[0], float(np.exp(found.fun)), bool(found.success)


class Residual:
    """Kernel ridge regression of the label's features on projected rows. The trace is its objective."""

    def __init__(self, x: Array, target: Array, epsilon: float) -> None:
        self.x, self.epsilon = x, epsilon
        self.mean = target.mean(axis=0)
        self.target = target - self.mean

    def trace(self, directions: Array) -> tuple[float, Array]:
        """The trace, and its gradient in W."""
        z = self.x @ directions
        gram, dual = self._solve(z)
        pairs = gram * (dual @ dual.T)
        slope = self.x.T @ (pairs.sum(axis=1)[:, None] * z - pairs @ z)
        return self.epsilon * float(np.sum(self.target * dual)), 2 * self.epsilon * slope / _bandwidth(z) ** 2

    def held_out(self, directions: Array, x: Array, target: Array) -> float:
        z = self.x @ directions
        gram, dual = self._solve(z)
        fitted = (gaussian(x @ directions, z, _bandwidth(z)) - gram.mean(axis=0)) @ dual + self.mean
        return float(np.sum((fitted - target) ** 2))

    def steepest(self) -> Array:
        """All directions, as columns, by how much the regression on every feature varies along them."""
        gram, dual = self._solve(self.x)
        spread = np.zeros((self.x.shape[1],) * 2)
        for column in dual.T:
            slopes = gram @ (column[:, None] * self.x) - (gram @ column)[:, None] * self.x
            spread += slopes.T @ slopes
        return np.linalg.eigh(spread)[1][:, ::-1]

    def _solve(self, z: Array) -> tuple[Array, Array]:
        gram = gaussian(z, z, _bandwidth(z))
        means = gram.mean(axis=0)
        system = gram - means - (means - means.mean())[:, None]
        system[np.diag_indices(len(z))] += len(z) * self.epsilon
        return gram, cho_solve(cho_factor(system, overwrite_a=True, check_finite=False), self.target)


def _bandwidth(z: Array) -> float:
    return float(np.sqrt(z.shape[1]))


def _whitening(x: Array) -> Array:
    """The small ridge keeps directions that hardly vary from being blown up into noise."""
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(x.T)))
    return vectors / np.sqrt(values + 1e-3)


def _principal_axes(span: Array, x: Array) -> Array:
    """An orthonormal basis of the span, as rows, along which the projected rows are uncorrelated."""
    basis = np.linalg.qr(span)[0]
    return np.linalg.svd((x - x.mean(axis=0)) @ basis, full_matrices=False)[2] @ basis.T


def _polar(free: Array) -> tuple[Array, Array]:
    """V (VᵀV)^−½, and (VᵀV)^−½."""
    left, values, right = np.linalg.svd(free, full_matrices=False)
    return left @ right, (right.T / values) @ right


def _label_features(rows: Labelled) -> Array:
    """ρ(y), whose inner products are the label's kernel: equality for classes, else Gaussian."""
    if rows.kind.discrete:
        return np.eye(rows.kind.classes)[rows.y]
    y = Scaler.fit(rows.y)(rows.y)[:, None]
    return Nystroem(y[:100], mean_distance(y))(y)
