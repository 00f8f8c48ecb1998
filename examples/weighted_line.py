"""Examples 3.1 and 3.5 of Polo (2021): a line misses a curve under covariate shift, and weights mend it.

Run `python examples/weighted_line.py [PICTURE.png]`.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from shiftmon.ratios import KLIEP

rng = np.random.default_rng(0)
x_baseline, x_window = rng.normal(1, 1 / 2, (200, 1)), rng.normal(2, 1 / 4, (200, 1))
y_baseline, y_window = (np.sinc(x[:, 0]) + rng.normal(0, 1 / 4, 200) for x in (x_baseline, x_window))

weightings = {
    "no weights": None,  # Example 3.1
    "true weights": 2 * np.exp(2 * (x_baseline[:, 0] - 1) ** 2 - 8 * (x_baseline[:, 0] - 2) ** 2),  # 3.5
    "KLIEP weights": KLIEP(random_state=0).fit(x_baseline, x_window).weights_,
}

figure = Figure(layout="constrained")
axes = figure.subplots()
axes.scatter(x_baseline, y_baseline, s=8, color="silver", label="baseline")
axes.scatter(x_window, y_window, s=8, color="black", label="window")
ends = np.array([[-0.5], [3.0]])

print("Mean squared error on the window, of which the noise is 0.0625")
for name, weights in weightings.items():
    line = LinearRegression().fit(x_baseline, y_baseline, sample_weight=weights)
    print(f"{name}: {np.mean((line.predict(x_window) - y_window) ** 2):.3f}")
    axes.plot(ends, line.predict(ends), label=name)

if len(sys.argv) > 1:
    axes.set(xlabel="x", ylabel="y")
    axes.legend()
    figure.savefig(sys.argv[1])
