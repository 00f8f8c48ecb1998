"""The time column as the statistics take it: whole seconds, to tell which rows lie close together."""

from contextlib import suppress

import numpy as np
import pandas as pd

from shiftmon.columns.options import Options
from shiftmon.columns.spelling import percent
from shiftmon.columns.times import SMALLEST_EPOCH, AmbiguousTimes, find_time_format, parse_times
from shiftmon.columns.values import holds, numbers
from shiftmon.errors import DataError
from shiftmon.result import Note
from shiftmon.shift.sample import Array

_DAY = 86_400


def read_seconds(
    values: pd.Series | None, options: Options, baseline_format: str | None = None
) -> tuple[Array | None, str | None, list[Note]]:
    """Seconds since the epoch (None where no row has a time), the format that they had, and any note.

    The baseline's format settles a window whose days could be months.
    """
    if values is None or options.time is None:
        return None, None, []
    if holds(values) == "nested":
        raise DataError(f"Time column {options.time!r} holds lists or records. Name another `time`.")
    time_format = options.time_format
    if time_format is None and (steps := _steps(values, options.time)) is not None:
        seconds = steps * _DAY
    else:
        try:
            time_format = time_format or find_time_format(values, column=options.time)
        except AmbiguousTimes as ambiguous:
            if baseline_format not in ambiguous.formats:
                raise
            time_format = baseline_format
        instants = parse_times(
            values, column=options.time, time_format=time_format, timezone=options.timezone
        )
        seconds = (instants.dt.tz_localize(None).to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    missing = np.isnan(seconds)
    if missing.all():
        return None, None, []
    notes = []
    if missing.any():
        seconds = np.where(missing, np.nanmin(seconds), seconds)
        message = (
            f"{options.time!r} is missing on {percent(missing.mean())} of rows; they count as the earliest."
        )
        notes.append(Note("missing_times", options.time, message))
    return np.floor(seconds).astype(np.int64), time_format, notes


def _steps(values: pd.Series, name: str) -> Array | None:
    """Small numbers, such as a batch or a day's number. They order rows as well as dates do."""
    if holds(values) != "numbers":
        return None
    steps = numbers(values).astype(float)
    if (np.abs(steps) >= SMALLEST_EPOCH).any():
        return None
    with suppress(DataError):
        find_time_format(values, column=name)
        return None
    return steps
