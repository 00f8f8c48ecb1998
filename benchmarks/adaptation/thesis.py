"""Tables 5.1 and 5.2 of the thesis, beside `adapt` with its defaults."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from benchmarks.adaptation.protocol import Screening, Split
from shiftmon import adapt
from shiftmon.adaptation import InformationSelector, Reduced
from shiftmon.ratios import Classifier
from shiftmon.schema.arrays import Array

# Polo 2021: features selected (table 5.1); relative error with true weights, estimated weights, and estimated
# weights on selected features (table 5.2). First for regression, then for classification.
PUBLISHED = {
    "abalone": ((4.19, 1.42, 1.25, 0.92), (9.87, 1.29, 1.22, 1.05)),
    "ailerons": ((5.16, 1.01, 0.99, 0.87), (3.79, 1.03, 1.01, 0.86)),
    "bank32nh": ((10.00, 1.29, 1.20, 0.98), (13.91, 1.25, 1.20, 1.00)),
    "cal_housing": ((5.29, 1.50, 1.35, 0.84), (7.45, 1.43, 1.36, 0.87)),
    "cpu_act": ((9.88, 0.52, 0.55, 0.15), (2.56, 1.09, 1.06, 0.99)),
    "delta_ailerons": ((3.16, 1.39, 1.25, 0.92), (3.75, 1.38, 1.25, 0.84)),
    "elevators": ((7.97, 1.10, 1.05, 0.85), (13.08, 1.07, 1.04, 0.89)),
    "fried_delve": ((4.45, 1.60, 1.40, 0.90), (5.00, 1.34, 1.22, 0.85)),
    "puma32H": ((1.88, 2.24, 1.45, 1.77), (14.00, 1.73, 1.22, 1.10)),
    "winequality": ((9.60, 1.31, 1.24, 0.97), (14.00, 1.20, 1.13, 1.07)),
}
THESIS = ("features", "true weights", "estimated weights", "selected and weighted")
OURS = ("`adapt` features", "ESS", "`adapt`")
ALONE = ("features alone", "weights alone: tree", "weights alone: LightGBM", "weights alone: linear")


def by_the_thesis(split: Split) -> list[float]:
    """The columns of THESIS, with errors not yet relative."""
    x, y, window = split.x[split.train], split.y[split.train], split.x[split.window]
    logistic = Classifier("logistic", random_state=0)
    selector = InformationSelector(task="classification" if split.classes else "regression", random_state=0)
    reduced = Reduced(selector, logistic).fit(x, window, y)
    selected = reduced.reducer_.selected_
    return [
        len(selected),
        split.error(weights=split.true_weights),
        split.error(weights=logistic.fit(x, window).weights_),
        split.error(selected, reduced.weights_),
    ]


def gain(split: Split, model: object, weights: Array) -> float:
    """The model's error with the weights over its error without, on all the features."""
    x, y = split.x[split.train], split.y[split.train]
    weighted, plain = (split.held_error(model.fit(x, y, sample_weight=w)) for w in (weights, None))
    return weighted / plain


def measure(split: Split) -> list[float]:
    baseline = pd.DataFrame(split.x[split.train]).assign(y=split.y[split.train])
    task = "binary" if split.classes else "continuous"
    weights = adapt(baseline, pd.DataFrame(split.x[split.window]), label="y", task=task)
    features, plain = np.array(weights.features), split.error()
    selected, *errors = by_the_thesis(split)
    boosted = (LGBMClassifier if split.classes else LGBMRegressor)(
        verbose=-1, max_bin=63, force_col_wise=True
    )
    linear = LogisticRegression(max_iter=1000) if split.classes else Ridge()
    return [
        selected,
        *(error / plain for error in errors),
        len(features),
        np.nan if weights.ess is None else weights.ess,
        split.error(features, weights.values) / plain,
        split.error(features) / plain,
        split.error(weights=weights.values) / plain,
        gain(split, boosted, weights.values),
        gain(split, linear, weights.values),
    ]


def rows(screening: Screening, classes: bool, names: list[str]) -> Iterator[list[str]]:
    """Published figures are in brackets."""

    def row(title: str, means: Array, published: Array) -> list[str]:
        cells = [f"{mean:.1f}" if k in (0, len(THESIS)) else f"{mean:.2f}" for k, mean in enumerate(means)]
        for k, figure in enumerate(published):
            cells[k] += f" ({figure:.2f})" if k else f" ({figure:.1f})"
        return [title, *cells]

    yield ["classification" if classes else "regression", *THESIS, *OURS, *ALONE]
    found, published = [], [PUBLISHED[name][classes] for name in names]
    for name, figures in zip(names, published, strict=True):
        found.append(np.nanmean([measure(split) for split in screening.splits(name, classes)], axis=0))
        yield row(name, found[-1], figures)
    yield row("**mean**", np.mean(found, axis=0), np.mean(published, axis=0))
