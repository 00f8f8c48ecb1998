"""One delivery to MLflow: the changed windows' runs, then the curves, then the history page."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from threading import Event
from typing import TypeVar

from shiftmon.outputs.history_page import MAX_WINDOWS, history_page
from shiftmon.outputs.tracking.curves import log_curves, newest_curves
from shiftmon.outputs.tracking.experiment import Experiment
from shiftmon.outputs.tracking.window_runs import WindowRuns
from shiftmon.records import History, WindowRecord

Key = TypeVar("Key")


def publish(
    experiment: Experiment,
    changed: Sequence[WindowRecord],
    history: Callable[[int | None], History],
    stop: Event,
) -> dict[tuple[str | None, datetime], str]:
    experiment.clear_leftovers()
    # The whole population's curves are written last: without them, the experiment may lack any window.
    records = list(changed) if newest_curves(experiment, None) else _with_past(changed, history(None))
    runs, links = WindowRuns(experiment), {}
    for _, same_start in _groups(records, lambda record: record.start.timestamp(), stop):
        for record, run_id in zip(same_start, runs.log(same_start), strict=True):
            # In a zone's own time, the two hours that a clock change repeats compare equal.
            links[record.segment, record.start.astimezone(UTC)] = experiment.link(run_id)
    for segment, same_segment in _groups(records, lambda record: record.segment, stop):
        if segment is not None:
            log_curves(experiment, segment, same_segment)
    curves = log_curves(experiment, None, [record for record in records if record.segment is None])
    experiment.client.log_text(curves, history_page(history(MAX_WINDOWS)), "history.html")
    experiment.purge_replaced()
    return links


def _with_past(changed: Sequence[WindowRecord], past: History) -> list[WindowRecord]:
    """The ledger may have moved on since `changed` was read, so its records win."""
    return list({(r.segment, r.start.timestamp()): r for r in (*changed, *past.windows)}.values())


def _groups(
    records: Iterable[WindowRecord], key: Callable[[WindowRecord], Key], stop: Event
) -> Iterator[tuple[Key, list[WindowRecord]]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    for group in groups.items():
        if stop.is_set():
            raise InterruptedError("Logging to MLflow was stopped; the rest follows on the next run.")
        yield group
