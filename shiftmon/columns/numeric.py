"""A numeric column: its encoding, and the baseline's distribution to hold each window against."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from shiftmon.columns.sampling import Side
from shiftmon.columns.stats import OTHER, ColumnStats, JsonArray, JsonArray32, SortedValues, runs
from shiftmon.columns.values import ColumnNumbers, Levels, content_of, numbers_of, since_1970
from shiftmon.formatting import rounded, spelt_number
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_TO_NAME
from shiftmon.schema.times import parse_times
from shiftmon.shift.findings import Condition

Source = Literal["numbers", "text", "dates", "nothing"]
"""What the baseline held."""

MOST_VALUE_BINS = 12
MOST_KNOWN_VALUES = 1000
_DECILES = np.linspace(0, 1, 11)
_GRID = np.linspace(0, 1, 256)
_REACH = np.array([0.0, 3.0, 1000.0])
"""In spans of the baseline, beyond its range: out of range, far (and clipped), extreme."""
_LARGEST = 1e30


@dataclass(frozen=True)
class NumberColumn:
    name: str
    source: Source
    offset: float
    """Taken off every value, where float32 would otherwise lose the differences between them."""
    lows: JsonArray32
    highs: JsonArray32
    known: JsonArray32
    """The baseline's values, if it has few."""
    edges: JsonArray32
    """Where bins end, or with `by_value` the one value in each."""
    by_value: bool
    grid: JsonArray32
    below: JsonArray
    upto: JsonArray
    """The baseline's distribution function just before and at each point of `grid`."""
    bins: tuple[str, ...]
    baseline: ColumnStats
    decimal: str | None = None
    """The decimal mark of the baseline's text."""
    kind: Literal["numeric"] = "numeric"

    @property
    def levels(self) -> int:
        return 0

    @property
    def width(self) -> int:
        return 1

    @property
    def constant(self) -> bool:
        return len(self.known) == 1 and not self.baseline.missing

    @property
    def range(self) -> tuple[float, float]:
        """In the user's units, and wider by float32's rounding, so that every baseline value is inside."""
        low, high = np.nextafter(self.lows[0], -np.inf), np.nextafter(self.highs[0], np.inf)
        return float(low) + self.offset, float(high) + self.offset

    @staticmethod
    def fit(
        name: str, numbers: ColumnNumbers, source: Source, side: Side
    ) -> tuple["NumberColumn", SortedValues]:
        raw = numbers.values
        ordered = SortedValues(raw, 0.0, side.weights)
        if offset := _offset(ordered, raw):
            ordered = SortedValues(raw, offset, side.weights)
        lows, highs = _limits(ordered.finite)
        values, counts = runs(ordered.finite if ordered.distinct <= MOST_KNOWN_VALUES else ordered.finite[:0])
        repeats = np.count_nonzero(counts == 1) <= 0.05 * len(ordered.finite)
        named = counts >= FEWEST_TO_NAME
        by_value = ordered.distinct <= MOST_VALUE_BINS
        edges = values[named] if by_value else _edges(ordered, offset)
        grid = values if 0 < len(values) <= len(_GRID) or by_value else ordered.quantiles(_GRID)
        present = ordered.present or 1.0
        column = NumberColumn(
            name=name,
            source=source if ordered.present else "nothing",
            offset=offset,
            lows=lows,
            highs=highs,
            known=values if repeats or ordered.distinct == 1 else values[:0],
            edges=edges,
            by_value=by_value,
            grid=grid,
            below=ordered.shares(grid, "left") / present,
            upto=ordered.shares(grid, "right") / present,
            bins=_bins(edges, by_value, offset),
            baseline=ColumnStats(np.zeros(0), 0.0),
            decimal=numbers.decimal,
        )
        return replace(column, baseline=column._stats(ordered, side)), ordered

    def read(self, values: pd.Series, side: Side) -> tuple[Array, ColumnStats]:
        """A window's column as float32, and its statistics."""
        numbers = self._numbers(values, side)
        return self.encode(numbers.values, side, retyped=numbers.needless_text and self.source == "numbers")

    def read_outcome(self, values: pd.Series, side: Side, role: str) -> tuple[Array, ColumnStats]:
        """A label or a score, in full precision. An extreme value is a fault, and counts as missing."""
        raw = numbers_of(values, side.spelling, self.decimal).checked(
            f"The {side.name}'s {role} {self.name!r}"
        )
        usable = raw.values.astype(float)
        low, high = float(self.lows[2]) + self.offset, float(self.highs[2]) + self.offset
        usable[np.isinf(usable) if self.source == "nothing" else (usable < low) | (usable > high)] = np.nan
        return usable, self.encode(raw.values, side)[1]

    def encode(self, raw: Array, side: Side, retyped: bool = False) -> tuple[Array, ColumnStats]:
        ordered = SortedValues(raw, self.offset, side.weights)
        stats = replace(
            self._stats(ordered, side),
            ks=self._ks(ordered),
            fresh=self._fresh(ordered),
            retyped=retyped,
        )
        return self.clipped(ordered), stats

    def clipped(self, ordered: SortedValues) -> Array:
        """Far values stop at their fence. Extreme ones measure nothing, and count as the range's end."""
        values, row, lows, highs = ordered.values, ordered.row, self.lows, self.highs
        if not len(values) or (lows[1] <= values[0] and values[-1] <= highs[1]):
            return row
        return np.select([row < lows[2], row > highs[2]], [lows[0], highs[0]], row.clip(lows[1], highs[1]))

    def describe(self, condition: Condition, part: int = 0) -> str:
        """A comparison with a threshold, in the user's units."""
        below, cut = condition.relation == "<=", condition.value
        if condition.relation in ("==", "!="):
            return f"{self.name} {'=' if condition.relation == '==' else '≠'} {self._spell(cut)}"
        if self.by_value or (len(self.known) and np.all(self.known % 1 == 0)):
            values = self.edges if self.by_value else self.known
            inside = values[values <= cut] if below else values[values > cut]
            alone = np.count_nonzero((self.grid <= cut) == below) == 1
            if len(inside) and (alone or len(values) <= 100):
                sign = "=" if alone else "≤" if below else "≥"
                return f"{self.name} {sign} {self._spell(inside[-1 if below else 0])}"
        at = int(self.grid.searchsorted(cut))
        near = self.grid[max(at - 3, 0) : at + 3].astype(float)
        cut = rounded(cut, near[-1] - near[0], self.offset) if len(near) else cut
        return f"{self.name} {'≤' if below else '>'} {self._spell(cut)}"

    def _spell(self, value: float) -> str:
        if self.source == "dates":
            return str(np.datetime64(int(value + self.offset), "D"))
        return spelt_number(value, self.offset)

    def _numbers(self, values: pd.Series, side: Side) -> ColumnNumbers:
        if self.source == "dates":
            return days(values)
        if self.source == "nothing" and content_of(values) != "numbers":
            levels = Levels(values, is_code=False)
            return ColumnNumbers(levels.spread([0 if key else np.nan for key in levels.keys]))
        numbers = numbers_of(values, side.spelling, self.decimal)
        if self.source == "nothing":
            return ColumnNumbers(np.where(np.isnan(numbers.values), np.nan, 0.0))
        return numbers.checked(f"The {side.name}'s column {self.name!r}")

    def _stats(self, ordered: SortedValues, side: Side) -> ColumnStats:
        upto = ordered.shares(self.edges, "right")
        if self.by_value:
            shares = upto - ordered.shares(self.edges, "left")
            cells = np.append(shares, max(round(ordered.present - shares.sum(), 12), 0))
        else:
            bounds = np.concatenate([[0], upto, [ordered.present]])
            cells = bounds[1:] - bounds[:-1]
        out_of_range, far, extreme = ordered.outside(self.lows, self.highs).tolist()
        missing = 1 - ordered.present
        if exact := side.counts.get(self.name):
            missing = exact.missing / side.rows
            extreme = max(extreme, (exact.infinite or 0) / side.rows)
            out_of_range = out_of_range if exact.out_of_range is None else exact.out_of_range / side.rows
        if self.source == "nothing":
            return ColumnStats(cells, missing)
        return ColumnStats(
            cells, missing, out_of_range=out_of_range, far=max(far - extreme, 0), extreme=extreme
        )

    def _ks(self, ordered: SortedValues) -> float | None:
        """sup |F_window − F_baseline| (Kolmogorov-Smirnov), taken on `grid`, so within 0.004."""
        if not ordered.present or not len(self.grid):
            return None
        before = np.abs(ordered.shares(self.grid, "left") / ordered.present - self.below)
        at = np.abs(ordered.shares(self.grid, "right") / ordered.present - self.upto)
        return float(max(before.max(), at.max()))

    def _fresh(self, ordered: SortedValues) -> float:
        if len(self.known) <= MOST_VALUE_BINS:
            return 0.0
        below, upto = ordered.shares(self.known, "left"), ordered.shares(self.known, "right")
        return float((below[1:] - upto[:-1]).sum())


def days(values: pd.Series) -> ColumnNumbers:
    return ColumnNumbers(since_1970(parse_times(values, column=str(values.name)), "D"))


def _offset(ordered: SortedValues, raw: Array) -> float:
    """The median, if float32 would tell under 4,096 steps apart across the middle of the column."""
    if not len(ordered.finite):
        return 0.0
    low, high = ordered.quantiles(_DECILES[1::8]).tolist()
    if high - low >= abs(low) / 4096:
        return 0.0
    exact = np.sort(raw[np.isfinite(ordered.row)].astype(float))
    low, middle, high = exact[(_DECILES[1::4] * (len(exact) - 1)).astype(int)].tolist()
    spread = high - low or float(exact[-1] - exact[0])
    return middle if abs(middle) * 1e-15 < spread < abs(middle) / 4096 else 0.0


def _limits(finite: Array) -> tuple[Array, Array]:
    """The range, and the fences around it. A few extreme values in the baseline widen none of them."""
    low = high = 0.0
    if len(finite):
        ends = (len(finite) + 180) // 200 + 1
        lowest, highest = finite[ends - 1 :: -1].astype(float), finite[-ends:].astype(float)
        low, high = -_tame_end(-lowest, -highest[0]), _tame_end(highest, lowest[0])
    reaches = _REACH * (high - low or max(abs(low), 1.0))
    lows, highs = np.clip([low - reaches, high + reaches], -_LARGEST, _LARGEST).astype("f4")
    return lows, highs


def _tame_end(tail: Array, origin: float) -> float:
    """The last of the rising values before a leap of a thousand spans, which no heavy tail makes."""
    spans = tail[:-1] - origin
    leaps = np.flatnonzero((spans > 0) & (tail[1:] - tail[:-1] > _REACH[-1] * spans))
    return float(tail[leaps[0] if len(leaps) else -1])


def _edges(ordered: SortedValues, offset: float) -> Array:
    """Deciles, rounded so that they read well and give no row's value away."""
    deciles = sorted(set(ordered.quantiles(_DECILES).tolist()))
    inner = set(ordered.quantiles(_DECILES[1:-1]).tolist())
    gaps = [high - low for low, high in pairwise(deciles)]
    edges = {
        rounded(value, min(gaps[max(i - 1, 0) : i + 1]) / 2, offset)
        for i, value in enumerate(deciles[:-1])
        if value in inner
    }
    # A column whose top value fills nine rows in ten is cut just below it.
    return np.array(sorted(edges) or [rounded(deciles[-1] - gaps[-1] / 100, gaps[-1] / 100, offset)], "f4")


def _bins(edges: Array, by_value: bool, offset: float) -> tuple[str, ...]:
    texts = [spelt_number(edge, offset) for edge in edges.tolist()]
    if by_value:
        return (*texts, OTHER)
    return (f"≤ {texts[0]}", *(f"{low} to {high}" for low, high in pairwise(texts)), f"> {texts[-1]}")
