"""The experiment of section 5.6 of the thesis: hard covariate shifts on real tables, judged by trees."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from shiftmon.schema.arrays import Array
from shiftmon.shift.density_ratio import ess_fraction

LABELS = {
    "abalone": "Class_Rings",
    "ailerons": "goal",
    "bank32nh": "rej",
    "bank8FM": "rej",
    "cal_housing": "medianHouseValue",
    "cpu_act": "usr",
    "delta_ailerons": "Sa",
    "elevators": "Goal",
    "fried_delve": "Y",
    "puma32H": "thetadd6",
    "puma8NH": "thetadd3",
    "winequality": "quality",
}
LEAF_SIZES = (5, 15, 25, 40, 50)


def load(
    folder: Path, name: str, rng: np.random.Generator, rows: int = 8000, width: int = 0
) -> tuple[Array, Array]:
    """Standardised numeric features, padded with noise to `width` columns, and the label."""
    table = pd.read_parquet(folder / f"{name}.parquet").select_dtypes("number")
    table = table.iloc[rng.permutation(len(table))[:rows]]
    y, x = table.pop(LABELS[name]).to_numpy(float), table.to_numpy(float)
    x = np.hstack([x, rng.normal(size=(len(x), max(width - x.shape[1], 0)))])
    return (x - x.mean(axis=0)) / np.where(x.std(axis=0) > 0, x.std(axis=0), 1), y


@dataclass(frozen=True)
class Split:
    x: Array
    y: Array
    classes: bool
    train: Array
    window: Array
    """The 80% of the test rows whose features the weights may see."""
    held: Array
    true_weights: Array

    def error(self, features: Array | slice = slice(None), weights: Array | None = None) -> float:
        """Of a tree whose leaf size is chosen by 2-fold cross-validation, weighted like the fit."""
        x, y = self.x[self.train][:, features], self.y[self.train]
        weights = np.ones(len(y)) if weights is None else weights

        def validated(leaf: int) -> float:
            return sum(
                weights[b] @ (self.tree(leaf).fit(x[a], y[a], weights[a]).predict(x[b]) - y[b]) ** 2
                for a, b in KFold(2).split(x)
            )

        return self.held_error(self.tree(min(LEAF_SIZES, key=validated)).fit(x, y, weights), features)

    def hardness(self, tuned: bool) -> float:
        """How many times worse a tree does for learning from the training rows and not from test rows.

        The thesis tunes both trees. A fixed leaf size takes a seventh of the time.
        """
        if tuned:
            return self.error() / replace(self, train=self.window).error()
        trees = (self.tree(25).fit(self.x[rows], self.y[rows]) for rows in (self.train, self.window))
        shifted, native = map(self.held_error, trees)
        return shifted / native

    def tree(self, leaf: int) -> DecisionTreeClassifier | DecisionTreeRegressor:
        kind = DecisionTreeClassifier if self.classes else DecisionTreeRegressor
        return kind(min_samples_leaf=leaf, random_state=0)

    def held_error(self, model: DecisionTreeRegressor, features: Array | slice = slice(None)) -> float:
        """Mean squared error, which for classes 0 and 1 is the error rate."""
        return float(np.mean((model.predict(self.x[self.held][:, features]) - self.y[self.held]) ** 2))


def random_split(x: Array, y: Array, classes: bool, rng: np.random.Generator) -> Split:
    """Deal rows along a random direction, ever more sharply until the true weights' ESS is under 0.01."""
    along = x @ rng.uniform(-1, 1, x.shape[1])
    along = (along - np.median(along)) / along.std()
    sigma, ess = 2.0, 1.0
    while ess >= 0.01:
        sigma *= 0.9
        chance = ndtr(along / sigma)
        chosen = rng.random(len(x)) < chance
        weights = (1 - chance[chosen]) / chance[chosen]
        ess = ess_fraction(weights)
    test = rng.permutation(np.flatnonzero(~chosen))
    window, held = np.split(test, [int(0.8 * len(test))])
    return Split(x, y, classes, np.flatnonzero(chosen), window, held, weights / weights.mean())


@dataclass(frozen=True)
class Screening:
    """Keeps the hardest of some random splits."""

    folder: Path
    keep: int
    among: int
    tuned: bool
    seed: int

    def splits(self, name: str, classes: bool) -> list[Split]:
        rng = np.random.default_rng([self.seed, classes, *name.encode()])
        x, y = load(self.folder, name, rng, width=32)
        y = (y > np.median(y)).astype(float) if classes else y
        splits = [random_split(x, y, classes, rng) for _ in range(self.among)]
        return sorted(splits, key=lambda split: split.hardness(self.tuned), reverse=True)[: self.keep]
