"""Columns that give the label away. A merely strong predictor makes mistakes, or is spared close calls."""

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE

MOST_PARTS = 4
MOST_MISTAKES = 0.01
"""For each row outside the most frequent class."""
_GLANCE = 150


def leaks(x: Array, levels: Array, y: Array, classes: int) -> Array:
    """Which rows of x (features × rows) are the label in another form. `classes` is 0 if it is continuous."""
    labelled = np.flatnonzero(~np.isnan(y))
    found = np.zeros(len(x), bool)
    if len(labelled) < FEWEST_TO_SUMMARISE:
        return found
    glance = _glance(y, labelled, classes)
    for j in np.flatnonzero(_follows_label(x[:, glance], y[glance], classes) | (levels > 0)):
        if classes:
            found[j] = _decides_class(x[j, labelled], levels[j] > 0, y[labelled].astype(int))
        elif not levels[j]:
            found[j] = _is_monotone(x[j, labelled], y[labelled])
    if not classes:
        found[_parts_of(y, x, np.flatnonzero(~found & (levels == 0)), glance)] = True
    return found


def _glance(y: Array, labelled: Array, classes: int) -> Array:
    """A few shuffled rows, half of them outside the most frequent class."""
    parts = [labelled]
    if classes:
        common = y[labelled] == np.bincount(y[labelled].astype(int)).argmax()
        parts = [labelled[common], labelled[~common]]
    rows = np.concatenate([part[:: len(part) // _GLANCE + 1] for part in parts])
    return np.random.default_rng(0).permutation(rows)


def _follows_label(x: Array, y: Array, classes: int) -> Array:
    """A quick and lenient screen: sorting by a leak nearly sorts the label."""
    steps = np.diff(y[np.argsort(x, axis=1)], axis=1)
    if classes:
        return np.count_nonzero(steps, axis=1) <= 2 * classes + 0.1 * len(y)
    usual = np.abs(np.diff(y)).sum()
    return np.abs(steps).sum(axis=1) <= 0.5 * usual


def _decides_class(x: Array, categorical: bool, y: Array) -> bool:
    """Whether the class can be read off the level, off far-apart clusters of a number, or off thresholds."""
    if categorical:
        return _predicts(np.nan_to_num(x + 1).astype(int), y)
    return _predicts(_clusters(x), y) or _by_thresholds(x, y)


def _predicts(cells: Array, y: Array) -> bool:
    """Whether the most frequent class of each cell is nearly always right."""
    uncommon, width = len(y) - np.bincount(y).max(), y.max() + 1
    table = np.bincount(cells * width + y, minlength=(cells.max() + 1) * width).reshape(-1, width)
    mistakes = len(y) - table.max(axis=1).sum()
    return bool(uncommon >= FEWEST_TO_SUMMARISE and mistakes <= MOST_MISTAKES * uncommon)


def _by_thresholds(x: Array, y: Array) -> bool:
    """Whether a few thresholds give the class, even for rows that crowd against them.

    The classes of an easy task can be as far apart, but they thin out towards each other.
    """
    from sklearn.tree import DecisionTreeClassifier  # here, as it is slow to import and seldom needed

    present = ~np.isnan(x)
    values, rank = np.unique(x[present], return_inverse=True)
    if len(values) < FEWEST_TO_SUMMARISE / 2:
        return False
    # A class may lie on both sides of another. A threshold must earn more than the mistakes allowed.
    least = MOST_MISTAKES * (1 - np.bincount(y).max() / len(y))
    tree = DecisionTreeClassifier(max_leaf_nodes=2 * int(y.max()) + 3, min_impurity_decrease=least)
    nodes = tree.fit(rank[:, None], y[present]).tree_
    cuts = np.sort(nodes.threshold[nodes.feature == 0])
    cells = np.zeros(len(x), int)
    cells[present] = 1 + cuts.searchsorted(rank)
    # Rounding leaves one value at a threshold with rows of both sides.
    beside = values[np.concatenate([np.floor(cuts), np.ceil(cuts)]).astype(int)]
    mixed = [value for value in beside if np.ptp(y[x == value])]
    if len(mixed) > len(cuts):
        mixed = sorted(mixed, key=lambda value: -y[x == value].std())[: len(cuts)]
    judged = ~np.isin(x, mixed)
    if judged.mean() < 0.8 or not _predicts(cells[judged], y[judged]):
        return False
    # A skewed amount looks dense at its low end. A threshold's edge stays one in the logarithm too.
    scales = [x, np.log(x)] if values[0] > 0 else [x]
    return all(
        any(_crowds(each[cells == i + 2]) or _crowds(-each[cells == i + 1]) for i in range(len(cuts)))
        for each in scales
    )


def _crowds(x: Array) -> bool:
    """Whether values are about as dense at their low end as in their middle.

    The ratio below is 1 for a uniform law, less for an exponential one, and 2.8 for a normal one.
    """
    first, fifth, low, high = np.quantile(x, [0.01, 0.21, 0.4, 0.6])
    return bool(len(x) >= FEWEST_TO_SUMMARISE and fifth - first <= 1.6 * (high - low))


def _clusters(x: Array) -> Array:
    """Cells for missing values, for a value that most rows share, and between wide empty stretches."""
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    if not len(values):
        return np.zeros(len(x), int)
    few = len(values) <= len(x) / 10 and len(values) <= 30 and counts.min() >= 5
    cuts = values[1:] if few else values[1:][np.diff(values) > 0.1 * (values[-1] - values[0])]
    usual = values[counts.argmax()] if counts.max() >= 0.2 * len(x) else np.nan
    return np.where(np.isnan(x), 0, np.where(x == usual, 1, 2 + cuts.searchsorted(x, "right")))


def _is_monotone(x: Array, y: Array) -> bool:
    """Whether a number is the label in other units or rounded: it never puts two rows in the wrong order."""
    present = ~np.isnan(x)
    if present.mean() < 0.9 or len(np.unique(x)) < FEWEST_TO_SUMMARISE:
        return False
    for sign in (1, -1):
        steps = np.diff(x[present][np.lexsort((sign * x[present], y[present]))]) * sign
        if np.count_nonzero(steps < 0) <= 0.005 * np.count_nonzero(steps):
            return True
    return False


def _parts_of(y: Array, x: Array, numeric: Array, glance: Array) -> Array:
    """A few features that add up to the label exactly, as casual and registered riders do to all riders."""
    some = x[np.ix_(numeric, glance)].astype(float)
    complete = ~np.isnan(some).any(axis=1)
    if not 2 <= complete.sum() < len(glance):
        return numeric[:0]
    signs = np.linalg.lstsq(some[complete].T, y[glance], rcond=None)[0].round()
    parts, signs = numeric[complete][signs != 0], signs[signs != 0]
    if not 2 <= len(parts) <= MOST_PARTS or np.abs(signs).max() > 1:
        return numeric[:0]
    error = np.abs(signs @ x[parts] - y)
    return parts if np.nanquantile(error, 0.99) <= 1e-5 * np.nanstd(y) else numeric[:0]
