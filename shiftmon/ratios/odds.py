"""The two classifiers that `Classifier` knows by name. Each side's rows come shuffled."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from shiftmon.errors import DataError
from shiftmon.schema.arrays import Array

_MOST_CELLS = 25_000_000
"""Rows × quadratic terms that the L1 solver is given; it needs about 50 bytes for each."""
_MOST_QUADRATIC_FEATURES = 150
_TUNING_ROWS = 20_000


class BoostedOdds:
    """LightGBM on top of a linear fit, with as many trees as lower the loss on held-out rows.

    Trees alone pull the odds towards even and cannot follow a trend into the tails.
    """

    def __init__(self, x: Array, side: Array, max_iter: int, seed: int) -> None:
        import lightgbm

        linear = LogisticRegression(max_iter=max_iter)
        self.linear, self.converged = _tuned(linear, np.geomspace(1e-4, 10, 6), x, side)
        start = self.linear.decision_function(x)
        settings = {
            "objective": "binary",
            "num_leaves": 8,
            "learning_rate": 0.1,
            "min_data_in_leaf": 30,
            "lambda_l2": 5.0,
            "extra_trees": True,
            "deterministic": True,
            "force_col_wise": True,
            "seed": seed,
            "verbose": -1,
        }
        rows = lightgbm.Dataset(x, side, init_score=start, params=settings)
        held = np.arange(len(x)) % 4 == 0
        parts = [rows.subset(np.flatnonzero(part).tolist()) for part in (~held, held)]
        stop = lightgbm.early_stopping(15, verbose=False, min_delta=1e-4)
        trial = lightgbm.train(settings, parts[0], 500, valid_sets=parts[1:], callbacks=[stop])
        gain = _log_loss(start[held], side[held]) - trial.best_score["valid_0"]["binary_logloss"]
        self.trees = lightgbm.train(settings, rows, trial.best_iteration) if gain > 2 / held.sum() else None

    def log_odds(self, x: Array) -> Array:
        added = 0.0 if self.trees is None else self.trees.predict(x, raw_score=True)
        return self.linear.decision_function(x) + added


class QuadraticOdds:
    """Logistic regression on all terms of degree 1 and 2, with an L1 penalty C from 10⁻⁴ to 5."""

    def __init__(self, x: Array, side: Array, max_iter: int, seed: int) -> None:
        if x.shape[1] > _MOST_QUADRATIC_FEATURES:
            raise DataError(
                f'model="logistic" takes at most {_MOST_QUADRATIC_FEATURES} features, not {x.shape[1]}; '
                'select some first, or use "lightgbm".'
            )
        self.terms = PolynomialFeatures(2, include_bias=False).fit(x)
        most = _MOST_CELLS // (2 * self.terms.n_output_features_)
        rows = np.concatenate([np.flatnonzero(side == t)[:most] for t in (0, 1)])
        self.thinning = np.log(side.mean() / (1 - side.mean()) * (1 - side[rows].mean()) / side[rows].mean())
        # liblinear penalises the intercept as it does a feature's coefficient; a large scale undoes that.
        lasso = LogisticRegression(
            l1_ratio=1,
            solver="liblinear",
            intercept_scaling=100,
            tol=1e-3,
            max_iter=max_iter,
            random_state=seed,
        )
        strengths = np.geomspace(1e-4, 5, 10)
        self.lasso, self.converged = _tuned(lasso, strengths, self.terms.transform(x[rows]), side[rows])

    def log_odds(self, x: Array) -> Array:
        return self.lasso.decision_function(self.terms.transform(x)) + self.thinning


def _tuned(model: Any, strengths: Array, x: Array, side: Array) -> tuple[Any, bool]:
    """Choose C on one half of the rows by the log loss on the other, then fit all. Also: did it converge?"""
    rows = np.concatenate([np.flatnonzero(side == t)[:_TUNING_ROWS] for t in (0, 1)])
    train, held = rows[::2], rows[1::2]
    losses: list[float] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for strength in strengths:
            model.set_params(C=strength).fit(x[train], side[train])
            losses.append(_log_loss(model.decision_function(x[held]), side[held]))
            if losses[-1] > min(losses) + 0.002:
                break
        model.set_params(C=strengths[np.argmin(losses)]).fit(x, side)
    return model, bool(model.n_iter_.max() < model.max_iter)


def _log_loss(log_odds: Array, side: Array) -> float:
    return float(np.mean(np.logaddexp(0, log_odds) - side * log_odds))
