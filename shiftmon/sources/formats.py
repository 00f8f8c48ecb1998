"""Decimal marks, the order of day and month, and which columns hold levels: what some files show, for all."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.errors import DataError
from shiftmon.schema.limits import MOST_TEXT_CODES
from shiftmon.schema.names import fold
from shiftmon.schema.numbers import AmbiguousNumbers, infer_type
from shiftmon.schema.options import Spelling
from shiftmon.schema.times import INSTANT, AmbiguousTimes, find_time_format, parse_times

Hints = dict[str, str]
"""A decimal mark for each folded column name. The other keys begin with a space, as no such name can."""
_TIME, _ANY_COLUMN, _LEVELS = " time", " any", " levels "
_LOST_AS_A_NUMBER = r"(?i)^none$|\.\d*[1-9]0+$"
_DAY_AND_MONTH = re.compile("%[dm].%[dm]")


@dataclass
class Formats:
    """Of one file or query. An ambiguity is kept rather than raised, because later rows may settle it."""

    shown: Hints = field(default_factory=dict)
    assumed: Hints = field(default_factory=dict)
    """What was taken where the values showed nothing, and the empty text where nothing could be."""
    ambiguity: str | None = None

    def typed(
        self, name: str, text: pa.ChunkedArray, spelling: Spelling, hints: Hints, *, used: bool
    ) -> pa.ChunkedArray:
        key = fold(name)
        if (self.shown | hints).get(_LEVELS + key) == "yes" and _loses_levels(text):
            return text
        hint = self.shown.get(key) or _hint(hints, key)
        try:
            found = infer_type(text, spelling, column=name, hint=hint)
        except AmbiguousNumbers as error:
            if used:
                self._unsettled(key, hint, error)
            return text
        if found.values.type == text.type and _has_few_values(text):
            self.shown[_LEVELS + key] = "yes"
        elif _loses_levels(text):
            self.assumed.setdefault(_LEVELS + key, "no")
        if found.decimal:
            self.shown[key] = found.decimal
        elif found.values.type != text.type and not spelling.decimal and _has_marks(text):
            self.assumed.setdefault(key, hint or ".")
        return found.values

    def instants(
        self, name: str, values: pd.Series, spelling: Spelling, hints: Hints, *, steps: bool
    ) -> pd.Series:
        hint = self.shown.get(_TIME) or hints.get(_TIME)
        try:
            form = spelling.time_format or find_time_format(values, column=name, hint=hint, steps=steps)
        except AmbiguousTimes as error:
            self._unsettled(_TIME, hint, error)
            return pd.Series(pd.NaT, values.index, INSTANT)
        instants = parse_times(values, column=name, time_format=form, timezone=spelling.timezone)
        if form == "epoch_d":
            self.shown[_TIME] = form
        elif (order := _DAY_AND_MONTH.match(form)) and not spelling.time_format:
            if instants.dt.tz_convert(spelling.timezone).dt.day.max() > 12:
                self.shown[_TIME] = order[0]
            else:
                self.assumed.setdefault(_TIME, hint or order[0])
        return instants

    def outdated_by(self, hints: Hints) -> bool:
        """Whether reading the rows again with these hints could give other values."""
        return any(_hint(hints, key) not in (None, taken) for key, taken in self.assumed.items())

    def check(self) -> None:
        if self.ambiguity:
            raise DataError(self.ambiguity)

    def _unsettled(self, key: str, hint: str | None, error: DataError) -> None:
        self.assumed.setdefault(key, hint or "")
        self.ambiguity = self.ambiguity or str(error)


def agreed(formats: Iterable[Formats]) -> Hints:
    """What all the files that show a format agree on. A column that shows no mark follows the others."""
    shown: dict[str, set[str]] = {}
    for key, value in (item for each in formats for item in each.shown.items()):
        for place in (key,) if key.startswith(" ") else (key, _ANY_COLUMN):
            shown.setdefault(place, set()).add(value)
    return {key: values.pop() for key, values in shown.items() if len(values) == 1}


def _hint(hints: Mapping[str, str], key: str) -> str | None:
    return hints.get(key) or (None if key.startswith(" ") else hints.get(_ANY_COLUMN))


def _has_few_values(text: pa.ChunkedArray) -> bool:
    return len(pc.unique(text[:1000])) <= MOST_TEXT_CODES


def _loses_levels(text: pa.ChunkedArray) -> bool:
    """Whether these may be levels, such as None or 2.50, that would match no others once they are numbers."""
    return _has_few_values(text) and bool(
        pc.any(pc.match_substring_regex(pc.unique(text), _LOST_AS_A_NUMBER)).as_py()
    )


def _has_marks(text: pa.ChunkedArray) -> bool:
    return any(pc.any(pc.match_substring(text, mark)).as_py() for mark in ".,")
