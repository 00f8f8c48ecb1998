"""The whole configuration."""

from collections import Counter
from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

from shiftmon.config.alerts import ChannelSettings, PrometheusSettings
from shiftmon.config.monitor import MonitorConfig
from shiftmon.config.service import ServiceSettings
from shiftmon.config.values import anchored, anchored_url
from shiftmon.errors import ConfigError
from shiftmon.schema.names import suggestion
from shiftmon.schema.settings import Section

MAX_MONITORS = 10_000


class MlflowSettings(Section):
    tracking_uri: str | None = Field(default=None, repr=False)
    """None is the embedded store under `state_dir`."""
    ui_url: str | None = Field(default=None, repr=False)
    """The address that links in notifications begin with."""

    @field_validator("tracking_uri")
    @classmethod
    def _beside_the_file(cls, uri: str | None, info: ValidationInfo) -> str | None:
        return anchored_url(uri, info) if uri else None


class Config(ServiceSettings):
    state_dir: Path = Field(default=Path("state"), validate_default=True)
    mlflow: MlflowSettings = MlflowSettings()
    prometheus: PrometheusSettings = PrometheusSettings()
    notify: tuple[ChannelSettings, ...] = Field(default=(), max_length=100)
    monitors: tuple[MonitorConfig, ...] = Field(max_length=MAX_MONITORS)

    def monitor(self, name: str) -> MonitorConfig:
        for monitor in self.monitors:
            if monitor.name == name:
                return monitor
        raise ConfigError(
            f"no monitor is named {name!r}; {suggestion(name, [m.name for m in self.monitors])}"
        )

    @field_validator("state_dir")
    @classmethod
    def _beside_the_file(cls, folder: Path, info: ValidationInfo) -> Path:
        return anchored(folder, info)

    @field_validator("monitors")
    @classmethod
    def _names_differ(cls, monitors: tuple[MonitorConfig, ...]) -> tuple[MonitorConfig, ...]:
        if not monitors:
            raise ValueError("the list is empty; add a monitor, or let `shiftmon init` write one")
        # Names become folders, and some file systems ignore case.
        name, count = Counter(monitor.name.casefold() for monitor in monitors).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} monitors are named {name!r}; give each its own name")
        return monitors
