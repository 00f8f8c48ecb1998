"""All that can be learnt from the baseline before any window is seen."""

from dataclasses import dataclass, replace

import numpy as np

from shiftmon.shift.basis import Basis
from shiftmon.shift.crossfit import Table
from shiftmon.shift.dependence import Dependence, time_scale
from shiftmon.shift.labels import ClassModel, LabelModel, NumberModel, Outcome
from shiftmon.shift.sample import Array, Sample
from shiftmon.shift.scan import Scan
from shiftmon.shift.shortlist import shortlist

FEWEST_ROWS = 50
WATCHED_COLUMNS = 20


@dataclass(frozen=True)
class Prediction:
    """The baseline's model of the label."""

    model: LabelModel
    columns: Array
    """The positions in the basis of the columns that the model reads."""
    out_of_fold: Array
    importance: Array
    watched: tuple[int, ...]
    """The positions in the basis of the columns that matter most."""

    def outcome(self, sample: Sample) -> Outcome:
        return self.model.outcome(filled_labels(sample), self.out_of_fold)


@dataclass(frozen=True)
class Prepared:
    sample: Sample
    levels: Array
    basis: Basis
    dependence: Dependence
    fold: Array
    prediction: Prediction | None


def filled_labels(sample: Sample) -> Array:
    """Labels with a stand-in where they are missing. Such rows get weight 0."""
    known = sample.labelled
    if sample.y is None or not known.any():
        return np.zeros(len(sample))
    return np.where(known, sample.y, sample.y[known.argmax()])


def prepare(sample: Sample, levels: Array, classes: int | None, seed: int) -> Prepared:
    """The sample must have at least `FEWEST_ROWS` rows."""
    basis = Basis.fit(sample.x, levels)
    y, weight = filled_labels(sample), sample.shares * sample.labelled
    columns = shortlist(basis, [sample.x], _label_scores(y, classes) * weight)
    table = table_of(basis, columns, levels, sample.x)
    dependence = Dependence.fit(sample, table.scan.z, seed)
    table = table._replace(caution=dependence.caution(table.scan.z, sample))
    fold = dependence.folds(sample)
    kind = ClassModel if classes else NumberModel
    if classes is None or sample.labelled.sum() < FEWEST_ROWS or not kind.can_fit(y[sample.labelled]):
        return Prepared(sample, levels, basis, dependence, fold, None)

    model, out_of_fold, importance = kind.fit(y, weight, table, fold, classes)
    ranked = np.argsort(-importance[table.owners], kind="stable")
    watched = tuple(columns[_one_each_first(ranked, table.owners)][:WATCHED_COLUMNS].tolist())
    prediction = Prediction(model, columns, out_of_fold, importance, watched)
    residuals = time_scale(sample.time, _residual_series(prediction.outcome(sample), weight))
    return Prepared(sample, levels, basis, replace(dependence, residuals=residuals), fold, prediction)


def table_of(basis: Basis, columns: Array, levels: Array, *sides: Array, spare: int = 0) -> Table:
    kept = basis.only(columns)
    return Table(
        sides, levels, Scan(kept.encode(*sides, spare=spare), len(basis), basis.flags, spare), kept.features
    )


def _label_scores(y: Array, classes: int | None) -> Array:
    if classes:
        return y == np.arange(min(classes, 8))[:, None]
    return np.searchsorted(np.sort(y), y)[None]


def _one_each_first(ranked: Array, owners: Array) -> Array:
    """The same order, but for a feature's further columns, which come after every feature's first."""
    first = np.zeros(len(ranked), bool)
    first[np.unique(owners[ranked], return_index=True)[1]] = True
    return np.concatenate([ranked[first], ranked[~first]])


def _residual_series(outcome: Outcome, weight: Array) -> Array:
    residual = outcome.family.score(outcome.y, outcome.offset)[0][: outcome.family.scanned] * weight
    main = np.argsort(-(residual**2).sum(axis=1))[:4]
    return residual[main]
