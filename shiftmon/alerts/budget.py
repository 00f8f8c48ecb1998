"""Turn a yearly false-alarm budget into the p-value that one look at one window must reach."""

from datetime import timedelta

from shiftmon.records import WindowRecord

YEAR = timedelta(days=365.25)
MARGIN = 0.5
"""Only this share of the budget is spent, since p-values on real data are approximate."""


def window_alpha(per_year: float, record: WindowRecord, segments: int) -> float:
    """The false alarms that this window of this segment may cost, as a probability.

    Windows share the year by their length. The whole population takes half, and its `segments` share the
    rest. Expected counts add up whatever the dependence between the tests, so the total is the budget.
    """
    alpha = MARGIN * per_year * ((record.end - record.start) / YEAR)
    if segments:
        alpha /= 2 if record.segment is None else 2 * segments
    return min(alpha, 1.0)


def look_share(record: WindowRecord) -> float:
    """The part of a window's alpha for its r-th test: 1 / (r (r + 1)), which sums to 1 over all revisions."""
    look = record.revision if record.result.provisional else record.looks
    return 1 / (look * (look + 1))
