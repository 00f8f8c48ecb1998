"""One monitor's incidents, and the rebaselines that close them."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Executable, func, select, union_all

from shiftmon.config import MonitorConfig
from shiftmon.ledger.database import END_OF_TIME, Ledger, in_zone
from shiftmon.ledger.tables import incidents, notices, rebaselines
from shiftmon.records import FAILURES, Incident


@dataclass(frozen=True)
class Rebaseline:
    number: int
    start: datetime
    change_began: datetime
    """When the spike that was accepted opened, or `start`. No moving baseline reaches back beyond it."""


class IncidentRepository:
    def __init__(self, ledger: Ledger, monitor: MonitorConfig) -> None:
        self._ledger, self._name, self._zone = ledger, monitor.name, monitor.zone
        self._own = select(incidents).where(incidents.c.monitor == monitor.name)

    def get(self, id: str) -> Incident | None:
        return next(iter(self._read(select(incidents).where(incidents.c.id == id))), None)

    def open(self) -> list[Incident]:
        return self.since(END_OF_TIME)

    def since(self, time: datetime) -> list[Incident]:
        """Those that are open, or closed at that time or later; oldest first."""
        closed = incidents.c.closed
        # With OR, SQLite would walk all the monitor's incidents.
        both = union_all(self._own.where(closed.is_(None)), self._own.where(closed >= time))
        return self._read(both.order_by("opened", "alert", "segment"))

    def failures(self) -> list[Incident]:
        return self._read(self._own.where(incidents.c.alert.in_(FAILURES)))

    def put(self, incident: Incident) -> None:
        values = vars(incident) | {"segment": incident.segment or ""}
        self._ledger.run(incidents.insert().prefix_with("OR REPLACE").values(values))

    def prune(self, before: datetime) -> None:
        sent = incidents.c.id.not_in(select(notices.c.incident))
        self._ledger.run(
            incidents.delete().where(incidents.c.monitor == self._name, incidents.c.closed < before, sent)
        )

    def add_rebaseline(self, start: datetime, change_began: datetime) -> None:
        self._ledger.run(
            rebaselines.insert().values(monitor=self._name, start=start, change_began=change_began)
        )

    def rebaselines(self) -> list[Rebaseline]:
        """In the order that they were asked for."""
        rows = self._ledger.run(select(rebaselines).filter_by(monitor=self._name).order_by("number"))
        return [Rebaseline(row.number, row.start, row.change_began) for row in rows]

    @staticmethod
    def newest_rebaseline(ledger: Ledger) -> int:
        """Its number, among all monitors. Zero before the first."""
        return ledger.value(select(func.max(rebaselines.c.number))) or 0

    def _read(self, query: Executable) -> list[Incident]:
        return [
            Incident(
                id=row.id,
                monitor=row.monitor,
                segment=row.segment or None,
                alert=row.alert,
                opened=in_zone(row.opened, self._zone),
                closed=row.closed and in_zone(row.closed, self._zone),
                summary=row.summary,
                nats=row.nats,
                covered_by=row.covered_by,
            )
            for row in self._ledger.run(query)
        ]
