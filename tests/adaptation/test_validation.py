import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from shiftmon import DataError
from shiftmon.adaptation import WeightedScorer, weighted_risk


def test_leave_one_out_is_equation_3_24():
    x = pd.DataFrame({"region": ["a", None, "b", "b"], "age": [1, 2, np.nan, 4]}, index=[7, 7, 1, 0])
    y, weights = np.array([0.0, 1, 2, 9]), np.array([0.5, 0.5, 0, 3])
    losses = ((y.sum() - y) / 3 - y) ** 2
    assert weighted_risk(DummyRegressor(), x, y, weights, cv=LeaveOneOut()) == pytest.approx(
        weights @ losses / 4
    )


@pytest.mark.parametrize(("loss", "risk"), [("zero_one", 0.5), ("log_loss", -np.log(0.75 * 0.25) / 2)])
def test_losses_for_classes(loss, risk):
    x, y = np.arange(16.0)[:, None], np.array(["no", "no", "no", "yes"] * 4)
    assert weighted_risk(
        DummyClassifier(), x, y, np.where(y == "yes", 3, 1), loss=loss, cv=2
    ) == pytest.approx(risk)


def test_k_fold_estimates_the_risk_on_the_window():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, 1))
    y, weights = x[:, 0] ** 2, np.exp(0.5 * x[:, 0])
    # The fitted line is y = 1, and E (x² − 1)² under N(0.5, 1) is 3.06, against 2 on the baseline.
    assert weighted_risk(LinearRegression(), x, y, weights) == pytest.approx(3.06, rel=0.1)


def test_a_search_picks_what_suits_the_window():
    x = np.random.default_rng(0).normal(size=(400, 1))
    model = make_pipeline(PolynomialFeatures(0), DummyRegressor(strategy="constant"))
    grid = {"dummyregressor__constant": [0.0, 1.0]}
    for weights, best in ((np.ones(400), 0.0), (np.exp(x[:, 0]), 1.0)):
        search = GridSearchCV(model, grid, scoring=WeightedScorer(x, weights)).fit(x, x[:, 0])
        assert search.best_params_ == {"dummyregressor__constant": best}


def test_rows_without_a_weight_are_refused():
    x = np.arange(4.0)[:, None]
    with pytest.raises(DataError, match="4 rows and 3 weights"):
        WeightedScorer(x, [1, 1, 1])
    with pytest.raises(DataError, match="no weight for some rows"):
        WeightedScorer(x, np.ones(4))(DummyRegressor().fit(x, x), x + 0.5, x)
