"""POST each incident as JSON."""

from typing import Any

from shiftmon.outputs.channels import http, message
from shiftmon.outputs.channels.base import Channel, State
from shiftmon.records import Incident
from shiftmon.result import Result

_RESULT_KEYS = (
    "verdict",
    "rows",
    "covariate",
    "concept",
    "ess",
    "drivers",
    "performance",
    "loss",
    "broken_inputs",
    "advice",
    "provisional",
)


class Webhook(Channel):
    def send(self, incident: Incident, state: State, result: Result | None, link: str | None) -> None:
        # A receiver that keeps state must see the end of an incident that was over before it was told.
        states: list[State] = [state, "resolved"] if state == "firing" and incident.closed else [state]
        for each in states:
            http.deliver(self.settings, "POST", self.settings.url, _payload(incident, each, result, link))

    def probe(self) -> str:
        # Some hooks act on GET and HEAD too. Gateways refuse OPTIONS with any status, so only 401 is telling.
        status = http.request(self.settings, "OPTIONS", self.settings.url)
        if status == 401:
            raise http.refusal(self.settings, status)
        return f"reached (OPTIONS answered {status}); no message was posted"


def _payload(incident: Incident, state: State, result: Result | None, link: str | None) -> dict[str, Any]:
    figures = result.to_dict() if result else None
    return {
        "id": incident.id,
        "state": state,
        "monitor": incident.monitor,
        "segment": incident.segment,
        "alert": incident.alert,
        "severity": incident.severity,
        "opened": incident.opened.isoformat(),
        "closed": incident.closed.isoformat() if incident.closed else None,
        "summary": incident.summary,
        "advice": message.advice(incident, result),
        "text": f"{message.title(incident)}\n{message.body(incident, state, result, link)}",
        "link": link,
        "result": figures and {name: figures[name] for name in _RESULT_KEYS},
    }
