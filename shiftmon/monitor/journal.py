"""A monitor's writes to the ledger. Each commits a change together with what the outputs are owed for it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from typing import Any

from shiftmon.alerts import LOOKBACK, Health, review_health, review_windows
from shiftmon.config import MonitorConfig
from shiftmon.monitor.check import Check, Outcome
from shiftmon.monitor.ledger import Book, Ledger, Notices, Rebaseline, Uploads
from shiftmon.monitor.windows import Window
from shiftmon.outputs import formats
from shiftmon.outputs.channels import Channel
from shiftmon.records import Event, Incident

log = logging.getLogger(__name__)


def window_name(window: Window, monitor: MonitorConfig) -> str:
    return formats.period(window.start.astimezone(monitor.zone), window.end.astimezone(monitor.zone))


class Journal:
    def __init__(
        self, ledger: Ledger, monitor: MonitorConfig, channels: Sequence[Channel], now: datetime
    ) -> None:
        self.book = Book(ledger, monitor)
        self.progress = self._saved = self.book.progress()
        self.wrote = False
        self._ledger, self._monitor, self._channels, self._now = ledger, monitor, channels, now
        self._events: list[Event] = []
        self._lines: list[tuple[int, str, dict[str, Any]]] = []

    def stage(self, **changes: Any) -> None:
        """Change the progress with the next commit, if one comes."""
        self.progress = replace(self.progress, **changes)

    def tell(self, kind: str, message: str) -> None:
        """Add an event with the next commit, if one comes."""
        self._events.append(Event(self._monitor.name, self._now, kind, message))

    def record(self, job: Check, outcome: Outcome, digest: str) -> None:
        window, result = job.window, outcome.results[None]
        with self._commit(unreviewed=min(self.progress.unreviewed or window.start, window.start)):
            self.book.record(
                window, outcome.results, baseline=str(job.baseline.id), digest=digest, mature=job.mature
            )
            Uploads(self._ledger).add(self._monitor.name, window.start)
            self._say(
                logging.INFO,
                f"checked {window_name(window, self._monitor)}: {result.verdict}",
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
        start = self.book.start_back(LOOKBACK, before=since)
        changed = review_windows(
            self._monitor.alerts,
            # After a rebaseline, results that await their new check are those of the old baseline.
            [record for record in self.book.records(start) if record.digest],
            self.book.incidents.since(start),
            since=since,
            accepted=accepted.start if accepted else None,
        )
        with self._commit(unreviewed=None):
            self._put(changed)

    def accept(self, rebaseline: Rebaseline) -> None:
        """Make the windows from the rebaseline on due again."""
        redone = self.book.entries(rebaseline.start)
        settled = self.progress.settled
        if redone and settled:
            settled = min(settled, redone[0].window.start)
        with self._commit(rebaseline=rebaseline.number, settled=settled, idle_until=None):
            self.book.reopen(rebaseline.start)
            # Again, for any that a cycle opened while the command ran.
            self._close_all(rebaseline.start)

    def ask_for_rebaseline(self, start: datetime) -> list[Incident]:
        """Close the open incidents, and return them. The progress is left to whoever holds the lock."""
        with self._ledger.transaction():
            closed = self._close_all(start)
            began = [incident.opened for incident in closed if incident.alert == "concept_spike"]
            self.book.incidents.add_rebaseline(start, min([start, *began]))
            message = f"Rebaselined from {formats.moment(start.astimezone(self._monitor.zone))}."
            self.book.add_event(Event(self._monitor.name, self._now, "rebaseline", message))
        return closed

    def finish(self, health: Health, *, caught_up: bool, heartbeat: bool) -> None:
        """End a cycle. Without `heartbeat`, one that changed nothing writes nothing."""
        changed = review_health(self._monitor.name, health, self.book.incidents.open())
        worth_it = changed or heartbeat or self.wrote or self._events or self.progress != self._saved
        with self._commit() if worth_it else nullcontext():
            self._put(changed)
            # For the end of the first backfill, and for a channel that is new. Half-way through a backfill,
            # an incident may be open only because its end has not been checked.
            for incident in self.book.incidents.open():
                if caught_up or incident.alert == "monitor_failing":
                    self._notify(incident)

    def _close_all(self, time: datetime) -> list[Incident]:
        closed = [replace(i, closed=max(time, i.opened)) for i in self.book.incidents.open()]
        self._put(closed)
        return closed

    def _put(self, incidents: Iterable[Incident]) -> None:
        for incident in incidents:
            before = self.book.incidents.get(incident.id)
            self.book.incidents.put(incident)
            Uploads(self._ledger).add(self._monitor.name)
            news = before is None or (before.covered_by and not incident.covered_by)
            if self._saved.backfilled and (news or incident.closed is None):
                self._notify(incident)
            if before is None or (before.closed is None) != (incident.closed is None):
                Notices.closing(self._ledger, incident.id)
                self._say_of(incident)

    def _notify(self, incident: Incident) -> None:
        for channel in self._channels:
            if channel.accepts(incident):
                Notices(self._ledger, channel.name).add(incident.id)

    @contextmanager
    def _commit(self, **changes: Any) -> Iterator[None]:
        progress = replace(self.progress, **changes)
        self._lines = [(logging.INFO, event.message, {"event": event.kind}) for event in self._events]
        with self._ledger.transaction():
            yield
            for event in self._events:
                self.book.add_event(event)
                Uploads(self._ledger).add(self._monitor.name)
            self.book.save(progress)
        self.progress = self._saved = progress
        self._events, self.wrote = [], True
        for level, message, facts in self._lines:
            log.log(level, message, extra={"facts": {"monitor": self._monitor.name, **facts}})

    def _say_of(self, incident: Incident) -> None:
        state = "closed" if incident.closed else "open"
        self._say(
            logging.INFO if incident.closed else logging.WARNING,
            f"{incident.alert} is {state}: {incident.summary}",
            incident=incident.id,
            alert=incident.alert,
            segment=incident.segment,
            opened=incident.opened,
            closed=incident.closed,
        )

    def _say(self, level: int, message: str, **facts: Any) -> None:
        """Log it once the transaction has committed."""
        self._lines.append((level, message, facts))
