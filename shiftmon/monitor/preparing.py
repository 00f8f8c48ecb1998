"""The task that prepares a baseline. It runs in a worker, and writes nothing."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftmon import storage
from shiftmon.baseline import Baseline
from shiftmon.config import MonitorConfig
from shiftmon.errors import DataError, ShiftmonError
from shiftmon.monitor.prepared import UNLABELLED, BaselineId, Prepared, Summary
from shiftmon.monitor.windows import Window
from shiftmon.schema.names import fold, match_column
from shiftmon.sources.cache import fingerprint
from shiftmon.sources.reader import Rows, WindowReader

COVERAGE = 0.9
"""Labels count as complete from this fraction of the share that older rows have."""

_SLICES = 10


@dataclass(frozen=True)
class Order:
    monitor: MonitorConfig
    state_dir: Path
    span: Window | None
    """Of the live source. None where the baseline is a source of its own."""
    now: datetime
    stored: Mapping[BaselineId, str]
    """The baselines that need no fitting, each with the mark of the data that it came from."""


@dataclass(frozen=True)
class Delivery:
    id: BaselineId
    mark: str
    """Cheap to work out, and the same only while the id is."""
    prepared: Prepared | None = None
    """None where it is already stored."""


def settings_digest(monitor: MonitorConfig) -> str:
    return _digest(
        storage.FORMAT, monitor.keywords(), monitor.segments, monitor.max_segments, monitor.max_rows
    )


def span_digest(span: Window) -> str:
    return _digest(span.start.timestamp(), span.end.timestamp())


def prepare(order: Order) -> Delivery:
    monitor, span, now = order.monitor, order.span, order.now
    feed, settings = WindowReader(monitor, order.state_dir), settings_digest(monitor)
    data = feed.baseline_stamp(now) if span is None else astuple(feed.survey([span], now)[0])
    mark = _digest(settings, span and span_digest(span), data)
    for id, stored_mark in order.stored.items():
        # An unlabelled one ripens with the clock alone.
        if stored_mark == mark and not id.unlabelled:
            return Delivery(id, mark)

    with feed.read_baseline(now) if span is None else feed.read(span, now) as rows:
        frame, _ = rows.take()
        unlabelled = _too_young(order, rows)
        features = _frame_digest(without(frame, monitor.label))
        content = f"{UNLABELLED}{features}" if unlabelled else _digest(rows.tally.digest)
        id = BaselineId(settings, span_digest(span) if span else features, content)
        if id in order.stored:
            return Delivery(id, mark)
        if not rows.tally.rows:
            return Delivery(id, mark, _empty(monitor, id))
        return Delivery(id, mark, _Fitting(monitor, rows, frame, unlabelled).prepared(id))


def _too_young(order: Order, rows: Rows) -> bool:
    """Whether labels are missing that may yet arrive, so that those which are in cannot be trusted."""
    monitor, tally = order.monitor, rows.tally
    if monitor.label is None or tally.labelled == tally.rows:
        return False
    if monitor.delay is None:
        return not tally.labelled and monitor.labels is not None and monitor.baseline.kind != "source"
    return rows.last_time is not None and rows.last_time + monitor.delay > order.now


def _empty(monitor: MonitorConfig, id: BaselineId) -> Prepared:
    if monitor.baseline.kind == "range":
        raise DataError(
            f"{monitor.live.describe()}: the baseline's range has no rows; "
            f"check its start and end, and the column {monitor.time!r}"
        )
    return Prepared.pack(id, Summary(), {})


class _Fitting:
    def __init__(self, monitor: MonitorConfig, rows: Rows, frame: pd.DataFrame, unlabelled: bool) -> None:
        self._monitor, self._rows, self._unlabelled = monitor, rows, unlabelled
        label = None if unlabelled else match_column(monitor.label, dict.fromkeys(frame, ""))
        self._label, self._cut = label, _where_labels_thin_out(frame, monitor.time, label)
        trusted = frame if self._cut is None else frame[frame[monitor.time] < self._cut]
        labelled = int(trusted[label].count()) if label else 0
        self._summary = Summary(
            rows.tally.rows,
            rows.tally.labelled / rows.tally.rows if self._cut is None else labelled / len(trusted),
            rows.last_time,
            labels_dropped=int(frame[label].count()) - labelled if label else 0,
        )

    def prepared(self, id: BaselineId) -> Prepared:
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
        return Prepared.pack(id, summary, baselines)

    def _within(self, segment: str, options: dict[str, Any], whole: Baseline) -> dict[str, Any]:
        """The whole's features, read as the whole reads them, less the segment's own column."""
        column = max((c for c in self._monitor.segments if segment.startswith(f"{c}=")), key=len)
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
        if (
            monitor.baseline.kind == "source"
            and monitor.id
            and not match_column(monitor.id, dict.fromkeys(frame, ""))
        ):
            # A training set need not have the ids that join live rows to their labels.
            frame[monitor.id] = None
        return Baseline(frame, sampling=sampling, **options)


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


def _frame_digest(frame: pd.DataFrame) -> str:
    columns = sorted(frame)
    hashes = pd.util.hash_pandas_object(frame[columns], index=False)
    return _digest(columns, int(hashes.to_numpy().sum()))


def _digest(*facts: object) -> str:
    return fingerprint(*facts)[:10]
