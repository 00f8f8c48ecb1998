"""From density ratios to weights that help: diagnostics, flattening, fewer dimensions and validation."""

from shiftmon.adaptation.information import InformationSelector
from shiftmon.adaptation.prediction import Prediction
from shiftmon.adaptation.projection import Projection
from shiftmon.adaptation.reduced import Reduced, kmm_w, principal_components
from shiftmon.adaptation.validation import WeightedScorer, weighted_risk
from shiftmon.adaptation.weights import clip, ess, flatten, generalization_bound, renyi

__all__ = [
    "InformationSelector",
    "Prediction",
    "Projection",
    "Reduced",
    "WeightedScorer",
    "clip",
    "ess",
    "flatten",
    "generalization_bound",
    "kmm_w",
    "principal_components",
    "renyi",
    "weighted_risk",
]
