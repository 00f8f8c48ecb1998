"""A baseline and a shifted window of a given size and kind."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit


class Input(NamedTuple):
    rows: int
    features: int
    label: str = "binary"
    categorical: bool = False
    """A third of the features are text, and some numbers are missing."""

    def __str__(self) -> str:
        return f"{self.rows:,} × {self.features:,}, {self.label}" + ", a third text" * self.categorical

    @property
    def options(self) -> dict[str, str]:
        return {"label": "y", "score": "score"}

    def pair(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self.side(shifted=False), self.side(shifted=True)

    def side(self, shifted: bool, seed: int = 0) -> pd.DataFrame:
        """The shift moves means, a spread and a correlation, and the label's law in one region."""
        random = np.random.default_rng([seed, shifted])
        x = random.standard_normal((self.features, self.rows), np.float32)
        for j in range(1, self.features, 2):
            x[j] += 0.5 * x[j - 1]
        if shifted:
            x[:8:2] += 0.3
            x[5] *= 1.25
            x[7] += 0.3 * x[3]
        signal = 0.8 * x[0] - 0.6 * x[3] + 0.4 * x[1] * x[2] + np.tanh(2 * x[4]) + 0.3 * np.abs(x[6]) - 1
        truth = signal + 0.5 * shifted * (x[8] > 0.5)
        x[2::5] = np.exp(x[2::5] / 2)
        table = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(self.features)], copy=False)
        if self.categorical:
            for j in range(1, self.features, 3):
                levels = (4, 12, 40)[j // 3 % 3]
                names = np.array([f"level {k}" for k in np.random.default_rng(j).permutation(levels)])
                table[f"x{j}"] = names[(expit(x[j]) * levels).astype(int).clip(max=levels - 1)]
                table[f"x{j - 1}"] = table[f"x{j - 1}"].mask(random.random(self.rows) < 0.05)
        return table.assign(**self._label(truth, signal, random))

    def _label(self, truth, signal, random) -> dict[str, np.ndarray]:
        if self.label == "binary":
            return {"y": (random.random(self.rows) < expit(truth)).astype(int), "score": expit(signal)}
        if self.label == "continuous":
            return {"y": np.exp(random.normal(truth) / 2), "score": np.exp(signal / 2)}
        cuts, names = [-2.5, -1.2, 0, 1.2], np.array(list("ABCDE"))
        noisy = truth + random.logistic(size=self.rows)
        return {"y": names[np.searchsorted(cuts, noisy)], "score": names[np.searchsorted(cuts, signal)]}


SMALL, LARGE = Input(5_000, 20), Input(50_000, 75)
