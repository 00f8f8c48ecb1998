"""`Baseline`: prepared once from a table, and compared with many windows."""

import io
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, Literal, Protocol, TypeAlias, get_args

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from shiftmon import storage
from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.sampling import Sampling
from shiftmon.columns.table import Table
from shiftmon.errors import ConfigError, DataError
from shiftmon.explain.drivers import drivers, label_rate
from shiftmon.explain.judgement import judge
from shiftmon.explain.measurement import Measurement
from shiftmon.explain.performance import BaselinePerformance, fit_performance
from shiftmon.explain.shifts import fit_top_features, on_columns, on_top_features, shifts
from shiftmon.explain.unusual import Unusual
from shiftmon.figures import Note, Rows, Target
from shiftmon.periods.models import PeriodModels
from shiftmon.periods.rows import PredictedRows
from shiftmon.periods.split import window_length
from shiftmon.periods.yardstick import Yardstick
from shiftmon.result import Result
from shiftmon.schema.arrays import Array
from shiftmon.schema.keywords import checks_keywords
from shiftmon.schema.levels import level_key
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.options import Method, Options, Task
from shiftmon.shift import Comparison, fit_baseline

__all__ = ["Baseline", "Labels", "Measurement"]


class ArrowStream(Protocol):
    """A Polars or Arrow table, or any other that Arrow can read."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


TableLike: TypeAlias = pd.DataFrame | ArrowStream
ColumnName = str | int
ColumnNames = ColumnName | Iterable[ColumnName]
Labels = Literal["complete", "incomplete", "immature"]

MOST_YARDSTICKS = 8

# More threads gain little on these matrices, stall on a busy machine, and change a result's last digits.
_on_one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class Baseline:
    """A baseline that is prepared once, and compared with many windows.

    Parameters:
        frame: A pandas, Polars or Arrow table.
        sampling: Describes the whole, where `frame` is a sample of it. The others are those of
            `shiftmon.compare`.

    Attributes:
        options, features, target, rows: As they were understood from the table.
        order: Row i of the encoded rows is row order[i] of the table.
        ids: The table's `id` column, in the table's order.

    Examples:
        >>> import numpy as np, pandas as pd, shiftmon
        >>> debt, luck = np.random.default_rng(0).normal(size=(2, 4000))
        >>> loans = pd.DataFrame({"debt": debt, "bad": debt + luck > 1})
        >>> baseline = shiftmon.Baseline(loans[:2000], label="bad")
        >>> baseline.compare(loans[2000:]).verdict
        'stable'
        >>> baseline.compare(loans[2000:].assign(bad=(debt + luck > 0)[2000:])).verdict
        'concept_shift'
        >>> shiftmon.Baseline.from_bytes(baseline.to_bytes())
        Baseline(rows=2000, features=1, label='bad')
    """

    @checks_keywords
    def __init__(
        self,
        frame: TableLike,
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
        sampling: Sampling | None = None,
    ) -> None:
        encoder, encoded = Encoder.fit(frame, Options.among(locals()), sampling)
        self._prepare(encoder, encoded, _ids(frame, encoder.options.id), None)

    def compare(
        self,
        window: TableLike,
        *,
        sampling: Sampling | None = None,
        usual_rows: float | None = None,
        labels: Labels = "complete",
    ) -> Result:
        """Measure how a window differs from this baseline.

        Parameters:
            window: A table with the baseline's features. It may lack some or all labels.
            sampling: Describes the whole, where `window` is a sample of it.
            usual_rows: How many rows a window normally has. Under half or over twice that is a fault.
            labels: "incomplete" where missing labels may still arrive, which makes the result provisional,
                and "immature" where those that are in must not be used yet.

        Examples:
            >>> rows = pd.DataFrame({"size": np.random.default_rng(0).normal(size=1200)})
            >>> Baseline(rows[:1000]).compare(rows[1000:], usual_rows=1000).notes[0].message
            'The window has 200 rows, where 1,000 are usual.'
        """
        return self.measure(window, sampling=sampling, usual_rows=usual_rows, labels=labels).result()

    @_on_one_thread
    def measure(
        self,
        window: TableLike,
        *,
        sampling: Sampling | None = None,
        usual_rows: float | None = None,
        labels: Labels = "complete",
        period: timedelta | None = None,
    ) -> Measurement:
        """`compare`, stopping short of the Result, for a caller that has notes of its own to add.

        `period` is the windows' length, which is otherwise read from the window's times.

        Examples:
            >>> rows = pd.DataFrame({"size": np.random.default_rng(0).normal(size=2000)})
            >>> found = Baseline(rows[:1000]).measure(rows[1000:])
            >>> found.result([Note("late", None, "The rows came late.", fault=True)]).advice[0].action
            'fix_pipeline'
        """
        if labels not in get_args(Labels):
            raise ConfigError(f"`labels` must be one of {', '.join(get_args(Labels))}, not {labels!r}.")
        encoded = self.encoder.encode(window, sampling)
        sample = encoded.sample
        labelled = 0 if sample.y is None else int(sampling.labelled if sampling else sample.labelled.sum())
        rows = Rows(self.rows, encoded.rows, labelled, len(sample) if len(sample) < encoded.rows else None)
        if labels == "immature" and sample.y is not None:
            sample = replace(sample, y=np.full(len(sample), np.nan))
            encoded = replace(encoded, sample=sample)
        provisional = labels == "incomplete" and sample.y is not None and labelled < encoded.rows

        comparison = Comparison(self.models.shift, sample)
        unusual = None
        if self._rows is not None and len(sample):
            seconds = (
                window_length(sample, self.models.shift.sample) if period is None else period.total_seconds()
            )
            predicted = comparison.window_prediction if self.models.shift.label_fit else None
            side = self._rows.of(sample, encoded.score, predicted)
            unusual = Unusual(self.encoder, encoded, side, self._yardstick(round(seconds)), provisional)
        encoder, performance = self.encoder, self._performance
        top_features = on_top_features(encoder, self.models.shift, self.models.top_features, sample)
        judged = judge(shifts(comparison, self.options), encoded.notes, unusual)
        return Measurement(
            rows=rows,
            shift=judged.shift,
            target=self.target,
            drivers=drivers(judged.shift, encoder),
            performance=performance.compare(encoded, comparison, judged.shift, unusual)
            if performance
            else {},
            provisional=provisional,
            label_rate=label_rate(comparison, judged.shift),
            top_features=top_features,
            columns=on_columns(encoder, comparison, encoded),
            notes=(*judged.notes, *self.notes),
            usual_rows=usual_rows,
            loss=judged.loss,
            broken_inputs=judged.broken_inputs,
        )

    @_on_one_thread
    def prepare_periods(self, period: timedelta) -> None:
        """Measure the baseline's own periods of this length now, and not at the first window.

        They are then saved with it.

        Examples:
            >>> days = pd.date_range("2026-01-01", periods=2000, freq="h")
            >>> rows = pd.DataFrame({"size": np.random.default_rng(0).normal(size=2000), "at": days})
            >>> Baseline(rows, time="at").prepare_periods(timedelta(weeks=1))
        """
        if self._rows is not None:
            self._yardstick(round(period.total_seconds()))

    @property
    def options(self) -> Options:
        return self.encoder.options

    @property
    def features(self) -> tuple[str, ...]:
        return self.encoder.features

    @property
    def target(self) -> Target | None:
        return self.encoder.label.target if self.encoder.label else None

    @property
    def rows(self) -> int:
        return self.encoder.rows

    @property
    def notes(self) -> tuple[Note, ...]:
        """About the baseline itself. Every result repeats them."""
        notes = [*self.encoder.notes, *(self._performance.notes() if self._performance else ())]
        if len(self.order) < self.rows:
            message = (
                f"The statistics use a sample of {len(self.order):,} of the baseline's {self.rows:,} rows."
            )
            notes.append(Note("sampled", None, message))
        return tuple(notes)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and the greatest value of each feature that holds numbers."""
        known = self.encoder.columns
        return {c.name: c.range for c in known if isinstance(c, NumberColumn) and c.source == "numbers"}

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.encoder.columns if column.levels)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whole or not at all. It holds rows, so only its owner may read it.

        Examples:
            >>> Baseline(pd.DataFrame({"size": [1.5, 2.5] * 50})).save("sizes.baseline")
            >>> Baseline.load("sizes.baseline").features
            ('size',)
        """
        path = Path(path)
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
            try:
                storage.write(file, self._saved)
                file.close()
                Path(file.name).replace(path)
            finally:
                Path(file.name).unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Baseline":
        """Read what `save` wrote. A file of an earlier release may be fitted again, from its rows."""
        try:
            with Path(path).open("rb") as file:
                return cls._read(file, str(path))
        except OSError as error:
            raise DataError(f"Cannot read the saved baseline {path}: {error.strerror}.") from None

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        storage.write(buffer := io.BytesIO(), self._saved)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Baseline":
        """`load`, from what `to_bytes` gave."""
        return cls._read(io.BytesIO(data), "The data")

    def __repr__(self) -> str:
        return f"Baseline(rows={self.rows}, features={len(self.features)}, label={self.options.label!r})"

    @_on_one_thread
    def _prepare(
        self, encoder: Encoder, rows: Encoded, ids: Array | None, models: storage.Models | None
    ) -> None:
        if models is None:
            models = _fitted(encoder, rows)
        self.encoder, self.models, self.order, self.ids = encoder, models, rows.order, ids
        self._encoded = rows
        self._performance = (
            BaselinePerformance(encoder, rows, models.performance) if models.performance else None
        )
        self._rows: PredictedRows | None = None
        if models.periods is not None:
            fit = models.shift
            predicted = fit.label_fit.out_of_fold if fit.label_fit else None
            self._rows = PredictedRows(
                fit, models.periods, models.performance, fit.sample, rows.score, predicted
            )

    def _yardstick(self, seconds: int) -> Yardstick:
        assert self._rows is not None
        seconds *= self._rows.sample.time is not None
        known = self.models.yardsticks
        if (found := next((each for each in known if each.window == seconds), None)) is None:
            found = Yardstick.fit(self._rows, seconds)
            self.models = self.models._replace(yardsticks=(*known[-MOST_YARDSTICKS + 1 :], found))
        return found

    @property
    def _saved(self) -> storage.SavedBaseline:
        return storage.SavedBaseline(self.encoder, self._encoded, self.ids, self.models)

    @classmethod
    def _read(cls, file: IO[bytes], name: str) -> "Baseline":
        baseline = cls.__new__(cls)
        baseline._prepare(*storage.read(file, name))
        return baseline


def _fitted(encoder: Encoder, rows: Encoded) -> storage.Models:
    fit = fit_baseline(rows.sample, encoder.levels, encoder.label_kind, encoder.options.seed, encoder.hashes)
    form = encoder.score.form if encoder.score else None
    periods = PeriodModels.fit(fit, rows.score, form) if len(rows.sample) >= FEWEST_ROWS else None
    return storage.Models(fit, fit_top_features(encoder, fit), fit_performance(encoder, rows, fit), periods)


def _ids(frame: TableLike, name: str | None) -> Array | None:
    """Plain numbers as they are, and all others as text, which an archive can hold without pickle."""
    if name is None or (values := Table(frame, "baseline")[name]).isna().all():
        return None
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return values.to_numpy(copy=True)
    present = values.astype(object).where(values.notna(), "")
    return np.array([(level_key(v) or "") if isinstance(v, bytes) else str(v) for v in present])
