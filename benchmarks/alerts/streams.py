"""Simulated daily windows whose features drift, with a concept shift of known size where one is asked for."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.special import expit, rel_entr

FIRST_DAY = datetime(2025, 1, 1, tzinfo=UTC)
DAYS, ROWS = 365, 5_000
BASELINE_DAYS = 10
NUMERIC = [f"x{number}" for number in range(7)]

SHAPES: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "level": lambda rows: pd.Series(1.0, rows.index),
    "slope": lambda rows: rows.x1 - rows.x1.mean(),
    "region": lambda rows: 1.0 * ((rows.x2 > rows.x2.median()) & (rows.channel == "web")),
    "interaction": lambda rows: (rows.x3 - rows.x3.mean()) * (rows.x4 - rows.x4.mean()),
}
"""How a planted shift varies between rows, on the scale of the log odds."""


class Stream:
    """Seven correlated numbers, a category, and a binary label that depends on them, not linearly."""

    def __init__(self, seed: int) -> None:
        self.seed, self.shape = seed, list(SHAPES)[seed % len(SHAPES)]
        random, count = np.random.default_rng(seed), len(NUMERIC)
        self._mixing = np.eye(count) + random.normal(0, 0.2, (count, count))
        self._slopes = random.normal(0, 0.4, count)
        season = np.sin(2 * np.pi * np.arange(DAYS) / DAYS * random.uniform(1, 3))
        walk = random.normal(0, 0.015, (DAYS, count)).cumsum(axis=0)
        self._means = walk + np.outer(season, random.normal(0, 0.3, count))

    def baseline(self) -> pd.DataFrame:
        return pd.concat([self.window(day) for day in range(-BASELINE_DAYS, 0)], ignore_index=True)

    def window(self, day: int, nats: float = 0.0) -> pd.DataFrame:
        """The rows of one day; the days before day 0 have not drifted."""
        random = np.random.default_rng([self.seed, day + BASELINE_DAYS])
        rows, log_odds = self._features(random, day, ROWS)
        if nats:
            log_odds = _shifted(log_odds, SHAPES[self.shape](rows).to_numpy(), nats)
        return _labelled(rows, log_odds, random, day)

    def _features(self, random: np.random.Generator, day: int, count: int) -> tuple[pd.DataFrame, np.ndarray]:
        """With the label's log odds."""
        mean = self._means[day] if day >= 0 else np.zeros(len(NUMERIC))
        noise = random.normal(size=(count, len(NUMERIC))) * np.exp(0.2 * mean[::-1])
        rows = pd.DataFrame((mean + noise) @ self._mixing, columns=NUMERIC)
        web = random.random(count) < expit(mean[0])
        rows["channel"] = np.where(web, "web", random.choice(["branch", "phone"], count))
        curve = 0.4 * rows.x0 * rows.x1 + 0.6 * np.sin(1.5 * rows.x2) + 0.5 * web
        return rows, (rows[NUMERIC] @ self._slopes + curve - 1.5).to_numpy()


class DependentStream(Stream):
    """The rows of a day share an effect on the label, which lingers. A linear model scores them."""

    ROWS, BASELINE_DAYS, SPREAD, PERSISTENCE = 600, 42, 0.25, 0.5

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        shocks = np.random.default_rng([seed, 1]).standard_t(8, DAYS + self.BASELINE_DAYS)
        self._effects = self.SPREAD * lfilter(
            [(1 - self.PERSISTENCE**2) ** 0.5], [1, -self.PERSISTENCE], shocks
        )

    def baseline(self) -> pd.DataFrame:
        return pd.concat([self.window(day) for day in range(-self.BASELINE_DAYS, 0)], ignore_index=True)

    def window(self, day: int, nats: float = 0.0) -> pd.DataFrame:
        random = np.random.default_rng([self.seed, 2, day + self.BASELINE_DAYS])
        rows, log_odds = self._features(random, day, self.ROWS)
        rows["score"] = expit(rows[NUMERIC] @ self._slopes - 1.3)
        return _labelled(rows, log_odds + self._effects[day + self.BASELINE_DAYS], random, day)


def _labelled(
    rows: pd.DataFrame, log_odds: np.ndarray, random: np.random.Generator, day: int
) -> pd.DataFrame:
    rows["label"] = random.random(len(rows)) < expit(log_odds)
    rows["time"] = start_of(day) + pd.to_timedelta(random.integers(86_400, size=len(rows)), unit="s")
    return rows


def start_of(day: int) -> datetime:
    return FIRST_DAY + timedelta(days=day)


def _shifted(log_odds: np.ndarray, shape: np.ndarray, nats: float) -> np.ndarray:
    """Moves the log odds along `shape` until the mean KL divergence from the old ones is `nats`."""
    before = expit(log_odds)

    def excess(step: float) -> float:
        after = expit(log_odds + step * shape)
        return float(np.mean(rel_entr(after, before) + rel_entr(1 - after, 1 - before))) - nats

    return log_odds + brentq(excess, 0, 5) * shape
