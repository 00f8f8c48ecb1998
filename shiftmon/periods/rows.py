"""One side's rows with all that is predicted of them, and the statistics of any period among them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shiftmon.performance import PerformanceFit, ScoredRows
from shiftmon.periods import losses
from shiftmon.periods.models import PeriodModels, by_score
from shiftmon.periods.predictors import disagreement
from shiftmon.periods.residuals import STRETCHES, LabelledRows, cells_of, residual_statistics
from shiftmon.periods.spread import Statistics
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE
from shiftmon.shift import BaselineFit, Sample
from shiftmon.shift.learners.label_models import ClassModel, LabelModel
from shiftmon.shift.sample import thin

FEWEST_TO_POOL = 3
"""Labelled rows, for a window to add to the evidence of others."""
SCORED = "scored/"
"""Begins the name of a statistic against the calibrated score, and not against m."""


@dataclass(frozen=True)
class Timing:
    """In seconds. Both are 0 for periods that were dealt at random."""

    period: int
    block: int


@dataclass(frozen=True)
class PredictedRows:
    baseline: BaselineFit
    models: PeriodModels
    performance: PerformanceFit | None
    sample: Sample
    score: Array | None
    predicted: Array | None
    """m's prediction of the label."""

    def input_statistics(self, rows: Array, most: int) -> Statistics:
        """They need no label. At most `most` of the rows are used."""
        rows, models = thin(rows, most), self.models
        x, weight = self.sample.x[:, rows], self._weight[rows]
        found = models.features.statistics(x, weight) | models.moments.statistics(x)
        if models.scores is not None and self.score is not None:
            of_scores = models.scores.statistics(self.score[:, rows], weight)
            found |= {f"score/{name}": statistic for name, statistic in of_scores.items()}
        if self._pairs is not None:
            found["disagreement"] = disagreement(self._pairs[:, rows], weight)
        return found

    def metric_statistics(self, rows: Array) -> Statistics:
        rows = rows[self._scored[rows]]
        if self.performance is None or self.score is None or len(rows) < FEWEST_TO_SUMMARISE:
            return {}
        assert self.sample.y is not None
        prediction = None if self._outlook is None else self._outlook[:, rows]
        return losses.metrics(
            self.performance.estimator,
            self.score[:, rows],
            self.sample.y[rows],
            prediction,
            self._weight[rows],
        )

    def label_statistics(self, rows: Array, timing: Timing, y: Array | None = None) -> Statistics:
        """Of those rows that have a known label, in `y` if that is given."""
        y = self.sample.y if y is None else y
        if self.predicted is None or y is None:
            return {}
        # No statistic has a place for a class that the baseline never had.
        rows = rows[y[rows] < (self._model.classes if isinstance(self._model, ClassModel) else np.inf)]
        if len(rows) < FEWEST_TO_POOL:
            return {}
        scored = rows[self._scored[rows]]
        found = self._residual_statistics(self._model, self.predicted, rows, y, timing)
        if (calibration := self.models.calibration) and len(scored) >= FEWEST_TO_POOL:
            sharper = self._residual_statistics(calibration.model, self._calibrated, scored, y, timing)
            found |= {SCORED + name: statistic for name, statistic in sharper.items()}
        return found | self._loss_statistics(rows if self._outlook is None else scored, y)

    def fillings(self) -> list[Array]:
        """Ways in which the missing labels could turn out: as predicted, and all to either side."""
        assert self.predicted is not None and self.sample.y is not None
        model, prediction = self._model, self.predicted
        if isinstance(model, ClassModel):
            likeliest = model.expected(prediction).argmax(axis=1)
            guesses = [likeliest, *(np.full(len(likeliest), code) for code in range(min(model.classes, 8)))]
        else:
            guesses = [model.scores.inverse(prediction[0] + far * prediction[1]) for far in (0, -3, 3)]
        return [np.where(self.sample.labelled, self.sample.y, guess) for guess in guesses]

    def _residual_statistics(
        self, model: LabelModel, prediction: Array, rows: Array, y: Array, timing: Timing
    ) -> Statistics:
        features, time = self.models.region_features, self.sample.time
        since = (
            np.zeros(len(rows), int) if time is None or not timing.period else time[rows] - time[rows].min()
        )
        labelled = LabelledRows(
            response=model.response(y[rows], prediction[:, rows]),
            weight=self._weight[rows],
            cells=cells_of(self.sample.x[np.ix_(features, rows)], self.models.frequent_levels),
            ordered=self.baseline.levels[features] == 0,
            stretch=np.unique(since * STRETCHES // max(timing.period, 1), return_inverse=True)[1],
            block=np.unique(since // max(timing.block, 1), return_inverse=True)[1],
        )
        return residual_statistics(labelled)

    def _loss_statistics(self, rows: Array, y: Array) -> Statistics:
        """Of the score. Where there is none, or it only ranks, of the best prediction in its place."""
        if len(rows) < FEWEST_TO_POOL:
            return {}
        assert self.predicted is not None
        model, weight, y, form = self._model, self._weight[rows], y[rows], self.models.form
        if self.score is None or self._outlook is None:
            prediction = self.predicted[:, rows]
            if not isinstance(model, ClassModel):
                return losses.number_loss(model.scores(y) - prediction[0], prediction[1], weight)
            chances = model.expected(prediction).T
            return losses.class_loss(losses.class_losses(chances), chances, y, weight)
        score, outlook = self.score[:, rows], self._outlook[:, rows]
        if not isinstance(model, ClassModel):
            error = y - score[0]
            bias = losses.calibration(error[None], error[None] ** 2, weight)
            return losses.number_loss(error, outlook[0], weight) | {"calibration": bias}
        if form == "class":
            return losses.class_loss(
                1.0 * (score[0] != np.arange(model.classes)[:, None]), outlook, y, weight
            )
        if form != "probability":
            return losses.class_loss(losses.class_losses(outlook), outlook, y, weight)
        chances = (score if len(score) > 1 else np.vstack([1 - score, score])).clip(0, 1)
        found = losses.class_loss(losses.class_losses(chances), outlook, y, weight)
        return found | {"calibration": losses.class_calibration(chances, y, weight)}

    @property
    def _model(self) -> LabelModel:
        assert self.baseline.label_fit is not None
        return self.baseline.label_fit.model

    @cached_property
    def _weight(self) -> Array:
        return self.sample.shares.astype(float)

    @cached_property
    def _scored(self) -> Array:
        return np.zeros(len(self.sample), bool) if self.score is None else ~np.isnan(self.score.sum(axis=0))

    @cached_property
    def _pairs(self) -> Array | None:
        """The score and its prediction from the features, as normal scores."""
        surrogate = self.models.surrogate
        if surrogate is None or self.score is None or isinstance(surrogate.model, ClassModel):
            return None
        return np.array(
            [surrogate.model.scores(self.models.one_number(self.score)), surrogate.predict(self.sample)[0]]
        )

    @cached_property
    def _outlook(self) -> Array | None:
        """What the estimator of performance expects of each row. It means nothing where there is no score."""
        if self.performance is None or self.score is None or self.predicted is None or self.sample.y is None:
            return None
        expected = self._model.expected(self.predicted).T
        rows = ScoredRows(self.sample.x, np.nan_to_num(self.score), self.sample.y, self._weight, expected)
        return self.performance.estimator.predict(rows)

    @cached_property
    def _calibrated(self) -> Array:
        assert self.models.calibration is not None and self.score is not None
        return self.models.calibration.predict(by_score(self.sample, self.score, self.models.form))

    def of(self, sample: Sample, score: Array | None, predicted: Array | None) -> "PredictedRows":
        """Another side, under the same models."""
        return replace(self, sample=sample, score=score, predicted=predicted)
