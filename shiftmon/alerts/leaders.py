"""Tell whether segments that shift show one change, and which of them should speak for it."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import islice

from shiftmon.alerts.series import Series
from shiftmon.alerts.signals import Signal

COMPARED_WINDOWS = 5
NAMED_SEGMENTS = 5


def leader(hot: Mapping[str | None, Signal]) -> str | None:
    """The whole population, unless it is quiet or only dilutes the shift of one segment."""
    proven = {segment: (signal.size and signal.size.low) or 0.0 for segment, signal in hot.items() if segment}
    if None in hot:
        size = hot[None].size
        whole = (size and size.value) or float("inf")
        per_column = Counter(map(_column, proven))
        proven = {s: low for s, low in proven.items() if per_column[_column(s)] == 1 and low > whole}
    return max(sorted(proven), key=proven.__getitem__, default=None)


def has_jumped(series: Series, since: datetime, start: datetime) -> bool:
    """Whether the segment was calm after `since`, and the window at `start` lies clearly above those windows.

    The window at `since` is left out: a change that began within it shows there only in part.
    """
    now = series.at(start).size
    recent = islice(series.measured(since, start, backwards=True), COMPARED_WINDOWS)
    earlier = [signal for record, signal in recent if record.start > since]
    if now is None or len(earlier) < 2 or not any(signal.level == "calm" for signal in earlier):
        return False
    return all((now.low or 0.0) > (signal.size.high or 0.0) for signal in earlier if signal.size)


def also_in(segments: Collection[str | None]) -> str:
    """A sentence, with a space before it, on where else the change shows."""
    names = sorted(segment for segment in segments if segment)
    if len(names) > NAMED_SEGMENTS:
        names[NAMED_SEGMENTS:] = [f"{len(names) - NAMED_SEGMENTS} more segments"]
    if None in segments:
        names.insert(0, "the whole population")
    return f" It also shows in {', '.join(names)}." if names else ""


def _column(segment: str) -> str:
    return segment.partition("=")[0]
