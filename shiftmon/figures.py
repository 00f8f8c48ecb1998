"""The parts of a result: frozen, and made of aggregates only. A figure that cannot be given is None."""

from dataclasses import dataclass, field
from typing import Literal

from shiftmon.schema.options import Task

Status = Literal["ok", "no_data", "too_few_rows", "awaiting_labels", "no_overlap"]
Verdict = Literal["stable", "covariate_shift", "concept_shift", "both", "undetermined"]
Action = Literal["nothing", "wait", "fix_pipeline", "reweight", "collect_labels", "recalibrate", "retrain"]

ALL_ROWS = "(all rows)"
"""Stands as the feature of the part of a concept shift that no feature explains."""

BLIND_SPOTS = frozenset({"all_levels_pooled", "no_variation"})
"""Codes of notes which say that a shift could not have been seen. With one, the verdict is never stable."""


@dataclass(frozen=True)
class Estimate:
    """One shift, KL(window || baseline) in nats, with its 95% interval."""

    status: Status
    value: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    detected: bool | None = None
    """Significant, unusual for this baseline, and large enough to matter."""
    lower_bound: bool = False
    """The samples overlap too little to see all of the shift, so the truth may lie above `high`."""
    usual: float | None = None
    """Nine in ten of the baseline's own periods stay within about this. 0 where its rows are independent."""


@dataclass(frozen=True)
class Ess:
    """Effective sample size of the baseline, once it is weighted to look like the window."""

    status: Status
    value: float | None = None
    """A fraction of the baseline's rows: (Σw)² / (n Σw²)."""
    rows: float | None = None
    renyi2: float | None = None
    """Rényi divergence of order 2 in nats: −log(value)."""
    low: float | None = None
    high: float | None = None
    upper_bound: bool = False
    """A few rows carry the weight, so the true fraction may be far smaller."""
    relevant: float | None = None
    """The same fraction on only the features that predict the label: whether reweighting can work."""
    usual: float | None = None
    """Nine in ten of the baseline's own periods keep about this much."""


@dataclass(frozen=True)
class Evidence:
    """A window's concept effect along directions that the baseline fixes, for pooling across windows.

    Entry k is the same direction in every window of one baseline. Without concept shift,
    effect[k] ~ N(0, window_variance[k] + baseline_variance[k]), and the baseline's part is shared by all its
    windows. An effect b is a shift of about information[k] · b² / 2 nats. A direction that this window
    could not measure has information 0.
    """

    effect: tuple[float, ...]
    window_variance: tuple[float, ...]
    baseline_variance: tuple[float, ...]
    information: tuple[float, ...]
    degrees_of_freedom: float
    """Of the variances: small where they come from a few blocks of dependent rows."""
    general: int = 2
    """How many of the first entries are the same directions under any baseline."""


@dataclass(frozen=True)
class Loss:
    """The model's loss over what these rows should give, with its 95% interval. 1 is usual."""

    ratio: float
    low: float
    high: float
    p_value: float
    detected: bool
    """Unusual for this baseline, and at least `matters_from`, however the missing labels turn out."""
    matters_from: float
    score_changed: bool
    """The score no longer follows from the features as it did."""
    evidence: Evidence
    """Two entries, which must both be raised: the ratio's logarithm, and where periods differ the loss's."""


@dataclass(frozen=True)
class BrokenInput:
    """A feature that the model relies on, or the score, which arrives broken."""

    column: str
    role: Literal["feature", "score"]
    code: str
    """That of its note."""
    p_value: float
    message: str


@dataclass(frozen=True)
class ConceptDetail:
    """What an alert needs to know about a measured concept shift, beyond its size."""

    measured_share: float
    """Share of the window's labelled rows that overlap the baseline, on which the shift was measured."""
    smallest_detectable: float
    """Nats: a shift this large, alike on all rows, would be found four times in five."""
    matters_from: float
    """Nats: the size that `detected` requires."""
    least: Estimate | None = None
    """The shift that no filling of the missing labels can explain away. None where none is missing."""
    evidence: Evidence | None = None
    sign: str | None = None
    """In words, what sets the window's labels apart from those of the baseline's own periods, if anything."""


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
    """Unusually bad for this baseline's periods, and by enough to matter."""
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
class ResultFigures:
    """The fields of a Result. Pages are made from these, and a Result adds the ways to export itself."""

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
    loss: Loss | None = None
    broken_inputs: tuple[BrokenInput, ...] | None = None
    """None where the inputs could not be judged."""
