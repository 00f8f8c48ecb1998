"""One monitor's part of the ledger: how far it has come, its windows and its events."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import TypeAdapter

from shiftmon.config import MonitorConfig
from shiftmon.monitor.ledger.database import BEGINNING, END_OF_TIME, Ledger, in_zone
from shiftmon.monitor.ledger.incidents import Incidents
from shiftmon.monitor.windows import Window
from shiftmon.records import Event, History, WindowRecord
from shiftmon.result import Result


@dataclass(frozen=True)
class Progress:
    """What one cycle leaves for the next. A new field needs a default, so that older ledgers open."""

    settings: str = ""
    """Digest of the newest settings that have worked."""
    baseline: str = ""
    """The baseline that the events last spoke of."""
    settled: datetime | None = None
    """Windows that start before this are final, and no cycle looks at them."""
    unreviewed: datetime | None = None
    """The start of the earliest window that the incident rules have not seen as it now is."""
    backfilled: bool = False
    rebaseline: int = 0
    """The number of the newest rebaseline that has been applied."""
    stamp: str | None = None
    idle_until: datetime | None = None
    """While the sources keep their stamp, there is nothing to do before this."""
    behind_since: datetime | None = None
    silent_since: datetime | None = None
    failing: dict[datetime, datetime] = field(default_factory=dict)
    """For the start of each window whose check fails, since when."""
    failures: int = 0
    """Cycles in a row with a failure."""
    last_success: datetime | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Entry:
    """What planning needs of a recorded window."""

    window: Window
    baseline: str
    digest: str
    mature: bool
    rows: int
    labelled: int


_PROGRESS = TypeAdapter(Progress)
_ENTRY = "SELECT start, stop, baseline, digest, mature, row_count, labelled FROM windows"
_WHOLE = "monitor = ? AND segment = ''"


class Book:
    """Records and events come back in the monitor's time zone, and entries in UTC."""

    def __init__(self, ledger: Ledger, monitor: MonitorConfig) -> None:
        self.ledger = ledger
        self.incidents = Incidents(ledger, monitor)
        self._name, self._zone = monitor.name, monitor.zone

    def progress(self) -> Progress:
        text = self.ledger.value("SELECT progress FROM monitors WHERE monitor = ?", self._name)
        return _PROGRESS.validate_json(text) if text else Progress()

    def save(self, progress: Progress) -> None:
        self.ledger.run(
            "REPLACE INTO monitors VALUES (?, ?)", self._name, _PROGRESS.dump_json(progress).decode()
        )

    def add_event(self, event: Event) -> None:
        self.ledger.run(
            "INSERT INTO events VALUES (?, ?, ?, ?)", self._name, event.time, event.kind, event.message
        )

    def record(
        self,
        window: Window,
        results: Mapping[str | None, Result],
        *,
        baseline: str,
        digest: str,
        mature: bool,
    ) -> None:
        """Add a window's results, or revise them. Call it inside a transaction."""
        for segment, result in results.items():
            has_concept = result.concept.status == "ok"
            self.ledger.run(
                """INSERT INTO windows VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, NULL, ?)
                ON CONFLICT DO UPDATE SET stop = excluded.stop, baseline = excluded.baseline,
                    digest = excluded.digest, mature = excluded.mature, revision = revision + 1,
                    looks = looks + excluded.looks, row_count = excluded.row_count,
                    labelled = excluded.labelled, has_covariate = excluded.has_covariate,
                    has_concept = excluded.has_concept, link = NULL, result = excluded.result""",
                *(self._name, segment or "", window.start, window.end, baseline, digest, mature),
                has_concept and not result.provisional,
                *(result.rows.window, result.rows.labelled, result.covariate.status == "ok", has_concept),
                json.dumps(result.to_dict()),
            )

    def reopen(self, start: datetime) -> None:
        """Have the windows from `start` on checked afresh."""
        self.ledger.run(
            "UPDATE windows SET digest = '', looks = 0 WHERE monitor = ? AND start >= ?", self._name, start
        )

    def entries(self, since: datetime) -> list[Entry]:
        return self._entries("start >= ? ORDER BY start", since)

    def entry_before(self, time: datetime) -> Entry | None:
        return next(iter(self._entries("start < ? ORDER BY start DESC LIMIT 1", time)), None)

    def rows_in(self, window: Window) -> int | None:
        query = f"SELECT row_count FROM windows WHERE {_WHOLE} AND start = ? AND stop = ?"
        return self.ledger.value(query, self._name, window.start, window.end)

    def segments_at(self, start: datetime) -> list[str]:
        query = "SELECT segment FROM windows WHERE monitor = ? AND start = ? AND segment != ''"
        return [row["segment"] for row in self.ledger.run(query, self._name, start)]

    def link(self, segment: str | None, start: datetime) -> str | None:
        query = "SELECT link FROM windows WHERE monitor = ? AND segment = ? AND start = ?"
        return self.ledger.value(query, self._name, segment or "", start)

    def set_link(self, segment: str | None, start: datetime, link: str) -> None:
        update = "UPDATE windows SET link = ? WHERE monitor = ? AND segment = ? AND start = ?"
        self.ledger.run(update, link, self._name, segment or "", start)

    def start_back(self, count: int, before: datetime = END_OF_TIME) -> datetime:
        """The start of the window that lies `count` windows before that time."""
        query = f"SELECT start FROM windows WHERE {_WHOLE} AND start < ? ORDER BY start DESC LIMIT 1 OFFSET ?"
        return self.ledger.value(query, self._name, before, count - 1) or BEGINNING

    def records(self, since: datetime = BEGINNING) -> list[WindowRecord]:
        return self._records("start >= ? ORDER BY start, segment", since)

    def records_at(self, start: datetime) -> list[WindowRecord]:
        return self._records("start = ? ORDER BY segment", start)

    def newest_with_rows(self, ended_by: datetime) -> WindowRecord | None:
        condition = "segment = '' AND row_count > 0 AND start < ? AND stop <= ? ORDER BY start DESC LIMIT 1"
        return next(iter(self._records(condition, ended_by, ended_by)), None)

    def newest(self, since: datetime = BEGINNING) -> list[WindowRecord]:
        """For each segment of the last window, its newest record and the newest to measure each shift."""
        found = {
            (record.start.timestamp(), segment): record
            for segment in ["", *self.segments_at(self.start_back(1))]
            for measured in ("TRUE", "has_covariate", "has_concept")
            for record in self._records(
                f"segment = ? AND start >= ? AND digest != '' AND {measured} ORDER BY start DESC LIMIT 1",
                segment,
                since,
            )
        }
        return [found[key] for key in sorted(found)]

    def history(self, newest: int | None = None) -> History:
        """Everything, or the newest windows with the incidents and events of their time."""
        with self.ledger.transaction(write=False):
            since = BEGINNING if newest is None else self.start_back(newest)
            windows, incidents = (
                self._select("start >= ? ORDER BY start, segment", since),
                self.incidents.since(since),
            )
            query = "SELECT * FROM events WHERE monitor = ? AND time >= ? ORDER BY time, rowid"
            rows = self.ledger.run(query, self._name, since)
        events = (
            Event(self._name, in_zone(row["time"], self._zone), row["kind"], row["message"]) for row in rows
        )
        return History(self._name, tuple(map(self._record, windows)), tuple(incidents), tuple(events))

    def prune(self, before: datetime) -> None:
        """Forget what ended before that time, unless an output has yet to get it."""
        self.ledger.run(
            """DELETE FROM windows WHERE monitor = ? AND start < ? AND stop <= ?
            AND start NOT IN (SELECT start FROM uploads WHERE monitor = ?)""",
            *(self._name, before, before, self._name),
        )
        self.ledger.run("DELETE FROM events WHERE monitor = ? AND time < ?", self._name, before)
        self.incidents.prune(before)

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        rows = self.ledger.run(f"{_ENTRY} WHERE {_WHOLE} AND {condition}", self._name, *values)
        return [Entry(Window(start, stop), *rest) for start, stop, *rest in rows]

    def _select(self, condition: str, *values: object) -> list[sqlite3.Row]:
        return self.ledger.run(
            f"SELECT * FROM windows WHERE monitor = ? AND {condition}", self._name, *values
        )

    def _records(self, condition: str, *values: object) -> list[WindowRecord]:
        return [self._record(row) for row in self._select(condition, *values)]

    def _record(self, row: sqlite3.Row) -> WindowRecord:
        return WindowRecord(
            monitor=self._name,
            segment=row["segment"] or None,
            start=in_zone(row["start"], self._zone),
            end=in_zone(row["stop"], self._zone),
            result=Result.from_dict(json.loads(row["result"])),
            baseline=row["baseline"],
            revision=row["revision"],
            digest=row["digest"],
            mature=bool(row["mature"]),
            looks=max(row["looks"], 1),
        )
