"""The deployed model's metrics: realized where labels are in, and estimated where they are not."""

from shiftmon.performance.classes import ClassEstimator
from shiftmon.performance.numbers import NumberEstimator
from shiftmon.performance.readings import Reader, Reading, Readings, Scored

__all__ = ["ClassEstimator", "NumberEstimator", "Reader", "Reading", "Readings", "Scored"]
