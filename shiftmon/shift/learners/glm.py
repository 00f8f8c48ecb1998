"""Fitting and choosing the terms of a generalised linear model."""

from typing import NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.learners.families import Curvature, Family
from shiftmon.shift.learners.terms import Design
from shiftmon.shift.sample import pieces

RIDGE = 0.05
"""Precision of a normal prior on each coefficient. It matters only where classes are separable."""


class Fit(NamedTuple):
    coefficients: Array
    eta: Array
    residual: Array
    curvature: Curvature


def weighted_gram(z: Array, weight: Array) -> Array:
    """Σ weight · z zᵀ."""
    total = np.zeros((len(z), len(z)))
    for piece in pieces(z.shape[1]):
        total += (z[:, piece] * weight[piece]) @ z[:, piece].T
    return total


def information(design: Design, curvature: Curvature, weight: Array) -> Array:
    """Terms × terms: Σ weight · h hᵀ · curvature."""
    if len(curvature.diagonal) == 1:
        return weighted_gram(design.values, curvature.diagonal[0] * weight)
    total = np.zeros((len(design.channel),) * 2)
    for channel in np.unique(design.channel):
        own = np.flatnonzero(design.channel == channel)
        total[np.ix_(own, own)] = weighted_gram(design.of(channel), curvature.diagonal[channel] * weight)
    if curvature.coupling is not None:
        coupling = curvature.coupling * np.sqrt(weight)
        for piece in pieces(len(weight)):
            scaled = design.values[:, piece] * coupling[design.channel, piece]
            total -= scaled @ scaled.T
    return total


def regularised(matrix: Array, ridge: float = RIDGE) -> Array:
    # The relative part covers the rounding of single-precision sums.
    return matrix + np.diag(ridge + 2e-5 * np.abs(np.diag(matrix)))


def fit(
    family: Family, y: Array, design: Design, weight: Array, offset: Array, start: Array | None = None
) -> Fit:
    """Maximise the weighted likelihood of eta = offset + Σ coefficient · term, by damped Newton steps."""

    def at(coefficients: Array) -> tuple[Fit, Array]:
        eta = offset + design.apply(coefficients, family.channels)
        residual, curvature = family.score(y, eta)
        slope = design.sums(residual * weight) - RIDGE * coefficients
        return Fit(coefficients, eta, residual, curvature), slope

    current, slope = at(np.zeros(len(design.channel)) if start is None else start)
    inverse, gain = np.empty((0, 0)), np.inf
    for _ in range(25):
        # The curvature costs the most, and the last one serves while the steps shrink fast.
        if not inverse.size or slope @ inverse @ slope > 0.02 * gain:
            inverse = np.linalg.inv(regularised(information(design, current.curvature, weight)))
        step = inverse @ slope
        gain = float(slope @ step)
        if gain < 0.05 * min(1.0, dispersion(current, weight)):
            break
        for _ in range(12):
            trial, trial_slope = at(current.coefficients + step)
            # The likelihood is concave, so a slope that has turned steeply back means an overshoot.
            if trial_slope @ step > -0.5 * (slope @ step):
                current, slope = trial, trial_slope
                break
            step = step / 2
        else:
            break
    return current


def dispersion(fitted: Fit, weight: Array) -> float:
    """How many times the scores' variance exceeds the model's information."""
    observed = (fitted.residual**2 @ (weight * weight)).sum()
    return max(float(observed / (fitted.curvature.variance @ weight).sum()), 1e-6)


class Selection(NamedTuple):
    chosen: list[int]
    gains: list[float]
    """The χ² that each chosen term added."""


def select(slope: Array, matrix: Array, penalty: Array, forced: int = 0, most: int = 400) -> Selection:
    """Forward selection on a quadratic log-likelihood. The first `forced` terms are taken as given.

    A term enters if its χ² exceeds its penalty, which falls by 2 log k once k terms are in, as in Foster and
    Stine's adaptive rule: sparse signals stay sparse, and dense ones are followed.
    """
    slope, left = slope.copy(), np.diag(matrix).copy()
    floor = 1e-3 * left + 1e-9
    factors = np.zeros((min(len(slope), forced + most), len(slope)))
    chosen: list[int] = []
    gains: list[float] = []
    for step in range(len(factors)):
        best = step
        if step >= forced:
            chi2 = np.where(left > floor, slope**2 / np.maximum(left, floor), 0)
            margin = chi2 - np.maximum(penalty - 2 * np.log(len(chosen) + 1), penalty.clip(1, 3))
            best = int(margin.argmax())
            if margin[best] <= 0:
                break
            chosen.append(best)
            gains.append(float(chi2[best]))
        elif left[best] <= floor[best]:
            continue
        root = np.sqrt(left[best])
        factors[step] = (matrix[best] - factors[:step, best] @ factors[:step]) / root
        slope -= factors[step] * (slope[best] / root)
        left -= factors[step] ** 2
    return Selection(chosen, gains)


def joint_chi2(slope: Array, matrix: Array, known: int = 0) -> tuple[float, float]:
    """The χ² of all terms but the first `known`, given those, and its degrees of freedom.

    A ridge keeps out the differences between near twins, which rest on a few rows and are far from normal.
    """
    given = np.linalg.solve(regularised(matrix[:known, :known]), matrix[:known, known:])
    rest, left = (
        slope[known:] - slope[:known] @ given,
        matrix[known:, known:] - matrix[known:, :known] @ given,
    )
    inverse = np.linalg.inv(left + np.diag(0.05 * np.diag(matrix)[known:] + 1))
    return float(rest @ inverse @ rest), max(float((inverse * left).sum()), 1e-3)
