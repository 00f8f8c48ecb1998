"""Find a concept shift too small for any one window, from the evidence of many."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from shiftmon.alerts.signals import CALM, UNKNOWN, WARM, WARM_P_VALUE, Level, Signal, reaches
from shiftmon.figures import ConceptDetail, Evidence
from shiftmon.records import WindowRecord

SPANS = (4, 12, 32)
"""Numbers of windows to pool: the short span is quick, and the long one is sensitive."""
HITS, COUNTED = 5, 12
SMALLEST = 0.1
"""Of the size from which one window's shift matters."""
PERSISTENCE = 0.25
"""The older and the newer half of a span must each show this share of its effect."""


@dataclass(frozen=True)
class Pooled:
    """One entry for each direction of the evidence."""

    effect: NDArray[np.float64]
    p_value: NDArray[np.float64]
    nats: NDArray[np.float64]


def pool(evidence: Sequence[Evidence]) -> Pooled:
    """Inverse-variance mean of the windows' effects, with the baseline's error counted once.

    With weights w ∝ 1 / v that sum to 1, b = Σ w·effect has variance Σ w²·v + (Σ w·√u)², where v is a
    window's own variance and u the baseline's, which is taken as perfectly correlated between windows.
    The size is information · (b² − variance) / 2 nats.
    """
    effect, own, shared, information = (
        np.array([getattr(window, part) for window in evidence])
        for part in ("effect", "window_variance", "baseline_variance", "information")
    )
    measured = (information > 0) & (own > 0)
    effect, own, shared = (np.where(measured, part, 0.0) for part in (effect, own, shared))
    precision = _ratio(np.ones_like(own), own)
    weight = _ratio(precision, precision.sum(axis=0))
    mean = (weight * effect).sum(axis=0)
    variance = (weight**2 * own).sum(axis=0) + (weight * np.sqrt(shared)).sum(axis=0) ** 2
    # The variances may all come from the same few blocks of the baseline, so their freedoms do not add up.
    freedom = min(window.degrees_of_freedom for window in evidence)
    p_value = 2 * stdtr(freedom, -_ratio(np.abs(mean), np.sqrt(variance)))
    return Pooled(mean, p_value, (weight * information).sum(axis=0) * (mean**2 - variance) / 2)


def concept_drift(recent: Sequence[WindowRecord], alpha: float) -> Signal:
    """Judge the last of `recent`, a run of one segment's windows that holds no spike."""
    if _final_detail(recent[-1]) is None:
        return UNKNOWN
    final = [(record, detail) for record in recent if (detail := _final_detail(record))]
    if len(final) < SPANS[0]:
        return UNKNOWN
    found = _by_pooling(final, alpha / 2), _by_counting(final[-COUNTED:], alpha / 2)
    return min(found, key=lambda signal: get_args(Level).index(signal.level))


def _by_pooling(windows: Sequence[tuple[WindowRecord, ConceptDetail]], alpha: float) -> Signal:
    """The more sensitive test, for a shift along one of the baseline's directions."""
    newest, detail = windows[-1]
    # Only one baseline's windows share their directions.
    usable = [
        (r.result.concept, d.evidence) for r, d in windows if d.evidence and r.baseline == newest.baseline
    ]
    # A baseline that a later release fits again keeps its id, but may have other directions.
    usable = [each for each in usable if len(each[1].effect) == len(usable[-1][1].effect)]
    if len(usable) < SPANS[0]:
        return CALM
    signal = CALM
    for span in sorted({min(span, len(usable)) for span in SPANS}):
        p_value, nats = _lasting_shift([evidence for _, evidence in usable[-span:]])
        # One direction may catch only a part of the shift.
        nats = np.maximum(nats, median(shift.value or 0.0 for shift, _ in usable[-span:]))
        # The mean of several periods wobbles less than one does.
        smallest = max(SMALLEST * detail.matters_from, (detail.wobble or 0.0) / span)
        if np.any(hot := (p_value <= alpha / len(SPANS)) & (nats >= smallest)):
            return _drifting(nats[hot].max(), f"the last {span} windows together")
        if np.any((p_value <= WARM_P_VALUE / len(SPANS)) & (nats >= smallest / 2)):
            signal = WARM
    return signal


def _by_counting(windows: Sequence[tuple[WindowRecord, ConceptDetail]], alpha: float) -> Signal:
    """The test for a shift of any shape, against any kind of baseline: HITS windows that nearly reach alpha.

    A new incident uses up HITS − 1 hits that no earlier one had. So with hits at (HITS − 1) · alpha, false
    incidents come at no more than alpha a window, however much of their error the windows share.
    """
    hits = [
        record.result.concept.value or 0.0
        for record, detail in windows
        if reaches(
            record.result.concept, (HITS - 1) * alpha, max(SMALLEST * detail.matters_from, detail.wobble or 0)
        )
    ]
    if len(hits) >= HITS:
        return _drifting(median(hits), f"{len(hits)} of the last {len(windows)} windows")
    return WARM if len(hits) > 1 else CALM


def _drifting(nats: float, where: str) -> Signal:
    return Signal("hot", f"A concept shift of about {nats:.2g} nats shows in {where}.")


def _lasting_shift(evidence: Sequence[Evidence]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Bonferroni p-value and nats for each direction. A blip, or a shift that has ended, gets p = 1."""
    whole, middle = pool(evidence), len(evidence) // 2
    halves = np.array([pool(evidence[:middle]).effect, pool(evidence[middle:]).effect])
    lasting = (halves * whole.effect >= PERSISTENCE * whole.effect**2).all(axis=0)
    return np.where(lasting, whole.p_value * len(whole.p_value), 1.0), whole.nats


def _final_detail(record: WindowRecord) -> ConceptDetail | None:
    result = record.result
    return result.concept_detail if result.concept.status == "ok" and not result.provisional else None


def _ratio(top: NDArray[np.float64], bottom: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
