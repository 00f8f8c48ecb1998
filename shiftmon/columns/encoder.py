"""What the baseline's columns are, and how any frame with those columns becomes a Sample."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from shiftmon.columns import quality
from shiftmon.columns.features import Column, fit_features, hashes_of, levels_of, owners_of
from shiftmon.columns.label import Label, fit_label
from shiftmon.columns.rows import canonical_order, group_keys, read_seconds, row_keys
from shiftmon.columns.sampling import Sampling, Side
from shiftmon.columns.score import Score, score_columns
from shiftmon.columns.screening import constants
from shiftmon.columns.stats import ColumnStats
from shiftmon.columns.table import Table
from shiftmon.errors import DataError
from shiftmon.figures import Note
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.names import listing
from shiftmon.schema.options import Options
from shiftmon.shift.findings import Condition
from shiftmon.shift.sample import Sample

Getter = Callable[[str], pd.Series]

_NO_TIME: tuple[None, None, list[Note]] = (None, None, [])
LEAST_KEPT = 0.25
"""The share of the window's rows that must keep a constant column's value for the column to count."""


@dataclass(frozen=True)
class Encoded:
    sample: Sample
    order: Array
    """Row i of the sample is row order[i] of the frame."""
    score: Array | None
    """Score columns × rows, in the sample's order."""
    rows: int
    """All rows, where the frame is a sample of them."""
    stats: dict[str, ColumnStats] = field(default_factory=dict)
    """Of a window's label, score and features."""
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Encoder:
    options: Options
    columns: tuple[Column, ...]
    label: Label | None
    score: Score | None
    time_format: str | None
    """The one that the baseline's time column turned out to have."""
    constants: dict[str, float | None]
    """The encoded value, or None for missing, of each feature that has hardly varied."""
    left_out: dict[str, str]
    unused: tuple[str, ...]
    """The baseline's columns that are neither features nor have a role."""
    rows: int
    notes: tuple[Note, ...]

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def levels(self) -> Array:
        """For each row of `Sample.x`, its number of codes, or 0 for a number."""
        return levels_of(self.columns)

    @property
    def hashes(self) -> Array:
        """For each row of `Sample.x`, whether it is the hash of a level, which follows that level's code."""
        return hashes_of(self.columns)

    @property
    def label_kind(self) -> LabelKind | None:
        return None if self.label is None else LabelKind(self.label.target.task, self.label.classes)

    @property
    def owners(self) -> Array:
        """For each row of `Sample.x`, the position in `columns` of the feature that it is a part of."""
        return owners_of(self.columns)

    def describe(self, condition: Condition) -> str:
        """A condition on a row of `Sample.x`, in the user's names and units."""
        owner = self.owners[condition.feature]
        column, part = self.columns[owner], condition.feature - int(self.owners.searchsorted(owner))
        if condition.relation in ("missing", "present"):
            return f"{column.name} is {condition.relation}"
        return column.describe(condition, part)

    @staticmethod
    def fit(frame: Any, options: Options, sampling: Sampling | None = None) -> tuple["Encoder", Encoded]:
        table = Table(frame, "baseline", options.missing)
        side = Side.of("baseline", options, table.rows, sampling)
        options = options.resolved(table.names)
        label, score, score_notes = _fit_outcomes(table, options, side)
        y, scores, _ = _read_outcomes(label, score, table.__getitem__, side)
        time, time_format, time_notes = (
            read_seconds(table[options.time], options) if options.time else _NO_TIME
        )
        group = group_keys(table[options.group]) if options.group else None
        columns, x, left_out = fit_features(table, options, side, time, y, label.classes if label else 0)
        fixed = _constant_features(columns, constants(x, time))
        encoder = Encoder(
            options=options,
            columns=tuple(columns),
            label=label,
            score=score,
            time_format=time_format,
            constants=fixed,
            left_out=left_out,
            unused=tuple(sorted(set(table.names) - {*options.role_columns, *(c.name for c in columns)})),
            rows=side.rows,
            notes=(*quality.baseline_notes(columns, fixed, left_out, side.rows), *time_notes, *score_notes),
        )
        return encoder, Encoded(*_in_order(x, y, time, group, scores, side), side.rows)

    def encode(self, frame: Any, sampling: Sampling | None = None) -> Encoded:
        """A window. It may lack the label, the score and the id."""
        options = self.options
        table = Table(frame, "window", options.missing)
        side, found = Side.of("window", options, table.rows, sampling), self._find_columns(table)

        def column_of(name: str) -> pd.Series:
            present = name in found and table.rows
            return pd.Series(
                table[found[name]] if present else np.full(table.rows, np.nan), name=name, copy=False
            )

        x, stats, ignored = self._read_features(column_of, table.rows, side)
        y, scores, outcome_stats = _read_outcomes(self.label, self.score, column_of, side)
        stats |= outcome_stats
        time, _, time_notes = (
            read_seconds(column_of(options.time), options, self.time_format) if options.time else _NO_TIME
        )
        group = group_keys(column_of(options.group)) if options.group else None
        extra = [] if options.features else sorted(set(table.names) - {*found.values(), *self.unused})
        notes = [*quality.extra_notes(extra, self.unused), *time_notes]
        if side.rows and self.rows >= FEWEST_ROWS:
            notes += self._quality_notes(stats, ignored, side.rows)
        return Encoded(*_in_order(x, y, time, group, scores, side), side.rows, stats, tuple(notes))

    def _find_columns(self, table: Table) -> dict[str, str]:
        found = table.match([*self.features, *self.options.role_columns], list(self.unused))
        needed = [*self.features, *filter(None, (self.options.time, self.options.group))]
        if table.rows and (absent := [n for n in needed if n not in found and not table.has_record_of(n)]):
            raise DataError(
                f"The window lacks {listing(absent)}, which the baseline has. Restore the column, or "
                "leave it out with `exclude`."
            )
        return found

    def _read_features(
        self, column_of: Getter, rows: int, side: Side
    ) -> tuple[Array, dict[str, ColumnStats], list[str]]:
        """Also the constant columns that are ignored, because their change would leave nothing to compare."""
        stats, ignored = {}, []
        x, start = np.empty((len(self.levels), rows), np.float32), 0
        for column in self.columns:
            own, start = x[start : start + column.width], start + column.width
            own[:], stats[column.name] = column.read(column_of(column.name), side)
            if column.name in self.constants and _share_at(own, self.constants[column.name]) < LEAST_KEPT:
                own[:] = np.float32(self.constants[column.name])
                ignored.append(column.name)
        return x, stats, ignored

    def _quality_notes(self, stats: dict[str, ColumnStats], ignored: list[str], rows: int) -> list[Note]:
        notes = [quality.constant_changed(name) for name in ignored]
        # A score may be a feature too.
        columns = {c.name: c for c in (*self.columns, *(self.score.columns if self.score else ()))}
        for name, column in columns.items():
            if name not in ignored:
                notes += quality.column_notes(column, stats[name], self.rows, rows)
        if self.label is not None:
            notes += quality.label_notes(self.label, stats[self.label.name], rows)
        return notes


def _fit_outcomes(
    table: Table, options: Options, side: Side
) -> tuple[Label | None, Score | None, list[Note]]:
    scores, listed_in = score_columns([table[name] for name in options.score])
    label = None if options.label is None else fit_label(table[options.label], options, side, scores)
    if label is not None and label.baseline.missing == 1 and table.rows >= FEWEST_ROWS:
        raise DataError(f"The baseline's label {label.name!r} is empty. Use a baseline with labels.")
    if not scores:
        return label, None, []
    y = label.read(table[label.name], side)[0] if label and len(scores) > 1 else None
    return label, *Score.fit(scores, listed_in, label, y, side)


def _read_outcomes(
    label: Label | None, score: Score | None, column_of: Getter, side: Side
) -> tuple[Array | None, Array | None, dict[str, ColumnStats]]:
    y, scores, stats = None, None, {}
    if label is not None:
        y, stats[label.name] = label.read(column_of(label.name), side)
    if score is not None:
        scores, of_scores = score.read(column_of, label, side)
        stats |= of_scores
    return y, scores, stats


def _constant_features(columns: list[Column], values: dict[int, float]) -> dict[str, float | None]:
    """`values` are those of the constant rows of x. A constant vector is encoded as 0 throughout."""
    owners = owners_of(columns)
    varying = set(np.delete(owners, list(values)).tolist())
    return {
        columns[owners[i]].name: None if np.isnan(v) else v
        for i, v in reversed(values.items())
        if owners[i] not in varying
    }


def _share_at(x: Array, value: float | None) -> float:
    return float(np.mean(np.isnan(x) if value is None else x == value)) if x.size else 1.0


def _in_order(
    x: Array, y: Array | None, time: Array | None, group: Array | None, scores: Array | None, side: Side
) -> tuple[Sample, Array, Array | None]:
    keys = row_keys(x)
    if group is not None:
        group = np.where(group == 0, keys, group)
    parts = (y, time, group, side.weights)
    order = canonical_order(keys, [*(p for p in parts if p is not None), *(() if scores is None else scores)])
    for row in x:
        row[:] = row.take(order)
    sample = Sample(x, keys[order], *(None if part is None else part[order] for part in parts))
    return sample, order, None if scores is None else scores.take(order, axis=1)
