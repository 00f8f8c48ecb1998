"""A column of text becomes numbers or booleans, where all of its values are."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.config import Reading
from shiftmon.errors import DataError

_BLANKS = ("", "\\N", "NULL", "null", "NaN", "nan", "<NA>", "#N/A", "NaT", "__HIVE_DEFAULT_PARTITION__")
_NOT_AVAILABLE = ("NA", "N/A", "n/a")
# These can be levels too, so they count as missing only among numbers.
_NO_NUMBER = ("None", "none", "Null", "na", "NAN", "-nan", "?", "-", "--", ".", "#DIV/0!", "#VALUE!", "#NUM!")
_GLANCE = 200


def without_blanks(text: pa.ChunkedArray, reading: Reading, *, is_code: bool) -> pa.ChunkedArray:
    """Trimmed, and null where the text stands for a missing value."""
    words = (*_BLANKS, *reading.missing, *(() if is_code else _NOT_AVAILABLE))
    return _nulled(pc.utf8_trim_whitespace(text), words)


def typed(text: pa.ChunkedArray, name: str, reading: Reading, *, strict: bool) -> pa.ChunkedArray:
    """`strict` refuses numbers that are written with marks that the settings do not name."""
    if text.null_count == len(text):
        return pa.chunked_array([pa.nulls(len(text))])
    if reading.decimal == "," or reading.thousands:
        if strict and reading.thousands is None:
            _refuse_marks(text, name, reading)
        text = _with_plain_numbers(text, reading)
    for words in ((), _NO_NUMBER):
        values = _nulled(text, words) if words else text
        if (converted := _converted(values)) is not None:
            return converted
    if strict:
        _refuse_marks(values, name, reading)
    return text


def _nulled(text: pa.ChunkedArray, words: tuple[str, ...]) -> pa.ChunkedArray:
    blank = pc.is_in(text, pa.array(words, text.type))
    return pc.if_else(blank, None, text) if pc.any(blank).as_py() else text


def _converted(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if text.null_count == len(text):
        return None
    for kind in (pa.int64(), pa.float64(), pa.bool_()):
        try:
            text.slice(0, _GLANCE).cast(kind)  # a cast that fails still works through all its values
            converted = text.cast(kind)
        except pa.ArrowInvalid:
            continue
        # 007 and 0x1F are codes, and so are whole numbers too long for a float to tell apart.
        if kind == pa.int64():
            return None if _any(pc.filter(text, pc.starts_with(text, "0")), r"^0.") else converted
        huge = kind == pa.float64() and (pc.max(converted).as_py() or 0) > 2**63
        return None if huge and _all(text, r"^\d+$") else converted
    return None


def _with_plain_numbers(text: pa.ChunkedArray, reading: Reading) -> pa.ChunkedArray:
    decimal = reading.decimal or "."
    groups = "[ \u00a0\u202f]" if reading.thousands == " " else re.escape(reading.thousands or "")
    plain = pc.replace_substring_regex(text, groups, "") if groups else text
    is_number = pc.match_substring_regex(text, _number(decimal, groups))
    return pc.if_else(is_number, pc.replace_substring(plain, decimal, "."), text)


def _refuse_marks(text: pa.ChunkedArray, name: str, reading: Reading) -> None:
    """Left as text, 2,5 would quietly become a category."""
    decimal = reading.decimal or "."
    readings = [("`decimal` to ','", ",", "")] if reading.decimal is None else []
    readings += [(f"`thousands` to {mark!r}", decimal, mark) for mark in ",.' " if mark != decimal]
    both = [("`decimal` to ',' and `thousands` to '.'", ",", ".")]
    glance = text.drop_null().slice(0, _GLANCE)

    def fits(point: str, groups: str) -> bool:
        return all(_all(values, _number(point, re.escape(groups))) for values in (glance, text))

    fixes = [fix for fix, *marks in readings if fits(*marks)] or [fix for fix, *marks in both if fits(*marks)]
    if not fixes:
        return
    odd = text.filter(pc.invert(pc.match_substring_regex(text, _number(decimal, ""))))
    if len(odd):
        raise DataError(
            f"column {name!r} holds numbers written like {odd[0].as_py()!r}; "
            f"set {' or '.join(fixes)}, or list the column under `categorical`"
        )


def _number(decimal: str, groups: str) -> str:
    whole = rf"[1-9]\d{{0,2}}(?:{groups}\d{{3}})+|\d+" if groups else r"\d+"
    point = re.escape(decimal)
    return rf"^[-+]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?$"


def _any(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _all(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())
