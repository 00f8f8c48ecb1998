from dataclasses import replace

import numpy as np
import pytest

from tests.shift.shift_samples import (
    DAY,
    against,
    assert_valid,
    binary,
    decompose,
    drawn,
    features,
    fitted,
    sample,
)


def blocks(random, first, count, rows, role="time", move=0.0):
    """Blocks that share a random effect on the features and on the label."""
    block = np.repeat(np.arange(count), rows)
    x = features(random, len(block)) + 0.7 * features(random, count)[block]
    y = binary(random, x, move + 0.5 * random.normal(size=count)[block])
    moments = (first + block) * DAY + random.integers(DAY, size=len(block))
    return sample(x, y, **{role: moments if role == "time" else (first + block).astype(np.uint64)})


@pytest.mark.parametrize(
    ("role", "counts", "rows"), [("time", (40, 1), 100), ("time", (20, 5), 100), ("group", (100, 100), 15)]
)
def test_rows_that_move_together_raise_few_false_alarms(role, counts, rows):
    random = np.random.default_rng(0)
    found = [
        decompose(blocks(random, 0, counts[0], rows, role), blocks(random, counts[0], counts[1], rows, role))
        for _ in range(50)
    ]
    assert_valid([one.concept.p_value for one in found if one.concept.status == "ok"])
    assert_valid([one.covariate.p_value for one in found])


def test_a_shock_stands_out_from_the_baseline_s_days():
    random = np.random.default_rng(1)
    found = decompose(blocks(random, 0, 60, 200), blocks(random, 60, 1, 200, move=3))
    # A day's effect of 0.5 z in log-odds is about 0.02 z² nats, so 99 days in 100 stay under 0.12.
    assert found.concept.detected and found.concept.low > 0.12


def test_independent_rows_lose_nothing_by_a_time_column():
    random = np.random.default_rng(2)
    baseline, window = drawn(random, 5000), drawn(random, 5000, 0.3, move=0.4)
    times = random.integers(90 * DAY, size=5000), 90 * DAY + random.integers(DAY, size=5000)
    timed = decompose(replace(baseline, time=times[0]), replace(window, time=times[1]))
    assert timed.concept == decompose(baseline, window).concept


def test_a_trend_that_outlasts_the_window_is_covariate_shift():
    random = np.random.default_rng(3)
    time = np.sort(random.integers(201 * DAY, size=30_000))
    x = features(random, len(time)) + time[:, None] / (200 * DAY)
    baseline, window = (sample(x[rows], time=time[rows]) for rows in (time < 200 * DAY, time >= 200 * DAY))
    assert decompose(baseline, window, classes=None).covariate.detected


@pytest.mark.parametrize("discrete", [False, True])
def test_rows_that_appear_five_times(discrete):
    random, found = np.random.default_rng(4), []
    for _ in range(50):
        sides = [features(random, 500) for _ in range(2)]
        sides = [np.sign(x) for x in sides] if discrete else sides
        found.append(decompose(*(sample(x.repeat(5, axis=0), binary(random, x).repeat(5)) for x in sides)))
    assert_valid([one.concept.p_value for one in found])
    assert_valid([one.covariate.p_value for one in found])
    assert found[0].repeated_share == pytest.approx(0.8)


def test_a_copy_of_the_baseline_has_no_shift():
    baseline = drawn(np.random.default_rng(5), 3000)
    found = against(fitted(baseline), baseline)
    assert found.total.value < 0.001
    assert found.copied_share == 1
