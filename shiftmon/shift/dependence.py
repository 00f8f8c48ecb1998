"""Which rows move together: repeats, groups and stretches of time. Folds and variances go by these."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from shiftmon.schema.arrays import Array
from shiftmon.shift.design_effect import design_effect, typical_design_effect
from shiftmon.shift.learners.crossfit import FOLDS
from shiftmon.shift.sample import Sample, thin

_HOUR, _DAY = 3600, 86400
LENGTHS = (1, 60, 600, _HOUR, 6 * _HOUR, *(days * _DAY for days in (1, 3, 7, 14, 30, 91)))
ENOUGH_BLOCKS = 16
FEWEST_BLOCKS = 4


class TimeScale(NamedTuple):
    """Seconds beyond which rows are about independent (0 if they always are), and what dependence costs."""

    length: int = 0
    design_effect: float = 1.0


_INDEPENDENT = TimeScale()


def time_scale(time: Array | None, series: Array) -> TimeScale:
    """The shortest block of time that holds most of the dependence in `series` (columns × rows).

    The design effect rises with the length until the blocks are longer than the dependence.
    """
    if time is None or not len(series):
        return _INDEPENDENT
    order = np.argsort(time, kind="stable")
    stamps, values = time[order], series[:, order]
    values -= values.mean(axis=1, keepdims=True)
    squares = np.einsum("ij,ij->i", values, values)
    found: list[TimeScale] = []
    starts, finer = np.arange(len(time)), 0.0
    for length in LENGTHS:
        ends = np.flatnonzero(np.diff(stamps // length)) + 1
        if len(ends) + 1 == len(starts) or len(ends) > len(time) / 1.5:
            continue
        starts = np.concatenate([[0], ends])
        sizes = np.diff(starts, append=len(time)) / len(time)
        blocks = 1 / float(sizes @ sizes)
        if blocks < FEWEST_BLOCKS - 0.5:
            break
        effects = design_effect(np.add.reduceat(values, starts, axis=1), squares) / (1 - 1 / blocks)
        significant = effects.max() > chdtri(blocks - 1, 0.004 / len(series)) / (blocks - 1)
        effect = max(float(effects.mean()), 1.0)
        # Few blocks give a poor variance, so they are used only if the shorter ones were mere pieces of them.
        pieces = not found or effect - 1 > 0.75 * (found[-1].design_effect - 1) * finer / blocks
        if significant and (blocks >= ENOUGH_BLOCKS or pieces):
            found.append(TimeScale(length, effect))
            finer = blocks
    most = max((scale.design_effect for scale in found), default=1.0)
    return next((scale for scale in found if scale.design_effect >= 0.8 * most), _INDEPENDENT)


def rows_identify_themselves(sample: Sample) -> bool:
    """Whether the features are so varied that two equal rows must be one row, repeated."""
    ordered = np.sort(thin(sample.x[:64], 1000), axis=1)
    changes = np.hstack([np.ones((len(ordered), 1), bool), ordered[:, 1:] > ordered[:, :-1]])
    position = np.arange(ordered.shape[1])
    earlier_equals = position - np.maximum.accumulate(position * changes, axis=1)
    match_chance = earlier_equals.sum(axis=1) / position.sum()
    if len(sample) * match_chance.prod() > 0.02:
        return False
    # Correlated features match more often than that. But a repeat matches in all features at once, so the
    # more varied half of them should already tell apart all the rows that differ.
    varied = np.argsort(match_chance, kind="stable")[: -(-len(ordered) // 2)][:12]
    rows = slice(10_000)
    partial = np.zeros(len(sample.key[rows]), np.uint64)
    for values in sample.x[varied, rows]:
        partial = partial * np.uint64(0x9E3779B97F4A7C15) + np.nan_to_num(values, nan=-1e30).view(np.uint32)
    return bool(_runs(np.sort(partial))[-1] >= 0.98 * _runs(sample.key[rows])[-1])


@dataclass(frozen=True)
class Dependence:
    """What the baseline showed about its rows."""

    seed: int
    identifying: bool = False
    features: TimeScale = _INDEPENDENT
    by_time: bool = False
    """Whether folds go by time, as opposed to by group or by row."""
    residuals: TimeScale = _INDEPENDENT

    @staticmethod
    def fit(sample: Sample, z: Array, seed: int) -> "Dependence":
        features = time_scale(sample.time, z[:64])
        by_time = features.length > 0
        if by_time and sample.group is not None:
            groups = np.unique(sample.group, return_inverse=True)[1]
            by_time = features.design_effect > typical_design_effect(z, groups)
        return Dependence(seed, rows_identify_themselves(sample), features, bool(by_time))

    def units(self, sample: Sample) -> Array:
        """An id for each row, shared by the rows of one group and by the repeats of one row."""
        if sample.group is not None:
            return sample.group
        position = np.arange(len(sample), dtype=np.uint64)
        if self.identifying:
            run = _runs(sample.key)
            # A very common row is a default value that many share, and no repeat.
            common = np.bincount(run)[run] > max(25, len(sample) / 100)
            return sample.key + position * common
        labels = np.zeros(len(sample)) if sample.y is None else np.nan_to_num(sample.y, nan=-1)
        counts = np.bincount(_runs(sample.key, labels))
        copies = int(np.gcd.reduce(counts)) if len(counts) >= 8 else 1
        return sample.key + position // np.uint64(copies)

    def folds(self, sample: Sample) -> Array:
        if self.by_time and sample.time is not None:
            # A sample with few blocks is cut finer, down to its rows.
            for length in (n for n in reversed(LENGTHS) if n <= self.features.length):
                rank = np.unique(sample.time // length, return_inverse=True)[1]
                if (fold := _balanced(_mixed(sample.time // length, self.seed), rank)) is not None:
                    return fold
        units = self.units(sample)
        fold = _balanced(_mixed(units, self.seed), None)
        return np.arange(len(sample)) % FOLDS if fold is None else fold

    def window_folds(self, window: Sample, baseline: Sample, baseline_folds: Array) -> tuple[Array, Array]:
        """Folds in which a copy of a baseline row joins its twin, and which rows are such copies."""
        fold = self.folds(window)
        if not self.identifying:
            return fold, np.zeros(len(window), bool)
        twin = np.searchsorted(baseline.key, window.key).clip(max=len(baseline) - 1)
        copied = baseline.key[twin] == window.key
        common = np.searchsorted(baseline.key, window.key[copied], "right") - twin[copied]
        copied[copied] = common <= max(25, len(baseline) / 100)
        return np.where(copied, baseline_folds[twin], fold), copied

    def halves(self, sample: Sample) -> Array:
        """Half of the rows, with every group and every set of repeats on one side."""
        return _hashed(self.units(sample), self.seed + 1) % np.uint64(2) == 0

    def repeated(self, sample: Sample) -> float:
        """The share of rows that repeat another."""
        ungrouped = Sample(sample.x, sample.key, sample.y)
        return 1 - (_runs(self.units(ungrouped))[-1] + 1) / len(sample)

    def short_term(self, baseline: Sample, window: Sample) -> TimeScale:
        """The features' dependence, if it is noise at the window's scale.

        A trend or a season outlasts the window. A later window then really is another population, as much
        for a model as for its owner, and that must read as covariate shift.
        """
        if baseline.time is None or window.time is None:
            return self.features
        apart = window.time.min() >= baseline.time.max() or window.time.max() <= baseline.time.min()
        outlasts = self.features.length > 1.25 * period(window.time, baseline.time)
        return _INDEPENDENT if apart and outlasts else self.features

    def unit_blocks(self, *sides: Sample) -> Array | None:
        """The group or the set of repeats of every row of the sides, where there are any."""
        units = [self.units(side) for side in sides]
        if any(side.group is not None for side in sides) or any(
            (u[1:] == u[:-1]).mean() > 0.01 for u in units
        ):
            return _numbered(units)
        return None


def time_blocks(baseline: Sample, window: Sample, scale: TimeScale) -> Array | None:
    """The stretch of time of every row of both sides, where rows depend on each other through time."""
    if not scale.length or baseline.time is None or window.time is None:
        return None
    length = min(scale.length, period(window.time, baseline.time))
    # A window of one block sets the phase, so that it is compared with periods cut as it is.
    phase = window.time.min() if length < scale.length or np.ptp(window.time) < length else 0
    return _numbered([(t - phase) // length for t in (baseline.time, window.time)])


def period(window_time: Array, baseline_time: Array) -> int:
    """The length of time that a window covers, in seconds."""
    span = int(window_time.max() - window_time.min())
    if span == 0:
        gaps = np.diff(np.unique(baseline_time))
        return int(gaps.min()) if len(gaps) else 1
    return next((length for length in LENGTHS if span < length <= 1.25 * span), span + 1)


def _runs(*columns: Array) -> Array:
    changes = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.concatenate([[0], np.cumsum(changes)])


def _numbered(sides: list[Array]) -> Array:
    """Blocks numbered from 0, with none shared between sides."""
    numbers = [np.unique(ids, return_inverse=True)[1] for ids in sides]
    firsts = np.cumsum([0, *(side.max() + 1 for side in numbers[:-1])])
    return np.concatenate([side + first for side, first in zip(numbers, firsts, strict=True)])


def _mixed(ids: Array, seed: int) -> Array:
    """A fold for each id that is the same on either side."""
    return (_hashed(ids, seed) % np.uint64(FOLDS)).astype(np.intp)


def _hashed(ids: Array, seed: int) -> Array:
    """The SplitMix64 finaliser."""
    h = ids.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    h = (h ^ (h >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    h = (h ^ (h >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return h >> np.uint64(33)


def _balanced(fold: Array, rank: Array | None) -> Array | None:
    """`fold`, or failing that the blocks dealt in turn, if every fold gets a fair share of the rows."""
    if rank is not None and rank.max() + 1 < 2 * FOLDS:
        return None
    for candidate in (fold,) if rank is None else (fold, rank % FOLDS):
        if np.bincount(candidate, minlength=FOLDS).min() >= 0.5 * len(fold) / FOLDS:
            return candidate
    return None
