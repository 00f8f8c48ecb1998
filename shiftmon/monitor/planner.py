"""Which windows a cycle checks, and against which baseline. A recorded window with rows keeps its bounds."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from pathlib import Path

from shiftmon.config import MonitorConfig
from shiftmon.errors import ConfigError
from shiftmon.ledger import Rebaseline, RecordedWindow
from shiftmon.monitor.baseline_store import BaselineStore, is_moving, moving_span, software_version
from shiftmon.monitor.baselines import BaselineArchive, BaselineId, settings_hash, span_hash
from shiftmon.monitor.tasks import CheckRequest, count_windows, live_span
from shiftmon.monitor.transaction import CycleTransaction
from shiftmon.monitor.windows import Calendar
from shiftmon.records import Window
from shiftmon.sources.cache import fingerprint
from shiftmon.sources.reader import WindowCounts

EMPTY_ALONE = 7
"""So many empty periods in a row get a window each. Those that follow share one."""
MOST_PERIODS = 200_000


@dataclass(frozen=True)
class CandidateWindow:
    """A calendar period, or a recorded window that has rows."""

    window: Window
    starts_recorded: bool = False
    """A recorded window starts here."""
    fixed: bool = False
    """It is a recorded window with rows, and is neither joined nor split."""


@dataclass(frozen=True)
class PlannedWindow:
    """A window and what it holds now. The counts of joined periods have no content hash."""

    window: Window
    counts: WindowCounts


class Planner:
    """Counts the windows that are not yet final, and compares them with what the ledger has of them."""

    def __init__(
        self,
        monitor: MonitorConfig,
        state_dir: Path,
        executor: Executor,
        transaction: CycleTransaction,
        accepted: Rebaseline | None,
        now: datetime,
    ) -> None:
        self._monitor, self._state_dir, self._now, self._accepted = monitor, state_dir, now, accepted
        self._transaction, self._repository, self._calendar = (
            transaction,
            transaction.repository,
            Calendar(monitor),
        )
        self.baselines = BaselineStore(monitor, state_dir, executor, transaction.progress)

        live_first, live_last = executor.submit(live_span, monitor, state_dir).result() or (None, None)
        self._live_first: datetime | None = live_first
        self._fixed = None if is_moving(monitor) else self._in_use(self.baselines.fixed(now))
        transaction.stage(hash_aliases=self.baselines.aliases)
        first = self._calendar.first(self._fixed.summary.last_time if self._fixed else None, self._live_first)
        self.start = transaction.progress.settled or (first.start if first else None)
        recorded = self._repository.windows_since(self.start) if self.start else []
        found = candidates(self._calendar, self.start, recorded, live_last, now) if self.start else []
        windows = [candidate.window for candidate in found]
        counts, self.problems = executor.submit(count_windows, monitor, state_dir, windows, now).result()
        self.windows, self.waiting = join_periods(found, counts, monitor.min_rows)
        self._counts = {planned.window: planned.counts for planned in self.windows}
        self._recorded = {each.window.start: each for each in [*recorded, *self._rehash(recorded)]}

    def due(self) -> Iterator[PlannedWindow]:
        """Lazily, because a spike in one window moves the baseline of the next."""
        return filter(self._needs_a_check, self.windows)

    def request(self, window: Window) -> CheckRequest:
        recorded = self._recorded.get(window.start)
        joined = window.end > self._calendar.containing(window.start).end
        incidents = sorted(self._repository.incidents.open(), key=lambda incident: bool(incident.covered_by))
        return CheckRequest(
            self._monitor,
            self._state_dir,
            window,
            self._now,
            self._baseline_for(window),
            self._calendar.usual_rows(window, self._rows_in),
            tuple(self._repository.segments_at(window.start)),
            expect_empty=joined and not self._monitor.min_rows and not (recorded and recorded.rows),
            alerting_segments=tuple(incident.segment for incident in incidents if incident.segment),
        )

    def content_hash(self, counts: WindowCounts) -> str:
        """A window is checked again when its rows change, or what is asked of its labels."""
        return fingerprint(counts.content_hash, self._monitor.delay, self._monitor.coverage)

    def _rehash(self, recorded: Sequence[RecordedWindow]) -> list[RecordedWindow]:
        """Give today's hashes to the unchanged windows that other software hashed, so that none is revised.

        One hash that still fits shows that they can be compared. Otherwise only the counts can. It is
        done once, since a window that is left with its old hash has changed, and still awaits its check.
        """
        if self._transaction.progress.software == software_version():
            return []
        self._transaction.stage(software=software_version())
        older = [
            (old, counts)
            for old in recorded
            if old.content_hash and old.software != software_version()
            if (counts := self._counts.get(old.window)) and not counts.problem
        ]
        unchanged = [(old, counts) for old, counts in older if old.content_hash == self.content_hash(counts)]
        if not any(old.rows for old, _ in unchanged):
            unchanged = [(old, c) for old, c in older if (old.rows, old.labelled) == (c.rows, c.labelled)]
        rehashed = [
            replace(old, content_hash=self.content_hash(c), software=software_version())
            for old, c in unchanged
        ]
        if rehashed:
            self._transaction.set_content_hashes(rehashed)
        return rehashed

    def _rows_in(self, window: Window) -> int | None:
        return self._counts.get(window, WindowCounts()).rows or self._repository.rows_in(window)

    def _needs_a_check(self, planned: PlannedWindow) -> bool:
        window, counts, recorded = planned.window, planned.counts, self._recorded.get(planned.window.start)
        if recorded is None or recorded.window != window:
            return True
        if self._purged(counts, recorded):
            return False
        if not recorded.content_hash:
            return True
        old = BaselineId.parse(recorded.baseline)
        replaced = self._before_rebaseline(window) and old.settings != self.baselines.settings
        if replaced or not self._revisable(recorded):
            return False
        changed = counts.problem or self.content_hash(counts) != recorded.content_hash
        matured = self._calendar.mature_at(window) <= self._now and not recorded.mature
        return bool(changed or (recorded.rows and (matured or self._baseline_revised(recorded, old))))

    def _revisable(self, recorded: RecordedWindow) -> bool:
        """A window that still lacks rows or labels gets a last check, however late the cycle comes."""
        unlabelled = self._monitor.label and recorded.labelled < recorded.rows
        lacking = not recorded.rows or not recorded.mature or unlabelled
        unfinished = lacking or recorded.window.start in self._transaction.progress.failing
        return bool(unfinished or self._now < self._calendar.final_at(recorded.window))

    def _purged(self, counts: WindowCounts, recorded: RecordedWindow) -> bool:
        """Rows that the source deleted as they aged. Their result stands."""
        if counts.problem or counts.rows >= recorded.rows:
            return False
        oldest = self._live_first is not None and self._live_first > recorded.window.start
        return not counts.rows or (
            oldest and self._repository.window_before(recorded.window.start) is not None
        )

    def _baseline_revised(self, recorded: RecordedWindow, old: BaselineId) -> bool:
        """The same baseline has new labels or late rows, or a spike has moved its span."""
        window = recorded.window
        if not recorded.mature or old.settings != self.baselines.settings or self._before_rebaseline(window):
            return False
        if self._fixed is None:
            # A baseline that stood still for longer than it turned out to need is as good.
            span = self._span(window)
            return span != self._calendar.baseline_span(window) and old.rows != span_hash(span)
        return old.rows == self._fixed.id.rows and old != self._fixed.id

    def _before_rebaseline(self, window: Window) -> bool:
        return self._accepted is not None and window.start < self._accepted.start

    def _baseline_for(self, window: Window) -> BaselineArchive:
        if self._fixed is None:
            return self._in_use(self.baselines.of(self._span(window), self._now))
        # Old rows against a baseline that replaced theirs would read as a shift that never happened.
        recorded, current = self._recorded.get(window.start), self._fixed.id
        if recorded is None and self._before_rebaseline(window):
            recorded = self._repository.window_before(window.start)
        if recorded and recorded.content_hash and (recorded.rows or self._before_rebaseline(window)):
            old = BaselineId.parse(recorded.baseline)
            if old.settings == current.settings and old.rows != current.rows and not old.unlabelled:
                return self.baselines.load(old) or self._fixed
        return self._fixed

    def _span(self, window: Window) -> Window:
        accepted = None if self._before_rebaseline(window) else self._accepted
        incidents = [
            incident
            for incident in self._repository.incidents.failures()
            if accepted is None or (incident.opened >= accepted.start and incident.opened != incident.closed)
        ]
        return moving_span(self._monitor, window, incidents, accepted.change_began if accepted else None)

    def _in_use(self, archive: BaselineArchive) -> BaselineArchive:
        """Have the history say so when the baseline is new, unless it only moved on."""
        last, summary = self._transaction.progress.baseline, archive.summary
        if not last:
            cause = "Prepared the baseline"
        elif BaselineId.parse(last).settings != archive.id.settings:
            cause = "Prepared the baseline again, because its settings changed"
        elif last != str(archive.id) and not is_moving(self._monitor):
            cause = "Prepared the baseline again, because its data changed"
        else:
            cause = ""
        if cause:
            remark = " Its labels are not mature yet." * archive.id.unlabelled
            if summary.labels_dropped:
                remark += (
                    f" Left out {summary.labels_dropped:,} labels of its newest rows, where many are missing."
                )
            self._transaction.add_event("baseline", f"{cause} ({summary.rows:,} rows).{remark}")
        explicit = settings_hash(self._monitor, as_written=True)
        self._transaction.stage(baseline=str(archive.id), explicit_settings=explicit)
        return archive


def candidates(
    calendar: Calendar,
    start: datetime,
    recorded: Sequence[RecordedWindow],
    last_row: datetime | None,
    now: datetime,
) -> list[CandidateWindow]:
    """Everything from `start` on that is due, without gap or overlap."""
    due_until = calendar.due_until(now)
    found: list[CandidateWindow] = []
    starts_recorded = False
    for each in recorded:
        if each.window.end > due_until:
            due_until = min(due_until, each.window.start)
            break
        found += _periods(calendar, Window(start, each.window.start), last_row, starts_recorded)
        if each.rows:
            found.append(CandidateWindow(each.window, starts_recorded=True, fixed=True))
        start, starts_recorded = (each.window.end, False) if each.rows else (each.window.start, True)
    found += islice(_periods(calendar, Window(start, due_until), last_row, starts_recorded), MOST_PERIODS + 1)
    if len(found) > MOST_PERIODS:
        raise ConfigError(
            f"over {MOST_PERIODS:,} windows are due since {start:%Y-%m-%d}; set a later `start`, "
            "or a longer `window`"
        )
    return found


def _periods(
    calendar: Calendar, stretch: Window, last_row: datetime | None, starts_recorded: bool
) -> Iterator[CandidateWindow]:
    """Calendar periods, but the far side of the last row is one candidate, however many years it lasts."""
    start, beyond = stretch.start, 0
    while start < stretch.end:
        beyond += last_row is None or start > last_row
        end = stretch.end if beyond > EMPTY_ALONE else min(calendar.containing(start).end, stretch.end)
        yield CandidateWindow(Window(start, end), starts_recorded and start == stretch.start)
        start = end


def join_periods(
    found: Sequence[CandidateWindow], all_counts: Sequence[WindowCounts], min_rows: int
) -> tuple[list[PlannedWindow], list[PlannedWindow]]:
    """The windows, and the periods at the end that still wait for `min_rows`."""
    windows: list[PlannedWindow] = []
    joining: list[PlannedWindow] = []
    empty_run = 0
    for candidate, counts in zip(found, all_counts, strict=True):
        empty_run = 0 if counts.rows or counts.problem else empty_run + 1
        if joining and (candidate.starts_recorded or (not min_rows and not empty_run)):
            windows.append(_joined(joining))
            joining = []
        joining.append(PlannedWindow(candidate.window, counts))
        # Periods without rows add nothing, so the sum is not worked out for each of a long silence.
        enough = counts.rows and sum(part.counts.rows for part in joining) >= min_rows
        if candidate.fixed or counts.problem or enough or (not min_rows and empty_run <= EMPTY_ALONE):
            windows.append(_joined(joining))
            joining = []
    if joining and not min_rows:
        return [*windows, _joined(joining)], []
    return windows, joining


def _joined(parts: Sequence[PlannedWindow]) -> PlannedWindow:
    window = Window(parts[0].window.start, parts[-1].window.end)
    rows, labelled = sum(part.counts.rows for part in parts), sum(part.counts.labelled for part in parts)
    if len(parts) == 1 or not rows:
        return PlannedWindow(window, parts[-1].counts)
    return PlannedWindow(window, WindowCounts(rows, labelled, "", parts[-1].counts.problem))


def silent_since(waiting: Sequence[PlannedWindow]) -> datetime | None:
    """The start of the periods at the end that have no rows."""
    since = None
    for part in waiting:
        since = None if part.counts.rows else since or part.window.start
    return since
