"""The deployed model's metrics: realized where labels are in, and estimated where they are not."""

from shiftmon.performance.fit import PerformanceFit
from shiftmon.performance.values import MetricEvaluator, MetricSets, MetricValue, ModelSpec, ScoredRows

__all__ = ["MetricEvaluator", "MetricSets", "MetricValue", "ModelSpec", "PerformanceFit", "ScoredRows"]
