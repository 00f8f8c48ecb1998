"""Models that predict each row from the other folds: a sparse fit, with trees on top where they help."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.learners.families import Boostable
from shiftmon.shift.learners.level_effects import LevelEffects, fit_level_effects
from shiftmon.shift.learners.term_screen import TermScreen
from shiftmon.shift.learners.term_search import SparseModel, TermSearch, informative_subset, scaled_rows
from shiftmon.shift.learners.terms import Term, by_column, design
from shiftmon.shift.learners.trees import TreeData, Trees, TreeSettings, boost
from shiftmon.shift.sample import thin

FOLDS = 3
LevelFolds = dict[int, Array] | None
"""For some features, the folds from which rows take their level's effect, in place of their own."""


class FeatureMatrix(NamedTuple):
    """The same rows as raw features, for the trees, and as the columns of a feature map."""

    sides: tuple[Array, ...]
    levels: Array
    screen: TermScreen
    owners: Array
    """The feature behind each column."""
    design_effect: float = 1.0
    """How many rows are worth one independent row."""
    many_levels: tuple[int, ...] = ()
    """The features whose every value may have an effect of its own."""

    def rows_of(self, features: Array) -> Array:
        return np.hstack([x[features] for x in self.sides]).T.copy()


@dataclass(frozen=True)
class CrossFit:
    channels: int
    starts: Array
    """Folds × channels: each training set's best constant, which the sparse model leaves out."""
    models: tuple[SparseModel, ...]
    trees: tuple[Trees, ...]
    tree_features: Array
    level_effects: tuple[LevelEffects, ...] = ()

    def predict(self, z: Array, x: Array, fold: Array, level_folds: LevelFolds = None) -> Array:
        """Give each row to one fold's model, so that new rows are as noisy as the out-of-fold ones."""
        eta = np.empty((self.channels, len(fold)), np.float32)
        for k, model in enumerate(self.models):
            rows = np.flatnonzero(fold == k)
            eta[:, rows] = self.starts[k][:, None] + model.predict(z, self.channels)[:, rows]
            if self.trees and len(rows):
                eta[:, rows] += self.trees[k].predict(x[self.tree_features].T[rows])
        for effects in self.level_effects:
            eta += effects.predict(x, (level_folds or {}).get(effects.feature, fold))
        return eta

    def noise(self, z: Array, x: Array) -> Array:
        """Channels × rows: the variance of a fold's error in eta, judged by how the folds disagree.

        Any two training sets share half of their rows, so the spread among the folds is half of it.
        """
        etas = np.array([self.predict(z, x, np.full(z.shape[1], k)) for k in range(FOLDS)])
        return 2 * (etas - etas.mean(axis=2, keepdims=True)).var(axis=0, ddof=1)


class OutOfFold(NamedTuple):
    """Each row's eta in parts, each channels × rows."""

    start: Array
    sparse: Array
    trees: Array
    levels: tuple[Array, ...]

    @property
    def eta(self) -> Array:
        return self.start + self.varying

    @property
    def varying(self) -> Array:
        return sum(self.levels, self.sparse + self.trees)


def cross_fit(
    family: Boostable,
    y: Array,
    weight: Array,
    table: FeatureMatrix,
    fold: Array,
    settings: TreeSettings | None,
) -> tuple[CrossFit, OutOfFold]:
    """Rows of weight 0 are predicted, and not learnt from. Without `settings` there are no trees."""
    held_out = [fold == k for k in range(FOLDS)]
    starts = np.array([family.start(y, weight * ~rows) for rows in held_out], np.float32)
    constants = [Term(channel) for channel in range(family.channels)]
    first, *others = (
        TermSearch(family, y, weight * ~rows, start[:, None], table.screen, table.design_effect)
        for rows, start in zip(held_out, starts, strict=True)
    )
    # Searching for curves costs the most, so the other folds choose among the first one's, on their own rows.
    fits = [first.run(constants, rounds=2)]
    curves = [term for term in fits[0].terms if not term.is_linear]
    fits += [search.run(constants, rounds=0, curves=curves) for search in others]
    etas = [current.fit.eta for current in fits]
    start = starts.T[:, fold]
    sparse = np.choose(fold, etas) - start
    by_level, added = [], []
    for j in table.many_levels:
        values = table.rows_of(np.array([j]))[:, 0]
        if found := fit_level_effects(family, y, weight, etas, fold, j, values, table.design_effect):
            each = found.effects[:, :, found.levels.searchsorted(values)]
            etas = list(etas + each)
            by_level.append(found)
            added.append(np.choose(fold, each))
    out = OutOfFold(start, sparse, np.zeros_like(start), tuple(added))
    models = tuple(current.model for current in fits)
    fitted = CrossFit(family.channels, starts, models, (), np.zeros(0, int), tuple(by_level))
    if settings is None or not all(weight @ rows for rows in held_out):
        return fitted, out
    features = _worth_boosting(family, y, weight, table, fitted, out.eta, settings)
    if not len(features):
        return fitted, out
    data = TreeData(table.rows_of(features), y, weight, start)
    trees, by_trees = boost_out_of_fold(family, data, etas, fold, table.levels[features] > 0, settings)
    return replace(fitted, trees=trees, tree_features=features), out._replace(trees=by_trees)


def boost_out_of_fold(
    family: Boostable,
    data: TreeData,
    etas: Sequence[Array],
    fold: Array,
    categorical: Array,
    settings: TreeSettings,
) -> tuple[tuple[Trees, ...], Array]:
    """Trees on top of each fold's eta, if they help, and what they add to the rows that they did not see.

    Of a large table they learn from the rows that `data.eta` fits worst, weighted to stand for all.
    """
    residual = family.score(data.y, data.eta)[0]

    def some(rows: Array, eta: Array, most: int) -> TreeData:
        kept, stands_for = informative_subset(residual, data.weight * rows, scaled_rows(most, data.weight))
        return data._replace(eta=eta).take(kept)._replace(weight=stands_for / stands_for.mean())

    trees: list[Trees] = []
    added = np.zeros_like(data.eta)
    for k, eta in enumerate(etas):
        rows = fold == k
        # The first fold finds how many rounds help, and the others follow it.
        validation = None if trees else some(rows, eta, settings.rows // 2)
        grown = boost(family, some(~rows, eta, settings.rows), categorical, settings, validation)
        if grown is None:
            break
        settings = settings._replace(rounds=grown.booster.current_iteration())
        added[:, rows] = grown.predict(data.x[rows])
        trees.append(grown)
    return tuple(trees), added


def _worth_boosting(
    family: Boostable,
    y: Array,
    weight: Array,
    table: FeatureMatrix,
    fitted: CrossFit,
    eta: Array,
    settings: TreeSettings,
) -> Array:
    """The features for the trees: none if the sparse model seems to have found all."""
    features = len(table.levels)
    curved, used = np.zeros(features), np.zeros(features)
    for model in fitted.models:
        bent = np.array([not term.is_linear for term in model.terms], float)
        for total, amounts in ((curved, bent), (used, np.minimum(np.abs(model.coefficients), 1))):
            total += np.bincount(
                table.owners, by_column(model.terms, amounts, len(table.owners))[:-1], features
            )
    pattern = _residual_pattern(family.score(y, eta)[0] * weight, table)
    if curved.sum() < FOLDS * settings.curves and pattern.max() < 4 * table.design_effect:
        return np.zeros(0, int)
    rank = curved + used + np.maximum(pattern, 0) / 4
    mapped = np.unique(table.owners)
    return np.sort(mapped[np.argsort(-rank[mapped], kind="stable")[: settings.features]])


def _residual_pattern(score: Array, table: FeatureMatrix) -> Array:
    """How unevenly the residuals fall on each feature's fine bins or levels, in standard deviations."""
    rows = 12_000
    few = thin(score[np.argmax((score * score).sum(axis=1))], rows).astype(float)
    bins = {int(j): row for j, row in zip(table.owners[::-1], table.screen.z[::-1], strict=True)}
    pattern = np.zeros(len(table.levels))
    for j, row in bins.items():
        if table.levels[j]:
            cells = np.nan_to_num(thin(np.concatenate([x[j] for x in table.sides]), rows), nan=-1) + 1
        else:
            cells = thin(row, rows) * 12 + 120.5
        cells = cells.astype(np.intp)
        squares = np.bincount(cells, few * few)
        filled = squares > 2 * squares.sum() / len(few)
        chi2 = np.bincount(cells, few)[filled] ** 2 / squares[filled]
        pattern[j] = (chi2.sum() - len(chi2)) / np.sqrt(2 * len(chi2) + 8)
    return pattern


def contributions(fitted: CrossFit, out: OutOfFold, table: FeatureMatrix, contrast: Array) -> Array:
    """Split Σ contrast · eta among the features: exactly for the sparse terms, by gain for the trees."""
    features, columns = len(table.levels), len(table.owners)
    shares = np.zeros(features)
    for model in fitted.models:
        amounts = design(model.terms, table.screen.z).sums(contrast) * model.coefficients / FOLDS
        shares += np.bincount(table.owners, by_column(model.terms, amounts, columns)[:-1], features)
    for effects, added in zip(fitted.level_effects, out.levels, strict=True):
        shares[effects.feature] += (added * contrast).sum()
    if fitted.trees:
        gain = sum(trees.booster.feature_importance("gain") for trees in fitted.trees)
        shares[fitted.tree_features] += (out.trees * contrast).sum() * gain / max(np.sum(gain), 1e-12)
    # A level's hash speaks for the category's code, which is the row before it.
    for j in (j for j in table.many_levels if not table.levels[j]):
        shares[j - 1 : j + 1] = shares[j - 1] + shares[j], 0
    return np.maximum(shares, 0)
