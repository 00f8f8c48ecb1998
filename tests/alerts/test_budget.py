from dataclasses import replace
from datetime import timedelta

import pytest

from shiftmon.alerts.budget import SHARES, YEAR, look_share, window_alpha
from tests.alerts.timelines import Ledger, concept
from tests.outputs.review_samples import record


@pytest.mark.parametrize("length", [timedelta(minutes=15), timedelta(days=1), timedelta(days=91)])
@pytest.mark.parametrize("segments", [0, 1, 30])
def test_all_windows_segments_and_revisions_of_a_year_spend_the_budget(length, segments):
    whole = replace(record(0), end=record(0).start + length)
    series = [whole, *(replace(whole, segment=f"region={number}") for number in range(segments))]
    one_window = sum(window_alpha(2.0, each, segments) for each in series)
    all_looks = sum(look_share(replace(whole, looks=looks)) for looks in range(1, 2_000))
    assert one_window * all_looks * sum(SHARES.values()) * (YEAR / length) == pytest.approx(2.0, rel=0.001)


def test_the_same_p_value_pages_or_not_as_the_budget_allows():
    marginal = record(0, concept(0.03, 1.2e-3))
    assert Ledger().write([marginal]).told == ["firing"]
    assert Ledger(false_alarms_per_year=0.5).write([marginal]).told == []
    assert Ledger().write([replace(marginal, looks=2)]).told == []
    assert Ledger().write([marginal, record(0, segment="region=north")]).told == []


def test_revisions_that_could_not_measure_cost_nothing():
    assert Ledger().write([record(0, concept(0.03, 1.2e-3), revision=30)]).told == ["firing"]
