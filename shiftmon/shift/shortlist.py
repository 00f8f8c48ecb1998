"""The columns worth keeping from a wide table, so that time and memory do not grow with the square."""

from collections.abc import Sequence

import numpy as np

from shiftmon.shift.basis import Basis
from shiftmon.shift.sample import Array

MOST_COLUMNS = 256
CHUNK = 16


def shortlist(basis: Basis, sides: Sequence[Array], scores: Array, kept: Sequence[int] = ()) -> Array:
    """Positions of the `kept` columns, and of those whose value or size goes with a row of `scores`."""
    if len(basis) <= MOST_COLUMNS:
        return np.arange(len(basis))
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores = (scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12)).astype(np.float32)
    strength = np.empty((len(basis), len(scores)))
    for start in range(0, len(basis), CHUNK):
        chunk = np.arange(start, min(start + CHUNK, len(basis)))
        z = basis.only(chunk).encode(*sides)
        plain = (z @ scores.T) ** 2
        strength[chunk] = np.maximum(plain, (np.abs(z, out=z) @ scores.T) ** 2 / 0.36)
    # By rank, so that many strong covariate shifts cannot crowd out the one column where the concept moved.
    rank = np.argsort(np.argsort(-strength, axis=0, kind="stable"), axis=0).min(axis=1)
    rank[list(kept)] = -1
    return np.sort(np.argsort(rank, kind="stable")[:MOST_COLUMNS])
