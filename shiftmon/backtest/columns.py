"""Which of a baseline's columns a failure is planted in, and what it needs to know of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from shiftmon.baseline import Baseline
from shiftmon.columns.label import ClassLabel, Label
from shiftmon.columns.vector import VectorColumn
from shiftmon.config import MonitorConfig
from shiftmon.explain.inputs import reliance_by_feature, relied_on
from shiftmon.schema.arrays import Array
from shiftmon.schema.names import fold


class NotTried(Exception):
    """Why a failure cannot be planted for this monitor."""


def ranked_features(baseline: Baseline) -> dict[str, float]:
    """With the model's reliance on each, the largest first."""
    if baseline.models.periods is None:
        return dict.fromkeys(baseline.features, 0.0)
    shares = reliance_by_feature(baseline.encoder, baseline.models.periods)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


@dataclass(frozen=True)
class Columns:
    """Each property raises NotTried where the monitor has no such column."""

    monitor: MonitorConfig
    baseline: Baseline
    example: pd.DataFrame
    """A real window, under the baseline's names for its columns."""
    has_labels: bool
    """The windows have labels that the monitor can use."""

    @cached_property
    def label(self) -> Label:
        if self.monitor.label is None:
            raise NotTried("no `label` is named")
        if self.baseline.encoder.label is None:
            raise NotTried("the baseline's labels are not mature yet")
        if not self.has_labels:
            raise NotTried("no calm window has enough mature labels")
        return self.baseline.encoder.label

    @cached_property
    def label_spread(self) -> float:
        """The standard deviation of a continuous label in the baseline."""
        return float(np.nanstd(self._y))

    @cached_property
    def lesser_class(self) -> int:
        """The code of the second most frequent class, which can always double."""
        assert isinstance(self.label, ClassLabel)
        return int(np.argsort(-self.label.baseline.cells[: self.label.classes], kind="stable")[1])

    @cached_property
    def scores(self) -> list[str]:
        score = self.baseline.encoder.score
        if score is None:
            raise NotTried("the baseline has no scores" if self.monitor.score else "no `score` is named")
        names = [score.listed_in] if score.listed_in else [column.name for column in score.columns]
        if not all(self._is_filled(name) for name in names):
            raise NotTried("the windows have no scores")
        return names

    @cached_property
    def region(self) -> str:
        """The feature that matters most, among those that vary within a window."""
        varying = [name for name in self._features if self.example[name].nunique() > 1]
        return _first(varying, "no feature varies within a window")

    @cached_property
    def feature(self) -> str:
        return _first(self._relied_on, "no single feature is known that the model relies on")

    @cached_property
    def number(self) -> str:
        numbers = [name for name in self._relied_on if name in self._numbers]
        return _first(numbers, "no numeric feature is known that the model relies on")

    @cached_property
    def other_number(self) -> str:
        return _first(
            [name for name in self._numbers if name != self.number], "it needs two numeric features"
        )

    @property
    def _y(self) -> Array:
        y = self.baseline.models.shift.sample.y
        assert y is not None
        return y

    @cached_property
    def _features(self) -> list[str]:
        """Those of one value a row. A segment's column is left alone, or rows would change their segment."""
        taken = {fold(name) for name in (*self.monitor.segments, *self.monitor.score)}
        taken |= {fold(c.name) for c in self.baseline.encoder.columns if isinstance(c, VectorColumn)}
        ranked = ranked_features(self.baseline)
        return [name for name in ranked if fold(name) not in taken and self._is_filled(name)]

    @cached_property
    def _relied_on(self) -> list[str]:
        return [name for name in relied_on(ranked_features(self.baseline)) if name in self._features]

    @cached_property
    def _numbers(self) -> list[str]:
        known = self.baseline.ranges
        columns = ((name, self.example[name]) for name in self._features if name in known)
        return [name for name, values in columns if is_numeric_dtype(values) and not is_bool_dtype(values)]

    def _is_filled(self, name: str) -> bool:
        return name in self.example and bool(self.example[name].notna().any())


def _first(names: list[str], otherwise: str) -> str:
    if not names:
        raise NotTried(otherwise)
    return names[0]
