from dataclasses import replace
from typing import get_args

import pytest

from shiftmon.figures import Advice
from shiftmon.outputs.channels import message
from shiftmon.records import ALERTS, Alert
from tests.outputs.review_samples import (
    broken_feature,
    empty,
    high_loss,
    shifted,
    shuffled_scores,
    spike,
    stable,
)


def test_a_page_gives_size_drivers_effect_advice_and_link():
    text = message.body(spike(0), "firing", shifted(), "http://mlflow/run")
    for part in (
        "0.031 nats (95% interval 0.022 to 0.040)",
        "income (75%)",
        "income < 40,000",
        "ROC AUC is 0.740",
        "What to do: Retrain, as income changed.",
        "http://mlflow/run",
    ):
        assert part in text


@pytest.mark.parametrize("result", [None, empty(), shifted()])
@pytest.mark.parametrize("alert", get_args(Alert))
def test_every_alert_says_what_to_do(alert, result):
    text = message.body(replace(spike(0), alert=alert), "firing", result, None)
    assert len(text.partition("What to do: ")[2]) > 20
    assert "None" not in text


def test_the_title_is_one_line_that_outlasts_revisions():
    incident = spike(0, segment="region=a\r\nBcc: someone")
    assert message.title(incident).isprintable()
    assert message.title(replace(incident, opened=spike(1).opened, closed=spike(2).opened)) == message.title(
        incident
    )


def page(alert, result, summary="It began."):
    return message.body(replace(spike(0, summary=summary), alert=alert), "firing", result, None)


def test_an_input_failure_names_the_column_once_and_no_shift():
    result = broken_feature()
    broken = result.broken_inputs[0].message
    text = page("input_failure", result, broken)
    assert text.startswith(f"Firing since 2024-01-02. {broken}") and text.count(broken) == 1
    assert "What to do: Check the pipeline that feeds 'income'." in text
    assert not any(word in text.lower() for word in ("retrain", "nats", "shift:", "concept"))


def test_an_input_failure_does_not_advise_on_another_column_than_its_summary_names():
    assert "income" not in page("input_failure", broken_feature(), "'p' is stuck.")


@pytest.mark.parametrize("alert", ["model_failure", "input_failure", "miscalibration"])
def test_broken_scores_blame_the_serving(alert):
    result = shuffled_scores()
    result = replace(result, advice=(*result.advice, Advice("retrain", "Retrain.")))
    text = page(alert, result, result.broken_inputs[0].message)
    assert "What to do: Check how the model is served." in text
    assert not any(word in text for word in ("Retrain", "Recalibrate", "Stable", "concept shift"))


@pytest.mark.parametrize("advice", [Advice("nothing", "Nothing to do."), Advice("wait", "Watch it.")])
@pytest.mark.parametrize("result", [stable(), shifted(), high_loss()])
@pytest.mark.parametrize("alert", get_args(Alert))
def test_no_message_advises_doing_nothing(alert, result, advice):
    text = page(alert, replace(result, advice=(advice,)))
    assert advice.message not in text and ALERTS[alert].advice in text


@pytest.mark.parametrize(
    ("alert", "first_window", "its_story"),
    [
        ("concept_spike", stable(), ("Stable", "nats")),
        ("concept_spike", high_loss(), ("Model failure", "Retrain on recent rows")),
        ("concept_spike", broken_feature(), ("Input failure", "pipeline")),
        ("model_failure", shifted(), ("oncept shift", "income")),
    ],
)
def test_a_first_window_with_another_story_is_not_quoted(alert, first_window, its_story):
    text = page(alert, first_window)
    assert [words for words in its_story if words in text] == []
