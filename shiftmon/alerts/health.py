"""Warnings about the monitor itself, which depend on the clock and not on a new window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from shiftmon.alerts.ids import incident_id
from shiftmon.records import Alert, Incident, WindowRecord

FAILURES = 2
"""Failed cycles in a row that open `monitor_failing`. One may be a file caught half-written."""
ID_PREFIX = "health-"


@dataclass(frozen=True)
class Health:
    now: datetime
    failures: int = 0
    """Cycles in a row that failed."""
    error: str = ""
    """The last failure, free of secrets."""
    silent_since: datetime | None = None
    """The start of the due periods that have no rows and are in no window yet."""
    labels_due: WindowRecord | None = None
    """The newest window with rows whose labels should have arrived by now."""


def review_health(monitor: str, health: Health, incidents: Sequence[Incident]) -> list[Incident]:
    """The incidents that are new or changed. `incidents` holds the monitor's open ones."""
    faults: dict[Alert, tuple[datetime, str] | None] = {"monitor_failing": _failing(health)}
    # A cycle that failed has learnt nothing about rows or labels.
    if not health.failures:
        faults |= {"no_data": _silent(health), "labels_late": _labels_late(health.labels_due)}
    elif health.failures < FAILURES:
        return []
    changed = []
    for alert, fault in faults.items():
        current = [incident for incident in incidents if incident.alert == alert and incident.closed is None]
        if fault is None:
            changed += [replace(i, closed=max(health.now, i.opened)) for i in current if is_about_health(i)]
        elif not current:
            opened, summary = fault
            # The time of noticing tells a fault that comes back from the one that was closed.
            name = ID_PREFIX + incident_id(monitor, None, alert, health.now)
            changed.append(Incident(name, monitor, None, alert, opened, summary=summary))
    return changed


def is_about_health(incident: Incident) -> bool:
    return incident.id.startswith(ID_PREFIX)


def _failing(health: Health) -> tuple[datetime, str] | None:
    if not health.failures:
        return None
    return health.now, f"{health.failures} cycles in a row have failed: {health.error}"


def _silent(health: Health) -> tuple[datetime, str] | None:
    if health.silent_since is None:
        return None
    return health.silent_since, "No rows have arrived since then."


def _labels_late(due: WindowRecord | None) -> tuple[datetime, str] | None:
    if due is None or due.result.concept.status != "awaiting_labels":
        return None
    rows = due.result.rows
    return due.start, (
        f"Only {rows.labelled:,} of {rows.window:,} rows have a label, past the time when all were expected. "
        "Concept shift is not being measured."
    )
