"""Features as standardised columns, on which the linear models and the tests work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.sample import thin

LEVELS_PER_FEATURE = 24
RAREST_LEVEL = 0.004
SHORTLIST_COLUMNS = 256
"""The most that are kept of a wide table, so that time and memory do not grow with the square."""
_CHUNK = 16


class MappedColumn(NamedTuple):
    """(f(x) − centre) / scale, clipped to ±limit, and 0 where x is missing."""

    feature: int
    kind: Literal["value", "log", "level", "missing"]
    centre: float
    scale: float
    limit: float = 10.0
    origin: float = 0.0
    """The level's code, or the point from which a log is taken."""
    unit: float = 1.0


@dataclass(frozen=True)
class FeatureMap:
    columns: tuple[MappedColumn, ...]

    @staticmethod
    def fit(x: Array, levels: Array, hashes: Array) -> "FeatureMap":
        """Each number, its log too if it is skewed, each frequent level, and where values are missing."""
        ordered = np.sort(thin(x, 4000), axis=1)
        numbers = [
            c for j in np.flatnonzero((levels == 0) & ~hashes) for c in _number_columns(int(j), ordered[j])
        ]
        # Codes follow the order of the levels' names, which means something for grades and scales.
        codes = [
            c for j in np.flatnonzero(levels > 4) for c in islice(_number_columns(int(j), ordered[j]), 1)
        ]
        return FeatureMap((*numbers, *codes)).widened(x, levels)

    def widened(self, x: Array, levels: Array) -> "FeatureMap":
        """With flags for the levels and the gaps that are frequent in `x` and have no column yet."""
        known = {(c.feature, c.kind, c.origin) for c in self.columns}
        flags = (c for c in _flags(thin(x, 4000), levels) if (c.feature, c.kind, c.origin) not in known)
        return FeatureMap((*self.columns, *flags))

    def only(self, kept: Array) -> "FeatureMap":
        return FeatureMap(tuple(self.columns[i] for i in kept))

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def features(self) -> Array:
        return np.array([column.feature for column in self.columns], dtype=int)

    @property
    def flags(self) -> int:
        return sum(column.kind in ("level", "missing") for column in self.columns)

    def encode(self, *sides: Array, spare: int = 0) -> Array:
        """Columns × the rows of all sides in turn, with `spare` more columns of zeros for the caller."""
        z = np.zeros((len(self) + spare, sum(x.shape[1] for x in sides)), np.float32)
        start = 0
        with np.errstate(over="ignore"):
            for x in sides:
                for column, out in zip(self.columns, z[:, start : start + x.shape[1]], strict=False):
                    _encode(column, x[column.feature], out)
                start += x.shape[1]
        return z


def shortlist(
    feature_map: FeatureMap, sides: Sequence[Array], scores: Array, kept: Sequence[int] = ()
) -> Array:
    """Positions of the `kept` columns, and of those whose value or size goes with a row of `scores`."""
    if len(feature_map) <= SHORTLIST_COLUMNS:
        return np.arange(len(feature_map))
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores = (scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12)).astype(np.float32)
    strength = np.empty((len(feature_map), len(scores)))
    for start in range(0, len(feature_map), _CHUNK):
        chunk = np.arange(start, min(start + _CHUNK, len(feature_map)))
        z = feature_map.only(chunk).encode(*sides)
        plain = (z @ scores.T) ** 2
        strength[chunk] = np.maximum(plain, (np.abs(z, out=z) @ scores.T) ** 2 / 0.36)
    # By rank, so that many strong covariate shifts cannot crowd out the one column where the concept moved.
    rank = np.argsort(np.argsort(-strength, axis=0, kind="stable"), axis=0).min(axis=1)
    rank[list(kept)] = -1
    return np.sort(np.argsort(rank, kind="stable")[:SHORTLIST_COLUMNS])


def _encode(column: MappedColumn, x: Array, out: Array) -> None:
    np.subtract(_raw(column, x), np.float32(column.centre), out=out)
    out *= np.float32(1 / column.scale)
    out.clip(-column.limit, column.limit, out=out)
    if np.isnan(out.min(initial=0)):
        out[np.isnan(out)] = 0


def _raw(column: MappedColumn, x: Array) -> Array:
    match column.kind:
        case "value":
            return x
        case "log":
            return np.log(np.maximum((x - column.origin) / column.unit, 0) + 0.1)
        case "level":
            return x == column.origin
        case "missing":
            return np.isnan(x)


def _number_columns(feature: int, ordered: Array) -> Iterator[MappedColumn]:
    values = ordered[: np.searchsorted(ordered, np.nan)].astype(float)
    if len(values) == 0:
        return
    low, median, high = (float(values[int(q * (len(values) - 1))]) for q in (0.005, 0.5, 0.996))
    core = values.clip(low, high) if low < high else values
    centre = float(core.mean())
    core = core - centre
    scale = float(np.sqrt(core @ core / len(core))) or max(abs(centre) * 1e-3, 1e-6)
    # A light-tailed feature stays linear far out, so that a large move is still measured. A heavy tail is
    # cut short, or a few rows would steer every fit.
    heavy = max(values[-1] - centre, centre - values[0]) > 6 * scale
    yield MappedColumn(feature, "value", centre, max(scale, 1e-30), 4.0 if heavy else 10.0)
    skew = (core * core) @ core / len(core) / scale**3
    if abs(skew) > 1 and np.count_nonzero(np.diff(values)) > 8:
        origin = low if skew > 0 else high
        unit = (median if median != origin else centre) - origin
        if abs(unit) > 1e-30:
            column = MappedColumn(feature, "log", 0.0, 1.0, 6.0, origin, unit)
            logs = _raw(column, values)
            yield column._replace(centre=float(logs.mean()), scale=float(logs.std()) or 1.0)


def _flags(x: Array, levels: Array) -> Iterator[MappedColumn]:
    missing = np.isnan(x)
    gaps = missing.mean(axis=1)
    for j in np.flatnonzero(gaps >= RAREST_LEVEL):
        yield _flag(int(j), "missing", 0, gaps[j])
    for j in np.flatnonzero(levels):
        shares = np.bincount(x[j][~missing[j]].astype(int)) / x.shape[1]
        for code in np.argsort(-shares, kind="stable")[:LEVELS_PER_FEATURE]:
            if shares[code] >= RAREST_LEVEL:
                yield _flag(int(j), "level", code, shares[code])


def _flag(feature: int, kind: Literal["level", "missing"], code: int, share: float) -> MappedColumn:
    scale = max(np.sqrt(share * (1 - share)), 0.25)
    return MappedColumn(feature, kind, float(share), float(scale), origin=float(code))
