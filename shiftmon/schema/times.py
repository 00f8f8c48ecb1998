"""A column of times, in any type or spelling, becomes instants in UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from shiftmon.errors import ConfigError, DataError
from shiftmon.schema.levels import level_key
from shiftmon.schema.missing import PLACEHOLDERS

ISO = "ISO8601"
INSTANT = "datetime64[us, UTC]"
DAY = 86_400 * 10**6
NUMBER_FORMATS = {
    "epoch_s": (10**6, 0),
    "epoch_ms": (10**3, 0),
    "epoch_us": (1, 0),
    "epoch_ns": (1e-3, 0),
    "epoch_d": (DAY, 0),
    "excel": (DAY, -25_569 * DAY),
}
"""The microseconds in one unit, and those from 1970 to the number 0. Excel counts on the wall clock."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SMALLEST_EPOCH = 1e8
"""Smaller numbers would be times before 1973, so they are more likely steps or a spreadsheet's days."""
_MOST_DAYS = 2_800_000
"""More would run past the year 9999."""
_EXCEL_DAYS = (25_569, 73_051)
"""From 1970 to 2100."""
_EPOCH_BELOW = {"epoch_s": 1e11, "epoch_ms": 1e14, "epoch_us": 1e17, "epoch_ns": np.inf}
_CLOCK = re.compile(r"(\d\d?)(?:\.0|[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))?)? ?([ap]m)?", re.IGNORECASE)
_DIGITS = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_STARTS_AS_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d(:\d\d[\d:.,+ Z-]*(UTC)?)?)?)?|\d{8}T\d.*")
_NO_TIMES = PLACEHOLDERS | {"infinity", "-infinity"}
_HAS_OFFSET = r"\d[T ]\d.*(?:Z|[+-]\d\d(?::?\d\d)?)$"
_DATE_AND_CLOCK = re.compile(r"(.*?)(?:([ T,]+)(\d{1,2}[:.]\d\d.*))?", re.DOTALL)
_MONTHS = ("%b", "%B")
_DATES = [
    separator.join(parts)
    for year in ("%Y", "%y")
    for parts in [
        ("%d", "%m", year),
        ("%m", "%d", year),
        *[order for month in _MONTHS for order in [("%d", month, year), (month, "%d", year)]],
    ]
    for separator in "/-. "
]
_DATES += [s.join(p) for p in [("%Y", "%m", "%d"), ("%Y", "%m"), ("%m", "%Y"), ("%b", "%Y")] for s in "/-. "]
_DATES += ["%B %Y", "%b %d, %Y", "%B %d, %Y", "%a, %d %b %Y", "%A, %B %d, %Y", "%Y%m%d"]
_CLOCKS = [
    clock + zone
    for clock in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H.%M", "%H.%M.%S", "%I:%M %p", "%I:%M:%S %p")
    for zone in ("", "%z", " %z", " %Z")
]


class AmbiguousTimes(DataError):
    """Two formats read the whole column, and they disagree."""


def parse_times(
    values: pd.Series, *, column: str, time_format: str | None = None, timezone: str = "UTC"
) -> pd.Series:
    """Instants in UTC. Missing values stay null, and a time without an offset is read in `timezone`.

    `time_format` is a strptime format, ISO or one of NUMBER_FORMATS. Without it, one format must fit the
    whole column.
    """
    if isinstance(values.dtype, pd.DatetimeTZDtype) or _is_numpy(values, "M"):
        return _in_utc(values, timezone)
    time_format = ISO if _holds_dates(values) else time_format or find_time_format(values, column=column)
    if time_format in NUMBER_FORMATS:
        times = _from_numbers(values, column, time_format)
        # A float holds a day's fraction to within a few microseconds, which must not cross midnight.
        return _in_utc(times.dt.round("ms"), timezone) if time_format == "excel" else _in_utc(times, "UTC")
    codes, texts = _distinct_texts(values)
    instants = _from_text(texts, time_format, timezone)
    if (unread := texts[instants.isna() & texts.notna()]).size:
        raise _unreadable(column, unread.iloc[0], time_format)
    return pd.Series(instants.array.take(codes, allow_fill=True), index=values.index)


def find_time_format(values: pd.Series, *, column: str, hint: str | None = None, steps: bool = False) -> str:
    """The one format that fits every value. Raises DataError where none does, or two disagree.

    `hint` is the format that the same column had elsewhere, which settles dates such as 02-03-2024. With
    `steps`, small numbers such as a batch's count as days: they order rows as well as dates do.
    """
    if _holds_dates(values) or values.isna().all():
        return ISO
    if pd.api.types.is_numeric_dtype(values):
        return _number_format(values.dropna(), column, hint, steps)
    texts = _distinct_texts(values)[1].dropna().sort_values()
    if texts.empty or _STARTS_AS_ISO.fullmatch(first := texts.iloc[0]):
        return ISO
    if (numbers := _as_numbers(texts)).notna().all():
        return _number_format(numbers, column, hint, steps)
    readings = {form: _from_text(texts, form, "UTC") for form in _formats_of(first)}
    if not readings:
        raise _unreadable(column, first, None)
    # Only the order of day and month counts, since another file may have another year or clock.
    hinted = {form: bool(hint) and form[:5] == str(hint)[:5] for form in readings}
    best = min(readings, key=lambda form: (readings[form].isna().sum(), not hinted[form]))
    if (unread := texts[readings[best].isna()]).size:
        raise _unreadable(column, unread.iloc[0], best)
    for form, instants in readings.items() if not hinted[best] else ():
        if instants.notna().all() and (differing := texts[instants != readings[best]]).size:
            raise AmbiguousTimes(
                f"Time column {column!r} is ambiguous: {differing.iloc[0]!r} could be day first or month "
                f"first. Set `time_format` to {best!r} or {form!r}."
            )
    return best


def time_of_day(clock: object) -> timedelta | None:
    """The time since midnight of an hour such as 18, or a clock time such as 18.30.00 or 6:30 PM."""
    if not (match := _CLOCK.fullmatch(str(clock).strip())):
        return None
    hour, minute, second = int(match[1]), int(match[2] or 0), float(match[3] or 0)
    if match[4]:
        hour = hour % 12 + 12 * (match[4].lower() == "pm")
    return timedelta(hours=hour, minutes=minute, seconds=second) if hour <= 24 and minute < 60 else None


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def instant(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def _is_numpy(values: pd.Series, kind: str) -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind == kind


def _holds_dates(values: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(values)
    return values.dtype.kind == "M" or kind in ("date", "datetime", "datetime64", "period")


def _distinct_texts(values: pd.Series) -> tuple[np.ndarray, pd.Series]:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    codes, distinct = pd.factorize(values)
    keys = (level_key(value) or "" for value in distinct.tolist())
    return codes, pd.Series([None if key.lower() in _NO_TIMES else key for key in keys], dtype=object)


def _as_numbers(values: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(values):
        values = values.astype("string").str.replace(",", ".")
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return pd.Series(numbers, index=values.index)


def _in_utc(times: pd.Series, timezone: str) -> pd.Series:
    if times.dt.tz is None:
        # An hour that the clocks repeat is read as standard time, so that row order plays no part.
        standard = np.zeros(len(times), dtype=bool)
        times = times.dt.tz_localize(timezone, ambiguous=standard, nonexistent="shift_forward")
    return times.dt.tz_convert("UTC").dt.as_unit("us")


def _from_text(texts: pd.Series, time_format: str, timezone: str) -> pd.Series:
    if time_format == ISO:  # BigQuery ends its times with UTC, and Python's logging writes a decimal comma
        texts = texts.map(lambda text: text.replace(" UTC", "Z").replace(",", "."), na_action="ignore")
    try:
        instants = pd.to_datetime(texts, format=time_format, errors="coerce", utc=True).astype(INSTANT)
    except (ValueError, re.error) as error:
        raise ConfigError(f"`time_format` {time_format!r} is not a strptime format: {error}.") from None
    if timezone == "UTC" or "%z" in time_format.lower():
        return instants
    local = _in_utc(instants.dt.tz_localize(None), timezone)
    return (
        local.mask(texts.astype("string").str.contains(_HAS_OFFSET, na=False), instants)
        if time_format == ISO
        else local
    )


def _from_numbers(values: pd.Series, column: str, time_format: str) -> pd.Series:
    unit, origin = NUMBER_FORMATS[time_format]
    since_1970 = np.round(_as_numbers(values).to_numpy() * unit + origin)
    readable = np.abs(since_1970) < 2.5e17  # Up to the year 9,900.
    for text in _distinct_texts(values[~readable])[1].dropna():
        raise _unreadable(column, text, time_format)
    return pd.Series(since_1970.astype("datetime64[us]"), index=values.index)


def _number_format(numbers: pd.Series, column: str, hint: str | None, steps: bool) -> str:
    least, most = numbers.min(), numbers.max()
    are_days = steps and max(-least, most) < _MOST_DAYS
    if are_days and hint == "epoch_d":  # steps that have reached 2000 are still no years
        return "epoch_d"
    form = _DIGITS.get(len(f"{most:.0f}"))
    if form and "1900" <= f"{least:.0f}"[:4] <= f"{most:.0f}"[:4] <= "2100":
        texts = _distinct_texts(numbers)[1]
        if _from_text(texts, form, "UTC").notna().all():
            return form
    if _EXCEL_DAYS[0] <= least and most <= _EXCEL_DAYS[1]:
        return "excel"
    if steps and max(-least, most) < _SMALLEST_EPOCH:
        return "epoch_d" if are_days else "epoch_s"
    if (typical := numbers.median()) < _SMALLEST_EPOCH:
        raise DataError(
            f"Time column {column!r} holds small numbers such as {level_key(most)}. Give it dates, or set "
            "`time_format` to 'epoch_s' if they are seconds since 1970."
        )
    return next((form for form, limit in _EPOCH_BELOW.items() if typical < limit), "epoch_ns")


def _formats_of(text: str) -> list[str]:
    parts = _DATE_AND_CLOCK.fullmatch(text)
    assert parts
    date, gap, clock = parts.groups()
    endings = [gap + form for form in _fitting(clock, _CLOCKS)] if clock else [""]
    return [form + ending for form in _fitting(date, _DATES) for ending in endings]


def _fitting(text: str, formats: Iterable[str]) -> Iterable[str]:
    for form in formats:
        try:
            datetime.strptime(text, form)
        except ValueError:
            continue
        yield form


def _unreadable(column: str, value: object, time_format: str | None) -> DataError:
    expected = f"does not fit its format {time_format!r}" if time_format else "is in no known time format"
    return DataError(
        f"Time column {column!r} holds {str(value)[:60]!r}, which {expected}. Mend the value, or set "
        "`time_format`, such as '%d/%m/%Y %H:%M'."
    )
