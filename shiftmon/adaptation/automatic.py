"""Choosing what to weight on: the few features that predict the label, the prediction itself, or all."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from shiftmon.adaptation.prediction import as_features
from shiftmon.adaptation.relevance import FeatureSelection
from shiftmon.adaptation.weights import flatten
from shiftmon.ratios.arrays import Scaler
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift import BaselineFit, Comparison, Decomposition, Sample, Thresholds, decompose, fit_baseline
from shiftmon.shift.sample import thin

Representation = Literal["selected", "prediction", "all"]

_PILOT_FEATURES = 10
_PILOT_ESS = 0.4
_SELECTION_CELLS = 40_000
"""Rows × classes on which features are chosen."""


class Choice(NamedTuple):
    representation: Representation
    features: Array
    """Rows of `Sample.x`."""
    shift: Decomposition
    """Between the two sides in that representation; it holds the weights."""


@dataclass(frozen=True)
class RepresentationSearch:
    baseline: BaselineFit
    window: Sample

    def choose(self, wanted: Representation | None = None) -> Choice:
        """Without labels that the features predict, there is nothing to choose by, and all are used."""
        everything, kind = np.arange(len(self.baseline.levels)), self.baseline.label_kind
        rows = np.flatnonzero(self.baseline.sample.labelled)
        if wanted == "all" or kind is None or len(rows) < FEWEST_ROWS:
            return self._on_features("all", everything)
        if wanted == "prediction":
            return self._on_prediction()
        rows = thin(rows, _SELECTION_CELLS // max(kind.classes, 2))
        selection = FeatureSelection(self.baseline.sample.take(rows), self.baseline.levels, kind)
        whole = selection.fit(everything)
        if (ranked := selection.ranked(whole)) is None:
            return self._on_features("all", everything)
        # Rough weights, so that the features are judged where the window's rows lie.
        pilot = self._on_features("selected", ranked[:_PILOT_FEATURES])
        few = selection.fewest(ranked, whole, flatten(np.asarray(pilot.shift.weights)[rows], _PILOT_ESS))
        if few is not None:
            return self._on_features("selected", few)
        # Predictions can look alike on two sides that share no rows, since a model extrapolates.
        return pilot if wanted or pilot.shift.ess.status == "no_overlap" else self._on_prediction()

    def _on_features(self, representation: Representation, features: Array) -> Choice:
        shift = self._shift(
            self.baseline.sample.x[features], self.window.x[features], self.baseline.levels[features]
        )
        return Choice(representation, features, shift)

    def _on_prediction(self) -> Choice:
        everything = np.arange(len(self.baseline.levels))
        if (at_baseline := self.baseline.expected) is None:
            return self._on_features("all", everything)
        at_window = Comparison(self.baseline, replace(self.window, y=None)).expected
        both = np.vstack([as_features(at_baseline), as_features(at_window)])
        baseline, window = np.split(Scaler.fit(both)(both).T, [len(at_baseline)], axis=1)
        return Choice("prediction", everything, self._shift(baseline, window, np.zeros(both.shape[1], int)))

    def _shift(self, x_baseline: Array, x_window: Array, levels: Array) -> Decomposition:
        baseline, window = (
            replace(side, x=np.ascontiguousarray(x, np.float32), y=None)
            for side, x in ((self.baseline.sample, x_baseline), (self.window, x_window))
        )
        fit = fit_baseline(baseline, levels, None, self.baseline.seed)
        return decompose(Comparison(fit, window), Thresholds())
