"""One segment's windows, as one alert reads them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache

from shiftmon.alerts.signals import UNKNOWN, Signal
from shiftmon.records import WindowRecord

Rule = Callable[[Sequence[WindowRecord], int], Signal]
"""Judges the window at one position in a segment's windows, oldest first."""


class Series:
    def __init__(self, records: Sequence[WindowRecord], rule: Rule) -> None:
        self._records = records
        self._starts = [record.start for record in records]
        # Most of the windows are only context, so each is judged when it is first needed.
        self._signal = cache(lambda position: rule(records, position))

    def at(self, start: datetime) -> Signal:
        position = bisect_left(self._starts, start)
        return self._signal(position) if self._starts[position : position + 1] == [start] else UNKNOWN

    def measured(
        self, first: datetime, last: datetime | None = None, *, backwards: bool = False
    ) -> Iterator[tuple[WindowRecord, Signal]]:
        """The windows that could be judged, among those with first <= start < last."""
        stop = len(self._starts) if last is None else bisect_left(self._starts, last)
        positions = range(bisect_left(self._starts, first), stop)
        for position in reversed(positions) if backwards else positions:
            if (signal := self._signal(position)).level != "unknown":
                yield self._records[position], signal

    def most_rows(self, first: datetime, last: datetime) -> int:
        records = self._records[bisect_left(self._starts, first) : bisect_left(self._starts, last)]
        return max((record.result.rows.window for record in records), default=0)
