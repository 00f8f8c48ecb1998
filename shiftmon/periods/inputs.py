"""Statistics of a period's columns, which need no label: how they lie, and the marks of a broken feed."""

from dataclasses import dataclass

import numpy as np

from shiftmon.periods.spread import Statistic, Statistics, share_statistic
from shiftmon.schema.arrays import Array
from shiftmon.shift.sample import thin

_DECILES = np.arange(1, 10) / 10
_CANDIDATES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
"""Any value that a fifth of the rows share is at one of these quantiles."""
_REFERENCE_ROWS = 2000


@dataclass(frozen=True)
class Marginals:
    """The baseline's columns, one at a time."""

    levels: Array
    """For each column: 0 if it holds numbers, and else its number of codes."""
    rows: Array
    """A sample, in which each column is sorted."""
    cuts: Array
    shares: Array
    """Columns × cells, of a number's deciles or of a category's codes. The last is for missing values."""

    @staticmethod
    def fit(x: Array, levels: Array, weight: Array) -> "Marginals":
        rows = np.sort(thin(x, _REFERENCE_ROWS), axis=1)
        marginals = Marginals(levels, rows, _quantiles(rows, _DECILES), np.zeros(0))
        most = max(20 * _REFERENCE_ROWS * 20 // len(x), _REFERENCE_ROWS)
        return Marginals(levels, rows, marginals.cuts, marginals._shares(thin(x, most), thin(weight, most)))

    def statistics(self, x: Array, weight: Array) -> Statistics:
        """One entry for each column."""
        weight = (weight / weight.sum()).astype(np.float32)
        rows, shares = 1 / float(weight @ weight), self._shares(x, weight)
        ordered, category = np.sort(x, axis=1), self.levels > 0
        unseen = np.take_along_axis(shares, self.levels[:, None] - 1, 1)[:, 0]
        pooled = np.take_along_axis(shares, self.levels[:, None] - 2, 1)[:, 0]
        return {
            "divergence": self._divergence(shares, rows),
            "missing": share_statistic(shares[:, -1], rows),
            "uncommon": share_statistic(np.where(category, unseen + pooled, np.nan), rows),
            "vanished": share_statistic(
                np.where(category, (self.shares * (shares == 0)).sum(1), np.nan), rows
            ),
            "stuck": self._stuck(x, ordered, weight, rows),
            **_scales(ordered, self.levels),
        }

    def stuck_value(self, x: Array, column: int) -> tuple[float, float, float]:
        """The value behind `stuck`, with its share of these rows and of the baseline's."""
        x, one = (
            x[column : column + 1],
            Marginals(self.levels, self.rows[column : column + 1], self.cuts, self.shares),
        )
        values, now, before = one._common_values(x, np.sort(x), np.full(x.shape[1], 1 / x.shape[1]))
        best = _overwritten(now, before)[0].argmax()
        return float(values[0, best]), float(now[0, best]), float(before[0, best])

    def _shares(self, x: Array, weight: Array) -> Array:
        cells = np.zeros(x.shape, np.int32)
        for cut in self.cuts.T:
            cells += x > cut[:, None]
        cells[self.levels > 0] = np.nan_to_num(x[self.levels > 0])
        width = max(int(self.levels.max()), len(_DECILES) + 1) + 1
        cells[np.isnan(x)] = width - 1
        cells += width * np.arange(len(x), dtype=np.int32)[:, None]
        totals = np.bincount(cells.ravel(), np.tile(weight / weight.sum(), len(x)), width * len(x))
        return totals.reshape(len(x), width)

    def _divergence(self, shares: Array, rows: float) -> Statistic:
        """√(4 Σ (√p − √q)²) less its noise: about √(2 KL), but bounded. New levels are left out."""
        known = shares * (
            np.arange(shares.shape[1]) != np.where(self.levels > 0, self.levels - 1, -1)[:, None]
        )
        known /= np.maximum(known.sum(axis=1, keepdims=True), 1e-12)
        squared = 4 * ((np.sqrt(known) - np.sqrt(self.shares)) ** 2).sum(axis=1)
        noise = np.minimum(4 * self.shares, 1 / rows).sum(axis=1) - 1 / rows
        return Statistic(np.sqrt(np.maximum(squared - noise, 0)), np.full(len(shares), 2 / rows))

    def _common_values(self, x: Array, ordered: Array, weight: Array) -> tuple[Array, Array, Array]:
        values = _quantiles(ordered, _CANDIDATES)
        now = np.array([(x == value[:, None]) @ weight for value in values.T]).T
        before = np.array([(self.rows == value[:, None]).mean(axis=1) for value in values.T]).T
        return values, now, before

    def _stuck(self, x: Array, ordered: Array, weight: Array, rows: float) -> Statistic:
        """The least share of the rows that one value must have overwritten."""
        _, now, before = self._common_values(x, ordered, weight)
        overwritten = _overwritten(now, before)
        # Only the rows that had another value can show it.
        could_show = 1 - np.take_along_axis(before, overwritten.argmax(axis=1)[:, None], 1)[:, 0]
        return share_statistic(overwritten.max(axis=1), rows * could_show)


def _overwritten(now: Array, before: Array) -> Array:
    return np.maximum(now - before, 0) / np.maximum(1 - before, 1e-9)


def _quantiles(ordered: Array, fractions: Array) -> Array:
    """Of each sorted row's values that are present. NaN if there are none."""
    present = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
    return np.take_along_axis(ordered, (fractions * np.maximum(present - 1, 0)).astype(int), 1)


def _scales(ordered: Array, levels: Array) -> Statistics:
    """The mean of log |x| and the log of the spread, zeros aside. Another unit moves both alike."""
    size = np.abs(ordered)
    used = (size > 0) & (levels == 0)[:, None]
    count = used.sum(axis=1).astype(float)
    count[count < 5] = np.nan
    logs = np.log(np.where(used, size, 1))
    mean = logs.sum(axis=1) / count
    values = np.where(used, ordered, 0).astype(float)
    centre = values.sum(axis=1) / count
    spread = (np.abs(values - centre[:, None]) * used).sum(axis=1) / count
    # Rounding gives a constant a spread of nearly 0, which would pass for a smaller unit.
    spread[spread <= 1e-12 * np.abs(centre)] = np.nan
    return {
        "magnitude": Statistic(mean, np.maximum((logs * logs).sum(axis=1) / count - mean**2, 0.01) / count),
        "width": Statistic(np.log(spread), 1 / count),
    }


@dataclass(frozen=True)
class Moments:
    """The mean and the covariance of the baseline's main numbers, for what shows only in several together."""

    features: Array
    mean: Array
    precision: Array

    @staticmethod
    def fit(x: Array, features: Array) -> "Moments":
        values = thin(x, 10 * _REFERENCE_ROWS)[features].astype(float)
        present = ~np.isnan(values)
        mean = np.nansum(values, axis=1) / np.maximum(present.sum(axis=1), 1)
        centred = np.where(present, values - mean[:, None], 0)
        covariance = centred @ centred.T / centred.shape[1]
        # The ridge keeps a feature that others nearly determine from dominating.
        ridge = np.diag(0.02 * covariance.diagonal() + 1e-12 * (1 + mean**2))
        return Moments(features, mean, np.linalg.inv(covariance + ridge))

    def distances(self, x: Array, swapped: tuple[int, int] = (0, 0)) -> Array:
        """Half of each row's squared Mahalanobis distance, in nats, with two of `features` swapped."""
        order = self.features.copy()
        if len(order):
            order[list(swapped)] = order[list(swapped[::-1])]
        centred = np.nan_to_num(x[order] - self.mean[:, None])
        return ((self.precision @ centred) * centred).sum(axis=0) / 2

    def statistics(self, x: Array) -> Statistics:
        distances = self.distances(x) + 1e-9
        mean = distances.mean(keepdims=True)
        variance = distances.var(keepdims=True) / len(distances)
        # The second has the variance of χ² / 2, which does not grow with a window's own distance.
        return {
            "distance": Statistic(np.log(mean), variance / mean**2),
            "plain_distance": Statistic(mean, np.array([len(self.features) / (2 * len(distances))])),
        }
