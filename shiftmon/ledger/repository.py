"""One monitor's part of the ledger: how far it has come, its windows and its events."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Select, literal_column, select, text, true
from sqlalchemy.dialects.sqlite import insert

from shiftmon.config import MonitorConfig
from shiftmon.ledger.database import BEGINNING, END_OF_TIME, Ledger, in_zone
from shiftmon.ledger.incidents import IncidentRepository
from shiftmon.ledger.tables import events, monitors, uploads, windows
from shiftmon.records import Event, History, Window, WindowRecord
from shiftmon.result import Result


@dataclass(frozen=True)
class Progress:
    """What one cycle leaves for the next. A new field needs a default, so that older ledgers open."""

    config_hash: str = ""
    """Of the newest configuration that has worked."""
    baseline: str = ""
    """The id of the baseline that was last in use."""
    explicit_settings: str = ""
    """A hash of that baseline's settings as the user wrote them, defaults included."""
    software: str = ""
    """The version that last planned this monitor's windows."""
    hash_aliases: dict[str, str] = field(default_factory=dict)
    """For a hash in a baseline's id that an upgrade has changed, the one that stays in its place."""
    settled: datetime | None = None
    """Windows that start before this are final, and no cycle looks at them."""
    unreviewed: datetime | None = None
    """The start of the earliest window that the incident rules have not seen as it now is."""
    backfilled: bool = False
    rebaseline: int = 0
    """The number of the newest rebaseline that has been applied."""
    source_version: str | None = None
    idle_until: datetime | None = None
    """While the sources keep their version, there is nothing to do before this."""
    behind_since: datetime | None = None
    silent_since: datetime | None = None
    failing: dict[datetime, datetime] = field(default_factory=dict)
    """For the start of each window whose check fails, since when."""
    failures: int = 0
    """Cycles in a row with a failure."""
    last_success: datetime | None = field(default=None, compare=False)

    def has_worked(self, config_hash: str) -> bool:
        """Whether the last cycle that got anywhere had this configuration."""
        # Release 0.1.0 left no hash that can be compared, and its monitors must still report their failures.
        return self.config_hash == config_hash if self.config_hash else self.last_success is not None


@dataclass(frozen=True)
class RecordedWindow:
    """What planning needs of a window that has a result."""

    window: Window
    baseline: str
    content_hash: str
    mature: bool
    rows: int
    labelled: int
    software: str = ""
    """The version that computed `content_hash`."""


_PROGRESS = TypeAdapter(Progress)
_PLANNING_COLUMNS = (
    "start",
    "stop",
    "baseline",
    "content_hash",
    "mature",
    "row_count",
    "labelled",
    "software",
)


class MonitorRepository:
    """Records and events come back in the monitor's time zone, and each RecordedWindow in UTC."""

    def __init__(self, ledger: Ledger, monitor: MonitorConfig) -> None:
        self.incidents = IncidentRepository(ledger, monitor)
        self._ledger, self._name, self._zone = ledger, monitor.name, monitor.zone
        self._all = select(windows).filter_by(monitor=monitor.name)
        self._whole = select(*windows.c[_PLANNING_COLUMNS]).filter_by(monitor=monitor.name, segment="")
        self._update = windows.update().filter_by(monitor=monitor.name)

    def progress(self) -> Progress:
        saved = self._ledger.value(select(monitors.c.progress).filter_by(monitor=self._name))
        return _PROGRESS.validate_json(saved) if saved else Progress()

    def save(self, progress: Progress) -> None:
        values = {"monitor": self._name, "progress": _PROGRESS.dump_json(progress).decode()}
        self._ledger.run(monitors.insert().prefix_with("OR REPLACE").values(values))

    def add_event(self, event: Event) -> None:
        self._ledger.run(events.insert().values(vars(event)))

    def record(self, checked: RecordedWindow, results: Mapping[str | None, Result]) -> None:
        """Add a window's results by segment, or revise them. Call it inside a transaction."""
        for segment, result in results.items():
            key = {"monitor": self._name, "segment": segment or "", "start": checked.window.start}
            values = {
                "stop": checked.window.end,
                "baseline": checked.baseline,
                "content_hash": checked.content_hash,
                "software": checked.software,
                "mature": checked.mature,
                "row_count": result.rows.window,
                "labelled": result.rows.labelled,
                "has_covariate": result.covariate.status == "ok",
                "has_concept": result.concept.status == "ok",
                "link": None,
                "result": json.dumps(result.to_dict()),
            }
            looks = int(result.concept.status == "ok" and not result.provisional)
            first = insert(windows).values(**key, **values, revision=1, looks=looks)
            counted = {"revision": windows.c.revision + 1, "looks": windows.c.looks + looks}
            self._ledger.run(first.on_conflict_do_update(list(key), set_=values | counted))

    def set_content_hash(self, recorded: RecordedWindow) -> None:
        update = self._update.filter_by(start=recorded.window.start)
        self._ledger.run(update.values(content_hash=recorded.content_hash, software=recorded.software))

    def reopen(self, start: datetime) -> None:
        """Have the windows from `start` on checked afresh."""
        self._ledger.run(self._update.where(windows.c.start >= start).values(content_hash="", looks=0))

    def windows_since(self, time: datetime) -> list[RecordedWindow]:
        return self._windows(self._whole.where(windows.c.start >= time).order_by("start"))

    def window_before(self, time: datetime) -> RecordedWindow | None:
        return next(iter(self._windows(_last(self._whole.where(windows.c.start < time)))), None)

    def rows_in(self, window: Window) -> int | None:
        found = self._windows(self._whole.filter_by(start=window.start, stop=window.end))
        return found[0].rows if found else None

    def segments_at(self, start: datetime) -> list[str]:
        query = select(windows.c.segment).filter_by(monitor=self._name, start=start)
        return [row.segment for row in self._ledger.run(query) if row.segment]

    def link(self, segment: str | None, start: datetime) -> str | None:
        query = select(windows.c.link).filter_by(monitor=self._name, segment=segment or "", start=start)
        return self._ledger.value(query)

    def set_link(self, segment: str | None, start: datetime, link: str) -> None:
        self._ledger.run(self._update.filter_by(segment=segment or "", start=start).values(link=link))

    def start_back(self, count: int, before: datetime = END_OF_TIME) -> datetime:
        """The start of the window that lies `count` windows before that time."""
        query = _last(self._whole.where(windows.c.start < before)).offset(count - 1)
        return self._ledger.value(query) or BEGINNING

    def records(self, since: datetime = BEGINNING) -> list[WindowRecord]:
        return self._records(self._since(since))

    def records_at(self, start: datetime) -> list[WindowRecord]:
        return self._records(self._all.filter_by(start=start).order_by("segment"))

    def newest_with_rows(self, ended_by: datetime) -> WindowRecord | None:
        query = self._all.filter_by(segment="").where(
            text("row_count > 0"), windows.c.start < ended_by, windows.c.stop <= ended_by
        )
        return next(iter(self._records(_last(query))), None)

    def newest(self, since: datetime = BEGINNING) -> list[WindowRecord]:
        """For each segment of the last window, its newest record and the newest to measure each shift."""
        current = self._all.where(windows.c.start >= since, windows.c.content_hash != "")
        found = {
            (record.start.timestamp(), segment): record
            for segment in ["", *self.segments_at(self.start_back(1))]
            for measured in (true(), windows.c.has_covariate, windows.c.has_concept)
            for record in self._records(_last(current.filter_by(segment=segment).where(measured)))
        }
        return [found[key] for key in sorted(found)]

    def history(self, newest: int | None = None) -> History:
        """Everything, or the newest windows with the incidents and events of their time."""
        with self._ledger.transaction(write=False):
            since = BEGINNING if newest is None else self.start_back(newest)
            results, incidents = self._ledger.run(self._since(since)), self.incidents.since(since)
            query = select(events).filter_by(monitor=self._name).where(events.c.time >= since)
            rows = self._ledger.run(query.order_by("time", literal_column("rowid")))
        changes = (Event(self._name, in_zone(row.time, self._zone), row.kind, row.message) for row in rows)
        return History(self._name, tuple(map(self._record, results)), tuple(incidents), tuple(changes))

    def prune(self, before: datetime) -> None:
        """Forget what ended before that time, unless an output has yet to get it."""
        uploaded = windows.c.start.not_in(select(uploads.c.start).filter_by(monitor=self._name))
        ended = (windows.c.start < before) & (windows.c.stop <= before)
        self._ledger.run(windows.delete().filter_by(monitor=self._name).where(ended, uploaded))
        self._ledger.run(events.delete().filter_by(monitor=self._name).where(events.c.time < before))
        self.incidents.prune(before)

    def _since(self, time: datetime) -> Select:
        return self._all.where(windows.c.start >= time).order_by("start", "segment")

    def _windows(self, query: Select) -> list[RecordedWindow]:
        return [RecordedWindow(Window(start, stop), *rest) for start, stop, *rest in self._ledger.run(query)]

    def _records(self, query: Select) -> list[WindowRecord]:
        return [self._record(row) for row in self._ledger.run(query)]

    def _record(self, row: Any) -> WindowRecord:
        return WindowRecord(
            monitor=self._name,
            segment=row.segment or None,
            start=in_zone(row.start, self._zone),
            end=in_zone(row.stop, self._zone),
            result=Result.from_dict(json.loads(row.result)),
            baseline=row.baseline,
            revision=row.revision,
            content_hash=row.content_hash,
            mature=bool(row.mature),
            looks=max(row.looks, 1),
        )


def _last(query: Select) -> Select:
    return query.order_by(windows.c.start.desc()).limit(1)
