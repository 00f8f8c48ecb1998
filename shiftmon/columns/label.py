"""The label: its task, its classes and their codes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.tally import OTHER, Side, Tally
from shiftmon.columns.values import NO_VALUE, Levels, holds, numbers, numbers_in
from shiftmon.errors import ConfigError, DataError
from shiftmon.result import Target
from shiftmon.schema.levels import level_key, natural
from shiftmon.schema.names import fold, listing
from shiftmon.schema.options import Options, Task
from shiftmon.shift.sample import Array

MAX_CLASSES = 200
NEW_CLASS = "(new)"

_PAIRS = [("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("negative", "positive")]
_TRUTH = {word: truth for pair in _PAIRS for truth, word in enumerate(pair)}


@dataclass(frozen=True)
class ClassLabel:
    name: str
    names: tuple[str, ...]
    """In the order of their codes. Of two classes, the second is the positive one."""
    baseline: Tally
    kind: Literal["categorical"] = "categorical"

    @property
    def classes(self) -> int:
        return len(self.names)

    @property
    def bins(self) -> tuple[str, ...]:
        return (*self.names, NEW_CLASS)

    @property
    def target(self) -> Target:
        if self.classes == 2:
            return Target(self.name, "binary", self.names[1], self.names)
        return Target(self.name, "multiclass", None, self.names)

    @property
    def sorted_names(self) -> list[str]:
        return sorted(self.names, key=natural)

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {fold(name): code for code, name in enumerate(self.names)}
        if {_TRUTH.get(word) for word in codes} == {0, 1} and len(codes) == 2:
            by_truth = {_TRUTH[word]: code for word, code in codes.items()}
            return {word: by_truth[truth] for word, truth in _TRUTH.items()}
        return codes

    def code(self, key: str | None) -> float:
        """NaN for no label, and `classes` for a class that the baseline never had."""
        word = fold(key or "nan")
        unknown = self._codes.get(OTHER, self.classes)
        return np.nan if word in NO_VALUE else self._codes.get(word, unknown)

    def read(self, values: pd.Series, side: Side) -> tuple[Array, Tally]:
        levels = Levels(values.rename(self.name))
        codes = [self.code(key) for key in levels.keys]
        new = sorted(
            {fold(key) for key, code in zip(levels.keys, codes, strict=True) if code == self.classes}
        )
        if len(new) > 1 and not any(code < self.classes for code in codes):
            raise DataError(
                f"The {side.name}'s label {self.name!r} holds {listing(new)}, but the baseline's holds "
                f"{listing(self.names)}. Spell the classes alike on both sides."
            )
        y = levels.spread(codes)
        slots = np.nan_to_num(y, nan=self.classes + 1).astype(int)
        sums = np.bincount(slots, side.weights, self.classes + 2)
        shares = sums / (sums.sum() or 1)
        return y, Tally(shares[:-1], float(shares[-1]), unseen=float(shares[-2]))


@dataclass(frozen=True)
class NumberLabel:
    column: NumberColumn
    kind: Literal["numeric"] = "numeric"

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def classes(self) -> int:
        return 0

    @property
    def bins(self) -> tuple[str, ...]:
        return self.column.bins

    @property
    def baseline(self) -> Tally:
        return self.column.baseline

    @property
    def target(self) -> Target:
        return Target(self.name, "continuous")

    def read(self, values: pd.Series, side: Side) -> tuple[Array, Tally]:
        raw = numbers_in(values, f"The {side.name}'s label {self.name!r}", "Mend the data at its source.")[0]
        return self.column.usable(raw), self.column.encode(raw, side)[1]


Label = ClassLabel | NumberLabel


def fit_label(name: str, values: pd.Series, options: Options, side: Side, score: Array | None) -> Label:
    """`score` is the baseline's, if it is one column of numbers. It helps to tell what the label means."""
    if holds(values) in ("dates", "nested"):
        raise DataError(f"The label {name!r} holds neither classes nor numbers. Name another `label`.")
    implied = "binary" if options.positive else "multiclass" if len(options.score) > 1 else None
    task = options.task or implied or _task(values, score)
    if task == "continuous":
        if options.positive is not None:
            raise ConfigError("`positive` has no meaning where `task` is continuous. Remove one of them.")
        raw = numbers_in(values, f"The label {name!r}", "Mend it, or set `task` to multiclass.")[0]
        return NumberLabel(NumberColumn.fit(name, raw, "numbers", side)[0])
    levels = Levels(values.rename(name))
    rows = _class_rows(levels)
    names = sorted([*rows, *_scored_only(list(rows), options.score)], key=natural)
    if len(names) > (2 if task == "binary" else MAX_CLASSES):
        limit = "a binary label has two" if task == "binary" else f"the limit is {MAX_CLASSES}"
        raise DataError(
            f"The label {name!r} has {len(names):,} classes ({listing(names)}), and {limit}. "
            "Mend the label, or set `task`."
        )
    if len(names) <= 2:
        names = _negative_then_positive(name, _two(names, options.positive), rows, options, levels, score)
    label = ClassLabel(name, tuple(names), Tally(np.zeros(0), 0.0))
    return replace(label, baseline=label.read(values, side)[1])


def _task(values: pd.Series, score: Array | None) -> Task:
    """Numbers are classes if they are two, or are whole and few, or whole and about equally frequent."""
    if holds(values) == "numbers":
        raw = numbers(values)
    else:
        levels = Levels(values)
        parsed, unread = levels.as_numbers()
        if len(unread) > 0.05 * len(parsed):
            return "multiclass"
        raw = levels.spread(parsed)
    distinct, counts = np.unique(raw[np.isfinite(raw)].astype(float), return_counts=True)
    if np.isin(distinct, (0, 1)).all() or (len(distinct) <= 2 and counts.sum() > 4):
        return "binary"
    if len(distinct) > counts.sum() / 2:
        return "continuous"
    if (distinct % 1).any() or (score is not None and (np.nan_to_num(score) % 1).any()):
        return "continuous"
    even = len(distinct) <= 50 and counts.min() >= max(counts.mean() / 4, 5)
    declared = isinstance(values.dtype, pd.CategoricalDtype)
    return "multiclass" if len(distinct) <= 10 or even or declared else "continuous"


def _class_rows(levels: Levels) -> dict[str, float]:
    """Rows for each class, under its most frequent spelling."""
    totals = {key: rows for key, rows in levels.totals().items() if fold(key) not in NO_VALUE}
    truths = {_TRUTH.get(fold(key)) for key in totals}
    spelling: dict[object, str] = {}
    classes: dict[str, float] = {}
    for key in sorted(totals, key=lambda key: (-totals[key], key)):
        name = spelling.setdefault(fold(key) if None in truths else _TRUTH[fold(key)], key)
        classes[name] = classes.get(name, 0) + totals[key]
    return classes


def _scored_only(classes: list[str], scores: tuple[str, ...]) -> list[str]:
    """Classes that the baseline lacks but the model has, as p_cow beside p_cat and p_dog."""
    endings = [name.rpartition("_")[2] for name in scores]
    known = set(map(fold, classes))
    named = len(scores) > 2 and known <= set(map(fold, endings))
    return [ending for ending in endings if named and fold(ending) not in known]


def _two(names: list[str], positive: str | None) -> list[str]:
    """Two classes, even where the baseline shows fewer."""
    if len(names) == 2:
        return names
    if not names:
        return [OTHER, positive] if positive else ["0", "1"]
    word = fold(names[0])
    partners = [pair[1 - pair.index(word)] for pair in _PAIRS if word in pair]
    named = [positive] if positive and fold(level_key(positive)) != word else []
    return [names[0], [*partners, *named, OTHER][0]]


def _negative_then_positive(
    name: str, pair: list[str], rows: dict[str, float], options: Options, levels: Levels, score: Array | None
) -> list[str]:
    label = ClassLabel(name, tuple(pair), Tally(np.zeros(0), 0.0))
    if options.positive is not None:
        positive = label.code(level_key(options.positive))
        if positive not in (0, 1):
            raise ConfigError(
                f"`positive` is {options.positive!r}, but the label {name!r} holds {listing(pair)}. Name one."
            )
    elif {_TRUTH.get(fold(word)) for word in pair} == {0, 1}:
        positive = label.code("1")
    elif not levels.as_numbers()[1] and len(rows) == 2:
        positive = 1
    elif len(rows) == 2 and score is not None and 0 <= np.nanmin(score) < np.nanmax(score) <= 1:
        y = levels.spread([label.code(key) for key in levels.keys])
        both = ~np.isnan(y + score)
        positive = int((y[both] - np.nanmean(y)) @ (score[both] - np.nanmean(score)) >= 0)
    else:
        positive = int(rows.get(pair[0], 0) >= 0.4 * sum(rows.values()))
    return pair if positive else pair[::-1]
