"""The outbox: what MLflow and each channel are still owed."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from shiftmon.monitor.ledger.database import Ledger
from shiftmon.records import Backlog


class Uploads:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def add(self, monitor: str, start: datetime | None = None) -> None:
        """Queue a window or, without `start`, the monitor's history page."""
        key = (monitor, start or "")
        queued = self._ledger.value("SELECT queued FROM uploads WHERE monitor = ? AND start = ?", *key)
        self._ledger.run("REPLACE INTO uploads VALUES (NULL, ?, ?, ?)", *key, queued or time.time())

    def monitors(self) -> list[str]:
        query = "SELECT monitor FROM uploads GROUP BY monitor ORDER BY min(ticket)"
        return [row["monitor"] for row in self._ledger.run(query)]

    def oldest(self, monitor: str, most: int) -> dict[int, datetime | None]:
        """Window starts by ticket, with None for the history page."""
        query = "SELECT ticket, start FROM uploads WHERE monitor = ? ORDER BY start LIMIT ?"
        rows = self._ledger.run(query, monitor, most)
        return {ticket: datetime.fromisoformat(start) if start else None for ticket, start in rows}

    def holds(self, monitor: str, start: datetime) -> bool:
        return bool(self._ledger.run("SELECT 1 FROM uploads WHERE monitor = ? AND start = ?", monitor, start))

    def done(self, ticket: int) -> None:
        self._ledger.run("DELETE FROM uploads WHERE ticket = ?", ticket)

    def backlog(self, monitors: Collection[str]) -> Backlog:
        rows = self._ledger.run("SELECT monitor, count(*), min(queued) FROM uploads GROUP BY monitor")
        owed = [(count, queued) for monitor, count, queued in rows if monitor in monitors]
        return _backlog("mlflow", sum(count for count, _ in owed), [queued for _, queued in owed])


@dataclass(frozen=True)
class Notice:
    monitor: str
    incident: str
    fired: bool
    """The channel has been told that it fires."""
    owed: bool
    queued: float


class Notices:
    """A notice lasts from an incident's discovery until the channel has heard its end."""

    def __init__(self, ledger: Ledger, channel: str) -> None:
        self._ledger, self._channel = ledger, channel

    def add(self, incident: str) -> None:
        insert = "INSERT OR IGNORE INTO notices VALUES (?, ?, 0, ?)"
        self._ledger.run(insert, self._channel, incident, time.time())

    @staticmethod
    def closing(ledger: Ledger, incident: str) -> None:
        """From now on, the channels that heard of the incident wait for its end."""
        ledger.run("UPDATE notices SET queued = ? WHERE incident = ? AND fired", time.time(), incident)

    def of(self, monitors: Collection[str]) -> list[Notice]:
        # CROSS JOIN makes SQLite walk the few notices, and not every incident there has been.
        rows = self._ledger.run(
            """SELECT monitor, incident, fired, NOT fired OR closed IS NOT NULL, queued
            FROM notices CROSS JOIN incidents ON id = incident WHERE channel = ? ORDER BY opened, id""",
            self._channel,
        )
        return [Notice(*row) for row in rows if row["monitor"] in monitors]

    def told(self, incident: str, *, closed: bool) -> None:
        change = "DELETE FROM notices" if closed else "UPDATE notices SET fired = 1"
        self._ledger.run(f"{change} WHERE channel = ? AND incident = ?", self._channel, incident)

    def backlog(self, monitors: Collection[str]) -> Backlog:
        queued = [notice.queued for notice in self.of(monitors) if notice.owed]
        return _backlog(self._channel, len(queued), queued)


def _backlog(destination: str, depth: int, queued: list[float]) -> Backlog:
    return Backlog(destination, depth, max(time.time() - min(queued), 0.0) if queued else 0.0)
