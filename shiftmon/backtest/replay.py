"""A monitor's history, put through the daemon's own cycle in a temporary folder, without any output."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from shiftmon.alerts import LOOKBACK, review_windows
from shiftmon.alerts.tracker import holds
from shiftmon.backtest.findings import Page, ReplayedWindow
from shiftmon.config import Config, MonitorConfig
from shiftmon.errors import DataError
from shiftmon.ledger import Ledger, MonitorRepository, Progress
from shiftmon.monitor.baseline_store import BaselineStore, is_moving, moving_span
from shiftmon.monitor.baselines import BaselineArchive
from shiftmon.monitor.cycle import Cycle, CycleContext
from shiftmon.monitor.windows import Calendar
from shiftmon.monitor.workers import Workers
from shiftmon.records import Incident, Window, WindowRecord

Report = Callable[[str, int, int], None]
"""Called with what is being done, the steps done and the steps to do."""


@dataclass(frozen=True)
class Timeline:
    """The incidents as they stand after some windows. The rules see one window at a time, as when live."""

    monitor: MonitorConfig
    recent: tuple[Sequence[WindowRecord], ...] = ()
    """The windows that the rules can still read, each with the whole population first."""
    incidents: dict[str, Incident] = field(default_factory=dict)
    paged: tuple[Incident, ...] = ()
    """Because of the newest window."""

    @property
    def newest(self) -> WindowRecord:
        return self.recent[-1][0]

    @property
    def window(self) -> Window:
        return Window(self.newest.start.astimezone(UTC), self.newest.end.astimezone(UTC))

    @property
    def critical(self) -> list[Incident]:
        return [incident for incident in self.incidents.values() if incident.severity == "critical"]

    def then(self, records: Sequence[WindowRecord]) -> "Timeline":
        recent = (*self.recent[-LOOKBACK:], records)
        known = [i for i in self.incidents.values() if i.closed is None or i.closed >= recent[0][0].start]
        changed = review_windows(
            self.monitor.alerts, [record for each in recent for record in each], known, since=records[0].start
        )
        told = {incident.id for incident in known if not incident.covered_by}
        paged = tuple(
            i for i in changed if i.severity == "critical" and not i.covered_by and i.id not in told
        )
        return Timeline(self.monitor, recent, self.incidents | {i.id: i for i in changed}, paged)


@dataclass(frozen=True)
class Replay:
    monitor: MonitorConfig
    folder: Path
    now: datetime
    steps: tuple[Timeline, ...]
    """One after each window, up to the last that has rows."""
    problem: str | None = None
    """Of the windows that could not be checked."""

    def before(self, position: int) -> Timeline:
        return self.steps[position - 1] if position else Timeline(self.monitor)

    def baseline_span(self, position: int) -> Window:
        """Of a baseline that moves."""
        return moving_span(self.monitor, self.steps[position].window, self.before(position).critical)

    def baseline(self, position: int) -> BaselineArchive:
        with Workers() as workers:
            store = BaselineStore(self.monitor, self.folder, workers, Progress())
            if is_moving(self.monitor):
                return store.of(self.baseline_span(position), self.now)
            return store.fixed(self.now)

    def pages(self) -> tuple[Page, ...]:
        calendar, pages = Calendar(self.monitor), []
        for step in self.steps:
            for incident in step.paged:
                sent = calendar.due_at(step.window)
                if incident.alert != "input_failure" and step.newest.mature:
                    sent = max(sent, calendar.mature_at(step.window))
                closed, sent = (
                    self.steps[-1].incidents[incident.id].closed,
                    sent.astimezone(self.monitor.zone),
                )
                pages.append(
                    Page(incident.alert, incident.segment, sent, incident.opened, closed, incident.summary)
                )
        return tuple(pages)

    def windows(self) -> tuple[ReplayedWindow, ...]:
        return tuple(self._as_replayed(step.newest) for step in self.steps)

    def _as_replayed(self, record: WindowRecord) -> ReplayedWindow:
        result, facts = record.result, (record.start, record.end, record.result.rows.window)
        if held := {i.severity for i in self.steps[-1].incidents.values() if holds(i, record.start)}:
            return ReplayedWindow(*facts, "critical" if "critical" in held else "warning")
        judged = (result.concept if self.monitor.label else result.covariate).status == "ok"
        return ReplayedWindow(*facts, "quiet" if judged else "unjudged")


def replay(config: Config, monitor: MonitorConfig, folder: Path, now: datetime, report: Report) -> Replay:
    """`folder` is new, and stands in for `state_dir`. The cycle has no channel, and no outbox is emptied."""
    folder.mkdir(mode=0o700)
    monitor = monitor.model_copy(update={"weights": False})
    apart = config.model_copy(update={"state_dir": folder, "retention": None})
    with closing(Ledger(folder)) as ledger, Workers() as workers:
        context = CycleContext(apart, ledger, workers, channels=(), newest_rebaseline=0)
        cycle = Cycle(context, monitor, now, lambda _, done, total: report("replaying windows", done, total))
        failure = cycle.run(daemon=False)
        records = MonitorRepository(ledger, monitor).records()
    # The silence between the last row and today is no part of the history.
    last = max((record.start for record in records if record.result.rows.window), default=None)
    if last is None and failure:
        raise DataError(failure.message)
    steps = [Timeline(monitor)]
    for start, of_one_window in groupby(records, lambda record: record.start):
        if last and start <= last:
            steps.append(steps[-1].then(list(of_one_window)))
    return Replay(monitor, folder, now, tuple(steps[1:]), failure.message if failure else None)
