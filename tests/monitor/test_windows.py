from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.monitor.windows import Calendar, Window
from tests.sources.readers import monitor_in

ZONES = ["UTC", "Europe/Berlin", "America/Santiago", "America/Havana", "Asia/Kolkata", "Australia/Lord_Howe"]
LENGTHS = ["15m", "1h", "90m", "2h", "6h", "1d", "3d", "1w", "2w", "1mo", "3mo", "1y"]
# Days on which one of the zones changes its clocks, and a leap day.
CHANGES = ["2024-03-31", "2024-10-27", "2024-04-07", "2024-09-08", "2024-03-10", "2024-11-03", "2024-02-29"]
times = st.builds(
    lambda day, minutes: at(day) + timedelta(minutes=minutes),
    st.sampled_from(CHANGES),
    st.integers(-900, 900),
)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def calendar(**settings):
    return Calendar(monitor_in(Path(), **settings))


@pytest.mark.parametrize("zone", ZONES)
@given(time=times, window=st.sampled_from(LENGTHS))
def test_windows_tile_time(zone, time, window):
    windows = calendar(window=window, timezone=zone)
    first = windows.containing(time)
    assert first.start <= time < first.end
    for _ in range(12):
        second = windows.after(first)
        assert first.end == second.start < second.end
        assert (
            windows.containing(first.end - timedelta(microseconds=1))
            == first
            == windows.first_from(first.start)
        )
        first = second


@pytest.mark.parametrize(
    ("window", "zone", "start", "end"),
    [
        ("15m", "UTC", "2024-05-15T13:45", "2024-05-15T14:00"),
        ("1h", "Asia/Kolkata", "2024-05-15T13:30", "2024-05-15T14:30"),
        ("1h", "Asia/Colombo", "2024-05-15T13:30", "2024-05-15T14:30"),
        ("1h", "Asia/Pyongyang", "2024-05-15T13:00", "2024-05-15T14:00"),
        ("1d", "Europe/Berlin", "2024-05-14T22:00", "2024-05-15T22:00"),
        ("1w", "UTC", "2024-05-13", "2024-05-20"),
        ("1mo", "Asia/Tokyo", "2024-04-30T15:00", "2024-05-31T15:00"),
        ("3mo", "UTC", "2024-04-01", "2024-07-01"),
    ],
)
def test_windows_follow_the_local_calendar(window, zone, start, end):
    assert calendar(window=window, timezone=zone).containing(at("2024-05-15T13:47")) == Window(
        at(start), at(end)
    )


@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_each_hour_of_a_day_on_which_the_clocks_change_is_due_once(day, hours):
    whole = calendar(timezone="Europe/Berlin").containing(at(f"{day}T12:00"))
    hourly = calendar(window="1h", timezone="Europe/Berlin", grace="0")
    due = [hourly.first_from(whole.start)]
    while due[-1].end < hourly.due_until(whole.end):
        due.append(hourly.after(due[-1]))
    assert whole.end - whole.start == timedelta(hours=hours) and len(due) == hours
    assert all(first.end == second.start for first, second in pairwise(due))


def test_due_mature_and_final():
    windows = calendar(delay="10d")
    first = windows.containing(at("2024-03-01"))
    assert windows.due_until(at("2024-03-02T05:59")) == first.start
    assert windows.due_until(at("2024-03-02T06:00")) == first.end
    assert (windows.mature_at(first), windows.final_at(first)) == (at("2024-03-12"), at("2024-04-11"))


@pytest.mark.parametrize(
    ("settings", "baseline_last", "start"),
    [
        ({"start": "2024-03-05T01:00"}, at("2024-03-20"), "2024-03-06"),
        ({}, at("2024-03-20"), "2024-03-21"),
        ({}, None, "2024-03-01"),
        ({"baseline": {"end": "2024-03-10"}}, at("2024-03-02"), "2024-03-10"),
        ({"baseline": {"trailing": "1w"}}, None, "2024-03-08"),
        ({"baseline": {"ago": "1y"}}, None, "2025-03-01"),
    ],
)
def test_the_first_window(settings, baseline_last, start):
    assert calendar(**settings).first(baseline_last, at("2024-03-01T09:30")).start == at(start)


@pytest.mark.parametrize(
    ("settings", "day", "start", "end"),
    [
        ({"baseline": {"trailing": "1mo"}}, "2024-03-15", "2024-02-15", "2024-03-15"),
        ({"baseline": {"trailing": "1w"}, "delay": "5d"}, "2024-03-15", "2024-03-04", "2024-03-11"),
        ({"baseline": {"ago": "1w"}}, "2024-03-15", "2024-03-08", "2024-03-09"),
        ({"baseline": {"ago": "1y"}}, "2024-02-28", "2023-02-28", "2023-03-01"),
        ({"baseline": {"ago": "1y"}, "window": "1mo"}, "2025-02-10", "2024-02-01", "2024-03-01"),
    ],
)
def test_baselines_that_move(settings, day, start, end):
    windows = calendar(**settings)
    assert windows.baseline_span(windows.containing(at(day))) == Window(at(start), at(end))


@given(times, st.sampled_from(LENGTHS), st.sampled_from(ZONES), st.integers(0, 90))
def test_a_trailing_baseline_is_mature_and_apart_from_its_window(time, window, zone, days):
    windows = calendar(window=window, timezone=zone, baseline={"trailing": "4w"}, delay=f"{days}d")
    current = windows.containing(time)
    span = windows.baseline_span(current)
    assert span.start < span.end <= current.start and windows.mature_at(span) <= windows.due_at(current)
