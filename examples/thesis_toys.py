"""The toy experiments of sections 5.4.1 and 6.4.1 of Polo's 2021 thesis, as two plots.

python examples/thesis_toys.py [FOLDER] [ROWS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import shiftmon


def ess_by_dimension(rows, random):
    """From N(0, I) to N(λ·1, I) in d dimensions, the ESS is exp(−dλ²)."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes, dimensions, worst = figure.subplots(), np.array([1, 2, 4, 8, 12, 16]), 0.0
    for move in (0.1, 0.25, 0.5):
        sides = ([pd.DataFrame(random.normal(m, size=(rows, d))) for m in (0, move)] for d in dimensions)
        measured = np.array([shiftmon.compare(*pair).ess.value for pair in sides])
        grid = np.linspace(1, dimensions[-1])
        (line,) = axes.plot(grid, np.exp(-grid * move**2), label=f"λ = {move}")
        axes.plot(dimensions, measured, "o", color=line.get_color())
        worst = max(worst, np.abs(measured - np.exp(-dimensions * move**2)).max())
    axes.set(xlabel="dimensions d", ylabel="ESS", title="exp(−dλ²) (lines) and shiftmon (dots)")
    axes.legend()
    return figure, worst


def shift_grid(rows, random):
    """With x ~ N(λ, 1) and y ~ N(x + θ, 1), covariate shift is λ²/2 and concept shift is θ²/2."""

    def draw(move, offset):
        x = random.normal(move, size=rows)
        return pd.DataFrame({"x": x, "y": random.normal(x + offset)})

    baseline, steps = shiftmon.Baseline(draw(0, 0), label="y"), np.arange(4)
    results = [[baseline.compare(draw(move, offset)) for move in steps] for offset in steps]
    moves, offsets = np.meshgrid(steps**2 / 2, steps**2 / 2)
    figure, worst = Figure(figsize=(11, 4.3), layout="constrained"), 0.0
    truths = {"total": moves + offsets, "covariate": moves, "concept": offsets}
    for axes, (name, truth) in zip(figure.subplots(1, 3), truths.items(), strict=True):
        measured = np.array([[getattr(result, name).value for result in row] for row in results])
        axes.imshow(measured, origin="lower", cmap="Blues", vmin=0, vmax=14)
        for (i, j), value in np.ndenumerate(measured):
            axes.text(j, i, f"{value:.2f}\n({truth[i, j]:g})", ha="center", va="center")
        axes.set(xlabel="λ", ylabel="θ", xticks=steps, yticks=steps, title=f"{name} shift in nats (truth)")
        worst = max(worst, np.abs(measured - truth).max())
    return figure, worst


def main(folder=".", rows=100_000):
    random = np.random.default_rng(0)
    for experiment in (ess_by_dimension, shift_grid):
        figure, worst = experiment(int(rows), random)
        path = Path(folder) / f"{experiment.__name__}.png"
        figure.savefig(path, dpi=100)
        print(f"{path}: the largest error is {worst:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
