"""The deployed model's output: probabilities, a ranking, a predicted class or a predicted number."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from shiftmon.columns.categorical import CategoryColumn
from shiftmon.columns.label import ClassLabel, Label
from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.tally import Side, Tally
from shiftmon.columns.values import Levels, holds, numbers, numbers_in
from shiftmon.errors import ConfigError, DataError
from shiftmon.schema.levels import level_key
from shiftmon.schema.names import fold, listing
from shiftmon.shift.sample import Array

Form = Literal["probability", "ranking", "class", "number"]


@dataclass(frozen=True)
class Score:
    form: Form
    columns: tuple[NumberColumn | CategoryColumn, ...]
    """In the order of the classes, where there is one for each."""

    @staticmethod
    def fit(named: dict[str, pd.Series], label: Label | None, side: Side) -> "Score":
        if len(named) > 1:
            raws = {name: _numbers(name, named[name], side) for name in _in_class_order(list(named), label)}
            form: Form = "probability" if all(map(are_probabilities, raws.values())) else "ranking"
            return Score(form, tuple(NumberColumn.fit(n, raw, "numbers", side)[0] for n, raw in raws.items()))
        [(name, values)] = named.items()
        if _holds_classes(values, label):
            return Score("class", (CategoryColumn.fit(name, Levels(values), side)[0],))
        if label is not None and label.classes > 2:
            raise ConfigError(
                f"The label has {label.classes} classes, so `score` must name the predicted class or one "
                f"column for each class, and {name!r} is neither."
            )
        raw = _numbers(name, values, side)
        form = "probability" if are_probabilities(raw) else "ranking"
        form = form if label is not None and label.classes else "number"
        return Score(form, (NumberColumn.fit(name, raw, "numbers", side)[0],))

    def read(self, series: list[pd.Series], label: Label | None, side: Side) -> tuple[Array, list[Tally]]:
        """Columns × rows of float64, NaN where a row has no usable score. A predicted class is its code."""
        rows, tallies = [], []
        for column, values in zip(self.columns, series, strict=True):
            if isinstance(column, NumberColumn):
                raw = _numbers(column.name, values, side)
                rows.append(column.usable(raw))
                tallies.append(column.encode(raw, side)[1])
            else:
                row, tally = column.read(values, side)
                if isinstance(label, ClassLabel):
                    levels = Levels(values)
                    row = levels.spread([label.code(key) for key in levels.keys])
                rows.append(row)
                tallies.append(tally)
        return np.array(rows, dtype=float), tallies


def are_probabilities(values: Array) -> bool:
    """Within 0 and 1, but for rounding and the odd stray value."""
    return int(np.count_nonzero((values < -1e-6) | (values > 1 + 1e-6))) <= 0.001 * values.size


def _numbers(name: str, values: pd.Series, side: Side) -> Array:
    return numbers_in(values, f"The {side.name}'s score {name!r}", "Mend the data at its source.")[0]


def _holds_classes(values: pd.Series, label: Label | None) -> bool:
    if label is not None and not label.classes:
        return False
    numeric = holds(values) == "numbers"
    if numeric and (label is None or (np.nan_to_num(numbers(values).astype(float)) % 1).any()):
        return False
    levels = Levels(values)
    if not isinstance(label, ClassLabel):
        return bool(levels.as_numbers()[1])
    rows = levels.totals()
    if sum(n for key, n in rows.items() if label.code(key) != label.classes) > 0.9 * sum(rows.values()):
        return True
    if not numeric and (unread := levels.as_numbers()[1]):
        raise DataError(
            f"The score {values.name!r} holds {min(unread)[:40]!r}, which is neither a number nor one of the "
            f"label's classes ({listing(label.names)}). Mend it, or name another `score`."
        )
    return False


def _in_class_order(names: list[str], label: Label | None) -> list[str]:
    """By the class that each name ends with, as in p_cat and p_dog. Failing that, as classes sort."""
    if label is None:
        return names
    if not isinstance(label, ClassLabel) or len(names) != label.classes:
        kind = f"has {label.classes} classes in the baseline" if label.classes else "is continuous"
        raise ConfigError(
            f"`score` names {len(names)} columns, but the label {kind}. Name one, or one a class."
        )
    words = sorted(label.names, key=len, reverse=True)
    ends = {
        next((w for w in words if fold(level_key(n)).rstrip(")]").endswith(fold(w))), None): n for n in names
    }
    if set(ends) != set(label.names):
        ends = dict(zip(label.sorted_names, names, strict=True))
    return [ends[name] for name in label.names]
