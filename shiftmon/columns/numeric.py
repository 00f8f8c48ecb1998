"""A numeric column: its encoding, and the baseline's distribution to hold each window against."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from shiftmon.columns.ordered import Ordered, runs
from shiftmon.columns.tally import FEWEST_TO_NAME, OTHER, Side, Tally, Vector, Vector32
from shiftmon.columns.values import Levels, holds, numbers, numbers_in
from shiftmon.formatting import number, rounded
from shiftmon.schema.times import parse_times
from shiftmon.shift.findings import Condition
from shiftmon.shift.sample import Array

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
    lows: Vector32
    highs: Vector32
    known: Vector32
    """The baseline's values, if it has few."""
    edges: Vector32
    """Where bins end, or with `by_value` the one value in each."""
    by_value: bool
    grid: Vector32
    below: Vector
    upto: Vector
    """The baseline's distribution function just before and at each point of `grid`."""
    bins: tuple[str, ...]
    baseline: Tally
    kind: Literal["numeric"] = "numeric"

    @property
    def levels(self) -> int:
        return 0

    @property
    def constant(self) -> bool:
        return len(self.known) == 1 and not self.baseline.missing

    @property
    def range(self) -> tuple[float, float]:
        """In the user's units, and wider by float32's rounding, so that every baseline value is inside."""
        low, high = np.nextafter(self.lows[0], -np.inf), np.nextafter(self.highs[0], np.inf)
        return float(low) + self.offset, float(high) + self.offset

    @staticmethod
    def fit(name: str, raw: Array, source: Source, side: Side) -> tuple["NumberColumn", Ordered]:
        ordered = Ordered(raw, 0.0, side.weights)
        if offset := _offset(ordered, raw):
            ordered = Ordered(raw, offset, side.weights)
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
            baseline=Tally(np.zeros(0), 0.0),
        )
        return replace(column, baseline=column._tally(ordered, side)), ordered

    def read(self, values: pd.Series, side: Side) -> tuple[Array, Tally]:
        """A window's column as float32, and its tally."""
        raw, as_text = self._numbers(values, side)
        return self.encode(raw, side, retyped=as_text and self.source == "numbers")

    def encode(self, raw: Array, side: Side, retyped: bool = False) -> tuple[Array, Tally]:
        ordered = Ordered(raw, self.offset, side.weights)
        values = ordered.values
        varied = not self.by_value and not len(self.known) and np.max(self.upto - self.below) < 0.05
        tally = replace(
            self._tally(ordered, side),
            ks=self._ks(ordered),
            fresh=self._fresh(ordered),
            stuck=bool(varied and len(values) >= 50 and values[0] == values[-1]),
            retyped=retyped,
        )
        return self.clipped(ordered), tally

    def clipped(self, ordered: Ordered) -> Array:
        """Far values stop at their fence. Extreme ones measure nothing, and count as the range's end."""
        values, row, lows, highs = ordered.values, ordered.row, self.lows, self.highs
        if not len(values) or (lows[1] <= values[0] and values[-1] <= highs[1]):
            return row
        return np.select([row < lows[2], row > highs[2]], [lows[0], highs[0]], row.clip(lows[1], highs[1]))

    def usable(self, raw: Array) -> Array:
        """A label or a score in full precision. An extreme value is a fault, and counts as missing."""
        values = raw.astype(float)
        low, high = float(self.lows[2]) + self.offset, float(self.highs[2]) + self.offset
        extreme = np.isinf(values) if self.source == "nothing" else (values < low) | (values > high)
        values[extreme] = np.nan
        return values

    def describe(self, condition: Condition) -> str:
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
        return number(value, self.offset)

    def _numbers(self, values: pd.Series, side: Side) -> tuple[Array, bool]:
        if self.source == "dates":
            return days(values, self.name), False
        if self.source == "nothing":
            levels = None if holds(values) == "numbers" else Levels(values)
            raw = (
                numbers(values)
                if levels is None
                else levels.spread([0 if k else np.nan for k in levels.keys])
            )
            return np.where(np.isnan(raw), np.nan, 0.0), False
        return numbers_in(values, f"The {side.name}'s column {self.name!r}", "Mend the data at its source.")

    def _tally(self, ordered: Ordered, side: Side) -> Tally:
        upto = ordered.shares(self.edges, "right")
        if self.by_value:
            shares = upto - ordered.shares(self.edges, "left")
            cells = np.append(shares, max(round(ordered.present - shares.sum(), 12), 0))
        else:
            bounds = np.concatenate([[0], upto, [ordered.present]])
            cells = bounds[1:] - bounds[:-1]
        out_of_range, far, extreme = ordered.outside(self.lows, self.highs).tolist()
        missing = 1 - ordered.present
        if exact := side.exact(self.name):
            missing = exact.missing / side.rows
            extreme = max(extreme, (exact.infinite or 0) / side.rows)
            out_of_range = out_of_range if exact.out_of_range is None else exact.out_of_range / side.rows
        if self.source == "nothing":
            return Tally(cells, missing)
        return Tally(cells, missing, out_of_range=out_of_range, far=max(far - extreme, 0), extreme=extreme)

    def _ks(self, ordered: Ordered) -> float | None:
        """sup |F_window − F_baseline| (Kolmogorov-Smirnov), taken on `grid`, so within 0.004."""
        if not ordered.present or not len(self.grid):
            return None
        before = np.abs(ordered.shares(self.grid, "left") / ordered.present - self.below)
        at = np.abs(ordered.shares(self.grid, "right") / ordered.present - self.upto)
        return float(max(before.max(), at.max()))

    def _fresh(self, ordered: Ordered) -> float:
        if len(self.known) <= MOST_VALUE_BINS:
            return 0.0
        below, upto = ordered.shares(self.known, "left"), ordered.shares(self.known, "right")
        return float((below[1:] - upto[:-1]).sum())


def days(values: pd.Series, name: str) -> Array:
    """Dates as days since 1970."""
    instants = parse_times(values, column=name).dt.tz_localize(None).to_numpy()
    return (instants - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _offset(ordered: Ordered, raw: Array) -> float:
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


def _edges(ordered: Ordered, offset: float) -> Array:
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
    texts = [number(edge, offset) for edge in edges.tolist()]
    if by_value:
        return (*texts, OTHER)
    return (f"≤ {texts[0]}", *(f"{low} to {high}" for low, high in pairwise(texts)), f"> {texts[-1]}")
