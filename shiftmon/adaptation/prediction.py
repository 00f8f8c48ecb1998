"""A model's prediction as the only feature (Stojanov et al. 2019, theorem 1 and proposition 1)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.model_selection import KFold
from sklearn.utils.validation import check_is_fitted

from shiftmon.adaptation.supervised import LearningTask, labelled, row_keys
from shiftmon.ratios.arrays import as_matrix
from shiftmon.ratios.base import Seed
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind

_FOLDS = 3


class Prediction(TransformerMixin, BaseEstimator):
    """h(x) = E[y | x], or the log-odds of each class but the first.

    If y is independent of x given h(x), weights on h alone correct the risk of any model that sees x only
    through h. That holds for classes, and for a continuous label with additive noise.

    `fit_transform` predicts each row by a model that did not see it. `transform` gives each row to one of
    those models, and does not average them, so that both sides are equally noisy.

    Parameters:
        model: Any scikit-learn regressor or probabilistic classifier. None is LightGBM.
        task: "classification", "regression", or None to tell from the model or from y.

    Examples:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(size=(300, 3))
        >>> Prediction(random_state=0).fit_transform(x, x[:, 2]).shape
        (300, 1)
    """

    def __init__(self, model: Any = None, *, task: LearningTask = None, random_state: Seed = None) -> None:
        self.model = model
        self.task = task
        self.random_state = random_state

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        self.fit_transform(x, y)
        return self

    def fit_transform(self, x: ArrayLike, y: Any = None) -> Array:
        task = self.task
        if self.model is not None:
            task = "classification" if is_classifier(self.model) else "regression"
        rows = labelled(self, x, y, task)
        self.label_kind_ = rows.kind
        model = _lightgbm(rows.kind) if self.model is None else self.model
        splits = list(KFold(_FOLDS, shuffle=True, random_state=self.random_state).split(rows.x))
        self.models_ = [clone(model).fit(rows.x[train], rows.y[train]) for train, _ in splits]
        return self._predict(rows.x, [held for _, held in splits])

    def transform(self, x: ArrayLike) -> Array:
        check_is_fitted(self, "models_")
        matrix = as_matrix(self, x, "x", reset=False)
        # By content, so that a row gets the same answer whatever rows come with it.
        fold = row_keys(matrix) % _FOLDS
        return self._predict(matrix, [np.flatnonzero(fold == k) for k in range(_FOLDS)])

    def _predict(self, x: Array, shares: list[Array]) -> Array:
        found = np.zeros((len(x), self.label_kind_.classes or 1))
        for model, rows in zip(self.models_, shares, strict=True):
            if len(rows) and self.label_kind_.discrete:
                found[np.ix_(rows, model.classes_)] = model.predict_proba(x[rows])
            elif len(rows):
                found[rows, 0] = model.predict(x[rows])
        return as_features(found)


def as_features(expected: Array) -> Array:
    """Rows × 1 of means as they are; rows × classes of probabilities as log-odds, less the first."""
    return expected if expected.shape[1] == 1 else logit(np.clip(expected[:, 1:], 1e-4, 1 - 1e-4))


def _lightgbm(kind: LabelKind) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = LGBMClassifier if kind.discrete else LGBMRegressor
    return model(num_leaves=15, deterministic=True, force_col_wise=True, verbose=-1)
