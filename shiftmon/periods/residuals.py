"""Statistics of a period's labels against their prediction. Most are blind to the period's own level."""

from typing import NamedTuple

import numpy as np

from shiftmon.periods.spread import Statistic, Statistics
from shiftmon.schema.arrays import Array
from shiftmon.shift.learners.label_models import Response

CELLS = 10
"""A number is cut at the period's deciles. Of a category, this many levels are directions."""
STRETCHES = 7
"""Of a period. Within each, a region is compared with the other rows."""
LEAST_INFORMATION = 2.0
"""Σ h² v under which a direction rests on a handful of rows."""


class LabelledRows(NamedTuple):
    response: Response
    weight: Array
    cells: Array
    """Features × rows, from 0 to CELLS, which holds the missing values and the other levels."""
    ordered: Array
    """For each feature, whether its cells have an order."""
    stretch: Array
    block: Array
    """Numbers from 0. A block holds a few rows that follow each other."""


def residual_statistics(rows: LabelledRows) -> Statistics:
    """Effects are Σ h r / Σ h² v, on the link's scale, for residuals r of variance v and a direction h."""
    family, y, offset, link = rows.response
    residual, curvature = family.score(y, offset)
    # A continuous label's further channels are functions of its first, and `size` stands for them.
    channels = family.channels if family.channels == family.scanned else 1
    r, v, weight = residual[:channels].astype(float), curvature.variance[:channels].astype(float), rows.weight
    total = v @ weight
    h = link[:channels] - ((link[:channels] * v) @ weight / total)[:, None]
    # Rows of unequal weight are worth fewer (Kish 1965).
    inflation = weight @ weight / weight.sum()
    weight = weight / inflation
    main = np.arange(channels)[:3]
    return {
        "level": _effects(r @ weight, v @ weight),
        "slope": _effects((h * r) @ weight, (h * h * v) @ weight),
        "size": _log_ratio((r * r).sum(axis=0), v.sum(axis=0), weight),
        "roughness": _roughness(r, v, weight, rows.block),
        "regions": Statistic(*np.hstack([_regions(r[c] * weight, v[c] * weight, rows) for c in main])),
    }


def cells_of(x: Array, frequent_levels: Array) -> Array:
    """`frequent_levels` is features × CELLS: a category's commonest codes, and NaN for a number."""
    cells = np.full(x.shape, CELLS)
    for out, values, levels in zip(cells, x, frequent_levels, strict=True):
        if np.isnan(levels).all():
            present = np.sort(values[~np.isnan(values)])
            ranks = present.searchsorted(values, "left") + present.searchsorted(values, "right")
            out[:] = np.where(np.isnan(values), CELLS, ranks * CELLS // max(2 * len(present), 1))
        else:
            matches = values == levels[:, None]
            out[:] = np.where(matches.any(axis=0), matches.argmax(axis=0), CELLS)
    return cells


def log_ratio(observed: Array, expected: Array, variance: Array, weight: Array) -> Statistic:
    """log(Σ observed / Σ expected), for rows whose `observed` has this variance. One entry."""
    due = max(float(expected @ weight), 1e-100)
    ratio = max(float(observed @ weight) / due, 1e-3)
    return Statistic(np.array([np.log(ratio)]), np.array([variance @ weight**2 / due**2]))


def _effects(score: Array, information: Array, least: float = 1e-3) -> Statistic:
    information = np.where(information > least, information, np.nan)
    return Statistic(score / information, 1 / information)


def _log_ratio(squares: Array, expected: Array, weight: Array) -> Statistic:
    ratio = max(squares @ weight / max(expected @ weight, 1e-300), 1e-3)
    # Rare labels may show no variance at all, though each row has at least that of a Poisson count.
    floor = expected * np.maximum(1 - 4 * expected, 0)
    return log_ratio(squares, expected, np.maximum((squares / ratio - expected) ** 2, floor), weight)


def _roughness(r: Array, v: Array, weight: Array, block: Array) -> Statistic:
    """The residuals' variance within blocks. Mixed-up labels raise it, and a bad day does not."""
    rows = np.bincount(block)
    within = r - np.array([np.bincount(block, channel) / np.maximum(rows, 1) for channel in r])[:, block]
    freedom = 1 - 1 / rows[block]
    if freedom.sum() < 5 * LEAST_INFORMATION:
        return Statistic(np.array([np.nan]), np.array([np.nan]))
    return _log_ratio((within * within).sum(axis=0), v.sum(axis=0) * freedom, weight)


def _regions(r: Array, v: Array, rows: LabelledRows) -> Array:
    """Effect and variance of each region against the other rows: in the whole period, then within stretches.

    A region is one side of a decile, a level, or the missing values. Within stretches it is the
    Mantel-Haenszel score Σ (R_region − R V_region / V), with information Σ V_region (1 − V_region / V).
    """
    shape = (rows.stretch.max() + 1, len(rows.cells), CELLS + 1)
    place = np.ravel_multi_index((rows.stretch, np.arange(shape[1])[:, None], rows.cells), shape).ravel()
    sums = np.array([np.bincount(place, np.tile(part, shape[1]), np.prod(shape)) for part in (r, v)])
    sums = sums.reshape(2, *shape)
    whole = sums.sum(axis=-1, keepdims=True)
    sums[..., rows.ordered, :CELLS] = sums[..., rows.ordered, :CELLS].cumsum(axis=-1)
    found = []
    for inside, all_rows in ((sums.sum(1, keepdims=True), whole.sum(1, keepdims=True)), (sums, whole)):
        share = inside[1] / np.maximum(all_rows[1], 1e-300)
        score, information = inside[0] - all_rows[0] * share, inside[1] * (1 - share)
        found.append(_effects(score.sum(axis=0).ravel(), information.sum(axis=0).ravel(), LEAST_INFORMATION))
    return np.hstack(found)
