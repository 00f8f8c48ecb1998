"""Column names: how a typed name finds its column, and what a name says about a column."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from shiftmon.errors import ConfigError

ID_WORDS = frozenset({"id", "uuid", "guid"})
TIME_WORDS = frozenset({"time", "timestamp", "ts", "epoch", "date", "datetime", "dt", "at"})
PANDAS_INDEX = "__index_level_"
"""How Arrow begins the name of a pandas index that it keeps as a column."""

_LISTED = 8


def fold(text: object) -> str:
    """The text without its letter case, stray spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold()


def words(name: str) -> list[str]:
    """loanID, loan_id and "Loan ID" all give loan and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", fold(spaced))


def distinctive_words(names: Collection[str]) -> list[str]:
    """Each name without the first and last words that all share: p_cat and p_dog give cat and dog."""
    split = [words(name) for name in names]
    for end in (0, -1):
        while all(len(parts) > 1 for parts in split) and len({parts[end] for parts in split}) == 1:
            for parts in split:
                parts.pop(end)
    return [" ".join(parts) for parts in split]


def match_column(name: str | None, columns: Iterable[str], setting: str = "column") -> str | None:
    """The column with exactly this name, or else the only one that folds to the same, or else None."""
    columns = columns if isinstance(columns, Collection) else list(columns)
    if name is None or name in columns:
        return name
    folded = fold(name)
    matches = [column for column in columns if fold(column) == folded]
    if len(matches) > 1:
        raise ConfigError(f"`{setting}` names {name!r}, which could be {listing(matches)}: type it exactly.")
    return matches[0] if matches else None


def find_column(name: str, columns: Iterable[str], setting: str = "column") -> str:
    """`match_column` for a column that must be there."""
    columns = columns if isinstance(columns, Collection) else list(columns)
    if (found := match_column(name, columns, setting)) is not None:
        return found
    hint = suggestion(name, columns) if len(columns) else "the data has no columns"
    raise ConfigError(f"`{setting}` names {name!r}, but there is no such column. {hint[0].upper()}{hint[1:]}")


def find_columns(name: str, columns: Collection[str], setting: str) -> list[str]:
    """As `find_column`, but a record stands for all its fields."""
    if match_column(name, columns, setting) is None:
        record = f"{fold(name)}."
        if fields := [column for column in columns if fold(column).startswith(record)]:
            return fields
    return [find_column(name, columns, setting)]


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_fold = {fold(choice): choice for choice in choices}
    return next((by_fold[near] for near in get_close_matches(fold(word), by_fold, n=1)), None)


def suggestion(word: str, choices: Collection[str]) -> str:
    near = nearest(word, choices)
    return f"choose from {listing(choices, 50)}" if near is None else f"did you mean {near!r}?"


def listing(names: Iterable[object], most: int = _LISTED) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(str(name)) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")
