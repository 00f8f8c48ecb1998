"""A fitted baseline and one window, with the arrays that their shifts have in common."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift.baseline_fit import BaselineFit, LabelFit, feature_matrix, filled_labels, many_levels
from shiftmon.shift.density_ratio import DensityRatio, density_ratio
from shiftmon.shift.dependence import TimeScale, time_blocks
from shiftmon.shift.design_effect import kish_design_effects, typical_design_effect
from shiftmon.shift.learners.crossfit import FeatureMatrix, LevelFolds
from shiftmon.shift.learners.feature_map import SHORTLIST_COLUMNS, FeatureMap, shortlist
from shiftmon.shift.learners.label_models import ModelError, Response
from shiftmon.shift.sample import Sample, thin
from shiftmon.shift.score_test import TwoSamples
from shiftmon.shift.strata import Strata, levels_recur, strata

_CORRELATION_ROWS = 8000
"""The baseline's first rows in hash order: a random sample in which repeats stay together."""


@dataclass(frozen=True)
class Comparison:
    """Arrays hold the baseline's rows and then the window's. Each is computed once, when first used."""

    baseline: BaselineFit
    window: Sample

    @property
    def samples(self) -> tuple[Sample, Sample]:
        return self.baseline.sample, self.window

    @property
    def label_fit(self) -> LabelFit:
        assert self.baseline.label_fit is not None
        return self.baseline.label_fit

    @cached_property
    def window_folds(self) -> tuple[Array, Array]:
        return self.baseline.dependence.window_folds(self.window, self.baseline.sample, self.baseline.fold)

    @cached_property
    def fold(self) -> Array:
        return np.concatenate([self.baseline.fold, self.window_folds[0]])

    @cached_property
    def _unit_blocks(self) -> Array | None:
        return self.baseline.dependence.unit_blocks(*self.samples)

    def blocks(self, scale: TimeScale) -> list[Array]:
        """For each way in which rows depend on each other, the block of every row."""
        if len(self.baseline.sample) < FEWEST_ROWS or len(self.window) < 2:
            return []
        return [b for b in (self._unit_blocks, time_blocks(*self.samples, scale)) if b is not None]

    def sides_by(self, scale: TimeScale) -> TwoSamples:
        weight = np.concatenate([sample.shares for sample in self.samples])
        return TwoSamples(
            len(self.baseline.sample), weight, self.blocks(scale), sampled=bool(np.ptp(weight) > 1e-6)
        )

    @cached_property
    def sides(self) -> TwoSamples:
        return self.sides_by(self.baseline.dependence.short_term(*self.samples))

    @cached_property
    def has_label(self) -> Array:
        return np.concatenate([sample.labelled for sample in self.samples])

    @cached_property
    def labelled(self) -> TwoSamples:
        return self.sides.only(self.has_label)

    @cached_property
    def y(self) -> Array:
        return np.concatenate([filled_labels(sample) for sample in self.samples])

    def _predict(self, level_folds: LevelFolds = None) -> Array:
        z = self.baseline.feature_map.only(self.label_fit.columns).encode(self.window.x)
        return self.label_fit.model.predict(z, self.window.x, self.window_folds[0], level_folds)

    @cached_property
    def window_prediction(self) -> Array:
        return self._predict()

    @cached_property
    def model_error(self) -> ModelError:
        x = thin(self.window.x, 600)
        z = self.baseline.feature_map.only(self.label_fit.columns).encode(x)
        return self.label_fit.model.model_error(z, x, thin(self.window_prediction, 600))

    @property
    def dilution(self) -> float:
        """How many times too small a move reads. For classes the error of m is no part of the noise."""
        kind = self.baseline.label_kind
        return 1.0 if kind and kind.discrete else self.model_error.dilution

    @cached_property
    def predicted(self) -> Array:
        return np.hstack([self.label_fit.out_of_fold, self.window_prediction])

    @cached_property
    def response(self) -> Response:
        return self.label_fit.model.response(self.y, self.predicted)

    @cached_property
    def expected(self) -> Array:
        """For the window's rows alone."""
        return self.label_fit.model.expected(self.window_prediction)

    @cached_property
    def _feature_map(self) -> FeatureMap:
        return self.baseline.feature_map.widened(self.window.x, self.baseline.levels)

    @cached_property
    def _columns(self) -> Array:
        scores = self.sides.t[None]
        key_columns: tuple[int, ...] = ()
        if self.baseline.label_fit is not None and len(self._feature_map) > SHORTLIST_COLUMNS:
            family, y, offset, _ = self.response
            residual = family.score(y, offset)[0][: min(family.scanned, 4)] * self.labelled.weight
            scores = np.vstack([scores, residual * (scores - scores.mean())])
            key_columns = self.label_fit.key_columns
        return shortlist(self._feature_map, [sample.x for sample in self.samples], scores, key_columns)

    @cached_property
    def table(self) -> FeatureMatrix:
        """Its spare columns are for the concept test to fill, which saves a copy of them all."""
        spare = len(self.response.link) + 1 if self.baseline.label_fit else 0
        table = feature_matrix(
            self._feature_map, self._columns, self.baseline.levels, *(s.x for s in self.samples), spare=spare
        )
        many = many_levels(self.baseline.levels, self.baseline.hashes)
        return table._replace(
            design_effect=typical_design_effect(table.screen.z, self._unit_blocks),
            # Levels that come and go would tell the sides apart, and leave nothing to compare.
            many_levels=tuple(j for j in many if levels_recur(*(sample.x[j] for sample in self.samples))),
        )

    @cached_property
    def strata(self) -> dict[int, Strata]:
        """For each category whose many levels matter for the label."""
        x, folds = [sample.x for sample in self.samples], (self.baseline.fold, self.window_folds[0])
        return {
            effects.feature: strata(effects, x, folds, self.window_folds[1], self.labelled)
            for effects in reversed(self.label_fit.model.level_effects)
            if effects.feature in self.table.many_levels
        }

    @cached_property
    def overlap(self) -> Array:
        """The rows on which concept shift can be measured."""
        comparable = [found.comparable for found in self.strata.values()]
        return np.logical_and.reduce([self.labelled_ratio.overlap(), *comparable])

    @cached_property
    def response_in_strata(self) -> Response:
        """`response`, with predictions that are equally noisy on both sides within each stratum too."""
        if not self.strata:
            return self.response
        prediction = self._predict({j: found.window_fold for j, found in self.strata.items()})
        return self.label_fit.model.response(self.y, np.hstack([self.label_fit.out_of_fold, prediction]))

    @cached_property
    def key_columns(self) -> list[int]:
        """The table's columns that matter most for the label."""
        return np.searchsorted(self._columns, self.label_fit.key_columns).tolist()

    @cached_property
    def ratio(self) -> DensityRatio:
        return density_ratio(self.table, self.sides, self.fold)

    @cached_property
    def labelled_ratio(self) -> DensityRatio:
        """Labels may be chosen by the features, so labelled rows need a ratio of their own."""
        return self.ratio if self.has_label.all() else density_ratio(self.table, self.labelled, self.fold)

    def column_design_effects(self) -> Array:
        """Sides × (the rows of x, then the label): the design effect of each one's mean rank."""
        sample, dependence, first = self.baseline.sample, self.baseline.dependence, slice(_CORRELATION_ROWS)
        effects = np.ones((2, len(sample.x) + 1))
        if blocks := self.blocks(max(dependence.features, dependence.residuals)):
            columns = [*sample.x[:, first], *([] if sample.y is None else [sample.y[first]])]
            octiles = [thin(np.sort(column), 8).searchsorted(column) for column in columns]
            effects[:, : len(columns)] = kish_design_effects(octiles, blocks, len(sample))
        return effects

    def residual_design_effects(self) -> Array:
        """For the baseline and the window: the design effect of the label's departure from E[y | x]."""
        sample, first = self.baseline.sample, slice(_CORRELATION_ROWS)
        blocks = self.blocks(self.baseline.dependence.residuals)
        if not blocks or sample.y is None or (expected := self.baseline.expected) is None:
            return np.ones(2)
        classes = expected.shape[1]
        mean = expected[first] @ (np.arange(classes) if classes > 1 else np.ones(1))
        return kish_design_effects([np.nan_to_num(sample.y[first] - mean)], blocks, len(sample))[:, 0]
