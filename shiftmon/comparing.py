"""`compare`: from two tables to a Result. Its docstring describes the options."""

from collections.abc import Iterable

from shiftmon.baseline import Baseline, ColumnName, ColumnNames, TableLike
from shiftmon.result import Result
from shiftmon.schema.keywords import checks_keywords
from shiftmon.schema.options import Method, Options, Task


@checks_keywords
def compare(
    baseline: TableLike,
    window: TableLike,
    *,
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
) -> Result:
    """Measure how a window of a model's data differs from its baseline.

    Every option may be left out, and None stands for its default. One name may stand for a list of one.

    Parameters:
        baseline, window: pandas, Polars or Arrow tables. The window may lack some or all labels.
        label: What the model predicts. Concept shift needs it.
        score: The model's output, for its performance: one column, or one for each class.
        time, group: When each row happened, and what ties rows together, such as a customer. Without them,
            rows that move together look like a shift.
        id: Identifies a row, and is no feature.
        features, exclude: The features, by default all columns without another role, and those to leave out.
        categorical: Columns whose numbers are codes.
        task, positive: The kind of label, and a binary label's positive class. By default its values tell.
        threshold: The score from which a row is predicted positive; 0.5 for a probability.
        alpha: The significance level; 0.01.
        min_covariate, min_concept: The least shifts that count, in nats. By default 0.05, and the smaller of
            0.01 and 2.5% of the label's entropy.
        top_k: Also measure on only the k features that matter most for the label, for each k.
        method, splits: "residual" by default. "difference" is the thesis's estimator, which averages over
            `splits` random splits; 10.
        seed: The same input and seed give the same result; 0.
        timezone, time_format: The zone of times that have no offset, by default UTC, and a format such as
            "%d/%m/%Y" or "epoch_ms" where theirs is ambiguous.
        decimal, thousands: The marks in numbers that are written as text, where they are ambiguous.
        missing: Codes for a missing value, such as -200.

    Raises:
        ConfigError, DataError: An option is wrong, or a table cannot be used.

    Examples:
        >>> import numpy as np, pandas as pd, shiftmon
        >>> debt, luck = np.random.default_rng(0).normal(size=(2, 4000))
        >>> loans = pd.DataFrame({"debt": debt, "bad": debt + luck > 1})
        >>> result = shiftmon.compare(loans[:2000], loans[2000:].query("debt > -0.5"), label="bad")
        >>> result.verdict, result.drivers.covariate[0].feature
        ('covariate_shift', 'debt')
    """
    return Baseline(baseline, **dict(Options.among(locals()))).compare(window)
