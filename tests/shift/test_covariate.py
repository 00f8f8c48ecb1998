import numpy as np
import pytest

from shiftmon.shift.density_ratio import ess_fraction
from tests.shift.shift_samples import assert_valid, binary, decompose, drawn, features, sample


@pytest.mark.parametrize("moved", [0.2, 0.5, 1.0, 1.8])
def test_moved_gaussians(moved):
    random = np.random.default_rng(0)
    covariate = decompose(drawn(random, 8000), drawn(random, 8000, moved)).covariate
    assert covariate.value == pytest.approx(2 * moved**2, rel=0.1, abs=0.015)
    assert covariate.low <= 2 * moved**2 <= covariate.high
    assert covariate.detected
    assert covariate.lower_bound == (moved > 1.5)


def test_a_correlation_that_leaves_every_column_alone():
    random = np.random.default_rng(1)
    x = features(random, 8000)
    x[:, 4] = 0.7 * x[:, 5] + np.sqrt(0.51) * x[:, 4]
    found = decompose(sample(features(random, 8000)), sample(x), classes=None)
    assert found.covariate.value == pytest.approx(-np.log(0.51) / 2, rel=0.1)
    assert set(np.argsort(found.covariate_drivers)[-2:]) == {4, 5}


def test_trees_find_a_pattern_that_no_term_expresses():
    random = np.random.default_rng(2)
    x = features(random, 16_000)
    stripes = np.sin(6 * x[:, 0]) > 0
    window = x[stripes | (random.random(len(x)) < 0.2)]
    truth = 5 / 6 * np.log(5 / 3) + 1 / 6 * np.log(1 / 3)
    found = decompose(sample(features(random, 10_000)), sample(window), classes=None)
    assert found.covariate.value == pytest.approx(truth, rel=0.25)


def test_without_shift_no_term_raises_many_false_alarms():
    random = np.random.default_rng(3)
    found = [decompose(drawn(random, 1500), drawn(random, 300)) for _ in range(100)]
    for name in ("covariate", "label", "features_given_label", "total"):
        assert_valid([getattr(one, name).p_value for one in found])


def test_label_shift_alone_leaves_the_features_given_the_label():
    random = np.random.default_rng(4)

    def side(rate):
        y = random.random(10_000) < rate
        return sample(features(random, 10_000) + y[:, None] * 0.5, y)

    found = decompose(side(0.2), side(0.5))
    assert found.label.value == pytest.approx(0.5 * np.log(2.5) + 0.5 * np.log(0.625), rel=0.1)
    assert found.total.value == pytest.approx(found.label.value, abs=0.02)
    assert found.features_given_label.p_value > 0.01


@pytest.mark.parametrize("moved", [0.25, 0.5, 1.0])
def test_ess_is_exp_of_minus_d_lambda_squared(moved):
    random = np.random.default_rng(5)
    ess = decompose(drawn(random, 10_000), drawn(random, 10_000, moved)).ess
    assert ess.renyi2 == pytest.approx(4 * moved**2, rel=0.12)
    assert ess.low <= np.exp(-4 * moved**2) <= ess.high
    assert ess.rows == pytest.approx(10_000 * ess.value)


def test_ess_on_the_features_that_matter_ignores_the_others():
    random = np.random.default_rng(6)
    x = features(random, 5000)
    x[:, 5] += 1.5
    ess = decompose(drawn(random, 5000), sample(x, binary(random, x))).ess
    assert ess.value < 0.2
    assert ess.relevant > 0.9


def test_ess_fraction_is_equation_5_5():
    assert ess_fraction(np.array([1, 1, 2, 0])) == pytest.approx(16 / 24)


def test_samples_that_do_not_overlap():
    random = np.random.default_rng(7)
    x = features(random, 2000)
    x[:, 3] += 50
    found = decompose(drawn(random, 2000), sample(x, binary(random, x)))
    assert (found.concept.status, found.concept.value, found.ess.value) == ("no_overlap", None, None)
    assert found.covariate.lower_bound
    assert found.covariate_drivers.argmax() == 3


def test_a_wide_table_keeps_the_columns_that_moved():
    random = np.random.default_rng(8)
    baseline, window = (features(random, 4000, count=600) for _ in range(2))
    window[:, 590] += 0.8
    moved = binary(random, window, 0.8 * window[:, 400])
    found = decompose(sample(baseline, binary(random, baseline)), sample(window, moved))
    assert (found.covariate_drivers.argmax(), found.concept_drivers.argmax()) == (590, 400)
    assert found.covariate.value == pytest.approx(0.32, rel=0.15)
