"""Each fast route against the naive formula or a general solver, and what sets each method apart."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.adaptation.truths import draw
from shiftmon import ratios
from shiftmon.ratios import odds
from shiftmon.ratios.ridge import leave_one_out

SMALL = draw("moved", 2, 40, seed=0)
LARGE = draw("moved", 1, 3000, seed=0)


def fit(estimator, truth=SMALL):
    """The estimator, and both sides as it scaled them."""
    estimator.fit(truth.baseline, truth.window)
    return estimator, estimator.scaler_(truth.baseline), estimator.scaler_(truth.window)


def kernel(a, b):
    return rbf_kernel(a, b, gamma=0.5)


def test_kde_is_the_ratio_of_kernel_means():
    kde, q, p = fit(ratios.KDE(sigma=1))
    np.testing.assert_allclose(kde.weights_, kernel(q, p).mean(axis=1) / kernel(q, q).mean(axis=1), rtol=1e-4)


def test_kulsif_is_the_solution_of_theorem_b6():
    kulsif, q, p = fit(ratios.KuLSIF(sigma=1, penalty=0.1))
    pull = kernel(q, p).mean(axis=1) / 0.1
    beta = np.linalg.solve(kernel(q, q) / 40 + 0.1 * np.eye(40), -pull / 40)
    np.testing.assert_allclose(kulsif.weights_, np.maximum(kernel(q, q) @ beta + pull, 0), atol=1e-4)


def test_spectral_series_follows_equations_4_20_to_4_22():
    series, q, p = fit(ratios.SpectralSeries(sigma=1, n_terms=5))
    values, vectors = np.linalg.eigh(kernel(q, q))
    extension = vectors[:, -5:] * np.sqrt(40) / values[-5:]
    expected = kernel(q, q) @ extension @ (kernel(p, q) @ extension).mean(axis=0)
    np.testing.assert_allclose(series.weights_, np.maximum(expected, 0), atol=1e-6)


@pytest.mark.parametrize("alpha", [0, 0.3])
def test_closed_form_leave_one_out_equals_refitting(alpha):
    rng = np.random.default_rng(0)
    q, p = rng.random((12, 4)), rng.random((9, 4))

    def beta(q, p):
        second = (1 - alpha) * q.T @ q / len(q) + alpha * p.T @ p / len(p)
        return np.linalg.solve(second + 0.01 * np.eye(4), p.mean(axis=0))

    at_q, at_p = leave_one_out(q, p, np.array([1, 0.01]), alpha)
    np.testing.assert_allclose(at_q[:, 1], [q[i] @ beta(np.delete(q, i, 0), p) for i in range(12)])
    np.testing.assert_allclose(at_p[:, 1], [p[i] @ beta(q, np.delete(p, i, 0)) for i in range(9)])


def sides_in_basis(estimator, q, p):
    """φ of the baseline, and of the window rows that are not centres."""
    is_centre = (p[:, None] == estimator.basis_.centres).all(axis=2).any(axis=1)
    return estimator.basis_(q), estimator.basis_(p[~is_centre])


def test_kliep_meets_its_constraint_and_the_conditions_of_a_maximum():
    kliep, q, p = fit(ratios.KLIEP(sigma=0.7, random_state=0))
    at_q, at_p = sides_in_basis(kliep, q, p)
    assert kliep.weights_.mean() == pytest.approx(1) and kliep.coef_.min() >= 0
    assert np.all((at_p / (at_p @ kliep.coef_)[:, None]).mean(axis=0) <= at_q.mean(axis=0) * 1.001)


def test_lsif_meets_the_conditions_of_a_minimum():
    lsif, q, p = fit(ratios.LSIF(sigma=0.7, penalty=0.01, random_state=0))
    at_q, at_p = sides_in_basis(lsif, q, p)
    slope = at_q.T @ at_q @ lsif.coef_ / 40 - at_p.mean(axis=0) + np.append(np.full(10, 0.01), 0)
    assert lsif.coef_.min() >= 0 and slope.min() > -1e-6 and np.abs(slope * lsif.coef_).max() < 1e-6


@pytest.mark.parametrize(("bound", "epsilon"), [(1000, 0.5), (2, 0.0)])
def test_kmm_solves_the_quadratic_programme(bound, epsilon):
    kmm, q, p = fit(ratios.KMM(sigma=1, bound=bound, epsilon=epsilon, penalty=0.01))
    gram, pull = kernel(q, q), kernel(q, p).mean(axis=1)
    expected = minimize(
        lambda w: w @ gram @ w / 40 - 2 * w @ pull + 0.01 * np.sum((w - 1) ** 2),
        np.ones(40),
        bounds=[(0, bound)] * 40,
        constraints=[{"type": "ineq", "fun": lambda w, s=s: epsilon + s * (w.mean() - 1)} for s in (1, -1)],
        tol=1e-12,
    )
    np.testing.assert_allclose(kmm.weights_, expected.x, atol=2e-3)


def test_rulsif_estimates_the_relative_ratio():
    weights = fit(ratios.RuLSIF(alpha=0.5, random_state=0), LARGE)[0].weights_
    assert weights.max() <= 2
    assert np.abs(weights - LARGE.ratio / (0.5 * LARGE.ratio + 0.5)).mean() < 0.05


def test_trimming_ignores_outliers_that_bend_llkliep():
    truth = draw("moved", 1, 1000, seed=1)
    spoilt = truth.window.copy()
    spoilt[:40] = 6
    errors = [
        truth.error(kind(random_state=0).fit(truth.baseline, spoilt).weights_)
        for kind in (ratios.Trimmed, ratios.LLKLIEP)
    ]
    assert errors[0] < 0.5 * errors[1]


@pytest.mark.parametrize("kind", [ratios.GMKLIEP, ratios.PMKLIEP])
def test_mixtures_find_two_bumps(kind):
    truth = draw("split", 1, 1000, seed=0)
    mixture = kind(random_state=0).fit(truth.baseline, truth.window)
    assert mixture.n_components_ >= 2 and truth.error(mixture.weights_) < 0.15


@pytest.mark.parametrize("model", ["lightgbm", "logistic", LogisticRegression()])
def test_the_classifier_allows_for_unequal_sides(model):
    weights = ratios.Classifier(model, random_state=0).fit(LARGE.baseline, LARGE.window[:600]).weights_
    assert np.abs(weights - LARGE.ratio).mean() < 0.1


def test_the_quadratic_model_allows_for_the_rows_that_it_leaves_out(monkeypatch):
    monkeypatch.setattr(odds, "_MOST_CELLS", 4000)
    weights = ratios.Classifier("logistic", random_state=0).fit(LARGE.baseline, LARGE.window[:600]).weights_
    assert np.abs(weights - LARGE.ratio).mean() < 0.12


def test_selection_bias_gives_inverse_chances_of_selection():
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    chance = 1 / (1 + np.exp(-x - 0.5))
    chosen = rng.random(6000) < chance
    weights = ratios.Classifier(selection_bias=True, random_state=0).fit(x[chosen], x[~chosen]).weights_
    assert np.abs(weights - chosen.mean() / chance[chosen]).mean() < 0.03


def test_the_seed_reaches_a_users_classifier_and_certainty_stays_finite():
    estimator = ratios.Classifier(RandomForestClassifier(3), random_state=0)
    first, second = (fit(estimator)[0].predict(SMALL.window) for _ in range(2))
    assert np.isfinite(first).all() and np.array_equal(first, second)
