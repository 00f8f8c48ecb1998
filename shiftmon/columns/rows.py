"""What tells which rows belong together (their hash, group and time), and the order that follows."""

import numpy as np
import pandas as pd

from shiftmon.columns.values import Levels, content_of, since_1970
from shiftmon.errors import DataError
from shiftmon.figures import Note
from shiftmon.formatting import in_percent
from shiftmon.schema.arrays import Array
from shiftmon.schema.options import Spelling
from shiftmon.schema.times import find_time_format, parse_times

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def row_keys(x: Array) -> Array:
    """One uint64 for each row of the table, from x as float32 features × rows."""
    keys = np.zeros(x.shape[1], np.uint64)
    for bits in x.view(np.uint32):
        keys += bits
        keys *= _MULTIPLIER
    return pd.util.hash_array(keys)


def group_keys(values: pd.Series) -> Array | None:
    """The same for 7, 7.0 and "7". 0 for a row without a group, and None if no row has one."""
    levels = Levels(values)
    keys = np.array([key or "" for key in levels.keys] + [""], dtype=object)
    if not (keys != "").any():
        return None
    return np.where(keys == "", np.uint64(0), pd.util.hash_array(keys, categorize=False)).take(levels.codes)


def read_seconds(
    values: pd.Series, spelling: Spelling, baseline_format: str | None = None
) -> tuple[Array | None, str | None, list[Note]]:
    """Whole seconds since the epoch (None where no row has a time), their format, and any note."""
    name = str(values.name)
    if content_of(values) == "nested":
        raise DataError(f"Time column {name!r} holds lists or records. Name another `time`.")
    form = spelling.time_format or find_time_format(values, column=name, hint=baseline_format, steps=True)
    seconds = since_1970(parse_times(values, column=name, time_format=form, timezone=spelling.timezone), "s")
    missing, notes = np.isnan(seconds), []
    if missing.all():
        return None, None, []
    if missing.any():
        seconds = np.where(missing, np.nanmin(seconds), seconds)
        message = f"{name!r} is missing on {in_percent(missing.mean())} of rows; they count as the earliest."
        notes.append(Note("missing_times", name, message))
    return np.floor(seconds).astype(np.int64), form, notes


def canonical_order(keys: Array, ties: list[Array]) -> Array:
    """Positions that sort rows by key, and rows with equal keys by each of `ties` in turn."""
    order = np.argsort(keys)
    same = np.flatnonzero(np.diff(keys[order]) == 0)
    if len(same):
        tied = np.zeros(len(keys), bool)
        tied[same] = tied[same + 1] = True
        rows = order[tied]
        order[tied] = rows[np.lexsort([part[rows] for part in (*reversed(ties), keys)])]
    return order
