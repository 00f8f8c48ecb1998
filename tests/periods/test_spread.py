from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftmon.periods.split import MOST_PERIODS, cut
from shiftmon.periods.spread import TAILS, Spread, Statistic
from shiftmon.shift import Sample

ENTRIES, DAY = 20_000, 86_400


def draw(random, between, variance=1.0):
    noise = random.normal(0, (between + variance) ** 0.5, ENTRIES)
    return Statistic(5 + noise, np.full(ENTRIES, variance))


@pytest.mark.parametrize("periods", [8, 50])
@pytest.mark.parametrize("between", [0.0, 1.0, 30.0])
def test_a_window_like_the_periods_is_unusual_no_more_often_than_its_p_value_says(periods, between):
    random = np.random.default_rng(0)
    spread = Spread.fit([draw(random, between) for _ in range(periods)])
    assert np.mean(spread.deviation(draw(random, between), True).p_above <= 0.01) <= 0.012
    assert np.mean(spread.dispersion) == pytest.approx(1 + between, rel=0.25)


def test_independent_rows_keep_nearly_all_their_power():
    random = np.random.default_rng(1)
    spread = Spread.fit([draw(random, 0.0) for _ in range(50)])
    value, variance = draw(random, 0.0)
    # A test that knows the centre and the variance finds 95% of these.
    assert np.mean(spread.deviation(Statistic(value + 4, variance), False).p_above <= 0.01) > 0.9


def test_a_periods_own_effect_does_not_shrink_in_a_larger_window():
    random = np.random.default_rng(2)
    spread = Spread.fit([draw(random, 9.0) for _ in range(100)])
    found = spread.deviation(draw(random, 9.0, variance=0.01), True)
    # z is in units of the scale of Student's t.
    assert np.std(found.z) == pytest.approx((TAILS / (TAILS - 2)) ** 0.5, abs=0.05)


def test_what_too_few_periods_measured_is_never_unusual():
    spread = Spread.fit([Statistic(np.array([value]), np.ones(1)) for value in [0, 1, *[np.nan] * 9]])
    assert spread.deviation(Statistic(np.array([99.0]), np.ones(1)), True).p_above[0] == 1


def sample(time):
    return Sample(np.zeros((1, len(time)), "f4"), np.arange(len(time), dtype="u8"), time=np.asarray(time))


def test_each_month_is_one_period_though_months_differ_in_length():
    months = np.arange("2020-01", "2023-01", dtype="M8[M]").astype("M8[s]").astype(int).repeat(60)
    periods, _ = cut(sample(months), round(30.44 * DAY), seed=0)
    assert [len(set(months[rows])) for rows in periods] == [1] * 36


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(50, 3000), st.integers(1, 400 * DAY), st.integers(0, 60 * DAY))
def test_periods_share_no_row_and_follow_each_other(rows, span, length):
    time = np.random.default_rng(rows).integers(span, size=rows)
    periods, used = cut(sample(time), length, seed=0)
    taken = np.concatenate(periods)
    assert len(set(taken)) == len(taken) and 0 < len(periods) <= MOST_PERIODS
    if used:
        assert all(time[a].max() < time[b].min() for a, b in pairwise(periods))
