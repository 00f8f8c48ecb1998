"""One monitor's data, put through the daemon's own baseline preparation and window check."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from shiftmon.backtest.findings import Remark
from shiftmon.backtest.outlook import Outlook, unfit_settings
from shiftmon.baseline import Baseline
from shiftmon.config import MonitorConfig
from shiftmon.errors import DataError
from shiftmon.ledger import Progress
from shiftmon.monitor.baseline_store import BaselineStore, is_moving, moving_span
from shiftmon.monitor.baselines import BaselineArchive
from shiftmon.monitor.tasks import CheckRequest, check_window
from shiftmon.monitor.windows import Calendar
from shiftmon.monitor.workers import Workers
from shiftmon.records import Window
from shiftmon.result import Result
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.names import find_column
from shiftmon.sources.reader import WindowReader

_RECENT_WINDOWS = 8


class CheckWarning(Exception):
    """The monitor would run, but perhaps not as its user expects."""


class DryRun:
    """Each step returns what it found, or raises. A temporary folder stands in for `state_dir`."""

    def __init__(self, monitor: MonitorConfig, folder: Path, now: datetime) -> None:
        self._monitor, self._folder, self._now, self._calendar = monitor, folder, now, Calendar(monitor)
        self._reader = WindowReader(monitor, folder)
        self._newest: Window | None = None
        self._archive: BaselineArchive | None = None
        self._labels_missing = False
        self._window_rows: list[int] = []
        self._results: list[Result] = []

    def steps(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """Lazy, because a step is left out when one that it builds on has failed."""
        monitor = self._monitor
        yield "live", self._live
        if monitor.labels:
            yield "labels", self._labels
        if self._newest or monitor.baseline.kind == "source":
            yield "baseline", self._baseline
        if self._newest and self._archive:
            yield "newest window", self._window

    def outlook(self) -> Iterator[Remark]:
        """From what the steps found."""
        if self._archive:
            facts = self._window_rows, self._results, self._labels_missing
            yield from Outlook(self._monitor, self._archive, *facts).remarks()
        else:
            yield from unfit_settings(self._monitor)

    def _live(self) -> str:
        source = self._monitor.live
        span = self._reader.span()
        if span:
            self._newest = self._calendar.containing(min(span[1], self._now))
        rows, undated = self._reader.count_live()
        if span is None:
            raise CheckWarning(f"{source.describe()} has no dated rows yet")
        first, last = (f"{time.astimezone(self._monitor.zone):%Y-%m-%d %H:%M}" for time in span)
        found = f"{rows:,} rows from {first} to {last}"
        if undated:
            raise CheckWarning(f"{found}; {undated:,} have no {self._monitor.time!r}, and are in no window")
        return found

    def _labels(self) -> str:
        source = self._monitor.labels
        assert source is not None
        if (rows := self._reader.count_labels()) is None:
            raise CheckWarning(f"{source.path} has no file yet")
        span = self._reader.span() if self._newest else None
        if rows and span:
            # The newest rows may rightly have none yet, so look at the newest that should.
            wait = self._monitor.delay or self._monitor.revise_for
            newest = self._calendar.containing(max(span[0], min(span[1], self._now - wait)))
            (counts,) = self._reader.count_windows([newest], self._now)
            if counts.rows and not counts.labelled:
                raise CheckWarning(
                    f"{rows:,} rows, yet no live row has a label around {newest.start:%Y-%m-%d}; check `id`"
                )
        return f"{rows:,} rows"

    def _baseline(self) -> str:
        monitor = self._monitor
        with Workers() as workers:
            store = BaselineStore(monitor, self._folder, workers, Progress())
            if self._newest and is_moving(monitor):
                archive = store.of(moving_span(monitor, self._newest, []), self._now)
            else:
                archive = store.fixed(self._now)
        summary = archive.summary
        if summary.rows < FEWEST_ROWS:
            fault = CheckWarning if is_moving(monitor) else DataError
            raise fault(
                f"it has {summary.rows} rows, and needs {FEWEST_ROWS} or more; give it a longer stretch"
            )
        self._archive = archive
        baseline = Baseline.from_bytes(archive.baseline(None))
        found = f"{summary.rows:,} rows, {len(baseline.features)} features"
        found += "".join(f"; {name!r} is left out ({why})" for name, why in baseline.encoder.left_out.items())
        if archive.id.unlabelled:
            raise CheckWarning(f"{found}; its newest labels are not mature yet, so end it earlier")
        if summary.refused:
            segment, reason = next(iter(summary.refused.items()))
            raise CheckWarning(f"{found}; the segment {segment} cannot be prepared: {reason}")
        return found

    def _window(self) -> str:
        monitor = self._monitor
        assert self._newest and self._archive
        output = check_window(CheckRequest(monitor, self._folder, self._newest, self._now, self._archive))
        counts, segments = output.counts, len(output.results) - 1
        if monitor.id and counts.rows and not monitor.labels:
            # Without labels to join, the daemon would not notice a misspelt id.
            with self._reader.read(self._newest, self._now) as rows:
                find_column(monitor.id, rows.take()[0].columns, "id")
        self._labels_missing = counts.labelled < counts.rows
        self._look_back(self._archive)
        found = f"{counts.rows:,} rows" + (f", {counts.labelled:,} with a label" if monitor.label else "")
        for note in output.results[None].notes:
            if note.code == "segments_capped":
                raise CheckWarning(f"{found}; {note.message}")
        return found + (f", {segments} segments" if segments else "")

    def _look_back(self, archive: BaselineArchive) -> None:
        """The newest window may be unfinished, or await its labels. Those before it tell what is usual."""
        monitor, calendar, span = self._monitor, self._calendar, self._reader.span()
        assert span is not None
        window = calendar.containing(min(span[1], self._now - (monitor.delay or timedelta())))
        windows: list[Window] = []
        while len(windows) < _RECENT_WINDOWS and window.start > span[0]:
            windows.insert(0, window := calendar.containing(window.start - timedelta(seconds=1)))
        counts = self._reader.count_windows(windows, self._now) if windows else []
        self._window_rows = [each.rows for each in counts]
        # The daemon would join a window with fewer rows to the next.
        whole = ((c, w) for c, w in zip(counts, windows, strict=True) if c.rows >= monitor.min_rows)
        if labelled := sorted((c.labelled, w) for c, w in whole if c.labelled):
            request = CheckRequest(monitor, self._folder, labelled[len(labelled) // 2][1], self._now, archive)
            self._results = [check_window(request).results[None]]
