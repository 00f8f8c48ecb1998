"""Comparing labels within each of a category's many levels.

A few rows a level leave much of its effect unlearnt, by m and by e alike. If the window favours the levels
with high labels, the two errors go together and pass for concept shift. Once t − e sums to zero in every
level, as in Mantel and Haenszel's test, no level's effect can enter the sum, learnt or not.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.learners.families import sigmoid
from shiftmon.shift.learners.level_effects import LevelEffects
from shiftmon.shift.score_test import TwoSamples, means_differ

NEWTON_STEPS = 8


class Strata(NamedTuple):
    """The rows of both sides, by the levels of one category."""

    stratum: Array
    """A number from 1 for each level that both sides have, and 0 for all the others."""
    comparable: Array
    window_fold: Array
    """The fold of a baseline row of the same level. A baseline row's effect is learnt without that row, so a
    window row's must lack one too."""


def levels_recur(baseline: Array, window: Array) -> bool:
    """Whether the window draws on the baseline's levels, as with shops and unlike with sessions.

    By Good and Turing (1953), a new row's level is known as often as a baseline row shares its own. Levels
    recur if the window reaches half of that.
    """
    levels, counts = np.unique(baseline[~np.isnan(baseline)], return_counts=True)
    expected = counts[counts > 1].sum() / max(counts.sum(), 1)
    return bool(np.isin(window, levels).sum() > expected / 2 * np.count_nonzero(~np.isnan(window)))


def strata(
    effects: LevelEffects, x: Sequence[Array], folds: Sequence[Array], copied: Array, sides: TwoSamples
) -> Strata:
    """`x` and `folds` are each side's. `copied` are the window's rows that already have their twin's fold."""
    level = np.unique(np.concatenate([side[effects.feature] for side in x]), return_inverse=True)[1]
    counts = [np.bincount(level, (sides.weight > 0) * side).astype(int) for side in (1 - sides.t, sides.t)]
    shared = ((counts[0] > 0) & (counts[1] > 0))[level]
    added = np.hstack([effects.predict(*side) for side in zip(x, folds, strict=True)])
    # Levels that only one side has are alike if nothing is known of them, and the mix has not moved.
    comparable = shared | (~added.any(axis=0) & (not _mix_follows(added, sides)))

    used = np.flatnonzero(sides.weight[: sides.split])
    by_level, own = used[np.argsort(level[used], kind="stable")], level[sides.split :]
    peer = (np.cumsum(counts[0]) - counts[0])[own] + np.arange(len(own)) % np.maximum(counts[0][own], 1)
    matched = folds[0][by_level[peer.clip(max=len(used) - 1)]]
    return Strata(
        (level + 1) * shared, comparable, np.where(shared[sides.split :] & ~copied, matched, folds[1])
    )


def _mix_follows(effects: Array, sides: TwoSamples) -> bool:
    """Whether the sides differ in their levels' effects on the label (channels × rows), at the 5% level."""
    flat = np.full(len(sides.weight), sides.t @ sides.weight / sides.weight.sum(), np.float32)
    return bool(means_differ(effects, flat, sides).p_values.min() * len(effects) < 0.05)


def balanced(log_odds: Array, columns: Iterable[Strata], sides: TwoSamples) -> Array:
    """e, after a fixed effect for each stratum makes Σ weight · (t − e) zero within it."""
    t, weight = sides.t, sides.weight
    for stratum in [column.stratum for column in columns] * NEWTON_STEPS:
        e = sigmoid(log_odds)
        step = np.bincount(stratum, weight * (t - e)) / (np.bincount(stratum, weight * e * (1 - e)) + 1e-9)
        log_odds = log_odds + step.clip(-1.5, 1.5).astype(np.float32)[stratum]
    return sigmoid(log_odds)
