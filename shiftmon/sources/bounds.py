"""A time range in the type and spelling of a database's time column, to be bound as parameters."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from shiftmon.config import Reading
from shiftmon.errors import DataError
from shiftmon.schema.times import ISO, find_time_format, instant
from shiftmon.sources.parts import Span
from shiftmon.sources.roles import Roles

_PER_SECOND = {"epoch_s": 1, "epoch_ms": 10**3, "epoch_us": 10**6, "epoch_ns": 10**9}
_DAY = timedelta(days=1)


def bounds_like(example: Any, span: Span, reading: Reading, roles: Roles) -> tuple[Any, Any]:
    """The least and the greatest value to ask for. They may be a little wide, and are never narrow."""
    slack = 2 * _DAY if reading.time_of_day else timedelta()
    low, high = instant(span[0]) - slack, instant(span[1] + 1) + slack
    if isinstance(example, datetime) and example.tzinfo:
        return low, high
    if isinstance(example, date):
        low, high = _on_the_wall_clock(low, high, ZoneInfo(roles.timezone))
        return (low, high) if isinstance(example, datetime) else (low.date(), high.date())
    values = pd.Series([float(example) if isinstance(example, Decimal) else example])
    form = reading.time_format or find_time_format(values, column=str(roles.time))
    kind = str if isinstance(example, str) else int
    if per_second := _PER_SECOND.get(form):
        # As text, a number of nine digits would sort after one of ten.
        first = max(int(low.timestamp()) - 1, 10**9 if kind is str else -(2**31))
        return kind(first * per_second), kind((int(high.timestamp()) + 1) * per_second)
    if form == ISO:
        form = "%Y-%m" if len(example) == len("2024-03") else "%Y-%m-%d"
    if not form.replace("-", "").replace("/", "").replace(".", "").startswith("%Y%m"):
        raise DataError(f"times such as {example!r} do not sort; cast them to a timestamp in a `query`")
    # Text that begins with the date sorts by it, to within a day, whatever offset follows.
    return kind((low - _DAY).strftime(form)), kind((high + 2 * _DAY).strftime(form))


def _on_the_wall_clock(low: datetime, high: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    # Around a change of the clocks, the wall clock is not in order.
    blur = timedelta(hours=0 if zone.key == "UTC" else 2)
    first, last = (time.astimezone(zone).replace(tzinfo=None) for time in (low, high))
    return first - blur, last + blur
