"""Classification metrics for labels that are known (0 or 1) or expected (a probability).

With probabilities q, each metric is computed on the expected counts. Its variance is the delta method's,
Σ (∂metric / ∂yᵢ)² qᵢ(1 − qᵢ).
"""

import numpy as np

from shiftmon.performance.readings import Reading, Table
from shiftmon.shift.sample import Array

METRICS = ("accuracy", "roc_auc", "average_precision", "precision", "recall", "f1", "log_loss", "brier")
_TINY = np.finfo(float).eps


class Ranking:
    """ROC AUC and average precision of one class against the rest. Tied scores share their rank."""

    def __init__(self, score: Array) -> None:
        self._order = np.argsort(-score)
        changes = np.diff(score[self._order], prepend=np.inf) != 0
        self._starts = None if changes.all() else np.flatnonzero(changes)

    def read(self, q: Array, weight: Array) -> Table:
        q, weight = q[self._order], weight[self._order]
        parts = [weight, weight * q, weight * weight * q * (1 - q)]
        rows, hits, noise = (
            parts if self._starts is None else (np.add.reduceat(p, self._starts) for p in parts)
        )
        rows_above, hits_above = np.cumsum(rows), np.cumsum(hits)
        positives = hits_above[-1]
        negatives = rows_above[-1] - positives
        if min(positives, negatives) < 1e-9:
            return dict.fromkeys(("roc_auc", "average_precision"), "All labels are of one class.")

        # The Mann-Whitney form: AUC = (Σ positives' ranks − P² / 2) / (P N).
        rank = rows_above[-1] - rows_above + rows / 2
        auc = (hits @ rank - positives**2 / 2) / (positives * negatives)
        auc_slope = (rank - (positives + auc * (negatives - positives))) / (positives * negatives)

        inverse = 1 / np.maximum(rows_above, _TINY)
        precision = hits_above * inverse
        average = hits @ precision / positives
        average_slope = (precision + np.cumsum((hits * inverse)[::-1])[::-1] - average) / positives
        return {
            "roc_auc": Reading(float(auc), float(auc_slope**2 @ noise)),
            "average_precision": Reading(float(average), float(average_slope**2 @ noise)),
        }


def decisions(flagged: Array, q: Array, weight: Array) -> Table:
    """Precision, recall and F1 of one class against the rest, where `flagged` is 1 if it was predicted."""
    mass = weight * q
    noise = mass * weight * (1 - q)
    hits, positives, calls = flagged @ mass, mass.sum(), flagged @ weight
    inside = flagged @ noise
    outside = max(noise.sum() - inside, 0)

    def ratio(of_positives: float, of_calls: float, why_not: str) -> Reading | str:
        whole = of_positives * positives + of_calls * calls
        if whole < 1e-9:
            return why_not
        value = hits / whole
        spread = (1 - of_positives * value) ** 2 * inside + (of_positives * value) ** 2 * outside
        return Reading(float(value), float(spread / whole**2))

    return {
        "precision": ratio(0, 1, "No row is predicted positive."),
        "recall": ratio(1, 0, "No label is positive."),
        "f1": ratio(0.5, 0.5, "No row is positive or predicted positive."),
    }


def mean_loss(loss: Array, unknown: float, q: Array, weight: Array) -> Reading:
    """`loss` and `q` are classes × rows. A class that the baseline never had costs `unknown`."""
    weighted = q * loss
    mean = weighted.sum(axis=0)
    variance = np.einsum("ij,ij->j", weighted, loss) - mean**2
    total = weight.sum()
    value = (weight @ mean + unknown * round(total - (q @ weight).sum(), 6)) / total
    return Reading(float(value), max(float(weight**2 @ variance / total**2), 0.0))


class Judge:
    """Every metric that a score allows. With more than two classes, means over those that occur."""

    def __init__(
        self, classes: int, ranks: Array | None, predicted: Array | None, chances: Array | None
    ) -> None:
        """`ranks` and `chances` are classes × rows, and `predicted` is a class for each row."""
        self._scored = [1] if classes == 2 else list(range(classes))
        self._rankings = {} if ranks is None else {k: Ranking(ranks[k]) for k in self._scored}
        self._flagged = (
            None if predicted is None else (predicted == np.arange(classes)[:, None]).astype(float)
        )
        self._losses = {} if self._flagged is None else {"accuracy": (self._flagged, 0.0)}
        if chances is not None:
            # As in scikit-learn, the Brier score of two classes is that of the positive one alone.
            scale = 0.5 if classes == 2 else 1.0
            self._losses["log_loss"] = (-np.log(np.maximum(chances, _TINY)), -np.log(_TINY))
            self._losses["brier"] = (scale * (1 + (chances**2).sum(axis=0) - 2 * chances), 2 * scale)
        self._why_not = (
            "The score is not a probability." if ranks is not None else "The score is only a class."
        )

    def read(self, q: Array, weight: Array) -> Table:
        table: Table = dict.fromkeys(METRICS, self._why_not)
        table |= {name: mean_loss(*loss, q, weight) for name, loss in self._losses.items()}
        if len(self._scored) == 1:
            return table | self._one_class(1, q, weight)
        occurring = np.flatnonzero(q @ weight >= 0.5 * weight[weight > 0].min())
        parts = [self._one_class(k, q, weight) for k in occurring]
        return table | {name: _mean([part[name] for part in parts]) for name in (parts[0] if parts else ())}

    def _one_class(self, k: int, q: Array, weight: Array) -> Table:
        ranked = self._rankings[k].read(q[k], weight) if self._rankings else {}
        return ranked if self._flagged is None else ranked | decisions(self._flagged[k], q[k], weight)


def _mean(readings: list[Reading | str]) -> Reading | str:
    """A class that is never predicted has a precision of 0, as in scikit-learn."""
    known = [reading for reading in readings if isinstance(reading, Reading)]
    if not known:
        return readings[0]
    count = len(readings)
    return Reading(sum(r.value for r in known) / count, sum(r.variance for r in known) / count**2)
