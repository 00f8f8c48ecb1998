"""The time column as the statistics take it: whole seconds, to tell which rows lie close together."""

import numpy as np
import pandas as pd

from shiftmon.columns.values import holds
from shiftmon.errors import DataError
from shiftmon.formatting import percent
from shiftmon.result import Note
from shiftmon.schema.options import Options
from shiftmon.schema.times import find_time_format, parse_times
from shiftmon.shift.sample import Array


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
    name = options.time
    time_format = options.time_format or find_time_format(
        values, column=name, hint=baseline_format, steps=True
    )
    instants = parse_times(values, column=name, time_format=time_format, timezone=options.timezone)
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
