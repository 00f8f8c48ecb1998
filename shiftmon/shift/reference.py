"""The entry to the statistics: a baseline that is prepared once and compared with many windows."""

from dataclasses import dataclass

import numpy as np

from shiftmon.shift.basis import Basis, Column
from shiftmon.shift.crossfit import CrossFit
from shiftmon.shift.decomposition import decompose
from shiftmon.shift.dependence import Dependence, TimeScale
from shiftmon.shift.findings import Decomposition, Thresholds
from shiftmon.shift.labels import ClassModel, NumberModel
from shiftmon.shift.normal_scores import NormalScores
from shiftmon.shift.pair import Pair
from shiftmon.shift.prepared import FEWEST_ROWS, Prediction, Prepared, prepare
from shiftmon.shift.sample import Array, Sample
from shiftmon.shift.sparse import SparseModel
from shiftmon.shift.state import flatten, rebuild
from shiftmon.shift.terms import Factor, Term
from shiftmon.shift.trees import Trees

# The names of these classes and of their fields are part of the saved baseline's format.
_STORED = (
    *(Sample, Basis, Column, Dependence, TimeScale, Prepared, Prediction),
    *(ClassModel, NumberModel, NormalScores, CrossFit, SparseModel, Term, Factor, Trees),
)


@dataclass(frozen=True)
class BaselineFit:
    sample: Sample
    has_label: bool
    prepared: Prepared | None
    """None where the baseline has too few rows."""

    @staticmethod
    def fit(sample: Sample, *, levels: Array, classes: int | None, seed: int = 0) -> "BaselineFit":
        """`levels` is 0 for each numeric feature, and else its number of codes. `classes` is None without
        a label, 0 for a continuous one, and else their number."""
        prepared = prepare(sample, np.asarray(levels), classes, seed) if len(sample) >= FEWEST_ROWS else None
        return BaselineFit(sample, classes is not None, prepared)

    def decompose(self, window: Sample, thresholds: Thresholds) -> Decomposition:
        if not len(window) or not len(self.sample):
            return Decomposition.unmeasured("no_data")
        if self.prepared is None or len(window) < FEWEST_ROWS:
            return Decomposition.unmeasured("too_few_rows")
        return decompose(Pair(self.prepared, window), thresholds, self.has_label)

    @property
    def _prediction(self) -> Prediction | None:
        return self.prepared.prediction if self.prepared else None

    @property
    def expected(self) -> Array | None:
        """Out-of-fold E[y | x] of each baseline row. None where no model of the label could be fitted."""
        return self._prediction.model.expected(self._prediction.out_of_fold) if self._prediction else None

    @property
    def importance(self) -> Array:
        """How much each feature matters for the label."""
        return self._prediction.importance if self._prediction else np.zeros(len(self.sample.x))

    def state(self) -> dict[str, Array]:
        return flatten(self)

    @staticmethod
    def restore(state: dict[str, Array]) -> "BaselineFit":
        return rebuild(state, (BaselineFit, *_STORED))
