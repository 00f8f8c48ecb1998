"""Turn a yearly false-alarm budget into the p-value that one look at one window must reach."""

from datetime import timedelta
from typing import Literal

from shiftmon.records import WindowRecord

YEAR = timedelta(days=365.25)
FIRST_LOOK = 0.9

Test = Literal["concept", "two in a row", "loss", "inputs", "pooled concept", "pooled loss"]
SHARES: dict[Test, float] = {
    "concept": 0.6,
    "two in a row": 0.16,
    "loss": 0.06,
    "inputs": 0.08,
    "pooled concept": 0.07,
    "pooled loss": 0.03,
}
"""Of the budget, for each test that can page. A warning's test has as much as the first, on top."""


def window_alpha(per_year: float, record: WindowRecord, segments: int) -> float:
    """The false alarms that this window of this segment may cost, as a probability.

    Windows share the year by their length. The whole population takes half, and its `segments` share the
    rest. Expected counts add up whatever the dependence between the tests, so the total is the budget.
    """
    alpha = per_year * ((record.end - record.start) / YEAR)
    if segments:
        alpha /= 2 if record.segment is None else 2 * segments
    return min(alpha, 1.0)


def look_share(record: WindowRecord) -> float:
    """The part of a window's alpha for its r-th test. Most have one, and the rest share 1 / (r (r − 1))."""
    look = record.revision if record.result.provisional else record.looks
    return FIRST_LOOK if look == 1 else (1 - FIRST_LOOK) / (look * (look - 1))
