"""Where a concept shift lies: each feature's part of it, and the regions where it is strongest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.baseline_fit import LabelFit, filled_labels
from shiftmon.shift.comparison import Comparison
from shiftmon.shift.concept_test import ConceptTest
from shiftmon.shift.effect_size import EffectSize
from shiftmon.shift.findings import Box, Condition
from shiftmon.shift.learners.term_screen import box_sums
from shiftmon.shift.learners.terms import by_column
from shiftmon.shift.sample import thin

MOST_REGIONS = 3
REGION_SEARCH_ROWS = 15_000
SECOND_CONDITION_COSTS = 8.0
"""χ² that a second condition must add."""
_OPPOSITE = {">": "<=", "==": "!=", "missing": "present"}


class WindowResiduals(NamedTuple):
    """The window's measured rows, and how their labels depart from the baseline's conditional."""

    x: Array
    weight: Array
    residual: Array
    variance: Array
    expected: Array
    observed: Array
    outcome: int | None


def concept_drivers(
    comparison: Comparison, label_fit: LabelFit, test: ConceptTest, size: EffectSize
) -> Array:
    """Nats for each feature, then for the constant. A move along the prediction is shared by importance."""
    amounts = by_column(size.effect.terms, size.by_term, len(test.z))
    importance = label_fit.importance
    along_link = amounts[test.columns : -1].sum()
    features = np.bincount(comparison.table.owners, amounts[: test.columns], len(importance))
    shares = np.maximum(
        np.append(features + along_link * importance / (importance.sum() or 1), amounts[-1]), 0
    )
    if shares.sum() <= 0:
        shares[-1] = 1
    return size.value * shares / shares.sum()


def concept_regions(
    comparison: Comparison, label_fit: LabelFit, test: ConceptTest, size: EffectSize, drivers: Array
) -> tuple[Box, ...]:
    """Chosen on half of the rows, and measured on the rest."""
    features = [
        int(j) for j in np.argsort(-drivers[:-1], kind="stable")[:4] if drivers[j] > 0.05 * size.value
    ]
    if not features:
        return ()
    effect, window = size.effect, slice(test.sides.split, None)
    by_channel = np.bincount(effect.design.channel, size.by_term)
    channel = label_fit.model.shown_channel(by_channel)
    if channel is None:
        return ()
    baseline = (effect.fit.eta - effect.tau)[:, window]
    residual, curvature = test.response.family.score(test.response.y[window], baseline)
    outcome, observed = label_fit.model.observed(filled_labels(comparison.window), channel)
    expected = comparison.expected[:, outcome or 0]
    rows = WindowResiduals(
        comparison.window.x,
        test.sides.weight[window],
        residual[channel],
        curvature.variance[channel],
        expected,
        observed,
        outcome,
    )
    holdout = comparison.baseline.dependence.halves(comparison.window)
    return tuple(_strongest_regions(rows, features, comparison.baseline.levels, holdout))


def _strongest_regions(
    rows: WindowResiduals, features: Sequence[int], levels: Array, holdout: Array
) -> list[Box]:
    cuts = [cut for j in features for cut in _cuts(j, rows.x[j], levels[j] > 0)]
    if not cuts:
        return []
    conditions = [*cuts, *(Condition(c.feature, _OPPOSITE[c.relation], c.value) for c in cuts)]  # type: ignore[arg-type]
    search = np.flatnonzero(~holdout & (rows.weight > 0))[:REGION_SEARCH_ROWS]
    steps = np.array([_holds(cut, rows.x[cut.feature, search]) for cut in cuts], np.float32)
    free = np.ones(len(rows.weight), bool)
    boxes: list[Box] = []
    for _ in range(MOST_REGIONS):
        weight = (rows.weight * free)[search]
        sums = box_sums(steps, weight * rows.residual[search])
        spread = box_sums(steps, weight * rows.variance[search])
        chi2 = sums**2 / (spread + 0.01 * (weight @ rows.variance[search]) + 1)
        chi2 = np.where(np.eye(len(chi2), dtype=bool), chi2, 0.9 * chi2 - SECOND_CONDITION_COSTS)
        i, j = np.unravel_index(chi2.argmax(), chi2.shape)
        chosen = tuple(dict.fromkeys([conditions[i], conditions[j]]))
        inside = np.logical_and.reduce([_holds(c, rows.x[c.feature]) for c in chosen])
        fresh = rows.weight * (inside & holdout & free)
        confirmed = np.sign(sums[i, j]) * (fresh @ rows.residual) > 2.5 * np.sqrt(fresh**2 @ rows.variance)
        if chi2[i, j] < 6 or not confirmed or np.count_nonzero(fresh) < 20:
            break
        weight = rows.weight * (inside & holdout)
        expected, observed = (float(weight @ v / weight.sum()) for v in (rows.expected, rows.observed))
        boxes.append(
            Box(chosen, float(weight.sum() / (rows.weight @ holdout)), expected, observed, rows.outcome)
        )
        free &= ~inside
    return boxes


def _cuts(feature: int, values: Array, categorical: bool) -> Iterator[Condition]:
    few = thin(values, 4000)
    present = np.sort(few[~np.isnan(few)])
    if 0.02 < len(present) / len(few) < 0.98:
        yield Condition(feature, "missing")
    if not len(present):
        return
    if categorical:
        counts = np.bincount(present.astype(int))
        frequent = np.argsort(-counts, kind="stable")[:12]
        yield from (
            Condition(feature, "==", float(code)) for code in frequent if counts[code] > 0.02 * len(few)
        )
        return
    knots = present[(np.linspace(0.05, 0.95, 13) * (len(present) - 1)).astype(int)]
    # Round numbers, to the precision that the feature's spread calls for.
    digits = 1 - int(np.floor(np.log10(float(knots[-1] - knots[0]) or 1.0)))
    for knot in np.unique(np.round(knots.astype(float), digits)):
        if knot < present[-1]:
            yield Condition(feature, ">", float(knot))


def _holds(condition: Condition, values: Array) -> Array:
    value = np.float32(condition.value)
    match condition.relation:
        case ">":
            return values > value
        case "<=":
            return values <= value
        case "==":
            return values == value
        case "!=":
            return values != value
        case "missing":
            return np.isnan(values)
        case "present":
            return ~np.isnan(values)
