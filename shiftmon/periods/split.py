"""Cut the baseline into periods that are like a window."""

import numpy as np

from shiftmon.periods.spread import FEWEST_MEASURED
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_ROWS, FEWEST_TO_SUMMARISE
from shiftmon.shift.dependence import LENGTHS, period
from shiftmon.shift.sample import Sample

FEWEST_PERIODS = 8
"""A spread from fewer is uncertain by more than a quarter."""
MOST_PERIODS = 120
DEALT_PERIODS = 12
"""Of a baseline without times. They only check the variances of independent rows."""


def window_length(window: Sample, baseline: Sample) -> int:
    """In seconds, rounded so that windows of one schedule share their periods. 0 where there are no times."""
    if window.time is None or baseline.time is None or not len(window):
        return 0
    length = period(window.time, baseline.time)
    nearest = min(LENGTHS, key=lambda round_length: abs(np.log(round_length / length)))
    return nearest if 0.8 < nearest / length < 1.25 else round(2 ** (round(4 * np.log2(length)) / 4))


def cut(baseline: Sample, length: int, seed: int) -> tuple[list[Array], int]:
    """The rows of each period, oldest first, and the periods' length.

    They are shorter than `length` where the baseline holds too few, or too few with labels, and longer where
    they would be nearly empty. Rows that cannot be cut by time are dealt at random, with groups kept whole:
    the length is then 0.
    """
    if baseline.time is not None and length:
        since = baseline.time - baseline.time.min()
        step = int(np.diff(np.unique(since)).min(initial=length))
        span = int(since.max()) + step
        length = min(length, span // FEWEST_PERIODS)
        if baseline.y is not None and baseline.labelled.sum() >= FEWEST_ROWS:
            length = min(length, (int(np.ptp(since[baseline.labelled])) + step) // FEWEST_MEASURED)
        length = max(length, span * 2 * FEWEST_TO_SUMMARISE // len(since), 1)
        # Half a step keeps dates in their period, though days and months differ in length.
        periods = _well_filled((since + step // 2) // length, FEWEST_TO_SUMMARISE)
        if len(periods) >= FEWEST_MEASURED:
            chosen = np.random.default_rng(seed).permutation(len(periods))[:MOST_PERIODS]
            return [periods[number] for number in np.sort(chosen)], length
    unit = np.arange(len(baseline)) if baseline.group is None else baseline.group
    rank = np.unique(unit, return_inverse=True)[1]
    count = np.clip(len(baseline) // FEWEST_TO_SUMMARISE, FEWEST_MEASURED, DEALT_PERIODS)
    return _well_filled(rank * count // (rank.max() + 1), FEWEST_TO_SUMMARISE // 2), 0


def _well_filled(number: Array, fewest: int) -> list[Array]:
    order = np.argsort(number, kind="stable")
    periods = np.split(order, np.flatnonzero(np.diff(number[order])) + 1)
    return [rows for rows in periods if len(rows) >= fewest]
