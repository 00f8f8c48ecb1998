"""The kinds of value that settings take: lengths of time, instants and paths."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
)

from shiftmon.errors import ConfigError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_MONTHS = {"mo": 1, "y": 12}
_LONGEST = timedelta(days=100 * 366)


@dataclass(frozen=True)
class Period:
    """A length on the calendar, such as 15m, 1d or 3mo."""

    count: int
    unit: str

    def __str__(self) -> str:
        return f"{self.count}{self.unit}"

    @property
    def months(self) -> int:
        """Zero for units below a month."""
        return self.count * _MONTHS.get(self.unit, 0)

    @property
    def length(self) -> timedelta:
        """The usual length. A month is a twelfth of 365.25 days."""
        if self.unit in _MONTHS:
            return timedelta(days=365.25) * self.months / 12
        return timedelta(seconds=self.count * _SECONDS[self.unit])


def parse_period(value: Any) -> Period:
    if isinstance(value, Period):
        return value
    match = re.fullmatch(r"([0-9]{1,7}) ?(s|m|h|d|w|mo|y)|0", str(value).strip())
    if not match:
        raise ConfigError(f"{value!r} is not a length of time; write it like 15m, 1h, 1d, 1w, 1mo or 1y")
    period = Period(int(match[1] or 0), match[2] or "s")
    if period.months > 1200 or period.length > _LONGEST:
        raise ConfigError(f"{value!r} is over 100 years; give a shorter time")
    return period


def parse_duration(value: Any) -> timedelta:
    return value if isinstance(value, timedelta) else parse_period(value).length


def parse_time(value: Any, zone: ZoneInfo | None) -> datetime:
    """An ISO 8601 date or time. One without an offset is in `zone`."""
    try:
        time = datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ConfigError(
            f"{value!r} is not a time; write it like 2024-03-01 or 2024-03-01T06:00:00+01:00"
        ) from None
    if not 1700 <= time.year <= 2250:
        raise ConfigError(f"{value!r} is out of range; give a time between the years 1700 and 2250")
    return time if time.tzinfo else time.replace(tzinfo=zone)


def anchored(path: str | Path, info: ValidationInfo) -> Path:
    """A relative path starts at the configuration's folder."""
    return Path((info.context or {}).get("folder", ""), Path(path).expanduser())


def anchored_url(url: str, info: ValidationInfo) -> str:
    file = url.removeprefix("sqlite:///")
    return url if file == url else f"sqlite:///{anchored(file, info)}"


def _at_least_a_minute(period: Period) -> Period:
    if period.length < timedelta(minutes=1):
        raise ConfigError(f"{period} is too short; the least is 1m")
    return period


CalendarLength = Annotated[
    Period,
    PlainValidator(parse_period),
    AfterValidator(_at_least_a_minute),
    PlainSerializer(lambda period: str(period)),
]
Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Time = Annotated[datetime, BeforeValidator(lambda value: parse_time(value, None))]
