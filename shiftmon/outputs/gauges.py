"""The daemon's snapshot as Prometheus metrics. What was not measured has no series."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from shiftmon.records import ALERTS, MonitorStatus, Snapshot, WindowRecord, active
from shiftmon.report import causes, wording
from shiftmon.result import Result

GaugeSample = tuple[str, dict[str, str], float | None]
"""A metric's name without the prefix, its labels, and its value."""

HELP = {
    "shift_nats": "KL(window || baseline), from the newest window in which it was measured.",
    "shift_low_nats": "Lower end of the shift's 95% interval.",
    "shift_high_nats": "Upper end of the shift's 95% interval.",
    "shift_detected": "1 if the shift is significant, unusual for the baseline and large enough to matter.",
    "shift_usual_nats": "The shift that nine in ten of the baseline's own periods stay within.",
    "shift_is_lower_bound": "1 if the samples overlap too little to see all of the shift.",
    "concept_provisional": "1 if labels that may still arrive could change the concept shift.",
    "driver_nats": "A feature's part of the shift, for the largest drivers.",
    "ess_ratio": "Effective sample size of the weighted baseline, as a fraction of its rows.",
    "ess_usual_ratio": "The fraction that nine in ten of the baseline's own periods keep.",
    "loss_ratio": "The model's loss over what the window's rows should give. 1 is usual.",
    "loss_low_ratio": "Lower end of the loss ratio's 95% interval.",
    "loss_high_ratio": "Upper end of the loss ratio's 95% interval.",
    "loss_detected": "1 if the loss is unusual for the baseline and high enough to matter.",
    "broken_inputs": "Features that the model relies on, and scores, that arrive broken.",
    "input_broken": "1 for each of the main broken columns, with the code of its note.",
    "performance": "A metric of the model: on the baseline, estimated without labels, or realized.",
    "window_rows": "Rows in the newest window.",
    "window_labelled_rows": "Rows with a label in the newest window.",
    "window_end_timestamp_seconds": "End of the window that each kind of figure comes from.",
    "window_length_seconds": "Length of the monitor's windows.",
    "alert_active": "1 while any incident is open, unless one of another alert speaks for it.",
    "incident_open": "1 for each open incident that no other speaks for: one series for each cause.",
    "last_success_timestamp_seconds": "When a cycle last ended without a failure.",
    "cycle_duration_seconds": "How long the last cycle took.",
    "cycle_failures_total": "Cycles with a failure since the daemon started.",
    "lag_seconds": "How long the oldest unchecked window has been due.",
    "outbox_depth": "Entries that wait for delivery.",
    "outbox_age_seconds": "How long the oldest entry has waited for delivery.",
    "config_reload_success": "0 if the last reload was refused.",
}
DRIVERS = 5
BROKEN_COLUMNS = 10
_SEGMENT_ALERTS = [alert for alert, kind in ALERTS.items() if kind.scope == "segment"]
_SHIFT_KINDS = ("total", "covariate", "concept", "label")


class SnapshotCollector(Collector):
    """Builds every series afresh at each scrape, so none outlives the figure that it showed."""

    def __init__(self, snapshot: Callable[[], Snapshot]) -> None:
        self._snapshot = snapshot

    def collect(self) -> list[Metric]:
        families: dict[str, Metric] = {}
        for name, labels, value in _daemon(self._snapshot()):
            if value is None:
                continue
            if name not in families:
                kind = "counter" if name.endswith("_total") else "gauge"
                families[name] = Metric(f"shiftmon_{name.removesuffix('_total')}", HELP[name], kind)
            families[name].add_sample(f"shiftmon_{name}", labels, float(value))
        return list(families.values())


def _daemon(snapshot: Snapshot) -> Iterator[GaugeSample]:
    yield "config_reload_success", {}, snapshot.reload_ok
    for backlog in snapshot.outbox:
        yield "outbox_depth", {"destination": backlog.destination}, backlog.depth
        yield "outbox_age_seconds", {"destination": backlog.destination}, backlog.age
    for status in snapshot.monitors:
        for name, labels, value in _monitor(status):
            yield name, {"monitor": status.monitor} | labels, value


def _monitor(status: MonitorStatus) -> Iterator[GaugeSample]:
    yield "window_length_seconds", {}, status.window_seconds
    yield (
        "last_success_timestamp_seconds",
        {},
        status.last_success.timestamp() if status.last_success else None,
    )
    yield "cycle_duration_seconds", {}, status.duration
    yield "cycle_failures_total", {}, status.failures
    yield "lag_seconds", {}, status.lag if status.behind_since else None
    segments: dict[str | None, list[WindowRecord]] = defaultdict(list)
    for record in reversed(status.windows):
        segments[record.segment].append(record)
    for segment, newest_first in segments.items():
        for name, labels, value in _segment(newest_first):
            yield name, {"segment": segment or ""} | labels, value
    raised = {(incident.segment, incident.alert) for incident in active(status.incidents)}
    for segment in dict.fromkeys([None, *segments, *(incident.segment for incident in status.incidents)]):
        for alert in _SEGMENT_ALERTS if segment else ALERTS:
            yield "alert_active", {"segment": segment or "", "alert": alert}, (segment, alert) in raised
    for incident in status.incidents:
        if incident.covered_by is None:
            labels = {"alert": incident.alert, "severity": incident.severity, "incident": incident.id}
            yield "incident_open", {"segment": incident.segment or ""} | labels, 1


def _segment(newest_first: Sequence[WindowRecord]) -> Iterator[GaugeSample]:
    """Each kind of figure from the newest window that has it, with that window's end."""
    for kind, figures in _FIGURES.items():
        for record in newest_first:
            if _hides_older(record.result, kind):
                break
            if samples := [sample for sample in figures(record.result, kind) if sample[2] is not None]:
                yield from samples
                yield "window_end_timestamp_seconds", {"kind": kind}, record.end.timestamp()
                break


def _hides_older(result: Result, kind: str) -> bool:
    """The figure is missing because something is wrong, so an older one would read as healthy."""
    if kind == "ess":
        return result.ess.status == "no_overlap" and result.ess.value is None
    return kind == "estimated" and not causes.can_estimate(result)


def _shift(result: Result, kind: str) -> Iterator[GaugeSample]:
    shift, labels = getattr(result, kind), {"kind": kind}
    if shift.status != "ok":
        return
    yield "shift_nats", labels, shift.value
    yield "shift_low_nats", labels, shift.low
    yield "shift_high_nats", labels, shift.high
    yield "shift_usual_nats", labels, shift.usual
    yield "shift_detected", labels, shift.detected
    yield "shift_is_lower_bound", labels, shift.lower_bound
    if kind == "concept":
        yield "concept_provisional", {}, result.provisional
    if kind in ("covariate", "concept"):
        for driver in getattr(result.drivers, kind)[:DRIVERS]:
            yield "driver_nats", labels | {"feature": driver.feature}, driver.nats


def _ess(result: Result, kind: str) -> Iterator[GaugeSample]:
    yield "ess_ratio", {}, result.ess.value
    yield "ess_usual_ratio", {}, None if result.ess.value is None else result.ess.usual


def _loss(result: Result, kind: str) -> Iterator[GaugeSample]:
    if loss := result.loss:
        yield "loss_ratio", {}, loss.ratio
        yield "loss_low_ratio", {}, loss.low
        yield "loss_high_ratio", {}, loss.high
        yield "loss_detected", {}, loss.detected


def _inputs(result: Result, kind: str) -> Iterator[GaugeSample]:
    if result.broken_inputs is not None:
        yield "broken_inputs", {}, len(result.broken_inputs)
        for each in result.broken_inputs[:BROKEN_COLUMNS]:
            yield "input_broken", {"column": each.column, "role": each.role, "code": each.code}, 1


def _performance(result: Result, kind: str) -> Iterator[GaugeSample]:
    for name, metric in wording.metrics(result).items():
        yield "performance", {"metric": name, "kind": kind}, getattr(metric, kind)


def _rows(result: Result, kind: str) -> Iterator[GaugeSample]:
    yield "window_rows", {}, result.rows.window
    yield "window_labelled_rows", {}, result.rows.labelled if result.target else None


_FIGURES: dict[str, Callable[[Result, str], Iterator[GaugeSample]]] = {
    **dict.fromkeys(_SHIFT_KINDS, _shift),
    "ess": _ess,
    "loss": _loss,
    "inputs": _inputs,
    **dict.fromkeys(("baseline", "estimated", "realized"), _performance),
    "rows": _rows,
}
