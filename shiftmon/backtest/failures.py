"""The kinds of failure that are planted. Each gives new values for some columns of a window's rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from shiftmon.backtest.columns import Columns
from shiftmon.columns.label import ClassLabel
from shiftmon.columns.sampling import Side
from shiftmon.schema.arrays import Array
from shiftmon.schema.options import Spelling

SHARES = (0.05, 0.15, 0.3, 0.5, 1.0)
OF_ROWS = "{:.0%} of rows"


@dataclass(frozen=True)
class Rows:
    """A window or one of its segments, in the order of time, under the baseline's names for its columns."""

    frame: pd.DataFrame
    whole: pd.DataFrame
    shares: Array
    """Of the window's rows, that each row of `whole` stands for."""
    random: np.random.Generator

    def chosen(self, share: float) -> Array:
        """With one seed, a larger share holds the rows of a smaller."""
        return self.random.random(len(self.frame)) < share

    def others(self, among: Array) -> Array:
        """For each row, the position in `whole` of one drawn from `among`."""
        shares = self.shares * (among if among.any() else 1)
        return self.random.choice(len(self.whole), len(self.frame), p=shares / shares.sum())


Changes = dict[str, pd.Series]


@dataclass(frozen=True)
class Failure:
    description: str
    sizes: tuple[float, ...]
    """Smallest first."""
    unit: str
    """A format for a size."""
    plant: Callable[[Rows, float], Changes]


def labels_mixed(columns: Columns) -> Failure:
    name = columns.label.name

    def plant(rows: Rows, share: float) -> Changes:
        chosen = rows.chosen(share) & rows.frame[name].notna().to_numpy()
        return _copied(rows, [name], chosen, rows.others(rows.whole[name].notna().to_numpy()))

    return Failure("Labels belong to other rows", SHARES, OF_ROWS, plant)


def region_changed(columns: Columns) -> Failure:
    label, feature = columns.label, columns.region

    def plant(rows: Rows, share: float) -> Changes:
        inside = _quantiles(rows, feature) > 1 - share
        if not isinstance(label, ClassLabel):
            return {label.name: _numbers(rows.frame[label.name]) + columns.label_spread * inside}
        codes = _codes(label, rows.frame)
        return _as_classes(label, np.where(inside, (codes + 1) % label.classes, codes))

    change = "is another class" if label.classes else "rises by a standard deviation"
    description = f"The label {change} at the top of {feature!r}"
    return Failure(description, (0.02, 0.05, 0.1, 0.2, 0.4), OF_ROWS, plant)


def level_moved(columns: Columns) -> Failure:
    label = columns.label
    if not isinstance(label, ClassLabel):
        return Failure(
            "The label rises on all rows",
            (0.1, 0.25, 0.5, 1.0, 2.0),
            "{:g} × its standard deviation",
            lambda rows, size: {label.name: _numbers(rows.frame[label.name]) + size * columns.label_spread},
        )
    lesser = columns.lesser_class

    def plant(rows: Rows, rise: float) -> Changes:
        codes, whole = _codes(label, rows.frame), _codes(label, rows.whole)
        own, others = rows.shares @ (whole == lesser), rows.shares @ ((whole != lesser) & ~np.isnan(whole))
        chosen = rows.chosen(rise * own / max(others, 1e-12)) & ~np.isnan(codes)
        return _as_classes(label, np.where(chosen, lesser, codes))

    description = f"The class {label.names[lesser]!r} gets more frequent"
    return Failure(description, (0.05, 0.1, 0.25, 0.5, 1.0), "{:.0%} more of it", plant)


def feature_zeroed(columns: Columns) -> Failure:
    name = columns.number

    def plant(rows: Rows, share: float) -> Changes:
        return {name: _numbers(rows.frame[name]).mask(rows.chosen(share), 0)}

    return Failure(f"{name!r} arrives as 0", SHARES, OF_ROWS, plant)


def feature_stuck(columns: Columns) -> Failure:
    name = columns.feature
    values = columns.example[name]
    typical = values[values == _typical(values)]

    def plant(rows: Rows, share: float) -> Changes:
        return {name: _mixed(rows.frame[name], typical, rows.chosen(share), 0)}

    return Failure(f"{name!r} is stuck on a typical value", SHARES, OF_ROWS, plant)


def feature_rescaled(columns: Columns) -> Failure:
    name = columns.number
    return Failure(
        f"{name!r} arrives in another unit",
        (1.5, 3.0, 10.0, 100.0, 1000.0),
        "{:,g} times as large",
        lambda rows, factor: {name: _numbers(rows.frame[name]) * factor},
    )


def feature_nulled(columns: Columns) -> Failure:
    name = columns.feature

    def plant(rows: Rows, share: float) -> Changes:
        return {name: rows.frame[name][~rows.chosen(share)].convert_dtypes().reindex(rows.frame.index)}

    return Failure(f"{name!r} arrives empty", SHARES, OF_ROWS, plant)


def features_swapped(columns: Columns) -> Failure:
    one, other = columns.number, columns.other_number

    def plant(rows: Rows, share: float) -> Changes:
        chosen, first, second = rows.chosen(share), _numbers(rows.frame[one]), _numbers(rows.frame[other])
        return {one: first.mask(chosen, second), other: second.mask(chosen, first)}

    return Failure(f"{one!r} is swapped with {other!r}", SHARES, OF_ROWS, plant)


def scores_shuffled(columns: Columns) -> Failure:
    names = columns.scores

    def plant(rows: Rows, share: float) -> Changes:
        return _copied(rows, names, rows.chosen(share), rows.others(rows.whole[names[0]].notna().to_numpy()))

    return Failure("Scores belong to other rows", SHARES, OF_ROWS, plant)


def scores_stale(columns: Columns) -> Failure:
    names = columns.scores

    def plant(rows: Rows, every: float) -> Changes:
        refreshed = np.arange(len(rows.frame)) // int(every) * int(every)
        return {name: rows.frame[name].iloc[refreshed].reset_index(drop=True) for name in names}

    return Failure("Scores are stale", (2.0, 4.0, 10.0, 30.0, 100.0), "a new one every {:g} rows", plant)


def scores_constant(columns: Columns) -> Failure:
    names = columns.scores
    scored = columns.example[names].dropna(how="all")
    if is_numeric_dtype(first := scored[names[0]]):
        scored = scored[first == _typical(first)]

    def plant(rows: Rows, share: float) -> Changes:
        chosen = rows.chosen(share)
        return {name: _mixed(rows.frame[name], scored[name], chosen, 0) for name in names}

    return Failure("Scores are one typical value", SHARES, OF_ROWS, plant)


KINDS: tuple[Callable[[Columns], Failure], ...] = (
    labels_mixed,
    region_changed,
    level_moved,
    feature_zeroed,
    feature_stuck,
    feature_rescaled,
    feature_nulled,
    features_swapped,
    scores_shuffled,
    scores_stale,
    scores_constant,
)
"""A function's name is its kind in the JSON. It raises NotTried where the monitor lacks its columns."""


def _copied(rows: Rows, names: list[str], chosen: Array, places: Array) -> Changes:
    return {name: _mixed(rows.frame[name], rows.whole[name], chosen, places) for name in names}


def _mixed(own: pd.Series, others: pd.Series, chosen: Array, places: Array | int) -> pd.Series:
    """`own`, with the values at `places` of `others` where `chosen`. It takes any type, lists included."""
    both = pd.concat([own, others], ignore_index=True)
    return both.iloc[np.where(chosen, len(own) + places, np.arange(len(own)))].reset_index(drop=True)


def _typical(values: pd.Series) -> object:
    """The median of numbers, and the commonest of anything else."""
    present = values.dropna()
    return (
        present.sort_values().iloc[len(present) // 2] if is_numeric_dtype(values) else present.mode().iloc[0]
    )


def _quantiles(rows: Rows, name: str) -> Array:
    """The share of the window that lies below each row. Equal values are ordered at random."""
    both = pd.concat([rows.whole[name], rows.frame[name]], ignore_index=True)
    ranks = pd.factorize(both if is_numeric_dtype(both) else both.astype("string"), sort=True)[0] + 1
    shares, own = (
        np.bincount(ranks[: len(rows.whole)], rows.shares, ranks.max() + 1),
        ranks[len(rows.whole) :],
    )
    return np.cumsum(shares)[own] - shares[own] * rows.random.random(len(own))


def _numbers(values: pd.Series) -> pd.Series:
    return pd.to_numeric(values, errors="coerce").astype(float)


def _codes(label: ClassLabel, frame: pd.DataFrame) -> Array:
    return label.read(frame[label.name], Side("window", Spelling(), len(frame)))[0]


def _as_classes(label: ClassLabel, codes: Array) -> Changes:
    names = np.array([*label.bins, None], dtype=object)
    return {label.name: pd.Series(names[np.nan_to_num(codes, nan=-1).astype(int)])}
