"""The baseline's candidate columns become features, or are left out with a reason."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from shiftmon.columns.categorical import CategoryColumn
from shiftmon.columns.leaks import leaks
from shiftmon.columns.numeric import NumberColumn, Source, days
from shiftmon.columns.screening import FEWEST_VALUES, clocks, examples, mostly, screen_levels, screen_numbers
from shiftmon.columns.table import Table
from shiftmon.columns.tally import Side
from shiftmon.columns.values import Levels, holds, numbers
from shiftmon.errors import DataError
from shiftmon.schema.names import listing
from shiftmon.schema.options import Options
from shiftmon.shift.sample import Array

Column = NumberColumn | CategoryColumn

MOST_TEXT_CODES = 64
_PLAIN_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE)
_WRITTEN_NUMBER = re.compile(r"[-+]?[$€£]?(0|[1-9]\d{0,2}([,.' ]?\d{3})*)([.,]\d+)? ?[%€]?")


def fit_features(
    table: Table, options: Options, side: Side, time: Array | None, y: Array | None, classes: int
) -> tuple[list[Column], Array, dict[str, str]]:
    """The features, their values as float32 features × rows, and why each other candidate is left out."""
    names = options.candidates(table.names)
    x = np.empty((len(names), table.rows), np.float32)
    columns: list[Column] = []
    left_out = {}
    for name in names:
        fitted = _fit_feature(name, table[name], options, side)
        if isinstance(fitted, str):
            left_out[name] = fitted
        else:
            x[len(columns)] = fitted[1]
            columns.append(fitted[0])
    x, levels = x[: len(columns)], levels_of(columns)
    if not options.features:
        if time is not None:
            left_out |= {columns[j].name: "clock" for j in np.flatnonzero(clocks(x, time) & (levels == 0))}
        if y is not None:
            left_out |= {columns[j].name: "label_leak" for j in np.flatnonzero(leaks(x, levels, y, classes))}
    kept = [j for j, column in enumerate(columns) if column.name not in left_out]
    if not kept:
        dropped = f" ({listing(left_out)} cannot serve)" if left_out else ""
        raise DataError(f"The baseline has no feature{dropped}. Add columns, or list them in `features`.")
    # In place, since a copy of a wide table would double its memory.
    for new, old in enumerate(kept):
        x[new] = x[old]
    return [columns[j] for j in kept], x[: len(kept)], left_out


def levels_of(columns: Iterable[Column]) -> Array:
    return np.array([column.levels for column in columns], dtype=int)


def _fit_feature(name: str, values: pd.Series, options: Options, side: Side) -> tuple[Column, Array] | str:
    """The column and its values, or why it is left out. `features` and `categorical` overrule that."""
    wanted = name in options.features or name in options.categorical
    held = holds(values)
    if held == "nested" and not wanted:
        return "nested"
    declared = name in options.categorical or isinstance(values.dtype, pd.CategoricalDtype)
    if held == "numbers" and not declared:
        return _fit_numbers(name, numbers(values), "numbers", wanted, side)
    if held == "dates" and name not in options.categorical:
        return _fit_numbers(name, days(values, name), "dates", wanted, side) if wanted else "date"
    levels = Levels(values.rename(name))
    if name not in options.categorical and (raw := _numbers_as_text(levels, declared)) is not None:
        return _fit_numbers(name, raw, "text", wanted, side)
    reason = None if name in options.categorical else screen_levels(levels)
    if reason == "date" and wanted:
        return _fit_numbers(name, days(values, name), "dates", wanted, side)
    if reason and not wanted:
        return reason
    if not any(levels.keys):
        return _fit_numbers(name, np.full(len(values), np.nan), "nothing", wanted, side)
    return CategoryColumn.fit(name, levels, side)


def _fit_numbers(
    name: str, raw: Array, source: Source, wanted: bool, side: Side
) -> tuple[Column, Array] | str:
    column, ordered = NumberColumn.fit(name, raw, source, side)
    reason = None if wanted else screen_numbers(name, raw, ordered)
    return reason or (column, column.clipped(ordered))


def _numbers_as_text(levels: Levels, declared: bool) -> Array | None:
    """Text that spells amounts or booleans. A few whole numbers, or ones with leading zeros, are codes."""
    some = examples(levels)
    if {text.casefold() for text in some} == {"true", "false"}:
        return levels.spread(levels.as_numbers()[0])
    if declared or not (mostly(_PLAIN_NUMBER, some) or mostly(_WRITTEN_NUMBER, some)):
        return None
    parsed, unread = levels.as_numbers()
    if unread and len(parsed) >= FEWEST_VALUES:
        raise DataError(
            f"Column {levels.name!r} looks like numbers, but holds text such as {min(unread)[:40]!r}. "
            "Read it with the right decimal mark or missing-value code, or list it in `categorical`."
        )
    if unread or (len(parsed) <= MOST_TEXT_CODES and not (np.nan_to_num(parsed) % 1).any()):
        return None
    return levels.spread(parsed)
