from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from benchmarks.reliability.site import after, day
from shiftmon.config import MonitorConfig
from shiftmon.ledger import RecordedWindow
from shiftmon.monitor import planner
from shiftmon.monitor.windows import Calendar, Window
from shiftmon.sources.reader import WindowCounts

CALENDAR = Calendar(MonitorConfig(name="m", baseline="b.csv", live="l.csv", time="t", window="1d"))
ARRIVALS = st.lists(
    st.dictionaries(st.integers(0, 39), st.integers(0, 30), max_size=6), min_size=1, max_size=5
)


def planned(counts, entries, today, min_rows):
    last_row = max((day(number + 0.5) for number, rows in counts.items() if rows), default=None)
    candidates = planner.candidates(CALENDAR, day(0), entries, last_row, after(today))
    found = [
        WindowCounts(sum(n for d, n in counts.items() if p.window.start <= day(d) < p.window.end))
        for p in candidates
    ]
    return planner.join_periods(candidates, found, min_rows)


@given(ARRIVALS, st.sampled_from([0, 25]))
def test_whatever_arrives_or_vanishes_windows_tile_the_time_and_keep_their_starts(arrivals, min_rows):
    counts, entries = {}, []
    for step, arrived in enumerate(arrivals, start=1):
        counts |= arrived
        windows, waiting = planned(counts, entries, 9 * step, min_rows)
        edges = [each.window for each in windows + waiting]
        assert (edges[0].start, edges[-1].end) == (day(0), day(9 * step + 1))
        assert all(first.end == second.start for first, second in pairwise(edges))
        assert {entry.window for entry in entries if entry.rows} <= set(edges)
        assert {entry.window.start for entry in entries} <= {edge.start for edge in edges}
        assert sum(each.counts.rows for each in waiting) < max(min_rows, 1)
        if not min_rows:
            assert all(CALENDAR.containing(s.window.start) == s.window for s in windows if s.counts.rows)
        entries = [RecordedWindow(each.window, "", "", True, each.counts.rows, 0) for each in windows]


def test_the_usual_count_knows_the_weekend():
    def rows_in(window):
        return None if window.start < day(0) else 100 if window.start.weekday() >= 5 else 1000

    usual = [CALENDAR.usual_rows(Window(day(n), day(n + 1)), rows_in) for n in (0, 14, 15, 16, 17)]
    assert usual == [None, 1000, 100, 100, 1000]
