"""The verdict, and what to do about it."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from shiftmon.explain.notes import main_drivers, poor_overlap
from shiftmon.figures import ALL_ROWS, BLIND_SPOTS, Advice, Estimate, Metric, Note, Verdict
from shiftmon.formatting import in_percent
from shiftmon.schema.names import listing

if TYPE_CHECKING:
    from shiftmon.explain.measurement import Measurement

LEAST_ESS = 0.1
"""Below this, weights rest on too few rows to help."""
HARMLESS_ESS = 0.95
UNIFORM_SHARE = 0.8
"""Of a concept shift that is alike on all rows, for recalibration to mend it."""
SERVING = "Check how the model is served and its scores are logged."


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
    steps = [*_on_faults(found)]
    # What a broken feature does to the shifts says nothing about the population or the label.
    if not any(broken.role == "feature" for broken in found.broken_inputs or ()):
        steps += [*_on_concept(found), *_on_loss(found), *_on_population(found), *_on_gaps(found)]
    return tuple(steps) or (_without_a_cause(found),)


def _dropped(found: "Measurement") -> bool:
    return any(metric.dropped for metric in found.performance.values())


def _without_a_cause(found: "Measurement") -> Advice:
    if _dropped(found):
        if found.loss and found.loss.score_changed:
            return Advice(
                "fix_pipeline", "The data held but the model got worse: check which model makes the scores."
            )
        return Advice(
            "wait", "Watch the next windows: the model did unusually badly, and no cause stands out yet."
        )
    if any(map(_much_worse, found.performance.values())):
        if found.loss is None and found.broken_inputs is None:
            return Advice("wait", "Use a larger baseline: the model did worse, and this one cannot tell why.")
        return Advice(
            "nothing", "The model did worse than on average, as it does in some of the baseline's periods."
        )
    if found.verdict != "stable":
        return Advice("nothing", "Nothing to do: the features that moved hardly matter for the label.")
    return Advice("nothing", "Nothing to do: no shift that is unusual and matters was found.")


def _much_worse(metric: Metric) -> bool:
    """A loss, or a score's distance from 1, that is a quarter above the baseline's."""
    now = metric.estimated if metric.realized is None else metric.realized
    if now is None or metric.baseline is None:
        return False
    if metric.higher_is_better:
        return 1 - now > 1.25 * (1 - metric.baseline) + 0.03
    return now > 1.25 * metric.baseline


def _on_faults(found: "Measurement") -> Iterator[Advice]:
    broken = found.broken_inputs or ()
    if broken and broken[0].role == "score":
        yield Advice("fix_pipeline", f"{SERVING} {broken[0].message}")
    elif broken:
        columns = listing(each.column for each in broken if each.role == "feature")
        yield Advice("fix_pipeline", f"Check the pipeline that feeds {columns}. {broken[0].message}")
    named = {each.column for each in broken}
    if faults := [n for n in found.notes if (n.fault or n.code in BLIND_SPOTS) and n.column not in named]:
        others = list(dict.fromkeys(note.column for note in faults if note.column))
        subject = f"that feeds {listing(others)}" if others else "that delivers the rows"
        yield Advice("fix_pipeline", f"Check the pipeline {subject}. {faults[0].message}")


def _on_loss(found: "Measurement") -> Iterator[Advice]:
    if not (found.loss and found.loss.detected) or found.broken_inputs:
        return
    if found.loss.score_changed:
        yield Advice(
            "fix_pipeline",
            f"{SERVING} The scores follow the features in another way, and the loss has risen.",
        )
    elif not found.concept.detected:
        yield Advice(
            "retrain", "Retrain on recent rows: the model's loss is far above what these rows should give."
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
        rows = f"the new kind of rows, of which the baseline has few{where}"
        if not _labels_are_in(found):
            yield Advice("collect_labels", f"Collect labels for {rows}.")
        elif not found.concept.detected and not (found.loss and found.loss.detected):
            yield Advice("retrain", f"When you next train, include {rows}. Their labels are in.")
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
        more = "rows" if _labels_are_in(found) or found.target is None else "rows or labels"
        yield Advice("wait", f"Wait for more {more}, or use a longer window or baseline.")
    elif status == "no_data":
        side = "window" if found.rows.baseline else "baseline"
        yield Advice("fix_pipeline", f"The {side} has no rows: check that data is arriving.")
    elif status == "no_overlap" and found.verdict == "undetermined":
        if _labels_are_in(found):
            yield Advice("wait", "Use a baseline with labelled rows like the window's: this one has too few.")
        else:
            yield Advice(
                "collect_labels", "Collect labels for rows like those that have labels in the baseline."
            )


def _labels_are_in(found: "Measurement") -> bool:
    return found.rows.labelled >= 0.9 * found.rows.window
