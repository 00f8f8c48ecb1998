"""Apply every rule about windows to a stretch of one monitor's history."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from itertools import takewhile

from shiftmon.alerts import signals
from shiftmon.alerts.budget import look_share, window_alpha
from shiftmon.alerts.drift import SPANS, concept_drift
from shiftmon.alerts.health import is_about_health
from shiftmon.alerts.series import Rule, Series
from shiftmon.alerts.signals import UNKNOWN, Signal
from shiftmon.alerts.tracker import Tracker, holds
from shiftmon.config.alerts import AlertSettings
from shiftmon.records import ALERTS, Alert, Incident, WindowRecord


def review_windows(
    settings: AlertSettings,
    windows: Sequence[WindowRecord],
    incidents: Sequence[Incident],
    *,
    since: datetime,
    accepted: datetime | None = None,
) -> list[Incident]:
    """The incidents that are new or changed, given that the windows from `since` on are new or revised.

    `windows` holds all segments of one monitor, from `LOOKBACK` windows before `since` to the newest, and
    `incidents` those that are open or closed within them. Whatever precedes `accepted`, the time of the last
    rebaseline, is ignored.
    """
    windows = [record for record in windows if accepted is None or record.start >= accepted]
    known = [i for i in incidents if (accepted is None or i.opened >= accepted) and not is_about_health(i)]
    if not windows:
        return []
    track = _Stretch(windows, known, since).track
    segments = Counter(record.start for record in windows if record.segment is not None)

    def alpha(record: WindowRecord) -> float:
        window = window_alpha(settings.false_alarms_per_year, record, segments[record.start])
        return window * look_share(record)

    spikes = track("concept_spike", _each(lambda record: signals.concept_spike(record, alpha(record))))
    found = [
        *spikes,
        *track("concept_drift", _drift_between(spikes, alpha)),
        *track("covariate_shift", _each(lambda record: signals.covariate_shift(record, alpha(record)))),
        *track("low_ess", _each(lambda record: signals.low_ess(record, settings.min_ess))),
        *track("performance_drop", _each(signals.performance_drop)),
        *track("data_quality", _each(signals.data_quality), patience=1),
        *track("no_data", _each(signals.no_data), patience=1),
    ]
    unchanged = set(known)
    return [incident for incident in found if incident not in unchanged]


class _Stretch:
    def __init__(self, windows: Sequence[WindowRecord], known: Sequence[Incident], since: datetime) -> None:
        self._monitor, self._known, self._since = windows[0].monitor, known, since
        self._segments: dict[str | None, list[WindowRecord]] = defaultdict(list)
        for record in sorted(windows, key=lambda record: record.start):
            self._segments[record.segment].append(record)
        self._bounds = sorted({record.start: record.end for record in windows}.items())

    def track(self, alert: Alert, rule: Rule, patience: int = 2) -> list[Incident]:
        by_segment = ALERTS[alert].scope == "segment"
        series = {s: Series(own, rule) for s, own in self._segments.items() if by_segment or s is None}
        known = [incident for incident in self._known if incident.alert == alert]
        return Tracker(self._monitor, alert, series, known, patience).follow(self._bounds, self._since)


def _each(judge: Callable[[WindowRecord], Signal]) -> Rule:
    return lambda records, position: judge(records[position])


def _drift_between(spikes: Sequence[Incident], alpha: Callable[[WindowRecord], float]) -> Rule:
    """The drift rule on the windows since the last spike, which would otherwise be reported twice."""

    @cache
    def spiking(start: datetime) -> bool:
        return any(holds(spike, start) for spike in spikes)

    def rule(records: Sequence[WindowRecord], position: int) -> Signal:
        newest_first = reversed(records[max(position + 1 - SPANS[-1], 0) : position + 1])
        recent = list(takewhile(lambda record: not spiking(record.start), newest_first))[::-1]
        return concept_drift(recent, alpha(records[position])) if recent else UNKNOWN

    return rule
