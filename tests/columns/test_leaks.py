"""A threshold on an amount is a leak. Skewed classes that thin out towards each other are not."""

import numpy as np
import pytest

from shiftmon.columns.leaks import leaks


def is_leak(x, y):
    return leaks(np.array([x], np.float32), np.zeros(1, int), y.astype(float), 2)[0]


@pytest.mark.parametrize("spread", [0.5, 1.0])
def test_a_skewed_amount_that_tells_easy_classes_apart_is_kept(spread):
    random = np.random.default_rng(0)
    y = random.random(5000) < 0.3
    assert not is_leak(np.exp(spread * (random.normal(size=5000) + 6 * y)), y)


@pytest.mark.parametrize("law", ["lognormal", "exponential", "uniform"])
@pytest.mark.parametrize("quantile", [0.05, 0.3, 0.5, 0.7, 0.95])
def test_a_threshold_on_an_amount_is_a_leak(law, quantile):
    x = getattr(np.random.default_rng(0), law)(size=5000)
    assert is_leak(x, x > np.quantile(x, quantile))
