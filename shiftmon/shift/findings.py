"""What a decomposition is asked for and what it returns. Features are named by position."""

from dataclasses import dataclass, replace
from typing import Literal

from shiftmon.estimates import ConceptDetail, Ess, Estimate, Status
from shiftmon.shift.sample import Array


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
    design_effect: float = 1.0
    """How many times dependence between rows inflates the variance of a typical feature's mean."""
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
