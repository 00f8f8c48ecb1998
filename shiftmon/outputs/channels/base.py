"""What every channel offers to the outbox."""

from abc import ABC, abstractmethod
from datetime import timedelta
from hashlib import sha256
from typing import Literal

from shiftmon.config.alerts import ChannelSettings
from shiftmon.records import Incident
from shiftmon.result import Result

State = Literal["firing", "resolved"]


class DeliveryError(Exception):
    """A channel did not take a message. The text holds no part of its URL, which may be a secret."""


class Channel(ABC):
    resend_every: timedelta | None = None
    """How often open incidents must be sent again, for a receiver that forgets them."""

    def __init__(self, settings: ChannelSettings) -> None:
        self.settings = settings
        self.name = f"{settings.kind}-{sha256(settings.url.encode()).hexdigest()[:8]}"

    def accepts(self, incident: Incident) -> bool:
        return incident.alert in self.settings.sent_alerts and incident.covered_by is None

    @abstractmethod
    def send(self, incident: Incident, state: State, result: Result | None, link: str | None) -> None:
        """Deliver within the timeout, or raise DeliveryError.

        `result` and `link` are those of the incident's first window. `firing` for an incident that is
        already closed tells both its start and its end.
        """

    @abstractmethod
    def probe(self) -> str:
        """Check as much as can be checked without notifying anyone, and say what that was."""
