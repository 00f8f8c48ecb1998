"""One cause is one page, though it may set off several of the alerts that page."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

from shiftmon.alerts.series import Series
from shiftmon.alerts.tracker import holds
from shiftmon.records import Incident


def one_page_a_cause(
    incidents: Sequence[Incident],
    known: Collection[str],
    series_of: Callable[[Incident], Series | None],
    blames_the_score: Callable[[Incident], bool],
) -> list[Incident]:
    """Cover each new incident that only repeats another alert's, and uncover one that outlasts its cover.

    `incidents` come in the order in which they explain each other, and `known` are the ids that were there.
    """
    by_id = {incident.id: incident for incident in incidents}
    leads = [i for i in incidents if i.covered_by not in by_id or by_id[i.covered_by].alert != i.alert]
    # The sort is stable, so alerts that open in one window keep their order.
    leads.sort(key=lambda lead: (lead.id not in known, lead.opened))
    for place, lead in enumerate(leads):
        if (series := series_of(lead)) is None:
            continue
        if lead.id not in known:
            others = (by_id[other.id] for other in reversed(leads[:place]) if _may_cover(other, lead))
            began = series.at(lead.opened).pooled_from or lead.opened
            cover = next((o for o in others if not o.covered_by and _overlaps(o, began, lead.opened)), None)
            if cover and not _is_another_cause(lead, began, cover, series, blames_the_score(lead)):
                lead = replace(lead, covered_by=cover.id)
        if lead.covered_by and _outlasts(lead, by_id.get(lead.covered_by), series):
            lead = replace(lead, covered_by=None)
        by_id[lead.id] = lead
    return list(by_id.values())


def _may_cover(cover: Incident, incident: Incident) -> bool:
    """Failures repeat each other. Only a broken input also explains the warnings."""
    if not incident.is_failure:
        return cover.alert == "input_failure"
    return cover.is_failure and cover.alert != incident.alert


def _overlaps(incident: Incident, first: datetime, last: datetime) -> bool:
    return incident.opened <= last and holds(incident, max(first, incident.opened))


def _is_another_cause(
    incident: Incident, began: datetime, cover: Incident, series: Series, of_the_score: bool
) -> bool:
    """It began after the other had settled: from calm, or with a jump."""
    since = series.measured(cover.opened, began, backwards=True)
    before = [signal for _, signal in islice(since, 2)]
    # A broken input corrects what an earlier page blamed, unless that was the model already.
    if incident.alert == "input_failure" and not (of_the_score and cover.alert == "model_failure"):
        return bool(before)
    return len(before) == 2 and (series.at(incident.opened).news or all(s.level == "calm" for s in before))


def _outlasts(incident: Incident, cover: Incident | None, series: Series) -> bool:
    if cover is not None and cover.closed is None:
        return False
    ended = cover.closed if cover and cover.closed else incident.opened
    since = max(ended, incident.opened)
    later = (signal for _, signal in series.measured(since, incident.closed) if signal.level == "hot")
    # A run of windows stays hot for a while after its cause has gone.
    return any(not signal.rests_on_windows_before(ended) for signal in later)
