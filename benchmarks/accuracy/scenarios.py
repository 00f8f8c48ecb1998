"""The rows of the accuracy tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.accuracy import cases
from benchmarks.accuracy.cases import Maker, altered, on_real, on_simulated
from benchmarks.accuracy.laws import Binary, Classes, Counts, Gaussian, HeavyTailed, Spread

TUNING = ("adult", "cal_housing", "elevators", "bank8FM", "letter")
HELD_OUT = ("census_ma_employment", "lending_club", "fried_delve", "cpu_act", "puma8NH")
BINARY, NUMBER = Binary(), Gaussian()


class Scenario(NamedTuple):
    name: str
    make: Maker
    repeats: int
    fewest: int = 2

    def share(self, every: int) -> int:
        """How many of the first cases a slow estimator answers."""
        return max(self.repeats // every, self.fewest)


def goals(tables: tuple[str, ...]) -> list[Scenario]:
    real_labels = [name for name in tables if name != "letter"]
    return [
        Scenario("Covariate shift only, real labels", on_real(real_labels, covariate=0.6), 200, 40),
        Scenario("0.005 nats, binary", on_real(tables, BINARY, 0.005), 100, 20),
        Scenario("0.005 nats, continuous", on_real(tables, NUMBER, 0.005), 100, 20),
        Scenario("0.03 nats, binary", on_real(tables, BINARY, 0.03), 100, 20),
        Scenario("0.03 nats, continuous", on_real(tables, NUMBER, 0.03), 100, 20),
        Scenario("Whole days dealt at random", cases.dealt_days(["elec2", "bike_sharing_hour"]), 40, 8),
        Scenario("Thesis grid, 100,000 rows", cases.thesis_grid, 16, 16),
    ]


def _with_and_without(name: str, nats: float, repeats: int = 40, **settings) -> list[Scenario]:
    law = settings.pop("law", BINARY)
    return [
        Scenario(name, on_simulated(law, **settings), repeats),
        Scenario(f"{name}, {nats} nats", on_simulated(law, nats, **settings), repeats // 2),
    ]


def _repeated(table, side, random):
    return table[:1000].loc[lambda t: t.index.repeat(5)]


def _with_counters(table, side, random):
    number = np.arange(len(table)) + side * 10_000
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(number // 100, "D")
    return table.assign(row=number, key=[random.bytes(8).hex() for _ in number], day=day)


def _with_time(table, side, random):
    days = 90 + random.random(len(table)) if side else 90 * random.random(len(table))
    return table.assign(at=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))


def _labelled_by_features(table, side, random):
    approved = random.random(len(table)) < 1 / (1 + np.exp(-2 * table["x0"] - table["x1"]))
    return table.assign(y=table["y"].where(approved | (side == 0)))


def breadth() -> list[Scenario]:
    plain = on_simulated(BINARY)
    return [
        *_with_and_without("0.5% positives", 0.005, law=Binary(0.005)),
        *_with_and_without("3 classes", 0.01, law=Classes(3)),
        *_with_and_without("10 classes", 0.02, 20, law=Classes(10)),
        *_with_and_without("26 classes", 0.03, 20, law=Classes(26)),
        Scenario("26 real classes (letter)", on_real(["letter"]), 20),
        Scenario("6 real classes, 128 features (gas)", on_real(["gas_sensor_drift"]), 10),
        *_with_and_without("Skewed label", 0.01, law=Gaussian(skewed=True)),
        *_with_and_without("Heavy-tailed label", 0.01, law=HeavyTailed()),
        *_with_and_without("Counts", 0.01, law=Counts()),
        Scenario("Spread alone, 0.01 nats", on_simulated(Spread(), 0.01), 20),
        *_with_and_without("2 features", 0.01, features=2),
        *_with_and_without("200 features", 0.01, 20, features=200),
        *_with_and_without("200 rows", 0.15, 100, rows=(200, 200)),
        *_with_and_without("200 rows, continuous", 0.15, 100, law=NUMBER, rows=(200, 200)),
        *_with_and_without("200,000 rows", 0.001, 10, rows=(200_000, 200_000)),
        *_with_and_without("200 against 200,000 rows", 0.1, 20, rows=(200_000, 200)),
        *_with_and_without("20,000 against 1,000 rows", 0.03, rows=(1000, 20_000)),
        *_with_and_without("No covariate shift", 0.005, covariate=0),
        *_with_and_without("Covariate shift 0.05", 0.005, covariate=0.05),
        *_with_and_without("Covariate shift 2", 0.03, covariate=2),
        Scenario("Covariate shift 2, real labels", on_real(TUNING[:4] + HELD_OUT, covariate=2), 90),
        Scenario("Covariate shift 4, real labels", on_real(TUNING[:4] + HELD_OUT, covariate=4), 50),
        *(Scenario(f"Gaussians {nats} nats apart", cases.gaussians(nats), 20) for nats in (3, 6, 10)),
        Scenario("Rows chosen by a hidden score", cases.chosen_by_a_score(HELD_OUT), 60),
        Scenario("Another mix of 2,000 levels", cases.many_levels(BINARY, 2000, 0.5), 40),
        Scenario("Another mix of 2,000 levels, 0.01 nats", cases.many_levels(BINARY, 2000, 0.5, 0.01), 20),
        Scenario("Another mix of 20,000 levels, continuous", cases.many_levels(NUMBER, 20_000, 0.5), 40),
        Scenario("One day against 60", cases.moving_together("time", (60, 1), 200), 100),
        Scenario("Five days against 20", cases.moving_together("time", (20, 5), 300), 100),
        Scenario("Customers of 20 rows", cases.moving_together("group", (250, 250), 20), 60),
        Scenario("Each row five times", altered(plain, _repeated), 40),
        Scenario("A counter, an id and a date", altered(plain, _with_counters), 20),
        Scenario("Labels chosen by the features", altered(plain, _labelled_by_features), 60),
        Scenario(
            "Independent rows with a time, 0.005 nats",
            altered(on_simulated(BINARY, 0.005), _with_time, time="at"),
            40,
        ),
    ]
