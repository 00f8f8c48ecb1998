"""Laws of the label given a signal, under which a planted move has a known KL."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, log_softmax, rel_entr

from benchmarks.accuracy.populations import standardised

SHAPES = ("level", "slope", "sharpness", "region", "interaction")
WIDE_SHAPES = ("every slope", "several")


class Law(Protocol):
    def draw(self, signal: np.ndarray, move: np.ndarray, random: np.random.Generator) -> np.ndarray: ...

    def shift(self, signal: np.ndarray, move: np.ndarray) -> np.ndarray:
        """KL(moved || unmoved) of each row."""


@dataclass(frozen=True)
class Binary:
    positives: float = 0.3

    def _chance(self, signal, move):
        grid = stats.norm.ppf(np.linspace(0.001, 0.999, 500))
        level = brentq(lambda a: expit(a + 1.3 * grid).mean() - self.positives, -20, 20)
        return expit(level + 1.3 * signal + move)

    def draw(self, signal, move, random):
        return (random.random(len(signal)) < self._chance(signal, move)).astype(int)

    def shift(self, signal, move):
        p, q = self._chance(signal, move), self._chance(signal, 0)
        return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


@dataclass(frozen=True)
class Classes:
    """The move favours about a third of the classes."""

    count: int

    def _log_chances(self, signal, move):
        centres = np.linspace(-1.5, 1.5, self.count)
        favoured = np.arange(self.count) % 3 == 1
        return log_softmax(-((signal[:, None] - centres) ** 2) + np.outer(move, favoured), axis=1)

    def draw(self, signal, move, random):
        codes = (self._log_chances(signal, move) + random.gumbel(size=(len(signal), self.count))).argmax(
            axis=1
        )
        return np.char.add("class ", codes.astype(str))

    def shift(self, signal, move):
        moved = self._log_chances(signal, move)
        return (np.exp(moved) * (moved - self._log_chances(signal, 0 * move))).sum(axis=1)


@dataclass(frozen=True)
class Gaussian:
    skewed: bool = False

    def draw(self, signal, move, random):
        y = 1.5 * signal + move + random.normal(size=len(signal))
        return np.exp(0.7 * y) if self.skewed else y

    def shift(self, signal, move):
        return move**2 / 2


@dataclass(frozen=True)
class HeavyTailed:
    """Student's t with three degrees of freedom."""

    def draw(self, signal, move, random):
        return 1.5 * signal + move + random.standard_t(3, len(signal))

    def shift(self, signal, move):
        noise, grid = (
            stats.t.ppf((np.arange(400) + 0.5) / 400, 3),
            np.linspace(0, np.abs(move).max() + 1e-9, 60),
        )
        nats = (2 * (np.log1p((noise + grid[:, None]) ** 2 / 3) - np.log1p(noise**2 / 3))).mean(axis=1)
        return np.interp(np.abs(move), grid, nats)


@dataclass(frozen=True)
class Counts:
    def draw(self, signal, move, random):
        return random.poisson(np.exp(1.2 + 0.6 * signal.clip(-4, 4) + move)).astype(float)

    def shift(self, signal, move):
        return np.exp(1.2 + 0.6 * signal.clip(-4, 4)) * (np.exp(move) * (move - 1) + 1)


@dataclass(frozen=True)
class Spread:
    """The mean stays, and the log of the noise's spread moves."""

    def draw(self, signal, move, random):
        return 1.5 * signal + np.exp(move) * random.normal(size=len(signal))

    def shift(self, signal, move):
        return (np.expm1(2 * move) - 2 * move) / 2


def planted(
    law: Law, shape: str, nats: float, signal, z, in_window, random: np.random.Generator
) -> np.ndarray:
    """A move of the given shape whose mean KL over the window's rows is `nats`."""
    a, b = z[:, random.permutation(z.shape[1])[:2]].T
    cut = np.quantile(a, 0.75)
    directions = {
        "level": np.ones(len(z)),
        "slope": standardised(a),
        "sharpness": -standardised(signal),
        "region": (a > cut if (a > cut).mean() > 0.1 else a >= cut) * 1.0,
        "interaction": standardised(standardised(a) * standardised(b)).clip(-4, 4),
        "every slope": standardised(z @ (-1.0) ** np.arange(z.shape[1])),
    }
    directions["several"] = sum(standardised(directions[name]) for name in SHAPES[1:])
    few = np.flatnonzero(in_window)[:20_000]
    size = brentq(lambda s: law.shift(signal[few], s * directions[shape][few]).mean() - nats, 0, 8, rtol=1e-3)
    return size * directions[shape]
