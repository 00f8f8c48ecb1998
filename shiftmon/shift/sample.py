"""One side of a comparison, as arrays."""

from dataclasses import dataclass, fields

import numpy as np

from shiftmon.schema.arrays import Array


@dataclass(frozen=True)
class Sample:
    """Rows in an order that depends only on their content, so that results do not depend on the input's."""

    x: Array
    """float32, features × rows, C-contiguous. NaN is missing, a category is its code, and nothing is
    infinite."""
    key: Array
    """uint64 hash of each row's features: equal for a row and its repeats, on either side."""
    y: Array | None = None
    """float64: a class's code or a continuous value. NaN where the row has no label."""
    time: Array | None = None
    """int64 seconds since the epoch."""
    group: Array | None = None
    """uint64 hash of the group that each row belongs to."""
    weight: Array | None = None
    """float64: how many rows each one stands for, where rows were sampled at different rates."""

    def __len__(self) -> int:
        return len(self.key)

    @property
    def shares(self) -> Array:
        """Row weights with mean 1."""
        if self.weight is None:
            return np.ones(len(self), np.float32)
        return (self.weight / self.weight.mean()).astype(np.float32)

    @property
    def labelled(self) -> Array:
        return np.zeros(len(self), bool) if self.y is None else ~np.isnan(self.y)

    def take(self, rows: Array) -> "Sample":
        """The rows that a mask or an array of positions selects."""
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        arrays = (getattr(self, part.name) for part in fields(self))
        return Sample(*(None if a is None else a.take(positions, axis=-1) for a in arrays))  # type: ignore[arg-type]


def pieces(rows: int) -> list[slice]:
    """Stretches of rows short enough that copies made of them stay in the processor's cache."""
    return [slice(start, start + 2048) for start in range(0, rows, 2048)]


def square_sums(h: Array, by_row: Array) -> Array:
    """h² @ by_rowᵀ, without a copy of h."""
    total = np.zeros((len(h), len(by_row)))
    for piece in pieces(h.shape[1]):
        total += np.square(h[:, piece]) @ by_row[:, piece].T
    return total


def thin(values: Array, most: int) -> Array:
    """At most `most` rows, evenly spaced. Rows are in hash order, so they are as good as a random sample."""
    return np.ascontiguousarray(values[..., :: max(1, -(-values.shape[-1] // most))])
