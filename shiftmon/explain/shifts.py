"""A window's shifts: on all the features, on those that matter most, and column by column."""

from dataclasses import replace

import numpy as np

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.columns.view import ColumnSummary, column_shifts
from shiftmon.figures import ColumnShift, TopFeatures
from shiftmon.schema.arrays import Array
from shiftmon.schema.options import Options
from shiftmon.shift import (
    BaselineFit,
    Comparison,
    Decomposition,
    Sample,
    Thresholds,
    decompose,
    difference,
    fit_baseline,
)
from shiftmon.shift.density_ratio import ess_fraction


def shifts(comparison: Comparison, options: Options) -> Decomposition:
    """By the estimator that `options.method` names. The predictions and weights are always our own."""
    thresholds = Thresholds(options.alpha, options.min_covariate, options.min_concept)
    found = decompose(comparison, thresholds)
    if options.method == "residual":
        return found
    theirs = difference(comparison.baseline, comparison.window, thresholds, options.splits)
    return replace(theirs, expected=found.expected, weights=found.weights)


def fit_top_features(encoder: Encoder, whole: BaselineFit) -> tuple[BaselineFit, ...]:
    return tuple(
        fit_baseline(
            replace(whole.sample, x=whole.sample.x[top]),
            whole.levels[top],
            whole.label_kind,
            whole.seed,
            whole.hashes[top],
        )
        for top in _top_rows(encoder, whole)
    )


def on_top_features(
    encoder: Encoder, whole: BaselineFit, fits: tuple[BaselineFit, ...], window: Sample
) -> tuple[TopFeatures, ...]:
    tops = []
    for top, fit in zip(_top_rows(encoder, whole), fits, strict=True):
        found = shifts(Comparison(fit, replace(window, x=window.x[top])), encoder.options)
        tops.append(TopFeatures(features_of(encoder, top), found.total, found.covariate, found.concept))
    return tuple(tops)


def features_of(encoder: Encoder, rows: Array) -> tuple[str, ...]:
    """The features that these rows of `Sample.x` belong to, each once and in their order."""
    return tuple(dict.fromkeys(encoder.columns[owner].name for owner in encoder.owners[rows]))


def _top_rows(encoder: Encoder, whole: BaselineFit) -> list[Array]:
    """For each k of `top_k`, all rows of `Sample.x` of the k features that matter most for the label."""
    if not encoder.options.top_k or not whole.importance.any():
        return []
    importance = np.bincount(encoder.owners, whole.importance)
    rank = np.argsort(np.argsort(-importance, kind="stable"))[encoder.owners]
    ranked, sizes = np.argsort(rank, kind="stable"), {min(k, len(importance)) for k in encoder.options.top_k}
    return [ranked[: np.count_nonzero(rank < k)] for k in sorted(sizes)]


def on_columns(encoder: Encoder, comparison: Comparison, window: Encoded) -> tuple[ColumnShift, ...]:
    """A feature that is many numbers wide has the largest of their design effects."""
    if not all(map(len, comparison.samples)):
        return ()
    stats, by_column = window.stats, comparison.column_design_effects()
    summaries = [ColumnSummary(column, "feature", stats[column.name]) for column in encoder.columns]
    by_feature = np.ones((len(encoder.columns), 2))
    np.maximum.at(by_feature, encoder.owners, by_column.T[:-1])
    effects = list(by_feature)
    for column in encoder.score.columns if encoder.score else ():
        summaries.append(ColumnSummary(column, "score", stats[column.name]))
        # A score follows the features, so it may move in blocks as much as any of them.
        effects.append(by_column.max(axis=1))
    if encoder.label is not None and window.sample.labelled.any():
        summaries.append(ColumnSummary(encoder.label, "label", stats[encoder.label.name]))
        effects.append(by_column[:, -1])
    rows = (_effective_rows(comparison.baseline.sample), _effective_rows(window.sample))
    return column_shifts(summaries, rows, np.array(effects).T, encoder.options.alpha)


def _effective_rows(sample: Sample) -> float:
    return len(sample) * (1.0 if sample.weight is None else ess_fraction(sample.weight))
