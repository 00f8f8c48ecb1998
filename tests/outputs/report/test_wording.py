from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from shiftmon import formatting
from shiftmon.figures import ALL_ROWS, ConceptDetail, Driver, Drivers, Estimate, Metric, Region, Target
from shiftmon.report import wording
from tests.outputs.review_samples import awaiting_labels, empty, estimate, shifted, stable


@pytest.mark.parametrize(
    ("start", "end", "name"),
    [
        ("2020-03-01", "2020-04-01", "2020-03"),
        ("2020-01-01", "2020-04-01", "2020-01 to 2020-03"),
        ("2020-03-01", "2020-03-02", "2020-03-01"),
        ("2020-03-23", "2020-03-30", "2020-03-23 to 2020-03-29"),
        ("2020-03-02T00:00", "2020-03-02T00:15", "2020-03-02 00:00 to 00:15 CET"),
        ("2020-07-02T23:00", "2020-07-03T00:00", "2020-07-02 23:00 to 2020-07-03 00:00 CEST"),
    ],
)
def test_period(start, end, name):
    times = (datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")) for text in (start, end))
    assert formatting.period(*times) == name


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate("ok", 0.0312, 0.022, 0.0409), "0.031 nats (95% interval 0.022 to 0.041)"),
        (Estimate("ok", 0.00002, 0.0, 0.00061), "<0.0001 nats (95% interval 0 to 0.0006)"),
        (Estimate("ok", 5.24, lower_bound=True), "at least 5.2 nats"),
        (Estimate("ok", 0.00002, lower_bound=True), "at least 0 nats"),
        (Estimate("too_few_rows"), "not measured: there are too few rows"),
    ],
)
def test_shift(estimate, text):
    assert wording.shift(estimate) == text


def test_the_headline_names_the_label_and_the_main_drivers():
    assert wording.headline(shifted()) == (
        "Concept shift: the link between the features and defaulted changed, mostly in income and term."
    )
    everywhere = replace(shifted(), drivers=Drivers(concept=(Driver(ALL_ROWS, 0.03),)))
    assert wording.headline(everywhere).endswith("changed across all rows.")


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (empty(), "not measured, as there is no data"),
        (empty("too_few_rows"), "not measured, as there are too few rows"),
        (awaiting_labels(), "not measured, as labels are not in yet"),
        (replace(awaiting_labels(), verdict="covariate_shift"), "not measured, as labels are not in yet"),
        (replace(awaiting_labels(), verdict="stable", target=None), "not measured, as no label was named"),
        (replace(stable(), provisional=True), "provisional"),
        (replace(stable(), concept=estimate(0.3)), "0.30 nats of concept shift could not be told from noise"),
        (replace(stable(), concept_detail=ConceptDetail(0.3, 0.002, 0.01)), "on only 30% of the rows"),
    ],
)
def test_the_headline_says_what_is_not_known(result, words):
    assert words in wording.headline(result)


def test_regions_are_in_the_labels_own_units():
    rate = Region("term = 60", 0.12, 0.11, 0.19, "yes")
    mean = Region("hour > 6", 0.5, 144.2, 23500.0)
    assert wording.region(rate, shifted().target) == (
        "term = 60: 12% of rows, rate of defaulted = yes expected 11%, observed 19%"
    )
    assert wording.region(mean, Target("cnt", "continuous")).endswith(
        "mean cnt expected 144, observed 23,500"
    )


def test_the_effect_prefers_a_metric_that_dropped_and_says_when_it_is_an_estimate():
    assert "0.740, against 0.810" in wording.effect(shifted())
    metrics = {"roc_auc": Metric(0.8, 0.8), "recall": Metric(0.6, 0.4, dropped=True)}
    assert wording.effect(replace(stable(), performance=metrics)).startswith(
        "The model's recall is estimated at 0.400 without labels"
    )
    assert wording.effect(empty()) == ""
