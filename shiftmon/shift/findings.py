"""What a decomposition is asked for and what it returns. Features are named by position."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from shiftmon.figures import ConceptDetail, Ess, Estimate, Status
from shiftmon.schema.arrays import Array


@dataclass(frozen=True)
class Thresholds:
    """When a shift counts as detected: p <= alpha, and at least this many nats."""

    alpha: float = 0.01
    covariate: float = 0.05
    concept: float | None = None
    """None is the smaller of 0.01 nats and 2.5% of the label's entropy."""


@dataclass(frozen=True)
class Condition:
    feature: int
    relation: Literal["<=", ">", "==", "!=", "missing", "present"]
    value: float = 0.0
    """In the units of `Sample.x`: a threshold, or a category's code."""


@dataclass(frozen=True)
class Box:
    """A region of strong concept shift, measured on rows that had no part in choosing it."""

    conditions: tuple[Condition, ...]
    share: float
    expected: float
    observed: float
    outcome: int | None
    """The class whose rate is given. None where it is a continuous label's mean."""


@dataclass(frozen=True)
class Decomposition:
    covariate: Estimate
    concept: Estimate
    total: Estimate
    label: Estimate
    features_given_label: Estimate
    ess: Ess
    concept_detail: ConceptDetail | None = None
    covariate_drivers: Array | None = None
    """Nats for each feature, adding up to the covariate shift. Given for `no_overlap` too."""
    concept_drivers: Array | None = None
    """Nats for each feature, then one entry for the part that no feature explains."""
    boxes: tuple[Box, ...] = ()
    expected: Array | None = None
    """The baseline's E[y | x] for each window row: rows × classes of probabilities, or rows × 1 of means."""
    weights: Array | None = None
    """Importance weight of each baseline row, with mean 1."""
    repeated_share: float = 0.0
    """Share of window rows that repeat another window row."""
    copied_share: float = 0.0
    """Share of window rows that repeat a baseline row."""

    @staticmethod
    def unmeasured(status: Status) -> "Decomposition":
        missing = Estimate(status)
        return Decomposition(missing, missing, missing, missing, missing, Ess(status))

    def without_concept(self, missing: Estimate) -> "Decomposition":
        """With `missing` for every shift that needs labels."""
        return replace(self, concept=missing, total=missing, label=missing, features_given_label=missing)


def estimate(
    value: float, low: float, high: float, p_value: float, alpha: float, matters: float, bound: bool = False
) -> Estimate:
    """A shift is never negative, and its interval holds 0 unless the test rejects 0.

    The lower end falls to 0 as p rises to 0.05, so that it does not jump there.
    """
    value = max(float(value), 0.0)
    low = min(max(float(low), 0.0), value) * max(1 - float(p_value) / 0.05, 0.0)
    detected = bool(p_value <= alpha and value >= matters)
    return Estimate("ok", value, low, max(float(high), value), float(p_value), detected, bool(bound))


def added(first: Estimate, second: Estimate, sign: int = 1) -> tuple[float, float, float]:
    """The value and the interval of first ± second, taking their errors as independent."""
    (a, a_down, a_up), (b, b_down, b_up) = _reach(first), _reach(second)
    if sign < 0:
        b_down, b_up = b_up, b_down
    value = a + sign * b
    return value, value - float(np.hypot(a_down, b_down)), max(value, 0) + float(np.hypot(a_up, b_up))


def _reach(shift: Estimate) -> tuple[float, float, float]:
    assert shift.value is not None and shift.low is not None and shift.high is not None
    return shift.value, shift.value - shift.low, shift.high - shift.value
