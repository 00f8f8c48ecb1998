"""Open and close one alert's incidents across a monitor's segments, so that one change makes one page.

Every segment that shows a change gets an incident. One of them leads and is notified; the others are
covered by it, and close with it at the latest.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

from shiftmon.alerts.ids import incident_id
from shiftmon.alerts.leaders import also_in, has_jumped, leader
from shiftmon.alerts.series import Series
from shiftmon.alerts.signals import Signal, calm_weight
from shiftmon.records import Alert, Incident, WindowRecord

LOOKBACK = 40
"""Windows before a changed one that the rules may read."""


class Tracker:
    def __init__(
        self,
        monitor: str,
        alert: Alert,
        series: Mapping[str | None, Series],
        incidents: Iterable[Incident],
        patience: int,
        settling: int,
    ) -> None:
        """`patience` is the number of calm windows in a row that close an incident.

        A change that began within a window shows in full only in the next. So for `settling` windows after
        an incident opens, a jump is no other change.
        """
        self._settling = settling
        self._monitor, self._alert, self._series, self._patience = monitor, alert, series, patience
        self._incidents = {incident.id: incident for incident in incidents}

    def follow(self, windows: Sequence[tuple[datetime, datetime]], since: datetime) -> list[Incident]:
        """Go through the (start, end) bounds from `since` on, and return every incident as it then stands."""
        past: list[Incident] = []
        for position, (start, end) in enumerate(windows):
            if start < since:
                continue
            horizon = windows[max(position - LOOKBACK, 0)][0]
            over = [i.id for i in self._incidents.values() if i.closed and i.closed < horizon]
            past += map(self._incidents.pop, over)
            self._open(start)
            self._close(horizon, end)
        self._withdraw()
        return [*past, *self._incidents.values()]

    def _open(self, start: datetime) -> None:
        taken = {incident.segment for incident in self._incidents.values() if holds(incident, start)}
        signals = {segment: series.at(start) for segment, series in self._series.items()}
        hot = {segment: signal for segment, signal in signals.items() if signal.level == "hot"}
        fresh = {
            segment: signal
            for segment, signal in hot.items()
            if segment not in taken and not self._repeats_an_ended_one(signal, start)
        }
        news = {
            segment: signal
            for segment, signal in hot.items()
            if signal.news and self._is_free(segment, start)
        }
        if news and taken:
            fresh, lead = news | fresh, None
        elif fresh:
            lead = self._lead_for(fresh, start)
        else:
            return
        if lead is None:
            segment = leader(fresh)
            summary = fresh[segment].summary + also_in(fresh.keys() - {segment})
            lead = self._create(segment, replace(fresh[segment], summary=summary), start, None)
        for segment, signal in fresh.items():
            self._join(lead, segment, signal, start)

    def _repeats_an_ended_one(self, signal: Signal, start: datetime) -> bool:
        """Windows that have paged must not page again, as part of a longer run, once the change is over."""
        return any(
            lead.closed
            and signal.rests_on_windows_before(lead.closed)
            and self._settled(lead.segment, lead.closed, start)
            for lead in self._leads()
            if lead.opened != lead.closed and lead.opened < start
        )

    def _is_free(self, segment: str | None, start: datetime) -> bool:
        """Whether every incident up to this window has had the time to settle."""
        opened = max((i.opened for i in self._leads() if i.opened <= start), default=None)
        if opened is None:
            return True
        since = self._series[segment].measured(opened, start)
        return len(list(islice(since, self._settling + 1))) > self._settling

    def _leads(self) -> list[Incident]:
        """One that another alert's incident covers still leads its own segments."""
        leads = (i for i in self._incidents.values() if i.covered_by not in self._incidents)
        return sorted(leads, key=lambda lead: lead.opened)

    def _lead_for(self, fresh: Mapping[str | None, Signal], start: datetime) -> Incident | None:
        """The incident that already speaks for what these segments show, if any does."""
        leads = self._leads()
        if current := [lead for lead in leads if holds(lead, start)]:
            lead = current[-1]
            # A lasting shift in one segment must not hide a new one elsewhere.
            apart = lead.segment is not None and any(
                has_jumped(self._series[segment], lead.opened, start)
                or self._settled(segment, self._last_seen(lead, start), start)
                for segment in fresh
            )
            return None if apart else lead
        # Late or revised rows can show that an incident ended later, or began sooner, than it seemed to.
        for lead in reversed(leads):
            if lead.closed and lead.closed <= start and not self._settled(lead.segment, lead.closed, start):
                return self._update(lead, closed=None)
        for lead in leads:
            if lead.opened > start and not self._settled(leader(fresh), start, lead.opened):
                return self._update(lead, opened=start)
        return None

    def _last_seen(self, lead: Incident, start: datetime) -> datetime:
        """The end of the last window up to `start` that could be judged, in the lead's own segments."""
        ends = [lead.opened]
        for incident in (lead, *self._followers(lead)):
            if series := self._series.get(incident.segment):
                measured = series.measured(lead.opened, start, backwards=True)
                ends += [record.end for record, _ in islice(measured, 1)]
        return max(ends)

    def _join(self, lead: Incident, segment: str | None, signal: Signal, start: datetime) -> None:
        if segment == lead.segment:
            return
        near = (
            follower
            for follower in self._followers(lead)
            if follower.segment == segment
            and not (follower.closed and self._settled(segment, follower.closed, start))
        )
        own = next(near, None) or self._create(segment, signal, start, lead.id)
        self._update(own, opened=min(own.opened, start), closed=lead.closed)

    def _close(self, horizon: datetime, end: datetime) -> None:
        for incident in self._ongoing():
            calm = self._calm_run(incident, horizon, end)
            if not calm or self._incidents[incident.id].closed:
                continue
            if self._any_hot(self._followers(incident), calm[-1].start, end):
                continue
            # A corrected window in the middle of an incident must not split it into two pages.
            if any(record.looks > 1 for record in calm) and self._any_hot([incident], end):
                continue
            self._end(incident, calm[-1].start)

    def _withdraw(self) -> None:
        """Close at once an incident whose only window has been revised to calm."""
        for incident in self._ongoing():
            measured = self._series[incident.segment].measured(incident.opened)
            first_two = [(record.start, signal.level) for record, signal in islice(measured, 2)]
            only_calm = first_two == [(incident.opened, "calm")]
            if only_calm and not self._any_hot(self._followers(incident), incident.opened):
                self._end(incident, incident.opened)

    def _calm_run(self, incident: Incident, horizon: datetime, end: datetime) -> list[WindowRecord]:
        """The calm windows up to `end`, newest first, if they are enough to close the incident."""
        series, first = self._series[incident.segment], max(incident.opened, horizon)
        run, proof = [], 0.0
        for record, signal in series.measured(first, end, backwards=True):
            if signal.level != "calm":
                break
            if weight := calm_weight(record, signal, incident.nats, series.most_rows(first, end)):
                run.append(record)
                proof += weight
            if proof >= self._patience:
                return run
        return []

    def _settled(self, segment: str | None, first: datetime, last: datetime) -> bool:
        """Whether enough calm windows in a row lie between the two times to part two incidents."""
        if segment not in self._series:
            return True
        run = 0
        for _, signal in self._series[segment].measured(first, last):
            run = run + 1 if signal.level == "calm" else 0
            if run == self._patience:
                return True
        return False

    def _any_hot(self, incidents: Iterable[Incident], first: datetime, last: datetime | None = None) -> bool:
        series = (self._series[each.segment] for each in incidents if each.segment in self._series)
        return any(signal.level == "hot" for each in series for _, signal in each.measured(first, last))

    def _ongoing(self) -> list[Incident]:
        """The open incidents of segments that still have windows."""
        return [i for i in self._incidents.values() if i.closed is None and i.segment in self._series]

    def _followers(self, lead: Incident) -> list[Incident]:
        return [incident for incident in self._incidents.values() if incident.covered_by == lead.id]

    def _create(self, segment: str | None, signal: Signal, start: datetime, lead: str | None) -> Incident:
        return self._update(
            Incident(
                id=incident_id(self._monitor, segment, self._alert, start),
                monitor=self._monitor,
                segment=segment,
                alert=self._alert,
                opened=start,
                summary=signal.summary,
                nats=signal.size.value if signal.size else None,
                covered_by=lead,
            )
        )

    def _end(self, incident: Incident, time: datetime) -> None:
        for each in [incident, *self._followers(incident)]:
            if each.closed is None:
                self._update(each, closed=max(time, each.opened))

    def _update(self, incident: Incident, **times: datetime | None) -> Incident:
        self._incidents[incident.id] = replace(incident, **times)  # type: ignore[arg-type]
        return self._incidents[incident.id]


def holds(incident: Incident, time: datetime) -> bool:
    return incident.opened <= time and (incident.closed is None or time < incident.closed)
