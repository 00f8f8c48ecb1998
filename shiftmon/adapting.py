"""`adapt`: from two tables to a training weight for each baseline row."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from shiftmon.adaptation.automatic import Representation, RepresentationSearch
from shiftmon.adaptation.weights import check_target, ess, flattening_exponent, normalised
from shiftmon.baseline import Baseline, ColumnName, ColumnNames, Measurement, TableLike
from shiftmon.columns.sampling import Sampling
from shiftmon.errors import ConfigError, DataError
from shiftmon.explain.shifts import features_of
from shiftmon.figures import Estimate
from shiftmon.result import Result
from shiftmon.schema.arrays import Array
from shiftmon.schema.keywords import checks_keywords
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.options import Method, Options, Task
from shiftmon.shift.sample import Sample

WeightsStatus = Literal["ok", "no_shift", "concept_shift", "no_overlap"]

TARGET_ESS = 0.5
_FORMULA = re.compile(r"^(?=[=@\t\r]|[+-](?![\d.]+$))")
"""The start of text that a spreadsheet would run."""


class WeightsWarning(UserWarning):
    """The weights will not help."""


@dataclass(frozen=True, eq=False)
class Weights:
    values: Array = field(repr=False)
    """One for each baseline row, in the table's order, with a mean of 1."""
    ess: float | None
    """Of `values`, as a fraction of the rows. None where the two sides do not overlap."""
    features: list[Any]
    """The columns that the weights rest on; where they were selected, the most useful comes first."""
    status: WeightsStatus
    message: str
    representation: Representation
    exponent: float
    """The density ratio was raised to this power: 1 is unflattened, and 0 gives all rows weight 1."""
    ids: pd.Series | None = field(default=None, repr=False)

    @property
    def helps(self) -> bool:
        return self.status == "ok"

    def to_frame(self) -> pd.DataFrame:
        """The id, if there is one, and `weight` (`importance_weight` beside an id of that name)."""
        frame = pd.DataFrame() if self.ids is None else self.ids.to_frame()
        frame["importance_weight" if "weight" in frame else "weight"] = self.values
        return frame

    def save(self, path: str | PathLike[str]) -> None:
        """Write `to_frame()` as .parquet or .csv. In CSV, text that would be a formula gains a leading '."""
        frame = self.to_frame()
        if file_format(path) == "parquet":
            frame.to_parquet(path, index=False)
        else:
            frame.map(_as_text).rename(columns=_as_text).to_csv(path, index=False)


def file_format(path: str | PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".csv", ".parquet"):
        raise ConfigError(f"Cannot tell how to write {path}; end its name with .csv or .parquet.")
    return suffix[1:]


def _as_text(value: Any) -> Any:
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


@checks_keywords
def adapt(
    baseline: TableLike,
    window: TableLike,
    *,
    representation: Representation | None = None,
    target_ess: float = TARGET_ESS,
    label: ColumnName | None = None,
    score: ColumnNames | None = None,
    time: ColumnName | None = None,
    id: ColumnName | None = None,
    group: ColumnName | None = None,
    features: ColumnNames | None = None,
    exclude: ColumnNames | None = None,
    categorical: ColumnNames | None = None,
    task: Task | None = None,
    positive: str | float | None = None,
    threshold: float | None = None,
    alpha: float | None = None,
    min_covariate: float | None = None,
    min_concept: float | None = None,
    top_k: int | Iterable[int] | None = None,
    method: Method | None = None,
    splits: int | None = None,
    seed: int | None = None,
    timezone: str | None = None,
    time_format: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
) -> Weights:
    """Weights that make a model trained on `baseline` do better on rows like those of `window`.

    Parameters:
        baseline, window: pandas, Polars or Arrow tables of at least 50 rows. The window needs no labels.
        representation: What the weights rest on: the "selected" features that predict the label, its
            "prediction", or "all" features. By default it is chosen from the data.
        target_ess: The weights are flattened until their effective sample size is at least this fraction.
            The others are those of `compare`.

    Warns:
        WeightsWarning: There is concept shift, or no overlap, so weights will not help.

    Examples:
        >>> import numpy as np, pandas as pd, shiftmon
        >>> debt, age, luck = np.random.default_rng(0).normal(size=(3, 4000))
        >>> loans = pd.DataFrame({"debt": debt, "age": age, "bad": debt + luck > 1})
        >>> weights = shiftmon.adapt(loans[:2000], loans[2000:][["debt", "age"]] + 0.5, label="bad")
        >>> weights.status, weights.features, weights.values.shape
        ('ok', ['debt'], (2000,))
    """
    prepared = Baseline(baseline, **dict(Options.among(locals())))
    weights = weigh(prepared, window, representation=representation, target_ess=target_ess)
    if weights.status in ("concept_shift", "no_overlap"):
        warnings.warn(weights.message, WeightsWarning, stacklevel=2)
    # So that `frame[weights.features]` works where pandas columns are not named by text.
    typed = {str(name): name for name in baseline.columns} if isinstance(baseline, pd.DataFrame) else {}
    return replace(weights, features=[typed.get(name, name) for name in weights.features])


def weigh(
    baseline: Baseline,
    window: TableLike,
    result: Measurement | Result | None = None,
    *,
    sampling: Sampling | None = None,
    representation: Representation | None = None,
    target_ess: float = TARGET_ESS,
) -> Weights:
    """`adapt` for a prepared baseline. It does not warn, so read the `status` of the weights.

    Where the baseline is a sample, each weight also counts the rows that its row stands for.

    Parameters:
        result: What `baseline.measure` or `baseline.compare` gave for this window, to save doing it again.
        sampling: Describes the whole, where `window` is a sample of it. The others are those of `adapt`.

    Examples:
        >>> rows = pd.DataFrame({"size": np.random.default_rng(0).normal(size=2000)})
        >>> weigh(Baseline(rows[:1000]), rows[1000:]).message
        'No shift was found in the features, so all weights are 1. Concept shift could not be checked.'
    """
    _check(baseline, representation, target_ess)
    result = result or baseline.measure(window, sampling=sampling)
    if result.covariate.status in ("no_data", "too_few_rows"):
        raise DataError(
            f"Weights need at least {FEWEST_ROWS} rows a side; the baseline has {result.rows.baseline} "
            f"and the window {result.rows.window}."
        )
    ids = None if baseline.ids is None else pd.Series(baseline.ids, name=baseline.options.id)
    values = _by_row(baseline, np.ones(len(baseline.order)))
    weights = Weights(values, ess(values), list(baseline.features), "no_shift", "", "all", 0.0, ids)
    if _is_real(result.covariate, baseline) or result.ess.status == "no_overlap":
        sample = baseline.encoder.encode(window, sampling).sample
        weights = _estimated(weights, baseline, sample, representation, target_ess)
    if result.concept.detected:
        weights = replace(weights, status="concept_shift")
    return replace(weights, message=_message(weights, result))


def _check(baseline: Baseline, representation: Representation | None, target_ess: float) -> None:
    check_target(target_ess)
    if representation not in (None, *get_args(Representation)):
        names = ", ".join(get_args(Representation))
        raise ConfigError(f"`representation` must be one of {names}, not {representation!r}.")
    if representation in ("selected", "prediction") and baseline.target is None:
        raise ConfigError(f"`representation` {representation} needs a `label`; name its column.")


def _is_real(shift: Estimate, baseline: Baseline) -> bool:
    """Significant at any size: a shift too small to alert on can still be corrected."""
    return shift.p_value is not None and shift.p_value <= baseline.options.alpha


def _estimated(
    even: Weights, baseline: Baseline, sample: Sample, wanted: Representation | None, target_ess: float
) -> Weights:
    choice = RepresentationSearch(baseline.models.shift, sample).choose(wanted)
    features = list(features_of(baseline.encoder, choice.features))
    weights = replace(even, features=features, representation=choice.representation)
    if choice.shift.ess.status == "no_overlap":
        return replace(weights, status="no_overlap", ess=None)
    if choice.shift.weights is None or not _is_real(choice.shift.covariate, baseline):
        return weights
    exponent = flattening_exponent(choice.shift.weights, target_ess)
    values = _by_row(baseline, choice.shift.weights**exponent)
    return replace(weights, status="ok", values=values, ess=ess(values), exponent=exponent)


def _by_row(baseline: Baseline, ratio: Array) -> Array:
    """In the table's order, and times the rows that each row of a sampled baseline stands for."""
    values, stands_for = np.empty(len(ratio)), baseline.models.shift.sample.weight
    values[baseline.order] = normalised(ratio if stands_for is None else ratio * stands_for)
    return values


def _message(weights: Weights, result: Measurement | Result) -> str:
    unchanged = "only undo the baseline's sampling" if np.ptp(weights.values) else "are 1"
    basis = {
        "selected": "the features that predict the label",
        "prediction": "the predicted label",
        "all": "the features",
    }[weights.representation]
    if weights.status == "concept_shift":
        return (
            f"Weights will not help: there is concept shift ({result.concept.value:.2g} nats), and they "
            "correct only the mix of rows. Retrain on recent labels."
        )
    if weights.status == "no_overlap":
        return (
            f"Weights will not help: there is no overlap between the window and the baseline in {basis}, so "
            f"all {unchanged}. Collect labels for rows like the window's."
        )
    unchecked = "" if result.concept.status == "ok" else " Concept shift could not be checked."
    if weights.status == "no_shift":
        return f"No shift was found in {basis}, so all weights {unchanged}.{unchecked}"
    partly = f" in part (flattened to the power {weights.exponent:.2f})" if weights.exponent < 1 else ""
    return (
        f"The weights correct a shift in {basis}{partly}; {weights.ess:.0%} of the rows stay effective."
        + unchecked
    )
