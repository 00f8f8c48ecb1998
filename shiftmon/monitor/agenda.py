"""Which windows a cycle checks, and against which baseline."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from datetime import datetime
from pathlib import Path

from shiftmon.config import MonitorConfig
from shiftmon.monitor import plan
from shiftmon.monitor.baselines import Shelf, moves, moving_span
from shiftmon.monitor.check import Check, live_span, survey
from shiftmon.monitor.journal import Journal
from shiftmon.monitor.ledger import Entry, Rebaseline
from shiftmon.monitor.plan import Slot
from shiftmon.monitor.prepared import BaselineId, Prepared
from shiftmon.monitor.preparing import settings_digest, span_digest
from shiftmon.monitor.windows import Calendar, Window
from shiftmon.sources.cache import fingerprint


class Agenda:
    """One survey of the windows that are not yet final, beside what the ledger has of them."""

    def __init__(
        self,
        monitor: MonitorConfig,
        state_dir: Path,
        executor: Executor,
        journal: Journal,
        accepted: Rebaseline | None,
        now: datetime,
    ) -> None:
        self._monitor, self._state_dir, self._now = monitor, state_dir, now
        self._journal, self._book, self._accepted = journal, journal.book, accepted
        self._calendar, self._shelf = Calendar(monitor), Shelf(monitor, state_dir, executor)
        self._settings = settings_digest(monitor)

        live = executor.submit(live_span, monitor, state_dir).result()
        self._live_first: datetime | None = live[0] if live else None
        live_last = live[1] if live else None
        self._fixed = None if moves(monitor) else self._announced(self._shelf.fixed(now))
        self.start = journal.progress.settled or self._first_start()
        entries = self._book.entries(self.start) if self.start else []
        pieces = plan.pieces(self._calendar, self.start, entries, live_last, now) if self.start else []
        windows = [piece.window for piece in pieces]
        tallies, self.problems = executor.submit(survey, monitor, state_dir, windows, now).result()
        self.slots, self.waiting = plan.slots(pieces, tallies, monitor.min_rows)
        self._entries = {entry.window.start: entry for entry in entries}
        self._rows = {slot.window: slot.tally.rows for slot in self.slots}

    def digest(self, of_rows: str) -> str:
        """A window is checked again when its rows change, or what is asked of its labels."""
        return fingerprint(of_rows, self._monitor.delay, self._monitor.coverage)

    def due(self) -> Iterator[Slot]:
        """Lazily, because a spike in one window moves the baseline of the next."""
        return filter(self._needs_a_check, self.slots)

    def job(self, slot: Slot) -> Check:
        window, entry = slot.window, self._entries.get(slot.window.start)
        joined = window.end > self._calendar.containing(window.start).end
        return Check(
            self._monitor,
            self._state_dir,
            window,
            self._now,
            self._baseline_for(window),
            self._mature(window),
            plan.usual_rows(self._calendar, window, lambda w: self._rows.get(w) or self._book.rows_in(w)),
            tuple(self._book.segments_at(window.start)),
            silence=joined and not self._monitor.min_rows and not (entry and entry.rows),
        )

    def keep_baselines_of(self, entries: Sequence[Entry]) -> None:
        self._shelf.keep_only({self._journal.progress.baseline, *(entry.baseline for entry in entries)})

    def _first_start(self) -> datetime | None:
        first = self._calendar.first(self._fixed.summary.last_time if self._fixed else None, self._live_first)
        return first.start if first else None

    def _mature(self, window: Window) -> bool:
        return self._calendar.mature_at(window) <= self._now

    def _needs_a_check(self, slot: Slot) -> bool:
        window, entry = slot.window, self._entries.get(slot.window.start)
        if entry is None or entry.window != window:
            return True
        if self._purged(slot, entry):
            return False
        if not entry.digest:
            return True
        old = BaselineId.parse(entry.baseline)
        if not self._revisable(entry) or (self._before_rebaseline(window) and old.settings != self._settings):
            return False
        changed = slot.tally.problem or self.digest(slot.tally.digest) != entry.digest
        matured = self._mature(window) and not entry.mature
        return bool(changed or (entry.rows and (matured or self._baseline_revised(entry, old))))

    def _revisable(self, entry: Entry) -> bool:
        """A window that still lacks rows or labels gets a last look, however late the cycle comes."""
        lacking = not entry.rows or not entry.mature or (self._monitor.label and entry.labelled < entry.rows)
        unfinished = lacking or entry.window.start in self._journal.progress.failing
        return bool(unfinished or self._now < self._calendar.final_at(entry.window))

    def _purged(self, slot: Slot, entry: Entry) -> bool:
        """Rows that the source deleted as they aged. Their result stands."""
        if slot.tally.problem or slot.tally.rows >= entry.rows:
            return False
        oldest = self._live_first is not None and self._live_first > entry.window.start
        return not slot.tally.rows or (oldest and self._book.entry_before(entry.window.start) is not None)

    def _baseline_revised(self, entry: Entry, old: BaselineId) -> bool:
        """The same baseline has new labels or late rows, or a spike has moved its span."""
        if not entry.mature or old.settings != self._settings or self._before_rebaseline(entry.window):
            return False
        if self._fixed is None:
            # A baseline that stood still for longer than it turned out to need is as good.
            span = self._span(entry.window)
            return span != self._calendar.baseline_span(entry.window) and old.rows != span_digest(span)
        return old.rows == self._fixed.id.rows and old != self._fixed.id

    def _before_rebaseline(self, window: Window) -> bool:
        return self._accepted is not None and window.start < self._accepted.start

    def _baseline_for(self, window: Window) -> Prepared:
        if self._fixed is None:
            return self._announced(self._shelf.of(self._span(window), self._now))
        # Old rows against a baseline that replaced theirs would read as a shift that never happened.
        entry = self._entries.get(window.start)
        if entry is None and self._before_rebaseline(window):
            entry = self._book.entry_before(window.start)
        if entry and entry.digest and (entry.rows or self._before_rebaseline(window)):
            old = BaselineId.parse(entry.baseline)
            if old.settings == self._settings and old.rows != self._fixed.id.rows and not old.unlabelled:
                return self._shelf.stored(old) or self._fixed
        return self._fixed

    def _span(self, window: Window) -> Window:
        accepted = None if self._before_rebaseline(window) else self._accepted
        incidents = [
            incident
            for incident in self._book.incidents.of_kind("concept_spike")
            if accepted is None or (incident.opened >= accepted.start and incident.opened != incident.closed)
        ]
        return moving_span(self._monitor, window, incidents, accepted.change_began if accepted else None)

    def _announced(self, prepared: Prepared) -> Prepared:
        """Have the history say so when the baseline is new, unless it only moved on."""
        last, summary = self._journal.progress.baseline, prepared.summary
        if not last:
            cause = "Prepared the baseline"
        elif BaselineId.parse(last).settings != prepared.id.settings:
            cause = "Prepared the baseline again, because its settings changed"
        elif last != str(prepared.id) and not moves(self._monitor):
            cause = "Prepared the baseline again, because its data changed"
        else:
            cause = ""
        if cause:
            remark = " Its labels are not mature yet." * prepared.id.unlabelled
            if summary.labels_dropped:
                remark += (
                    f" Left out {summary.labels_dropped:,} labels of its newest rows, where many are missing."
                )
            self._journal.tell("baseline", f"{cause} ({summary.rows:,} rows).{remark}")
        self._journal.stage(baseline=str(prepared.id))
        return prepared
