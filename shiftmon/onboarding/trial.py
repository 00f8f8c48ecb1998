"""One monitor's data, read as the daemon would read it."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from math import inf
from pathlib import Path

from shiftmon.columns.encoder import FEWEST_ROWS, Encoder
from shiftmon.config import MonitorConfig
from shiftmon.errors import DataError
from shiftmon.monitor.windows import Calendar, Window
from shiftmon.schema.names import find_column, match_column
from shiftmon.schema.options import Options
from shiftmon.sources.reader import WindowCounts, WindowReader


class Warned(Exception):
    """The monitor would run, but perhaps not as its user expects."""


class Trial:
    """Each step returns what it found, or raises. Its cache lives in `scratch`, and not in `state_dir`."""

    def __init__(self, monitor: MonitorConfig, scratch: Path, now: datetime) -> None:
        self._monitor, self._now, self._calendar = monitor, now, Calendar(monitor)
        self._feed = WindowReader(monitor, scratch)
        self._newest: Window | None = None
        self._encoder: Encoder | None = None
        self._tallies: list[WindowCounts] = []

    def steps(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """Lazy, because a step is left out when one that it builds on has failed."""
        monitor = self._monitor
        yield "live", self._live
        if monitor.labels:
            yield "labels", self._labels
        if self._newest or monitor.baseline.kind == "source":
            yield "baseline", self._baseline
        if self._newest and self._encoder:
            yield "newest window", self._window
        if self._encoder:
            yield "paging", self._paging

    def _live(self) -> str:
        source = self._monitor.live
        span = self._feed.span()
        if span:
            self._newest = self._calendar.containing(min(span[1], self._now))
        rows, undated = self._feed.count_live()
        if span is None:
            raise Warned(f"{source.describe()} has no dated rows yet")
        first, last = (f"{time.astimezone(self._monitor.zone):%Y-%m-%d %H:%M}" for time in span)
        found = f"{rows:,} rows from {first} to {last}"
        if undated:
            raise Warned(f"{found}; {undated:,} have no {self._monitor.time!r}, and are in no window")
        return found

    def _labels(self) -> str:
        source = self._monitor.labels
        assert source is not None
        if (rows := self._feed.count_labels()) is None:
            raise Warned(f"{source.path} has no file yet")
        span = self._feed.span() if self._newest else None
        if rows and span:
            # The newest rows may rightly have none yet, so look at the newest that should.
            wait = self._monitor.delay or self._monitor.revise_for
            newest = self._calendar.containing(max(span[0], min(span[1], self._now - wait)))
            (tally,) = self._feed.survey([newest], self._now)
            if tally.rows and not tally.labelled:
                raise Warned(
                    f"{rows:,} rows, yet no live row has a label around {newest.start:%Y-%m-%d}; check `id`"
                )
        return f"{rows:,} rows"

    def _baseline(self) -> str:
        monitor = self._monitor
        span = self._newest and self._calendar.baseline_span(self._newest)
        with self._feed.read(span, self._now) if span else self._feed.read_baseline(self._now) as rows:
            tally, last = rows.tally, rows.last_time
            rows.segments()
            frame, sampling = rows.take()
        if tally.rows < FEWEST_ROWS:
            fault = Warned if monitor.baseline.kind in ("trailing", "ago") else DataError
            raise fault(
                f"it has {tally.rows} rows, and needs {FEWEST_ROWS} or more; give it a longer stretch"
            )
        if monitor.id and not span and not match_column(monitor.id, frame.columns):
            frame[monitor.id] = None  # a training set need not have ids
        self._encoder, _ = Encoder.fit(frame, Options.of(**monitor.keywords()), sampling)
        self._tallies.append(tally)
        found = f"{tally.rows:,} rows, {len(self._encoder.features)} features"
        found += "".join(f"; {name!r} is left out ({why})" for name, why in self._encoder.left_out.items())
        if last and monitor.label and last + (monitor.delay or timedelta()) > self._now:
            raise Warned(f"{found}; its newest labels are not mature yet, so end it earlier")
        return found

    def _window(self) -> str:
        monitor = self._monitor
        assert self._newest and self._encoder
        with self._feed.read(self._newest, self._now) as rows:
            tally, segments = rows.tally, rows.segments()
            frame, sampling = rows.take(ranges=dict.fromkeys(self._encoder.features, (-inf, inf)))
        if monitor.id and tally.rows:
            find_column(monitor.id, frame.columns, "id")
        self._encoder.encode(frame, sampling)
        self._tallies.append(tally)
        found = f"{tally.rows:,} rows" + (f", {tally.labelled:,} with a label" if monitor.label else "")
        if len(segments) > monitor.max_segments:
            raise Warned(f"{found}; its {len(segments):,} segments are more than `max_segments`")
        return found + (f", {len(segments)} segments" if segments else "")

    def _paging(self) -> str:
        monitor = self._monitor
        if monitor.label is None:
            raise Warned("no `label` is named, so concept shift is not measured and nothing can page")
        if monitor.delay is not None:
            days = monitor.delay / timedelta(days=1)
            return f"a window can page once its labels are mature, {days:g} days after its end"
        if monitor.labels or any(tally.labelled < tally.rows for tally in self._tallies):
            raise Warned(
                "while labels are missing, a window pages only if no filling of them explains its shift; "
                "set `delay` to the time that labels take, and it can page on those that came"
            )
        return "every row has its label, so a window can page as soon as it is due"
