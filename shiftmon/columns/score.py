"""The deployed model's output: probabilities, a ranking, a predicted class or a predicted number."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shiftmon.columns.categorical import CategoryColumn
from shiftmon.columns.label import ClassLabel, Label
from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.sampling import Side
from shiftmon.columns.stats import ColumnStats
from shiftmon.columns.values import Levels, content_of, numbers_of, vectors_of
from shiftmon.columns.vector import read_vectors
from shiftmon.errors import ConfigError, DataError
from shiftmon.figures import Note
from shiftmon.performance.values import ScoreForm
from shiftmon.schema.arrays import Array
from shiftmon.schema.names import distinctive_words, listing


@dataclass(frozen=True)
class Score:
    form: ScoreForm
    columns: tuple[NumberColumn | CategoryColumn, ...]
    """In the order of the classes, where there is one for each."""
    listed_in: str | None = None
    """The column of lists whose parts these are."""

    @staticmethod
    def fit(
        named: dict[str, pd.Series], listed_in: str | None, label: Label | None, y: Array | None, side: Side
    ) -> tuple["Score", list[Note]]:
        """`y` holds the baseline's classes, where there are several columns."""
        first = next(iter(named.values()))
        if len(named) == 1 and _holds_classes(first, label, side):
            return Score(
                "class", (CategoryColumn.fit(str(first.name), Levels(first), side)[0],), listed_in
            ), []
        if label is not None and len(named) not in {label.classes or 1, 1 if label.classes <= 2 else 0}:
            raise ConfigError(_wrong_number_of_columns(list(named), label))
        numbers = {
            n: numbers_of(v, side.spelling).checked(f"The baseline's score {n!r}") for n, v in named.items()
        }
        names, notes = list(named), list[Note]()
        if isinstance(label, ClassLabel) and y is not None:
            matrix = np.array([each.values for each in numbers.values()], float)
            names, notes = _in_class_order(names, matrix, label, y)
        form: ScoreForm = (
            "probability" if all(are_probabilities(n.values) for n in numbers.values()) else "ranking"
        )
        if len(named) == 1 and not isinstance(label, ClassLabel):
            form = "number"
        columns = tuple(NumberColumn.fit(name, numbers[name], "numbers", side)[0] for name in names)
        return Score(form, columns, listed_in), notes

    def read(
        self, column_of: Callable[[str], pd.Series], label: Label | None, side: Side
    ) -> tuple[Array, dict[str, ColumnStats]]:
        """Columns × rows of float64, NaN where a row has no usable score. A predicted class is its code."""
        if self.listed_in:
            matrix = read_vectors(column_of(self.listed_in), len(self.columns), side)
            column_of = _parts(self.listed_in, matrix).__getitem__
        rows, stats = [], {}
        for column in self.columns:
            values = column_of(column.name)
            if isinstance(column, NumberColumn):
                row, stats[column.name] = column.read_outcome(values, side, "score")
            else:
                row, stats[column.name] = column.read(values, side)
                if isinstance(label, ClassLabel):
                    levels = Levels(values)
                    row = levels.spread([label.code(key) for key in levels.keys])
            rows.append(row)
        return np.array(rows, dtype=float), stats


def score_columns(series: list[pd.Series]) -> tuple[dict[str, pd.Series], str | None]:
    """The baseline's scores by name, none if all are null, and the column of lists that they come from."""
    if not any(values.notna().any() for values in series):
        return {}, None
    if (
        len(series) == 1
        and content_of(series[0]) != "numbers"
        and (matrix := vectors_of(series[0])) is not None
    ):
        return _parts(str(series[0].name), matrix), str(series[0].name)
    return {str(values.name): values for values in series}, None


def are_probabilities(values: Array) -> bool:
    """Within 0 and 1, but for rounding and the odd stray value."""
    return int(np.count_nonzero((values < -1e-6) | (values > 1 + 1e-6))) <= 0.001 * values.size


def _parts(name: str, matrix: Array) -> dict[str, pd.Series]:
    return {f"{name}[{i}]": pd.Series(part, name=f"{name}[{i}]") for i, part in enumerate(matrix)}


def _holds_classes(values: pd.Series, label: Label | None, side: Side) -> bool:
    numbers = numbers_of(values, side.spelling)
    if not isinstance(label, ClassLabel):
        return label is None and bool(numbers.unread)
    if content_of(values) == "numbers" and (np.nan_to_num(numbers.values.astype(float)) % 1).any():
        return False
    rows = Levels(values).totals()
    if sum(n for key, n in rows.items() if label.code(key) < label.classes) > 0.9 * sum(
        n for key, n in rows.items() if not np.isnan(label.code(key))
    ):
        return True
    if numbers.unread:
        raise DataError(
            f"The score {values.name!r} holds {min(numbers.unread)[:40]!r}, which is neither a number nor "
            f"one of the label's classes ({listing(label.names)}). Mend it, or name another `score`."
        )
    return False


def _wrong_number_of_columns(names: list[str], label: Label) -> str:
    if not label.classes:
        return f"`score` names {len(names)} columns, but the label is continuous. Name one."
    return (
        f"The label has {label.classes} classes in the baseline, so `score` must name the predicted class "
        f"or one column for each class, all of one model. It names {listing(names)}."
    )


def _in_class_order(
    names: list[str], scores: Array, label: ClassLabel, y: Array
) -> tuple[list[str], list[Note]]:
    """Each class's column: by their names, else by the labels that they go with, else as classes sort.

    Names are believed even against the labels, since whoever reads the scores believes them too.
    """
    known = np.isfinite(scores).all(axis=0) & (y < label.classes)
    scores, codes = scores[:, known], y[known].astype(int)
    if label.classes == 2 and _are_two_models(scores, codes):
        raise ConfigError(
            f"`score` names {listing(names)}, which rise with the same class, as two models' scores do. "
            "Name one model's score, and `exclude` the other."
        )
    named = _by_name(names, label)
    assumed = np.argsort([label.code(name) for name in label.sorted_names]) if named is None else named
    fitting = _by_labels(scores, codes, assumed)

    def pairs(order: Array) -> str:
        return ", ".join(f"{names[j]!r} is for {name!r}" for name, j in zip(label.names, order, strict=True))

    order = fitting if named is None else named
    by = (
        "their names"
        if named is not None
        else "their order"
        if fitting is assumed
        else "the baseline's labels"
    )
    notes = [Note("score_columns", None, f"Of the scores, going by {by}, {pairs(order)}.")]
    if order is not fitting:
        message = f"The scores' names disagree with the baseline's labels, by which {pairs(fitting)}."
        notes.append(Note("score_columns", names[order[(order != fitting).argmax()]], message, fault=True))
    return [names[j] for j in order], notes


def _by_name(names: list[str], label: ClassLabel) -> Array | None:
    """The column of each class, if each name is its class between words that all names share."""
    spelt = dict(zip(distinctive_words(label.names), range(label.classes), strict=True))
    codes = [spelt.get(word, label.code(word)) for word in distinctive_words(names)]
    return (
        np.argsort(codes) if len(spelt) == label.classes and set(codes) == set(range(label.classes)) else None
    )


def _by_labels(scores: Array, y: Array, assumed: Array) -> Array:
    """Each class's column, so as to maximise Σ cov(score, class). `assumed` if chance explains the gain.

    For calibrated probabilities the true pairing is that maximum, by the Cauchy-Schwarz inequality. Moving m
    of k classes is a choice among k^m pairings, whose best gains √(2 m log k) standard errors by chance.
    """
    from scipy.optimize import linear_sum_assignment  # here, as it is slow to import and seldom needed

    if not len(y):
        return assumed
    centred = scores - scores.mean(axis=1, keepdims=True)
    best = linear_sum_assignment([np.bincount(y, column, len(scores)) for column in centred], maximize=True)[
        1
    ]
    best, rows = np.argsort(best), np.arange(len(y))
    gain = centred[best[y], rows] - centred[assumed[y], rows]
    bar = 2 + np.sqrt(2 * np.count_nonzero(best != assumed) * np.log(len(scores)))
    return best if gain.sum() > bar * np.sqrt(gain @ gain) else assumed


def _are_two_models(scores: Array, y: Array) -> bool:
    """One model's scores for two classes move against each other."""
    if not len(y):
        return False
    covariance = np.cov(np.vstack([scores, y]), bias=True)
    with_label = covariance[2, :2] * np.sqrt(len(y) / (covariance.diagonal()[:2] * covariance[2, 2] + 1e-300))
    same_class = with_label.min() > 3 or with_label.max() < -3
    return bool(same_class or (are_probabilities(scores) and covariance[0, 1] > 0))
