"""What is planted in a week's rows. The model scores a broken feature as it arrives."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.paging.streams import WEEK, Stream

Failure = Callable[[Stream, pd.DataFrame, np.random.Generator], pd.DataFrame]


def labels_mixed(
    stream: Stream, rows: pd.DataFrame, random: np.random.Generator, share: float
) -> pd.DataFrame:
    label, chosen = rows["label"].to_numpy(copy=True), np.flatnonzero(random.random(len(rows)) < share)
    label[chosen] = label[random.permutation(chosen)]
    return rows.assign(label=label)


def one_region(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """The week's top or bottom fifth by one of the five main numeric features."""
    feature = random.choice(_numeric(stream)[:5])
    inside = (rows[feature] * random.choice([-1, 1])).rank(method="first", pct=True) > 0.8
    return rows.assign(
        label=rows["label"].mask(inside, ~rows["label"] if stream.binary else 1.5 * rows["label"])
    )


def zeroed(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    main = _numeric(stream)[0]
    return stream.scored(rows.assign(**{main: rows[main].mask(random.random(len(rows)) < 0.7, 0)}))


def stuck(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    main = stream.by_importance[0]
    value = random.choice(stream.baseline[main].dropna())
    return stream.scored(rows.assign(**{main: rows[main].where(rows[main] == value, value)}))


def rescaled(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    main = _numeric(stream)[0]
    return stream.scored(rows.assign(**{main: rows[main] * random.choice([100, 0.01])}))


def nulled(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return stream.scored(rows.assign(**{_numeric(stream)[0]: np.nan}))


def swapped(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    main, *others = _numeric(stream)
    other = random.choice(others)
    return stream.scored(rows.assign(**{main: rows[other], other: rows[main]}))


def scores_shuffled(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return rows.assign(score=random.permutation(rows["score"]))


def scores_stale(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Each row gets the score of the row that came half a day before."""
    return rows.assign(score=np.roll(rows["score"], int(len(rows) * pd.Timedelta(hours=12) / WEEK)))


def scores_constant(stream: Stream, rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return rows.assign(score=stream.baseline["score"].mean())


def _numeric(stream: Stream) -> list[str]:
    return [name for name in stream.by_importance if stream.table[name].dtype != "category"]


GROSS: dict[str, Failure] = {
    "Half of the labels belong to other rows": partial(labels_mixed, share=0.5),
    "A quarter of them do": partial(labels_mixed, share=0.25),
    "A fifth of the rows get the other class, or 1.5 times the label": one_region,
    "The main feature is 0 on 70% of rows": zeroed,
}
"""The failures that the goal is set on."""
OTHERS: dict[str, Failure] = {
    "The main feature is stuck": stuck,
    "It is rescaled by 100": rescaled,
    "It is null": nulled,
    "It is swapped with another": swapped,
    "The scores are shuffled": scores_shuffled,
    "They are half a day stale": scores_stale,
    "They are constant": scores_constant,
}
