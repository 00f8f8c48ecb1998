"""Finding a column by the name that a user typed."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from shiftmon.errors import ConfigError

_LISTED = 8


def fold(name: Any) -> str:
    """The name without its letter case and stray spaces."""
    return " ".join(str(name).split()).casefold()


def find_column(name: Any, columns: Iterable[Any], setting: str = "column") -> Any:
    """The column with exactly this name, or else the only one that differs just in case and spaces."""
    columns = list(columns)
    matches = [c for c in columns if str(c) == str(name)] or [c for c in columns if fold(c) == fold(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ConfigError(f"`{setting}` names {name!r}, which could be {listing(matches)}: type it exactly.")
    by_fold = {fold(c): c for c in columns}
    if near := get_close_matches(fold(name), by_fold, n=3):
        hint = f"Did you mean {listing([by_fold[n] for n in near])}?"
    else:
        hint = f"Choose from {listing(columns)}." if columns else "The data has no columns."
    raise ConfigError(f"`{setting}` names {name!r}, but there is no such column. {hint}")


def listing(names: Iterable[Any]) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - _LISTED:,} more" if len(quoted) > _LISTED else ""
    return ", ".join(quoted[:_LISTED]) + more
