"""Windows on the calendar of a time zone, and when each is due, mature and final."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from statistics import median

from dateutil.relativedelta import relativedelta

from shiftmon.config import MonitorConfig
from shiftmon.config.values import Period
from shiftmon.records import Window

# A Monday, so that weeks start on Mondays, and the first day of a year, so that quarters start in January.
_ORIGIN = datetime(2024, 1, 1)
_LONGEST_ELAPSED_PERIOD = timedelta(hours=1)


class Calendar:
    """A monitor's windows. They follow each other without gap or overlap, across daylight-saving changes."""

    def __init__(self, monitor: MonitorConfig) -> None:
        self._monitor = monitor
        self._period = monitor.window
        self._zone = monitor.zone
        self._delay = monitor.delay or timedelta()

    def containing(self, time: datetime) -> Window:
        time = time.astimezone(UTC)
        number = (time - self._boundary(0)) // self._period.length
        while self._boundary(number) > time:
            number -= 1
        while self._boundary(number + 1) <= time:
            number += 1
        return Window(self._boundary(number), self._boundary(number + 1))

    def after(self, window: Window) -> Window:
        return self.containing(window.end)

    def first_from(self, time: datetime) -> Window:
        """The first window that starts at `time` or later."""
        window = self.containing(time)
        return window if window.start == time.astimezone(UTC) else self.after(window)

    def first(self, baseline_last: datetime | None, live_first: datetime | None) -> Window | None:
        """Where monitoring begins: from `start`, else after the baseline, else at the earliest live row."""
        monitor, baseline = self._monitor, self._monitor.baseline
        if monitor.start:
            return self.first_from(monitor.start)
        if baseline.kind == "range" and baseline.end:
            return self.first_from(baseline.end)
        if baseline.kind == "source" and baseline_last:
            return self.after(self.containing(baseline_last))
        if live_first is None:
            return None
        window = self.containing(live_first)
        earliest = window.start
        while (span := self.baseline_span(window)) and span.start < earliest:
            window = self.after(window)
        return window

    def due_until(self, now: datetime) -> datetime:
        """The end of the last window that is due by `now`."""
        return self.containing(now.astimezone(UTC) - self._monitor.grace).start

    def due_at(self, window: Window) -> datetime:
        return window.end + self._monitor.grace

    def mature_at(self, window: Window) -> datetime:
        return window.end + self._delay

    def final_at(self, window: Window) -> datetime:
        """From then on, later rows and labels no longer revise the window."""
        return max(self.mature_at(window), self.due_at(window)) + self._monitor.revise_for

    def baseline_span(self, window: Window) -> Window | None:
        """The stretch of the live source that `window` is compared with. None for a baseline source."""
        baseline = self._monitor.baseline
        if baseline.trailing:
            end = min(window.start, self.containing(self.due_at(window) - self._delay).start)
            return Window(self._moved(end, baseline.trailing, -1), end)
        if baseline.ago:
            start = self._moved(window.start, baseline.ago, -1)
            end = max(self._moved(window.end, baseline.ago, -1), self._moved(start, self._period, 1))
            return Window(start, min(end, window.start))
        if baseline.kind == "range" and baseline.end:
            start = baseline.start or datetime(1700, 1, 1, tzinfo=UTC)
            return Window(start.astimezone(UTC), baseline.end.astimezone(UTC))
        return None

    def usual_rows(self, window: Window, rows_in: Callable[[Window], int | None]) -> float | None:
        """The median count at this time of the last four weeks, else of days, else of windows."""
        if self.containing(window.start) != window:
            return None
        length, day = window.end - window.start, timedelta(days=1)
        seasons = [(7 * day, 1)] * (length < 2 * day) + [(day, 1)] * (length < day / 2)
        for step, least in [*seasons, (length, 2)]:
            earlier = (self.containing(window.start + length / 2 - step * back) for back in range(1, 5))
            counts = list(filter(None, map(rows_in, earlier)))
            if len(counts) >= least:
                return median(counts)
        return None

    def _boundary(self, number: int) -> datetime:
        return self._moved(_ORIGIN.replace(tzinfo=self._zone), self._period, number)

    def _moved(self, time: datetime, period: Period, times: int) -> datetime:
        # Up to an hour, time is as it elapses, so the hour that autumn repeats has windows of its own.
        # Longer periods keep to the wall clock, so a day has 23 to 25 hours.
        if period.length <= _LONGEST_ELAPSED_PERIOD:
            return time.astimezone(UTC) + period.length * times
        step = relativedelta(months=period.months * times) if period.months else period.length * times
        return (time.astimezone(self._zone) + step).astimezone(UTC)
