"""Text that stands for a missing value."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

BLANKS = frozenset(
    {"", "\\N", "NULL", "null", "NaN", "nan", "<NA>", "#N/A", "NaT", "__HIVE_DEFAULT_PARTITION__"}
)
"""Missing in any column."""
NOT_AVAILABLE = frozenset({"NA", "N/A", "n/a"})
"""Missing, except in a column of codes, where NA may be a region."""
PLACEHOLDERS = frozenset(
    {word.lower() for word in BLANKS | NOT_AVAILABLE}
    | {"none", "-nan", "?", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!", "#ref!"}
)
"""Missing in any letter case among numbers, times and labels. Among other text they may be levels."""
WHOLE_NUMBER = r"^(-?[0-9]+)\.0+$"
"""A whole number that was written as a float. Python, Arrow and DuckDB read this pattern alike."""


def missing_words(*, is_code: bool) -> frozenset[str]:
    """The trimmed texts that are missing in a column of levels."""
    return BLANKS if is_code else BLANKS | NOT_AVAILABLE


def without_placeholders(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed, and null where it is a placeholder."""
    text = pc.utf8_trim_whitespace(text)
    return _nulled(text, pc.is_in(pc.ascii_lower(text), pa.array(PLACEHOLDERS, text.type)))


def numeric_codes(codes: Iterable[str]) -> list[float]:
    """Those of the user's `missing` codes that are numbers."""
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(code.replace(",", ".")))
    return numbers


def without_codes(column: pa.ChunkedArray, codes: Collection[str]) -> pa.ChunkedArray:
    """Null where a value is one of the user's `missing` codes, such as -200 or 9999-12-31."""
    return _nulled(column, _is_code(column, codes)) if codes else column


def _is_code(column: pa.ChunkedArray, codes: Collection[str]) -> pa.ChunkedArray:
    kind, found = column.type, pa.chunked_array([pa.repeat(False, len(column))])
    if pa.types.is_dictionary(kind):
        each = (_is_code(pa.chunked_array([c.dictionary]), codes).take(c.indices) for c in column.chunks)
        return pa.chunked_array([chunk for part in each for chunk in part.chunks], pa.bool_())
    if kind in (pa.string(), pa.large_string()):
        text = pc.replace_substring_regex(pc.utf8_trim_whitespace(column), WHOLE_NUMBER, r"\1")
        return pc.is_in(text, pa.array([re.sub(WHOLE_NUMBER, r"\1", code) for code in codes], kind))
    if pa.types.is_boolean(kind):  # Arrow would take the code 0 for false
        return found
    if pa.types.is_timestamp(kind) and kind.tz:  # Arrow 19 takes no zone such as +09:00
        column = pa.chunked_array([pa.array(column.to_pandas().dt.tz_localize(None))])
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    for code in numeric_codes(codes) if numeric else codes:
        with suppress(pa.ArrowException):  # a code that does not fit the column's type cannot be in it
            found = pc.or_(found, pc.equal(column, pa.scalar(code).cast(column.type)))
    return found


def _nulled(column: pa.ChunkedArray, where: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(where, None, column) if pc.any(where).as_py() else column
