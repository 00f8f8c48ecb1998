"""`Baseline` and `compare`: from two tables to a Result."""

import io
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, Literal, get_args

import numpy as np
from pydantic import TypeAdapter
from threadpoolctl import ThreadpoolController

from shiftmon import storage
from shiftmon.columns.encoder import Encoder
from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.sampling import Sampling
from shiftmon.columns.table import Table
from shiftmon.errors import ConfigError, DataError
from shiftmon.explain.columns import columns
from shiftmon.explain.deployed import Deployed
from shiftmon.explain.drivers import drivers, label_rate
from shiftmon.explain.measurement import Measurement, unmeasured
from shiftmon.result import Note, Result, Rows, Target, TopFeatures
from shiftmon.schema.options import Options
from shiftmon.shift import BaselineFit, Decomposition, Sample, Thresholds, difference
from shiftmon.shift.sample import Array

__all__ = ["Baseline", "Labels", "Measurement", "compare", "unmeasured"]

Labels = Literal["complete", "incomplete", "immature"]

# More threads gain little on these matrices, stall on a busy machine, and change a result's last digits.
_on_one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


def compare(baseline: Any, window: Any, **options: Any) -> Result:
    """How `window` differs from `baseline`. Each is a pandas, Polars or Arrow table.

    The usual options are `label`, `score`, `time`, `id` and `group`. docs/library.md lists them all.
    """
    return Baseline(baseline, **options).compare(window)


class Baseline:
    """A baseline that is prepared once and compared with many windows. It takes the options of `compare`."""

    @_on_one_thread
    def __init__(self, frame: Any, *, sampling: Sampling | None = None, **options: Any) -> None:
        self.encoder, encoded = Encoder.fit(frame, Options.of(**options), sampling)
        self.order = encoded.order
        """Row i of `reference.sample` is row order[i] of the frame."""
        self.ids = _ids(frame, self.options.id)
        """The frame's `id` column, in the frame's order."""
        self.reference = self._fit(encoded.sample, slice(None))
        self._deployed = Deployed.fit(self.encoder, encoded, self.reference)
        self._tops = [self._fit(encoded.sample, top) for top in self._top_features()]

    def compare(
        self,
        window: Any,
        *,
        sampling: Sampling | None = None,
        usual_rows: float | None = None,
        labels: Labels = "complete",
    ) -> Result:
        """How `window` differs from this baseline.

        `sampling` describes the whole, where `window` is a sample of it. `usual_rows` is how many rows a
        window normally has. `labels` is "incomplete" where missing labels may still arrive, which makes the
        result provisional, and "immature" where those that are in must not be used yet.
        """
        return self.measure(window, sampling=sampling, usual_rows=usual_rows, labels=labels).result()

    @_on_one_thread
    def measure(
        self,
        window: Any,
        *,
        sampling: Sampling | None = None,
        usual_rows: float | None = None,
        labels: Labels = "complete",
    ) -> Measurement:
        """`compare`, stopping short of the Result, for a caller that has notes of its own to add."""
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

        found = self._decompose(self.reference, sample, self.encoder.levels)
        deployed = self._deployed
        return Measurement(
            rows=rows,
            shift=found,
            target=self.target,
            drivers=drivers(found, self.encoder),
            performance=deployed.metrics(self.reference, encoded, found, provisional) if deployed else {},
            provisional=provisional,
            label_rate=label_rate(self.encoder.label_kind, self.reference, sample, found),
            top_features=tuple(self._on_top_features(sample)),
            columns=columns(self.encoder, self.reference, encoded),
            notes=(*encoded.notes, *self.notes),
            usual_rows=usual_rows,
        )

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
        notes = list(self.encoder.notes)
        if self._deployed and self.target:
            notes += self._deployed.notes(self.options.score[0], self.target.positive)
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
        """Write one file, whole or not at all. It holds rows, so only its owner may read it."""
        path = Path(path)
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
            try:
                self._write(file)
                file.close()
                Path(file.name).replace(path)
            finally:
                Path(file.name).unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Baseline":
        try:
            with Path(path).open("rb") as file:
                return cls._read(file, str(path))
        except OSError as error:
            raise DataError(f"Cannot read the saved baseline {path}: {error.strerror}.") from None

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        self._write(buffer := io.BytesIO())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Baseline":
        return cls._read(io.BytesIO(data), "The data")

    def __repr__(self) -> str:
        return f"Baseline(rows={self.rows}, features={len(self.features)}, label={self.options.label!r})"

    def _fit(self, sample: Sample, features: Array | slice) -> BaselineFit:
        levels, classes = self.encoder.levels[features], self.encoder.classes
        return BaselineFit.fit(
            replace(sample, x=sample.x[features]), levels=levels, classes=classes, seed=self.options.seed
        )

    def _decompose(self, reference: BaselineFit, window: Sample, levels: Array) -> Decomposition:
        options = self.options
        thresholds = Thresholds(options.alpha, options.min_covariate, options.min_concept)
        found = reference.decompose(window, thresholds)
        if options.method == "residual":
            return found
        theirs = difference(
            reference.sample,
            window,
            levels=levels,
            classes=self.encoder.classes,
            seed=options.seed,
            splits=options.splits,
            thresholds=thresholds,
        )
        return replace(theirs, expected=found.expected, weights=found.weights)

    def _top_features(self) -> list[Array]:
        """For each k of `top_k`, the positions of the k features that matter most for the label."""
        if self.encoder.label is None or not self.reference.importance.any():
            return []
        ranked = np.argsort(-self.reference.importance, kind="stable")
        return [ranked[:k] for k in sorted({min(k, len(ranked)) for k in self.options.top_k})]

    def _on_top_features(self, window: Sample) -> list[TopFeatures]:
        tops = []
        for top, reference in zip(self._top_features(), self._tops, strict=True):
            found = self._decompose(reference, replace(window, x=window.x[top]), self.encoder.levels[top])
            names = tuple(self.encoder.columns[j].name for j in top)
            tops.append(TopFeatures(names, found.total, found.covariate, found.concept))
        return tops

    def _write(self, file: IO[bytes]) -> None:
        folders = {f"reference{i}": r.state() for i, r in enumerate([self.reference, *self._tops])}
        folders["rows"] = {"order": self.order} | ({} if self.ids is None else {"ids": self.ids})
        if self._deployed is not None:
            folders["deployed"] = self._deployed.state()
        storage.write(file, _adapter().dump_json(self.encoder), folders)

    @classmethod
    def _read(cls, file: IO[bytes], name: str) -> "Baseline":
        description, folders = storage.read(file, name)
        baseline = cls.__new__(cls)
        try:
            rows, deployed = folders.pop("rows"), folders.pop("deployed", None)
            baseline.order, baseline.ids = rows["order"], rows.get("ids")
            baseline.encoder = _adapter().validate_json(description)
            baseline._deployed = None if deployed is None else Deployed.restore(deployed)
            references = [BaselineFit.restore(folders[f"reference{i}"]) for i in range(len(folders))]
            baseline.reference, *baseline._tops = references
        except (KeyError, TypeError, ValueError):
            raise storage.damaged(name) from None
        return baseline


@cache
def _adapter() -> TypeAdapter[Encoder]:
    # The names of the encoder's fields, and of the fields within them, are part of the saved format.
    return TypeAdapter(Encoder)


def _ids(frame: Any, name: str | None) -> Array | None:
    if name is None or (values := Table(frame, "baseline")[name]).isna().all():
        return None
    plain = isinstance(values.dtype, np.dtype) and values.dtype.kind != "O"
    return values.to_numpy(copy=True) if plain else values.astype("str").fillna("").to_numpy(dtype=str)
