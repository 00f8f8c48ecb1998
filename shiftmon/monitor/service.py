"""A configuration's monitors with the ledger, workers and outbox that they share."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from typing import Self, TypeVar

from shiftmon.config import Config, MonitorConfig
from shiftmon.errors import ShiftmonError
from shiftmon.monitor.baselines import rehearse
from shiftmon.monitor.cycle import Cycle, Failure, Report, Setup, config_digest
from shiftmon.monitor.executors import Workers, workers_for
from shiftmon.monitor.ledger import Book, Incidents, Ledger
from shiftmon.monitor.ledger.database import BEGINNING
from shiftmon.monitor.outbox import Outbox
from shiftmon.monitor.state_dir import locked
from shiftmon.outputs.channels import channel
from shiftmon.records import MonitorStatus, Snapshot
from shiftmon.redaction import describe

log = logging.getLogger(__name__)
T = TypeVar("T")


def run_once(
    config: Config,
    now: datetime | None = None,
    progress: Report | None = None,
    workers: Workers | None = None,
) -> list[Failure]:
    """Check all that is due at `now`, try once to deliver the outbox, and return what failed."""
    now = now or datetime.now(UTC)
    with Service(config, workers, once=True) as service:
        failures = service.for_each(
            config.monitors, lambda monitor: service.cycle(monitor.name, now, progress)
        )
        undelivered = service.outbox.deliver()
    return [
        *filter(None, failures),
        *(Failure(name, f"{error}; it stays in the outbox") for name, error in undelivered.items()),
    ]


class Service:
    """Holds the lock on `state_dir` from its making until it is closed."""

    def __init__(self, config: Config, workers: Workers | None = None, *, once: bool = False) -> None:
        self._once = once
        self._statuses: dict[str, MonitorStatus] = {}
        self._failures = Counter[str]()
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        with ExitStack() as stack:
            self.workers = stack.enter_context(workers or workers_for(config))
            stack.enter_context(locked(config.state_dir))
            self.ledger = Ledger(config.state_dir)
            stack.callback(self.ledger.close_and_tidy)
            self.outbox = Outbox(self.ledger, config, once=once)
            stack.callback(self.outbox.close)
            stack.callback(self.workers.shutdown)
            self.configure(config, Incidents.newest_rebaseline(self.ledger))
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def config(self) -> Config:
        return self._setup.config

    @property
    def threads(self) -> int:
        """How many monitors are in a cycle at a time. Their checks queue for the workers."""
        return max(2 * self.workers.size, 8)

    def configure(self, config: Config, newest_rebaseline: int) -> None:
        """Cycles that are under way end with the configuration that they began with."""
        channels = [channel(settings) for settings in config.notify]
        self._setup = Setup(config, self.ledger, self.workers, channels, newest_rebaseline)
        self.outbox.configure(config, channels)
        if not self._once:
            self._statuses = {m.name: self._statuses.get(m.name) or self._status(m) for m in config.monitors}

    def rehearse(self, config: Config, now: datetime) -> list[Failure]:
        """Find bad input in the monitors whose settings have not worked before. The ledger is only read."""

        def attempt(monitor: MonitorConfig) -> Failure | None:
            try:
                rehearse(monitor, config.state_dir, self.workers, now)
            except ShiftmonError as error:
                return Failure(monitor.name, describe(error), bad_input=True)
            except CancelledError:
                raise
            except Exception:
                log.debug("the first cycle will report this", exc_info=True)
            return None

        untried = [m for m in config.monitors if Book(self.ledger, m).progress().settings != config_digest(m)]
        return list(filter(None, self.for_each(untried, attempt)))

    def for_each(self, monitors: Sequence[MonitorConfig], task: Callable[[MonitorConfig], T]) -> list[T]:
        with ThreadPoolExecutor(self.threads, thread_name_prefix="monitor") as threads:
            try:
                return list(threads.map(task, monitors))
            except KeyboardInterrupt:
                self.workers.shutdown()
                raise

    def cycle(self, name: str, now: datetime, report: Report | None = None) -> Failure | None:
        """One cycle of one monitor. It raises only CancelledError, once the workers are shut down."""
        with self._turns[name]:
            setup = self._setup
            if (monitor := setup.monitors.get(name)) is None:
                return None  # A reload has removed it.
            began, changed = time.monotonic(), True
            try:
                cycle = Cycle(setup, monitor, now, report)
                failure = cycle.run(daemon=not self._once)
                changed = cycle.changed
            except CancelledError:
                raise
            except Exception as error:
                log.debug("the cycle could not be recorded", exc_info=True)
                failure = Failure(monitor.name, f"cannot record in {self.ledger.path}: {describe(error)}")
            self._failures[monitor.name] += failure is not None
            if known := self._statuses.get(monitor.name):
                status = self._status(monitor, None if changed else known)
                self._statuses[monitor.name] = replace(status, duration=time.monotonic() - began)
        self.outbox.wake()
        return failure

    def snapshot(self, now: datetime) -> Snapshot:
        statuses = (
            replace(status, lag=max((now - (status.behind_since or now)).total_seconds(), 0.0))
            for status in list(self._statuses.values())
        )
        couriers = self.outbox.couriers
        return Snapshot(
            tuple(statuses),
            tuple(courier.backlog() for courier in couriers),
            healthy=all(courier.thread.is_alive() for courier in couriers),
        )

    def _status(self, monitor: MonitorConfig, same_windows: MonitorStatus | None = None) -> MonitorStatus:
        book = Book(self.ledger, monitor)
        progress, rebaselines = book.progress(), book.incidents.rebaselines()
        since = rebaselines[-1].start if rebaselines else BEGINNING
        return MonitorStatus(
            monitor.name,
            monitor.window.length.total_seconds(),
            same_windows.windows if same_windows else tuple(book.newest(since)),
            tuple(book.incidents.open()),
            progress.last_success,
            failures=self._failures[monitor.name],
            behind_since=progress.behind_since,
        )
