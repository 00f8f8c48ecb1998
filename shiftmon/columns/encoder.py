"""What the baseline's columns are, and how any frame with those columns becomes a Sample."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from shiftmon.columns import quality
from shiftmon.columns.features import Column, fit_features, levels_of
from shiftmon.columns.hashing import canonical_order, group_keys, row_keys
from shiftmon.columns.label import Label, fit_label
from shiftmon.columns.sampling import Sampling
from shiftmon.columns.score import Score
from shiftmon.columns.screening import constants
from shiftmon.columns.seconds import read_seconds
from shiftmon.columns.table import Table
from shiftmon.columns.tally import Side, Tally, side_of
from shiftmon.columns.values import holds, numbers
from shiftmon.errors import DataError
from shiftmon.result import Note
from shiftmon.schema.labels import LabelKind
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.names import listing
from shiftmon.schema.options import Options
from shiftmon.shift.findings import Condition
from shiftmon.shift.sample import Array, Sample

Getter = Callable[[str], pd.Series]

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
    tallies: dict[str, Tally] = field(default_factory=dict)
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
        return levels_of(self.columns)

    @property
    def classes(self) -> int | None:
        return None if self.label is None else self.label.classes

    @property
    def label_kind(self) -> LabelKind | None:
        return None if self.label is None else LabelKind(self.label.target.task, self.label.classes)

    @property
    def owners(self) -> Array:
        """For each row of `Sample.x`, the position in `columns` of the feature that it is a part of."""
        return np.arange(len(self.columns))

    def describe(self, condition: Condition) -> str:
        """A condition on a row of `Sample.x`, in the user's names and units."""
        column = self.columns[condition.feature]
        if condition.relation in ("missing", "present"):
            return f"{column.name} is {condition.relation}"
        return column.describe(condition)

    @staticmethod
    def fit(frame: Any, options: Options, sampling: Sampling | None = None) -> tuple["Encoder", Encoded]:
        table = Table(frame, "baseline")
        side = side_of(table, sampling)
        options = options.resolved(table.names)
        label, score = _fit_outcomes(table, options, side)
        y, scores, _ = _read_outcomes(label, score, table.__getitem__, side)
        time, time_format, time_notes = read_seconds(table[options.time] if options.time else None, options)
        group = group_keys(table[options.group]) if options.group else None
        columns, x, left_out = fit_features(table, options, side, time, y, label.classes if label else 0)
        used = {*options.role_columns, *(column.name for column in columns)}
        encoder = Encoder(
            options=options,
            columns=tuple(columns),
            label=label,
            score=score,
            time_format=time_format,
            constants={columns[j].name: None if np.isnan(v) else v for j, v in constants(x, time).items()},
            left_out=left_out,
            unused=tuple(sorted(set(table.names) - used)),
            rows=side.rows,
            notes=(*quality.baseline_notes(columns, left_out, side.rows), *time_notes),
        )
        return encoder, Encoded(*_in_order(x, y, time, group, scores, side), side.rows)

    def encode(self, frame: Any, sampling: Sampling | None = None) -> Encoded:
        """A window. It may lack the label, the score and the id."""
        table, options = Table(frame, "window"), self.options
        side, found = side_of(table, sampling), self._find_columns(table)

        def column_of(name: str) -> pd.Series:
            present = name in found and table.rows
            return table[found[name]] if present else pd.Series(np.full(table.rows, np.nan))

        x, tallies, ignored = self._read_features(column_of, table.rows, side)
        y, scores, outcome_tallies = _read_outcomes(self.label, self.score, column_of, side)
        tallies |= outcome_tallies
        times = column_of(options.time) if options.time else None
        time, _, time_notes = read_seconds(times, options, self.time_format)
        group = group_keys(column_of(options.group)) if options.group else None
        extra = [] if options.features else sorted(set(table.names) - {*found.values(), *self.unused})
        notes = [*quality.extra_notes(extra, self.unused), *time_notes]
        if side.rows and self.rows >= FEWEST_ROWS:
            notes += self._quality_notes(tallies, ignored, side.rows)
        return Encoded(*_in_order(x, y, time, group, scores, side), side.rows, tallies, tuple(notes))

    def _find_columns(self, table: Table) -> dict[str, str]:
        found = table.match([*self.features, *self.options.role_columns], list(self.unused))
        needed = [*self.features, *filter(None, (self.options.time, self.options.group))]
        if table.rows and (absent := [name for name in needed if name not in found]):
            raise DataError(
                f"The window lacks {listing(absent)}, which the baseline has. Restore the column, or "
                "leave it out with `exclude`."
            )
        return found

    def _read_features(
        self, column_of: Getter, rows: int, side: Side
    ) -> tuple[Array, dict[str, Tally], list[str]]:
        """Also the constant columns that are ignored, because their change would leave nothing to compare."""
        tallies, ignored = {}, []
        x = np.empty((len(self.columns), rows), np.float32)
        for column, row in zip(self.columns, x, strict=True):
            row[:], tallies[column.name] = column.read(column_of(column.name), side)
            if column.name in self.constants and _share_at(row, self.constants[column.name]) < LEAST_KEPT:
                row[:] = np.float32(self.constants[column.name])
                ignored.append(column.name)
        return x, tallies, ignored

    def _quality_notes(self, tallies: dict[str, Tally], ignored: list[str], rows: int) -> list[Note]:
        notes = [quality.constant_changed(name) for name in ignored]
        # A score may be a feature too.
        columns = {c.name: c for c in (*self.columns, *(self.score.columns if self.score else ()))}
        for name, column in columns.items():
            if name not in ignored:
                notes += quality.column_notes(column, tallies[name], self.rows, rows)
        if self.label is not None:
            notes += quality.label_notes(self.label, tallies[self.label.name], rows)
        return notes


def _fit_outcomes(table: Table, options: Options, side: Side) -> tuple[Label | None, Score | None]:
    named = {name: table[name].rename(name) for name in options.score}
    named = named if any(values.notna().any() for values in named.values()) else {}
    label = None
    if options.label is not None:
        hints = [numbers(values).astype(float) for values in named.values() if holds(values) == "numbers"]
        hint = hints[0] if len(hints) == 1 else None
        label = fit_label(options.label, table[options.label], options, side, hint)
        if label.baseline.missing == 1 and table.rows >= FEWEST_ROWS:
            raise DataError(f"The baseline's label {label.name!r} is empty. Use a baseline with labels.")
    return label, Score.fit(named, label, side) if named else None


def _read_outcomes(
    label: Label | None, score: Score | None, column_of: Getter, side: Side
) -> tuple[Array | None, Array | None, dict[str, Tally]]:
    y, scores, tallies = None, None, {}
    if label is not None:
        y, tallies[label.name] = label.read(column_of(label.name), side)
    if score is not None:
        names = [column.name for column in score.columns]
        scores, counted = score.read([column_of(name) for name in names], label, side)
        tallies |= zip(names, counted, strict=True)
    return y, scores, tallies


def _share_at(row: Array, value: float | None) -> float:
    return float(np.mean(np.isnan(row) if value is None else row == value)) if len(row) else 1.0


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
