import numpy as np
import pandas as pd
import pytest

from shiftmon import Baseline, ConfigError, DataError
from tests.columns.loan_book import check, figures, loans, noted, view

BASELINE, WINDOW, SHOCKED = loans(), loans(seed=1), loans(seed=1, shock=2)


def spelled(frame, negative, positive):
    return frame.assign(bad=frame.bad.map({0: negative, 1: positive}))


@pytest.mark.parametrize(
    ("before", "after", "positive"),
    [
        ((False, True), (False, True), "True"),
        (("no", "yes"), ("No", "YES "), "yes"),
        ((0.0, 1.0), ("false", "TRUE"), "1"),
        (("N", "Y"), (0, 1), "Y"),
        ((-1, 1), (-1.0, 1.0), "1"),
        (("repaid", "lost"), ("Repaid", "LOST"), "lost"),
    ],
)
def test_any_spelling_of_two_classes_gives_the_same_result(before, after, positive):
    result = check(spelled(BASELINE, *before), spelled(SHOCKED, *after))
    assert figures(result) == figures(check(BASELINE, SHOCKED))
    assert (result.target.positive, result.drivers.regions[0].outcome) == (positive, positive)


def test_the_positive_class_can_be_set_and_a_score_of_the_other_is_reported():
    result = check(BASELINE, WINDOW, positive=0)
    assert result.label_rate.baseline == pytest.approx(1 - BASELINE.bad.mean())
    assert noted(result, "score_direction")["p"].fault


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.arange(1500) % 26, "multiclass"),
        (np.array(list("abc") * 500), "multiclass"),
        (np.random.default_rng(0).poisson(8, 1500), "continuous"),
        (np.arange(1500) % 5 / 2, "continuous"),
        (np.random.default_rng(0).normal(size=1500).astype(str), "continuous"),
    ],
)
def test_the_task_follows_from_the_values(values, task):
    assert Baseline(BASELINE.assign(bad=values), label="bad").target.task == task


def test_one_class_in_the_window_is_measured_and_undefined_metrics_say_why():
    result = check(BASELINE, WINDOW.assign(bad=0))
    assert result.concept.detected
    assert result.performance["roc_auc"].realized is None
    assert "one class" in result.performance["roc_auc"].why_missing
    assert result.performance["accuracy"].realized == pytest.approx((WINDOW.p < 0.5).mean())


@pytest.mark.parametrize("only", [0, "ok"])
def test_one_class_in_the_baseline_is_too_few(only):
    result = check(BASELINE.assign(bad=only), spelled(WINDOW, only, 1), score=None)
    assert (result.verdict, result.concept.status) == ("undetermined", "too_few_rows")


def test_a_class_that_is_absent_or_new_is_concept_shift():
    def graded(frame, names):
        return frame.assign(bad=np.array(names)[frame.bad + (frame.term == 60)])

    baseline = graded(BASELINE, ["a", "b", "c"])
    assert check(baseline, graded(WINDOW, ["a", "b", "b"]), score=None).concept.detected
    new = check(baseline, graded(WINDOW, ["a", "b", "d"]), score=None)
    assert new.concept.detected
    assert view(new, "bad").unseen == pytest.approx(((WINDOW.bad == 1) & (WINDOW.term == 60)).mean())
    assert "bad" in noted(new, "new_class")


def test_a_third_class_of_a_binary_label_counts_as_a_mistake():
    result = check(BASELINE, WINDOW.assign(bad=WINDOW.bad.mask(WINDOW.index < 300, 2)))
    right = ((WINDOW.p >= 0.5) == WINDOW.bad)[300:].sum()
    assert result.performance["accuracy"].realized == pytest.approx(right / 1500)


@pytest.mark.parametrize("nothing", [None, "", "NA"])
def test_rows_without_labels_count_for_covariate_shift(nothing):
    window = loans(seed=1, move=0.7)
    result = check(BASELINE, window.assign(bad=window.bad.astype(object).mask(window.index >= 600, nothing)))
    assert (result.rows.window, result.rows.labelled) == (1500, 600)
    assert result.covariate.value == pytest.approx(check(BASELINE, window).covariate.value, rel=0.05)
    assert (result.concept.status, result.verdict) == ("ok", "covariate_shift")
    assert "40%" in noted(result, "partial_labels")["bad"].message
    assert not view(result, "bad").missing_baseline


def test_a_window_without_its_label_is_not_stable():
    result = check(BASELINE, WINDOW.drop(columns="bad"))
    assert (result.verdict, result.concept.status, result.concept.value) == (
        "undetermined",
        "awaiting_labels",
        None,
    )
    assert [step.action for step in result.advice] == ["wait"]
    assert result.performance["roc_auc"].estimated == pytest.approx(0.76, abs=0.03)


def test_labels_only_for_approved_applicants_are_no_concept_shift():
    window = loans(5000, seed=1)
    result = check(loans(5000), window.assign(bad=window.bad.where(window.debt < 0)))
    assert result.verdict == "stable"
    assert abs(result.performance["accuracy"].concept_effect) < 0.02
    assert result.label_rate.counterfactual == pytest.approx(result.label_rate.factual, abs=0.025)


@pytest.mark.parametrize("seed", range(4))
def test_very_rare_positives_raise_no_false_alarm(seed):
    def rare(frame, seed):
        return frame.assign(
            bad=(np.random.default_rng(seed).random(len(frame)) < 0.006 * frame.p).astype(int)
        )

    result = check(rare(loans(8000), 10 + seed), rare(loans(3000, seed=1, move=0.5), 20 + seed))
    assert result.concept.status in ("ok", "too_few_rows")
    assert not result.concept.detected
    assert not any(metric.dropped for name, metric in result.performance.items() if name == "roc_auc")


def test_scores_of_exactly_zero_or_one():
    result = check(*(frame.assign(p=((frame.p - 0.2) * 2).clip(0, 1)) for frame in (BASELINE, WINDOW)))
    assert all(None not in (metric.estimated, metric.realized) for metric in result.performance.values())


def test_a_credit_score_ranks_and_other_metrics_say_what_they_need():
    baseline, window = (frame.assign(p=850 - 550 * frame.p) for frame in (BASELINE, WINDOW))
    metrics, plain = check(baseline, window).performance, check(BASELINE, WINDOW).performance
    assert metrics["roc_auc"].realized == pytest.approx(plain["roc_auc"].realized)
    assert metrics["roc_auc"].estimated == pytest.approx(plain["roc_auc"].estimated, abs=0.01)
    assert metrics["log_loss"].realized is None
    assert "not a probability" in metrics["log_loss"].why_missing
    assert check(baseline, window, threshold=575).performance["f1"].realized == pytest.approx(
        plain["f1"].realized
    )


@pytest.mark.parametrize("window", [WINDOW.drop(columns="p"), WINDOW.assign(p=WINDOW.p * 100)])
def test_a_broken_score_is_a_fault_and_shift_is_still_measured(window):
    result = check(BASELINE, window)
    assert result.concept.status == "ok"
    assert [note.column for note in result.notes if note.fault] == ["p"]
    assert result.performance["brier"].realized is None
    assert result.performance["brier"].why_missing


@pytest.mark.parametrize(
    ("baseline", "window", "options", "error", "message"),
    [
        (BASELINE, WINDOW, {"label": "bda"}, ConfigError, "`label` names 'bda'.*Did you mean 'bad'"),
        (BASELINE, WINDOW, {"positive": "maybe"}, ConfigError, "'maybe'.*holds '0', '1'"),
        (BASELINE, WINDOW, {"label": "channel", "task": "binary"}, DataError, "3 classes"),
        (BASELINE, WINDOW, {"label": "channel", "task": "continuous"}, DataError, "should hold numbers"),
        (BASELINE, WINDOW, {"label": "channel"}, ConfigError, "one column for each class"),
        (BASELINE, WINDOW, {"label": "income", "task": "multiclass"}, DataError, "the limit is 200"),
        (BASELINE, WINDOW, {"score": "bad"}, ConfigError, "two roles"),
        (BASELINE, WINDOW, {"score": "channel"}, DataError, "neither a number nor one of"),
        (BASELINE.assign(bad=None), WINDOW, {}, DataError, "label 'bad' is empty"),
        (BASELINE.assign(bad=pd.Timestamp(0)), WINDOW, {}, DataError, "neither classes nor numbers"),
        (BASELINE, spelled(WINDOW, "paid", "lost"), {}, DataError, "Spell the classes alike"),
    ],
)
def test_a_label_or_score_that_cannot_be_used(baseline, window, options, error, message):
    with pytest.raises(error, match=message):
        check(baseline, window, **options)
