"""One Result from the figures of one check."""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from math import isfinite
from typing import Any, TypeVar

import numpy as np

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.columns.view import Pair, column_shifts
from shiftmon.estimates import Ess, Estimate, Status
from shiftmon.explain import design
from shiftmon.explain.advice import advice, verdict
from shiftmon.explain.drivers import drivers, label_rate
from shiftmon.explain.remarks import in_order, remarks
from shiftmon.result import ColumnShift, Note, Result, Rows, Target
from shiftmon.shift import BaselineFit, Decomposition, Sample

T = TypeVar("T")


def assemble(
    encoder: Encoder, reference: BaselineFit, window: Encoded, found: Decomposition, rows: Rows, **parts: Any
) -> Result:
    """`parts` are further fields of the Result."""
    label = encoder.label
    result = Result(
        verdict=verdict(found.covariate, found.concept, label is not None),
        rows=rows,
        covariate=found.covariate,
        concept=found.concept,
        total=found.total,
        label=found.label,
        features_given_label=found.features_given_label,
        ess=found.ess,
        drivers=drivers(found, encoder),
        target=label.target if label else None,
        concept_detail=found.concept_detail,
        **parts,
    )
    if label is not None and label.classes <= 2:
        sample = window.sample
        if label.classes and sample.y is not None:
            sample = replace(sample, y=np.where(sample.y == label.classes, 0, sample.y))
        expected = None if found.concept.status == "no_overlap" else found.expected
        result = replace(result, label_rate=label_rate(reference, sample, expected))
    return replace(_plain(result), columns=_columns(encoder, reference, window))


def advised(result: Result, found: Decomposition, notes: Iterable[Note], usual_rows: float | None) -> Result:
    result = replace(result, notes=in_order([*remarks(result, found, usual_rows), *notes]))
    return replace(result, advice=advice(result))


def unmeasured(
    status: Status, rows: Rows, notes: Iterable[Note] = (), target: Target | None = None
) -> Result:
    """The result of a check that could not be made."""
    nothing = Estimate(status)
    result = Result(
        "undetermined", rows, nothing, nothing, nothing, nothing, nothing, Ess(status), target=target
    )
    result = replace(result, notes=in_order(notes))
    return replace(result, advice=advice(result))


def _columns(encoder: Encoder, reference: BaselineFit, window: Encoded) -> tuple[ColumnShift, ...]:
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


def _plain(value: T) -> T:
    """With Python's own numbers, and None in place of NaN or infinity."""
    plain: Any = value
    if isinstance(value, np.generic):
        plain = _plain(value.item())
    elif isinstance(value, float):
        plain = value if isfinite(value) else None
    elif isinstance(value, tuple):
        plain = tuple(map(_plain, value))
    elif isinstance(value, dict):
        plain = {key: _plain(item) for key, item in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        plain = type(value)(*(_plain(getattr(value, part.name)) for part in fields(value)))
    return plain
