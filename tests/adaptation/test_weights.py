import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from shiftmon import ConfigError, DataError
from shiftmon.adaptation import clip, ess, flatten, generalization_bound, renyi

# The ratio of N(0.5, 1) to N(0, 1), at evenly spread quantiles of the second.
TILT = np.exp(0.5 * norm.ppf((np.arange(100_000) + 0.5) / 100_000))


@pytest.mark.parametrize("order", [0.5, 1, 2, 3])
def test_renyi_between_two_normals(order):
    assert renyi(7 * TILT, order) == pytest.approx(order * 0.5**2 / 2, rel=0.01)


def test_ess_is_the_share_of_rows_that_count():
    assert ess([3, 3, 0, 0]) == pytest.approx(0.5)
    assert ess(TILT * 1e300) == pytest.approx(np.exp(-(0.5**2)), rel=0.01)


def test_the_bound_of_equation_5_10():
    assert generalization_bound(0.25, 10_000, 10) == pytest.approx(0.8145, abs=1e-4)
    with pytest.raises(ConfigError, match="ess=0"):
        generalization_bound(0, 100, 10)


@pytest.mark.parametrize("tame", [flatten, clip])
@given(logs=st.lists(st.floats(-200, 200), min_size=1, max_size=40), target=st.floats(0.01, 1))
def test_taming_reaches_the_target_and_goes_no_further(tame, logs, target):
    weights = np.exp(logs)
    tamed = tame(weights, target)
    assert tamed.mean() == pytest.approx(1)
    assert ess(tamed) == pytest.approx(max(target, ess(weights)), abs=1e-6)
    assert np.all(np.diff(tamed[np.argsort(weights)]) >= -1e-12)


def test_flattening_is_a_power_and_clipping_keeps_small_weights():
    np.testing.assert_allclose(flatten(TILT, ess(TILT**0.5)), TILT**0.5 / np.mean(TILT**0.5), rtol=1e-5)
    np.testing.assert_allclose(clip([1, 2, 3, 100], 0.9), [1, 2, 3, 3] / np.float64(2.25), rtol=0.1)


@pytest.mark.parametrize("weights", [[], [0, 0], [1, -1], [1, np.nan], [[1, 2]]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(DataError, match="Weights must"):
        ess(weights)


def test_a_target_that_zeros_put_out_of_reach_is_refused():
    with pytest.raises(DataError, match=r"Only 50\.0%"):
        flatten([0, 0, 1, 5], 0.9)
