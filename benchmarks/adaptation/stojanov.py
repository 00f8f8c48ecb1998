"""The comparison of table 4 of Stojanov et al. 2019, under a sampling scheme of our own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.adaptation.protocol import load
from shiftmon.adaptation import Reduced, kmm_w, principal_components
from shiftmon.ratios import KMM
from shiftmon.ratios.kernels import gaussian, mean_distance
from shiftmon.schema.arrays import Array

# Their normalised mean squared errors: unweighted, KMM on all features, KMM after PCA, and KMM-W.
PUBLISHED = {
    "ailerons": (2.26, 2.01, 2.72, 0.92),
    "bank32nh": (0.79, 0.79, 0.91, 0.62),
    "bank8FM": (0.81, 0.78, 0.92, 0.32),
    "abalone": (0.99, 0.87, 1.27, 0.87),
    "elevators": (1.14, 1.02, 1.50, 1.02),
    "cpu_act": (1.56, 1.29, 2.12, 0.53),
    "cal_housing": (0.99, 0.93, 1.21, 0.78),
    "puma8NH": (0.45, 0.38, 0.74, 0.33),
}
ROWS = 500
SHARPNESS = 2.0


def deal(x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A row goes to the window with chance 1 / (1 + exp(−2z)), z being a random standardised projection."""
    along = x @ rng.normal(size=x.shape[1])
    to_window = rng.random(len(x)) < expit(SHARPNESS * (along - np.median(along)) / along.std())
    return np.flatnonzero(~to_window)[:ROWS], np.flatnonzero(to_window)[:ROWS]


def kernel_ridge(x: Array, y: Array, weights: Array, x_new: Array) -> Array:
    """Weighted Gaussian kernel ridge regression, tuned by importance-weighted leave-one-out."""
    centre, root = np.average(y, weights=weights), np.sqrt(weights / weights.mean())
    target, trials = root * (y - centre), []
    for sigma in mean_distance(x) * np.array([0.5, 1, 2]):
        values, vectors = np.linalg.eigh(root[:, None] * gaussian(x, x, sigma) * root)
        for penalty in np.geomspace(1e-3, 10, 5):
            dual = vectors @ (target @ vectors / (values + penalty))
            left_out = dual / (vectors**2 @ (1 / (values + penalty)))
            trials.append((left_out @ left_out, sigma, root * dual))
    _, sigma, coef = min(trials, key=lambda trial: trial[0])
    return gaussian(x_new, x, sigma) @ coef + centre


def measure(folder: Path, name: str, seed: int) -> list[float]:
    rng = np.random.default_rng([seed, *name.encode()])
    x, y = load(folder, name, rng)
    train, test = deal(x, rng)
    q, p, even = x[train], x[test], np.ones(len(train))

    def error(weights: Array, reduced: Reduced | None = None) -> float:
        inputs = (reduced.transform(q), reduced.transform(p)) if reduced else (q, p)
        if reduced is projected:
            inputs = [side / inputs[0].std(axis=0) for side in inputs]
        return np.mean((kernel_ridge(inputs[0], y[train], weights, inputs[1]) - y[test]) ** 2) / y[test].var()

    projected = kmm_w(random_state=0).fit(q, p, y[train])
    dimension = len(projected.reducer_.components_)
    principal = Reduced(principal_components(), KMM(random_state=0)).fit(q, p)
    return [
        error(even),
        error(KMM(random_state=0).fit(q, p).weights_),
        error(principal.weights_, principal),
        error(projected.weights_, projected),
        error(even, projected),
        error(projected.weights_),
        dimension,
    ]


def rows(folder: Path, repeats: int, seed: int) -> Iterator[list[str]]:
    """Published figures are in brackets."""

    def row(title: str, means: Array, published: Array) -> list[str]:
        beside = [f"{ours:.2f} ({theirs:.2f})" for ours, theirs in zip(means, published, strict=False)]
        return [title, *beside, *(f"{mean:.2f}" for mean in means[4:6]), f"{means[6]:.1f}"]

    yield ["set", "unweighted", "KMM, all", "KMM, PCA", "KMM-W", "W alone", "its weights alone", "directions"]
    found = []
    for name, published in PUBLISHED.items():
        found.append(np.mean([measure(folder, name, seed + k) for k in range(repeats)], axis=0))
        yield row(name, found[-1], published)
    yield row("**mean**", np.mean(found, axis=0), np.mean(list(PUBLISHED.values()), axis=0))
