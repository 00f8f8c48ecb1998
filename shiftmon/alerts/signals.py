"""What one window says about one alert."""

from dataclasses import dataclass
from typing import Literal

from shiftmon.figures import Estimate
from shiftmon.records import WindowRecord

Level = Literal["hot", "warm", "calm", "unknown"]
"""The gravest first."""

WARM_P_VALUE = 0.1
SETTLED_COVERAGE = 0.9
"""With fewer labels than this, those still to come could hide a shift."""
BLIND = 3
"""A window whose interval reaches this many times an incident's size says nothing about its end."""
ESS_RECOVERY = 1.5


@dataclass(frozen=True)
class Signal:
    """`hot` opens an incident, `warm` keeps one open, `calm` counts towards closing it, `unknown` is skipped.

    The gap between hot and calm is what stops an incident from flapping.
    """

    level: Level
    summary: str = ""
    size: Estimate | None = None


UNKNOWN, WARM, CALM = Signal("unknown"), Signal("warm"), Signal("calm")


def concept_spike(record: WindowRecord, alpha: float) -> Signal:
    """Hot if the concept shift is significant at `alpha`, matters, and lies beyond the baseline's wobble."""
    result, detail = record.result, record.result.concept_detail
    if result.concept.status != "ok" or detail is None:
        return UNKNOWN
    wobble = detail.wobble or 0.0
    proven = detail.least if result.provisional else result.concept
    if (
        proven
        and proven.detected
        and reaches(proven, alpha, detail.matters_from)
        and (proven.low or 0) > wobble
    ):
        stray = f", and the baseline's own periods stray by up to {wobble:.2g}" if wobble else ""
        partly = ", whatever the missing labels turn out to be" if result.provisional else ""
        summary = (
            f"Concept shift of {proven.value:.2g} nats{partly}. "
            f"Shifts matter from {detail.matters_from:.2g}{stray}."
        )
        return Signal("hot", summary, proven)
    if result.provisional and result.rows.labelled < SETTLED_COVERAGE * result.rows.window:
        return UNKNOWN
    warm = reaches(result.concept, WARM_P_VALUE, max(detail.matters_from / 2, wobble))
    return Signal("warm" if warm else "calm", size=result.concept)


def covariate_shift(record: WindowRecord, alpha: float) -> Signal:
    shift = record.result.covariate
    if shift.status != "ok":
        return UNKNOWN
    if shift.detected and reaches(shift, alpha, 0.0):
        return Signal("hot", f"Covariate shift of {shift.value:.2g} nats.", shift)
    return Signal("warm" if shift.detected else "calm", size=shift)


def low_ess(record: WindowRecord, least: float) -> Signal:
    ess = record.result.ess
    if ess.status == "no_overlap" and least > 0:
        return Signal("hot", "The baseline has no rows like the window's.")
    if ess.value is None:
        return UNKNOWN
    if ess.value < least:
        return Signal(
            "hot", f"The effective sample size is {ess.value:.1%} of the baseline, under {least:.0%}."
        )
    return WARM if ess.value < min(ESS_RECOVERY * least, (1 + least) / 2) else CALM


def performance_drop(record: WindowRecord) -> Signal:
    metrics = record.result.performance
    if dropped := [name for name, metric in metrics.items() if metric.dropped]:
        return Signal("hot", f"The model is worse than on the baseline in {', '.join(dropped)}.")
    measured = any(m.realized is not None or m.estimated is not None for m in metrics.values())
    return CALM if measured else UNKNOWN


def data_quality(record: WindowRecord) -> Signal:
    if not record.result.rows.window:
        return UNKNOWN
    faults = [note.message for note in record.result.notes if note.fault]
    if not faults:
        return CALM
    more = f" There are {len(faults) - 3} more." if len(faults) > 3 else ""
    return Signal("hot", " ".join(faults[:3]) + more)


def no_data(record: WindowRecord) -> Signal:
    return CALM if record.result.rows.window else Signal("hot", "No rows arrived for the window.")


def calm_weight(record: WindowRecord, signal: Signal, nats: float | None, most_rows: int) -> float:
    """How far a calm window counts towards closing an incident that a shift of `nats` opened.

    In full if its interval rules that shift out, and half if it comes near. An unusually small window must
    rule it out: a quiet night is no sign that the shift has ended.
    """
    high = (signal.size and signal.size.high) or 0.0
    if nats is None or high < nats:
        return 1.0
    return 0.5 if high < BLIND * nats and 2 * record.result.rows.window >= most_rows else 0.0


def reaches(shift: Estimate, alpha: float, nats: float) -> bool:
    return shift.p_value is not None and shift.p_value <= alpha and (shift.value or 0.0) >= nats
