"""Total shift = covariate shift + concept shift = label shift + the shift of x given y."""

from dataclasses import replace

import numpy as np

from shiftmon.figures import Estimate, Status
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift.comparison import Comparison
from shiftmon.shift.concept import concept_shift, matters_from
from shiftmon.shift.covariate import features_differ, without_labels
from shiftmon.shift.findings import Decomposition, Thresholds, added, estimate
from shiftmon.shift.label_shift import label_shift, side_given
from shiftmon.shift.score_test import TwoSamples


def decompose(comparison: Comparison, thresholds: Thresholds) -> Decomposition:
    if (rows := min(map(len, comparison.samples))) < FEWEST_ROWS:
        return Decomposition.unmeasured("too_few_rows" if rows else "no_data")
    found = without_labels(comparison, thresholds)
    labelled = int(comparison.window.labelled.sum())
    label_fit = comparison.baseline.label_fit
    if label_fit is not None:
        found = replace(found, expected=comparison.expected)
    if label_fit is None or labelled < FEWEST_ROWS:
        return found.without_concept(Estimate(_why_no_concept(comparison, labelled)))

    concept = concept_shift(comparison, label_fit, thresholds)
    matters = matters_from(thresholds, label_fit.model.entropy)
    strata = label_fit.model.strata(
        comparison.y, comparison.has_label, min(labelled, len(comparison.baseline.sample))
    )
    label = label_shift(strata, _label_sides(comparison), thresholds.alpha, matters)
    found = replace(
        found, concept=concept.shift, total=concept.shift, label=label, features_given_label=concept.shift
    )
    if concept.shift.status != "ok":
        return found
    total = _total(found.covariate, concept.shift, thresholds)
    given = side_given(strata, comparison.labelled)
    along = ((strata - strata.mean()) / (strata.std() or 1)).astype(np.float32)
    test = features_differ(
        comparison.table.screen, comparison.labelled_ratio, given, comparison.labelled, along
    )
    value, low, high = added(total, label, sign=-1)
    rest = estimate(value, low, high, test.p_value, thresholds.alpha, thresholds.covariate, total.lower_bound)
    return replace(
        found,
        total=total,
        features_given_label=rest,
        concept_detail=concept.detail,
        concept_drivers=concept.drivers,
        boxes=concept.boxes,
    )


def _label_sides(comparison: Comparison) -> TwoSamples:
    dependence = comparison.baseline.dependence
    return comparison.sides_by(max(dependence.short_term(*comparison.samples), dependence.residuals)).only(
        comparison.has_label
    )


def _why_no_concept(comparison: Comparison, labelled: int) -> Status:
    if comparison.baseline.label_kind is None:
        return "no_data"
    if comparison.baseline.label_fit is None or labelled == len(comparison.window):
        return "too_few_rows"
    return "awaiting_labels"


def _total(covariate: Estimate, concept: Estimate, thresholds: Thresholds) -> Estimate:
    p_value = min(2 * min(covariate.p_value or 1.0, concept.p_value or 1.0), 1.0)
    bound = covariate.lower_bound or concept.lower_bound
    total = estimate(*added(covariate, concept), p_value, thresholds.alpha, 0.0, bound)
    return replace(total, detected=bool(covariate.detected or concept.detected))
