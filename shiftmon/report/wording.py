"""The plain-text words that every output shares, so that all of them tell one story."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shiftmon.figures import (
    ALL_ROWS,
    Driver,
    Ess,
    Estimate,
    Metric,
    Region,
    ResultFigures,
    Status,
    Target,
    Verdict,
)
from shiftmon.formatting import alike, nats, number, percent
from shiftmon.report import causes
from shiftmon.schema.names import listing

VERDICTS: dict[Verdict, str] = {
    "stable": "stable",
    "covariate_shift": "covariate shift",
    "concept_shift": "concept shift",
    "both": "both shifts",
    "undetermined": "undetermined",
}
STATUS_REASONS: dict[Status, str] = {
    "ok": "",
    "no_data": "there is no data",
    "too_few_rows": "there are too few rows",
    "awaiting_labels": "labels are not in yet",
    "no_overlap": "the window lies outside the baseline",
}
# The first of these that a result has stands for the model's performance.
METRIC_NAMES = {
    "roc_auc": "ROC AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "accuracy": "accuracy",
    "average_precision": "average precision",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "log_loss": "log loss",
    "brier": "Brier score",
}
NEARLY_ALL_ROWS = 0.9
NO_LABEL = "no label was named"
SERVED_WRONGLY = "the cause lies in how the model is served or logged"
FAKED = "distorted by the broken input"


def size(estimate: Estimate) -> str:
    """A measured shift without its unit."""
    if estimate.value is None or not estimate.lower_bound:
        return nats(estimate.value)
    return f"≥ {nats(round(estimate.value, 4))}"


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{nats(estimate.low)} to {nats(estimate.high)}"


def usual(figure: Estimate | Ess) -> str:
    """What the baseline's own periods give, or "" where they do not differ."""
    if not figure.usual or figure.value is None:
        return ""
    if isinstance(figure, Ess):
        return f"down to {percent(figure.usual)} is usual" if figure.usual < 1 else ""
    return f"up to {nats(figure.usual)} is usual"


def shift(estimate: Estimate) -> str:
    if estimate.value is None:
        return f"not measured: {STATUS_REASONS[estimate.status]}"
    text = f"{size(estimate).replace('≥', 'at least')} nats"
    details = "; ".join(
        filter(None, [interval(estimate) and f"95% interval {interval(estimate)}", usual(estimate)])
    )
    return f"{text} ({details})" if details else text


def finding(result: ResultFigures, estimate: Estimate) -> str:
    if estimate.value is None:
        return shift(estimate)
    if causes.broken_features(result) and estimate is not result.label:
        return FAKED
    return "detected" if estimate.detected else "not detected"


def ess(figure: Ess) -> str:
    text = percent(figure.value)
    return f"≤ {text}" if figure.upper_bound and text[0].isdigit() else text


def why_no_concept(result: ResultFigures) -> str:
    return STATUS_REASONS[result.concept.status] if result.target else NO_LABEL


def reach(result: ResultFigures) -> str:
    """How small a concept shift this window could have shown, where it showed none."""
    if (
        result.concept_detail is None
        or result.concept.detected is not False
        or causes.broken_features(result)
    ):
        return ""
    return f"could reveal {nats(result.concept_detail.smallest_detectable)} nats or more"


def verdict(result: ResultFigures) -> str:
    """What has failed or else the verdict, in a few words, with what it leaves open."""
    if failure := causes.failure(result):
        return failure.replace("_", " ") + (" and concept shift" if causes.concept_changed(result) else "")
    name, status = VERDICTS[result.verdict], result.covariate.status
    if status == "ok" and result.target:
        status = result.concept.status
    if status != "ok":
        return f"{name} ({status.replace('_', ' ')})"
    if result.provisional:
        return f"{name} (provisional)"
    return f"{name} (noisy)" if result.verdict == "stable" and causes.doubtful(result) else name


def leading(parts: Sequence[Driver], limit: int) -> list[tuple[Driver, float]]:
    """The largest drivers with their shares of the shift, down to a twentieth of it."""
    whole = sum(part.nats for part in parts if part.nats > 0)
    return [(part, part.nats / whole) for part in parts[:limit] if part.nats > whole / 20]


def drivers(parts: Sequence[Driver], limit: int = 3) -> str:
    return ", ".join(f"{part.feature} ({share:.0%})" for part, share in leading(parts, limit))


def outcome(target: Target | None, of_class: str | None) -> str:
    """What a rate or a mean is of, such as "rate of defaulted = yes"."""
    label = target.column if target else "label"
    return f"mean {label}" if of_class is None else f"rate of {label} = {of_class}"


def outcome_value(value: float | None, of_class: str | None) -> str:
    return number(value) if of_class is None else percent(value)


def region(found: Region, target: Target | None) -> str:
    expected, observed = (outcome_value(value, found.outcome) for value in (found.expected, found.observed))
    return (
        f"{found.rule}: {percent(found.share)} of rows, "
        f"{outcome(target, found.outcome)} expected {expected}, observed {observed}"
    )


def metric_name(key: str) -> str:
    return METRIC_NAMES.get(key, key.replace("_", " "))


def metrics(result: ResultFigures) -> dict[str, Metric]:
    """The model's metrics, the most telling first, without estimates that a broken input distorts."""
    known = {key: result.performance[key] for key in METRIC_NAMES if key in result.performance}
    found = known | result.performance
    if causes.can_estimate(result):
        return found
    unknown: dict[str, Any] = dict.fromkeys(
        ("estimated", "low", "high", "covariate_effect", "concept_effect")
    )
    return {key: replace(metric, **unknown) for key, metric in found.items()}


def main_metric(result: ResultFigures) -> str | None:
    """The key of the metric to quote: one that dropped, or else the most telling one with figures."""
    usable = {
        key: metric
        for key, metric in metrics(result).items()
        if metric.baseline is not None and (metric.realized, metric.estimated) != (None, None)
    }
    return next((key for key, metric in usable.items() if metric.dropped), next(iter(usable), None))


def effect(result: ResultFigures, *, explained: bool = True) -> str:
    """One sentence on the model's performance, or "". `explained` splits a drop among the detected shifts."""
    key = main_metric(result)
    if key is None:
        return ""
    metric = metrics(result)[key]
    name, before = f"The model's {metric_name(key)}", f"against {number(metric.baseline)} on the baseline"
    if metric.realized is None:
        return f"{name} is estimated at {number(metric.estimated)} without labels, {before}."
    sentence = f"{name} is {number(metric.realized)}, {before}"
    if metric.concept_effect is None or not (metric.dropped and explained):
        return f"{sentence}."
    first, rest = (
        alike(part, metric.baseline, "+") for part in (metric.covariate_effect, metric.concept_effect)
    )
    if causes.concept_explains_metrics(result):
        return f"{sentence}: {first} from covariate shift and {rest} from concept shift."
    if causes.population_moved(result):
        return f"{sentence}: {first} from covariate shift and {rest} unexplained."
    return f"{sentence}."


def loss(result: ResultFigures) -> str:
    """One sentence on the model's loss, or "" where it cannot be judged."""
    if (found := result.loss) is None or causes.broken_features(result):
        return ""
    return (
        f"The loss is {number(found.ratio)} times what these rows should give "
        f"(95% interval {number(found.low)} to {number(found.high)})"
        f"{', which is unusual for this baseline' if found.detected else ''}."
    )


def headline(result: ResultFigures) -> str:
    """What has failed, or else the verdict."""
    if features := causes.broken_features(result):
        return (
            f"Input failure in {listing((each.column for each in features), 3)}, which the model relies on. "
            "Until that is mended, the shifts say nothing about the population or the label."
        )
    if (failure := causes.failure(result)) is None:
        return shift_headline(result)
    if result.broken_inputs:
        what = f"the score {result.broken_inputs[0].column!r} arrives broken, so {SERVED_WRONGLY}"
    elif causes.blames_serving(result):
        what = f"the scores follow the features in another way, so {SERVED_WRONGLY}"
    else:
        what = "the loss is far above what these rows should give"
    failed = f"{failure.replace('_', ' ').capitalize()}: {what}"
    if result.verdict == "stable":
        return f"{failed}. No shift was found that explains it."
    return f"{failed}. {shift_headline(result)}"


def shift_headline(result: ResultFigures) -> str:
    """The verdict in a sentence. It claims that nothing was found, never that nothing changed."""
    if result.verdict == "undetermined" and result.covariate.status != "ok":
        return f"Undetermined: shift was not measured, as {STATUS_REASONS[result.covariate.status]}."
    link = f"the link between the features and {result.target.column if result.target else 'the label'}"
    changed = f"Concept shift: {link} changed{_mostly(result.drivers.concept)}"
    where = _mostly(result.drivers.covariate)
    calm = "no change that matters was found in the population"
    held = f"no change that matters was found in {link}"
    stable = f"Stable: {calm} or in {link}"
    if result.concept.value is None:
        held = f"concept shift was not measured, as {why_no_concept(result)}"
        stable = f"Stable: {calm}; {held}"
    sentences: dict[Verdict, str] = {
        "stable": stable,
        "covariate_shift": f"Covariate shift: the population changed{where}; {held}",
        "concept_shift": changed,
        "both": f"{changed}; the population changed too{where}",
        "undetermined": f"Undetermined: {calm}, but {held}",
    }
    return f"{sentences[result.verdict]}{_caveats(result)}."


def _caveats(result: ResultFigures) -> str:
    caveats = [
        f"{nats(getattr(result, kind).value)} nats of {kind} shift could not be told from noise"
        for kind in causes.doubtful(result)
    ]
    caveats += [
        f"{nats(found.value)} nats of {kind} shift is like the baseline's own periods, where {usual(found)}"
        for kind, found in causes.large_but_usual(result).items()
        if result.verdict in ("stable", "undetermined")
    ]
    if result.provisional and result.concept.value is not None:
        caveats.append("provisional, as labels are still arriving")
    if (detail := result.concept_detail) and detail.measured_share < NEARLY_ALL_ROWS:
        caveats.append(
            f"concept shift could be measured on only {percent(detail.measured_share)} of the rows"
        )
    return f" ({'; '.join(caveats)})" if caveats else ""


def row_counts(result: ResultFigures) -> str:
    rows = result.rows
    details = [f"{rows.labelled:,} labelled"] if result.target else []
    details += [f"{rows.sampled:,} sampled"] if rows.sampled else []
    detail = f" ({', '.join(details)})" if details else ""
    return f"{rows.window:,} window rows{detail} against {rows.baseline:,} baseline rows"


def _mostly(parts: Sequence[Driver]) -> str:
    main = [(part.feature, share) for part, share in leading(parts, 2) if share >= 0.2]
    if main and main[0][0] == ALL_ROWS:
        return " across all rows"
    named = [(feature, share) for feature, share in main if feature != ALL_ROWS]
    if not named:
        return ""
    extent = "mostly" if sum(share for _, share in named) >= 0.5 else "most of all"
    return f", {extent} in {' and '.join(feature for feature, _ in named)}"
