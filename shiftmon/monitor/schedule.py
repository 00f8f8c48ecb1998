"""When the daemon wakes a monitor.

APScheduler's own cron trigger counts weekdays from Monday, wants both the day and the weekday to match, and
fires twice in the hour that autumn repeats. cronsim follows Debian's cron in all three.
"""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim

from shiftmon.config import MonitorConfig
from shiftmon.monitor.windows import Calendar

# Between due times a monitor looks for late rows and labels. That costs a listing of files, but a query.
_FILES_EVERY = timedelta(minutes=5)
_DATABASE_EVERY = timedelta(hours=1)


def trigger_for(monitor: MonitorConfig) -> BaseTrigger:
    return CrontabTrigger(monitor.schedule, monitor.zone) if monitor.schedule else DueTrigger(monitor)


class CrontabTrigger(BaseTrigger):
    def __init__(self, line: str, zone: ZoneInfo) -> None:
        self._line, self._zone = line, zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        after = _latest(previous_fire_time, now)
        times = (time.astimezone(UTC) for time in CronSim(self._line, after.astimezone(self._zone)))
        return next((time for time in times if time > after), None)


class DueTrigger(BaseTrigger):
    """Fires when a window falls due, and now and then in between."""

    def __init__(self, monitor: MonitorConfig) -> None:
        self._calendar, self._grace = Calendar(monitor), monitor.grace
        queries = any(source and source.url for source in (monitor.baseline, monitor.live, monitor.labels))
        self._longest_wait = _DATABASE_EVERY if queries else _FILES_EVERY

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        after = _latest(previous_fire_time, now)
        next_due = self._calendar.due_at(self._calendar.containing(after - self._grace))
        return min(next_due, after + self._longest_wait)


def _latest(previous: datetime | None, now: datetime) -> datetime:
    # In UTC, because two times of one zone compare by their wall clocks.
    return max(time.astimezone(UTC) for time in (previous or now, now))
