"""A source's time column, with its clock column if it has one, becomes instants."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.columns.times import AmbiguousTimes, find_time_format, parse_times
from shiftmon.config import Reading
from shiftmon.errors import DataError
from shiftmon.sources.roles import Roles

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CLOCK = re.compile(r"(\d\d?)(?:\.0|[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))?)? ?([ap]m)?", re.IGNORECASE)


class Clock:
    """`hint` is the format of the source's other files, which settles a file such as 02-03-2024."""

    def __init__(self, reading: Reading, roles: Roles, hint: str | None = None) -> None:
        self._reading, self._column, self._timezone = reading, str(roles.time), roles.timezone
        self._hint = hint
        self.found: str | None = None
        """The format that the values themselves showed."""

    def instants(self, times: pa.ChunkedArray, hours: pa.Array | None = None) -> pd.Series:
        """With `hours`, only the date of `times` counts."""
        instants = self._parsed(times.to_pandas(date_as_object=False))
        if hours is None:
            return instants
        days = instants.dt.tz_convert(self._timezone).dt.tz_localize(None).dt.normalize()
        return self._parsed(days + pd.to_timedelta((hours.to_pandas().fillna(0) * 3600).round(), "s"))

    def hours(self, clocks: pa.ChunkedArray) -> pa.Array:
        """Hours since midnight. As a number the column stays a feature, which it often should."""
        distinct = pc.unique(clocks.cast(pa.string())).drop_null()
        hours = [self._since_midnight(clock) / timedelta(hours=1) for clock in distinct.to_pylist()]
        return pa.array(hours, pa.float64()).take(pc.index_in(clocks.cast(pa.string()), distinct))

    def _parsed(self, values: pd.Series) -> pd.Series:
        form = self._reading.time_format
        if form is None and values.dtype.kind != "M" and values.notna().any():
            try:
                form = self.found = find_time_format(values, column=self._column)
            except AmbiguousTimes:
                if hint := self.found or self._hint:
                    with suppress(DataError):
                        return self._in_format(values, hint)
                raise
        return self._in_format(values, form)

    def _in_format(self, values: pd.Series, form: str | None) -> pd.Series:
        return parse_times(values, column=self._column, time_format=form, timezone=self._timezone)

    def _since_midnight(self, clock: object) -> timedelta:
        if (elapsed := time_of_day(clock)) is None:
            raise DataError(
                f"column {self._reading.time_of_day!r} holds {str(clock)[:40]!r}; "
                "`time_of_day` takes an hour from 0 to 24, or a time such as 18:30 or 6:30 PM"
            )
        return elapsed


def time_of_day(clock: object) -> timedelta | None:
    if not (match := _CLOCK.fullmatch(str(clock).strip())):
        return None
    hour, minute, second = int(match[1]), int(match[2] or 0), float(match[3] or 0)
    if match[4]:
        hour = hour % 12 + 12 * (match[4].lower() == "pm")
    return timedelta(hours=hour, minutes=minute, seconds=second) if hour <= 24 and minute < 60 else None


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def instant(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND
