"""Check and judge some of a replay's windows again, with a failure in their rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from statistics import median

import numpy as np
import pandas as pd

from shiftmon.backtest.columns import Columns
from shiftmon.backtest.failures import Changes, Failure, Rows
from shiftmon.backtest.findings import Trial
from shiftmon.backtest.replay import Replay, Timeline
from shiftmon.baseline import Baseline
from shiftmon.columns.sampling import Sampling
from shiftmon.monitor.baseline_store import is_moving
from shiftmon.monitor.baselines import BaselineArchive, BaselineId
from shiftmon.monitor.tasks import CheckRequest, check_rows
from shiftmon.records import WindowRecord
from shiftmon.schema.names import match_column
from shiftmon.sources.reader import WindowCounts, WindowReader

ONSETS = 3
MOST_ABSORBED = 0.1
"""Planted rows never enter a moving baseline. So a failure ends before they would be more of it than this."""

Taken = tuple[pd.DataFrame, Sampling | None]


@dataclass(frozen=True)
class HeldRows:
    """A window's rows in memory, in the place of `WindowRows`."""

    counts: WindowCounts
    rows_by_segment: dict[str, int]
    frames: dict[str | None, Taken]

    def segments(self, known: Iterable[str] = ()) -> dict[str, int]:
        return self.rows_by_segment

    def take(
        self,
        segment: str | None = None,
        ranges: Mapping[str, Sequence[float]] | None = None,
        categories: Sequence[str] = (),
    ) -> Taken:
        return self.frames[segment]

    def changed(self, plant: Callable[[Rows], Changes], seed: Sequence[int]) -> "HeldRows":
        whole, sampling = self.frames[None]
        weights = np.asarray(sampling.weights, float) if sampling else np.ones(len(whole))
        frames: dict[str | None, Taken] = {}
        for number, (segment, (frame, sampling)) in enumerate(self.frames.items()):
            random = np.random.default_rng([*seed, number])
            changes = plant(Rows(frame, whole, weights / weights.sum(), random))
            if sampling:  # The exact counts are those of the sound rows.
                sound = {name: counts for name, counts in sampling.columns.items() if name not in changes}
                sampling = replace(sampling, columns=sound)
            frames[segment] = frame.copy(deep=False), sampling
            for name, values in changes.items():
                frames[segment][0][name] = values
        return replace(self, frames=frames)


class Planting:
    """It uses only windows in which the real history has no critical incident, so a page is the failure's."""

    def __init__(self, replay: Replay, windows: int) -> None:
        self._replay, self._monitor, self._most_windows = replay, replay.monitor, windows
        labelled = self._stretches(_has_labels) if self._monitor.label else []
        self._has_labels = bool(labelled)
        self.stretches = labelled or self._stretches(lambda record: True)
        """For each onset, the positions in the replay of the windows that a failure lasts."""
        self._baselines: dict[tuple[BaselineId, str | None], Baseline] = {}
        self._windows: dict[int, tuple[CheckRequest, HeldRows]] = {}

    @property
    def onsets(self) -> tuple[datetime, ...]:
        return tuple(self._replay.steps[stretch[0]].newest.start for stretch in self.stretches)

    @cached_property
    def columns(self) -> Columns:
        request, rows = self._window(self.stretches[-1][0])
        baseline = self._restored(request.baseline, None)
        return Columns(self._monitor, baseline, rows.frames[None][0], self._has_labels)

    def trial(self, failure: Failure, size: float, stretch: range) -> Trial:
        timeline, onset = self._replay.before(stretch[0]), self._replay.steps[stretch[0]].newest.start
        for count, position in enumerate(stretch, 1):
            timeline = timeline.then(self.checked(position, lambda rows: failure.plant(rows, size)))
            if timeline.paged:
                return Trial(size, onset, count, timeline.paged[0].alert, timeline.paged[0].summary)
        return Trial(size, onset, len(stretch))

    def checked(self, position: int, plant: Callable[[Rows], Changes]) -> list[WindowRecord]:
        (request, rows), real = self._window(position), self._replay.steps[position].newest
        broken = rows.changed(plant, [self._monitor.seed, position])
        results = check_rows(
            request, broken, lambda segment: self._restored(request.baseline, segment)
        ).results
        return [replace(real, segment=segment, result=result) for segment, result in results.items()]

    def _stretches(self, usable: Callable[[WindowRecord], bool]) -> list[range]:
        """Of the longest, one from the middle of each third."""
        steps = self._replay.steps
        calm = [
            _is_calm(self._replay.before(position))
            and _is_calm(step)
            and _has_rows(step)
            and usable(step.newest)
            for position, step in enumerate(steps)
        ]
        rows = [step.newest.result.rows.window for step in steps]
        if rows and rows[-1] < median(rows) / 2:  # The data ends within it, so it is no fair test.
            calm[-1] = False

        def lasting(first: int) -> range:
            following = range(first, min(first + self._most_windows, len(steps)))
            kept = takewhile(lambda each: calm[each] and not self._absorbed(first, each), following)
            return range(first, first + len(list(kept)))

        found = list(filter(None, map(lasting, range(len(steps)))))
        most = max(map(len, found), default=0)
        longest = [stretch for stretch in found if len(stretch) == most]
        parts = np.array_split(np.arange(len(longest)), ONSETS)
        return [longest[part[len(part) // 2]] for part in parts if len(part)]

    def _absorbed(self, first: int, position: int) -> bool:
        if not is_moving(self._monitor):
            return False
        span, onset = self._replay.baseline_span(position), self._replay.steps[first].window.start
        return span.end - onset > MOST_ABSORBED * (span.end - span.start)

    def _window(self, position: int) -> tuple[CheckRequest, HeldRows]:
        if position not in self._windows:
            replay, step = self._replay, self._replay.steps[position]
            archive = replay.baseline(position) if is_moving(self._monitor) else self._fixed_baseline
            segments = tuple(record.segment for record in step.recent[-1] if record.segment)
            request = CheckRequest(
                self._monitor, replay.folder, step.window, replay.now, archive, recorded_segments=segments
            )
            self._windows[position] = request, self._held(request)
        return self._windows[position]

    @cached_property
    def _fixed_baseline(self) -> BaselineArchive:
        return self._replay.baseline(0)

    def _held(self, request: CheckRequest) -> HeldRows:
        baseline, segments = self._restored(request.baseline, None), request.recorded_segments
        reader, classes = (
            WindowReader(self._monitor, request.state_dir),
            baseline.target and baseline.target.classes,
        )
        with reader.read(request.window, request.now, classes or ()) as rows:
            frames = {
                segment: _arranged(baseline, *rows.take(segment, baseline.ranges, baseline.categories))
                for segment in (None, *segments)
            }
            sizes = rows.segments(known=segments)
            return HeldRows(rows.counts, {segment: sizes.get(segment, 0) for segment in segments}, frames)

    def _restored(self, archive: BaselineArchive, segment: str | None) -> Baseline:
        if (archive.id, segment) not in self._baselines:
            self._baselines[archive.id, segment] = Baseline.from_bytes(archive.baseline(segment))
        return self._baselines[archive.id, segment]


def _arranged(baseline: Baseline, frame: pd.DataFrame, sampling: Sampling | None) -> Taken:
    """Under the baseline's names, and by time and then content, so that a seed always picks the same rows."""
    names = (*baseline.features, *baseline.options.role_columns)
    frame = frame.rename(columns={match_column(name, frame.columns): name for name in names})
    encoded = baseline.encoder.encode(frame, sampling)
    time = encoded.sample.time
    order = encoded.order if time is None else encoded.order[np.argsort(time, kind="stable")]
    if sampling:
        sampling = replace(sampling, weights=np.asarray(sampling.weights)[order])
    return frame.iloc[order].reset_index(drop=True), sampling


def _is_calm(timeline: Timeline) -> bool:
    return not timeline.paged and all(incident.closed for incident in timeline.critical)


def _has_rows(step: Timeline) -> bool:
    rows = step.newest.result.rows
    return bool(rows.window and rows.baseline)


def _has_labels(record: WindowRecord) -> bool:
    return bool(
        record.result.rows.labelled and record.mature and record.result.concept.status != "awaiting_labels"
    )
