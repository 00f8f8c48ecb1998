"""Apply every rule about windows to a stretch of one monitor's history."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from itertools import takewhile

from shiftmon.alerts import signals
from shiftmon.alerts.budget import SHARES, look_share, window_alpha
from shiftmon.alerts.causes import one_page_a_cause
from shiftmon.alerts.failures import FailureRules
from shiftmon.alerts.health import is_about_health
from shiftmon.alerts.pooling import SPANS
from shiftmon.alerts.series import Rule, Series
from shiftmon.alerts.signals import UNKNOWN, Signal
from shiftmon.alerts.tracker import Tracker, holds
from shiftmon.config.alerts import AlertSettings
from shiftmon.records import ALERTS, FAILURES, Alert, Incident, WindowRecord
from shiftmon.report.causes import blames_serving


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
    stretch = _Stretch(windows, known, since)
    track = stretch.track
    segments = Counter(record.start for record in windows if record.segment is not None)
    by_start: dict[datetime, list[WindowRecord]] = defaultdict(list)
    for record in windows:
        by_start[record.start].append(record)

    def alpha(record: WindowRecord) -> float:
        window = window_alpha(settings.false_alarms_per_year, record, segments[record.start])
        return window * look_share(record)

    def covariate_shift(record: WindowRecord) -> Signal:
        return signals.covariate_shift(record, alpha(record) * SHARES["concept"])

    rules = FailureRules(alpha, by_start.__getitem__)
    inputs = track("input_failure", _recent(rules.input_failure), settling=0)
    failures = [
        *inputs,
        *track("concept_spike", _recent(rules.concept_spike)),
        *track("model_failure", _recent(rules.model_failure)),
    ]

    def precedence(incident: Incident) -> int:
        """What is surest explains the rest: a broken feature, a broken score, then concept shift."""
        if stretch.blames_the_score(incident):
            return ["model_failure", "input_failure", "concept_spike"].index(incident.alert)
        return FAILURES.index(incident.alert)

    failures.sort(key=precedence)
    side_effects = [
        *track("covariate_shift", _each(covariate_shift)),
        *track("low_ess", _each(lambda record: signals.low_ess(record, settings.min_ess))),
        *track("performance_drop", _each(signals.performance_drop)),
        *track("score_shift", _each(signals.score_shift)),
        *track("miscalibration", _each(signals.miscalibration)),
    ]
    known_ids = {incident.id for incident in known}
    found = [
        *one_page_a_cause([*failures, *side_effects], known_ids, stretch.series_of, stretch.blames_the_score),
        *track("concept_drift", _between(failures, rules.concept_drift)),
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
        self._series: dict[Alert, dict[str | None, Series]] = {}

    def track(self, alert: Alert, rule: Rule, patience: int = 2, settling: int = 1) -> list[Incident]:
        by_segment = ALERTS[alert].scope == "segment"
        series = {s: Series(own, rule) for s, own in self._segments.items() if by_segment or s is None}
        self._series[alert] = series
        known = [incident for incident in self._known if incident.alert == alert]
        return Tracker(self._monitor, alert, series, known, patience, settling).follow(
            self._bounds, self._since
        )

    def series_of(self, incident: Incident) -> Series | None:
        return self._series[incident.alert].get(incident.segment)

    def blames_the_score(self, incident: Incident) -> bool:
        first = (r for r in self._segments.get(incident.segment, ()) if r.start == incident.opened)
        return any(blames_serving(record.result) for record in first)


def _each(judge: Callable[[WindowRecord], Signal]) -> Rule:
    return lambda records, position: judge(records[position])


def _recent(judge: Callable[[Sequence[WindowRecord]], Signal]) -> Rule:
    return lambda records, position: judge(records[max(position + 1 - SPANS[-1], 0) : position + 1])


def _between(failures: Sequence[Incident], judge: Callable[[Sequence[WindowRecord]], Signal]) -> Rule:
    """On the windows since the last failure, which would otherwise be reported twice."""

    @cache
    def failing(start: datetime) -> bool:
        return any(holds(failure, start) for failure in failures)

    def since_then(records: Sequence[WindowRecord]) -> Signal:
        recent = list(takewhile(lambda record: not failing(record.start), reversed(records)))[::-1]
        return judge(recent) if recent else UNKNOWN

    return _recent(since_then)
