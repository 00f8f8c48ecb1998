"""How a statistic varies between the baseline's periods, and how far a window lies from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from shiftmon.schema.arrays import Array

TAILS = 10.0
"""Degrees of freedom of a period's own effect, were its spread known. docs/paging.md has the ablation."""
OTHER_TAILS = {"roughness": 40.0, "slope": 6.0}
"""No single bad day can move the first, and a holiday moves the second most."""
FEWEST_MEASURED = 4


class Statistic(NamedTuple):
    """Entries of one kind, such as one for each feature. NaN where an entry could not be measured."""

    value: Array
    variance: Array
    """For independent rows."""


Statistics = dict[str, Statistic]


class Deviation(NamedTuple):
    """A window's statistic less the periods' centre."""

    effect: Array
    own_variance: Array
    """The part of its variance that averages out over windows."""
    shared_variance: Array
    freedom: Array
    information: Array
    """In one row: an effect b is a shift of about information · b² / 2 nats."""

    @property
    def z(self) -> Array:
        """0 where it could not be measured."""
        return np.nan_to_num(self.effect / np.sqrt(self.own_variance + self.shared_variance))

    @property
    def p_above(self) -> Array:
        return np.where(np.isnan(self.effect), 1.0, stdtr(self.freedom, -self.z))

    @property
    def p_either(self) -> Array:
        return 2 * stdtr(self.freedom, -np.abs(self.z))


@dataclass(frozen=True)
class Spread:
    """A period's value is centre + its own effect + sampling noise (a random-effects model)."""

    centre: Array
    dispersion: Array
    """φ = Σ (value − centre)² / variance / (periods − 1), at least 1 (McCullagh and Nelder 1989, 4.5)."""
    typical: Array
    """The sampling variance of a period of ordinary size."""
    periods: Array
    persistence: Array
    """The correlation of neighbouring periods, at least 0."""

    @staticmethod
    def fit(statistics: Sequence[Statistic]) -> "Spread":
        """From the periods in their order."""
        value, variance = np.array(statistics, float).swapaxes(0, 1)
        known = np.isfinite(value) & np.isfinite(variance) & (variance > 0)
        periods = known.sum(axis=0)
        ordered = np.sort(np.where(known, variance, np.inf), axis=0)
        typical = np.where(periods > 0, np.take_along_axis(ordered, periods[None] // 2, 0)[0], 1.0)
        # A period's own effect does not shrink with its rows, so none counts for more than a typical one.
        weight, value = known / np.where(known, np.fmax(variance, typical), 1), np.where(known, value, 0)
        centre = (weight * value).sum(axis=0) / np.maximum(weight.sum(axis=0), 1e-300)
        z = (value - centre) * np.sqrt(weight)
        squares = (z * z).sum(axis=0)
        return Spread(
            centre=np.where(periods >= FEWEST_MEASURED, centre, np.nan),
            dispersion=np.maximum(squares / np.maximum(periods - 1, 1), 1),
            typical=typical,
            periods=np.maximum(periods, FEWEST_MEASURED),
            persistence=((z[1:] * z[:-1]).sum(axis=0) / np.maximum(squares, 1e-300)).clip(0, 1),
        )

    def deviation(self, window: Statistic, dependent: bool, rows: int = 1, tails: float = TAILS) -> Deviation:
        """Where rows are not `dependent` through time, all of the variance shrinks as a window grows.

        The tails are Student's. They are nearly normal where sampling noise is all there is, and have
        1 / (1 / tails + 1 / (periods − 1)) degrees of freedom where the periods' own effects dominate.
        """
        dispersion, variance = self.dispersion, window.variance + 1e-9 * self.typical
        between = (dispersion - 1) * (np.fmax(variance, self.typical) if dependent else variance)
        lasting = self.persistence * dependent
        # Periods that follow each other tell the centre less than independent ones would.
        of_centre = (
            dispersion * self.typical * np.minimum((1 + lasting) / (1.001 - lasting) / self.periods, 1)
        )
        # The dispersion may be a standard error above its estimate.
        share = 1 - 1 / (dispersion * (1 + np.sqrt(2 / (self.periods - 1))))
        # Student's t has this much more variance than the square of its scale.
        between = between * (tails - 2) / tails
        return Deviation(
            effect=window.value - self.centre,
            own_variance=variance + between * (1 - lasting),
            shared_variance=between * lasting + of_centre,
            freedom=1 / (share * (1 / tails + 1 / (self.periods - 1))),
            information=1 / (variance * rows),
        )


def share_statistic(share: Array, rows: Array | float) -> Statistic:
    """arcsin √share, whose variance 1 / 4n holds even where the periods' share is 0 (Anscombe 1948)."""
    angle = np.arcsin(np.sqrt(share.clip(0, 1)))
    return Statistic(angle, np.broadcast_to(1 / (4 * np.maximum(rows, 1e-9)), angle.shape))


def share_of(angle: Array) -> Array:
    return np.sin(angle) ** 2
