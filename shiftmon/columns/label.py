"""The label: its task, its classes and their codes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.sampling import Side
from shiftmon.columns.stats import OTHER, ColumnStats
from shiftmon.columns.values import Levels, content_of, numbers_of
from shiftmon.errors import ConfigError, DataError
from shiftmon.figures import Target
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import NO_AND_YES, TRUTH, missing_labels
from shiftmon.schema.levels import level_key, natural, usual_spellings
from shiftmon.schema.limits import MAX_CLASSES
from shiftmon.schema.names import distinctive_words, fold, listing, words
from shiftmon.schema.numbers import keys_as_numbers, with_numbers_joined
from shiftmon.schema.options import Options, Task

NEW_CLASS = "(new)"


@dataclass(frozen=True)
class ClassLabel:
    name: str
    names: tuple[str, ...]
    """In the order of their codes. Of two classes, the second is the positive one."""
    baseline: ColumnStats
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
        if {TRUTH.get(word) for word in codes} == {0, 1} and len(codes) == 2:
            by_truth = {TRUTH[word]: code for word, code in codes.items()}
            return {word: by_truth[truth] for word, truth in TRUTH.items()}
        return {new: codes[fold(name)] for name, new in keys_as_numbers(self.names).items()} | codes

    def code(self, key: str | None) -> float:
        """NaN for no label, and `classes` for a class that the baseline never had."""
        if key is None or missing_labels([key], classes=self.names):
            return np.nan
        return self._codes.get(fold(key), self._codes.get(OTHER, self.classes))

    def read(self, values: pd.Series, side: Side) -> tuple[Array, ColumnStats]:
        levels = Levels(values)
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
        return y, ColumnStats(shares[:-1], float(shares[-1]), unseen=float(shares[-2]))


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
    def baseline(self) -> ColumnStats:
        return self.column.baseline

    @property
    def target(self) -> Target:
        return Target(self.name, "continuous")

    def read(self, values: pd.Series, side: Side) -> tuple[Array, ColumnStats]:
        return self.column.read_outcome(values, side, "label")


Label = ClassLabel | NumberLabel


def fit_label(values: pd.Series, options: Options, side: Side, scores: dict[str, pd.Series]) -> Label:
    """The baseline's `scores` help to tell what the label means."""
    name = str(values.name)
    if content_of(values) in ("dates", "nested"):
        raise DataError(f"The label {name!r} holds neither classes nor numbers. Name another `label`.")
    score = (
        numbers_of(next(iter(scores.values())), options).values.astype(float) if len(scores) == 1 else None
    )
    task = options.task or ("binary" if options.binary else _task(values, side, score, len(scores)))
    if task == "continuous":
        if options.positive is not None:
            raise ConfigError("`positive` has no meaning where `task` is continuous. Remove one of them.")
        raw = numbers_of(values, options).checked(
            f"The label {name!r}", "Mend it, or set `task` to multiclass."
        )
        return NumberLabel(NumberColumn.fit(name, raw, "numbers", side)[0])
    levels = Levels(values)
    rows = _class_rows(levels, options.binary)
    names = sorted([*rows, *_scored_only(list(rows), list(scores))], key=natural)
    if len(names) > (2 if task == "binary" else MAX_CLASSES):
        limit = "a binary label has two" if task == "binary" else f"the limit is {MAX_CLASSES}"
        raise DataError(
            f"The label {name!r} has {len(names):,} classes ({listing(names)}), and {limit}. "
            "Mend the label, or set `task`."
        )
    if len(names) <= 2:
        names = _negative_then_positive(name, _two(names, options.positive), rows, options, levels, score)
    label = ClassLabel(name, tuple(names), ColumnStats(np.zeros(0), 0.0))
    return replace(label, baseline=label.read(values, side)[1])


def _task(values: pd.Series, side: Side, score: Array | None, score_columns: int) -> Task:
    """Numbers are classes if they are two, or are whole and few, or whole and about equally frequent."""
    raw, unread, *_ = numbers_of(values, side.spelling)
    if unread and len(unread) > 0.05 * values.nunique():
        return "multiclass"
    distinct, counts = np.unique(raw[np.isfinite(raw)].astype(float), return_counts=True)
    if np.isin(distinct, (0, 1)).all() or (len(distinct) <= 2 and counts.sum() > 4):
        return "binary"
    if 1 < len(distinct) <= score_columns:
        return "multiclass"
    if len(distinct) > counts.sum() / 2:
        return "continuous"
    if (distinct % 1).any() or (score is not None and (np.nan_to_num(score) % 1).any()):
        return "continuous"
    even = len(distinct) <= 50 and counts.min() >= max(counts.mean() / 4, 5)
    declared = isinstance(values.dtype, pd.CategoricalDtype)
    return "multiclass" if len(distinct) <= 10 or even or declared else "continuous"


def _class_rows(levels: Levels, binary: bool) -> dict[str, float]:
    """Rows for each class, under its most frequent spelling."""
    totals = with_numbers_joined(levels.totals())
    for key in missing_labels(totals, binary=binary):
        del totals[key]
    truths = all(fold(key) in TRUTH for key in totals)
    classes: dict[str, float] = {}
    for key, name in usual_spellings(totals, (lambda key: TRUTH[fold(key)]) if truths else fold).items():
        classes[name] = classes.get(name, 0) + totals[key]
    return classes


def _scored_only(classes: list[str], scores: list[str]) -> list[str]:
    """Classes that the baseline lacks but the model has, as p_cow beside p_cat and p_dog."""
    if len(scores) <= max(len(classes), 2):
        return []
    named, known = distinctive_words(scores), {" ".join(words(name)) for name in classes}
    return [name for name in named if name not in known] if known <= set(named) else []


def _two(names: list[str], positive: str | None) -> list[str]:
    """Two classes, even where the baseline shows fewer."""
    if len(names) == 2:
        return names
    if not names:
        return [OTHER, positive] if positive else ["0", "1"]
    word = fold(names[0])
    partners = [pair[1 - pair.index(word)] for pair in NO_AND_YES if word in pair]
    named = [positive] if positive and fold(level_key(positive)) != word else []
    return [names[0], [*partners, *named, OTHER][0]]


def _negative_then_positive(
    name: str, pair: list[str], rows: dict[str, float], options: Options, levels: Levels, score: Array | None
) -> list[str]:
    label = ClassLabel(name, tuple(pair), ColumnStats(np.zeros(0), 0.0))
    if options.positive is not None:
        positive = label.code(level_key(options.positive))
        if positive not in (0, 1):
            positive = label.code(keys_as_numbers([options.positive]).get(options.positive))
        if positive not in (0, 1):
            raise ConfigError(
                f"`positive` is {options.positive!r}, but the label {name!r} holds {listing(pair)}. Name one."
            )
    elif {TRUTH.get(fold(word)) for word in pair} == {0, 1}:
        positive = label.code("1")
    elif len(rows) == 2 and not (numbers := numbers_of(pd.Series(pair), options)).unread:
        positive = int(numbers.values[1] >= numbers.values[0])
    elif len(rows) == 2 and score is not None and _varies_as_a_probability(score):
        y = levels.spread([label.code(key) for key in levels.keys])
        both = ~np.isnan(y + score)
        positive = int((y[both] - np.nanmean(y)) @ (score[both] - np.nanmean(score)) >= 0)
    else:
        positive = int(rows.get(pair[0], 0) >= 0.4 * sum(rows.values()))
    return pair if positive else pair[::-1]


def _varies_as_a_probability(score: Array) -> bool:
    present = score[~np.isnan(score)]
    return bool(len(present) and 0 <= present.min() < present.max() <= 1)
