"""A monitor's writes to the ledger. Each commits a change together with its entries in the outbox."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from typing import Any

from shiftmon import formatting
from shiftmon.alerts import LOOKBACK, Health, review_health, review_windows
from shiftmon.config import MonitorConfig
from shiftmon.ledger import (
    Ledger,
    MonitorRepository,
    NotificationQueue,
    Rebaseline,
    RecordedWindow,
    UploadQueue,
)
from shiftmon.outputs.channels import Channel
from shiftmon.records import Event, Incident, Window
from shiftmon.report import wording
from shiftmon.result import Result

log = logging.getLogger(__name__)


def window_name(window: Window, monitor: MonitorConfig) -> str:
    return formatting.period(window.start.astimezone(monitor.zone), window.end.astimezone(monitor.zone))


class CycleTransaction:
    def __init__(
        self, ledger: Ledger, monitor: MonitorConfig, channels: Sequence[Channel], now: datetime
    ) -> None:
        self.repository = MonitorRepository(ledger, monitor)
        self.progress = self._saved = self.repository.progress()
        self.wrote = False
        self._ledger, self._monitor, self._channels, self._now = ledger, monitor, channels, now
        self._events: list[Event] = []
        self._log_lines: list[tuple[int, str, dict[str, Any]]] = []

    def stage(self, **changes: Any) -> None:
        """Change the progress with the next commit, if one comes."""
        self.progress = replace(self.progress, **changes)

    def add_event(self, kind: str, message: str) -> None:
        """Add an event with the next commit, if one comes."""
        self._events.append(Event(self._monitor.name, self._now, kind, message))

    def set_content_hashes(self, windows: Iterable[RecordedWindow]) -> None:
        with self._commit():
            for recorded in windows:
                self.repository.set_content_hash(recorded)

    def record(self, checked: RecordedWindow, results: Mapping[str | None, Result]) -> None:
        window, result = checked.window, results[None]
        with self._commit(unreviewed=min(self.progress.unreviewed or window.start, window.start)):
            self.repository.record(checked, results)
            UploadQueue(self._ledger).add(self._monitor.name, window.start)
            self._log_after_commit(
                logging.INFO,
                f"checked {window_name(window, self._monitor)}: {wording.verdict(result)}",
                start=window.start,
                end=window.end,
                verdict=result.verdict,
                rows=result.rows.window,
                covariate=result.covariate.value,
                concept=result.concept.value,
            )

    def review(self, accepted: Rebaseline | None) -> None:
        """Apply the incident rules to the windows that changed."""
        since = self.progress.unreviewed
        if since is None:
            return
        start = self.repository.start_back(LOOKBACK, before=since)
        changed = review_windows(
            self._monitor.alerts,
            # After a rebaseline, results that await their new check are those of the old baseline.
            [record for record in self.repository.records(start) if record.content_hash],
            self.repository.incidents.since(start),
            since=since,
            accepted=accepted.start if accepted else None,
        )
        with self._commit(unreviewed=None):
            self._put(changed)

    def apply_rebaseline(self, rebaseline: Rebaseline) -> None:
        """Make the windows from the rebaseline on due again."""
        redone = self.repository.windows_since(rebaseline.start)
        settled = self.progress.settled
        if redone and settled:
            settled = min(settled, redone[0].window.start)
        with self._commit(rebaseline=rebaseline.number, settled=settled, idle_until=None):
            self.repository.reopen(rebaseline.start)
            # Again, for any that a cycle opened while the command ran.
            self._close_all(rebaseline.start)

    def request_rebaseline(self, start: datetime) -> list[Incident]:
        """Close the open incidents, and return them. The progress is left to whoever holds the lock."""
        with self._ledger.transaction():
            closed = self._close_all(start)
            began = [incident.opened for incident in closed if incident.is_failure]
            self.repository.incidents.add_rebaseline(start, min([start, *began]))
            message = f"Rebaselined from {formatting.moment(start.astimezone(self._monitor.zone))}."
            self.repository.add_event(Event(self._monitor.name, self._now, "rebaseline", message))
        return closed

    def finish(self, health: Health, *, caught_up: bool, heartbeat: bool) -> None:
        """End a cycle. Without `heartbeat`, one that changed nothing writes nothing."""
        changed = review_health(self._monitor.name, health, self.repository.incidents.open())
        worth_it = changed or heartbeat or self.wrote or self._events or self.progress != self._saved
        with self._commit() if worth_it else nullcontext():
            self._put(changed)
            # For the end of the first backfill, and for a channel that is new. Half-way through a backfill,
            # an incident may be open only because its end has not been checked.
            for incident in self.repository.incidents.open():
                if caught_up or incident.alert == "monitor_failing":
                    self._notify(incident)

    def _close_all(self, time: datetime) -> list[Incident]:
        closed = [replace(i, closed=max(time, i.opened)) for i in self.repository.incidents.open()]
        self._put(closed)
        return closed

    def _put(self, incidents: Iterable[Incident]) -> None:
        for incident in incidents:
            before = self.repository.incidents.get(incident.id)
            self.repository.incidents.put(incident)
            UploadQueue(self._ledger).add(self._monitor.name)
            news = before is None or (before.covered_by and not incident.covered_by)
            if self._saved.backfilled and (news or incident.closed is None):
                self._notify(incident)
            if before is None or (before.closed is None) != (incident.closed is None):
                NotificationQueue.reset_age(self._ledger, incident.id)
                self._log_incident(incident)

    def _notify(self, incident: Incident) -> None:
        for channel in self._channels:
            if channel.accepts(incident):
                NotificationQueue(self._ledger, channel.name).add(incident.id)

    @contextmanager
    def _commit(self, **changes: Any) -> Iterator[None]:
        progress = replace(self.progress, **changes)
        self._log_lines = [(logging.INFO, event.message, {"event": event.kind}) for event in self._events]
        with self._ledger.transaction():
            yield
            for event in self._events:
                self.repository.add_event(event)
                UploadQueue(self._ledger).add(self._monitor.name)
            self.repository.save(progress)
        self.progress = self._saved = progress
        self._events, self.wrote = [], True
        for level, message, facts in self._log_lines:
            log.log(level, message, extra={"facts": {"monitor": self._monitor.name, **facts}})

    def _log_incident(self, incident: Incident) -> None:
        state = "closed" if incident.closed else "open"
        self._log_after_commit(
            logging.INFO if incident.closed else logging.WARNING,
            f"{incident.alert} is {state}: {incident.summary}",
            incident=incident.id,
            alert=incident.alert,
            segment=incident.segment,
            opened=incident.opened,
            closed=incident.closed,
        )

    def _log_after_commit(self, level: int, message: str, **facts: Any) -> None:
        self._log_lines.append((level, message, facts))
