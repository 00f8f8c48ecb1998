import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

import shiftmon
from tests.columns.loan_book import check, loans, view

BASELINE, MOVED = loans(), loans(seed=1, move=0.5)


def test_distances_match_their_definitions():
    result = check(BASELINE, MOVED)
    for name in ("debt", "income", "term", "p"):
        column = view(result, name)
        p, q = np.array(column.window), np.array(column.baseline)
        assert column.ks == pytest.approx(stats.ks_2samp(BASELINE[name], MOVED[name]).statistic, abs=0.0045)
        assert column.psi == pytest.approx((p - q) @ np.log(p / q), abs=1e-4)
        assert column.jensen_shannon == pytest.approx(jensenshannon(p, q, base=2), abs=1e-4)
    assert {c.column: c.role for c in result.columns if c.shifted} == {
        "debt": "feature",
        "p": "score",
        "bad": "label",
    }


def test_bins_hold_the_rows_that_their_names_say():
    column = view(check(BASELINE, MOVED), "income")
    edges = [float(name.split()[-1].replace(",", "")) for name in column.bins[:-1]]
    shares = pd.cut(MOVED.income, [-np.inf, *edges, np.inf]).value_counts(normalize=True, sort=False)
    assert column.window == pytest.approx(shares.tolist(), abs=1e-6)


@pytest.mark.parametrize("rows", [60, 1500])
def test_only_the_moved_column_of_two_hundred_is_discovered(rows):
    random = np.random.default_rng(0)
    baseline, window = (pd.DataFrame(random.normal(size=(n, 200))) for n in (1500, rows))
    for frame in (baseline, window):
        frame.iloc[:, :50] = frame.iloc[:, :50].round()
    window[60] += 1
    assert [column.column for column in shiftmon.compare(baseline, window).columns if column.shifted] == [
        "60"
    ]


@pytest.mark.parametrize("role", ["time", "group"])
def test_a_column_that_moves_by_the_day_is_judged_by_days_and_the_others_by_rows(role):
    def days(seed, move):
        random, day = np.random.default_rng(seed), np.arange(3000) // 100
        weather = {
            f"weather{k}": random.normal(size=30)[day] + 0.3 * random.normal(size=3000) for k in range(5)
        }
        return pd.DataFrame({"day": day + 30 * seed, "own": random.normal(move, 1, 3000), **weather})

    result = shiftmon.compare(days(0, 0), days(1, 0.25), **{role: "day"})
    assert [column.column for column in result.columns if column.shifted] == ["own"]


def test_one_day_is_judged_against_the_baselines_days_and_a_trend_is_a_shift():
    random, day = np.random.default_rng(0), np.arange(8000) // 100
    weather = {f"weather{k}": random.normal(size=80)[day] + 0.3 * random.normal(size=8000) for k in range(8)}
    frame = pd.DataFrame({"day": day, "trend": day / 20 + random.normal(size=8000), **weather})
    baseline = shiftmon.Baseline(frame[day < 60], time="day")
    shifted = [
        c.column for d in range(60, 80) for c in baseline.compare(frame[day == d]).columns if c.shifted
    ]
    assert shifted.count("trend") == 20
    assert len(shifted) <= 22


def test_no_rare_value_reaches_a_result():
    def marked(frame, name):
        frame = frame.copy()
        frame.loc[:6, "channel"], frame.loc[:2, "term"], frame.loc[0, "income"] = name, 4321, 987_654
        return frame

    text = json.dumps(check(marked(BASELINE, "ann@example.org"), marked(MOVED, "bob@example.org")).to_dict())
    assert not any(secret in text for secret in ("example.org", '"4321', "987,654", "987654.0"))
