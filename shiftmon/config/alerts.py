"""Settings for what becomes an incident, and for who is told."""

import re
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from shiftmon.records import ALERTS, Severity
from shiftmon.schema.names import listing, suggestion
from shiftmon.schema.settings import Names, Section

ChannelKind = Literal["webhook", "alertmanager", "apprise"]
_KINDS: tuple[ChannelKind, ...] = ("webhook", "alertmanager", "apprise")


class AlertSettings(Section):
    """A monitor's `alerts`."""

    false_alarms_per_year: float = Field(default=1.0, gt=0, le=365)
    """Pages without a real change that the monitor may cost, over all windows, revisions and segments."""
    min_ess: float = Field(default=0.1, ge=0, le=1)
    """`low_ess` opens below this fraction."""


class ChannelSettings(Section):
    """One entry of `notify`."""

    webhook: SecretStr | None = None
    alertmanager: SecretStr | None = None
    apprise: SecretStr | None = None
    min_severity: Severity = "critical"
    alerts: Names | None = None
    """Only these are sent, whatever their severity."""
    timeout_seconds: float = Field(default=10.0, gt=0, le=300)
    headers: dict[str, SecretStr] = Field(default_factory=dict)

    @property
    def kind(self) -> ChannelKind:
        return next(kind for kind in _KINDS if getattr(self, kind) is not None)

    @property
    def url(self) -> str:
        return getattr(self, self.kind).get_secret_value().strip()

    @property
    def sent_alerts(self) -> tuple[str, ...]:
        return self.alerts or self._severe_enough

    @property
    def _severe_enough(self) -> tuple[str, ...]:
        return tuple(name for name, kind in ALERTS.items() if self.min_severity in ("warning", kind.severity))

    @field_validator("alerts")
    @classmethod
    def _known_alerts(cls, alerts: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if alerts == ():
            raise ValueError("an empty list would send nothing; name an alert, or leave the key out")
        for name in alerts or ():
            if name not in ALERTS:
                raise ValueError(f"there is no alert {name!r}; {suggestion(name, ALERTS)}")
        return alerts

    @model_validator(mode="after")
    def _filters_agree(self) -> Self:
        held_back = [name for name in self.alerts or () if name not in self._severe_enough]
        if held_back and "min_severity" in self.model_fields_set:
            raise ValueError(f"min_severity would hold back {listing(held_back)}; leave it out beside alerts")
        return self

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError("give each entry exactly one of webhook, alertmanager and apprise")
        if self.kind == "apprise":
            if self.headers:
                raise ValueError("headers are for webhook and alertmanager; Apprise takes options in its URL")
        elif not _is_http(self.url):
            raise ValueError(f"{self.kind} must be a URL such as https://HOST:PORT/PATH")
        return self

    @field_validator("headers")
    @classmethod
    def _plain_headers(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            text = value.get_secret_value().strip()
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and text.isascii() and text.isprintable()):
                raise ValueError(f"the header {name!r} needs a plain name and one line of ASCII as its value")
        return headers


class PrometheusSettings(Section):
    """Where /metrics, /healthz and /readyz are served."""

    listen: str = "127.0.0.1:9465"

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, listen: str) -> str:
        match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", listen)
        if not match or int(match[1]) > 65535:
            raise ValueError(
                f"{listen!r} is not HOST:PORT; use 127.0.0.1:9465, or 0.0.0.0:9465 in a container"
            )
        return listen


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and parts.port != 0
            and url.isprintable()
        )
    except ValueError:
        return False
