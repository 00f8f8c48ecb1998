import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from apscheduler.schedulers.background import BackgroundScheduler
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.monitor.daemon import trigger_for
from tests.sources.readers import monitor_in


def firings(start, count, **settings):
    trigger, times = trigger_for(monitor_in(Path(), **settings)), [datetime.fromisoformat(start)]
    for _ in range(count):
        times.append(trigger.get_next_fire_time(times[-1], times[-1]))
    return [time.astimezone(UTC) for time in times[1:]]


@pytest.mark.parametrize(
    ("schedule", "days"),
    [
        ("0 9 * * 1-5", [1, 4, 5, 6]),  # 2024-03-01 is a Friday
        ("0 9 * * 0", [3, 10, 17, 24]),
        ("0 9 * * 7", [3, 10, 17, 24]),
        ("0 9 * * sun-tue", [3, 4, 5, 10]),
        ("0 9 6 * mon", [4, 6, 11, 18]),
        ("@daily", [2, 3, 4, 5]),
    ],
)
def test_days_mean_what_they_do_in_a_crontab(schedule, days):
    assert [time.day for time in firings("2024-03-01T00:00Z", 4, schedule=schedule)] == days


@pytest.mark.parametrize("start", ["2024-03-29T12:00Z", "2024-10-25T12:00Z"])
def test_a_daily_job_fires_once_on_the_days_that_the_clocks_change(start):
    times = firings(start, 4, schedule="30 2 * * *", timezone="Europe/Berlin")
    assert [(time.date() - times[0].date()).days for time in times] == [0, 1, 2, 3]


@given(st.integers(0, 300), st.sampled_from(["30 2 * * *", "*/20 * * * *", "15 * * * *", None]))
def test_the_next_time_lies_ahead_in_the_repeated_hour(minutes, schedule):
    now = datetime(2024, 10, 26, 23, tzinfo=UTC) + timedelta(minutes=minutes)
    first, second = firings(now.isoformat(), 2, schedule=schedule, timezone="Europe/Berlin")
    assert now < first < second


def test_without_a_schedule_it_fires_when_a_window_is_due_and_in_between():
    times = firings("2024-03-01T05:52Z", 3, window="1mo")
    assert [f"{time:%H:%M}" for time in times] == ["05:57", "06:00", "06:05"]


def test_apscheduler_runs_it():
    fired, scheduler = threading.Event(), BackgroundScheduler(timezone=UTC)
    scheduler.add_job(
        fired.set, trigger_for(monitor_in(Path(), schedule="* * * * * *")), misfire_grace_time=None
    )
    scheduler.start()
    try:
        assert fired.wait(60)
    finally:
        scheduler.shutdown()
