"""Numbers as a person would write them."""

from math import floor, log10


def number(value: float, offset: float = 0.0) -> str:
    """`value + offset`, with the six digits of `value` that float32 is sure of."""
    whole = float(value).is_integer() and abs(value) < 2**24
    total = (float(value) if whole else float(f"{value:.6g}")) + offset
    # No separator in four digits, which are often a year.
    return f"{total:,.15g}" if abs(total) >= 10_000 else f"{total:.15g}"


def rounded(value: float, precision: float, offset: float = 0.0) -> float:
    """`value`, moved by at most half of `precision` so that `value + offset` is a round number."""
    if precision <= 0:
        return value
    return round(value + offset, -floor(log10(precision))) - offset


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly so."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.995 <= share < 1 - 1e-9:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"
