from dataclasses import replace
from typing import get_args

import pytest

from shiftmon.outputs.channels import message
from shiftmon.records import Alert
from tests.outputs.review_samples import empty, shifted, spike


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
