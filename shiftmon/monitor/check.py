"""The tasks that look at the live source and check a window. They run in a worker, and write nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import pandas as pd

from shiftmon.baseline import Baseline, Labels, unmeasured
from shiftmon.config import MonitorConfig
from shiftmon.errors import DataError
from shiftmon.estimates import Estimate, Status
from shiftmon.explain.advice import advice
from shiftmon.monitor.prepared import Prepared
from shiftmon.monitor.preparing import COVERAGE, without
from shiftmon.monitor.windows import Window
from shiftmon.redaction import TaskError
from shiftmon.result import Note, Result
from shiftmon.result import Rows as RowCounts
from shiftmon.sources.reader import Rows, WindowCounts, WindowReader


@dataclass(frozen=True)
class Check:
    monitor: MonitorConfig
    state_dir: Path
    window: Window
    now: datetime
    baseline: Prepared
    mature: bool
    """The label delay has passed."""
    usual_rows: float | None = None
    recorded_segments: tuple[str, ...] = ()
    """Those that an earlier revision has a result for, which must not outlive their rows."""
    silence: bool = False
    """The window joins periods only because they had no rows."""


@dataclass(frozen=True)
class Outcome:
    digest: str
    results: dict[str | None, Result]
    weights: bytes | None = None
    """A Parquet file."""


def live_span(monitor: MonitorConfig, state_dir: Path) -> tuple[datetime, datetime] | None:
    return WindowReader(monitor, state_dir).span()


def survey(
    monitor: MonitorConfig, state_dir: Path, windows: Sequence[Window], now: datetime
) -> tuple[list[WindowCounts], list[str]]:
    """What each window holds, and what is wrong with the files that cannot be read."""
    feed = WindowReader(monitor, state_dir)
    return feed.survey(windows, now) if windows else [], feed.problems


def check(job: Check) -> Outcome:
    with WindowReader(job.monitor, job.state_dir).read(job.window, job.now) as rows:
        if job.silence and rows.tally.rows:
            raise TaskError("its first rows arrived during the check; the next cycle takes them")
        comparison = _Comparison(job, rows)
        whole, weights = comparison.result(None), None
        if job.monitor.weights and whole.covariate.status == "ok":
            try:
                weights = comparison.weights(whole)
            except DataError as error:
                whole = _noted(whole, Note("no_weights", None, f"No weights were written: {error}"))
        segments, beyond_cap = comparison.segments()
        if beyond_cap:
            message = (
                f"{beyond_cap:,} segments have no result of their own, because max_segments is "
                f"{job.monitor.max_segments}. Their rows count in the whole."
            )
            whole = _noted(whole, Note("segments_capped", None, message))
        results = {None: whole} | {segment: comparison.result(segment) for segment in segments}
        return Outcome(rows.tally.digest, results, weights)


class _Comparison:
    def __init__(self, job: Check, rows: Rows) -> None:
        self._job, self._rows, self._summary = job, rows, job.baseline.summary
        self._label = job.monitor.label

    def segments(self) -> tuple[list[str], int]:
        """Those that get a result, and how many more there are. The baseline's own come first."""
        summary, present = self._summary, self._rows.segments()
        known = {*summary.segments, *summary.refused}
        new = [segment for segment in present if segment not in known]
        chosen = {*(known & set(present)), *new[: max(self._job.monitor.max_segments - len(known), 0)]}
        chosen |= set(self._job.recorded_segments)
        return sorted(chosen), len(set(present) - chosen)

    def result(self, segment: str | None) -> Result:
        if not self._summary.rows or not (segment is None or segment in self._summary.segments):
            return self._without_a_baseline(segment)
        baseline = _restored(self._job.baseline.baseline(segment))
        frame, sampling = self._rows.take(segment, baseline.ranges, baseline.categories)
        usual_rows = None if segment else self._job.usual_rows
        if self._job.baseline.id.unlabelled:
            result = baseline.compare(without(frame, self._label), sampling=sampling, usual_rows=usual_rows)
            return _awaiting_the_baseline(result, sampling.labelled if sampling else self._labelled(frame))
        labels, note = self._labels()
        result = baseline.compare(frame, sampling=sampling, usual_rows=usual_rows, labels=labels)
        awaited = result.provisional or result.concept.status == "awaiting_labels"
        return _noted(result, note) if note and awaited else result

    def weights(self, whole: Result) -> bytes:
        from shiftmon.adapting import weigh

        baseline = _restored(self._job.baseline.baseline(None))
        frame, _ = self._rows.take(None, baseline.ranges, baseline.categories)
        return weigh(baseline, frame, whole).to_frame().to_parquet(index=False)

    def _labels(self) -> tuple[Labels, Note | None]:
        """How far the window's labels can be trusted. The whole decides for its segments."""
        monitor, tally = self._job.monitor, self._rows.tally
        if not self._job.mature:
            return "immature", None
        needed = monitor.coverage
        if needed is None:
            needed = 0.0 if monitor.delay is None else COVERAGE * self._summary.labelled_share
        if tally.labelled < needed * tally.rows:
            message = (
                f"{tally.labelled / tally.rows:.0%} of the rows have a label, and concept shift waits for "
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

    def _without_a_baseline(self, segment: str | None) -> Result:
        frame, sampling = self._rows.take(segment)
        rows, labelled = (
            (sampling.rows, sampling.labelled) if sampling else (len(frame), self._labelled(frame))
        )
        message = self._summary.refused.get(segment or "") or (
            f"The baseline has no rows of this {'segment' if self._summary.rows else 'period'}."
        )
        status: Status = "too_few_rows" if rows else "no_data"
        return unmeasured(status, RowCounts(0, rows, labelled), [Note("no_baseline", None, message)])

    def _labelled(self, frame: pd.DataFrame) -> int:
        return int(frame.drop(columns=without(frame, self._label).columns).count().sum())


@lru_cache(maxsize=1)
def _restored(content: bytes) -> Baseline:
    return Baseline.from_bytes(content)


def _awaiting_the_baseline(result: Result, labelled: int) -> Result:
    """Without a label the library may call a window stable, which a monitor that has one must not."""
    waiting = Estimate("awaiting_labels" if result.rows.window else "no_data")
    result = replace(
        result,
        verdict="undetermined" if result.verdict == "stable" else result.verdict,
        rows=replace(result.rows, labelled=labelled),
        concept=waiting,
        total=waiting,
        label=waiting,
        features_given_label=waiting,
    )
    note = Note("baseline_immature", None, "Concept shift waits until the baseline's own labels are mature.")
    return _noted(replace(result, advice=advice(result)), note)


def _noted(result: Result, note: Note) -> Result:
    return replace(result, notes=(*result.notes, note))
