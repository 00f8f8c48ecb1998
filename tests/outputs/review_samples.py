"""Results and histories with chosen figures, for the tests of what a model's owner looks at."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from shiftmon.figures import (
    Advice,
    BrokenInput,
    ColumnShift,
    ConceptDetail,
    Driver,
    Drivers,
    Ess,
    Estimate,
    Evidence,
    LabelRate,
    Loss,
    Metric,
    Note,
    Region,
    Rows,
    Target,
    TopFeatures,
)
from shiftmon.records import History, Incident, WindowRecord
from shiftmon.result import Result

FIRST_DAY = datetime(2024, 1, 2, tzinfo=UTC)
MARKUP = "<img src=x onerror=alert(1)>[bold red]a[/] & *b*"


def estimate(value, detected=False):
    return Estimate("ok", value, value * 0.7, value * 1.3, 1e-9 if detected else 0.4, detected)


def column(name, bins=("low", "middle", "high")):
    even = (1 / len(bins),) * len(bins)
    return ColumnShift(name, "feature", "categorical", bins, even, even, 0, 0.1, 0.2, 0.1, None, 0.001, True)


def shifted(name="income", concept=0.031):
    """A result with concept shift and every part filled in, in which `name` stands wherever text can."""
    shift, covariate = estimate(concept, True), estimate(0.004)
    return Result(
        verdict="concept_shift",
        rows=Rows(50_000, 5_000, 4_800),
        covariate=covariate,
        concept=shift,
        total=estimate(concept + 0.004, True),
        label=estimate(0.01),
        features_given_label=estimate(0.02),
        ess=Ess("ok", 0.98, 49_000, 0.02),
        drivers=Drivers(
            covariate=(Driver("age", 0.004),),
            concept=(Driver(name, concept * 0.75), Driver("term", concept * 0.25)),
            regions=(Region(f"{name} < 40,000", 0.12, 0.11, 0.19, "yes"),),
        ),
        performance={"roc_auc": Metric(0.81, 0.8, 0.79, 0.81, 0.74, -0.01, -0.06, dropped=True)},
        notes=(Note("missing", name, f"{name} is often missing.", fault=True),),
        advice=(Advice("retrain", f"Retrain, as {name} changed."),),
        target=Target("defaulted", "binary", "yes", ("no", "yes")),
        concept_detail=ConceptDetail(1.0, 0.002, 0.01),
        label_rate=LabelRate(0.1, 0.11, 0.16),
        top_features=(TopFeatures((name,), shift, covariate, shift),),
        columns=(column(name, (name, "other")),),
    )


def stable():
    calm = {"concept": estimate(0.0004), "total": estimate(0.0044), "performance": {}, "notes": ()}
    return replace(shifted(), verdict="stable", advice=(Advice("nothing", "Nothing to do."),), **calm)


def loss(ratio, score_changed=False):
    evidence = Evidence(*[(0.0, 0.0)] * 4, 100)
    return Loss(ratio, ratio * 0.9, ratio * 1.1, 1e-9, ratio > 1.1, 1.1, score_changed, evidence)


def seasonal():
    """A July beside a whole year: far from it, and like the baseline's own July."""
    covariate = Estimate("ok", 1.4, 1.1, 1.6, 0.2, False, lower_bound=True, usual=1.2)
    concept = replace(estimate(0.03), usual=0.04)
    ess = Ess("ok", 0.05, upper_bound=True, usual=0.06)
    return replace(stable(), covariate=covariate, concept=concept, ess=ess, loss=loss(1.0), broken_inputs=())


def broken_feature(name="income"):
    """With the shifts that it fakes."""
    message = f"{name!r} is stuck: 71% of rows have {name} = 0."
    return replace(
        shifted(name),
        verdict="both",
        covariate=estimate(4.2, True),
        loss=loss(11.0),
        broken_inputs=(BrokenInput(name, "feature", "stuck", 1e-9, message),),
        notes=(Note("stuck", name, message, fault=True),),
        advice=(Advice("fix_pipeline", f"Check the pipeline that feeds {name!r}. {message}"),),
    )


def high_loss():
    """On data that held."""
    advice = (Advice("retrain", "Retrain on recent rows."),)
    return replace(
        stable(), performance=shifted().performance, loss=loss(1.8), broken_inputs=(), advice=advice
    )


def shuffled_scores():
    message = "'p' no longer follows from the features."
    return replace(
        high_loss(),
        loss=loss(1.8, score_changed=True),
        broken_inputs=(BrokenInput("p", "score", "unrelated_score", 1e-9, message),),
        notes=(Note("unrelated_score", "p", message, fault=True),),
        advice=(Advice("fix_pipeline", f"Check how the model is served. {message}"),),
    )


def awaiting_labels():
    unmeasured = dict.fromkeys(
        ["concept", "total", "label", "features_given_label"], Estimate("awaiting_labels")
    )
    rest = {"concept_detail": None, "label_rate": None, "top_features": (), "advice": ()}
    return replace(stable(), verdict="undetermined", rows=Rows(50_000, 5_000, 0), **unmeasured, **rest)


def empty(status="no_data"):
    shifts = [Estimate(status)] * 5
    return Result("undetermined", Rows(50_000, 0, 0), *shifts, Ess(status), target=shifted().target)


def record(day, result=None, segment=None, revision=1):
    start = FIRST_DAY + timedelta(days=day)
    end, content_hash = start + timedelta(days=1), f"rows of {day}, {revision}"
    return WindowRecord("loans", segment, start, end, result or stable(), "b1", revision, content_hash)


def spike(day, segment=None, summary="The concept moved."):
    opened = FIRST_DAY + timedelta(days=day)
    return Incident(f"id-{day}", "loans", segment, "concept_spike", opened, summary=summary)


def history(*results, incidents=()):
    return History("loans", tuple(record(day, result) for day, result in enumerate(results)), incidents)
