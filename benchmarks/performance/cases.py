"""A deployed model, the baseline on which it was scored, and windows whose labels are held back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from benchmarks.accuracy.populations import choice, real, standardised

ROWS, MANY_ROWS = 5000, 15_000
BINARY = ("adult", "census_ma_employment", "elec2")
CONTINUOUS = ("cal_housing", "elevators", "fried_delve", "bike_sharing_hour")


@dataclass(frozen=True)
class Case:
    """Each frame has the features, the label `y`, and the score `p` or one `p_CLASS` for each class."""

    group: str
    baseline: pd.DataFrame
    windows: list[pd.DataFrame]

    @property
    def scores(self) -> list[str]:
        return [name for name in self.baseline if name == "p" or name.startswith("p_")]


def cases(folder: Path, draws: int, seed: int) -> Iterator[Case]:
    random = np.random.default_rng(seed)
    for kind, names in (("Binary", BINARY), ("Many classes", ("letter",)), ("Continuous", CONTINUOUS)):
        for name in names:
            for blind in (True, False):
                yield from _shifted(folder, name, kind, blind, draws, ROWS, random)
    for name in BINARY:
        yield from _shifted(folder, name, "Binary, 15,000 rows", True, draws, MANY_ROWS, random)
    yield _census_over_time(folder)


def _shifted(
    folder: Path, name: str, kind: str, blind: bool, draws: int, rows: int, random: np.random.Generator
) -> Iterator[Case]:
    """Rows go to a side by their features alone, so there is no concept shift.

    A blind model sees a random half of the features, and the shift is in the other half.
    """
    population = real(folder, name)
    features, y = population.features, population.label
    y = y if kind == "Continuous" else pd.Series(pd.factorize(y, sort=True)[0])
    codes = features.apply(lambda c: c.cat.codes if c.dtype == "category" else c).astype(float)
    training, rest = np.split(np.arange(len(y)), [len(y) // 4])
    for draw in range(draws):
        seen, ignored = (
            np.array_split(random.permutation(features.columns), 2) if blind else [features.columns] * 2
        )
        learner = HistGradientBoostingRegressor if kind == "Continuous" else HistGradientBoostingClassifier
        model = learner(
            max_iter=40, learning_rate=0.15, max_leaf_nodes=12, l2_regularization=1, random_state=0
        )
        model.fit(features.loc[training, seen], y[training])
        frame = features.assign(y=y, **_scores(model, features[seen])).loc[rest]
        z = standardised(codes.loc[rest, ignored].to_numpy()).clip(-3, 3)
        chance = choice(z, ("linear", "bent")[draw % 2], 0.5, random)[0]
        in_window = random.random(len(rest)) < chance
        group = f"{kind}, the model {'ignores half of the' if blind else 'has all'} features"
        yield Case(group, frame[~in_window][:rows], [frame[in_window][:rows]])


def _scores(model, features: pd.DataFrame) -> dict[str, np.ndarray]:
    if not hasattr(model, "predict_proba"):
        return {"p": model.predict(features)}
    chances = model.predict_proba(features).T
    return {"p": chances[1]} if len(chances) == 2 else {f"p_{k}": p for k, p in enumerate(chances)}


def _census_over_time(folder: Path) -> Case:
    """NannyML's own example, with its scores and its partition, in windows of 5,000 rows."""
    table = pd.read_parquet(folder / "census_ma_employment.parquet").sort_values("id")
    reference = table.partition == "reference"
    table = table.drop(columns=["id", "year", "partition", "prediction"])
    table = table.rename(columns={"employed": "y", "predicted_probability": "p"})
    later = table[~reference]
    windows = [later[start : start + ROWS] for start in range(0, len(later) - ROWS + 1, ROWS)]
    return Case("census_ma_employment, 2016 to 2018", table[reference], windows)
