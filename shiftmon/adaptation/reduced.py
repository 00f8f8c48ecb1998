"""Weights that are estimated after cutting the dimension, which raises their ESS (Polo 2021, section 5.5)."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from shiftmon.adaptation.projection import Projection
from shiftmon.adaptation.weights import ess, normalised
from shiftmon.ratios import KMM
from shiftmon.ratios.base import Seed
from shiftmon.schema.arrays import Array


class Reduced(BaseEstimator):
    """Fits `reducer` to the baseline, then `ratio` to the two reduced samples.

    Parameters:
        reducer: A scikit-learn transformer, such as `InformationSelector`, `Prediction`, `Projection` or
            `principal_components()`.
        ratio: An estimator from `shiftmon.ratios`.

    Attributes:
        weights_: One for each baseline row, with a mean of 1.
        ess_: Their effective sample size, as a fraction.
        reducer_, ratio_: The fitted copies.

    Examples:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(size=(300, 3))
        >>> reduced = Reduced(principal_components(2), KMM(random_state=0)).fit(x, x + 0.3)
        >>> reduced.weights_.shape, reduced.transform(x).shape
        ((300,), (300, 2))
    """

    def __init__(self, reducer: Any, ratio: Any) -> None:
        self.reducer = reducer
        self.ratio = ratio

    def fit(self, x_baseline: ArrayLike, x_window: ArrayLike, y_baseline: ArrayLike | None = None) -> Self:
        self.reducer_ = clone(self.reducer)
        reduced = self.reducer_.fit_transform(x_baseline, y_baseline)
        self.ratio_ = clone(self.ratio).fit(reduced, self.transform(x_window))
        self.weights_ = normalised(self.ratio_.weights_)
        self.ess_ = ess(self.weights_)
        return self

    def transform(self, x: ArrayLike) -> Array:
        """The reduced features, on which the weighted model should be trained."""
        return self.reducer_.transform(x)


def principal_components(n_components: float = 0.95) -> Pipeline:
    """PCA of the standardised features: a number of components, or the share of variance to keep.

    Examples:
        >>> principal_components(1).fit_transform([[0, 0], [1, 10], [2, 20]]).shape
        (3, 1)
    """
    return make_pipeline(StandardScaler(), PCA(n_components, svd_solver="full"))


def kmm_w(n_components: int | None = None, *, random_state: Seed = None) -> Reduced:
    """KMM-W (Stojanov et al. 2019): kernel mean matching on a `Projection`.

    Examples:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(size=(300, 3))
        >>> kmm_w(1, random_state=0).fit(x, x + [0, 2, 0], x[:, 2]).ess_ > 0.9  # column 1 does not matter
        True
    """
    return Reduced(Projection(n_components, random_state=random_state), KMM(random_state=random_state))
