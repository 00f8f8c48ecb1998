"""Rows with their labels, for the parts that learn from the label."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from shiftmon.errors import ConfigError, DataError
from shiftmon.ratios.arrays import as_matrix
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE

LearningTask = Literal["classification", "regression"] | None

_MOST_INTEGER_CLASSES = 10


class Labelled(NamedTuple):
    x: Array
    y: Array
    """Class codes, or numbers."""
    kind: LabelKind

    def take(self, rows: Array | slice) -> "Labelled":
        return Labelled(self.x[rows], self.y[rows], self.kind)


def labelled(estimator: BaseEstimator, x: ArrayLike, y: Any, task: LearningTask) -> Labelled:
    """Checked rows. Without a `task`, text and up to ten whole numbers are classes."""
    if task not in ("classification", "regression", None):
        raise ConfigError(f'task must be "classification", "regression" or None; got {task!r}.')
    matrix, values = as_matrix(estimator, x, "x", reset=True, min_rows=FEWEST_TO_SUMMARISE), np.ravel(y)
    if y is None or len(values) != len(matrix):
        raise DataError(
            f"{type(estimator).__name__} needs y, with a label for each of the {len(matrix)} rows."
        )
    codes, levels = pd.factorize(values, sort=True)
    numeric = values.dtype.kind in "iufb"
    if (codes < 0).any() or (numeric and np.isinf(values).any()):
        raise DataError("y has missing or infinite labels; drop those rows.")
    if len(levels) < 2:
        raise DataError("y has one value only, so no feature can tell anything about it.")
    if task == "regression" and not numeric:
        raise DataError('y is not numeric; convert it, or use task="classification".')
    few = not numeric or (len(levels) <= _MOST_INTEGER_CLASSES and np.all(levels % 1 == 0))
    if task == "classification" or (task is None and few):
        return Labelled(matrix, codes, LabelKind("binary" if len(levels) == 2 else "multiclass", len(levels)))
    return Labelled(matrix, values.astype(float), LabelKind("continuous"))


def row_keys(x: Any) -> Array:
    """A hash of each row of an array or a frame."""
    return pd.util.hash_pandas_object(pd.DataFrame(x), index=False).to_numpy()
