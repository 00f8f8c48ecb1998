"""The run that holds a segment's curves, with one step for each window.

MLflow can add a point but not replace one. New points are added in place. When a point changes, or a
window arrives out of order, the run is replaced by a corrected copy.
"""

from collections.abc import Sequence
from math import inf

from mlflow.entities import Metric, Run, ViewType

from shiftmon.outputs.tracking.contents import curve_figures
from shiftmon.outputs.tracking.experiment import DESCRIPTION, SERIES, Experiment, milliseconds, series
from shiftmon.records import WindowRecord

START_CURVE = "window_start"
"""The curve that says which window each step is, in seconds since 1970."""
SEGMENT_CURVES = ("shift/total", "shift/covariate", "shift/concept", "loss/ratio", "ess", "rows")
CURVES_DESCRIPTION = "One step for each window, oldest first. The curves are under **Model metrics**."

Windows = dict[float, dict[str, float]]
"""Figures by the start of their window."""
Points = dict[tuple[int, str], float]
"""Values by step and curve."""


def log_curves(experiment: Experiment, segment: str | None, records: Sequence[WindowRecord]) -> str:
    """Put the records' figures on the segment's curves, and return the id of the run that holds them."""
    changed = {record.start.timestamp(): _figures(record) for record in records}
    current = newest_curves(experiment, segment)
    if current is None:
        return _build(experiment, segment, changed, None)
    run_id, in_view = current.info.run_id, current.info.lifecycle_stage == "active"
    starts = {point.step: point.value for point in experiment.client.get_metric_history(run_id, START_CURVE)}
    if in_view and min(changed, default=inf) > max(starts.values(), default=-inf):
        _log(experiment, run_id, changed, _points(changed, first_step=len(starts)), len(starts))
        return run_id
    logged = _read(experiment, current)
    windows: Windows = {start: {} for start in starts.values()}
    for (step, key), value in logged.items():
        windows[starts[step]][key] = value
    windows |= changed
    wanted = _points(windows)
    if in_view and logged.items() <= wanted.items():
        _log(experiment, run_id, windows, {at: value for at, value in wanted.items() if at not in logged})
        return run_id
    return _build(experiment, segment, windows, current)


def newest_curves(experiment: Experiment, segment: str | None) -> Run | None:
    """The last run that was whole. It is out of view if its replacement was cut short."""
    condition = f"tags.kind = 'curves' AND tags.`{SERIES}` = '{series(segment)}'"
    return next(experiment.search(f"{condition} AND attributes.status != 'RUNNING'", ViewType.ALL, 1), None)


def _figures(record: WindowRecord) -> dict[str, float]:
    figures = curve_figures(record.result)
    if record.segment is None:
        return figures
    # One run alone has `shift/concept`, so that no reader takes a segment's curve for the monitor's.
    return {f"segment/{key}": figures[key] for key in SEGMENT_CURVES if key in figures}


def _build(experiment: Experiment, segment: str | None, windows: Windows, old: Run | None) -> str:
    # The old run leaves first, so that a reader never sees two values for a window.
    if old and old.info.lifecycle_stage == "active":
        experiment.retire(old.info.run_id)
    started = max(milliseconds(), old.info.start_time + 1 if old else 0)
    name = "curves" if segment is None else f"curves {segment}"
    run_id = experiment.begin(
        name, segment, started, {"kind": "curves", DESCRIPTION: CURVES_DESCRIPTION}
    ).info.run_id
    _log(experiment, run_id, windows, _points(windows))
    experiment.finish(run_id)
    return str(run_id)


def _read(experiment: Experiment, run: Run) -> Points:
    curves = (experiment.client.get_metric_history(run.info.run_id, key) for key in run.data.metrics)
    return {(point.step, point.key): point.value for curve in curves for point in curve}


def _points(windows: Windows, first_step: int = 0) -> Points:
    """A window's start comes first, so that a write that is cut short leaves no point without its window."""
    return {
        (step, key): value
        for step, start in enumerate(sorted(windows), first_step)
        for key, value in ({START_CURVE: start} | windows[start]).items()
    }


def _log(experiment: Experiment, run_id: str, windows: Windows, points: Points, first_step: int = 0) -> None:
    times = dict(enumerate(map(milliseconds, sorted(windows)), first_step))
    metrics = [Metric(key, value, times[step], step) for (step, key), value in points.items()]
    experiment.client.log_batch(run_id, metrics, synchronous=True)
