"""A monitor's baseline as an archive, and the task that prepares one in a worker."""

import io
import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from shiftmon.baseline import Baseline
from shiftmon.config import MonitorConfig
from shiftmon.errors import DataError, ShiftmonError
from shiftmon.records import Window
from shiftmon.schema.names import fold, match_column
from shiftmon.schema.options import Options, Spelling
from shiftmon.sources.cache import fingerprint
from shiftmon.sources.reader import WindowReader, WindowRows

COVERAGE = 0.9
"""Labels count as complete from this fraction of the share that older rows have."""

UNLABELLED = "unlabelled"

_SLICES = 10
_SETTINGS = {*Options.model_fields} - {*Spelling.model_fields} | {
    "timezone",
    "segments",
    "max_segments",
    "max_rows",
}


class BaselineId(NamedTuple):
    """Three hashes, so that two ids tell what changed between them."""

    settings: str
    rows: str
    """Of a baseline source's rows without their labels, or of the span of the live source."""
    content: str
    """Of all the rest. It begins with UNLABELLED where the labels were not yet mature."""

    def __str__(self) -> str:
        return "-".join(self)

    @staticmethod
    def parse(text: str) -> "BaselineId":
        return BaselineId(*text.split("-"))

    def aliased(self, aliases: Mapping[str, str]) -> "BaselineId":
        return BaselineId(*(aliases.get(part, part) for part in self))

    @property
    def unlabelled(self) -> bool:
        return self.content.startswith(UNLABELLED)


@dataclass(frozen=True)
class BaselineSummary:
    rows: int = 0
    labelled_share: float = 0.0
    last_time: datetime | None = None
    segments: tuple[str, ...] = ()
    """Those that have a baseline of their own."""
    refused: dict[str, str] = field(default_factory=dict)
    """For the segments that could not be prepared, why."""
    labels_dropped: int = 0
    """Labels left out because they come from the newest rows, where many are still missing."""


_SUMMARY = TypeAdapter(BaselineSummary)


@dataclass(frozen=True)
class BaselineArchive:
    """A `Baseline` for the whole and for each segment, as bytes: a cluster's workers share no disk."""

    id: BaselineId
    content: bytes = field(repr=False)

    @staticmethod
    def pack(
        id: BaselineId, summary: BaselineSummary, baselines: Mapping[str | None, bytes]
    ) -> "BaselineArchive":
        with ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("summary.json", _SUMMARY.dump_json(summary))
            for segment, content in baselines.items():
                archive.writestr(_member(summary, segment), content)
        return BaselineArchive(id, buffer.getvalue())

    @property
    def summary(self) -> BaselineSummary:
        return _SUMMARY.validate_json(self._read("summary.json"))

    def baseline(self, segment: str | None) -> bytes:
        return self._read(_member(self.summary, segment))

    def intact(self) -> bool:
        try:
            with ZipFile(io.BytesIO(self.content)) as archive:
                return archive.testzip() is None
        except (BadZipFile, EOFError, ValueError):
            return False

    def _read(self, member: str) -> bytes:
        with ZipFile(io.BytesIO(self.content)) as archive:
            return archive.read(member)


def _member(summary: BaselineSummary, segment: str | None) -> str:
    return "whole.npz" if segment is None else f"segment-{summary.segments.index(segment)}.npz"


@dataclass(frozen=True)
class BaselineRequest:
    monitor: MonitorConfig
    state_dir: Path
    span: Window | None
    """Of the live source. None where the baseline is a source of its own."""
    now: datetime
    stored: Mapping[BaselineId, str]
    """The baselines that need no fitting, each with its source version."""
    aliases: Mapping[str, str]


@dataclass(frozen=True)
class PreparedBaseline:
    id: BaselineId
    source_version: str
    """Cheap to work out, and the same only while the id is."""
    archive: BaselineArchive | None = None
    """None where it is already stored."""


def settings_hash(monitor: MonitorConfig, *, as_written: bool = False) -> str:
    """Of the settings that shape a baseline and are not defaults, or else of all that the user wrote."""
    chosen = monitor.model_dump(include=_SETTINGS, exclude_unset=as_written, exclude_defaults=not as_written)
    return short_hash(json.dumps(chosen, sort_keys=True))


def span_hash(span: Window) -> str:
    return short_hash(span.start.timestamp(), span.end.timestamp())


def prepare_baseline(request: BaselineRequest) -> PreparedBaseline:
    monitor, span, now = request.monitor, request.span, request.now
    reader, settings = WindowReader(monitor, request.state_dir), settings_hash(monitor)
    data = (
        reader.baseline_content_hash(now) if span is None else astuple(reader.count_windows([span], now)[0])
    )
    version = short_hash(settings, span and span_hash(span), data)
    for id, stored_version in request.stored.items():
        # The labels of an unlabelled one mature with the clock alone.
        if stored_version == version and not id.unlabelled:
            return PreparedBaseline(id, version)

    with reader.read_baseline(now) if span is None else reader.read(span, now) as rows:
        unlabelled = _too_young(request, rows)
        features = short_hash(rows.features_hash())
        content = f"{UNLABELLED}{features}" if unlabelled else short_hash(rows.counts.content_hash)
        id = BaselineId(settings, span_hash(span) if span else features, content).aliased(request.aliases)
        if id in request.stored:
            return PreparedBaseline(id, version)
        if not rows.counts.rows:
            return PreparedBaseline(id, version, _empty(monitor, id))
        return PreparedBaseline(id, version, _Fitting(monitor, rows, unlabelled).archive(id))


def _too_young(request: BaselineRequest, rows: WindowRows) -> bool:
    """Whether labels are missing that may yet arrive, so that those which are in cannot be trusted."""
    monitor, counts = request.monitor, rows.counts
    if monitor.label is None or counts.labelled == counts.rows:
        return False
    if monitor.delay is None:
        return not counts.labelled and monitor.labels is not None and monitor.baseline.kind != "source"
    return rows.last_time is not None and rows.last_time + monitor.delay > request.now


def _empty(monitor: MonitorConfig, id: BaselineId) -> BaselineArchive:
    if monitor.baseline.kind == "range":
        raise DataError(
            f"{monitor.live.describe()}: the baseline's range has no rows; "
            f"check its start and end, and the column {monitor.time!r}"
        )
    return BaselineArchive.pack(id, BaselineSummary(), {})


class _Fitting:
    def __init__(self, monitor: MonitorConfig, rows: WindowRows, unlabelled: bool) -> None:
        frame, _ = rows.take()
        self._monitor, self._rows, self._unlabelled = monitor, rows, unlabelled
        label = None if unlabelled else match_column(monitor.label, frame.columns)
        self._label, self._cut = label, _where_labels_thin_out(frame, monitor.time, label)
        trusted = frame if self._cut is None else frame[frame[monitor.time] < self._cut]
        labelled = int(trusted[label].count()) if label else 0
        self._summary = BaselineSummary(
            rows.counts.rows,
            rows.counts.labelled / rows.counts.rows if self._cut is None else labelled / len(trusted),
            rows.last_time,
            labels_dropped=int(frame[label].count()) - labelled if label else 0,
        )

    def archive(self, id: BaselineId) -> BaselineArchive:
        options = self._monitor.keywords()
        if self._unlabelled:
            options |= {"label": None, "task": None, "positive": None}
        whole = self._fit(None, options)
        if whole.target:
            # A small segment may lack a class, and must not read the label in another way for that.
            options |= {"task": whole.target.task, "positive": whole.target.positive}
        baselines: dict[str | None, bytes] = {None: whole.to_bytes()}
        refused = {}
        for segment in list(self._rows.segments())[: self._monitor.max_segments]:
            try:
                baselines[segment] = self._fit(segment, self._within(segment, options, whole)).to_bytes()
            except ShiftmonError as error:
                refused[segment] = str(error)
        summary = replace(self._summary, segments=tuple(filter(None, baselines)), refused=refused)
        return BaselineArchive.pack(id, summary, baselines)

    def _within(self, segment: str, options: dict[str, Any], whole: Baseline) -> dict[str, Any]:
        """The whole's features, read as the whole reads them, less the segment's own column."""
        column = self._rows.segment_column(segment)
        features = [name for name in whole.features if fold(name) != fold(column)]
        categorical = [name for name in whole.categories if name in features]
        return options | {"features": features, "categorical": categorical, "exclude": None}

    def _fit(self, segment: str | None, options: dict[str, Any]) -> Baseline:
        monitor = self._monitor
        frame, sampling = self._rows.take(segment)
        if self._unlabelled:
            frame = without(frame, monitor.label)
        elif self._cut is not None:
            frame[self._label] = frame[self._label].where(frame[monitor.time] < self._cut)
        if monitor.baseline.kind == "source" and monitor.id and not match_column(monitor.id, frame.columns):
            # A training set need not have the ids that join live rows to their labels.
            frame[monitor.id] = None
        baseline = Baseline(frame, sampling=sampling, **options)
        baseline.prepare_periods(monitor.window.length)
        return baseline


def _where_labels_thin_out(frame: pd.DataFrame, time: str, label: str | None) -> datetime | None:
    """From when on rows have markedly fewer labels than the oldest do: only the quick, one-sided ones."""
    if label is None or frame[time].isna().any() or frame[label].notna().all():
        return None
    # By rank, so that rows of one instant stay together whatever their order.
    slices = np.floor(frame[time].rank(method="min", pct=True) * _SLICES).clip(upper=_SLICES - 1)
    shares = frame[label].notna().groupby(slices).mean()
    complete = shares.index[shares >= COVERAGE * shares.iloc[: _SLICES // 3].mean()]
    thin = slices > complete.max()
    return frame[time][thin].min() if thin.any() else None


def without(frame: pd.DataFrame, column: str | None) -> pd.DataFrame:
    return frame[[name for name in frame if column is None or fold(name) != fold(column)]]


def short_hash(*facts: object) -> str:
    return fingerprint(*facts)[:10]
