"""One cycle of one monitor: check all that is due, apply the incident rules, and note how far it came."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from shiftmon.alerts import LOOKBACK, Health
from shiftmon.config import Config, MonitorConfig
from shiftmon.errors import ShiftmonError
from shiftmon.monitor import plan
from shiftmon.monitor.agenda import Agenda
from shiftmon.monitor.baselines import moves
from shiftmon.monitor.check import Check, Outcome, check
from shiftmon.monitor.executors import Workers
from shiftmon.monitor.journal import Journal, window_name
from shiftmon.monitor.ledger import Ledger
from shiftmon.monitor.plan import Slot
from shiftmon.monitor.state_dir import write_whole
from shiftmon.monitor.windows import Calendar, Window
from shiftmon.outputs.channels import Channel
from shiftmon.redaction import describe, redact
from shiftmon.sources.cache import fingerprint
from shiftmon.sources.reader import stamp

Report = Callable[[str, int, int], None]
"""Called with a monitor's name, the windows done and the windows to do."""

_KEPT_BASELINES = 32
_LEAST_PATIENCE = timedelta(days=1)


@dataclass(frozen=True)
class Failure:
    source: str
    """A monitor, MLflow or a channel."""
    message: str
    bad_input: bool = False

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


@dataclass(frozen=True)
class Setup:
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


def config_digest(monitor: MonitorConfig) -> str:
    return fingerprint(monitor.model_dump_json())


class Cycle:
    def __init__(
        self, setup: Setup, monitor: MonitorConfig, now: datetime, report: Report | None = None
    ) -> None:
        self._setup, self._monitor, self._now, self._report = setup, monitor, now, report
        self._calendar, self._settings = Calendar(monitor), config_digest(monitor)
        self._journal = Journal(setup.ledger, monitor, setup.channels, now)
        self._book = self._journal.book
        asked = self._book.incidents.rebaselines()
        self._rebaselines = [each for each in asked if each.number <= setup.newest_rebaseline]
        self._accepted = self._rebaselines[-1] if self._rebaselines else None
        self._failures: list[Failure] = []
        self._failed: dict[Window, str] = {}
        self._done, self._caught_up = 0, False
        self.changed = False
        """Whether windows were recorded or reopened."""

    def run(self, *, daemon: bool) -> Failure | None:
        """Raises only if the workers are shut down, or if the ledger cannot be written."""
        journal = self._journal
        for rebaseline in self._rebaselines:
            if rebaseline.number > journal.progress.rebaseline:
                journal.accept(rebaseline)
                self.changed = True
        try:
            self._catch_up()
            self._caught_up = True
        except CancelledError:
            raise
        except Exception as error:
            self._failures.insert(0, self._failure(error))
        journal.review(self._accepted)
        failure = self._summary()
        untried = journal.progress.settings != self._settings and not journal.wrote
        if failure and failure.bad_input and untried and not daemon:
            return failure
        self._finish(failure, heartbeat=daemon)
        return failure

    def _catch_up(self) -> None:
        setup, progress = self._setup, self._journal.progress
        files = setup.workers.submit(stamp, self._monitor).result()
        unchanged = files is not None and (files, self._settings) == (progress.stamp, progress.settings)
        if unchanged and not progress.failures and progress.idle_until and self._now < progress.idle_until:
            return
        agenda = Agenda(
            self._monitor, setup.config.state_dir, setup.workers, self._journal, self._accepted, self._now
        )
        self._check_all(agenda)
        if not self._failed:
            self._failures += [
                Failure(self._monitor.name, redact(problem), True) for problem in agenda.problems
            ]
        self._journal.stage(stamp=None if self._failures else files)
        self._move_on(agenda)

    def _check_all(self, agenda: Agenda) -> None:
        # A moving baseline depends on the incidents so far. Otherwise keep every worker busy, but no more:
        # other monitors must not queue behind a whole backfill.
        in_turn = moves(self._monitor)
        ahead = 0 if in_turn else self._setup.workers.size
        total = sum(1 for _ in agenda.due()) if self._report else 0
        running: deque[tuple[Check, Future[Outcome]]] = deque()
        for slot in agenda.due():
            running.extend(self._start(agenda, slot))
            if len(running) > ahead:
                self._collect(agenda, *running.popleft(), total)
            if in_turn:
                self._journal.review(self._accepted)
        while running:
            self._collect(agenda, *running.popleft(), total)

    def _start(self, agenda: Agenda, slot: Slot) -> list[tuple[Check, Future[Outcome]]]:
        try:
            if slot.tally.problem:
                raise ShiftmonError(slot.tally.problem)
            job = agenda.job(slot)
        except CancelledError:
            raise
        except Exception as error:
            self._fail(slot.window, error)
            return []
        return [(job, self._setup.workers.submit(check, job))]

    def _collect(self, agenda: Agenda, job: Check, future: Future[Outcome], total: int) -> None:
        if error := future.exception():
            if isinstance(error, CancelledError):
                raise error
            self._fail(job.window, error)
        else:
            outcome = future.result()
            if outcome.weights:
                name = f"{job.window.start:%Y%m%dT%H%M%SZ}.parquet"
                write_whole(job.state_dir / "weights" / self._monitor.name / name, outcome.weights)
            if self._journal.progress.settled is None:
                self._journal.stage(settled=agenda.start)
            self._journal.record(job, outcome, agenda.digest(outcome.digest))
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

    def _move_on(self, agenda: Agenda) -> None:
        """Settle what is final, and work out when there will be more to do."""
        journal, calendar, now = self._journal, self._calendar, self._now
        failing = {w.start: journal.progress.failing.get(w.start, now) for w in self._failed}
        for window, message in self._failed.items():
            if window.start not in journal.progress.failing:
                journal.tell("check_failed", f"Could not check {message}")
        settled = journal.progress.settled and self._settle(agenda.slots, failing)
        windows = [slot.window for slot in agenda.slots + agenda.waiting]
        next_start = windows[-1].end if windows else agenda.start
        next_due = calendar.due_at(calendar.containing(next_start or now))
        maturing = [time for time in map(calendar.mature_at, windows) if time > now]
        # A backfill that a crash or a full disk cut short is not over, but it cannot last for ever.
        cut_short = not all(failure.bad_input for failure in self._failures) and journal.progress.failures < 3
        journal.stage(
            settled=settled,
            failing={start: since for start, since in failing.items() if not settled or start >= settled},
            idle_until=min([next_due, *maturing]),
            behind_since=min([next_due, *map(calendar.due_at, self._failed)]),
            silent_since=plan.silent_since(agenda.waiting),
            backfilled=journal.progress.backfilled
            or (any(slot.tally.rows for slot in agenda.slots) and not cut_short),
        )
        if settled:
            last_final = self._book.entry_before(settled)
            entries = self._book.entries(last_final.window.start if last_final else settled)
            agenda.keep_baselines_of(entries[-_KEPT_BASELINES:] if moves(self._monitor) else entries)
            self._forget(settled)

    def _settle(self, slots: Sequence[Slot], failing: dict[datetime, datetime]) -> datetime | None:
        """The end of the last final window. Empty ones at the end stay open, so that rows may yet come."""
        settled, patience = self._journal.progress.settled, max(self._monitor.revise_for, _LEAST_PATIENCE)
        for slot in slots:
            window = slot.window
            still_tried = window.start in failing and self._now < failing[window.start] + patience
            if still_tried or self._now < self._calendar.final_at(window):
                break
            if window.start in failing:
                self._journal.tell("check_abandoned", f"Gave up on {self._failed[window]}")
            if slot.tally.rows or window.start in failing or self._book.rows_in(window):
                settled = window.end
        return settled

    def _forget(self, settled: datetime) -> None:
        config = self._setup.config
        if config.retention is None:
            return
        # The incident rules need the windows just before those that can still change.
        before = min(self._now - config.retention, self._book.start_back(LOOKBACK, before=settled))
        with self._setup.ledger.transaction():
            self._book.prune(before)
        for path in (config.state_dir / "weights" / self._monitor.name).glob("*.parquet"):
            if datetime.fromisoformat(path.stem) < before:
                path.unlink()

    def _finish(self, failure: Failure | None, *, heartbeat: bool) -> None:
        journal, monitor, now = self._journal, self._monitor, self._now
        if self.changed or not failure:
            journal.stage(settings=self._settings)
        if failure:
            journal.stage(failures=journal.progress.failures + 1)
        else:
            journal.stage(failures=0, last_success=now)
        wait = monitor.revise_for if monitor.delay is None else monitor.delay
        due = self._book.newest_with_rows(now - wait) if monitor.label else None
        if due and self._accepted and due.start < self._accepted.start:
            due = None
        progress = journal.progress
        health = Health(
            now, progress.failures, failure.message if failure else "", progress.silent_since, due
        )
        journal.finish(health, caught_up=self._caught_up, heartbeat=heartbeat)
