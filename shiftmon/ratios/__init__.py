"""Estimators of the density ratio p(x) / q(x) of a window (P) to a baseline (Q).

Equation and section numbers refer to F. M. Polo, "Covariate Shift Adaptation and Dataset Shift Decomposition
in Machine Learning", University of São Paulo, 2021.
"""

from shiftmon.ratios.classifier import Classifier
from shiftmon.ratios.gmkliep import GMKLIEP
from shiftmon.ratios.kde import KDE
from shiftmon.ratios.kliep import KLIEP
from shiftmon.ratios.kmm import KMM
from shiftmon.ratios.kulsif import KuLSIF
from shiftmon.ratios.llkliep import LLKLIEP
from shiftmon.ratios.lsif import LSIF
from shiftmon.ratios.pmkliep import PMKLIEP
from shiftmon.ratios.rulsif import RuLSIF
from shiftmon.ratios.spectral import SpectralSeries
from shiftmon.ratios.trimmed import Trimmed
from shiftmon.ratios.ulsif import ULSIF

__all__ = [
    "GMKLIEP",
    "KDE",
    "KLIEP",
    "KMM",
    "LLKLIEP",
    "LSIF",
    "PMKLIEP",
    "ULSIF",
    "Classifier",
    "KuLSIF",
    "RuLSIF",
    "SpectralSeries",
    "Trimmed",
]
