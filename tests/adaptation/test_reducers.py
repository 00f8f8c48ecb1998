import numpy as np
import pytest
from scipy.optimize import check_grad
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor

from shiftmon import DataError, ratios
from shiftmon.adaptation import (
    InformationSelector,
    Prediction,
    Projection,
    Reduced,
    kmm_w,
    principal_components,
)
from shiftmon.adaptation.projection import Residual

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(1500, 6)), RNG.normal(size=1500)


def test_information_matches_the_gaussian_formula_and_skips_a_copy():
    x = np.column_stack([X, 1e6 * (X[:, 4] + 0.2 * X[:, 0])])
    selector = InformationSelector(random_state=0).fit(x, 2 * X[:, 4] + X[:, 1] + NOISE)
    assert selector.selected_.tolist() == [4, 1]
    np.testing.assert_allclose(selector.information_, np.log([6 / 2, 6 / 1]) / 2, atol=0.05)
    assert np.array_equal(selector.transform(x), x[:, [1, 4]])


@pytest.mark.parametrize("y", [X[:, 2] ** 2 + 0.3 * NOISE, np.where(np.abs(X[:, 2]) > 1, "far", "near")])
def test_information_sees_what_correlation_cannot(y):
    assert InformationSelector(random_state=0).fit(X, y).selected_[0] == 2


def test_the_trace_and_its_gradient_follow_the_papers_formula():
    x, target, w = X[:30], RNG.normal(size=(30, 2)), np.linalg.qr(RNG.normal(size=(6, 2)))[0]
    residual, centre = Residual(x, target, 0.01), np.eye(30) - 1 / 30
    gram, labels = centre @ rbf_kernel(x @ w, gamma=1 / 4) @ centre, centre @ target @ target.T @ centre
    explained = labels @ gram @ np.linalg.inv(gram + 30 * 0.01 * np.eye(30))
    assert residual.trace(w)[0] == pytest.approx(np.trace(labels - explained) / 30)
    value, slope = (
        lambda flat, k=k: np.squeeze(np.ravel(residual.trace(flat.reshape(6, 2))[k])) for k in (0, 1)
    )
    assert check_grad(value, slope, w.ravel()) < 1e-5


def test_the_projection_finds_the_plane_and_its_dimension():
    y = X[:, 0] + X[:, 1] + X[:, 2] ** 2 + 0.1 * NOISE
    w = Projection(max_rows=400, random_state=0).fit(X, y).components_
    np.testing.assert_allclose(w @ w.T, np.eye(2), atol=1e-9)
    assert np.linalg.norm(w @ [1, 1, 0, 0, 0, 0]) > 0.97 * np.sqrt(2) and np.linalg.norm(w[:, 2]) > 0.97


def test_a_projection_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="Projection"):
        Projection(1, max_rows=100, max_iter=1, random_state=0).fit(X, X[:, 0] > NOISE)


def test_predictions_for_the_baseline_are_out_of_fold():
    memorised = Prediction(KNeighborsRegressor(1), random_state=0).fit_transform(X, NOISE)
    assert abs(np.corrcoef(memorised[:, 0], NOISE)[0, 1]) < 0.1


def test_classes_become_log_odds_even_if_a_fold_lacks_one():
    y = np.where(X[:, 0] > 0, "b", "a")
    y[0] = "c"
    found = Prediction(random_state=0).fit(X[:300], y[:300]).transform(X[300:])
    assert found.shape == (1200, 2) and np.mean((found[:, 0] > 0) == (X[300:, 0] > 0)) > 0.95


@pytest.mark.parametrize(
    "reduced",
    [
        Reduced(InformationSelector(random_state=0), ratios.Classifier("logistic", random_state=0)),
        Reduced(Prediction(LinearRegression(), random_state=0), ratios.LLKLIEP(random_state=0)),
        kmm_w(random_state=0).set_params(reducer__max_rows=300),
    ],
)
def test_reduced_weights_are_the_ratio_on_the_feature_that_matters(reduced):
    window = np.random.default_rng(1).normal(0.6, 1, size=(1500, 6))
    reduced.fit(X, window, X[:, 3] + 0.3 * NOISE)
    assert np.abs(reduced.weights_ - np.exp(0.6 * X[:, 3] - 0.18)).mean() < 0.15
    assert reduced.ess_ > 0.6  # On all six it is exp(−6 · 0.6²) = 0.12.


def test_pca_needs_no_label_and_no_scaling():
    x = X[:, :1] * [1, 1e3, 1e-3] + 0.1 * X[:, 1:4] * [1, 1e3, 1e-3]
    reduced = Reduced(principal_components(), ratios.KMM(random_state=0)).fit(x, x[X[:, 0] + NOISE > 0])
    assert reduced.transform(x).shape == (1500, 1)
    assert np.average(X[:, 0], weights=reduced.weights_) == pytest.approx(1 / np.sqrt(np.pi), abs=0.08)


@pytest.mark.parametrize(
    ("y", "message"), [(None, "needs y"), (NOISE * np.nan, "missing"), (NOISE * 0, "one value")]
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(DataError, match=message):
        InformationSelector().fit(X, y)
