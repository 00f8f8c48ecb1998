"""One monitor's backtest, from its replay to the last planted failure."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from shiftmon.backtest.columns import Columns, NotTried
from shiftmon.backtest.failures import KINDS, Failure
from shiftmon.backtest.findings import Backtest, Basis, Remark, Sensitivity
from shiftmon.backtest.outlook import Outlook, unfit_settings
from shiftmon.backtest.planting import Planting
from shiftmon.backtest.replay import Replay, Report, replay
from shiftmon.backtest.search import smallest_size
from shiftmon.backtest.stand_in import stand_in
from shiftmon.backtest.wording import in_days
from shiftmon.config import Config, MonitorConfig
from shiftmon.errors import ShiftmonError
from shiftmon.monitor.baseline_store import is_moving
from shiftmon.redaction import TaskError, redact

NOT_THROUGH_THE_MODEL = (
    "A planted feature does not pass through the deployed model: each row keeps the score of its sound "
    "value. A real fault would move the score too, and may page sooner, later or as another alert."
)


def run_backtest(
    config: Config, monitor: MonitorConfig, now: datetime, windows: int, report: Report
) -> Backtest:
    """A planted failure lasts up to `windows` windows. All that is written goes to a temporary folder."""
    with TemporaryDirectory(prefix="shiftmon-") as folder:
        try:
            return _backtest(config, monitor, Path(folder), now, windows, report)
        except (ShiftmonError, TaskError) as error:
            return Backtest(monitor.name, monitor.seed, error=redact(str(error)))


def _backtest(
    config: Config, monitor: MonitorConfig, folder: Path, now: datetime, windows: int, report: Report
) -> Backtest:
    live = history = replay(config, monitor, folder / "live", now, report)
    planting, caveats = Planting(live, windows), list(_caveats_of(live))
    basis: Basis = "live"
    if not planting.stretches:
        why = "No live window is calm and has a baseline." if live.steps else "There is no live history yet."
        try:
            other, basis, caveat = stand_in(monitor, folder, now)
            made = replay(config, other, folder / "stand-in", now, report)
            history, planting = live if live.steps else made, Planting(made, windows)
            caveats += [f"{why} {caveat}", *filter(None, [made.problem])]
        except ShiftmonError as error:
            if not live.steps:
                raise
            caveats.append(f"{why} Nor can the baseline stand in: {redact(str(error))}")
    failures = []
    for done, kind in enumerate(KINDS):
        report("planting failures", done, len(KINDS))
        failures.append(_sensitivity(kind, planting))
    report("planting failures", len(KINDS), len(KINDS))
    if any(each.kind.startswith("feature") and each.trials for each in failures):
        caveats.append(NOT_THROUGH_THE_MODEL)
    if planting.stretches and (lasted := len(planting.stretches[0])) < windows:
        moving = ", or the moving baseline would take it in" * (is_moving(monitor) and basis == "live")
        caveats.append(
            f"A failure lasted {lasted} of the {windows} windows asked for: no more calm ones follow each "
            f"other{moving}."
        )
    return Backtest(
        monitor=monitor.name,
        seed=monitor.seed,
        replayed="live" if live.steps else basis,
        windows=history.windows(),
        pages=history.pages(),
        planted_in=basis if planting.stretches else None,
        onsets=planting.onsets,
        failures=tuple(failures),
        outlook=(*_outlook(live), *_remedies(failures)),
        caveats=tuple(caveats),
    )


def _sensitivity(kind: Callable[[Columns], Failure], planting: Planting) -> Sensitivity:
    name, stretches = kind.__name__, planting.stretches
    description = name.replace("_", " ").capitalize()
    try:
        if not stretches:
            raise NotTried("no window is calm and has a baseline")
        failure = kind(planting.columns)
        description = failure.description
        outcome, size, trials = smallest_size(
            failure.sizes, len(stretches), lambda size, onset: planting.trial(failure, size, stretches[onset])
        )
    except (NotTried, ShiftmonError) as reason:
        return Sensitivity(name, description, "not_tried", why_not_tried=redact(str(reason)))
    return Sensitivity(name, description, outcome, size, failure.unit.format(size), trials)


def _caveats_of(live: Replay) -> Iterator[str]:
    monitor = live.monitor
    if live.problem:
        yield f"Not all of the history could be checked: {live.problem}"
    if monitor.label and monitor.delay:
        yield (
            f"Live, concept_spike and model_failure wait {in_days(monitor.delay)} for the labels, on top of "
            "the windows that a planted failure took. Broken scores may page before that, as input_failure."
        )
    if live.steps and monitor.labels and monitor.delay is None:
        yield "The replay has all the labels that have come by now. Live, a page would have waited for them."


def _remedies(failures: Sequence[Sensitivity]) -> Iterator[Remark]:
    if missed := [each.kind for each in failures if each.outcome in ("missed", "sometimes")]:
        message = (
            f"{', '.join(missed)} can go without a page. More rows may help, by a longer `window` or "
            "baseline; a higher --windows shows whether they page in the end"
        )
        yield Remark("missed", "warning", message)


def _outlook(live: Replay) -> tuple[Remark, ...]:
    """Of the user's own baseline, never the stand-in's."""
    if not live.steps and is_moving(live.monitor):
        return tuple(unfit_settings(live.monitor))
    results = [step.newest.result for step in live.steps]
    rows = [result.rows.window for result in results]
    missing = any(result.rows.labelled < result.rows.window for result in results)
    return tuple(Outlook(live.monitor, live.baseline(len(results) - 1), rows, results, missing).remarks())
