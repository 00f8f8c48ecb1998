"""Directions in which a model's parameters may vary: products of simple functions of the columns."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.sample import square_sums


class Factor(NamedTuple):
    column: int
    shape: Literal["line", "hinge", "above", "below"] = "line"
    knot: float = 0.0

    def values(self, z: Array) -> Array:
        x = z[self.column]
        match self.shape:
            case "line":
                return x - self.knot if self.knot else x
            case "hinge":
                return np.maximum(x - self.knot, 0)
            case "above":
                return x > self.knot
            case "below":
                return x <= self.knot


class Term(NamedTuple):
    """A direction in one channel. Without factors it is the constant."""

    channel: int
    factors: tuple[Factor, ...] = ()

    @property
    def outline(self) -> "Term":
        """The same term, whatever point its lines are centred on."""
        return Term(self.channel, tuple(Factor(f.column) if f.shape == "line" else f for f in self.factors))

    @property
    def is_linear(self) -> bool:
        return len(self.factors) <= 1 and all(factor.shape == "line" for factor in self.factors)


class Design(NamedTuple):
    """Terms × rows, and the channel that each term acts in."""

    values: Array
    channel: Array

    def take(self, terms: Array | list[int]) -> "Design":
        return Design(self.values[terms], self.channel[terms])

    def of(self, channel: int) -> Array:
        own = self.channel == channel
        return self.values if own.all() else self.values[own]

    def times(self, by_row: Array) -> "Design":
        return Design(self.values * by_row, self.channel)

    def apply(self, coefficients: Array, channels: int) -> Array:
        """Channels × rows: the sum of each channel's terms times their coefficients."""
        spread = (self.channel == np.arange(channels)[:, None]) * coefficients
        return spread.astype(np.float32) @ self.values

    def sums(self, by_channel: Array) -> Array:
        """For each term, Σ over rows of the term times its channel's row of `by_channel`."""
        return (self.values @ by_channel.T)[np.arange(len(self.channel)), self.channel].astype(float)

    def square_sums(self, by_channel: Array) -> Array:
        """The same for each term's square."""
        return square_sums(self.values, by_channel)[np.arange(len(self.channel)), self.channel]


def design(terms: Sequence[Term], z: Array) -> Design:
    values = np.empty((len(terms), z.shape[1]), np.float32)
    for row, term in zip(values, terms, strict=True):
        row[:] = term.factors[0].values(z) if term.factors else 1
        for factor in term.factors[1:]:
            row *= factor.values(z)
    return Design(values, np.array([term.channel for term in terms], dtype=int))


def stack(*designs: Design) -> Design:
    return Design(np.vstack([d.values for d in designs]), np.concatenate([d.channel for d in designs]))


def by_column(terms: Sequence[Term], amounts: Array, columns: int) -> Array:
    """Share each term's amount equally among its columns. The last entry gets the constants'."""
    shared = np.zeros(columns + 1)
    for term, amount in zip(terms, amounts, strict=True):
        owners = [factor.column for factor in term.factors] or [columns]
        for owner in owners:
            shared[owner] += amount / len(owners)
    return shared
