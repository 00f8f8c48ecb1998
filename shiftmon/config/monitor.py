"""The settings of one monitor."""

import re
from datetime import datetime, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import Field, ValidationInfo, field_validator, model_validator

from shiftmon.config.alerts import AlertSettings
from shiftmon.config.sources import BaselineConfig, LabelsConfig, Reading, SourceConfig
from shiftmon.config.values import CalendarLength, Duration, Time
from shiftmon.schema.options import Options
from shiftmon.schema.settings import Name, Names

MAX_ROWS = 200_000
_LONGEST_GRACE = timedelta(hours=6)
_CRON_WORDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class MonitorConfig(Reading, Options):
    name: str
    time: Name
    baseline: BaselineConfig
    live: SourceConfig
    labels: LabelsConfig | None = None
    window: CalendarLength
    schedule: str | None = None
    start: Time | None = None
    grace: Duration = Field(default=None, validate_default=True)
    delay: Duration | None = Field(default=None, validate_default=True)
    coverage: float | None = Field(default=None, ge=0, le=1)
    """The share of rows that must have labels for a window to be mature. None follows the baseline."""
    revise_for: Duration = timedelta(days=30)
    min_rows: int = Field(default=0, ge=0)
    max_rows: int = Field(default=MAX_ROWS, ge=1000)
    segments: Names = Field(default=(), max_length=20)
    max_segments: int = Field(default=50, ge=1, le=1000)
    model: str | None = None
    weights: bool = False
    alerts: AlertSettings = AlertSettings()

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @field_validator("name")
    @classmethod
    def _plain_name(cls, name: str) -> str:
        # It becomes a folder, an MLflow experiment and a metric label.
        if not re.fullmatch(r"\w(?:[\w. -]{0,98}\w)?", name):
            raise ValueError(
                f"{name!r} cannot name a monitor; use up to 100 letters, digits, '-', '_' or '.'"
            )
        return name

    @field_validator("baseline", "live", "labels", mode="before")
    @classmethod
    def _with_the_monitors_reading(cls, source: Any, info: ValidationInfo) -> Any:
        source = {"path": source} if isinstance(source, str) else source
        if not isinstance(source, dict):
            return source
        return {key: info.data[key] for key in Reading.model_fields if key in info.data} | source

    @field_validator("baseline")
    @classmethod
    def _range_in_the_zone(cls, baseline: BaselineConfig, info: ValidationInfo) -> BaselineConfig:
        start, end = _in_zone(baseline.start, info), _in_zone(baseline.end, info)
        if start and end and start >= end:
            raise ValueError("start must come before end")
        return baseline.model_copy(update={"start": start, "end": end})

    @field_validator("start")
    @classmethod
    def _start_in_the_zone(cls, start: datetime | None, info: ValidationInfo) -> datetime | None:
        return _in_zone(start, info)

    @field_validator("grace", mode="before")
    @classmethod
    def _a_quarter_of_a_window(cls, grace: Any, info: ValidationInfo) -> Any:
        if grace is not None:
            return grace
        window = info.data.get("window")
        return min(window.length / 4, _LONGEST_GRACE) if window else _LONGEST_GRACE

    @field_validator("delay")
    @classmethod
    def _delay_of_the_labels(cls, delay: timedelta | None, info: ValidationInfo) -> timedelta | None:
        of_labels = getattr(info.data.get("labels"), "delay", None)
        if None not in (delay, of_labels) and delay != of_labels:
            raise ValueError("it differs from labels.delay; keep one of the two")
        return of_labels if delay is None else delay

    @field_validator("schedule")
    @classmethod
    def _crontab(cls, schedule: str | None) -> str | None:
        if schedule is None:
            return None
        line = _CRON_WORDS.get(schedule.strip().lower(), schedule)
        try:
            next(CronSim(line, datetime(2024, 1, 1)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(
                f"{schedule!r} is not a crontab line ({str(error).lower() or 'it never fires'}); "
                'write minute, hour, day, month and weekday, like "15 * * * *"'
            ) from None
        return line

    @field_validator("model")
    @classmethod
    def _registered_model(cls, model: str | None) -> str | None:
        if model is not None and not re.fullmatch(r"models:/[^/@]+(@[\w-]+|/[0-9]+)", model):
            raise ValueError(f"{model!r} is not like models:/loans@champion or models:/loans/3")
        return model

    @model_validator(mode="after")
    def _labels_can_be_joined(self) -> Self:
        if self.labels and not (self.id and self.label):
            raise ValueError("labels are joined by id; name the columns under id and label")
        if self.labels and self.labels.absent is not None and self.delay is None:
            raise ValueError(
                "labels.absent needs a delay, after which a row without an event has none coming"
            )
        return self

    @model_validator(mode="after")
    def _baseline_comes_first(self) -> Self:
        ago = self.baseline.ago
        if ago and ago.length < self.window.length + (self.delay or timedelta()):
            raise ValueError("baseline.ago must be at least window plus delay, so that its labels are mature")
        return self


def _in_zone(time: datetime | None, info: ValidationInfo) -> datetime | None:
    if time is None or time.tzinfo:
        return time
    return time.replace(tzinfo=ZoneInfo(info.data.get("timezone", "UTC")))
