"""Numbers and times as people read them. A figure that is missing is a dash, never a zero."""

import math
from datetime import datetime, time, timedelta

MISSING = "–"


def number(value: float | None, digits: int = 3) -> str:
    """`digits` significant digits, with no exponent at everyday sizes."""
    if value is None:
        return MISSING
    if value == 0:
        return "0"
    if not 1e-6 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{value:,.{max(decimals, 0)}f}"


def alike(value: float | None, reference: float | None, sign: str = "") -> str:
    """With as many decimals as `reference` has, so that the two can be compared at a glance."""
    if value is None or not reference or "e" in number(reference):
        return number(value)
    return f"{value:{sign}z,.{len(number(reference).partition('.')[2])}f}"


def nats(value: float | None) -> str:
    if value is None:
        return MISSING
    if 0 < abs(value) < 0.0001:
        return "<0.0001"
    return number(value, 1 if abs(value) < 0.001 else 2)


def percent(share: float | None) -> str:
    return MISSING if share is None else in_percent(share).replace("under ", "<").replace("over ", ">")


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value, 2)


def period(start: datetime, end: datetime) -> str:
    """The shortest name of start <= time < end, in the zone that the times come in."""
    if start.time() != time() or end.time() != time():
        until = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M}"
        return f"{start:%Y-%m-%d %H:%M} to {until} {start:%Z}".strip()
    form = "%Y-%m" if start.day == end.day == 1 else "%Y-%m-%d"
    first, last = format(start, form), format(end - timedelta(days=1), form)
    return first if first == last else f"{first} to {last}"


def moment(when: datetime) -> str:
    return format(when, "%Y-%m-%d" if when.time() == time() else "%Y-%m-%d %H:%M")


def printable(text: str) -> str:
    """Control characters spelled out, so that users' text cannot forge a line or drive a terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def spelt_number(value: float, offset: float = 0.0) -> str:
    """`value + offset`, with the six digits of `value` that float32 is sure of."""
    whole = float(value).is_integer() and abs(value) < 2**24
    total = (float(value) if whole else float(f"{value:.6g}")) + offset
    # No separator in four digits, which are often a year.
    return f"{total:,.15g}" if abs(total) >= 10_000 else f"{total:.15g}"


def rounded(value: float, precision: float, offset: float = 0.0) -> float:
    """`value`, moved by at most half of `precision` so that `value + offset` is a round number."""
    if precision <= 0:
        return value
    return round(value + offset, -math.floor(math.log10(precision))) - offset


def in_percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly so."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.995 <= share < 1 - 1e-9:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"
