"""Tell people about incidents: by webhook, through Alertmanager, or through any service of Apprise."""

from shiftmon.config.alerts import ChannelKind, ChannelSettings
from shiftmon.outputs.channels.alertmanager import Alertmanager
from shiftmon.outputs.channels.apprise import Apprise
from shiftmon.outputs.channels.base import Channel, DeliveryError, State
from shiftmon.outputs.channels.webhook import Webhook

__all__ = ["Channel", "DeliveryError", "State", "channel"]

_CHANNELS: dict[ChannelKind, type[Channel]] = {
    "webhook": Webhook,
    "alertmanager": Alertmanager,
    "apprise": Apprise,
}


def channel(settings: ChannelSettings) -> Channel:
    return _CHANNELS[settings.kind](settings)
