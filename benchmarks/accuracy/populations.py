"""Tables from which both sides are drawn, with a known covariate shift between them."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor

# file: the label, and the columns that are no features
REAL = {
    "adult": ("income", ["split"]),
    "census_ma_employment": ("employed", ["id", "year", "partition", "prediction", "predicted_probability"]),
    "lending_club": (
        "charged_off",
        ["issue_d", "loan_status", "last_pymnt_d", "earliest_cr_line", "sub_grade", "addr_state"],
    ),
    "letter": ("class", []),
    "gas_sensor_drift": ("gas", ["batch", "concentration"]),
    "cal_housing": ("medianHouseValue", []),
    "elevators": ("Goal", []),
    "ailerons": ("goal", []),
    "fried_delve": ("Y", []),
    "cpu_act": ("usr", []),
    "bank8FM": ("rej", []),
    "puma8NH": ("thetadd3", []),
    "elec2": ("class", ["timestamp", "date"]),
    "bike_sharing_hour": ("cnt", ["timestamp", "casual", "registered", "instant", "dteday", "yr"]),
}


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)


@dataclass(frozen=True, eq=False)
class Population:
    features: pd.DataFrame
    label: pd.Series
    """The table's own label, or for a simulated table its noiseless signal."""
    time: pd.Series | None = None

    @cached_property
    def z(self) -> np.ndarray:
        """The features that vary, standardised: what choices of rows and planted shifts depend on."""
        coded = self.features.apply(lambda c: c.cat.codes if c.dtype == "category" else c).astype(float)
        values = standardised(coded.fillna(coded.median()).to_numpy()).clip(-3, 3)
        return standardised(values[:, values.std(axis=0) > 0.6])

    @cached_property
    def signal(self) -> np.ndarray:
        """A standardised function of the features that is as rough as the real label's mean."""
        if self.label.name == "signal":
            return standardised(self.label.to_numpy())
        target = self.label.cat.codes if self.label.dtype == "category" else self.label.rank()
        known = target.dropna().index[:20_000]
        model = HistGradientBoostingRegressor(max_iter=60, random_state=0)
        return standardised(model.fit(self.features.loc[known], target[known]).predict(self.features))


@cache
def scored(population: Population) -> Population:
    """Two thirds of the rows, with the rank of their score under a model that learnt from the other third."""
    learnt = len(population.label) // 3
    label, features = population.label, population.features
    target = (label.cat.codes if label.dtype == "category" else label.rank())[:learnt].dropna()
    model = HistGradientBoostingRegressor(random_state=0).fit(features.loc[target.index], target)
    score = pd.Series(model.predict(features[learnt:])).rank(pct=True).to_numpy()
    return Population(features[learnt:].assign(score=score), label[learnt:])


@cache
def real(folder: Path, name: str) -> Population:
    label, others = REAL[name]
    table = pd.read_parquet(folder / f"{name}.parquet")
    table = table.sample(min(len(table), 50_000), random_state=0).reset_index(drop=True)
    return Population(table.drop(columns=[label, *others]), table[label], table.get("timestamp"))


def simulated(rows: int, features: int, random: np.random.Generator) -> Population:
    """Correlated features, some skewed and some categorical, under a signal that bends and interacts."""
    x = random.normal(size=(rows, features))
    x[:, 1:] = 0.9 * x[:, 1:] + 0.44 * x[:, :-1]
    a, b, c = (x[:, j % features] for j in range(3))
    linear = x[:, :10] @ random.normal(size=min(features, 10))
    signal = standardised(linear) + 0.4 * a * b + 0.5 * np.sin(2 * c) + 0.5 * (b > 0.5)
    table = pd.DataFrame(x).add_prefix("x")
    for column in table.columns[3::7]:
        table[column] = np.exp(table[column])
    for column in table.columns[4::9]:
        table[column] = pd.cut(table[column], [-9, -1, -0.3, 0.2, 1, 9], labels=list("caebd"))
    return Population(table, pd.Series(signal, name="signal"))


def choice(z: np.ndarray, form: str, nats: float, random: np.random.Generator) -> tuple[np.ndarray, float]:
    """Each row's chance of being the window's, and the covariate shift that follows, about `nats`."""
    a, b, c = z[:, random.permutation(z.shape[1])[np.arange(3) % z.shape[1]]].T
    if form == "linear":
        picked = random.permutation(z.shape[1])[:5]
        lean = z[:, picked] @ random.normal(size=len(picked))
    else:
        lean = (a * b).clip(-3, 3) + np.abs(c) + np.sin(2 * a) + (b > np.median(b))
    lean = standardised(lean)
    lean -= np.median(lean)

    def shift(strength: float) -> float:
        chance = expit(strength * lean).clip(1e-9, 1 - 1e-9)
        p, q = chance / chance.sum(), (1 - chance) / (1 - chance).sum()
        return float(p @ np.log(p / q))

    strength = 12.0 if shift(12) < nats else brentq(lambda s: shift(s) - nats, 0, 12) if nats else 0.0
    return expit(strength * lean), shift(strength)
