"""The result of one check: frozen, made of aggregates only, and all that outputs may know."""

from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from shiftmon.estimates import ConceptDetail, Ess, Estimate
from shiftmon.schema.options import Task

Verdict = Literal["stable", "covariate_shift", "concept_shift", "both", "undetermined"]
Action = Literal["nothing", "wait", "fix_pipeline", "reweight", "collect_labels", "recalibrate", "retrain"]

ALL_ROWS = "(all rows)"
"""Stands as the feature of the part of a concept shift that no feature explains."""

BLIND_SPOTS = frozenset({"all_levels_pooled", "no_variation"})
"""Codes of notes which say that a shift could not have been seen. With one, the verdict is never stable."""


@dataclass(frozen=True)
class Rows:
    baseline: int
    window: int
    labelled: int
    sampled: int | None = None
    """Window rows that the statistics used, where they used a sample."""


@dataclass(frozen=True)
class Target:
    """The label, as it was understood."""

    column: str
    task: Task
    positive: str | None = None
    classes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Driver:
    feature: str
    nats: float


@dataclass(frozen=True)
class Region:
    """Where concept shift is strong. The figures come from rows that had no part in choosing it."""

    rule: str
    """In the user's words and units, such as "term = 60 and income < 40,000"."""
    share: float
    expected: float
    observed: float
    outcome: str | None = None
    """The class whose rate `expected` and `observed` give. None where they are a continuous label's mean."""


@dataclass(frozen=True)
class Drivers:
    """Largest first; each list adds up to its shift."""

    covariate: tuple[Driver, ...] = ()
    concept: tuple[Driver, ...] = ()
    regions: tuple[Region, ...] = ()


@dataclass(frozen=True)
class ColumnShift:
    """One column on both sides."""

    column: str
    role: Literal["feature", "score", "label"]
    kind: Literal["numeric", "categorical"]
    bins: tuple[str, ...]
    baseline: tuple[float, ...]
    """Share of the present values in each bin."""
    window: tuple[float, ...]
    missing_baseline: float
    missing_window: float
    psi: float | None
    jensen_shannon: float | None
    ks: float | None
    q_value: float | None
    """The p-value after Benjamini-Hochberg control across the columns."""
    shifted: bool
    unseen: float | None = None
    """Share of window rows with a level that the baseline never had."""
    out_of_range: float | None = None
    """Share of window rows beyond the baseline's range."""


@dataclass(frozen=True)
class Metric:
    """One measure of the deployed model. `low` and `high` bound the 95% interval of `estimated`."""

    baseline: float | None = None
    estimated: float | None = None
    low: float | None = None
    high: float | None = None
    realized: float | None = None
    covariate_effect: float | None = None
    concept_effect: float | None = None
    higher_is_better: bool = True
    dropped: bool = False
    """Worse than on the baseline, beyond noise and by enough to matter."""
    why_missing: str | None = None


@dataclass(frozen=True)
class LabelRate:
    """Rate of the positive class, or mean of a continuous label (thesis, figure 6.6)."""

    baseline: float
    counterfactual: float | None
    """What the window's rows would have had without concept shift."""
    factual: float | None


@dataclass(frozen=True)
class TopFeatures:
    """The three shifts on the k features that matter most for the label (thesis, figure 6.5)."""

    features: tuple[str, ...]
    total: Estimate
    covariate: Estimate
    concept: Estimate


@dataclass(frozen=True)
class Note:
    code: str
    column: str | None
    message: str
    fault: bool = False
    """A data-quality fault that someone should look at, as opposed to a remark."""


@dataclass(frozen=True)
class Advice:
    action: Action
    message: str


@dataclass(frozen=True)
class Result:
    """How a window differs from the baseline."""

    verdict: Verdict
    rows: Rows
    covariate: Estimate
    concept: Estimate
    total: Estimate
    label: Estimate
    features_given_label: Estimate
    ess: Ess
    drivers: Drivers = Drivers()
    performance: dict[str, Metric] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    advice: tuple[Advice, ...] = ()
    target: Target | None = None
    concept_detail: ConceptDetail | None = None
    provisional: bool = False
    """Labels that may still arrive could change the concept shift."""
    label_rate: LabelRate | None = None
    top_features: tuple[TopFeatures, ...] = ()
    columns: tuple[ColumnShift, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON types.

        Examples:
            >>> import pandas as pd, shiftmon
            >>> rows = pd.DataFrame({"size": [1.5, 2.5] * 100})
            >>> shiftmon.compare(rows, rows).to_dict()["rows"]["window"]
            200
        """
        return _adapter().dump_python(self, mode="json")

    @staticmethod
    def from_dict(data: dict[str, Any]) -> "Result":
        """The inverse of `to_dict`.

        Examples:
            >>> import pandas as pd, shiftmon
            >>> rows = pd.DataFrame({"size": [1.5, 2.5] * 100})
            >>> result = shiftmon.compare(rows, rows)
            >>> Result.from_dict(result.to_dict()) == result
            True
        """
        return _adapter().validate_python(data)

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the self-contained report, and write it to `path` if one is given.

        Examples:
            >>> import pandas as pd, shiftmon
            >>> rows = pd.DataFrame({"size": [1.5, 2.5] * 100})
            >>> shiftmon.compare(rows, rows).to_html("report.html").rstrip().endswith("</html>")
            True
        """
        from shiftmon.outputs.report import window_page

        page = window_page(self)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        shifts: dict[str, Estimate | Ess] = {
            "covariate": self.covariate,
            "concept": self.concept,
            "ess": self.ess,
        }
        figures = (
            f"{name}={s.status if s.value is None else format(s.value, '.3g')}" for name, s in shifts.items()
        )
        return (
            f"Result({self.verdict}, {', '.join(figures)}, rows={self.rows.window}, notes={len(self.notes)})"
        )

    def _repr_html_(self) -> str:
        from shiftmon.outputs.report import notebook_view

        return notebook_view(self)


@cache
def _adapter() -> TypeAdapter[Result]:
    return TypeAdapter(Result)
