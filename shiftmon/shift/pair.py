"""A prepared baseline and one window, with the arrays that their shifts have in common."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shiftmon.shift.basis import Basis
from shiftmon.shift.crossfit import Table
from shiftmon.shift.dependence import TimeScale
from shiftmon.shift.domain import Ratio, density_ratio
from shiftmon.shift.labels import Noisiness, Outcome
from shiftmon.shift.prepared import Prediction, Prepared, filled_labels, table_of
from shiftmon.shift.sample import Array, Sample, thin
from shiftmon.shift.scores import Sides
from shiftmon.shift.shortlist import MOST_COLUMNS, shortlist


@dataclass(frozen=True)
class Pair:
    """Arrays hold the baseline's rows and then the window's. Each is computed once, when first used."""

    prepared: Prepared
    window: Sample

    @property
    def samples(self) -> tuple[Sample, Sample]:
        return self.prepared.sample, self.window

    @property
    def prediction(self) -> Prediction:
        assert self.prepared.prediction is not None
        return self.prepared.prediction

    @cached_property
    def window_folds(self) -> tuple[Array, Array]:
        return self.prepared.dependence.window_folds(self.window, self.prepared.sample, self.prepared.fold)

    @cached_property
    def fold(self) -> Array:
        return np.concatenate([self.prepared.fold, self.window_folds[0]])

    def sides_by(self, scale: TimeScale) -> Sides:
        weight = np.concatenate([sample.shares for sample in self.samples])
        blocks = self.prepared.dependence.blocks(*self.samples, scale)
        return Sides(len(self.prepared.sample), weight, blocks, sampled=bool(np.ptp(weight) > 1e-6))

    @cached_property
    def sides(self) -> Sides:
        return self.sides_by(self.prepared.dependence.passing(*self.samples))

    @cached_property
    def has_label(self) -> Array:
        return np.concatenate([sample.labelled for sample in self.samples])

    @cached_property
    def labelled(self) -> Sides:
        return self.sides.only(self.has_label)

    @cached_property
    def y(self) -> Array:
        return np.concatenate([filled_labels(sample) for sample in self.samples])

    @cached_property
    def _window_prediction(self) -> Array:
        z = self.prepared.basis.only(self.prediction.columns).encode(self.window.x)
        return self.prediction.model.predict(z, self.window.x, self.window_folds[0])

    @cached_property
    def noisiness(self) -> Noisiness:
        x = thin(self.window.x, 600)
        z = self.prepared.basis.only(self.prediction.columns).encode(x)
        return self.prediction.model.noisiness(z, x, thin(self._window_prediction, 600))

    @cached_property
    def predicted(self) -> Array:
        return np.hstack([self.prediction.out_of_fold, self._window_prediction])

    @cached_property
    def outcome(self) -> Outcome:
        return self.prediction.model.outcome(self.y, self.predicted)

    @cached_property
    def expected(self) -> Array:
        """For the window's rows alone."""
        return self.prediction.model.expected(self._window_prediction)

    @cached_property
    def _basis(self) -> Basis:
        return self.prepared.basis.widened(self.window.x, self.prepared.levels)

    @cached_property
    def _columns(self) -> Array:
        scores = self.sides.t[None]
        watched: tuple[int, ...] = ()
        if self.prepared.prediction is not None and len(self._basis) > MOST_COLUMNS:
            family, y, offset, _ = self.outcome
            residual = family.score(y, offset)[0][: min(family.scanned, 4)] * self.labelled.weight
            scores = np.vstack([scores, residual * (scores - scores.mean())])
            watched = self.prediction.watched
        return shortlist(self._basis, [sample.x for sample in self.samples], scores, watched)

    @cached_property
    def table(self) -> Table:
        """Its spare columns are for the concept test to fill, which saves a copy of them all."""
        spare = len(self.outcome.link) + 1 if self.prepared.prediction else 0
        table = table_of(
            self._basis, self._columns, self.prepared.levels, *(s.x for s in self.samples), spare=spare
        )
        return table._replace(caution=self.prepared.dependence.caution(table.scan.z, *self.samples))

    @cached_property
    def watched(self) -> list[int]:
        """The table's columns that matter most for the label."""
        return np.searchsorted(self._columns, self.prediction.watched).tolist()

    @cached_property
    def ratio(self) -> Ratio:
        return density_ratio(self.table, self.sides, self.fold)

    @cached_property
    def labelled_ratio(self) -> Ratio:
        """Labels may be chosen by the features, so labelled rows need a ratio of their own."""
        return self.ratio if self.has_label.all() else density_ratio(self.table, self.labelled, self.fold)
