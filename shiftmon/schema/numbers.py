"""Numbers that are written as text: 1234.5, 1.234,5, $1,234.50, (12), −3 and 12.5%."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.errors import DataError
from shiftmon.schema.levels import level_key
from shiftmon.schema.missing import without_codes, without_placeholders
from shiftmon.schema.options import Spelling

# Patterns are in the syntax of RE2, which Arrow runs.
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|kr\.?|zł"
_ROUGHLY_A_NUMBER = rf"^(?:{_CURRENCY}|[-+−–(\pZ])*[.,]?\d(?:{_CURRENCY}|[-+−\d.,'’eE%)\pZ])*$"
_NO_AMOUNT = rf"^(?:(?:{_CURRENCY})\pZ*-|-\pZ*(?:{_CURRENCY}))$"
_PLAIN = r"^[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))$"
_ONLY_A_POINT = r"(^|[-+])(0?|\d{4,})\.\d|\.(\d\d?|\d{4,})($|[eE])"
"""Plain numbers whose point cannot be a thousands mark, as that of 1.250 can."""
_TRUTHS = "(?i)^(true|false)$"
_GLANCE = 300


class AmbiguousNumbers(DataError):
    """The column holds numbers, and there are two ways to read them."""


class Numbers(NamedTuple):
    values: pa.ChunkedArray
    """int64 or float64, and null where the text is missing or is no number."""
    unread: pa.ChunkedArray
    """The texts that are neither."""
    decimal: str | None = None
    """The decimal mark, where the text shows it."""


def mostly_numbers(text: pa.ChunkedArray) -> bool:
    """Whether nine in ten of a few hundred values look like numbers, placeholders aside."""
    present = text.drop_null()
    some = present.take(pa.array(range(0, len(present), len(present) // _GLANCE + 1), pa.int64()))
    if not len(some := without_placeholders(some).drop_null()):
        some = without_placeholders(present).drop_null()[:_GLANCE]
    return bool(len(some)) and _count(
        some, f"{_ROUGHLY_A_NUMBER}|{_NO_AMOUNT}|{_PLAIN}|{_TRUTHS}"
    ) >= 0.9 * len(some)


def read_numbers(
    text: pa.ChunkedArray, spelling: Spelling, *, column: str, hint: str | None = None
) -> Numbers:
    """The number that each text spells. True and false are 1 and 0, and 12.5% is 0.125.

    The decimal mark is the one that `spelling` names, or else the one that the values show. Where they could
    have either, `hint` is the mark that the same column had elsewhere.
    """
    text = without_codes(text, spelling.missing)
    for cleaned in (False, True):
        text = without_placeholders(text) if cleaned else text
        with suppress(pa.ArrowInvalid):
            values = _cast(text)
            whole = pa.types.is_integer(values.type)
            point = not whole and any(_count(part, _ONLY_A_POINT) for part in (text[:_GLANCE], text))
            if whole or (spelling.decimal or ("." if point else hint)) != ",":
                return Numbers(without_codes(values, spelling.missing), text[:0], "." if point else None)
    digits = _without_units(text, column)
    shown = None if spelling.decimal else _decimal_mark(digits, text, spelling, column, hint)
    decimal = spelling.decimal or shown or hint or "."
    marked = pc.match_substring_regex(digits, _pattern(decimal, spelling.thousands))
    plain = pc.replace_substring(_replaced(digits, _groups(decimal, spelling.thousands), ""), decimal, ".")
    plain = pc.if_else(marked, plain, digits)
    # As an exponent, so that 7.1% is exactly the number that 0.071 is.
    plain = pc.if_else(pc.match_substring(text, "%"), _replaced(plain, "(.)$", r"\1e-2"), plain)
    readable = pc.match_substring_regex(plain, _PLAIN)
    values = without_codes(_cast(pc.if_else(readable, plain, None)), spelling.missing)
    return Numbers(values, text.filter(pc.invert(readable)), shown)


def are_codes(text: pa.ChunkedArray) -> bool:
    """Digits that would lose something as numbers: 007, 0x1F, or more than 64 bits can hold."""
    text = pc.utf8_trim_whitespace(text)
    suspects = text.filter(pc.or_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 18)))
    if _count(suspects, r"^0[0-9xX][0-9a-fA-F]*$"):
        return not _count(text, "[.,]\\d")
    long = suspects.filter(pc.match_substring_regex(suspects, r"^\d{19,}$"))
    return bool(len(long)) and pc.max(long.cast(pa.float64())).as_py() >= 2**63 and not _count(text, r"\.\d")


def infer_type(text: pa.ChunkedArray, spelling: Spelling, *, column: str, hint: str | None = None) -> Numbers:
    """For a format without types: `values` are booleans or numbers if all are, and else the text itself."""
    text = without_codes(text, spelling.missing)
    if mostly_numbers(text) and not are_codes(text):
        numbers = read_numbers(text, spelling, column=column, hint=hint)
        present = len(text) - numbers.values.null_count
        truths = present and _count(text.drop_null()[:_GLANCE], "[eE] *$")
        if truths and _count(pc.utf8_trim_whitespace(text), _TRUTHS) == present:
            numbers = numbers._replace(values=numbers.values.cast(pa.bool_()))
        if not len(numbers.unread):
            return numbers
    return Numbers(text, text[:0])


def keys_as_numbers(keys: Collection[str]) -> dict[str, str]:
    """The key that a level has where `infer_type` made a number of it: 10% gives 0.1, and 2.50 gives 2.5.

    That happens in any text file that lacks the column's other levels.
    """
    return _keys_as_numbers(keys, plain=False) | _keys_as_numbers(keys, plain=True)


def with_numbers_joined(rows: Mapping[str, float]) -> dict[str, float]:
    """Rows for each key, with those of 0.1 counted under 10% where files gave both.

    Plain spellings stay apart, since 1.1 and 1.10 may be two versions.
    """
    joined = dict(rows)
    for key, number in _keys_as_numbers(rows, plain=False).items():
        joined[key] += joined.pop(number, 0)
    return joined


def _keys_as_numbers(keys: Collection[str], *, plain: bool) -> dict[str, str]:
    text = pa.chunked_array([sorted(keys)], pa.string())
    text = text.filter(pc.match_substring_regex(text, _ROUGHLY_A_NUMBER))
    text = text.filter(pc.equal(pc.match_substring_regex(text, _PLAIN), plain))
    try:
        values = read_numbers(text, Spelling(), column="").values.to_pylist()
    except AmbiguousNumbers:
        return {}
    pairs = zip(text.to_pylist(), map(level_key, values), strict=True)
    return {key: number for key, number in pairs if number}


def _cast(plain: pa.ChunkedArray) -> pa.ChunkedArray:
    plain[:_GLANCE].cast(pa.float64())  # a cast that fails still works through all its values
    with suppress(pa.ArrowInvalid):
        plain[:_GLANCE].cast(pa.int64())
        if not pc.any(pc.or_(pc.starts_with(plain, "0x"), pc.starts_with(plain, "0X"))).as_py():
            return plain.cast(pa.int64())
    floats = plain.cast(pa.float64())
    return pc.if_else(pc.is_nan(floats), None, floats)


def _without_units(text: pa.ChunkedArray, column: str) -> pa.ChunkedArray:
    """Only the sign, the digits and their marks."""
    symbols = pc.struct_field(pc.extract_regex(text, f"(?P<symbol>{_CURRENCY})"), "symbol")
    currencies = sorted(filter(None, pc.unique(symbols).to_pylist()))
    if len(currencies) > 1 and mostly_numbers(text):
        raise AmbiguousNumbers(
            f"column {column!r} holds amounts in {' and '.join(currencies[:3])}; convert them to one "
            "currency, or list the column under `categorical` or `exclude`"
        )
    for pattern, replacement in (
        (rf"\pZ*(?:{_CURRENCY}|%)\pZ*", ""),
        (r"^\((.*)\)$", r"-\1"),
        ("[−–]", "-"),
        (r"^-$", "nan"),  # an accountant's dash beside its currency
        ("(?i)^true$", "1"),
        ("(?i)^false$", "0"),
    ):
        text = _replaced(text, pattern, replacement)
    return without_placeholders(text)


def _decimal_mark(
    digits: pa.ChunkedArray, text: pa.ChunkedArray, spelling: Spelling, column: str, hint: str | None
) -> str | None:
    """None where the values do not show it, and `hint` or else the point will do."""
    if spelling.thousands == ",":
        return "."
    point, comma = (_count(digits, _pattern(mark, spelling.thousands)) for mark in ".,")
    if point != comma:
        return "." if point > comma else ","
    # A bare 1.250 is how programs write a fraction, but 1.250 € is how much of Europe writes 1250.
    has_cents = _count(text, "[$£¥₹]")
    marks = ",." if not has_cents and _count(text, _CURRENCY) else ","
    both_ways = digits.filter(pc.match_substring_regex(digits, rf"^[-+]?[1-9]\d{{0,2}}[{marks}]\d{{3}}$"))
    if hint or not len(both_ways):
        return None
    # With a decimal comma, nobody who writes 12,500 also writes 999; and dollars have cents.
    if has_cents or (_count(both_ways, "0$") and _count(digits, r"^[-+]?[1-9]\d*$")):
        return "." if _count(both_ways, ",") else ","
    fix = "`decimal` to ',' or `thousands` to ','" if _count(both_ways, ",") else "`decimal` to '.' or to ','"
    raise AmbiguousNumbers(
        f"column {column!r} holds numbers written like {both_ways[0].as_py()!r}; set {fix}, "
        "or list the column under `categorical`"
    )


def _groups(decimal: str, thousands: str | None) -> str:
    marks = {" ": r"\pZ", "'": "'’", None: r"\pZ'’" + ",."[decimal == ","]}
    return f"[{marks.get(thousands, thousands)}]"


def _pattern(decimal: str, thousands: str | None) -> str:
    group, point = _groups(decimal, thousands), re.escape(decimal)
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}|\d+"
    if decimal == ",":  # 1.12.345 is a version or a date, though 1,12,345 is how India writes a number
        whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+"
    return rf"^[-+]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?$"


def _replaced(text: pa.ChunkedArray, pattern: str, replacement: str) -> pa.ChunkedArray:
    return pc.replace_substring_regex(text, pattern, replacement)


def _count(text: pa.ChunkedArray, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(text, pattern)).as_py() or 0
