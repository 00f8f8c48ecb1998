"""Each column on both sides, with the evidence that dependent rows leave for it."""

import numpy as np

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.columns.view import Pair, column_shifts
from shiftmon.explain import design
from shiftmon.result import ColumnShift
from shiftmon.shift import BaselineFit, Sample


def columns(encoder: Encoder, reference: BaselineFit, window: Encoded) -> tuple[ColumnShift, ...]:
    if not len(window.sample) or not len(reference.sample):
        return ()
    tallies, by_column = window.tallies, design.of_columns(reference, window.sample)
    pairs = [Pair(column, "feature", tallies[column.name]) for column in encoder.columns]
    effects = list(by_column.T[:-1])
    for column in encoder.score.columns if encoder.score else ():
        pairs.append(Pair(column, "score", tallies[column.name]))
        # A score follows the features, so it may move in blocks as much as any of them.
        effects.append(by_column.max(axis=1))
    if encoder.label is not None and window.sample.labelled.any():
        pairs.append(Pair(encoder.label, "label", tallies[encoder.label.name]))
        effects.append(by_column[:, -1])
    rows = (_effective_rows(reference.sample), _effective_rows(window.sample))
    return column_shifts(pairs, rows, np.array(effects).T, encoder.options.alpha)


def _effective_rows(sample: Sample) -> float:
    return (
        len(sample) if sample.weight is None else float(sample.weight.sum() ** 2 / (sample.weight**2).sum())
    )
