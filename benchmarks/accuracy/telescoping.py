"""Do telescoping ratios help with large covariate shifts? python -m benchmarks.accuracy.telescoping

Section 6.6 of the thesis suggests them: the ratio is a product of easier ones between waymarks
sqrt(1 − a²) · x_baseline + a · x_window (Rhodes, Xu and Gutmann 2020).
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import shiftmon
from benchmarks.markdown import markdown

ROWS, FEATURES, REPEATS = 5000, 10, 3


def moved_means(nats, random):
    return random.normal(np.sqrt(2 * nats / FEATURES), size=(ROWS, FEATURES))


def correlated_pairs(nats, random):
    """Each of five pairs gets the correlation r for which −log(1 − r²) / 2 is its share."""
    r = np.sqrt(-np.expm1(-4 * nats / FEATURES))
    x = random.normal(size=(ROWS, FEATURES))
    x[:, 1::2] = r * x[:, ::2] + np.sqrt(1 - r * r) * x[:, 1::2]
    return x


def telescoped(make_classifier, bridges):
    def estimate(baseline, window):
        train = int(0.7 * ROWS)
        marks = [
            np.sqrt(1 - a * a) * baseline[:train] + a * window[:train] for a in np.linspace(0, 1, bridges + 1)
        ]
        side = np.repeat([0, 1], train)
        fitted = [make_classifier().fit(np.vstack(pair), side) for pair in pairwise(marks)]
        return sum(np.diff(np.log(model.predict_proba(window[train:]) + 1e-300)).mean() for model in fitted)

    return estimate


def trees():
    return LGBMClassifier(n_estimators=60, num_leaves=15, verbose=-1)


def quadratic():
    return make_pipeline(PolynomialFeatures(2), LogisticRegression(max_iter=500))


ESTIMATORS = {
    "shiftmon": lambda q, p: shiftmon.compare(pd.DataFrame(q), pd.DataFrame(p)).covariate.value,
    "LightGBM": telescoped(trees, 1),
    "LightGBM, 4 bridges": telescoped(trees, 4),
    "quadratic logistic, 4 bridges": telescoped(quadratic, 4),
}


def main():
    random, rows = np.random.default_rng(0), []
    for shift in (moved_means, correlated_pairs):
        for nats in (3, 6, 10):
            pairs = [(random.normal(size=(ROWS, FEATURES)), shift(nats, random)) for _ in range(REPEATS)]
            means = [np.mean([estimate(*pair) for pair in pairs]) for estimate in ESTIMATORS.values()]
            rows.append([shift.__name__.replace("_", " "), str(nats), *(f"{mean:.1f}" for mean in means)])
    print(markdown(["shift", "true nats", *ESTIMATORS], rows))


if __name__ == "__main__":
    main()
