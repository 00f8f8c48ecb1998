"""What one window says about one alert."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from shiftmon.figures import Estimate
from shiftmon.formatting import in_percent
from shiftmon.records import WindowRecord
from shiftmon.schema.limits import FEWEST_ROWS

Level = Literal["hot", "warm", "calm", "unknown"]
"""The gravest first."""

WARM_P_VALUE = 0.1
SETTLED_COVERAGE = 0.9
"""With fewer labels than this, those still to come could hide a shift."""
BLIND = 3
"""A window whose interval reaches this many times an incident's size says little about its end."""
ESS_RECOVERY = 1.5


@dataclass(frozen=True)
class Signal:
    """`hot` opens an incident, `warm` keeps one open, `calm` counts towards closing it, `unknown` is skipped.

    The gap between hot and calm is what stops an incident from flapping.
    """

    level: Level
    summary: str = ""
    size: Estimate | None = None
    news: bool = False
    """It is hot for another reason than the windows before it, or far more so."""
    pooled_from: datetime | None = None
    """The start of the first window, where several are hot only together."""

    def rests_on_windows_before(self, time: datetime) -> bool:
        return self.pooled_from is not None and self.pooled_from < time


UNKNOWN, WARM, CALM = Signal("unknown"), Signal("warm"), Signal("calm")


def labels_settled(record: WindowRecord) -> bool:
    """Whether enough labels are in for the window to count as calm."""
    rows = record.result.rows
    return not record.result.provisional or rows.labelled >= SETTLED_COVERAGE * rows.window


def loss_is_raised(record: WindowRecord) -> bool:
    """Too little to open an incident, and too much to close one."""
    loss = record.result.loss
    return loss is not None and loss.p_value <= WARM_P_VALUE and loss.ratio >= loss.matters_from**0.5


def covariate_shift(record: WindowRecord, alpha: float) -> Signal:
    shift = record.result.covariate
    if shift.status != "ok":
        return UNKNOWN
    if shift.detected and reaches(shift, alpha, 0.0):
        usual = f", where about {shift.usual:.2g} is usual" if shift.usual else ""
        return Signal("hot", f"Covariate shift of {shift.value:.2g} nats{usual}.", shift)
    return Signal("warm" if shift.detected else "calm", size=shift)


def low_ess(record: WindowRecord, least: float) -> Signal:
    ess, shift = record.result.ess, record.result.covariate
    if shift.usual and not shift.detected:
        return CALM
    if ess.status == "no_overlap" and least > 0:
        return Signal("hot", "The baseline has no rows like the window's.")
    if ess.value is None:
        return UNKNOWN
    if ess.value < least:
        return Signal(
            "hot", f"The effective sample size is {in_percent(ess.value)} of the baseline, under {least:.0%}."
        )
    return WARM if ess.value < min(ESS_RECOVERY * least, (1 + least) / 2) else CALM


def performance_drop(record: WindowRecord) -> Signal:
    metrics = record.result.performance
    if dropped := [name for name, metric in metrics.items() if metric.dropped]:
        return Signal("hot", f"The model is worse than on the baseline in {', '.join(dropped)}.")
    # An estimate cannot see concept shift, so only labels show that the model has recovered.
    realized = any(metric.realized is not None for metric in metrics.values())
    return _unless_the_loss_is_raised(record) if realized else UNKNOWN


def score_shift(record: WindowRecord) -> Signal:
    scored = any(column.role == "score" and column.psi is not None for column in record.result.columns)
    return _by_note(record, "score_distribution") or (
        CALM if scored and record.result.rows.window >= FEWEST_ROWS else UNKNOWN
    )


def miscalibration(record: WindowRecord) -> Signal:
    return _by_note(record, "calibration") or (
        _unless_the_loss_is_raised(record) if record.result.loss else UNKNOWN
    )


def _unless_the_loss_is_raised(record: WindowRecord) -> Signal:
    if not labels_settled(record):
        return UNKNOWN
    return WARM if loss_is_raised(record) else CALM


def _by_note(record: WindowRecord, code: str) -> Signal | None:
    return next((Signal("hot", note.message) for note in record.result.notes if note.code == code), None)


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

    In full if its interval rules that shift out, half if it comes near, and else by the information that it
    holds. An unusually small window must rule it out: a quiet night is no sign that the shift has ended.
    """
    size, detail = signal.size, record.result.concept_detail
    high = (size and size.high) or (detail.smallest_detectable if size and detail else 0.0)
    if nats is None or high < nats:
        return 1.0
    if 2 * record.result.rows.window < most_rows:
        return 0.0
    # Where periods differ, more rows would not narrow the interval.
    if record.result.concept.usual and record.result.concept.status == "ok":
        return 1.0
    return 0.5 if high < BLIND * nats else nats / high


def reaches(shift: Estimate, alpha: float, nats: float) -> bool:
    return shift.p_value is not None and shift.p_value <= alpha and (shift.value or 0.0) >= nats
