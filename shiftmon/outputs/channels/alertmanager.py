"""Post incidents to Alertmanager's API v2."""

from datetime import UTC, datetime, timedelta

import httpx

from shiftmon.outputs.channels import http, message
from shiftmon.outputs.channels.base import Channel, State
from shiftmon.records import Incident
from shiftmon.result import Result

HOLD = timedelta(days=45)
"""An alert that lapsed would page again when it is next sent, and `run --once` may run only monthly."""
BRIEF_HOLD = timedelta(minutes=15)
"""For an incident that is already over: Alertmanager tells nobody of an alert that ends within group_wait."""


class Alertmanager(Channel):
    # A restart makes Alertmanager forget its alerts.
    resend_every = timedelta(minutes=1)

    def send(self, incident: Incident, state: State, result: Result | None, link: str | None) -> None:
        hold = timedelta() if state == "resolved" else BRIEF_HOLD if incident.closed else HOLD
        # The real clock, since the windows may be those of a replay.
        now = datetime.now(UTC)
        labels = {
            "alertname": incident.alert,
            "severity": incident.severity,
            "monitor": incident.monitor,
            "segment": incident.segment,
            "incident": incident.id,
        }
        alert = {
            "labels": {name: value for name, value in labels.items() if value},
            "annotations": {
                "summary": message.title(incident),
                "description": message.body(incident, state, result, link),
            },
            "startsAt": now.isoformat(),
            "endsAt": (now + hold).isoformat(),
        } | ({"generatorURL": link} if link else {})
        http.deliver(self.settings, "POST", self._endpoint("alerts"), [alert])

    def probe(self) -> str:
        http.deliver(self.settings, "GET", self._endpoint("status"))
        return "API v2 answered"

    def _endpoint(self, name: str) -> str:
        url = httpx.URL(self.settings.url)
        root = url.path.rstrip("/").removesuffix("/alerts").removesuffix("/api/v2")
        return str(url.copy_with(path=f"{root}/api/v2/{name}"))
