"""The verdict, and what to do about it."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from shiftmon.explain.notes import main_drivers, poor_overlap
from shiftmon.figures import ALL_ROWS, BLIND_SPOTS, Advice, Estimate, Note, Verdict
from shiftmon.formatting import in_percent
from shiftmon.schema.names import listing

if TYPE_CHECKING:
    from shiftmon.explain.measurement import Measurement

LEAST_ESS = 0.1
"""Below this, weights rest on too few rows to help."""
HARMLESS_ESS = 0.95
UNIFORM_SHARE = 0.8
"""Of a concept shift that is alike on all rows, for recalibration to mend it."""


def verdict(covariate: Estimate, concept: Estimate, notes: Iterable[Note]) -> Verdict:
    moved = bool(covariate.detected) or covariate.status == "no_overlap"
    if concept.detected:
        return "both" if moved else "concept_shift"
    if moved:
        return "covariate_shift"
    # Beside a measured covariate shift, no_data means that there is no label.
    measured = covariate.status == "ok" and concept.status in ("ok", "no_data")
    return "stable" if measured and not any(note.code in BLIND_SPOTS for note in notes) else "undetermined"


def advice(found: "Measurement") -> tuple[Advice, ...]:
    """The most urgent first."""
    steps = [*_on_faults(found), *_on_concept(found), *_on_population(found), *_on_gaps(found)]
    if steps:
        return tuple(steps)
    if found.verdict == "stable":
        return (Advice("nothing", "Nothing to do: no shift that matters was found."),)
    return (Advice("nothing", "Nothing to do: the features that moved hardly matter for the label."),)


def _dropped(found: "Measurement") -> bool:
    return any(metric.dropped for metric in found.performance.values())


def _on_faults(found: "Measurement") -> Iterator[Advice]:
    if faults := [note for note in found.notes if note.fault or note.code in BLIND_SPOTS]:
        columns = list(dict.fromkeys(note.column for note in faults if note.column))
        subject = f"that feeds {listing(columns)}" if columns else "that delivers the rows"
        yield Advice("fix_pipeline", f"Check the pipeline {subject}. {faults[0].message}")
    elif found.verdict == "stable" and _dropped(found):
        yield Advice(
            "fix_pipeline", "The data held but the model got worse: check which model makes the scores."
        )


def _on_concept(found: "Measurement") -> Iterator[Advice]:
    if not found.concept.detected:
        return
    least = found.concept_detail.least if found.concept_detail else None
    if found.provisional and not (least and least.detected):
        yield Advice(
            "wait", "Wait for the remaining labels: they could still explain this concept shift away."
        )
        return
    parts = found.drivers.concept
    uniform = sum(part.nats for part in parts if part.feature == ALL_ROWS)
    ranking = found.performance.get("roc_auc")
    if uniform >= UNIFORM_SHARE * (found.concept.value or 0) > 0 and not (ranking and ranking.dropped):
        yield Advice("recalibrate", "Recalibrate on recent labels: the label moved about alike on all rows.")
    else:
        named = [p.feature for p in parts[:3] if p.feature != ALL_ROWS and p.nats >= parts[0].nats / 5]
        changes = ["moved on all rows"] if parts and parts[0].feature == ALL_ROWS else []
        changes += [f"now depends on {listing(named)} in another way"] if named else []
        why = f"the label {' and '.join(changes)}" if changes else "the concept changed"
        yield Advice("retrain", f"Retrain on recent labels: {why}. Reweighting old rows cannot mend that.")


def _on_population(found: "Measurement") -> Iterator[Advice]:
    if found.verdict not in ("covariate_shift", "both"):
        return
    ess = found.ess.value if found.ess.relevant is None else found.ess.relevant
    names = main_drivers(found)
    where = f" (see {listing(names)})" if names else ""
    if poor_overlap(found) or ess is None or ess < LEAST_ESS:
        yield Advice(
            "collect_labels",
            f"Collect labels for the new kind of rows, of which the baseline has few{where}.",
        )
    elif found.verdict == "covariate_shift" and (
        ess < HARMLESS_ESS or found.ess.relevant is None or _dropped(found)
    ):
        yield Advice(
            "reweight",
            f"Reweight the baseline's rows towards the window when you next train{where}. `shiftmon weights` "
            f"gives the weights, and about {in_percent(ess)} of the baseline stays effective (ESS).",
        )


def _on_gaps(found: "Measurement") -> Iterator[Advice]:
    status = found.covariate.status
    if status == "ok" and found.concept.status != "no_data":
        status = found.concept.status
    if status == "awaiting_labels":
        yield Advice("wait", "Wait for the labels: concept shift cannot be measured without them.")
    elif status == "too_few_rows":
        yield Advice("wait", "Wait for more rows or labels, or use a longer window or baseline.")
    elif status == "no_data":
        side = "window" if found.rows.baseline else "baseline"
        yield Advice("fix_pipeline", f"The {side} has no rows: check that data is arriving.")
    elif status == "no_overlap" and found.verdict == "undetermined":
        yield Advice("collect_labels", "Collect labels for rows like those that have labels in the baseline.")
