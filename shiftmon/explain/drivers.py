"""Drivers, regions and the label's rate, in the user's names and units."""

from collections.abc import Sequence

import numpy as np

from shiftmon.columns.encoder import Encoder
from shiftmon.columns.features import Column
from shiftmon.result import ALL_ROWS, Driver, Drivers, LabelRate, Region
from shiftmon.shift import BaselineFit, Decomposition, Sample
from shiftmon.shift.findings import Box, Condition
from shiftmon.shift.sample import Array

FEWEST_LABELS = 20


def drivers(found: Decomposition, encoder: Encoder) -> Drivers:
    return Drivers(
        covariate=_ranked(encoder.features, found.covariate_drivers),
        concept=_ranked((*encoder.features, ALL_ROWS), found.concept_drivers),
        regions=tuple(_region(box, encoder) for box in found.boxes),
    )


def label_rate(reference: BaselineFit, window: Sample, expected: Array | None) -> LabelRate | None:
    """Polo 2021, figure 6.6. Where labels are in, both of the window's rates are of the labelled rows."""
    baseline = reference.sample
    if baseline.y is None or window.y is None or baseline.labelled.sum() < FEWEST_LABELS:
        return None
    rate = _mean(baseline.y, baseline, baseline.labelled)
    labelled = window.labelled.sum() >= FEWEST_LABELS
    counterfactual = None
    if expected is not None and (fitted := reference.expected) is not None:
        rows = window.labelled if labelled else np.ones(len(window), bool)
        counterfactual = (
            rate + _mean(expected[:, -1], window, rows) - _mean(fitted[:, -1], baseline, baseline.labelled)
        )
    return LabelRate(rate, counterfactual, _mean(window.y, window, window.labelled) if labelled else None)


def _mean(values: Array, sample: Sample, rows: Array) -> float:
    return float(np.average(values[rows], weights=None if sample.weight is None else sample.weight[rows]))


def _ranked(names: Sequence[str], nats: Array | None) -> tuple[Driver, ...]:
    if nats is None:
        return ()
    order = np.argsort(-nats, kind="stable")
    return tuple(Driver(names[j], float(nats[j])) for j in order[nats[order] != 0])


def _region(box: Box, encoder: Encoder) -> Region:
    rule = " and ".join(_words(condition, encoder.columns[condition.feature]) for condition in box.conditions)
    outcome = None if box.outcome is None or encoder.label is None else encoder.label.bins[box.outcome]
    return Region(rule, box.share, box.expected, box.observed, outcome)


def _words(condition: Condition, column: Column) -> str:
    if condition.relation in ("missing", "present"):
        return f"{column.name} is {condition.relation}"
    return column.describe(condition)
