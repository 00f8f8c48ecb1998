"""Columns that are no features: counters, ids, dates and free text. Each alone tells two samples apart.

Leaving out a real feature turns covariate shift into false concept shift, so every rule asks for more than
many distinct values, and none looks at the order of the rows.
"""

import re
from calendar import month_name

import numpy as np

from shiftmon.columns.stats import SortedValues, runs
from shiftmon.columns.values import Levels
from shiftmon.schema.arrays import Array
from shiftmon.schema.levels import level_key
from shiftmon.schema.names import ID_WORDS, TIME_WORDS, words

REASONS = {
    "counter": "counts or identifies rows",
    "identifier": "identifies rows",
    "date": "holds dates",
    "clock": "only rises, or only falls, with time",
    "free_text": "holds free text",
    "nested": "holds lists that are not numbers of one length, or maps without fixed keys",
    "label_leak": "gives the label away, which would hide every concept shift",
}
FEWEST_VALUES = 30

_MONTH = "({})".format("|".join(spelling for name in month_name[1:] for spelling in (name, name[:3])))
_DATE_SPELLINGS = (
    r"(19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d",
    r"(19|20)\d\d[-/][01]\d",
    r"[0-3]?\d[-/.][0-3]?\d[-/.](19|20)\d\d",
    r"[0-3]?\d/[0-3]?\d/\d\d",
    r"[0-3]\d[-.][0-3]\d[-.]\d\d",
    rf"(\d\d?[- ])?{_MONTH}[- ](\d\d?,? )?\d{{2,4}}",
)
_DATE = re.compile(f"({'|'.join(_DATE_SPELLINGS)})([ T,].*)?", re.IGNORECASE)
_TOKEN = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}", re.IGNORECASE)


def screen_numbers(name: str, raw: Array, ordered: SortedValues) -> str | None:
    """Why a numeric column is no feature, if it is none."""
    if not ordered.distinct:
        return None
    last_word = ["", *filter(str.isalpha, words(name))][-1]
    if last_word in TIME_WORDS and _looks_like_dates(raw[np.isfinite(raw)]):
        return "date"
    some = ordered.finite[:: len(ordered.finite) // 64 + 1]
    if ordered.distinct < max(FEWEST_VALUES, len(ordered.finite) / 5) or (some % 1).any():
        return None
    values, counts = runs(np.sort(raw[np.isfinite(raw)]))
    return "counter" if last_word in ID_WORDS or _is_sequence(values, counts) else None


def screen_levels(levels: Levels) -> str | None:
    """Why a text column is no feature, if it is none."""
    rows = np.count_nonzero(levels.codes >= 0)
    some = examples(levels)
    if mostly(_DATE, some):
        return "date"
    if len(levels.distinct) < FEWEST_VALUES:
        return None
    if len(levels.distinct) >= 0.2 * rows and np.mean([text.count(" ") for text in some]) >= 3:
        return "free_text"
    if len(levels.distinct) >= (0.2 if mostly(_TOKEN, some) else 0.97) * rows:
        return "identifier"
    return None


def clocks(x: Array, time: Array) -> Array:
    """Which rows of x (features × rows) move one way only as time passes. A drift goes both ways."""
    order = np.argsort(time)
    firsts = order[np.flatnonzero(np.diff(time[order], prepend=time.min() - 1))]
    steps = np.diff(x[:, firsts[:: len(firsts) // 200 + 1]], axis=1)
    rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    return (rises + falls >= 16) & (np.minimum(rises, falls) <= 0.02 * (rises + falls))


def constants(x: Array, time: Array | None) -> dict[int, float]:
    """The one value, NaN included, of each row of x that has no other before the last tenth of the time."""
    early = np.arange(x.shape[1]) if time is None else np.flatnonzero(time <= time.min() + 0.9 * np.ptp(time))
    if not len(early):
        return {}
    bits = x.view(np.uint32)
    suspects = np.flatnonzero(np.ptp(bits[:, early[:32]], axis=1) == 0).tolist()
    return {j: float(x[j, early[0]]) for j in suspects if not np.ptp(bits[j, early])}


def examples(levels: Levels) -> list[str]:
    """A few hundred of the distinct values."""
    some = levels.distinct[:: len(levels.distinct) // 300 + 1].tolist()
    return [key[:200] for value in some if (key := level_key(value, is_code=levels.is_code))]


def mostly(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return bool(texts) and sum(pattern.fullmatch(text) is not None for text in texts) >= 0.9 * len(texts)


def _looks_like_dates(values: Array) -> bool:
    """Epoch seconds, milliseconds, microseconds or nanoseconds from 1995 to 2065, or days as 20240314."""
    low, high = float(values.min()), float(values.max())
    epoch = any(8e8 * unit <= low <= high <= 3e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    return epoch or 19000101 <= low <= high <= 21001231


def _is_sequence(values: Array, counts: Array) -> bool:
    """Whether whole numbers lie side by side yet never coincide, as numbers given out in turn do.

    Measured amounts that lie as close together coincide about once for every two neighbours.
    """
    gaps = np.diff(values)
    neighbours = np.count_nonzero(gaps == gaps.min())
    coinciding = np.count_nonzero(counts != counts.min())
    return bool(neighbours >= max(FEWEST_VALUES - 1, 0.04 * len(values)) and coinciding <= neighbours / 20)
