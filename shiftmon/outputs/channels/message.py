"""What a notification says: what happened, how large it is, what it does to the model, and what to do."""

from shiftmon import formatting
from shiftmon.outputs.channels.base import State
from shiftmon.records import ALERTS, Incident
from shiftmon.report import causes, wording
from shiftmon.result import Result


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
    return _lines(
        f"{when} {incident.summary}",
        link,
        *(_findings(incident, result) if result else ()),
        f"What to do: {advice(incident, result)}",
    )


def advice(incident: Incident, result: Result | None) -> str:
    """Always something to do: the first window's advice on this alert, or else the alert's own."""
    steps = _advised(incident, result) if result and _shows(incident, result) else []
    steps = steps or [ALERTS[incident.alert].advice]
    if (incident.is_failure or incident.alert == "concept_drift") and not incident.closed:
        lasting = "here to stay" if incident.alert in ("concept_spike", "concept_drift") else "intended"
        steps.append(f"If the change is {lasting}, accept it with `shiftmon rebaseline`.")
    return " ".join(steps)


def _advised(incident: Incident, result: Result) -> list[str]:
    actions = ALERTS[incident.alert].actions
    if incident.alert == "model_failure" and causes.blames_serving(result):
        actions = ("fix_pipeline",)  # A new model would be served as wrongly as this one.
    steps = [step.message for step in result.advice if step.action in actions]
    for said in (note.message for note in result.notes if note.message in incident.summary):
        steps = [step.removesuffix(said).strip() for step in steps]
    return steps


def _shows(incident: Incident, result: Result) -> bool:
    """Whether the first window, by itself, tells the incident's story.

    It may not where several windows opened the incident together, where an older failure lasts, or after a
    revision. Its verdict and advice would then contradict the summary.
    """
    match incident.alert:
        case "input_failure":
            return any(first.message in incident.summary for first in (result.broken_inputs or ())[:1])
        case "model_failure":
            return causes.failure(result) is not None and not causes.broken_features(result)
        case "concept_spike":
            return causes.concept_changed(result)
        case "covariate_shift" | "low_ess":
            return causes.population_moved(result) or bool(causes.broken_features(result))
        case "score_shift" | "miscalibration":
            return not causes.can_estimate(result)
        case _:
            return True


def _findings(incident: Incident, result: Result) -> list[str]:
    alert, metric = incident.alert, wording.effect(result, explained=False)
    if alert in ("score_shift", "miscalibration") and causes.failure(result):
        return [wording.headline(result)]
    if alert not in ("concept_spike", "covariate_shift", "low_ess", "performance_drop"):
        return [metric] if incident.is_failure or alert == "concept_drift" else []
    if not _shows(incident, result):
        return [metric]
    if causes.broken_features(result):
        return [wording.headline(result), metric]
    spike = alert == "concept_spike"
    kind, moved = ("concept", True) if spike else ("covariate", causes.population_moved(result))
    drivers = wording.drivers(getattr(result.drivers, kind)) if moved else ""
    regions = result.drivers.regions[:1] if spike else ()
    return [
        wording.shift_headline(result) if spike else wording.headline(result),
        f"Concept shift in this window: {wording.shift(result.concept)}." if result.target else "",
        f"Covariate shift in this window: {wording.shift(result.covariate)}.",
        drivers and f"Drivers of the {kind} shift: {drivers}.",
        *(f"Strongest where {wording.region(region, result.target)}." for region in regions),
        wording.effect(result),
    ]


def _lines(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))
