"""Which few features predict the label, judged by small LightGBM models. Takes categories and gaps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from shiftmon.ratios.arrays import Scaler
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.schema.options import Task
from shiftmon.shift.sample import Sample

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12)
_PRICE = 0.04
"""What each feature must save: a share of the loss that is left, or of the loss explained if that is less."""
_ENOUGH = 0.6
"""A few features can stand for all if they explain this share of what all explain."""
_ROUNDS = (4, 12, 40)
_RELEVANCE_FOLDS = 3


class _Objective(NamedTuple):
    """What LightGBM minimises, and the labels as rows × the outputs that it predicts."""

    name: str
    truth: Callable[[Array, int], Array]


_OBJECTIVES: dict[Task, _Objective] = {
    "binary": _Objective("binary", lambda y, _: y[:, None]),
    "multiclass": _Objective("multiclass", lambda y, classes: np.eye(classes)[y.astype(int)]),
    "continuous": _Objective("l2", lambda y, _: Scaler.fit(y)(y)[:, None]),
}


class CrossValidation(NamedTuple):
    losses: Array
    """Each row's held-out squared error, or Brier score."""
    gains: Array


@dataclass(frozen=True)
class FeatureSelection:
    """`sample` has labels on all its rows. `levels` is as in `BaselineFit`."""

    sample: Sample
    levels: Array
    label_kind: LabelKind

    def ranked(self, whole: CrossValidation) -> Array | None:
        """All features, most useful first, or None where together they predict nothing."""
        saved = self._constant_losses() - whole.losses
        if saved.mean() <= saved.std() / np.sqrt(len(saved)):
            return None
        return np.argsort(-whole.gains, kind="stable")

    def fewest(self, ranked: Array, whole: CrossValidation, weights: Array) -> Array | None:
        """The leading features that are worth their cost in ESS, by importance-weighted cross-validation.

        None where what predicts the label is spread over too many.
        """
        constant = weights @ self._constant_losses()
        losses = {len(ranked): weights @ whole.losses}
        losses |= {size: weights @ self.fit(ranked[:size]).losses for size in _SIZES if size < len(ranked)}
        least = min(losses.values())
        price = _PRICE * min(least, max(constant - least, 0.0))
        size = min(losses, key=lambda size: losses[size] + price * size)
        if size > _SIZES[-1] or constant - losses[size] < _ENOUGH * (constant - least):
            return None
        return ranked[:size]

    def fit(self, features: Array) -> CrossValidation:
        """Cross-validated, at the best of a few numbers of trees. Repeats and groups stay within a fold."""
        import lightgbm

        x, truth = self.sample.x[features].T, self._truth
        settings = self._settings(outputs=truth.shape[1])
        labels = truth[:, 0] if truth.shape[1] == 1 else truth.argmax(axis=1)
        categories = np.flatnonzero(self.levels[features]).tolist()
        dataset = partial(lightgbm.Dataset, categorical_feature=categories, params=settings)
        binned = dataset(x, labels)
        losses, gains = np.empty((len(_ROUNDS), len(x))), np.zeros((len(_ROUNDS), len(features)))
        for held in self._folds():
            booster = lightgbm.train(settings, dataset(x[~held], labels[~held], binned), _ROUNDS[-1])
            for stage, rounds in enumerate(_ROUNDS):
                predicted = booster.predict(x[held], num_iteration=rounds, num_threads=1)
                losses[stage, held] = ((np.reshape(predicted, (held.sum(), -1)) - truth[held]) ** 2).sum(
                    axis=1
                )
                gains[stage] += booster.feature_importance("gain", rounds)
        best = np.argmin(losses.sum(axis=1))
        return CrossValidation(losses[best], gains[best])

    def _folds(self) -> list[Array]:
        units = self.sample.key if self.sample.group is None else self.sample.group
        unit = np.unique(units, return_inverse=True)[1]
        # With only a few distinct rows or groups, keeping them whole would leave nothing to learn from.
        fold = (unit if unit.max() >= 10 * _RELEVANCE_FOLDS else np.arange(len(unit))) % _RELEVANCE_FOLDS
        return [fold == k for k in range(_RELEVANCE_FOLDS)]

    @cached_property
    def _truth(self) -> Array:
        return _OBJECTIVES[self.label_kind.task].truth(np.asarray(self.sample.y), self.label_kind.classes)

    def _constant_losses(self) -> Array:
        truth = self._truth
        return ((truth - truth.mean(axis=0)) ** 2).sum(axis=1)

    def _settings(self, outputs: int) -> dict[str, object]:
        return {
            "objective": _OBJECTIVES[self.label_kind.task].name,
            "num_class": outputs,
            "num_leaves": 12,
            "learning_rate": 0.2,
            "min_data_in_leaf": min(20, len(self.sample) // 10),
            "max_bin": 63,
            "lambda_l2": 3.0,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "verbose": -1,
        }
