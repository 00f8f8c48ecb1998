"""What the ledger holds, in the form that outputs read. Times are aware of their zone."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from shiftmon.figures import Action
from shiftmon.formatting import moment
from shiftmon.result import Result

Alert = Literal[
    "concept_spike",
    "model_failure",
    "input_failure",
    "concept_drift",
    "covariate_shift",
    "low_ess",
    "data_quality",
    "no_data",
    "labels_late",
    "monitor_failing",
    "performance_drop",
    "score_shift",
    "miscalibration",
]
FAILURES: tuple[Alert, ...] = ("input_failure", "concept_spike", "model_failure")
Severity = Literal["warning", "critical"]


@dataclass(frozen=True)
class AlertType:
    severity: Severity
    scope: Literal["segment", "population", "monitor"]
    """It is judged for each segment too, for the whole population alone, or on the monitor's health."""
    advice: str
    """What to do, where the Result of the incident's first window does not say."""
    actions: tuple[Action, ...] = ()
    """The advice of that Result which speaks to this alert."""


_ON_POPULATION: tuple[Action, ...] = ("fix_pipeline", "collect_labels", "reweight", "retrain")

ALERTS: dict[Alert, AlertType] = {
    "concept_spike": AlertType(
        "critical",
        "segment",
        "Check that the labels are right and joined to their own rows. If so, retrain on recent labels.",
        ("fix_pipeline", "recalibrate", "retrain"),
    ),
    "model_failure": AlertType(
        "critical",
        "segment",
        "Check which model is served and how its scores are logged. If both are right, retrain it.",
        ("fix_pipeline", "retrain"),
    ),
    "input_failure": AlertType(
        "critical", "segment", "Check the job or the service that writes this column.", ("fix_pipeline",)
    ),
    # No single window shows a drift, so no Result advises on it.
    "concept_drift": AlertType("warning", "segment", "Plan to recalibrate or retrain on recent labels."),
    "covariate_shift": AlertType(
        "warning", "segment", "Check that the change in the population is expected.", _ON_POPULATION
    ),
    # These spend no budget, so their noise would grow with the segments.
    "low_ess": AlertType(
        "warning", "population", "Add rows like the window's to the baseline.", _ON_POPULATION
    ),
    "performance_drop": AlertType(
        "warning",
        "population",
        "Compare the metrics over time, with `shiftmon report`.",
        (*_ON_POPULATION, "recalibrate"),
    ),
    "score_shift": AlertType(
        "warning", "population", "Check what is decided by the score, such as a threshold.", ("fix_pipeline",)
    ),
    "miscalibration": AlertType(
        "warning", "population", "Recalibrate the score on recent labels.", ("fix_pipeline",)
    ),
    "data_quality": AlertType(
        "warning", "population", "Check the pipeline that delivers the rows.", ("fix_pipeline",)
    ),
    "no_data": AlertType("warning", "population", "Check the job that writes the live rows."),
    "labels_late": AlertType("warning", "monitor", "Check the job that writes the labels, or raise `delay`."),
    "monitor_failing": AlertType(
        "warning", "monitor", "Run `shiftmon check` on the configuration, and read the daemon's log."
    ),
}


@dataclass(frozen=True, order=True)
class Window:
    """The times with start <= time < end, in UTC."""

    start: datetime
    end: datetime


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
    content_hash: str = ""
    """Identifies the window's rows and labels."""
    mature: bool = True
    """The label delay had passed when it was checked."""
    looks: int = 1
    """How many of its revisions measured a concept shift that was not provisional; at least 1."""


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
    nats: float | None = None
    covered_by: str | None = None
    """The id of the incident that speaks for the same change. A covered incident notifies nobody."""

    @property
    def severity(self) -> Severity:
        return ALERTS[self.alert].severity

    @property
    def is_failure(self) -> bool:
        """Its windows are no fit baseline."""
        return self.alert in FAILURES

    @property
    def duration(self) -> str:
        if self.closed is None:
            return f"open since {moment(self.opened)}"
        return f"{moment(self.opened)} to {moment(self.closed)}"

    @property
    def description(self) -> str:
        return self.summary + (" Another incident speaks for it." if self.covered_by else "")


def active(incidents: Iterable[Incident]) -> list[Incident]:
    """The open ones, less those whose cause goes by the name of another alert."""
    by_id = {incident.id: incident for incident in incidents if incident.closed is None}

    def names_its_cause(incident: Incident) -> bool:
        lead = by_id.get(incident.covered_by or incident.id)
        return lead is not None and lead.alert == incident.alert and lead.covered_by is None

    return list(filter(names_its_cause, by_id.values()))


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


@dataclass(frozen=True)
class MonitorStatus:
    """One monitor's present."""

    monitor: str
    window_seconds: float
    windows: tuple[WindowRecord, ...] = ()
    """Oldest first. For each segment of the newest window: its newest record, the newest with a measured
    covariate shift and the newest with a measured concept shift. None is from before a rebaseline."""
    incidents: tuple[Incident, ...] = ()
    """Those that are open."""
    last_success: datetime | None = None
    """When a cycle last ended without a failure."""
    duration: float | None = None
    """Seconds that the last cycle took."""
    failures: int = 0
    """Cycles with a failure since the daemon started."""
    behind_since: datetime | None = None
    """When the oldest window that is still to be checked fell due. None before the first cycle."""
    lag: float = 0.0
    """Seconds since `behind_since`, or 0 while that lies ahead."""


@dataclass(frozen=True)
class Backlog:
    """What the outbox holds for MLflow or for one channel."""

    destination: str
    depth: int = 0
    age: float = 0.0
    """Seconds that the oldest entry has waited."""


@dataclass(frozen=True)
class Snapshot:
    """The daemon's present, for the gauges and probes."""

    monitors: tuple[MonitorStatus, ...] = ()
    outbox: tuple[Backlog, ...] = ()
    ready: bool = True
    """The gauges are restored and the monitors are scheduled."""
    healthy: bool = True
    """The scheduler and the deliveries are alive."""
    reload_ok: bool = True
    """The last reload, if any, was accepted."""
