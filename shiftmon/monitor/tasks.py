"""The tasks that look at the live source and check a window. They run in a worker, and write nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Protocol

import pandas as pd

from shiftmon.baseline import Baseline, Labels
from shiftmon.columns.sampling import Sampling
from shiftmon.config import MonitorConfig
from shiftmon.errors import DataError
from shiftmon.explain.measurement import Measurement
from shiftmon.figures import Note, Rows, Status
from shiftmon.monitor.baselines import COVERAGE, BaselineArchive, without
from shiftmon.monitor.windows import Calendar
from shiftmon.records import Window
from shiftmon.redaction import TaskError
from shiftmon.result import Result
from shiftmon.schema.names import fold
from shiftmon.shift import Decomposition
from shiftmon.sources.reader import WindowCounts, WindowReader

BaselineOf = Callable[[str | None], Baseline]
"""Restores a segment's baseline from the request's archive."""


class RowsToCheck(Protocol):
    """What a check needs of `WindowRows`."""

    @property
    def counts(self) -> WindowCounts: ...
    def segments(self, known: Iterable[str] = ()) -> dict[str, int]: ...
    def take(
        self,
        segment: str | None = None,
        ranges: Mapping[str, Sequence[float]] | None = None,
        categories: Sequence[str] = (),
    ) -> tuple[pd.DataFrame, Sampling | None]: ...


@dataclass(frozen=True)
class CheckRequest:
    monitor: MonitorConfig
    state_dir: Path
    window: Window
    now: datetime
    baseline: BaselineArchive
    usual_rows: float | None = None
    recorded_segments: tuple[str, ...] = ()
    """Those that an earlier revision has a result for, which must not outlive their rows."""
    expect_empty: bool = False
    """The window joins periods only because they had no rows."""
    alerting_segments: tuple[str, ...] = ()
    """Those with an open incident, leaders first. It can close only while its segment keeps its name."""

    @property
    def mature(self) -> bool:
        """The label delay has passed."""
        return Calendar(self.monitor).mature_at(self.window) <= self.now


@dataclass(frozen=True)
class CheckOutput:
    counts: WindowCounts
    results: dict[str | None, Result]
    weights: bytes | None = None
    """A Parquet file."""


def live_span(monitor: MonitorConfig, state_dir: Path) -> tuple[datetime, datetime] | None:
    return WindowReader(monitor, state_dir).span()


def count_windows(
    monitor: MonitorConfig, state_dir: Path, windows: Sequence[Window], now: datetime
) -> tuple[list[WindowCounts], list[str]]:
    """What each window holds, and what is wrong with the files that cannot be read."""
    reader = WindowReader(monitor, state_dir)
    return reader.count_windows(windows, now) if windows else [], reader.problems


def check_window(request: CheckRequest) -> CheckOutput:
    reader, archive = WindowReader(request.monitor, request.state_dir), request.baseline
    target = _restored(archive.baseline(None)).target if archive.summary.rows else None
    with reader.read(request.window, request.now, classes=target.classes if target else ()) as rows:
        if request.expect_empty and rows.counts.rows:
            raise TaskError("its first rows arrived during the check; the next cycle takes them")
        return check_rows(request, rows, lambda segment: _restored(archive.baseline(segment)))


def check_rows(request: CheckRequest, rows: RowsToCheck, baseline_of: BaselineOf) -> CheckOutput:
    """`check_window`, for rows that have been read."""
    check, monitor = _WindowCheck(request, rows, baseline_of), request.monitor
    segments, beyond_cap = check.segments()
    (whole, notes), weights = check.measure(None), None
    if monitor.weights and whole.covariate.status == "ok":
        try:
            weights = check.weights(whole)
        except DataError as error:
            notes.append(Note("no_weights", None, f"No weights were written: {error}"))
    if beyond_cap:
        message = (
            f"{beyond_cap:,} segments have no result of their own, because max_segments is "
            f"{monitor.max_segments}. Their rows count in the whole."
        )
        notes.append(Note("segments_capped", None, message))
    results: dict[str | None, Result] = {None: whole.result(notes)}
    for segment in segments:
        measurement, notes = check.measure(segment)
        results[segment] = measurement.result(notes)
    return CheckOutput(rows.counts, results, weights)


class _WindowCheck:
    def __init__(self, request: CheckRequest, rows: RowsToCheck, baseline_of: BaselineOf) -> None:
        self._request, self._rows, self._summary = request, rows, request.baseline.summary
        self._label, self._baseline_of = request.monitor.label, baseline_of

    def segments(self) -> tuple[list[str], int]:
        """Those that get a result, and how many more there are. The baseline's own come first."""
        known, recorded = (*self._summary.segments, *self._summary.refused), self._request.recorded_segments
        present = self._rows.segments(known=[*known, *recorded])
        new = [segment for segment in present if segment not in known]
        chosen = {*(present.keys() & known), *new[: max(self._request.monitor.max_segments - len(known), 0)]}
        in_use = (*recorded, *self._request.alerting_segments)
        named = {_spelt_as(segment, in_use) for segment in chosen} | set(recorded)
        return sorted(named), len(set(present) - chosen - named)

    def measure(self, segment: str | None) -> tuple[Measurement, list[Note]]:
        """With the notes that only the daemon can add."""
        own = segment
        if segment and segment not in self._summary.segments:
            own = _spelt_as(segment, self._summary.segments)
        if not self._summary.rows or not (own is None or own in self._summary.segments):
            return self._without_a_baseline(segment)
        baseline = self._baseline_of(own)
        frame, sampling = self._rows.take(segment, baseline.ranges, baseline.categories)
        usual_rows = None if segment else self._request.usual_rows
        period = self._request.monitor.window.length
        measure = partial(baseline.measure, sampling=sampling, usual_rows=usual_rows, period=period)
        if self._request.baseline.id.unlabelled:
            found = measure(without(frame, self._label))
            return found.awaiting_baseline(sampling.labelled if sampling else self._labelled(frame)), []
        labels, note = self._labels()
        found = measure(frame, labels=labels)
        awaited = found.provisional or found.concept.status == "awaiting_labels"
        return found, [note] if note and awaited else []

    def weights(self, whole: Measurement) -> bytes:
        from shiftmon.adapting import weigh

        baseline = self._baseline_of(None)
        frame, sampling = self._rows.take(None, baseline.ranges, baseline.categories)
        return weigh(baseline, frame, whole, sampling=sampling).to_frame().to_parquet(index=False)

    def _labels(self) -> tuple[Labels, Note | None]:
        """How far the window's labels can be trusted. The whole decides for its segments."""
        monitor, counts = self._request.monitor, self._rows.counts
        if not self._request.mature:
            return "immature", None
        needed = monitor.coverage
        if needed is None:
            needed = 0.0 if monitor.delay is None else COVERAGE * self._summary.labelled_share
        if counts.labelled < needed * counts.rows:
            message = (
                f"{counts.labelled / counts.rows:.0%} of the rows have a label, and concept shift waits for "
                f"{needed:.0%}. If no more will come, lower `coverage`."
            )
            return "immature", Note("low_coverage", self._label, message)
        if monitor.delay is not None:
            return "complete", None
        message = (
            "Labels that are still missing could change the concept shift, so it pages only if no filling of "
            "them would explain it. Set `delay` to the time that labels need, and it can page from then on."
        )
        return "incomplete", Note("no_delay", self._label, message)

    def _without_a_baseline(self, segment: str | None) -> tuple[Measurement, list[Note]]:
        frame, sampling = self._rows.take(segment)
        rows, labelled = (
            (sampling.rows, sampling.labelled) if sampling else (len(frame), self._labelled(frame))
        )
        message = self._summary.refused.get(segment or "") or (
            f"The baseline has no rows of this {'segment' if self._summary.rows else 'period'}."
        )
        status: Status = "too_few_rows" if rows else "no_data"
        unmeasured = Measurement(Rows(0, rows, labelled), Decomposition.unmeasured(status))
        return unmeasured, [Note("no_baseline", None, message)]

    def _labelled(self, frame: pd.DataFrame) -> int:
        return int(frame.drop(columns=without(frame, self._label).columns).count().sum())


def _spelt_as(segment: str, names: Sequence[str]) -> str:
    """The name that `names` has for the segment, if it has one."""
    alike = [name for name in names if fold(name) == fold(segment)]
    return alike[0] if alike else segment


@lru_cache(maxsize=1)
def _restored(content: bytes) -> Baseline:
    return Baseline.from_bytes(content)
