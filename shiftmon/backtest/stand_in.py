"""A history made of the baseline's own rows, for a monitor that has no live one to plant failures in."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftmon.backtest.findings import Basis
from shiftmon.config import MonitorConfig
from shiftmon.config.sources import BaselineConfig, SourceConfig
from shiftmon.errors import DataError
from shiftmon.monitor.windows import Calendar
from shiftmon.periods.split import DEALT_PERIODS
from shiftmon.records import Window
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.names import match_column
from shiftmon.sources.reader import WindowReader

HELD_OUT = 1 / 3
MOST_WINDOWS = 12
_MADE_UP_END = datetime(2001, 1, 1, tzinfo=UTC)


class StandIn(NamedTuple):
    monitor: MonitorConfig
    basis: Basis
    caveat: str


def stand_in(monitor: MonitorConfig, folder: Path, now: datetime) -> StandIn:
    """The baseline's newest rows become live windows, and the others their baseline."""
    calendar, (frame, sampled) = Calendar(monitor), _baseline_rows(monitor, folder, now)
    times = frame[monitor.time]
    dated = times.notna().all() and times.max() - times.min() >= monitor.window.length / HELD_OUT
    if dated:
        held_out = min((times.max() - times.min()) * HELD_OUT, MOST_WINDOWS * monitor.window.length)
        cut = _nearest_start(monitor, (times.max() - held_out).to_pydatetime())
        caveat = (
            f"The baseline's rows from {cut.astimezone(monitor.zone):%Y-%m-%d} stand in as windows, against "
            "its earlier rows. The whole baseline is longer, and has seen more seasons."
        )
    else:
        last = times.max().to_pydatetime() if times.notna().any() else _MADE_UP_END
        if id := match_column(
            monitor.id, frame.columns
        ):  # A join with the labels leaves the rows in any order.
            frame = frame.sort_values(id, ignore_index=True)
        end, span = calendar.due_until(min(last, now)), DEALT_PERIODS * monitor.window.length
        seconds = np.random.default_rng(monitor.seed).uniform(1, span.total_seconds(), len(frame))
        frame[monitor.time] = pd.Timestamp(end) - pd.to_timedelta(seconds.round(), "s")
        cut = _nearest_start(monitor, end - span * HELD_OUT)
        caveat = (
            "The baseline has no times, or covers too few windows. So its rows were dealt at random into "
            f"windows of about {len(frame) // DEALT_PERIODS:,} rows, with made-up dates. Real windows differ "
            "more from each other: expect more pages, and larger failures to be missed."
        )
    if sampled:
        caveat += " These rows are a sample, so real windows will be larger."
    if monitor.id and not match_column(monitor.id, frame.columns):
        frame[monitor.id] = np.arange(len(frame))
    frame.to_parquet(path := folder / "baseline.parquet", index=False)
    # The rows are in plain spelling by now, and have their labels.
    sources = {"live": SourceConfig(path=str(path)), "baseline": BaselineConfig(end=cut), "labels": None}
    changed = monitor.model_copy(update={**sources, "start": None})
    return StandIn(changed, "baseline" if dated else "dealt", caveat)


def _nearest_start(monitor: MonitorConfig, time: datetime) -> datetime:
    return Calendar(monitor).containing(time + monitor.window.length / 2).start


def _baseline_rows(monitor: MonitorConfig, folder: Path, now: datetime) -> tuple[pd.DataFrame, bool]:
    """And whether they are a sample. A baseline that moves has as yet only the live rows."""
    reader, calendar = WindowReader(monitor, folder), Calendar(monitor)
    if monitor.baseline.kind == "source":
        reading = reader.read_baseline(now)
    elif monitor.baseline.kind == "range":
        span = calendar.baseline_span(calendar.containing(now))
        assert span is not None
        reading = reader.read(span, now)
    elif live := reader.span():
        reading = reader.read(Window(live[0], now), now)
    else:
        raise DataError(f"{monitor.live.describe()} has no dated rows yet, so there is no baseline either")
    with reading as rows:
        frame, sampling = rows.take()
    if len(frame) * (1 - HELD_OUT) < FEWEST_ROWS:
        raise DataError(f"the baseline's {len(frame)} rows are too few to stand in for a history")
    return frame, sampling is not None
