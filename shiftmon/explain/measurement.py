"""What a check found. Its verdict, notes and advice follow from that, and complete the one Result."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from math import isfinite
from typing import Any, TypeVar

import numpy as np

from shiftmon.explain.advice import advice, verdict
from shiftmon.explain.notes import in_order, window_notes
from shiftmon.figures import (
    BrokenInput,
    ColumnShift,
    ConceptDetail,
    Drivers,
    Ess,
    Estimate,
    LabelRate,
    Loss,
    Metric,
    Note,
    Rows,
    Target,
    TopFeatures,
    Verdict,
)
from shiftmon.result import Result
from shiftmon.shift import Decomposition

T = TypeVar("T")


@dataclass(frozen=True)
class Measurement:
    """The figures of one window. A caller may look at them before it adds its own notes to the Result."""

    rows: Rows
    shift: Decomposition
    target: Target | None = None
    drivers: Drivers = field(default_factory=Drivers)
    performance: dict[str, Metric] = field(default_factory=dict)
    provisional: bool = False
    label_rate: LabelRate | None = None
    top_features: tuple[TopFeatures, ...] = ()
    columns: tuple[ColumnShift, ...] = ()
    notes: tuple[Note, ...] = ()
    """On the columns of either side. `result` adds those on the window as a whole."""
    usual_rows: float | None = None
    loss: Loss | None = None
    broken_inputs: tuple[BrokenInput, ...] | None = None

    @property
    def covariate(self) -> Estimate:
        return self.shift.covariate

    @property
    def concept(self) -> Estimate:
        return self.shift.concept

    @property
    def ess(self) -> Ess:
        return self.shift.ess

    @property
    def concept_detail(self) -> ConceptDetail | None:
        return self.shift.concept_detail

    @property
    def verdict(self) -> Verdict:
        return verdict(self.covariate, self.concept, self.notes)

    def awaiting_baseline(self, labelled: int) -> "Measurement":
        """For a baseline that was prepared without its label, because its own labels are not mature.

        Such a window is never stable. `labelled` is how many of its rows have a label.
        """
        waiting = Estimate("awaiting_labels" if self.rows.window else "no_data")
        message = "Concept shift waits until the baseline's own labels are mature."
        return replace(
            self,
            rows=replace(self.rows, labelled=labelled),
            shift=self.shift.without_concept(waiting),
            notes=(*self.notes, Note("baseline_immature", None, message)),
        )

    def result(self, notes: Iterable[Note] = ()) -> Result:
        """With `notes` after its own. A fault among them counts in the verdict and the advice."""
        # The columns' figures are plain already, and there may be thousands.
        found = _plain(replace(self, columns=()))
        found = replace(found, notes=in_order([*window_notes(found), *found.notes, *notes]))
        shift = found.shift
        return Result(
            verdict=found.verdict,
            rows=found.rows,
            covariate=shift.covariate,
            concept=shift.concept,
            total=shift.total,
            label=shift.label,
            features_given_label=shift.features_given_label,
            ess=shift.ess,
            drivers=found.drivers,
            performance=found.performance,
            notes=found.notes,
            advice=advice(found),
            target=found.target,
            concept_detail=shift.concept_detail,
            provisional=found.provisional,
            label_rate=found.label_rate,
            top_features=found.top_features,
            columns=self.columns,
            loss=found.loss,
            broken_inputs=found.broken_inputs,
        )


def _plain(value: T) -> T:
    """With Python's own numbers, and None in place of NaN or infinity."""
    plain: Any = value
    if isinstance(value, np.generic):
        plain = _plain(value.item())
    elif isinstance(value, float):
        plain = value if isfinite(value) else None
    elif isinstance(value, tuple):
        plain = tuple(map(_plain, value))
    elif isinstance(value, dict):
        plain = {key: _plain(item) for key, item in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        plain = type(value)(*(_plain(getattr(value, part.name)) for part in fields(value)))
    return plain
