"""The figures that the statistics return and a result carries. A figure that cannot be given is None."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "no_data", "too_few_rows", "awaiting_labels", "no_overlap"]


@dataclass(frozen=True)
class Estimate:
    """One shift, KL(window || baseline) in nats, with its 95% interval."""

    status: Status
    value: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    detected: bool | None = None
    """Significant and large enough to matter."""
    lower_bound: bool = False
    """The samples overlap too little to see all of the shift, so the truth may lie above `high`."""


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


@dataclass(frozen=True)
class ConceptDetail:
    """What an alert needs to know about a measured concept shift, beyond its size."""

    measured_share: float
    """Share of the window's labelled rows that overlap the baseline, on which the shift was measured."""
    smallest_detectable: float
    """Nats: a shift this large, alike on all rows, would be found four times in five."""
    matters_from: float
    """Nats: the size that `detected` requires."""
    wobble: float | None = None
    """Nats: how far the baseline's own periods of the window's length stray. None without such periods."""
    least: Estimate | None = None
    """The shift that no filling of the missing labels can explain away. None where none is missing."""
    evidence: Evidence | None = None
