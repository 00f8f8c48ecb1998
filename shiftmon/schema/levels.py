"""One spelling for a level, a class or an id, whatever type it arrives in."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd

from shiftmon.schema.missing import WHOLE_NUMBER, missing_words
from shiftmon.schema.names import fold

_WHOLE_NUMBER = re.compile(WHOLE_NUMBER)
_LEADING_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_MISSING = {is_code: missing_words(is_code=is_code) for is_code in (False, True)}


def level_key(value: object, *, is_code: bool = True) -> str | None:
    """7, 7.0, "7.0", b"7" and " 7" all give "7", and a missing value gives None.

    Ids are the same if their keys are. Levels and classes are the same if their keys `fold` to the same.
    """
    if isinstance(value, bytes | bytearray | memoryview):
        value = _decoded(bytes(value))
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip())
        whole = _WHOLE_NUMBER.match(text) if text.endswith("0") else None
        return None if text in _MISSING[is_code] else whole[1] if whole else text
    if pd.isna(value) is True:
        return None
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, float | np.floating | Decimal):
        # Seven digits are all that float32 keeps, and a level must not depend on the dtype.
        return str(int(value)) if float(value).is_integer() else f"{float(value):.7g}"
    return str(value)


def usual_spellings(rows: Mapping[str, float], same: Callable[[str], Hashable] = fold) -> dict[str, str]:
    """For each key, the most frequent spelling of its level, given each key's rows."""
    usual: dict[Hashable, str] = {}
    return {key: usual.setdefault(same(key), key) for key in sorted(rows, key=lambda key: (-rows[key], key))}


def natural(key: str) -> tuple[float, str]:
    """Sorts by the number that a key starts with, then by its text: 2 years, 10 years, A, b."""
    number = _LEADING_NUMBER.match(key)
    return (float(number[0]) if number else np.inf), key.casefold()


def _decoded(raw: bytes) -> str:
    """Text where the bytes are text. Other bytes are an id: a UUID, or hexadecimal digits."""
    text = raw.decode(errors="surrogateescape")
    if "".join(text.split()).isprintable():
        return text
    return str(UUID(bytes=raw)) if len(raw) == 16 else raw.hex()
