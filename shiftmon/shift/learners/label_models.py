"""The baseline's model of the label given the features: one class for classes, one for numbers."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.options import Task
from shiftmon.shift.learners.crossfit import (
    CrossFit,
    FeatureMatrix,
    LevelFolds,
    OutOfFold,
    contributions,
    cross_fit,
)
from shiftmon.shift.learners.families import (
    Bernoulli,
    Boostable,
    Conditional,
    LogMean,
    Mean,
    Multinomial,
    Normal,
    class_family,
)
from shiftmon.shift.learners.level_effects import LevelEffects
from shiftmon.shift.learners.normal_scores import NormalScores
from shiftmon.shift.learners.trees import TreeSettings

LABEL_TREES = TreeSettings(features=16, leaves=16, learning_rate=0.2, rounds=120)
MOST_TREES = 640
FEWEST_IN_MINORITY = 5
ERROR_OVER_NOISE = 1.5
"""The variance of m's error over what the folds' disagreement shows, which leaves out what they share."""
SPREAD_OVER_LOCATION = 0.5
"""The move that m's error can fake in the log of the spread, over that in the location."""
MOST_ERROR_SHARE = 1 / 3
"""Of the residual's variance, that a size is corrected for."""


class Response(NamedTuple):
    """Labels and the baseline's prediction of them, in the form in which concept shift is measured."""

    family: Conditional
    y: Array
    offset: Array
    link: Array
    """Channels × rows: the prediction, as a direction along which the concept may move."""


class ModelError(NamedTuple):
    """What the model's own error does to a measured shift."""

    per_slope: Array
    """For each channel, the move that the error fakes where logit e rises by 1 with the prediction."""
    dilution: float
    """How many times too small a move of the location reads, since the error passes for the label's noise."""


@dataclass(frozen=True)
class ClassModel:
    classes: int
    fitted: CrossFit
    calibration_slope: float
    """Recalibration: the factor on the part of eta that varies with the features."""
    entropy: float

    @property
    def family(self) -> Bernoulli | Multinomial:
        return class_family(self.classes)

    @property
    def level_effects(self) -> tuple[LevelEffects, ...]:
        return self.fitted.level_effects

    @staticmethod
    def signals(y: Array, kind: LabelKind) -> Array:
        """Series with which a column must vary to be kept of a wide table."""
        return y == np.arange(min(kind.classes, 8))[:, None]

    @staticmethod
    def fit(y: Array, weight: Array, table: FeatureMatrix, fold: Array, kind: LabelKind) -> "TrainedModel":
        family = class_family(kind.classes)
        y = y.astype(np.float32)
        # Every class has its own trees, so many classes get fewer and longer steps.
        rounds = int(np.clip(MOST_TREES // family.channels, 12, LABEL_TREES.rounds))
        settings = LABEL_TREES._replace(rounds=rounds, learning_rate=0.2 if rounds > 50 else 0.3)
        fitted, out = cross_fit(family, y, weight, table, fold, settings)
        shares = np.bincount(y.astype(int), weight) / weight.sum()
        entropy = -float(shares[shares > 0] @ np.log(shares[shares > 0]))
        model = ClassModel(kind.classes, fitted, _calibration_slope(family, y, weight, out), entropy)
        return TrainedModel(
            model, model._calibrated(out.eta), _importance(family, y, weight, fitted, out, table)
        )

    def predict(self, z: Array, x: Array, fold: Array, level_folds: LevelFolds = None) -> Array:
        return self._calibrated(self.fitted.predict(z, x, fold, level_folds))

    def expected(self, prediction: Array) -> Array:
        return self.family.probabilities(prediction).T

    def response(self, y: Array, prediction: Array) -> Response:
        family = self.family
        if y.max() >= self.classes:
            # A class that the baseline never had gets less than one of its rows' worth of probability.
            known = np.log(family.probabilities(prediction) + 1e-12)
            prediction = np.vstack([known, np.full(len(y), -np.log(2 * len(y)))]).astype(np.float32)
            family = Multinomial(self.classes + 1)
        p = family.probabilities(prediction)[-family.channels :].clip(1e-4, 1 - 1e-4)
        return Response(family, y.astype(np.float32), prediction, np.log(p / (1 - p)).astype(np.float32))

    def strata(self, y: Array, known: Array, rows: int) -> Array:
        return y.astype(int)

    def shown_channel(self, nats: Array) -> int | None:
        """The channel whose move a region should describe, given each channel's part of the shift."""
        return int(nats[: self.family.channels].argmax())

    def observed(self, y: Array, channel: int) -> tuple[int | None, Array]:
        """The class that a channel speaks of, and which rows are in it."""
        code = 1 if self.classes == 2 else channel
        return code, y == code

    def model_error(self, z: Array, x: Array, prediction: Array) -> ModelError:
        variance = self.family.score(prediction[0], prediction)[1].variance
        error = ERROR_OVER_NOISE * self.fitted.noise(z, x)
        return ModelError((error * variance).sum(axis=1) / variance.sum(axis=1), 1.0)

    def _calibrated(self, eta: Array) -> Array:
        centre = self.fitted.starts.mean(axis=0)[:, None]
        return centre + (self.calibration_slope * (eta - centre)).clip(-12, 12)


@dataclass(frozen=True)
class NumberModel:
    """scores(y) = location(x) + spread(x) · noise, where `noise` maps the last part to a standard normal."""

    scores: NormalScores
    location: CrossFit
    spread: CrossFit
    noise: NormalScores
    spread_range: Array
    means: Array
    """Two rows: a grid of locations, and the mean label at each."""

    entropy = np.inf
    family = Normal()

    @property
    def level_effects(self) -> tuple[LevelEffects, ...]:
        return self.location.level_effects + self.spread.level_effects

    @staticmethod
    def signals(y: Array, kind: LabelKind) -> Array:
        return np.searchsorted(np.sort(y), y)[None]

    @staticmethod
    def fit(y: Array, weight: Array, table: FeatureMatrix, fold: Array, kind: LabelKind) -> "TrainedModel":
        known = weight > 0
        scores = NormalScores.fit(y[known], weight[known], tolerance=0.75)
        u = scores(y)
        location, out = cross_fit(Mean(), u, weight, table, fold, LABEL_TREES)
        centre = out.eta
        miss = np.abs(u - centre[0])
        miss = miss.clip(0, np.quantile(miss[known], 0.99)) + 1e-3 * miss[known].mean() + 1e-5
        wider = table._replace(screen=table.screen.joined(centre))
        spread, log_spread = cross_fit(LogMean(), miss, weight, wider, fold, None)
        limits = np.quantile(log_spread.eta[0, known], [0.01, 0.99]).astype(np.float32)
        prediction = np.vstack([centre, np.exp(log_spread.eta.clip(*limits))])
        noise = NormalScores.fit(((u - centre[0]) / prediction[1])[known], weight[known], tolerance=0.02)
        means = _means_by_location(centre[0, known], y[known], weight[known])
        model = NumberModel(scores, location, spread, noise, limits, means)
        return TrainedModel(model, prediction, _importance(Mean(), u, weight, location, out, table))

    def predict(self, z: Array, x: Array, fold: Array, level_folds: LevelFolds = None) -> Array:
        centre = self.location.predict(z, x, fold, level_folds)
        log_spread = self.spread.predict(np.vstack([z, centre]), x, fold, level_folds)
        return np.vstack([centre, np.exp(log_spread.clip(*self.spread_range))])

    def expected(self, prediction: Array) -> Array:
        if self.scores.is_straight:
            return self.scores.inverse(prediction[0])[:, None]
        return np.interp(prediction[0], *self.means)[:, None]

    def response(self, y: Array, prediction: Array) -> Response:
        residual = self.noise((self.scores(y) - prediction[0]) / prediction[1]).clip(-12, 12)
        family = self.family
        link = np.repeat(prediction[:1], family.scanned, axis=0)
        return Response(family, residual, np.zeros((family.channels, len(y)), np.float32), link)

    def strata(self, y: Array, known: Array, rows: int) -> Array:
        """Bins of equal share, as many as the smaller side's `rows` can fill."""
        bins = int(np.clip(np.sqrt(rows) / 2, 4, 64))
        ordered = np.sort(y[known])
        return np.searchsorted(np.unique(ordered[np.arange(1, bins) * len(ordered) // bins]), y)

    def shown_channel(self, nats: Array) -> int | None:
        """Regions give the label's mean, which says nothing where mostly its spread has moved."""
        return 0 if nats[0] > 0.3 * nats.sum() else None

    def observed(self, y: Array, channel: int) -> tuple[int | None, Array]:
        return None, y

    def model_error(self, z: Array, x: Array, prediction: Array) -> ModelError:
        error = ERROR_OVER_NOISE * self.location.noise(z, x).mean()
        residual = np.pi / 2 * (prediction[1] ** 2).mean()
        per_slope = error / np.sqrt(residual) * np.array([1, SPREAD_OVER_LOCATION])
        return ModelError(per_slope, 1 / (1 - min(float(error / residual), MOST_ERROR_SHARE)))


LabelModel = ClassModel | NumberModel
LABEL_MODELS: dict[Task, type[LabelModel]] = {
    "binary": ClassModel,
    "multiclass": ClassModel,
    "continuous": NumberModel,
}


class TrainedModel(NamedTuple):
    model: LabelModel
    prediction: Array
    """Out of fold, for every baseline row."""
    importance: Array


def can_learn(y: Array) -> bool:
    """Whether there are enough labels, and enough of them apart from the most frequent."""
    return len(y) >= FEWEST_ROWS and len(y) - np.unique(y, return_counts=True)[1].max() >= FEWEST_IN_MINORITY


def _calibration_slope(family: Boostable, y: Array, weight: Array, out: OutOfFold) -> float:
    """The factor from 0 to 2 that maximises the out-of-fold likelihood."""
    from scipy.optimize import brentq  # here, as it is slow to import

    varying = out.varying

    @cache
    def slope(factor: float) -> float:
        return float((family.score(y, out.start + factor * varying)[0] * varying).sum(axis=0) @ weight)

    return 0.0 if slope(0.0) <= 0 else 2.0 if slope(2.0) >= 0 else float(brentq(slope, 0, 2, xtol=0.01))


def _importance(
    family: Boostable, y: Array, weight: Array, fitted: CrossFit, out: OutOfFold, table: FeatureMatrix
) -> Array:
    """Each feature's part of the covariance between the prediction and the label."""
    contrast = family.score(y, out.start)[0] * weight / weight.sum()
    return contributions(fitted, out, table, contrast)


def _means_by_location(location: Array, y: Array, weight: Array) -> Array:
    order = np.argsort(location)
    parts = np.array_split(order, int(np.clip(len(y) // 100, 2, 40)))
    return np.array([[np.average(v[part], weights=weight[part]) for part in parts] for v in (location, y)])
