"""Every view of a result names the same cause."""

import html
from dataclasses import replace

import pytest

from shiftmon.figures import Estimate, Note
from shiftmon.outputs import terminal
from shiftmon.outputs.history_page import history_page
from shiftmon.outputs.tracking import contents
from shiftmon.report import window, wording
from shiftmon.report.pages import notebook_view, window_page
from tests.outputs import review_samples as samples
from tests.outputs.test_terminal import printed

FAILURES = [
    (samples.broken_feature(), "input_failure", "Input failure in 'income'"),
    (samples.shuffled_scores(), "model_failure", "Model failure: the score 'p' arrives broken"),
    (replace(samples.shuffled_scores(), loss=None), "input_failure", "how the model is served"),
    (replace(samples.shuffled_scores(), broken_inputs=()), "model_failure", "how the model is served"),
    (samples.high_loss(), "model_failure", "Model failure: the loss is far above"),
]


def views(result):
    pages = window_page(result), notebook_view(result), history_page(samples.history(result))
    return [*map(html.unescape, pages), printed(terminal.print_result, result), contents.description(result)]


@pytest.mark.parametrize(("result", "failure", "words"), FAILURES)
def test_a_failure_leads_in_red_and_is_not_put_down_to_a_shift(result, failure, words):
    for view in views(result):
        assert words in view
        for wrong in ("Stable:", "verdict stable", "from concept shift", "concept effect", "< 40,000:"):
            assert wrong not in view
    assert window.tone(result) == "concept_shift"
    assert failure.replace("_", " ") in printed(terminal.print_history, samples.history(result))
    assert contents.tags(result)["failure"] == failure
    assert contents.tags(result)["mlflow.runColor"] == contents.tags(samples.shifted())["mlflow.runColor"]
    assert contents._tables(result)["performance"][0]["concept_effect"] is None


def test_a_loss_that_concept_shift_explains_is_told_as_concept_shift():
    result = replace(samples.shifted(), loss=samples.loss(1.8), broken_inputs=())
    assert wording.headline(result).startswith("Concept shift")
    assert "-0.060 from concept shift" in wording.effect(result)
    assert "<th>concept effect</th>" in window_page(result)
    assert contents.tags(result)["failure"] == "none"


def test_a_drop_beside_covariate_shift_alone_leaves_the_rest_unexplained():
    result = replace(samples.shifted(), concept=samples.estimate(0.0), covariate=samples.estimate(1.0, True))
    assert wording.effect(result).endswith("-0.010 from covariate shift and -0.060 unexplained.")
    assert "<th>unexplained</th>" in window_page(result)


def test_no_estimate_is_given_from_a_broken_input():
    unlabelled = {"roc_auc": replace(samples.shifted().performance["roc_auc"], realized=None)}
    result = replace(samples.broken_feature(), performance=unlabelled)
    assert wording.effect(result) == ""
    assert "performance/roc_auc/estimated" not in contents.figures(result)


def test_a_season_that_the_baseline_has_seen_is_green_and_says_what_is_usual():
    result = samples.seasonal()
    assert (window.tone(result), wording.verdict(result)) == ("stable", "stable")
    for view in views(result):
        assert "up to 1.2 is usual" in view and "up to 0.040 is usual" in view
        assert "from noise" not in view
    assert "usual for this baseline" in history_page(samples.history(result))
    assert "≥ 1.4 (1.2)" in printed(terminal.print_history, samples.history(result))
    assert contents.figures(result)["usual/covariate"] == 1.2


def test_an_estimate_far_beyond_the_usual_is_still_noisy():
    result = replace(samples.seasonal(), concept=Estimate("ok", 0.3, 0.0, 0.8, 0.2, False, usual=0.04))
    assert (window.tone(result), wording.verdict(result)) == ("undetermined", "stable (noisy)")


@pytest.mark.parametrize("nats", [0.02, 0.9])
def test_a_shift_that_is_not_detected_for_another_reason_is_not_called_usual(nats):
    covariate = Estimate("ok", nats, nats / 2, nats * 2, 1e-9, False, usual=0.001)
    assert "usual" not in wording.headline(replace(samples.stable(), covariate=covariate))


def test_a_few_new_levels_are_not_noise():
    covariate, note = (
        Estimate("ok", 0.9, 0.6, 1.1, 1e-9, False, True, 0.0),
        Note("unseen_levels", "shop", "New."),
    )
    assert window.tone(replace(samples.stable(), covariate=covariate, notes=(note,))) == "stable"


def test_a_warning_on_the_score_is_amber_and_says_why():
    result = replace(samples.stable(), notes=(Note("calibration", "p", "p reads too low."),))
    assert window.tone(result) == "covariate_shift"
    assert "p reads too low." in notebook_view(result)


def test_a_loss_that_awaits_labels_is_not_tagged_as_sound():
    assert contents.tags(replace(samples.awaiting_labels(), broken_inputs=()))["failure"] == "undetermined"
