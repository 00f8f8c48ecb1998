"""The per-column view: both distributions, the usual distances, and tests with few false discoveries."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtrc, kolmogorov, rel_entr

from shiftmon.columns.features import Column
from shiftmon.columns.label import Label
from shiftmon.columns.stats import OTHER, ColumnStats
from shiftmon.figures import ColumnShift
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE

Role = Literal["feature", "score", "label"]

LEAST_PSI = 0.01
"""A mean that moves by a tenth of a standard deviation. Less is too small to call shifted."""
MOST_BINS = 12
_EMPTY_BIN = 1e-4


class ColumnSummary(NamedTuple):
    column: Column | Label
    role: Role
    window: ColumnStats


def column_shifts(
    summaries: Sequence[ColumnSummary], rows: tuple[float, float], design_effects: Array, alpha: float
) -> tuple[ColumnShift, ...]:
    """Largest PSI first. `rows` are each side's, and `design_effects` is sides × summaries.

    Over the bins and the missing values, with shares q in the baseline and p in the window:
    PSI = Σ (p − q) log(p / q), and the Jensen-Shannon distance is √(½ KL(p ‖ m) + ½ KL(q ‖ m)), in bits, with
    m = (p + q) / 2.
    """
    from scipy.stats import false_discovery_control  # here, as scipy.stats is slow to import

    q, q_rows = _shares([summary.column.baseline for summary in summaries], summaries, rows[0])
    p, p_rows = _shares([summary.window for summary in summaries], summaries, rows[1])
    floored_p, floored_q, middle = np.maximum(p, _EMPTY_BIN), np.maximum(q, _EMPTY_BIN), (p + q) / 2
    psi = ((floored_p - floored_q) * np.log(floored_p / floored_q)).sum(axis=1)
    divergence = (rel_entr(p, middle) + rel_entr(q, middle)).sum(axis=1) / (2 * np.log(2))
    distance = np.sqrt(divergence.clip(0, 1))
    measured = np.minimum(q_rows, p_rows) >= FEWEST_TO_SUMMARISE
    least = 10 / np.maximum(np.minimum(q_rows, p_rows), 1)[:, None]
    q_rows, p_rows = np.maximum(np.array([q_rows, p_rows]) / design_effects, 1.0)
    ks = np.array([summary.window.ks or 0.0 for summary in summaries])
    q_values = np.ones(len(summaries))
    q_values[measured] = false_discovery_control(_p_values(q, p, q_rows, p_rows, ks, least)[measured])
    shifts = [
        _column_shift(summary, *(figures if known else (None, None, None)), alpha)  # type: ignore[call-arg]
        for summary, known, *figures in zip(
            summaries, measured, psi.tolist(), distance.tolist(), q_values.tolist(), strict=True
        )
    ]
    return tuple(sorted(shifts, key=lambda shift: -(shift.psi or 0)))


def _shares(side: list[ColumnStats], summaries: Sequence[ColumnSummary], rows: float) -> tuple[Array, Array]:
    """Columns × cells, with the missing values first, and the rows behind each column."""
    shares = np.zeros((len(side), 1 + max(len(stats.cells) for stats in side)))
    for out, stats, summary in zip(shares, side, summaries, strict=True):
        # Labels that have yet to arrive are no shift.
        out[0] = 0 if summary.role == "label" else stats.missing
        out[1 : 1 + len(stats.cells)] = stats.cells
    totals = shares.sum(axis=1)
    return shares / np.maximum(totals, 1e-300)[:, None], rows * totals


def _p_values(q: Array, p: Array, q_rows: Array, p_rows: Array, ks: Array, least: Array) -> Array:
    """Pearson's χ² test of the cells and the Kolmogorov-Smirnov test, joined by Bonferroni's rule.

    χ² holds only for cells that expect a few rows on the smaller side, so those under `least` count as one.
    """
    share = (p_rows / (q_rows + p_rows))[:, None]
    pooled, change = q + share * (p - q), p - q
    small = pooled < least
    pooled, change = (np.column_stack([a * ~small, (a * small).sum(axis=1)]) for a in (pooled, change))
    rows = q_rows * share[:, 0]
    chi2 = rows * (change**2 / np.maximum(pooled, least)).sum(axis=1)
    by_cells = chdtrc(np.maximum(np.count_nonzero(pooled, axis=1) - 1, 1), chi2)
    present = rows * (1 - np.maximum(p[:, 0], q[:, 0]))
    by_ks = kolmogorov(np.sqrt(present.clip(0)) * ks)
    return np.where(ks > 0, np.minimum(2 * np.minimum(by_cells, by_ks), 1), by_cells)


def _column_shift(
    summary: ColumnSummary, psi: float | None, distance: float | None, q_value: float | None, alpha: float
) -> ColumnShift:
    column, role, window = summary
    bins, before, after = _shown(column.bins, column.baseline.cells.tolist(), window.cells.tolist())
    least = 0.0 if role == "label" and column.kind == "categorical" else LEAST_PSI
    return ColumnShift(
        column=column.name,
        role=role,
        kind="categorical" if column.kind == "categorical" else "numeric",
        bins=bins,
        baseline=before,
        window=after,
        missing_baseline=column.baseline.missing,
        missing_window=window.missing,
        psi=psi,
        jensen_shannon=distance,
        ks=None if psi is None else window.ks,
        q_value=q_value,
        shifted=q_value is not None and psi is not None and q_value <= alpha and psi >= least,
        unseen=window.unseen,
        out_of_range=window.out_of_range,
    )


def _shown(
    bins: Sequence[str], before: list[float], after: list[float]
) -> tuple[tuple[str, ...], tuple[float, ...], tuple[float, ...]]:
    """The bins that hold rows, as shares of the present values. Of many levels, only the largest."""
    kept = [i for i, name in enumerate(bins) if name != OTHER and (before[i] or after[i])]
    if len(kept) > MOST_BINS:
        kept = sorted(sorted(kept, key=lambda i: -max(before[i], after[i]))[:MOST_BINS])
    names, sides = [bins[i] for i in kept], []
    for cells in (before, after):
        total = sum(cells) or 1.0
        shares = [round(cells[i] / total, 6) for i in kept]
        sides.append([*shares, round(max(sum(cells) - sum(cells[i] for i in kept), 0) / total, 6)])
    if sides[0][-1] or sides[1][-1]:
        names.append(OTHER)
    return tuple(names), tuple(sides[0][: len(names)]), tuple(sides[1][: len(names)])
