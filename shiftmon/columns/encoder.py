"""What the baseline's columns are, and how any frame with those columns becomes a Sample."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from shiftmon.columns import quality
from shiftmon.columns.features import Column, fit_feature
from shiftmon.columns.hashing import canonical_order, group_keys, row_keys
from shiftmon.columns.label import Label, fit_label
from shiftmon.columns.leaks import leaks
from shiftmon.columns.names import listing
from shiftmon.columns.options import Options
from shiftmon.columns.roles import candidates, resolved, role_columns
from shiftmon.columns.sampling import Sampling
from shiftmon.columns.score import Score
from shiftmon.columns.screening import clocks
from shiftmon.columns.seconds import read_seconds
from shiftmon.columns.table import Table
from shiftmon.columns.tally import Side, Tally, side_of
from shiftmon.columns.values import holds, numbers
from shiftmon.errors import DataError
from shiftmon.result import Note
from shiftmon.shift.prepared import FEWEST_ROWS
from shiftmon.shift.sample import Array, Sample

LEAST_KEPT = 0.25
"""Of the window's rows must keep a constant column's value, or the column would leave nothing to compare."""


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
        return _levels(self.columns)

    @property
    def classes(self) -> int | None:
        return None if self.label is None else self.label.classes

    @staticmethod
    def fit(frame: Any, options: Options, sampling: Sampling | None = None) -> tuple["Encoder", Encoded]:
        table = Table(frame, "baseline")
        side = side_of(table, sampling)
        options = resolved(options, table.names)
        label, score = _fit_outcomes(table, options, side)
        y = None if label is None else label.read(table[label.name], side)[0]
        scores = None if score is None else score.read([table[c.name] for c in score.columns], label, side)[0]
        time, time_format, time_notes = read_seconds(table[options.time] if options.time else None, options)
        group = group_keys(table[options.group]) if options.group else None

        columns, x, left_out = _fit_features(table, options, side)
        suspects = {}
        if time is not None and len(columns):
            suspects["clock"] = clocks(x, time) & (_levels(columns) == 0)
        if label is not None and y is not None:
            suspects["label_leak"] = leaks(x, _levels(columns), y, label.classes)
        for reason, found in suspects.items():
            names = (columns[j].name for j in np.flatnonzero(found))
            left_out |= {name: reason for name in names if name not in options.features}
        columns, x = _without(left_out, columns, x)
        if not columns:
            dropped = f" ({listing(left_out)} cannot serve)" if left_out else ""
            raise DataError(f"The baseline has no feature{dropped}. Add columns, or list them in `features`.")

        used = {*role_columns(options), *(column.name for column in columns)}
        encoder = Encoder(
            options=options,
            columns=tuple(columns),
            label=label,
            score=score,
            time_format=time_format,
            left_out=dict(sorted(left_out.items())),
            unused=tuple(sorted(set(table.names) - used)),
            rows=side.rows,
            notes=(*quality.baseline_notes(columns, left_out, side.rows), *time_notes),
        )
        return encoder, Encoded(*_in_order(x, y, time, group, scores, side), side.rows)

    def encode(self, frame: Any, sampling: Sampling | None = None) -> Encoded:
        """A window. It may lack the label and the score."""
        table = Table(frame, "window")
        side = side_of(table, sampling)
        options = self.options
        found = table.match([*self.features, *role_columns(options)], list(self.unused))
        needed = [*self.features, *filter(None, (options.time, options.group))]
        if table.rows and (absent := [name for name in needed if name not in found]):
            raise DataError(
                f"The window lacks {listing(absent)}, which the baseline has. Restore the column, or list it "
                "in `exclude`."
            )

        def column_of(name: str) -> pd.Series:
            return (
                table[found[name]] if name in found and table.rows else pd.Series(np.full(table.rows, np.nan))
            )

        tallies, ignored = {}, []
        x = np.empty((len(self.columns), table.rows), np.float32)
        for column, row in zip(self.columns, x, strict=True):
            row[:], tallies[column.name] = column.read(column_of(column.name), side)
            if (constant := column.constant) is not None and _share_at(row, constant) < LEAST_KEPT:
                row[:] = constant
                ignored.append(column.name)
        y = scores = None
        if self.label is not None:
            y, tallies[self.label.name] = self.label.read(column_of(self.label.name), side)
        if self.score is not None:
            names = [column.name for column in self.score.columns]
            scores, counted = self.score.read([column_of(name) for name in names], self.label, side)
            tallies |= zip(names, counted, strict=True)
        times = column_of(options.time) if options.time else None
        time, _, time_notes = read_seconds(times, options, self.time_format)
        group = group_keys(column_of(options.group)) if options.group else None

        extra = sorted(set(table.names) - {*found.values(), *self.unused}) if not options.features else []
        notes = [*quality.schema_notes(extra, self.unused, ignored), *time_notes]
        if side.rows and self.rows >= FEWEST_ROWS:
            for column in (*self.columns, *(self.score.columns if self.score else ())):
                notes += quality.column_notes(column, tallies[column.name], self.rows, side.rows)
            if self.label is not None:
                notes += quality.label_notes(self.label, tallies[self.label.name], side.rows)
        return Encoded(
            *_in_order(x, y, time, group, scores, side), side.rows, tallies, tuple(dict.fromkeys(notes))
        )


def _levels(columns: Iterable[Column]) -> Array:
    return np.array([column.levels for column in columns], dtype=int)


def _fit_outcomes(table: Table, options: Options, side: Side) -> tuple[Label | None, Score | None]:
    named = {name: table[name].rename(name) for name in options.score}
    named = named if any(values.notna().any() for values in named.values()) else {}
    label = None
    if options.label is not None:
        hints = [numbers(values).astype(float) for values in named.values() if holds(values) == "numbers"]
        label = fit_label(
            options.label, table[options.label], options, side, hints[0] if len(hints) == 1 else None
        )
        if label.baseline.missing == 1 and table.rows >= FEWEST_ROWS:
            raise DataError(f"The baseline's label {label.name!r} is empty. Use a baseline with labels.")
    return label, Score.fit(named, label, side) if named else None


def _fit_features(table: Table, options: Options, side: Side) -> tuple[list[Column], Array, dict[str, str]]:
    names = candidates(options, table.names)
    x = np.empty((len(names), table.rows), np.float32)
    columns: list[Column] = []
    left_out = {}
    for name in names:
        fitted = fit_feature(name, table[name], options, side)
        if isinstance(fitted, str):
            left_out[name] = fitted
        else:
            x[len(columns)] = fitted[1]
            columns.append(fitted[0])
    return columns, x[: len(columns)], left_out


def _without(names: Iterable[str], columns: list[Column], x: Array) -> tuple[list[Column], Array]:
    """Moves rows of x up in place, since a copy of a wide table would double its memory."""
    kept = [j for j, column in enumerate(columns) if column.name not in names]
    for new, old in enumerate(kept):
        if new != old:
            x[new] = x[old]
    return [columns[j] for j in kept], x[: len(kept)]


def _share_at(row: Array, value: float) -> float:
    return float(np.mean(np.isnan(row) if np.isnan(value) else row == value)) if len(row) else 1.0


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
