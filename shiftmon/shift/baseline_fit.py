"""All that can be learnt from the baseline before any window is seen."""

from dataclasses import dataclass, replace

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift.dependence import Dependence, time_scale
from shiftmon.shift.design_effect import typical_design_effect
from shiftmon.shift.learners.crossfit import FeatureMatrix
from shiftmon.shift.learners.feature_map import LEVELS_PER_FEATURE, FeatureMap, shortlist
from shiftmon.shift.learners.label_models import LABEL_MODELS, LabelModel, Response, can_learn
from shiftmon.shift.learners.term_screen import TermScreen
from shiftmon.shift.sample import Sample

KEY_COLUMNS = 20


@dataclass(frozen=True)
class LabelFit:
    """The baseline's model of the label."""

    model: LabelModel
    columns: Array
    """The positions in the feature map of the columns that the model reads."""
    out_of_fold: Array
    importance: Array
    key_columns: tuple[int, ...]
    """The positions in the feature map of the columns that matter most."""

    def response(self, sample: Sample) -> Response:
        return self.model.response(filled_labels(sample), self.out_of_fold)


@dataclass(frozen=True)
class BaselineFit:
    sample: Sample
    levels: Array
    """For each row of `sample.x`: 0 if it holds numbers, and else its number of codes."""
    hashes: Array
    """For each row of `sample.x`: whether it is a hash of the level, for the category in the row before."""
    label_kind: LabelKind | None
    feature_map: FeatureMap
    dependence: Dependence
    fold: Array
    label_fit: LabelFit | None = None
    """None without a label, or with too few labels to learn from."""

    @property
    def seed(self) -> int:
        return self.dependence.seed

    @property
    def expected(self) -> Array | None:
        """Out-of-fold E[y | x] of each baseline row."""
        return self.label_fit.model.expected(self.label_fit.out_of_fold) if self.label_fit else None

    @property
    def importance(self) -> Array:
        """How much each row of `sample.x` matters for the label."""
        return self.label_fit.importance if self.label_fit else np.zeros(len(self.sample.x))


def fit_baseline(
    sample: Sample, levels: Array, kind: LabelKind | None, seed: int = 0, hashes: Array | None = None
) -> BaselineFit:
    """With fewer than `FEWEST_ROWS` rows, nothing is learnt."""
    hashes = np.zeros(len(levels), bool) if hashes is None else hashes
    if len(sample) < FEWEST_ROWS:
        return BaselineFit(
            sample, levels, hashes, kind, FeatureMap(()), Dependence(seed), np.zeros(len(sample), int)
        )
    feature_map = FeatureMap.fit(sample.x, levels, hashes)
    y, weight = filled_labels(sample), sample.shares * sample.labelled
    signals = LABEL_MODELS[kind.task].signals(y, kind) if kind else y[None]
    columns = shortlist(feature_map, [sample.x], signals * weight)
    table = feature_matrix(feature_map, columns, levels, sample.x)
    dependence = Dependence.fit(sample, table.screen.z, seed)
    table = table._replace(
        design_effect=typical_design_effect(table.screen.z, dependence.unit_blocks(sample)),
        many_levels=many_levels(levels, hashes),
    )
    fit = BaselineFit(sample, levels, hashes, kind, feature_map, dependence, dependence.folds(sample))
    if kind is None or not can_learn(y[sample.labelled]):
        return fit

    model, out_of_fold, importance = LABEL_MODELS[kind.task].fit(y, weight, table, fit.fold, kind)
    ranked = np.argsort(-importance[table.owners], kind="stable")
    key_columns = tuple(columns[_one_each_first(ranked, table.owners)][:KEY_COLUMNS].tolist())
    label_fit = LabelFit(model, columns, out_of_fold, importance, key_columns)
    residuals = time_scale(sample.time, _residual_series(label_fit.response(sample), weight))
    return replace(fit, dependence=replace(dependence, residuals=residuals), label_fit=label_fit)


def many_levels(levels: Array, hashes: Array) -> tuple[int, ...]:
    """For each category with more levels than get a column each, the row of x that tells them all apart."""
    coded = (levels > LEVELS_PER_FEATURE) & ~np.append(hashes[1:], False)
    return tuple(np.flatnonzero(hashes | coded).tolist())


def filled_labels(sample: Sample) -> Array:
    """Labels with a stand-in where they are missing. Such rows get weight 0."""
    known = sample.labelled
    if sample.y is None or not known.any():
        return np.zeros(len(sample))
    return np.where(known, sample.y, sample.y[known.argmax()])


def feature_matrix(
    feature_map: FeatureMap, columns: Array, levels: Array, *sides: Array, spare: int = 0
) -> FeatureMatrix:
    kept = feature_map.only(columns)
    return FeatureMatrix(
        sides,
        levels,
        TermScreen(kept.encode(*sides, spare=spare), len(feature_map), feature_map.flags, spare),
        kept.features,
    )


def _one_each_first(ranked: Array, owners: Array) -> Array:
    """The same order, but for a feature's further columns, which come after every feature's first."""
    first = np.zeros(len(ranked), bool)
    first[np.unique(owners[ranked], return_index=True)[1]] = True
    return np.concatenate([ranked[first], ranked[~first]])


def _residual_series(response: Response, weight: Array) -> Array:
    residual = response.family.score(response.y, response.offset)[0][: response.family.scanned] * weight
    main = np.argsort(-(residual**2).sum(axis=1))[:4]
    return residual[main]
