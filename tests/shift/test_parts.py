import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression

from examples import thesis_toys
from shiftmon.shift import Thresholds, difference
from shiftmon.shift.learners import glm
from shiftmon.shift.learners.families import Bernoulli, Normal
from shiftmon.shift.learners.normal_scores import NormalScores
from shiftmon.shift.learners.term_screen import box_sums
from shiftmon.shift.learners.term_search import informative_subset
from shiftmon.shift.learners.terms import Design
from tests.shift.shift_samples import against, binary, binary_shift, drawn, features, fitted, sample


def test_the_fit_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    x = features(random, 4000)
    y, weight = binary(random, x), random.uniform(0.5, 1.5, 4000)
    theirs = LogisticRegression(C=1 / glm.RIDGE, fit_intercept=False).fit(x, y, sample_weight=weight)
    ours = glm.fit(Bernoulli(), y * 1.0, Design(x.T, np.zeros(6, int)), weight, np.zeros((1, 1)))
    assert ours.coefficients == pytest.approx(theirs.coef_[0], abs=0.01)


def test_the_normal_family_s_residuals_are_orthogonal_and_match_its_information():
    u = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    residual, curvature = Normal().score(u, np.zeros((4, len(u))))
    assert residual @ residual.T / len(u) == pytest.approx(np.diag(curvature.variance[:, 0]), abs=0.005)


def test_normal_scores_of_a_skewed_sample():
    z = np.random.default_rng(1).normal(size=20_000)
    scores = NormalScores.fit(np.exp(z), np.ones(len(z)), tolerance=0.02)(np.exp(z))
    assert np.abs(scores - z).mean() < 0.02


def test_box_sums_against_a_loop():
    random = np.random.default_rng(2)
    steps, weight = random.integers(2, size=(3, 50)) * 1.0, random.normal(size=50)
    halves = np.vstack([steps, 1 - steps])
    assert box_sums(steps, weight) == pytest.approx(
        np.array([[weight @ (a * b) for b in halves] for a in halves])
    )


def test_an_informative_subset_keeps_a_rare_class_and_stands_for_all():
    y = np.random.default_rng(3).random(100_000) < 0.002
    rows, weight = informative_subset((y - y.mean())[None], np.ones(len(y)), 5000)
    assert len(rows) <= 5000
    assert y[rows].sum() == y.sum()
    assert weight.sum() == pytest.approx(len(y), rel=0.01)


def test_the_thesis_s_estimator_sees_large_shifts():
    random = np.random.default_rng(5)
    baseline, window = drawn(random, 6000), drawn(random, 6000, 0.5, move=2)
    found = difference(fitted(baseline), window, Thresholds(), splits=3)
    # Trees alone read low: the truth is 0.5.
    assert 0.33 < found.covariate.value < 0.55
    assert found.concept.value == pytest.approx(binary_shift(window.x.T, 2), abs=0.1)
    assert found.total.value == pytest.approx(found.covariate.value + found.concept.value)


COLUMNS = {
    "normal": lambda random, n: random.normal(size=n),
    "constant": lambda random, n: np.ones(n),
    "missing": lambda random, n: np.full(n, np.nan),
    "gappy": lambda random, n: np.where(random.random(n) < 0.6, np.nan, random.normal(size=n)),
    "rare": lambda random, n: 1e15 * (random.random(n) < 0.01),
    "tiny": lambda random, n: 1e-20 * random.lognormal(0, 3, n),
    "flag": lambda random, n: random.integers(2, size=n),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    kinds=st.lists(st.tuples(*[st.sampled_from(list(COLUMNS))] * 2), min_size=1, max_size=3),
    rows=st.tuples(*[st.sampled_from([1, 50, 64, 400])] * 2),
    classes=st.sampled_from([0, 2, 5]),
    labelled=st.sampled_from([0, 0.5, 1]),
    days=st.sampled_from([0, 1, 30]),
    seed=st.integers(0, 99),
)
def test_any_sample_gives_finite_ordered_figures_or_none(kinds, rows, classes, labelled, days, seed):
    random, sides = np.random.default_rng(seed), []
    for side, n in enumerate(rows):
        x = np.column_stack([COLUMNS[kind[side]](random, n) for kind in kinds]).astype(float)
        y = np.floor(random.random(n) ** 3 * classes) if classes else random.poisson(random.lognormal(size=n))
        y = np.where(random.random(n) < (labelled if side else 1), y, np.nan)
        sides.append(
            sample(x, y, time=(random.integers(days, size=n) + side * days) * 86_400 if days else None)
        )
    found = against(fitted(sides[0], classes), sides[1])
    for shift in (found.covariate, found.concept, found.total, found.label, found.features_given_label):
        if shift.status == "ok":
            assert 0 <= shift.low <= shift.value <= shift.high < np.inf
            assert 0 < shift.p_value <= 1
        else:
            assert shift.value is None


def test_the_example_of_the_thesis_s_toys(tmp_path, capsys):
    thesis_toys.main(tmp_path, 10_000)
    ess_error, shift_error = map(float, re.findall(r"error is (\S+)", capsys.readouterr().out))
    assert ess_error < 0.05
    assert shift_error < 0.6
    assert len(list(tmp_path.glob("*.png"))) == 2
