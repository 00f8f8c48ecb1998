"""Weeks of a seasonal stream whose days move together, against the year before."""

import numpy as np
import pandas as pd
import pytest

from shiftmon import Baseline


def scored(rows):
    channel = rows.channel.map({"web": 2.0, "shop": 0.0}).fillna(1.0)
    return rows.assign(p=10 + 0.5 * rows.temp.fillna(15) + 3 * np.log1p(rows.price.abs()) + 2 * channel)


def stream(weeks, seed):
    random, hours = np.random.default_rng(seed), np.arange(weeks * 336) / 2
    day, count = (hours // 24).astype(int), len(hours)
    rows = pd.DataFrame(
        {
            "at": pd.Timestamp("2024-01-01") + pd.Timedelta(weeks=52 * seed) + pd.to_timedelta(hours, "h"),
            "temp": 15 - 8 * np.cos(2 * np.pi * day / 364) + random.normal(0, 2, count),
            "price": random.lognormal(2, 0.6, count),
            "channel": random.choice(["web", "shop", "phone"], count),
            "ignored": random.normal(50, 5, count),
        }
    )
    rows = scored(rows)
    return rows.assign(y=rows.p + random.normal(0, 1.2, weeks * 7)[day] + random.normal(0, 1, count))


LIVE = stream(52, seed=1)


def week(number=28):
    return LIVE[number * 336 : (number + 1) * 336].copy()


@pytest.fixture(scope="module")
def baseline():
    return Baseline(stream(52, seed=0), label="y", score="p", time="at")


def actions(result):
    return [step.action for step in result.advice]


@pytest.mark.parametrize("number", [0, 14, 26, 40])
def test_a_season_that_the_baseline_has_seen_is_usual(baseline, number):
    result = baseline.compare(week(number))
    assert (result.verdict, actions(result), result.broken_inputs) == ("stable", ["nothing"], ())
    assert result.covariate.value > 0.3 and result.covariate.usual > 0.3
    assert not any(note.fault for note in result.notes)


def test_a_change_in_another_feature_stands_out_from_the_season(baseline):
    result = baseline.compare(week().assign(ignored=lambda rows: rows.ignored + 5))
    assert (result.verdict, result.broken_inputs, result.loss.detected) == ("covariate_shift", (), False)


def test_a_few_new_levels_are_growth_and_a_renamed_one_is_a_failure(baseline):
    grown = baseline.compare(
        scored(week().assign(channel=lambda r: r.channel.mask(r.index % 12 == 0, "app")))
    )
    assert (grown.verdict, actions(grown)) == ("stable", ["nothing"])
    renamed = baseline.compare(scored(week().replace({"channel": {"web": "www"}})))
    assert [(each.column, each.code) for each in renamed.broken_inputs][:1] == [("channel", "unseen_levels")]


def test_mixed_up_labels_show_though_the_weekly_loss_is_noisy(baseline):
    rows = week()
    rows.iloc[::4, -1] = np.random.default_rng(0).permutation(rows.y[::4])
    result = baseline.compare(rows)
    assert result.concept.detected and result.concept.low > 0 and actions(result) == ["retrain"]


def test_slow_labels_on_one_side_prove_nothing_and_a_gross_shift_needs_no_wait(baseline):
    rows = week()
    slow = baseline.compare(rows.assign(y=rows.y.mask(rows.y - rows.p < 0.5)), labels="incomplete")
    assert not slow.concept_detail.least.detected and not slow.loss.detected
    gross = baseline.compare(rows.assign(y=(rows.y - 8).mask(rows.index % 20 == 0)), labels="incomplete")
    assert gross.concept_detail.least.detected


@pytest.mark.parametrize(
    ("change", "column", "code"),
    [
        (lambda r: r.assign(price=r.price.where(r.index % 10 < 3, 0)), "price", "stuck"),
        (lambda r: r.assign(channel="shop"), "channel", "stuck"),
        (lambda r: r.assign(price=r.price * 100), "price", "out_of_range"),
        (lambda r: r.assign(price=r.price / 100), "price", "rescaled"),
        (lambda r: r.assign(temp=np.nan), "temp", "missing_values"),
        (lambda r: r.assign(temp=r.ignored, ignored=r.temp), "temp", "swapped"),
    ],
)
def test_a_broken_feature_is_named_without_labels(baseline, change, column, code):
    result = baseline.compare(scored(change(week())).drop(columns="y"))
    assert (result.broken_inputs[0].column, result.broken_inputs[0].code) == (column, code)
    assert actions(result)[0] == "fix_pipeline" and repr(column) in result.advice[0].message


def test_a_feature_that_the_model_ignores_is_only_a_fault(baseline):
    result = baseline.compare(week().assign(ignored=0.0))
    assert result.broken_inputs == ()
    assert [(note.code, note.column) for note in result.notes if note.fault] == [("stuck", "ignored")]


@pytest.mark.parametrize("change", [lambda p: p[::-1], lambda p: np.roll(p, 1), lambda p: p.mean()])
def test_broken_scores_blame_the_serving_and_not_the_concept(baseline, change):
    result = baseline.compare(week().assign(p=lambda rows: change(rows.p.to_numpy())))
    assert [each.role for each in result.broken_inputs] == ["score"]
    assert not result.concept.detected and "served" in result.advice[0].message


def test_a_score_that_reads_too_high_is_miscalibrated_and_fails(baseline):
    result = baseline.compare(week().assign(p=lambda rows: rows.p + 12))
    assert {"calibration", "score_distribution"} <= {note.code for note in result.notes}
    assert result.loss.detected and result.loss.score_changed and not result.concept.detected


def test_the_periods_are_saved_with_the_baseline(baseline):
    expected, restored = baseline.compare(week()), Baseline.from_bytes(baseline.to_bytes())
    assert restored.models.yardsticks and restored.compare(week()) == expected


def test_a_gross_shift_against_few_periods_is_concept_shift_of_a_plausible_size():
    past, rows = stream(10, seed=0).drop(columns="p"), week(4).drop(columns="p")
    result = Baseline(past.assign(y=past.y > 24), label="y", time="at").compare(rows.assign(y=rows.y < 24))
    assert result.concept.detected and 0.5 < result.concept.value < 5
