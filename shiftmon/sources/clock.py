"""A source's time column, with its clock column if it has one, becomes instants."""

from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.config import Reading
from shiftmon.errors import DataError
from shiftmon.schema.times import find_time_format, parse_times, time_of_day
from shiftmon.sources.roles import Roles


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
            form = self.found = find_time_format(values, column=self._column, hint=self.found or self._hint)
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
