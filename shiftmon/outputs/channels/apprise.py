"""Slack, e-mail, PagerDuty and the other services of Apprise."""

import logging
import socket
from typing import Any, cast
from urllib.parse import parse_qs

from shiftmon.config.alerts import ChannelSettings
from shiftmon.errors import ConfigError
from shiftmon.outputs.channels import message
from shiftmon.outputs.channels.base import Channel, DeliveryError, State
from shiftmon.outputs.channels.http import cause
from shiftmon.records import Incident
from shiftmon.result import Result

# Their logs quote URLs, recipients and answers.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


class Apprise(Channel):
    def __init__(self, settings: ChannelSettings) -> None:
        # Loading its plugins is slow, so only those who use it pay.
        import apprise

        super().__init__(settings)
        self._client = apprise.Apprise()
        if not self._client.add(settings.url):
            raise ConfigError(
                "notify: Apprise does not accept one of the URLs; try each with `apprise --dry-run`"
            )
        if len(self._client) > 1:
            # Retrying for a service that is down would repeat the message to the others.
            raise ConfigError("notify: one apprise entry holds several URLs; give each its own entry")
        self._service = cast(Any, self._client[0])
        # PagerDuty and a few others would, by default, page again to say that an incident is resolved.
        actions = self._service.template_args.get("action", {}).get("values") or ()
        if "map" in actions and "action" not in parse_qs(settings.url.partition("?")[2]):
            self._service.action = "map"

    def send(self, incident: Incident, state: State, result: Result | None, link: str | None) -> None:
        kind = (
            "success" if state == "resolved" else "failure" if incident.severity == "critical" else "warning"
        )
        with self._client.notify(
            title=message.title(incident),
            body=message.body(incident, state, result, link),
            notify_type=kind,
            # Makes Apprise escape column names and levels for services that take HTML or Markdown.
            body_format="text",
            timeout=self.settings.timeout_seconds,
        ) as outcome:
            if not outcome:
                raise DeliveryError(
                    f"apprise could not notify {self._service.service_name} ({outcome.status.name.lower()}); "
                    "try the URL with `apprise -vv`"
                )

    def probe(self) -> str:
        name, port = self._service.service_name, self._service.port
        if not port:
            return f"the URL is valid for {name}, which cannot be tried without notifying"
        host = getattr(self._service, "smtp_host", self._service.host)
        try:
            socket.create_connection((host, port), self.settings.timeout_seconds).close()
        except OSError as error:
            raise DeliveryError(f"apprise could not reach {name}: {cause(error)}") from None
        return f"the URL is valid for {name} and its port is open; credentials were not tried"
