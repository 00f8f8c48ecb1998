"""The verdict, and what to do about it."""

from collections.abc import Iterator

from shiftmon.estimates import Estimate
from shiftmon.explain.remarks import main_drivers, poor_overlap
from shiftmon.formatting import percent
from shiftmon.result import ALL_ROWS, Advice, Result, Verdict
from shiftmon.schema.names import listing

LEAST_ESS = 0.1
"""Below this, weights rest on too few rows to help."""
HARMLESS_ESS = 0.95
UNIFORM_SHARE = 0.8
"""Of a concept shift that is alike on all rows, for recalibration to mend it."""


def verdict(covariate: Estimate, concept: Estimate, has_label: bool) -> Verdict:
    moved = bool(covariate.detected) or covariate.status == "no_overlap"
    if concept.detected:
        return "both" if moved else "concept_shift"
    if moved:
        return "covariate_shift"
    measured = covariate.status == "ok" and (concept.status == "ok" or not has_label)
    return "stable" if measured else "undetermined"


def advice(result: Result) -> tuple[Advice, ...]:
    """The most urgent first."""
    steps = [*_on_faults(result), *_on_concept(result), *_on_population(result), *_on_gaps(result)]
    if steps:
        return tuple(steps)
    if result.verdict == "stable":
        return (Advice("nothing", "Nothing to do: no shift that matters was found."),)
    return (Advice("nothing", "Nothing to do: the features that moved hardly matter for the label."),)


def _dropped(result: Result) -> bool:
    return any(metric.dropped for metric in result.performance.values())


def _on_faults(result: Result) -> Iterator[Advice]:
    if faults := [note for note in result.notes if note.fault]:
        columns = list(dict.fromkeys(note.column for note in faults if note.column))
        subject = f"that feeds {listing(columns)}" if columns else "that delivers the rows"
        yield Advice("fix_pipeline", f"Check the pipeline {subject}. {faults[0].message}")
    elif result.verdict == "stable" and _dropped(result):
        yield Advice(
            "fix_pipeline", "The data held but the model got worse: check which model makes the scores."
        )


def _on_concept(result: Result) -> Iterator[Advice]:
    if not result.concept.detected:
        return
    least = result.concept_detail.least if result.concept_detail else None
    if result.provisional and not (least and least.detected):
        yield Advice(
            "wait", "Wait for the remaining labels: they could still explain this concept shift away."
        )
        return
    parts = result.drivers.concept
    uniform = sum(part.nats for part in parts if part.feature == ALL_ROWS)
    ranking = result.performance.get("roc_auc")
    if uniform >= UNIFORM_SHARE * (result.concept.value or 0) > 0 and not (ranking and ranking.dropped):
        yield Advice("recalibrate", "Recalibrate on recent labels: the label moved about alike on all rows.")
    else:
        named = [p.feature for p in parts[:3] if p.feature != ALL_ROWS and p.nats >= parts[0].nats / 5]
        changes = ["moved on all rows"] if parts and parts[0].feature == ALL_ROWS else []
        changes += [f"now depends on {listing(named)} in another way"] if named else []
        why = f"the label {' and '.join(changes)}" if changes else "the concept changed"
        yield Advice("retrain", f"Retrain on recent labels: {why}. Reweighting old rows cannot mend that.")


def _on_population(result: Result) -> Iterator[Advice]:
    if result.verdict not in ("covariate_shift", "both"):
        return
    ess = result.ess.value if result.ess.relevant is None else result.ess.relevant
    names = main_drivers(result)
    where = f" (see {listing(names)})" if names else ""
    if poor_overlap(result) or ess is None or ess < LEAST_ESS:
        yield Advice(
            "collect_labels",
            f"Collect labels for the new kind of rows, of which the baseline has few{where}.",
        )
    elif result.verdict == "covariate_shift" and (
        ess < HARMLESS_ESS or result.ess.relevant is None or _dropped(result)
    ):
        yield Advice(
            "reweight",
            f"Reweight the baseline's rows towards the window when you next train{where}. `shiftmon weights` "
            f"gives the weights, and about {percent(ess)} of the baseline stays effective (ESS).",
        )


def _on_gaps(result: Result) -> Iterator[Advice]:
    status = result.covariate.status
    if status == "ok" and result.target:
        status = result.concept.status
    if status == "awaiting_labels":
        yield Advice("wait", "Wait for the labels: concept shift cannot be measured without them.")
    elif status == "too_few_rows":
        yield Advice("wait", "Wait for more rows or labels, or use a longer window or baseline.")
    elif status == "no_data":
        side = "window" if result.rows.baseline else "baseline"
        yield Advice("fix_pipeline", f"The {side} has no rows: check that data is arriving.")
    elif status == "no_overlap" and result.verdict == "undetermined":
        yield Advice("collect_labels", "Collect labels for rows like those that have labels in the baseline.")
