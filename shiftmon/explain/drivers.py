"""Drivers, regions and the label's rate, in the user's names and units."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftmon.columns.encoder import Encoder
from shiftmon.figures import ALL_ROWS, Driver, Drivers, LabelRate, Region
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE
from shiftmon.shift import Comparison, Decomposition, Sample
from shiftmon.shift.findings import Box


def drivers(found: Decomposition, encoder: Encoder) -> Drivers:
    all_rows = len(encoder.features)
    return Drivers(
        covariate=_ranked(encoder.features, encoder.owners, found.covariate_drivers),
        concept=_ranked(
            (*encoder.features, ALL_ROWS), np.append(encoder.owners, all_rows), found.concept_drivers
        ),
        regions=tuple(_region(box, encoder) for box in found.boxes),
    )


def label_rate(comparison: Comparison, found: Decomposition) -> LabelRate | None:
    """Polo 2021, figure 6.6. Where labels are in, both of the window's rates are of the labelled rows."""
    baseline, window = comparison.samples
    kind = comparison.baseline.label_kind
    if kind is None or kind.task == "multiclass":
        return None
    if kind.discrete and window.y is not None:
        # A class that the baseline never had is not the positive one.
        window = replace(window, y=np.where(window.y == kind.classes, 0, window.y))
    expected = None if found.concept.status == "no_overlap" else found.expected
    if baseline.y is None or window.y is None or baseline.labelled.sum() < FEWEST_TO_SUMMARISE:
        return None
    rate = _mean(baseline.y, baseline, baseline.labelled)
    labelled = window.labelled.sum() >= FEWEST_TO_SUMMARISE
    counterfactual = None
    if expected is not None and (fitted := comparison.baseline.expected) is not None:
        rows = window.labelled if labelled else np.ones(len(window), bool)
        counterfactual = (
            rate + _mean(expected[:, -1], window, rows) - _mean(fitted[:, -1], baseline, baseline.labelled)
        )
    return LabelRate(rate, counterfactual, _mean(window.y, window, window.labelled) if labelled else None)


def _mean(values: Array, sample: Sample, rows: Array) -> float:
    return float(np.average(values[rows], weights=None if sample.weight is None else sample.weight[rows]))


def _ranked(names: Sequence[str], owners: Array, nats: Array | None) -> tuple[Driver, ...]:
    if nats is None:
        return ()
    nats = np.bincount(owners, nats, len(names))
    order = np.argsort(-nats, kind="stable")
    return tuple(Driver(names[j], float(nats[j])) for j in order[nats[order] != 0])


def _region(box: Box, encoder: Encoder) -> Region:
    rule = " and ".join(map(encoder.describe, box.conditions))
    outcome = None if box.outcome is None or encoder.label is None else encoder.label.bins[box.outcome]
    return Region(rule, box.share, box.expected, box.observed, outcome)
