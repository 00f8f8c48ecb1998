"""A configuration's monitors with the ledger, workers and outbox, and the commands that use them."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self, TypeVar

from shiftmon.config import Config, MonitorConfig
from shiftmon.errors import ConfigError, ShiftmonError
from shiftmon.ledger import BEGINNING, IncidentRepository, Ledger, MonitorRepository
from shiftmon.monitor.baseline_store import BaselineStore, is_moving, moving_span
from shiftmon.monitor.cycle import Cycle, CycleContext, Failure, ProgressCallback, config_hash
from shiftmon.monitor.outbox import Outbox
from shiftmon.monitor.state_dir import locked
from shiftmon.monitor.tasks import live_span
from shiftmon.monitor.transaction import CycleTransaction
from shiftmon.monitor.windows import Calendar
from shiftmon.monitor.workers import Workers, workers_for
from shiftmon.outputs.channels import channel
from shiftmon.records import Incident, MonitorStatus, Snapshot
from shiftmon.redaction import describe

log = logging.getLogger(__name__)
T = TypeVar("T")


def run_once(
    config: Config,
    now: datetime | None = None,
    progress: ProgressCallback | None = None,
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


@dataclass(frozen=True)
class RebaselineResult:
    closed: list[Incident]
    same_baseline: bool
    """The configuration still names the old baseline, so a lasting shift will page again."""


def rebaseline(config: Config, monitor: MonitorConfig, start: datetime) -> RebaselineResult:
    """Accept a change or a new model. It needs no lock: a running daemon notices, and reloads."""
    if not Ledger.path_in(config.state_dir).exists():
        raise ConfigError(
            f"nothing has run in {config.state_dir} yet; change the baseline and use `shiftmon run`"
        )
    now, new = datetime.now(UTC), None
    with closing(Ledger(config.state_dir)) as ledger, Workers() as workers:
        transaction = CycleTransaction(ledger, monitor, (), now)
        if not is_moving(monitor):
            # First, so that a baseline that cannot be prepared leaves the ledger as it was.
            new = str(BaselineStore(monitor, config.state_dir, workers, transaction.progress).fixed(now).id)
        repository = transaction.repository
        earlier = repository.window_before(start) or next(iter(repository.windows_since(start)), None)
        same = earlier is not None and earlier.baseline == new
        return RebaselineResult(transaction.request_rebaseline(start), same)


class Service:
    """Holds the lock on `state_dir` from its making until it is closed."""

    def __init__(self, config: Config, workers: Workers | None = None, *, once: bool = False) -> None:
        self._once = once
        self._statuses: dict[str, MonitorStatus] = {}
        self._failures = Counter[str]()
        self._cycle_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        with ExitStack() as stack:
            self.workers = stack.enter_context(workers or workers_for(config))
            stack.enter_context(locked(config.state_dir))
            self.ledger = Ledger(config.state_dir)
            stack.callback(self.ledger.close_and_remove_if_unused)
            self.outbox = Outbox(self.ledger, config, once=once)
            stack.callback(self.outbox.close)
            stack.callback(self.workers.shutdown)
            self.configure(config, IncidentRepository.newest_rebaseline(self.ledger))
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def config(self) -> Config:
        return self._context.config

    @property
    def threads(self) -> int:
        """How many monitors are in a cycle at a time. Their checks queue for the workers."""
        return max(2 * self.workers.size, 8)

    def configure(self, config: Config, newest_rebaseline: int) -> None:
        """Cycles that are under way end with the configuration that they began with."""
        channels = [channel(settings) for settings in config.notify]
        self._context = CycleContext(config, self.ledger, self.workers, channels, newest_rebaseline)
        self.outbox.configure(config, channels)
        if not self._once:
            self._statuses = {m.name: self._statuses.get(m.name) or self._status(m) for m in config.monitors}

    def has_worked(self, monitor: MonitorConfig) -> bool:
        return MonitorRepository(self.ledger, monitor).progress().has_worked(config_hash(monitor))

    def validate(self, monitors: Sequence[MonitorConfig], now: datetime) -> list[Failure]:
        """Find bad input by reading each live source and preparing a baseline. The ledger is only read."""

        def attempt(monitor: MonitorConfig) -> Failure | None:
            state_dir, progress = self.config.state_dir, MonitorRepository(self.ledger, monitor).progress()
            try:
                live = self.workers.submit(live_span, monitor, state_dir).result()
                baselines = BaselineStore(monitor, state_dir, self.workers, progress)
                if not is_moving(monitor):
                    baselines.fixed(now)
                elif first := Calendar(monitor).first(None, live[0] if live else None):
                    baselines.of(moving_span(monitor, first, []), now)
            except ShiftmonError as error:
                return Failure(monitor.name, describe(error), bad_input=True)
            except CancelledError:
                raise
            except Exception:
                log.debug("the first cycle will report this", exc_info=True)
            return None

        return list(filter(None, self.for_each(monitors, attempt)))

    def for_each(self, monitors: Sequence[MonitorConfig], task: Callable[[MonitorConfig], T]) -> list[T]:
        with ThreadPoolExecutor(self.threads, thread_name_prefix="monitor") as threads:
            try:
                return list(threads.map(task, monitors))
            except KeyboardInterrupt:
                self.workers.shutdown()
                raise

    def cycle(self, name: str, now: datetime, report: ProgressCallback | None = None) -> Failure | None:
        """One cycle of one monitor. It raises only CancelledError, once the workers are shut down."""
        with self._cycle_locks[name]:
            context = self._context
            if (monitor := context.monitors.get(name)) is None:
                return None  # A reload has removed it.
            began, changed = time.monotonic(), True
            try:
                cycle = Cycle(context, monitor, now, report)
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
        senders = self.outbox.senders
        return Snapshot(
            tuple(statuses),
            tuple(sender.backlog() for sender in senders),
            healthy=all(sender.thread.is_alive() for sender in senders),
        )

    def _status(self, monitor: MonitorConfig, same_windows: MonitorStatus | None = None) -> MonitorStatus:
        repository = MonitorRepository(self.ledger, monitor)
        progress, rebaselines = repository.progress(), repository.incidents.rebaselines()
        since = rebaselines[-1].start if rebaselines else BEGINNING
        return MonitorStatus(
            monitor.name,
            monitor.window.length.total_seconds(),
            same_windows.windows if same_windows else tuple(repository.newest(since)),
            tuple(repository.incidents.open()),
            progress.last_success,
            failures=self._failures[monitor.name],
            behind_since=progress.behind_since,
        )
