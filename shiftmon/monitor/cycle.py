"""One cycle of one monitor: check all that is due, apply the incident rules, and note how far it came."""

import hashlib
import json
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property

from pydantic import SecretStr

from shiftmon.alerts import LOOKBACK, Health
from shiftmon.config import Config, MonitorConfig
from shiftmon.errors import ShiftmonError
from shiftmon.ledger import Ledger, RecordedWindow
from shiftmon.monitor.baseline_store import is_moving, software_version
from shiftmon.monitor.planner import PlannedWindow, Planner, silent_since
from shiftmon.monitor.state_dir import write_atomically
from shiftmon.monitor.tasks import CheckOutput, CheckRequest, check_window
from shiftmon.monitor.transaction import CycleTransaction, window_name
from shiftmon.monitor.windows import Calendar
from shiftmon.monitor.workers import Workers
from shiftmon.outputs.channels import Channel
from shiftmon.records import Window
from shiftmon.redaction import describe, redact
from shiftmon.sources.cache import fingerprint
from shiftmon.sources.reader import sources_version

ProgressCallback = Callable[[str, int, int], None]
"""Called with a monitor's name, the windows done and the windows to do."""

_KEPT_BASELINES = 32
_LEAST_RETRY_TIME = timedelta(days=1)


@dataclass(frozen=True)
class Failure:
    source: str
    """A monitor, MLflow or a channel."""
    message: str
    bad_input: bool = False

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


@dataclass(frozen=True)
class CycleContext:
    """What the cycles of one configuration share."""

    config: Config
    ledger: Ledger
    workers: Workers
    channels: Sequence[Channel]
    newest_rebaseline: int
    """A later one may go with a configuration that has not been read yet."""

    @cached_property
    def monitors(self) -> dict[str, MonitorConfig]:
        return {monitor.name: monitor for monitor in self.config.monitors}


def config_hash(monitor: MonitorConfig) -> str:
    """Changes with any setting, a secret included."""
    settings = monitor.model_dump(exclude_defaults=True)
    return fingerprint(json.dumps(settings, sort_keys=True, default=_hashable))


def _hashable(value: object) -> str:
    return _slow_hash(value.get_secret_value()) if isinstance(value, SecretStr) else str(value)


@cache
def _slow_hash(secret: str) -> str:
    """A hash in the ledger must not make it cheap to try passwords."""
    return hashlib.scrypt(secret.encode(errors="replace"), salt=b"shiftmon", n=2**14, r=8, p=1).hex()


class Cycle:
    def __init__(
        self,
        context: CycleContext,
        monitor: MonitorConfig,
        now: datetime,
        report: ProgressCallback | None = None,
    ) -> None:
        self._context, self._monitor, self._now, self._report = context, monitor, now, report
        self._calendar, self._config_hash = Calendar(monitor), config_hash(monitor)
        self._transaction = CycleTransaction(context.ledger, monitor, context.channels, now)
        self._repository = self._transaction.repository
        asked = self._repository.incidents.rebaselines()
        self._rebaselines = [each for each in asked if each.number <= context.newest_rebaseline]
        self._accepted = self._rebaselines[-1] if self._rebaselines else None
        self._failures: list[Failure] = []
        self._failed: dict[Window, str] = {}
        self._done, self._caught_up = 0, False
        self.changed = False
        """Whether windows were recorded or reopened."""

    def run(self, *, daemon: bool) -> Failure | None:
        """Raises only if the workers are shut down, or if the ledger cannot be written."""
        transaction = self._transaction
        for rebaseline in self._rebaselines:
            if rebaseline.number > transaction.progress.rebaseline:
                transaction.apply_rebaseline(rebaseline)
                self.changed = True
        try:
            self._catch_up()
            self._caught_up = True
        except CancelledError:
            raise
        except Exception as error:
            self._failures.insert(0, self._failure(error))
        transaction.review(self._accepted)
        failure = self._summary()
        untried = not transaction.progress.has_worked(self._config_hash) and not transaction.wrote
        if failure and failure.bad_input and untried and not daemon:
            return failure
        self._finish(failure, heartbeat=daemon)
        return failure

    def _catch_up(self) -> None:
        context, progress = self._context, self._transaction.progress
        files = context.workers.submit(sources_version, self._monitor).result()
        saved = (progress.source_version, progress.config_hash, progress.software)
        unchanged = files is not None and (files, self._config_hash, software_version()) == saved
        if unchanged and not progress.failures and progress.idle_until and self._now < progress.idle_until:
            return
        planner = Planner(
            self._monitor,
            context.config.state_dir,
            context.workers,
            self._transaction,
            self._accepted,
            self._now,
        )
        self._check_all(planner)
        if not self._failed:
            self._failures += [
                Failure(self._monitor.name, redact(problem), True) for problem in planner.problems
            ]
        self._transaction.stage(source_version=None if self._failures else files)
        self._advance(planner)

    def _check_all(self, planner: Planner) -> None:
        # A moving baseline depends on the incidents so far. Otherwise keep every worker busy, but no more:
        # other monitors must not queue behind a whole backfill.
        in_turn = is_moving(self._monitor)
        ahead = 0 if in_turn else self._context.workers.size
        total = sum(1 for _ in planner.due()) if self._report else 0
        running: deque[tuple[CheckRequest, Future[CheckOutput]]] = deque()
        for planned in planner.due():
            running.extend(self._start(planner, planned))
            if len(running) > ahead:
                self._collect(planner, *running.popleft(), total)
            if in_turn:
                self._transaction.review(self._accepted)
        while running:
            self._collect(planner, *running.popleft(), total)

    def _start(
        self, planner: Planner, planned: PlannedWindow
    ) -> list[tuple[CheckRequest, Future[CheckOutput]]]:
        try:
            if planned.counts.problem:
                raise ShiftmonError(planned.counts.problem)
            request = planner.request(planned.window)
        except CancelledError:
            raise
        except Exception as error:
            self._fail(planned.window, error)
            return []
        return [(request, self._context.workers.submit(check_window, request))]

    def _collect(
        self, planner: Planner, request: CheckRequest, future: Future[CheckOutput], total: int
    ) -> None:
        if error := future.exception():
            if isinstance(error, CancelledError):
                raise error
            self._fail(request.window, error)
        else:
            output = future.result()
            if output.weights:
                name = f"{request.window.start:%Y%m%dT%H%M%SZ}.parquet"
                write_atomically(request.state_dir / "weights" / self._monitor.name / name, output.weights)
            if self._transaction.progress.settled is None:
                self._transaction.stage(settled=planner.start)
            rows, content_hash = output.results[None].rows, planner.content_hash(output.counts)
            checked = RecordedWindow(
                request.window,
                str(request.baseline.id),
                content_hash,
                request.mature,
                rows.window,
                rows.labelled,
                software_version(),
            )
            self._transaction.record(checked, output.results)
            self.changed = True
        self._done += 1
        if self._report:
            self._report(self._monitor.name, self._done, max(total, self._done))

    def _fail(self, window: Window, error: BaseException) -> None:
        self._failed[window] = f"window {window_name(window, self._monitor)}: {describe(error)}"
        self._failures.append(
            Failure(self._monitor.name, self._failed[window], isinstance(error, ShiftmonError))
        )

    def _failure(self, error: Exception) -> Failure:
        return Failure(self._monitor.name, describe(error), isinstance(error, ShiftmonError))

    def _summary(self) -> Failure | None:
        if not self._failures:
            return None
        first, more = self._failures[0], len(self._failures) - 1
        message = first.message + f" (and {more} more failures)" * bool(more)
        return Failure(first.source, message, all(failure.bad_input for failure in self._failures))

    def _advance(self, planner: Planner) -> None:
        """Settle what is final, and work out when there will be more to do."""
        transaction, calendar, now = self._transaction, self._calendar, self._now
        failing = {w.start: transaction.progress.failing.get(w.start, now) for w in self._failed}
        for window, message in self._failed.items():
            if window.start not in transaction.progress.failing:
                transaction.add_event("check_failed", f"Could not check {message}")
        settled = transaction.progress.settled and self._settle(planner.windows, failing)
        windows = [planned.window for planned in planner.windows + planner.waiting]
        next_start = windows[-1].end if windows else planner.start
        next_due = calendar.due_at(calendar.containing(next_start or now))
        maturing = [time for time in map(calendar.mature_at, windows) if time > now]
        # A backfill that a crash or a full disk cut short is not over, but it cannot last for ever.
        cut_short = (
            not all(failure.bad_input for failure in self._failures) and transaction.progress.failures < 3
        )
        transaction.stage(
            settled=settled,
            failing={start: since for start, since in failing.items() if not settled or start >= settled},
            idle_until=min([next_due, *maturing]),
            behind_since=min([next_due, *map(calendar.due_at, self._failed)]),
            silent_since=silent_since(planner.waiting),
            backfilled=transaction.progress.backfilled
            or (any(planned.counts.rows for planned in planner.windows) and not cut_short),
        )
        if settled:
            last_final = self._repository.window_before(settled)
            recorded = self._repository.windows_since(last_final.window.start if last_final else settled)
            kept = recorded[-_KEPT_BASELINES:] if is_moving(self._monitor) else recorded
            planner.baselines.keep_only({transaction.progress.baseline, *(each.baseline for each in kept)})
            self._prune(settled)

    def _settle(self, windows: Sequence[PlannedWindow], failing: dict[datetime, datetime]) -> datetime | None:
        """The end of the last final window. Empty ones at the end stay open, so that rows may yet come."""
        settled, retry_time = (
            self._transaction.progress.settled,
            max(self._monitor.revise_for, _LEAST_RETRY_TIME),
        )
        for planned in windows:
            window = planned.window
            still_tried = window.start in failing and self._now < failing[window.start] + retry_time
            if still_tried or self._now < self._calendar.final_at(window):
                break
            if window.start in failing:
                self._transaction.add_event("check_abandoned", f"Gave up on {self._failed[window]}")
            if planned.counts.rows or window.start in failing or self._repository.rows_in(window):
                settled = window.end
        return settled

    def _prune(self, settled: datetime) -> None:
        config = self._context.config
        if config.retention is None:
            return
        # The incident rules need the windows just before those that can still change.
        before = min(self._now - config.retention, self._repository.start_back(LOOKBACK, before=settled))
        with self._context.ledger.transaction():
            self._repository.prune(before)
        for path in (config.state_dir / "weights" / self._monitor.name).glob("*.parquet"):
            if datetime.fromisoformat(path.stem) < before:
                path.unlink()

    def _finish(self, failure: Failure | None, *, heartbeat: bool) -> None:
        transaction, monitor, now = self._transaction, self._monitor, self._now
        if self.changed or not failure:
            transaction.stage(config_hash=self._config_hash)
        if failure:
            transaction.stage(failures=transaction.progress.failures + 1)
        else:
            transaction.stage(failures=0, last_success=now)
        wait = monitor.revise_for if monitor.delay is None else monitor.delay
        due = self._repository.newest_with_rows(now - wait) if monitor.label else None
        if due and self._accepted and due.start < self._accepted.start:
            due = None
        progress = transaction.progress
        health = Health(
            now, progress.failures, failure.message if failure else "", progress.silent_since, due
        )
        transaction.finish(health, caught_up=self._caught_up, heartbeat=heartbeat)
