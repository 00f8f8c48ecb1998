"""One monitor's incidents, and the rebaselines that close them."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime

from shiftmon.config import MonitorConfig
from shiftmon.monitor.ledger.database import END_OF_TIME, Ledger, in_zone
from shiftmon.records import Alert, Incident


@dataclass(frozen=True)
class Rebaseline:
    number: int
    start: datetime
    change_began: datetime
    """When the spike that was accepted opened, or `start`. No moving baseline reaches back beyond it."""


class Incidents:
    def __init__(self, ledger: Ledger, monitor: MonitorConfig) -> None:
        self._ledger, self._name, self._zone = ledger, monitor.name, monitor.zone

    def get(self, id: str) -> Incident | None:
        return next(map(self._incident, self._ledger.run("SELECT * FROM incidents WHERE id = ?", id)), None)

    def open(self) -> list[Incident]:
        return self.since(END_OF_TIME)

    def since(self, time: datetime) -> list[Incident]:
        """Those that are open, or closed at that time or later; oldest first."""
        rows = self._ledger.run(
            """SELECT * FROM incidents WHERE monitor = ? AND closed IS NULL
            UNION ALL SELECT * FROM incidents WHERE monitor = ? AND closed >= ?
            ORDER BY opened, alert, segment""",
            *(self._name, self._name, time),
        )
        return [self._incident(row) for row in rows]

    def of_kind(self, alert: Alert) -> list[Incident]:
        query = "SELECT * FROM incidents WHERE monitor = ? AND alert = ?"
        return [self._incident(row) for row in self._ledger.run(query, self._name, alert)]

    def put(self, incident: Incident) -> None:
        self._ledger.run(
            "REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(incident.id, self._name, incident.segment or "", incident.alert),
            *(incident.opened, incident.closed, incident.summary, incident.nats, incident.covered_by),
        )

    def prune(self, before: datetime) -> None:
        self._ledger.run(
            """DELETE FROM incidents WHERE monitor = ? AND closed < ?
            AND id NOT IN (SELECT incident FROM notices)""",
            *(self._name, before),
        )

    def add_rebaseline(self, start: datetime, change_began: datetime) -> None:
        self._ledger.run("INSERT INTO rebaselines VALUES (NULL, ?, ?, ?)", self._name, start, change_began)

    def rebaselines(self) -> list[Rebaseline]:
        """In the order that they were asked for."""
        query = "SELECT number, start, change_began FROM rebaselines WHERE monitor = ? ORDER BY number"
        return [Rebaseline(*row) for row in self._ledger.run(query, self._name)]

    @staticmethod
    def newest_rebaseline(ledger: Ledger) -> int:
        """Its number, among all monitors. Zero before the first."""
        return ledger.value("SELECT max(number) FROM rebaselines") or 0

    def _incident(self, row: sqlite3.Row) -> Incident:
        return Incident(
            id=row["id"],
            monitor=row["monitor"],
            segment=row["segment"] or None,
            alert=row["alert"],
            opened=in_zone(row["opened"], self._zone),
            closed=row["closed"] and in_zone(row["closed"], self._zone),
            summary=row["summary"],
            nats=row["nats"],
            covered_by=row["covered_by"],
        )
