"""Failures that must be named in tables of an unusual shape."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from shiftmon import Baseline


def loans(count, first_day, days):
    random = np.random.default_rng(first_day)
    debt, income = random.normal(size=(2, count))
    chance = expit(2 * debt - income)
    at = pd.Timestamp("2025-01-06") + pd.to_timedelta(first_day + np.arange(count) * days / count, "D")
    return pd.DataFrame(
        {"at": at, "debt": debt, "income": income, "p": chance, "y": random.random(count) < chance}
    ).astype({"y": float})


PAST, WINDOW = loans(2000, 0, 28), loans(500, 28, 3)


def fitted(rows):
    return Baseline(rows, label="y", score="p", time="at")


def broken(result):
    return [(each.column, each.code) for each in result.broken_inputs]


@pytest.fixture(scope="module")
def baseline():
    return fitted(PAST)


@pytest.mark.parametrize("column", ["debt", "p"])
def test_a_column_of_infinite_values_is_broken(baseline, column):
    assert broken(baseline.compare(WINDOW.assign(**{column: np.inf})))[0] == (column, "out_of_range")


def test_a_small_constant_is_stuck_and_not_in_another_unit(baseline):
    result = baseline.compare(WINDOW.assign(p=0.0123))
    assert broken(result) == [("p", "stuck")]
    log_loss = result.performance["log_loss"]
    assert result.loss.ratio == pytest.approx(log_loss.realized / log_loss.baseline, rel=0.1)


def test_a_stuck_flag_is_as_unlikely_as_its_share_says():
    def flagged(rows, flag):
        return rows.assign(flag=flag, p=expit(rows.debt + 2 * flag)).drop(columns="y")

    past = flagged(PAST, np.random.default_rng(1).random(len(PAST)) < 0.8)
    baseline = Baseline(past, score="p", time="at")
    assert baseline.compare(flagged(WINDOW[:20], True)).broken_inputs == ()
    (stuck,) = baseline.compare(flagged(WINDOW[:100], True)).broken_inputs
    assert (stuck.column, stuck.code) == ("flag", "stuck") and 0.8**100 < stuck.p_value < 1e-6


def test_a_few_scores_are_not_taken_for_another_distribution(baseline):
    results = [baseline.compare(WINDOW[first : first + 20]) for first in range(0, 500, 20)]
    assert "score_distribution" not in {note.code for result in results for note in result.notes}


@pytest.mark.parametrize(("name", "time"), [("slot", "at"), ("hour_of_day", None)])
def test_the_hour_is_not_stuck_in_an_hourly_window(name, time):
    def with_hour(rows):
        hour, kind = rows["at"].dt.hour, np.arange(len(rows)) % 3
        rows = rows.assign(**{name: hour}, kind=kind, p=expit(rows.debt + hour / 6 + kind - 3))
        return rows.drop(columns=["y"] if time else ["y", "at"])

    seconds = np.random.default_rng(0).integers(28 * 86400, size=len(PAST))
    past = PAST.assign(at=PAST["at"][0] + pd.to_timedelta(seconds, "s"))
    baseline, hour = Baseline(with_hour(past), score="p", time=time), with_hour(loans(200, 28, 1 / 24))
    assert not any(note.fault for note in baseline.compare(hour).notes)
    assert broken(baseline.compare(hour.assign(kind=1)))[0] == ("kind", "stuck")


def test_scores_that_a_rule_gave_are_seen_to_be_shuffled():
    rows = pd.DataFrame({"plan": np.random.default_rng(0).choice(list("abc"), 2000)})
    rows["p"] = rows.plan.map({"a": 0.1, "b": 0.5, "c": 0.8})
    baseline, window = Baseline(rows[:1500], score="p"), rows[1500:]
    assert broken(baseline.compare(window)) == []
    assert broken(baseline.compare(window.assign(p=window.p.to_numpy()[::-1]))) == [("p", "unrelated_score")]


@pytest.mark.filterwarnings("error")
def test_a_score_without_any_error_has_no_ratio_of_losses():
    past, window = (rows.assign(y=rows.p) for rows in (PAST, WINDOW))
    assert fitted(past).compare(window).loss is None


def test_the_total_is_as_significant_as_an_overwhelming_part(baseline):
    rows = loans(6000, 28, 3)
    result = baseline.compare(rows.assign(y=1 - rows.y))
    assert result.total.p_value <= 2 * result.concept.p_value < 1e-100


@pytest.mark.parametrize("rows", [PAST[::40], PAST.assign(y=PAST.y[:400])], ids=["50 rows", "few days"])
def test_a_baseline_with_few_labelled_periods_still_judges(rows):
    baseline = fitted(rows)
    calm, inverted = baseline.compare(WINDOW), baseline.compare(WINDOW.assign(p=1 - WINDOW.p))
    assert (broken(calm), calm.loss.detected) == ([], False)
    assert (broken(inverted), inverted.loss.detected) == ([("p", "unrelated_score")], True)
