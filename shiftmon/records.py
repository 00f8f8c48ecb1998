"""What the ledger holds, in the form that outputs read. Times are aware of their zone."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from shiftmon.result import Result

Alert = Literal[
    "concept_spike",
    "concept_drift",
    "covariate_shift",
    "low_ess",
    "data_quality",
    "no_data",
    "labels_late",
    "monitor_failing",
    "performance_drop",
]
Severity = Literal["warning", "critical"]


@dataclass(frozen=True)
class WindowRecord:
    """The newest result for the rows of one monitor and segment with start <= time < end."""

    monitor: str
    segment: str | None
    """As `column=value`, or None for the whole population."""
    start: datetime
    end: datetime
    result: Result
    baseline: str
    """Identifies the prepared baseline that the window was compared with."""
    revision: int = 1
    digest: str = ""
    """Identifies the window's rows and labels."""


@dataclass(frozen=True)
class Incident:
    id: str
    """Stable across restarts and retries."""
    monitor: str
    segment: str | None
    alert: Alert
    opened: datetime
    """The start of the first window in the incident."""
    closed: datetime | None = None
    summary: str = ""

    @property
    def severity(self) -> Severity:
        return "critical" if self.alert == "concept_spike" else "warning"


@dataclass(frozen=True)
class Event:
    """A change to the monitor itself, such as a baseline that was prepared again."""

    monitor: str
    time: datetime
    kind: str
    message: str


@dataclass(frozen=True)
class History:
    """One monitor's past, oldest first."""

    monitor: str
    windows: tuple[WindowRecord, ...] = ()
    incidents: tuple[Incident, ...] = ()
    events: tuple[Event, ...] = ()
