"""Hashes of rows and groups, and the order of rows that follows from them."""

import numpy as np
import pandas as pd

from shiftmon.columns.values import Levels
from shiftmon.shift.sample import Array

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
