"""One spelling for a level, a class or an id, whatever type it arrives in."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

_LEADING = re.compile(r"-?\d+(\.\d+)?")
_WHOLE = re.compile(r"(-?\d+)\.0+")


def level_key(value: Any) -> str | None:
    """7, 7.0, "7.0" and " 7" all give "7". A missing or blank value gives None."""
    if isinstance(value, str):
        text = value.strip()
        whole = _WHOLE.fullmatch(text) if text.endswith("0") else None
        return whole[1] if whole else text or None
    if pd.isna(value) is True:
        return None
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, float | np.floating | Decimal):
        # Seven digits are all that float32 keeps, and a level must not depend on the dtype.
        return str(int(value)) if float(value).is_integer() else f"{float(value):.7g}"
    return str(value)


def natural(key: str) -> tuple[float, str]:
    """Sorts by the number that a key starts with, then by its text: 2 years, 10 years, A, b."""
    number = _LEADING.match(key)
    return (float(number[0]) if number else np.inf), key.casefold()
