"""What a result's findings are put down to. The verdict names shifts alone, so every output asks here too."""

from typing import Literal

from shiftmon.figures import BrokenInput, Estimate, ResultFigures
from shiftmon.schema.options import Options

Failure = Literal["input_failure", "model_failure"]

SCORE_WARNINGS = frozenset({"score_distribution", "calibration"})
"""Codes of notes that are no fault, and yet raise a warning."""
LARGE_COVARIATE: float = Options.model_fields["min_covariate"].default
BEYOND_USUAL = 2.45
"""A squared normal deviate's 99th percentile over its 90th, which is what `usual` gives."""


def failure(result: ResultFigures) -> Failure | None:
    """What has failed, other than by concept shift, under the name of the alert that would page for it."""
    loss = result.loss
    high_loss = loss and loss.detected and (loss.score_changed or not result.concept.detected)
    if high_loss and not broken_features(result):
        return "model_failure"
    return "input_failure" if result.broken_inputs else None


def unjudged(result: ResultFigures) -> str | None:
    """What could have failed unseen."""
    if result.broken_inputs is None:
        return "the inputs"
    if result.target and (result.loss is None or result.concept.status == "too_few_rows"):
        return "the model's loss"
    return None


def broken_features(result: ResultFigures) -> list[BrokenInput]:
    """They fake shifts, and the loss that the rows should give."""
    return [each for each in result.broken_inputs or () if each.role == "feature"]


def blames_serving(result: ResultFigures) -> bool:
    if not failure(result) or broken_features(result):
        return False
    return bool(result.broken_inputs or (result.loss and result.loss.score_changed))


def concept_changed(result: ResultFigures) -> bool:
    return bool(result.concept.detected) and not broken_features(result)


def population_moved(result: ResultFigures) -> bool:
    moved = bool(result.covariate.detected) or result.covariate.status == "no_overlap"
    return moved and not broken_features(result)


def can_estimate(result: ResultFigures) -> bool:
    """A metric's estimate rests on the features and the score meaning what they did."""
    return not (result.broken_inputs or blames_serving(result))


def concept_explains_metrics(result: ResultFigures) -> bool:
    """Whether a metric's gap from its estimate may be called the effect of concept shift."""
    return concept_changed(result) and bool(result.concept.value) and can_estimate(result)


def large_but_usual(result: ResultFigures) -> dict[str, Estimate]:
    """The shifts that are plain to see, and that the baseline's own periods have too."""
    covariate, concept = result.covariate, result.concept
    # Clear of 0 and yet not significant: only the baseline's periods raise a p-value so.
    within_periods = covariate.low and (covariate.p_value or 0) > 0.05
    found = {
        "covariate": (covariate.value or 0) >= LARGE_COVARIATE and (_near_usual(covariate) or within_periods),
        "concept": _concept_matters(result) and _near_usual(concept),
    }
    shifts = {"covariate": covariate, "concept": concept}
    return {kind: e for kind, e in shifts.items() if found[kind] and e.usual and e.detected is False}


def doubtful(result: ResultFigures) -> list[str]:
    """The shifts that were not detected, although their estimates are large and beyond the usual."""
    # New levels beside the known ones are growth, though the baseline has no rows like theirs.
    grown = result.covariate.low and any(note.code == "unseen_levels" for note in result.notes)
    large = {"covariate": _is_bounded(result) and not grown, "concept": _concept_matters(result)}
    usual = large_but_usual(result)
    return [
        kind
        for kind in large
        if large[kind] and getattr(result, kind).detected is False and kind not in usual
    ]


def _is_bounded(result: ResultFigures) -> bool:
    return result.covariate.lower_bound or result.ess.upper_bound


def _concept_matters(result: ResultFigures) -> bool:
    detail = result.concept_detail
    return detail is not None and (result.concept.value or 0) > detail.matters_from


def _near_usual(shift: Estimate) -> bool:
    return (shift.value or 0) <= BEYOND_USUAL * (shift.usual or 0)
