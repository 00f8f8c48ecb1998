"""Print how often the planted driver comes first among 50 features, some of them correlated.

python -m benchmarks.performance.drivers
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftmon
from shiftmon.figures import ALL_ROWS

FEATURES, FAMILY, CORRELATION = 50, 5, 0.8
Shape = Callable[[np.ndarray], np.ndarray]

# The log of how much likelier a row is to be in the window, by its driver. Each is about 0.1 nats.
COVARIATE: dict[str, Shape] = {
    "the mean moves": lambda x: 0.45 * x,
    "the spread shrinks": lambda x: -0.55 * x * x,
    "one tail grows": lambda x: 1.1 * (x > 1),
}
# What is added to the label's log-odds or mean. For a binary label, each is about 0.02 nats.
CONCEPT: dict[str, Shape] = {
    "a slope changes": lambda x: 0.5 * x,
    "a fifth of the rows changes": lambda x: 1.1 * (x > 0.84),
    "a bend appears": lambda x: 0.8 * (np.abs(x) - 0.8),
}


def features(rows: int, random: np.random.Generator) -> np.ndarray:
    """The first 30 come in families of five, with a correlation of 0.8 inside each."""
    x = random.normal(size=(rows, FEATURES))
    shared = random.normal(size=(rows, 6)).repeat(FAMILY, axis=1)
    x[:, :30] = CORRELATION**0.5 * shared + (1 - CORRELATION) ** 0.5 * x[:, :30]
    return x


def comes_first(kind: str, shape: Shape, binary: bool, rows: int, random: np.random.Generator) -> bool:
    driver, slopes = (
        random.integers(FEATURES),
        random.normal(0, 0.8, FEATURES) * (random.random(FEATURES) < 0.15),
    )

    def side(x: np.ndarray, change: np.ndarray | float) -> pd.DataFrame:
        signal = x @ slopes / max(np.linalg.norm(slopes), 1) + 0.3 * x[:, 0] * x[:, 40] + change
        y = random.random(rows) < expit(signal - 0.5) if binary else signal + random.normal(0, 2, rows)
        return pd.DataFrame(x).assign(y=y)

    if kind == "covariate":
        pool = features(8 * rows, random)
        # The largest Gumbel-perturbed log-weights are a weighted draw without replacement.
        window = side(pool[np.argsort(-shape(pool[:, driver]) - random.gumbel(size=len(pool)))[:rows]], 0.0)
    else:
        x = features(rows, random)
        window = side(x, shape(x[:, driver]))
    result = shiftmon.compare(side(features(rows, random), 0.0), window, label="y")
    named = [part.feature for part in getattr(result.drivers, kind)]
    return [name for name in named if name != ALL_ROWS][:1] == [str(driver)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=60, help="for each row of the table")
    parser.add_argument("--rows", type=int, default=5000, help="on each side")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    random = np.random.default_rng(given.seed)
    print("| shift | shape | label | planted driver first |\n|---|---|---|---|")
    for kind, shapes, label in [
        ("covariate", COVARIATE, "binary"),
        ("concept", CONCEPT, "binary"),
        ("concept", CONCEPT, "continuous"),
    ]:
        for name, shape in shapes.items():
            found = [
                comes_first(kind, shape, label == "binary", given.rows, random) for _ in range(given.cases)
            ]
            print(f"| {kind} | {name} | {label} | {np.mean(found):.0%} |", flush=True)


if __name__ == "__main__":
    main()
