"""What a notification says: what happened, how large it is, what it does to the model, and what to do."""

from shiftmon import formatting
from shiftmon.outputs.channels.base import State
from shiftmon.records import ALERTS, Alert, Incident
from shiftmon.report import wording
from shiftmon.result import Result

_ABOUT_CONCEPT: tuple[Alert, ...] = ("concept_spike", "concept_drift")
_ABOUT_FEATURES: tuple[Alert, ...] = ("covariate_shift", "low_ess")


def title(incident: Incident) -> str:
    """The same from start to end: paging services match a resolution to its incident by the title."""
    where = f"{incident.monitor}, {incident.segment}" if incident.segment else incident.monitor
    return " ".join(f"[{incident.severity}] {incident.alert} on {where} ({incident.id})".split())


def body(incident: Incident, state: State, result: Result | None, link: str | None) -> str:
    if state == "resolved":
        return _lines(f"Resolved. It lasted from {incident.duration}.", link)
    when = (
        f"Already over: it lasted from {incident.duration}."
        if incident.closed
        else f"Firing since {formatting.moment(incident.opened)}."
    )
    # The link comes early because some services cut a message at 1,000 characters.
    return _lines(f"{when} {incident.summary}", link, *_findings(incident, result), _advice(incident, result))


def _findings(incident: Incident, result: Result | None) -> list[str]:
    if result is None or incident.alert not in (*_ABOUT_CONCEPT, *_ABOUT_FEATURES, "performance_drop"):
        return []
    if incident.alert == "concept_drift":
        # No single window shows a drift, so one window's verdict and drivers would mislead.
        return [wording.effect(result)]
    spike = incident.alert == "concept_spike"
    drivers = wording.drivers(result.drivers.concept if spike else result.drivers.covariate)
    return [
        wording.headline(result),
        f"Concept shift: {wording.shift(result.concept)}." if result.target else "",
        f"Covariate shift: {wording.shift(result.covariate)}.",
        drivers and f"Drivers of the {'concept' if spike else 'covariate'} shift: {drivers}.",
        *(
            f"Strongest where {wording.region(r, result.target)}."
            for r in result.drivers.regions[:1]
            if spike
        ),
        wording.effect(result),
    ]


def _advice(incident: Incident, result: Result | None) -> str:
    advised = [advice.message for advice in result.advice] if result else []
    own = ALERTS[incident.alert].advice
    steps = [own] if own else advised or ["See the monitor's history, with `shiftmon report`."]
    if incident.alert in _ABOUT_CONCEPT and not incident.closed:
        steps.append("If the change is here to stay, accept it with `shiftmon rebaseline`.")
    return f"What to do: {' '.join(steps)}"


def _lines(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))
