"""Features that rows of one time share, such as the hour or the day's weather."""

import re

import numpy as np

from shiftmon.explain.unusual import Unusual
from shiftmon.schema.names import words

CLOSE = 0.1
"""The share of a window within which two rows are of one time."""
FEWEST_CHANGES = 10
"""That chance would give among such pairs of rows, for their absence to tell."""
_CALENDAR = re.compile(
    r"hour|hr|(week|work|working|holi)?day|dow|dayof\w+|week(end)?|month|mnth|quarter|season"
)


def may_hold_still(unusual: Unusual, row: int) -> bool:
    """Whether a sound window may have one value in this row of `Sample.x`, though no period shows that.

    The periods cannot show it if they are longer than a window, or were dealt at random. Then the baseline's
    rows that are close in time decide and, where there are too few of those, the feature's name.
    """
    yardstick, past = unusual.yardstick, unusual.rows.baseline.sample
    if 0 < yardstick.timing.period <= yardstick.window:
        return False
    if past.time is not None and yardstick.timing.period:
        order = np.argsort(past.time, kind="stable")
        values, close = past.x[row, order], np.diff(past.time[order]) <= CLOSE * yardstick.window
        shares = np.unique(values, return_counts=True)[1] / len(values)
        by_chance = close.sum() * (1 - shares @ shares)
        if by_chance >= FEWEST_CHANGES:
            return bool((values[1:] != values[:-1])[close].sum() <= by_chance / 4)
    return any(_CALENDAR.fullmatch(word) for word in words(unusual.name_of(row)))
