"""Total shift = covariate shift + concept shift = label shift + the shift of x given y."""

from dataclasses import replace

import numpy as np

from shiftmon.estimates import Ess, Estimate, Status
from shiftmon.shift import marginal
from shiftmon.shift.concept import LEAST_OVERLAP, concept_shift, matters_from
from shiftmon.shift.dependence import design_effect
from shiftmon.shift.domain import linear_log_ratio
from shiftmon.shift.ess import effective_sample_size, renyi2
from shiftmon.shift.findings import Decomposition, Thresholds
from shiftmon.shift.marginal import MeanTest
from shiftmon.shift.pair import Pair
from shiftmon.shift.prepared import FEWEST_ROWS
from shiftmon.shift.scores import Sides

RELEVANT_SHARE = 0.9
"""The features that matter for the label are the fewest that hold this share of its importance."""


def decompose(pair: Pair, thresholds: Thresholds, has_label: bool) -> Decomposition:
    found = _without_labels(pair, thresholds)
    labelled = int(pair.window.labelled.sum())
    prediction = pair.prepared.prediction
    if prediction is not None:
        found = replace(found, expected=pair.expected)
    if prediction is None or labelled < FEWEST_ROWS:
        return found.without_concept(Estimate(_why_no_concept(pair, has_label, labelled)))

    concept = concept_shift(pair, prediction, thresholds)
    matters = matters_from(thresholds, prediction.model.entropy)
    strata = prediction.model.strata(pair.y, pair.has_label, min(labelled, len(pair.prepared.sample)))
    label = marginal.label_shift(strata, _label_sides(pair), thresholds.alpha, matters)
    found = replace(
        found, concept=concept.shift, total=concept.shift, label=label, features_given_label=concept.shift
    )
    if concept.shift.status != "ok":
        return found
    total = _total(found.covariate, concept.shift, thresholds)
    given = marginal.side_given(strata, pair.labelled)
    along = ((strata - strata.mean()) / (strata.std() or 1)).astype(np.float32)
    test = marginal.features_differ(pair.table.scan, pair.labelled_ratio, given, pair.labelled, along)
    value, low, high = marginal.added(total, label, sign=-1)
    rest = marginal.estimate(
        value, low, high, test.p_value, thresholds.alpha, thresholds.covariate, total.lower_bound
    )
    return replace(
        found,
        total=total,
        features_given_label=rest,
        concept_detail=concept.detail,
        concept_drivers=concept.drivers,
        boxes=concept.boxes,
    )


def _label_sides(pair: Pair) -> Sides:
    dependence = pair.prepared.dependence
    return pair.sides_by(max(dependence.passing(*pair.samples), dependence.residuals)).only(pair.has_label)


def _why_no_concept(pair: Pair, has_label: bool, labelled: int) -> Status:
    if not has_label:
        return "no_data"
    if pair.prepared.prediction is None or labelled == len(pair.window):
        return "too_few_rows"
    return "awaiting_labels"


def _without_labels(pair: Pair, thresholds: Thresholds) -> Decomposition:
    ratio, sides = pair.ratio, pair.sides
    flat = np.full(len(sides.weight), sides.t @ sides.weight / sides.weight.sum(), np.float32)
    test = marginal.features_differ(pair.table.scan, ratio, flat, sides)
    covariate = marginal.covariate_shift(ratio, test, sides, thresholds.alpha, thresholds.covariate)
    weights = np.exp(ratio.log_ratio[: sides.split].astype(float))
    total = ratio.by_feature.sum()
    shares = (
        ratio.by_feature / total if total > 0 else np.full(len(ratio.by_feature), 1 / len(ratio.by_feature))
    )
    return replace(
        Decomposition.unmeasured("no_data"),
        covariate=covariate,
        ess=_ess(pair, test),
        covariate_drivers=shares * (covariate.value or 0.0),
        weights=weights / weights.mean(),
        design_effect=max(
            (design_effect(pair.table.scan.z[:16], block) for block in sides.blocks), default=1.0
        ),
        repeated_share=float(pair.prepared.dependence.repeated(pair.window)),
        copied_share=float(pair.window_folds[1].mean()),
    )


def _ess(pair: Pair, test: MeanTest) -> Ess:
    ratio, sides = pair.ratio, pair.sides
    if sides.window_mean(ratio.overlap()) < LEAST_OVERLAP / 5:
        return Ess("no_overlap")
    ess = effective_sample_size(ratio.log_ratio, sides, ratio.error * np.sqrt(test.design_effect))
    if pair.prepared.prediction is None or ess.value is None:
        return ess
    importance = pair.prediction.importance
    ranked = np.argsort(-importance, kind="stable")
    relevant = ranked[: np.searchsorted(np.cumsum(importance[ranked]), RELEVANT_SHARE * importance.sum()) + 1]
    columns = np.flatnonzero(np.isin(pair.table.owners, relevant))
    divergence = renyi2(linear_log_ratio(pair.table.scan.z[columns], sides, ratio.log_prior), sides)[0]
    # Fewer features can only raise the ESS (Polo 2021, theorem 5.3).
    return replace(ess, relevant=max(float(np.exp(-divergence)), ess.value))


def _total(covariate: Estimate, concept: Estimate, thresholds: Thresholds) -> Estimate:
    p_value = min(2 * min(covariate.p_value or 1.0, concept.p_value or 1.0), 1.0)
    bound = covariate.lower_bound or concept.lower_bound
    total = marginal.estimate(*marginal.added(covariate, concept), p_value, thresholds.alpha, 0.0, bound)
    return replace(total, detected=bool(covariate.detected or concept.detected))
