"""From calendar periods to the windows that are checked. A recorded window with rows keeps its bounds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from statistics import median

from shiftmon.errors import ConfigError
from shiftmon.monitor.ledger import Entry
from shiftmon.monitor.windows import Calendar, Window
from shiftmon.sources.reader import WindowCounts

EMPTY_ALONE = 7
"""So many empty periods in a row get a window each. Those that follow share one."""
MOST_PERIODS = 200_000


@dataclass(frozen=True)
class Piece:
    """A period, or a recorded window that has rows."""

    window: Window
    opens: bool = False
    """A recorded window starts here."""
    whole: bool = False
    """It is a recorded window with rows, and is neither joined nor split."""


@dataclass(frozen=True)
class Slot:
    """A window and what it holds now. The tally of joined periods has no digest."""

    window: Window
    tally: WindowCounts


def pieces(
    calendar: Calendar, start: datetime, entries: Sequence[Entry], last_row: datetime | None, now: datetime
) -> list[Piece]:
    """Everything from `start` on that is due, without gap or overlap."""
    due_until = calendar.containing(now).start
    while calendar.due_at(Window(due_until, due_until)) > now:
        due_until = calendar.containing(due_until - timedelta(microseconds=1)).start
    found: list[Piece] = []
    opens = False
    for entry in entries:
        if entry.window.end > due_until:
            due_until = min(due_until, entry.window.start)
            break
        found += _periods(calendar, Window(start, entry.window.start), last_row, opens)
        if entry.rows:
            found.append(Piece(entry.window, opens=True, whole=True))
        start, opens = (entry.window.end, False) if entry.rows else (entry.window.start, True)
    found += islice(_periods(calendar, Window(start, due_until), last_row, opens), MOST_PERIODS + 1)
    if len(found) > MOST_PERIODS:
        raise ConfigError(
            f"over {MOST_PERIODS:,} windows are due since {start:%Y-%m-%d}; set a later `start`, "
            "or a longer `window`"
        )
    return found


def _periods(calendar: Calendar, stretch: Window, last_row: datetime | None, opens: bool) -> Iterator[Piece]:
    """Calendar periods, but the far side of the last row is one piece, however many years it lasts."""
    start, beyond = stretch.start, 0
    while start < stretch.end:
        beyond += last_row is None or start > last_row
        end = stretch.end if beyond > EMPTY_ALONE else min(calendar.containing(start).end, stretch.end)
        yield Piece(Window(start, end), opens and start == stretch.start)
        start = end


def slots(
    found: Sequence[Piece], tallies: Sequence[WindowCounts], min_rows: int
) -> tuple[list[Slot], list[Slot]]:
    """The windows, and the periods at the end that still wait for `min_rows`."""
    windows: list[Slot] = []
    joining: list[Slot] = []
    empty_run = 0
    for piece, tally in zip(found, tallies, strict=True):
        empty_run = 0 if tally.rows or tally.problem else empty_run + 1
        if joining and (piece.opens or (not min_rows and not empty_run)):
            windows.append(_joined(joining))
            joining = []
        joining.append(Slot(piece.window, tally))
        # Periods without rows add nothing, so the sum is not worked out for each of a long silence.
        enough = tally.rows and sum(slot.tally.rows for slot in joining) >= min_rows
        if piece.whole or tally.problem or enough or (not min_rows and empty_run <= EMPTY_ALONE):
            windows.append(_joined(joining))
            joining = []
    if joining and not min_rows:
        return [*windows, _joined(joining)], []
    return windows, joining


def _joined(parts: Sequence[Slot]) -> Slot:
    window = Window(parts[0].window.start, parts[-1].window.end)
    rows, labelled = sum(part.tally.rows for part in parts), sum(part.tally.labelled for part in parts)
    if len(parts) == 1 or not rows:
        return Slot(window, parts[-1].tally)
    return Slot(window, WindowCounts(rows, labelled, "", parts[-1].tally.problem))


def silent_since(waiting: Sequence[Slot]) -> datetime | None:
    """The start of the periods at the end that have no rows."""
    since = None
    for slot in waiting:
        since = None if slot.tally.rows else since or slot.window.start
    return since


def usual_rows(calendar: Calendar, window: Window, rows_in: Callable[[Window], int | None]) -> float | None:
    """The median count at this time of the last four weeks, else of days, else of the last four windows."""
    if calendar.containing(window.start) != window:
        return None
    length, day = window.end - window.start, timedelta(days=1)
    seasons = [(7 * day, 1)] * (length < 2 * day) + [(day, 1)] * (length < day / 2)
    for step, least in [*seasons, (length, 2)]:
        earlier = (calendar.containing(window.start + length / 2 - step * back) for back in range(1, 5))
        counts = list(filter(None, map(rows_in, earlier)))
        if len(counts) >= least:
            return median(counts)
    return None
