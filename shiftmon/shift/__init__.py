"""The decomposition of dataset shift, its tests and its drivers. Arrays in, figures out, and no I/O.

`decompose(Comparison(fit_baseline(...), window), Thresholds())` is one check.
"""

from shiftmon.shift.baseline_fit import BaselineFit, fit_baseline
from shiftmon.shift.comparison import Comparison
from shiftmon.shift.decomposition import decompose
from shiftmon.shift.findings import Decomposition, Thresholds
from shiftmon.shift.sample import Sample
from shiftmon.shift.thesis import difference

__all__ = [
    "BaselineFit",
    "Comparison",
    "Decomposition",
    "Sample",
    "Thresholds",
    "decompose",
    "difference",
    "fit_baseline",
]
