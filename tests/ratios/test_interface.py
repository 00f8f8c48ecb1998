"""What every estimator promises."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from benchmarks.adaptation.truths import draw
from shiftmon import ConfigError, DataError, ratios

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::sklearn.exceptions.ConvergenceWarning"
)
every = pytest.mark.parametrize("name", ratios.__all__)
TRUTH = draw("narrowed", 2, 900, seed=0)


def new(name, **settings):
    return getattr(ratios, name)(random_state=0, **settings)


@cache
def fitted(name):
    return new(name).fit(TRUTH.baseline, TRUTH.window[:700])


@every
def test_weights_are_near_the_true_ratio(name):
    weights = fitted(name).weights_
    assert weights.min() >= 0 and weights.mean() == pytest.approx(1, abs=0.12)
    assert TRUTH.error(weights, getattr(fitted(name), "alpha", 0)) < 0.6 * TRUTH.error(np.ones(len(weights)))


@every
def test_a_clone_on_other_units_gives_the_same_weights(name):
    def units(x):
        return pd.DataFrame(x * [1e-4, 1e5] + [3, 1e7], columns=["rate", "income"])

    again = clone(fitted(name)).fit(units(TRUTH.baseline), units(TRUTH.window[:700]))
    assert np.abs(again.weights_ - fitted(name).weights_).mean() < 0.02


@pytest.mark.parametrize("name", sorted(set(ratios.__all__) - {"KMM"}))
def test_predict_agrees_with_the_weights_and_stays_finite(name):
    estimator = pickle.loads(pickle.dumps(fitted(name)))
    np.testing.assert_allclose(estimator.predict(TRUTH.baseline), estimator.weights_, rtol=1e-4, atol=1e-8)
    assert np.isfinite(estimator.predict([[1e15, -1e15], [40, 40]])).all()
    with pytest.raises(NotFittedError):
        new(name).predict(TRUTH.baseline)


@every
def test_no_shift_gives_even_weights_despite_awkward_columns(name):
    rng = np.random.default_rng(1)
    x = np.column_stack([rng.normal(size=1000), np.full(1000, 0.1), rng.random(1000) < 0.3])
    x[0, 0] = 1e15
    weights = new(name).fit(x[:700], x[700:]).weights_
    assert np.abs(weights - 1).mean() < 0.15


@every
@pytest.mark.parametrize("offset", [0, 50])
def test_ten_flat_rows_give_finite_weights_even_far_apart(name, offset):
    baseline, window = np.random.default_rng(2).normal(size=(2, 10))
    weights = new(name).fit(baseline, window + offset).weights_
    assert weights.shape == (10,) and np.isfinite(weights).all() and weights.min() >= 0


@pytest.mark.parametrize(
    "name", ["KLIEP", "LLKLIEP", "Trimmed", "GMKLIEP", "PMKLIEP", "LSIF", "KMM", "Classifier"]
)
def test_a_solver_that_is_cut_short_says_so(name):
    # Left to choose, LSIF may take a penalty that needs no step at all.
    settings = {"sigma": 0.5, "penalty": 0.001} if name == "LSIF" else {}
    with pytest.warns(ConvergenceWarning, match=f"{name} did not converge"):
        estimator = new(name, max_iter=1, **settings).fit(TRUTH.baseline[:300], TRUTH.window[:300])
    assert not estimator.converged_


@pytest.mark.parametrize(
    ("window", "message"),
    [
        (np.zeros((20, 3)), "same columns"),
        (np.zeros((3, 2)), "has 3 rows"),
        (np.full((20, 2), np.nan), "missing or infinite values in column 0"),
        ([["a", "b"]] * 20, "must be numbers"),
    ],
)
def test_bad_data_is_named(window, message):
    with pytest.raises(DataError, match=f"x_window.*{message}"):
        new("ULSIF").fit(TRUTH.baseline, window)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("KLIEP", "sigma", -1),
        ("ULSIF", "penalty", "auto"),
        ("KDE", "n_centres", 0),
        ("RuLSIF", "alpha", 1),
        ("Trimmed", "nu", 0),
        ("KMM", "bound", 0.5),
        ("Classifier", "model", "forest"),
    ],
)
def test_a_bad_setting_is_named(name, setting, value):
    with pytest.raises(ConfigError, match=setting):
        new(name, **{setting: value}).fit(TRUTH.baseline, TRUTH.window)
