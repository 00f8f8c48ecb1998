"""The baseline's candidate columns become features, or are left out with a reason.

A kind of column has a `name`, a `width` (the rows of x that it fills), `levels`, `constant`, `bins`,
`baseline`, `read` and `describe`. A new kind joins `Column`, and a function in `_FITTERS` chooses it.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftmon.columns.categorical import CategoryColumn
from shiftmon.columns.leaks import leaks
from shiftmon.columns.numeric import NumberColumn, Source, days
from shiftmon.columns.sampling import Side
from shiftmon.columns.screening import FEWEST_VALUES, clocks, examples, mostly, screen_levels, screen_numbers
from shiftmon.columns.table import Table
from shiftmon.columns.values import (
    ColumnNumbers,
    Content,
    Levels,
    content_of,
    numbers_of,
    text_of,
    vectors_of,
)
from shiftmon.columns.vector import VectorColumn
from shiftmon.errors import DataError
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import MOST_TEXT_CODES
from shiftmon.schema.names import listing
from shiftmon.schema.numbers import are_codes, mostly_numbers
from shiftmon.schema.options import Options
from shiftmon.schema.records import check_width

Column = NumberColumn | CategoryColumn | VectorColumn
Fitted = tuple[Column, Array] | str
"""A column with its values, or the reason to leave it out."""

_DIGITS = re.compile(r"-?\d+")
_LIST_OF_NUMBERS = re.compile(r"\[\s*(-?\d|nan|null|None)[-+\w.,\s]*\]?")
"""As CSV, NumPy and pgvector write one."""


class CandidateColumn(NamedTuple):
    name: str
    values: pd.Series
    side: Side
    wanted: bool
    """Listed in `features`, which overrules the reasons to leave it out."""


def fit_features(
    table: Table, options: Options, side: Side, time: Array | None, y: Array | None, classes: int
) -> tuple[list[Column], Array, dict[str, str]]:
    """The features, their values as float32 parts × rows, and why each other candidate is left out."""
    names = options.candidates(table.names)
    x, filled = np.empty((len(names), table.rows), np.float32), 0
    columns: list[Column] = []
    left_out = {}
    for name in names:
        values = table[name]
        if name in options.categorical:
            fitted: Fitted = _fit_levels(CandidateColumn(name, values, side, True), Levels(values))
        else:
            fitted = _FITTERS[content_of(values)](
                CandidateColumn(name, values, side, name in options.features)
            )
        if isinstance(fitted, str):
            left_out[name] = fitted
            continue
        if (width := fitted[0].width) > 1:
            check_width(len(x) + width - 1, "With each number of a list as a column, the baseline")
            x = np.resize(x, (len(x) + width - 1, table.rows))
        x[filled : filled + width] = fitted[1]
        columns.append(fitted[0])
        filled += width
    x, levels, owners = x[:filled], levels_of(columns), owners_of(columns)
    if not options.features and time is not None:
        left_out |= {columns[j].name: "clock" for j in owners[clocks(x, time) & (levels == 0)]}
    if not options.features and y is not None:
        left_out |= {columns[j].name: "label_leak" for j in owners[leaks(x, levels, y, classes)]}
    kept = [i for i, j in enumerate(owners) if columns[j].name not in left_out]
    if not kept:
        dropped = f" ({listing(left_out)} cannot serve)" if left_out else ""
        raise DataError(f"The baseline has no feature{dropped}. Add columns, or list them in `features`.")
    # In place, since a copy of a wide table would double its memory.
    for new, old in enumerate(kept):
        x[new] = x[old]
    return [column for column in columns if column.name not in left_out], x[: len(kept)], left_out


def levels_of(columns: Sequence[Column]) -> Array:
    return np.array([column.levels for column in columns], dtype=int)[owners_of(columns)] * ~hashes_of(
        columns
    )


def hashes_of(columns: Sequence[Column]) -> Array:
    """Which rows of x are a category's second."""
    return np.array([part > 0 and c.levels > 0 for c in columns for part in range(c.width)], dtype=bool)


def owners_of(columns: Sequence[Column]) -> Array:
    return np.repeat(np.arange(len(columns)), [column.width for column in columns])


def _fit_typed_numbers(candidate: CandidateColumn) -> Fitted:
    if isinstance(candidate.values.dtype, pd.CategoricalDtype):
        return _fit_text(candidate)
    return _fit_numbers(candidate, numbers_of(candidate.values, candidate.side.spelling), "numbers")


def _fit_dates(candidate: CandidateColumn) -> Fitted:
    return _fit_numbers(candidate, days(candidate.values), "dates") if candidate.wanted else "date"


def _fit_lists(candidate: CandidateColumn) -> Fitted:
    if (matrix := vectors_of(candidate.values)) is not None:
        return VectorColumn.fit(candidate.name, matrix, candidate.side)
    if candidate.wanted:
        raise DataError(
            f"Column {candidate.name!r} holds lists or records that are not numbers of one length. "
            "Give it plain values, or take it out of `features`."
        )
    return "nested"


def _fit_text(candidate: CandidateColumn) -> Fitted:
    levels = Levels(candidate.values, is_code=False)
    reason = screen_levels(levels)
    if reason == "date":
        return _fit_dates(candidate)
    if len(levels.distinct) >= FEWEST_VALUES and mostly(_LIST_OF_NUMBERS, examples(levels)):
        return _fit_lists(candidate)
    if (numbers := _numbers_in_text(candidate, levels)) is not None:
        return _fit_numbers(candidate, numbers, "text")
    return reason if reason and not candidate.wanted else _fit_levels(candidate, levels)


_FITTERS: dict[Content, Callable[[CandidateColumn], Fitted]] = {
    "numbers": _fit_typed_numbers,
    "dates": _fit_dates,
    "nested": _fit_lists,
    "text": _fit_text,
}


def _fit_levels(candidate: CandidateColumn, levels: Levels) -> Fitted:
    if any(levels.keys):
        return CategoryColumn.fit(candidate.name, levels, candidate.side)
    return _fit_numbers(candidate, ColumnNumbers(np.full(len(levels.codes), np.nan)), "nothing")


def _fit_numbers(candidate: CandidateColumn, numbers: ColumnNumbers, source: Source) -> Fitted:
    column, ordered = NumberColumn.fit(candidate.name, numbers, source, candidate.side)
    reason = None if candidate.wanted else screen_numbers(candidate.name, numbers.values, ordered)
    return reason or (column, column.clipped(ordered))


def _numbers_in_text(candidate: CandidateColumn, levels: Levels) -> ColumnNumbers | None:
    """Text that spells amounts or booleans. A few plain whole numbers, or a pandas category, are codes."""
    some = examples(levels)
    if {text.casefold() for text in some} != {"true", "false"}:
        distinct = text_of(pd.Series(levels.distinct))
        declared = isinstance(candidate.values.dtype, pd.CategoricalDtype)
        few_whole = len(some) == len(distinct) <= MOST_TEXT_CODES and all(map(_DIGITS.fullmatch, some))
        if declared or few_whole or not mostly_numbers(distinct) or are_codes(distinct):
            return None
    numbers = numbers_of(candidate.values, candidate.side.spelling)
    if len(levels.distinct) >= FEWEST_VALUES and len(numbers.unread) <= 0.1 * len(levels.distinct):
        fix = "Add that text to `missing`, or list the column in `categorical`."
        return numbers.checked(f"Column {candidate.name!r} looks as if it", fix)
    return None if numbers.unread else numbers
