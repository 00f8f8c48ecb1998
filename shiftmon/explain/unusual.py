"""A window beside the baseline's own periods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.periods.rows import PredictedRows
from shiftmon.periods.spread import Deviation, share_of
from shiftmon.periods.yardstick import Deviations, Yardstick
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_TO_SUMMARISE

SCORE_CHANGED = (0.3, 0.7)
"""The rise in each entry of the score's disagreement that counts: 30% of its variance, or a doubled error."""


@dataclass(frozen=True)
class Unusual:
    encoder: Encoder
    window: Encoded
    rows: PredictedRows
    yardstick: Yardstick
    provisional: bool

    @property
    def alpha(self) -> float:
        return self.encoder.options.alpha

    @cached_property
    def inputs(self) -> Deviations:
        return self.yardstick.of_inputs(self.rows) if len(self.rows.sample) >= FEWEST_TO_SUMMARISE else {}

    @cached_property
    def labels(self) -> Deviations:
        return self.yardstick.of_labels(self.rows)

    @cached_property
    def proven_labels(self) -> Deviations:
        """What no labels that may still arrive could explain away."""
        return self.yardstick.least_of_labels(self.rows, self.labels) if self.provisional else self.labels

    @cached_property
    def score_changed(self) -> bool:
        """The score no longer follows from the features as it did."""
        found = self.inputs.get("disagreement")
        if found is None:
            return False
        grossly, slightly = (found.p_above <= self.alpha) & (found.effect >= SCORE_CHANGED)
        # Among rows of a new kind, it may be the surrogate that is wrong.
        familiar = min(smallest(self.inputs[name].p_above) for name in ("distance", "divergence")) > 0.05
        return bool(grossly or (slightly and familiar))

    def centre(self, name: str) -> Array:
        return self.yardstick.spreads[name].centre

    def value(self, name: str) -> Array:
        """The window's own, of a statistic that needs no label."""
        return self.centre(name) + self.inputs[name].effect

    def shares(self, name: str) -> tuple[Array, Array]:
        """Of a statistic that is a share of the rows: the window's, and the periods' centre."""
        return share_of(self.value(name)), share_of(self.centre(name))

    def name_of(self, row: int | np.integer) -> str:
        """The feature that a row of `Sample.x` belongs to."""
        return self.encoder.columns[self.encoder.owners[row]].name


def smallest(p_values: Array) -> float:
    """With Bonferroni's allowance for their number."""
    return min(float(p_values.min(initial=1.0)) * max(len(p_values), 1), 1.0)


def entries(deviation: Deviation, chosen: Array | list[int] | slice) -> Deviation:
    return Deviation(*(np.asarray(part)[chosen] for part in deviation))
