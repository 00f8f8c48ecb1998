"""The decomposition of dataset shift, its tests and its drivers. Arrays in, figures out, and no I/O."""

from shiftmon.shift.difference import difference
from shiftmon.shift.findings import Decomposition, Thresholds
from shiftmon.shift.reference import BaselineFit
from shiftmon.shift.sample import Sample

__all__ = ["BaselineFit", "Decomposition", "Sample", "Thresholds", "difference"]
