"""Classification metrics for labels that are known (0 or 1) or expected (a probability).

With probabilities q, each metric is computed on the expected counts. Variances are the delta method's.
If a row adds I₁ to the metric when it is positive and I₀ when it is not, then given the rows the variance is
Σ q(1 − q)(I₁ − I₀)², and for a fresh sample of rows it is Σ q I₁² + (1 − q) I₀².
"""

from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np

from shiftmon.performance.values import MetricTable, MetricValue, mean
from shiftmon.schema.arrays import Array

CLASS_METRICS = ("accuracy", "roc_auc", "average_precision", "precision", "recall", "f1", "log_loss", "brier")
_TINY = np.finfo(float).eps


class WeightedSums(NamedTuple):
    """Sums over the rows in each of some cells, where w is a row's weight."""

    rows: Array
    """Σ w"""
    hits: Array
    """Σ w q"""
    squares: Array
    """Σ w²"""
    square_hits: Array
    """Σ w² q"""
    noise: Array
    """Σ w² q(1 − q)"""

    @staticmethod
    def of_rows(q: Array, weight: Array) -> "WeightedSums":
        hits = weight * q
        square_hits = weight * hits
        return WeightedSums(weight, hits, weight * weight, square_hits, square_hits * (1 - q))

    def metric(self, value: float, if_positive: Array, if_negative: Array) -> MetricValue:
        fresh = self.square_hits @ if_positive**2 + (self.squares - self.square_hits) @ if_negative**2
        return MetricValue(float(value), float(self.noise @ (if_positive - if_negative) ** 2), float(fresh))


class Ranking:
    """ROC AUC and average precision of one class against the rest. Tied scores share their rank."""

    def __init__(self, score: Array) -> None:
        self._order = np.argsort(-score)
        changes = np.diff(score[self._order], prepend=np.inf) != 0
        self._starts = None if changes.all() else np.flatnonzero(changes)

    def evaluate(self, q: Array, weight: Array) -> MetricTable:
        sums = WeightedSums.of_rows(q[self._order], weight[self._order])
        if self._starts is not None:
            sums = WeightedSums(*(np.add.reduceat(part, self._starts) for part in sums))
        hits, misses = sums.hits, sums.rows - sums.hits
        hits_above, misses_above = np.cumsum(hits), np.cumsum(misses)
        positives, negatives = hits_above[-1], misses_above[-1]
        if min(positives, negatives) < 1e-9:
            return dict.fromkeys(("roc_auc", "average_precision"), "All labels are of one class.")

        # The share of the other class that a row is on the right side of (DeLong et al. 1988).
        beats, beaten = 1 - (misses_above - misses / 2) / negatives, (hits_above - hits / 2) / positives
        auc = hits @ beats / positives

        inverse = 1 / np.maximum(hits_above + misses_above, _TINY)
        precision = hits_above * inverse
        average = hits @ precision / positives
        # A row also changes the precision at every lower score.
        gain, dilution = (
            np.cumsum(part[::-1])[::-1] for part in (hits * inverse, hits * inverse * precision)
        )
        return {
            "roc_auc": sums.metric(auc, (beats - auc) / positives, (beaten - auc) / negatives),
            "average_precision": sums.metric(
                average, (precision - average + gain - dilution) / positives, -dilution / positives
            ),
        }


def decisions(flagged: Array, q: Array, weight: Array) -> MetricTable:
    """Precision, recall and F1 of one class against the rest, where `flagged` is 1 if it was predicted."""
    cells, called = np.array([1 - flagged, flagged]), np.array([0.0, 1.0])
    sums = WeightedSums(*(cells @ part for part in WeightedSums.of_rows(q, weight)))

    def ratio(of_positives: float, of_calls: float, why_not: str) -> MetricValue | str:
        whole = of_positives * sums.hits.sum() + of_calls * sums.rows[1]
        if whole < 1e-9:
            return why_not
        value = sums.hits[1] / whole
        if_negative = -value * of_calls * called / whole
        return sums.metric(value, if_negative + (called - value * of_positives) / whole, if_negative)

    return {
        "precision": ratio(0, 1, "No row is predicted positive."),
        "recall": ratio(1, 0, "No label is positive."),
        "f1": ratio(0.5, 0.5, "No row is positive or predicted positive."),
    }


def mean_loss(loss: Array, unknown: float, q: Array, weight: Array) -> MetricValue:
    """`loss` and `q` are classes × rows. A class that the baseline never had costs `unknown`."""
    weighted = q * loss
    means = weighted.sum(axis=0)
    found = mean(means, np.einsum("ij,ij->j", weighted, loss) - means**2, weight)
    new = round(1 - (q @ weight).sum() / weight.sum(), 9)
    return replace(found, value=found.value + unknown * float(new))


class ClassMetrics:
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

    def evaluate(self, q: Array, weight: Array) -> MetricTable:
        table: MetricTable = dict.fromkeys(CLASS_METRICS, self._why_not)
        table |= {name: mean_loss(*loss, q, weight) for name, loss in self._losses.items()}
        if len(self._scored) == 1:
            return table | self._one_class(1, q, weight)
        occurring = np.flatnonzero(q @ weight >= 0.5 * weight[weight > 0].min())
        parts = [self._one_class(k, q, weight) for k in occurring.tolist()]
        return table | {name: _mean([part[name] for part in parts]) for name in (parts[0] if parts else ())}

    def _one_class(self, k: int, q: Array, weight: Array) -> MetricTable:
        ranked = self._rankings[k].evaluate(q[k], weight) if self._rankings else {}
        return ranked if self._flagged is None else ranked | decisions(self._flagged[k], q[k], weight)


def _mean(metrics: list[MetricValue | str]) -> MetricValue | str:
    """A class that is never predicted has a precision of 0, as in scikit-learn."""
    known = [metric for metric in metrics if isinstance(metric, MetricValue)]
    if not known:
        return metrics[0]
    value, variance, fresh = np.sum([astuple(metric) for metric in known], axis=0).tolist()
    return MetricValue(value / len(metrics), variance / len(metrics) ** 2, fresh / len(metrics) ** 2)
