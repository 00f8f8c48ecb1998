"""The daemon. The scheduler only wakes each monitor: what there is to do comes from the ledger."""

import logging
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from zoneinfo import ZoneInfo

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim

from shiftmon.config import Config, MonitorConfig, load_config
from shiftmon.errors import ConfigError, ShiftmonError
from shiftmon.ledger import IncidentRepository
from shiftmon.monitor.logs import log_as
from shiftmon.monitor.service import Service
from shiftmon.monitor.windows import Calendar
from shiftmon.outputs.server import serve_metrics
from shiftmon.records import Snapshot
from shiftmon.redaction import describe

_NEED_A_RESTART = ("state_dir", "prometheus", "workers", "dask", "check_timeout")
_LOOK_FOR_REBASELINES = 2.0
# Between due times a monitor looks for late rows and labels. That costs a listing of files, but a query.
_FILES_EVERY = timedelta(minutes=5)
_DATABASE_EVERY = timedelta(hours=1)

log = logging.getLogger(__name__)


def serve(path: Path, now: datetime | None = None, started: Callable[[str], None] | None = None) -> None:
    """Run until SIGTERM or SIGINT. The clock starts at `now`, and `started` gets the gauges' address."""
    config = load_config(path)
    with _signals() as signals, Service(config) as service:
        daemon = Daemon(path, service, now)
        with serve_metrics(config.prometheus, daemon.snapshot) as (host, port):
            address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

            def begin() -> None:
                daemon.start()
                log.info("running, with gauges at http://%s/metrics", address)
                if started:
                    started(address)

            _until_stopped(signals, daemon, begin)
    log.info("stopped")


def _until_stopped(signals: "SimpleQueue[int]", daemon: "Daemon", begin: Callable[[], None]) -> None:
    # Starting and reloading read data, so they run beside this thread, which must answer SIGTERM at once.
    task, reload_wanted = _BackgroundTask(begin), False
    try:
        while not task.error:
            if not task.is_alive() and (reload_wanted or daemon.rebaselined()):
                task, reload_wanted = _BackgroundTask(daemon.reload), False
            with suppress(Empty):
                if signals.get(timeout=0.1 if task.is_alive() else _LOOK_FOR_REBASELINES) != _RELOAD:
                    return
                reload_wanted = True
        raise task.error
    finally:
        daemon.abandon_checks()
        task.join()
        daemon.stop()


class Daemon:
    def __init__(self, path: Path, service: Service, now: datetime | None = None) -> None:
        self._path, self._service = path, service
        self._ahead = now - datetime.now(UTC) if now else timedelta()
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(service.threads)},
            # By default a job that waits a second for its thread is dropped.
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 1},
            timezone=UTC,
        )
        self._rebaseline = IncidentRepository.newest_rebaseline(service.ledger)
        self._ready, self._reload_ok = False, True

    def now(self) -> datetime:
        return datetime.now(UTC) + self._ahead

    def start(self) -> None:
        """Raises if no monitor can run. Otherwise one with bad input fails each cycle until it is mended."""
        config = self._service.config
        untried = [monitor for monitor in config.monitors if not self._service.has_worked(monitor)]
        failures = self._service.validate(untried, self.now())
        if len(failures) == len(config.monitors):
            raise ShiftmonError("\n".join(map(str, failures)))
        self._schedule(config)
        self._scheduler.start()
        self._ready = True

    def abandon_checks(self) -> None:
        """Nothing is lost: a window that is not in the ledger is due at the next start."""
        self._service.workers.shutdown()

    def stop(self) -> None:
        self._ready = False
        if self._scheduler.running:
            self._scheduler.shutdown()

    def rebaselined(self) -> bool:
        """Whether `shiftmon rebaseline` has run since the configuration was read."""
        return IncidentRepository.newest_rebaseline(self._service.ledger) > self._rebaseline

    def reload(self) -> None:
        self._rebaseline = IncidentRepository.newest_rebaseline(self._service.ledger)
        try:
            config = self._checked(load_config(self._path))
            self._service.configure(config, self._rebaseline)
        except CancelledError:
            return
        except Exception as error:
            self._reload_ok = False
            log.error("keeping the old configuration: %s", describe(error))
            return
        self._reload_ok = True
        log_as(config)
        self._schedule(config)
        log.info("reloaded the configuration")

    def snapshot(self) -> Snapshot:
        snapshot = self._service.snapshot(self.now())
        # A scheduler whose thread has died leaves its jobs' next times in the past.
        jobs = self._scheduler.get_jobs() if self._ready else []
        stalled = any(job.next_run_time < datetime.now(UTC) - timedelta(minutes=5) for job in jobs)
        return replace(
            snapshot, ready=self._ready, healthy=snapshot.healthy and not stalled, reload_ok=self._reload_ok
        )

    def _checked(self, config: Config) -> Config:
        old = self._service.config
        for key in _NEED_A_RESTART:
            if getattr(config, key) != getattr(old, key):
                raise ConfigError(f"{key} changes only with a restart")
        running = {monitor.name: monitor for monitor in old.monitors}
        changed = tuple(monitor for monitor in config.monitors if running.get(monitor.name) != monitor)
        if failures := self._service.validate(changed, self.now()):
            raise ConfigError(str(failures[0]))
        return config

    def _schedule(self, config: Config) -> None:
        self._scheduler.remove_all_jobs()
        for monitor in config.monitors:
            trigger = _OffsetTrigger(trigger_for(monitor), self._ahead)
            self._scheduler.add_job(
                self._wake, trigger, [monitor.name], name=monitor.name, next_run_time=datetime.now(UTC)
            )

    def _wake(self, monitor: str) -> None:
        with suppress(CancelledError):
            if failure := self._service.cycle(monitor, self.now()):
                log.error("%s", failure.message, extra={"facts": {"monitor": monitor}})


def trigger_for(monitor: MonitorConfig) -> BaseTrigger:
    return CrontabTrigger(monitor.schedule, monitor.zone) if monitor.schedule else DueTrigger(monitor)


class CrontabTrigger(BaseTrigger):
    """APScheduler's own cron trigger counts weekdays from Monday, wants both the day and the weekday to
    match, and fires twice in the hour that autumn repeats. cronsim follows Debian's cron in all three."""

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


class _OffsetTrigger(BaseTrigger):
    """A trigger on a clock that runs ahead of the real one, or behind it."""

    def __init__(self, trigger: BaseTrigger, ahead: timedelta) -> None:
        self._trigger, self._ahead = trigger, ahead

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        previous = previous_fire_time and previous_fire_time + self._ahead
        time = self._trigger.get_next_fire_time(previous, now + self._ahead)
        return time and time - self._ahead


class _BackgroundTask(Thread):
    def __init__(self, task: Callable[[], None]) -> None:
        super().__init__(name="configuration", daemon=True)
        self.error: Exception | None = None
        self._task = task
        self.start()

    def run(self) -> None:
        try:
            self._task()
        except Exception as error:
            self.error = error


_RELOAD = getattr(signal, "SIGHUP", None)


@contextmanager
def _signals() -> Iterator["SimpleQueue[int]"]:
    """SimpleQueue is the one queue that a signal handler may write to."""
    received: SimpleQueue[int] = SimpleQueue()
    numbers = filter(None, (signal.SIGTERM, signal.SIGINT, _RELOAD))
    previous = {number: signal.signal(number, lambda number, _: received.put(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
