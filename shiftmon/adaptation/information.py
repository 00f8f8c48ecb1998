"""Forward selection by mutual information under a Gaussian mixture (Polo 2021, section 5.6)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.mixture import GaussianMixture
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from shiftmon.adaptation.supervised import Labelled, LearningTask, labelled
from shiftmon.ratios.arrays import Scaler, count
from shiftmon.ratios.base import Seed
from shiftmon.schema.arrays import Array

_MIXTURE_SIZES = (1, 3, 5, 7, 9, 11, 13, 15)
_MOST_ROWS = 10_000
_MOST_DENSITY_CELLS = 10_000_000
"""Components × rows × features over which the information is averaged."""
_RIDGE = 1e-4


class InformationSelector(SelectorMixin, BaseEstimator):
    """Adds, one at a time, the feature that most raises I(y; features) = E log p(x, y) / (p(x) p(y)).

    The densities are marginals of one Gaussian mixture over all the features and the label, or of one for
    each class. Its size is chosen by the likelihood of half the rows.

    Parameters:
        max_features: The most to select.
        min_gain: Stop when the best feature would add less than this share to the information.
        task: "classification", "regression", or None to tell from y.

    Attributes:
        selected_: Positions of the features, in the order chosen.
        information_: Nats after each was added.

    Examples:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(size=(300, 3))
        >>> InformationSelector(max_features=1, random_state=0).fit(x, x[:, 2] > 0).get_support().tolist()
        [False, False, True]
    """

    def __init__(
        self,
        *,
        max_features: int = 15,
        min_gain: float = 0.01,
        task: LearningTask = None,
        random_state: Seed = None,
    ) -> None:
        self.max_features = max_features
        self.min_gain = min_gain
        self.task = task
        self.random_state = random_state

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        rng = check_random_state(self.random_state)
        rows = labelled(self, x, y, self.task)
        rows = rows.take(rng.permutation(len(rows.y))[:_MOST_ROWS])
        rows = rows._replace(x=Scaler.fit(rows.x)(rows.x))
        joint, marginal = (_by_class if rows.kind.discrete else _with_label)(rows, rng.randint(2**31 - 1))
        entropy = -logsumexp(joint.log_density, axis=0).mean()
        chosen: list[int] = []
        information: list[float] = []
        while len(chosen) < min(count("max_features", self.max_features), rows.x.shape[1]):
            totals = (entropy + joint.with_each() - marginal.with_each())[: rows.x.shape[1]]
            totals[chosen] = -np.inf
            best = int(np.argmax(totals))
            if chosen and totals[best] - information[-1] < self.min_gain * abs(information[-1]):
                break
            chosen.append(best)
            information.append(totals[best])
            joint, marginal = joint.given(best), marginal.given(best)
        self.selected_, self.information_ = np.array(chosen), np.array(information)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "selected_")
        return np.isin(np.arange(self.n_features_in_), self.selected_)


@dataclass(frozen=True)
class _Conditioned:
    """A mixture given the columns so far. Each step is one Gaussian elimination, so nothing is refitted."""

    log_density: Array
    """Components × rows: log of each one's share times its density on those columns."""
    residuals: Array
    """Components × rows × columns."""
    covariances: Array

    def with_each(self) -> Array:
        """The mean log density, were each column in turn to be added."""
        return logsumexp(self.log_density[:, :, None] + self._added(slice(None)), axis=0).mean(axis=0)

    def given(self, j: int) -> "_Conditioned":
        row = self.covariances[:, [j]]
        slopes = row / row[:, :, [j]]
        return _Conditioned(
            self.log_density + self._added([j])[:, :, 0],
            self.residuals - self.residuals[:, :, [j]] * slopes,
            self.covariances - row.swapaxes(-1, -2) * slopes,
        )

    def _added(self, columns: slice | list[int]) -> Array:
        variances = np.maximum(np.diagonal(self.covariances, axis1=1, axis2=2)[:, None, columns], 1e-12)
        return -0.5 * (self.residuals[:, :, columns] ** 2 / variances + np.log(2 * np.pi * variances))


def _start(shares: Array, means: Array, covariances: Array, x: Array) -> _Conditioned:
    x = x[: max(_MOST_DENSITY_CELLS // means.size, 100)]
    return _Conditioned(np.log(shares)[:, None] + np.zeros(len(x)), x - means[:, None], covariances)


def _with_label(rows: Labelled, seed: int) -> tuple[_Conditioned, _Conditioned]:
    """The mixture with the label known, and with nothing known."""
    table = np.column_stack([rows.x, Scaler.fit(rows.y)(rows.y)])
    mixture = _mixture(table, seed)
    marginal = _start(mixture.weights_, mixture.means_, mixture.covariances_, table)
    return marginal.given(rows.x.shape[1]), marginal


def _by_class(rows: Labelled, seed: int) -> tuple[_Conditioned, _Conditioned]:
    labels, sizes = np.unique(rows.y, return_counts=True)
    mixtures = [_mixture(rows.x[rows.y == label], seed) for label in labels]
    marginal = _start(
        np.concatenate([m.weights_ * size / sizes.sum() for m, size in zip(mixtures, sizes, strict=True)]),
        np.concatenate([m.means_ for m in mixtures]),
        np.concatenate([m.covariances_ for m in mixtures]),
        rows.x,
    )
    owners = np.repeat(labels, [m.n_components for m in mixtures])
    own = owners[:, None] == rows.y[: marginal.log_density.shape[1]]
    return replace(marginal, log_density=np.where(own, marginal.log_density, -np.inf)), marginal


def _mixture(x: Array, seed: int) -> GaussianMixture:
    def of(size: int) -> GaussianMixture:
        return GaussianMixture(size, reg_covar=_RIDGE, tol=1e-2, random_state=seed)

    half = len(x) // 2
    best_score, best_size = -np.inf, 1
    # Each component needs more rows than it has dimensions.
    for size in (size for size in _MIXTURE_SIZES if size * (x.shape[1] + 1) <= half):
        score = of(size).fit(x[:half]).score(x[half:])
        if score > best_score:
            best_score, best_size = score, size
        elif size >= best_size + 4:
            break
    return of(best_size).fit(x if len(x) > 1 else np.vstack([x, x]))
