"""The outbox: what has yet to be sent to MLflow and to each channel."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from shiftmon.ledger.database import Ledger
from shiftmon.ledger.tables import incidents, instant_text, notices, uploads
from shiftmon.records import Backlog


class UploadQueue:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def add(self, monitor: str, start: datetime | None = None) -> None:
        """Queue a window or, without `start`, the monitor's history page."""
        queued = self.queued_at(monitor, start) or time.time()
        insert = uploads.insert().prefix_with("OR REPLACE")
        self._ledger.run(insert.values(**_upload_key(monitor, start), queued=queued))

    def queued_at(self, monitor: str, start: datetime | None) -> float | None:
        return self._ledger.value(select(uploads.c.queued).filter_by(**_upload_key(monitor, start)))

    def monitors(self) -> list[str]:
        query = select(uploads.c.monitor).group_by("monitor").order_by(func.min(uploads.c.ticket))
        return [row.monitor for row in self._ledger.run(query)]

    def oldest(self, monitor: str, most: int) -> dict[int, datetime | None]:
        """Window starts by ticket, with None for the history page."""
        rows = self._ledger.run(select(uploads).filter_by(monitor=monitor).order_by("start").limit(most))
        return {row.ticket: datetime.fromisoformat(row.start) if row.start else None for row in rows}

    def remove(self, ticket: int) -> None:
        self._ledger.run(uploads.delete().filter_by(ticket=ticket))

    def backlog(self, monitors: Collection[str]) -> Backlog:
        query = select(uploads.c.monitor, func.count(), func.min(uploads.c.queued)).group_by("monitor")
        pending = [
            (count, queued) for monitor, count, queued in self._ledger.run(query) if monitor in monitors
        ]
        return _backlog("mlflow", sum(count for count, _ in pending), [queued for _, queued in pending])


@dataclass(frozen=True)
class Notification:
    monitor: str
    incident: str
    fired: bool
    """The channel has been sent the incident's start."""
    pending: bool
    """Its start or its end waits to be sent."""
    queued: float


class NotificationQueue:
    """An entry lasts from an incident's discovery until the channel has been sent its end."""

    def __init__(self, ledger: Ledger, channel: str) -> None:
        self._ledger, self._channel = ledger, channel

    def add(self, incident: str) -> None:
        insert = notices.insert().prefix_with("OR IGNORE")
        self._ledger.run(insert.values(channel=self._channel, incident=incident, queued=time.time()))

    @staticmethod
    def reset_age(ledger: Ledger, incident: str) -> None:
        """From now on, the channels that were sent the incident's start wait for its end."""
        ledger.run(notices.update().filter_by(incident=incident, fired=1).values(queued=time.time()))

    def of(self, monitors: Collection[str]) -> list[Notification]:
        # An outer join makes SQLite walk the few notices, and not every incident there has been.
        query = select(notices.outerjoin(incidents)).where(notices.c.channel == self._channel)
        return [
            Notification(row.monitor, row.id, bool(row.fired), not row.fired or bool(row.closed), row.queued)
            for row in self._ledger.run(query.order_by(incidents.c.opened, incidents.c.id))
            if row.monitor in monitors
        ]

    def mark_sent(self, incident: str, *, closed: bool) -> None:
        change = notices.delete() if closed else notices.update().values(fired=1)
        self._ledger.run(change.filter_by(channel=self._channel, incident=incident))

    def backlog(self, monitors: Collection[str]) -> Backlog:
        queued = [each.queued for each in self.of(monitors) if each.pending]
        return _backlog(self._channel, len(queued), queued)


def _upload_key(monitor: str, start: datetime | None) -> dict[str, str]:
    return {"monitor": monitor, "start": instant_text(start) if start else ""}


def _backlog(destination: str, depth: int, queued: list[float]) -> Backlog:
    return Backlog(destination, depth, max(time.time() - min(queued), 0.0) if queued else 0.0)
