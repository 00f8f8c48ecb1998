"""How large a concept shift is: the mean KL between the two fitted conditionals, in nats."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shiftmon.shift import glm
from shiftmon.shift.concept_test import ConceptTest
from shiftmon.shift.families import Curvature
from shiftmon.shift.sample import Array
from shiftmon.shift.scan import Nominee
from shiftmon.shift.terms import Design, Term, design, stack

MOST_TERMS = 80
UNSEEN_CHI2, UNSEEN_SHARE = 4.0, 0.15
"""What the upper end of the interval allows for shapes that the terms miss."""


class Movement(NamedTuple):
    """link(E[y | x, t]) = link(m) + g(x) + (t − e) τ(x), with τ a sum of `terms`."""

    terms: list[Term]
    design: Design
    coefficients: Array
    tau: Array
    fit: glm.Fit


class Size(NamedTuple):
    value: float
    low: float
    high: float
    unit: float
    """Nats for each unit of χ², were the shift alike on all rows."""
    movement: Movement
    by_term: Array


def concept_size(test: ConceptTest) -> Size:
    nominees, _, scores, matrix = test.tested
    # One term always enters, or a shift just short of the bar would read as none.
    penalty = np.array([nominee.penalty for nominee in nominees]) * test.inflation
    strength = scores.total**2 / scores.information
    first = int(np.argmax((strength - penalty) / test.inflation))
    penalty[first] = 0
    picked = glm.select(scores.total, glm.regularised(matrix), 0.8 * penalty, most=MOST_TERMS).chosen
    movement = _fit_movement(test, [nominees[i].term for i in picked or [0]])
    if test.p_value < 1e-4:
        movement = _refined(test, movement)
    return _measure(test, movement, nominees[first], float(test.inflation[first]))


def _fit_movement(test: ConceptTest, terms: Sequence[Term]) -> Movement:
    family, y, offset, _ = test.outcome
    own = design(terms, test.z)
    # With h and e·h among the terms that both sides share, τ is right if either e or m is.
    columns = stack(own.times(test.gap), own, own.times(test.e), test.null.design)
    start = np.concatenate([np.zeros(3 * len(terms)), test.null.fit.coefficients])
    fitted = glm.fit(family, y, columns, test.sides.weight, offset, start)
    coefficients = fitted.coefficients[: len(terms)]
    return Movement(list(terms), own, coefficients, own.apply(coefficients, family.channels), fitted)


def _leftover(test: ConceptTest, movement: Movement, nominees: Sequence[Nominee]) -> tuple[Array, Array]:
    """The scores and their covariance, for the movement's terms and then the nominees."""
    offered = stack(movement.design, design([nominee.term for nominee in nominees], test.z))
    weighted = test.sides.weight * test.gap
    matrix = glm.information(offered, movement.fit.curvature, weighted * test.gap)
    return offered.sums(movement.fit.residual * weighted), glm.regularised(matrix)


def _refined(test: ConceptTest, movement: Movement) -> Movement:
    """Look again once the main terms are in: a strong shift hides its finer parts from the first screen."""
    nominees = [*test.standing, *test.nominate(movement.fit)]
    known = len(movement.terms)
    penalty = np.array([0.0] * known + [nominee.penalty for nominee in nominees])
    slope, matrix = _leftover(test, movement, nominees)
    added = glm.select(slope / np.sqrt(np.median(test.inflation)), matrix, penalty, known, MOST_TERMS).chosen
    if not added:
        return movement
    return _fit_movement(test, [*movement.terms, *(nominees[i - known].term for i in added)])


def _measure(test: ConceptTest, movement: Movement, first: Nominee, inflation: float) -> Size:
    family, sides = test.outcome.family, test.sides
    window = slice(sides.split, None)
    weight = sides.weight[window] / sides.weight[window].sum()
    tau = movement.tau[:, window]
    in_window = movement.fit.eta[:, window].astype(float)
    fitted = float(family.divergence(in_window, in_window - tau) @ weight)

    curvature = Curvature(*(None if part is None else part[:, window] for part in movement.fit.curvature))  # type: ignore[arg-type]
    own = Design(movement.design.values[:, window], movement.design.channel)
    to_nats = glm.information(own, curvature, weight) / 2
    slope, matrix = _leftover(test, movement, test.standing)
    known = len(movement.terms)
    # Each fitted coefficient adds its own noise to the KL.
    noise = inflation * float(np.trace(np.linalg.solve(matrix[:known, :known], to_nats)))
    plain = test.null.fit.curvature.variance[0]
    unit = float(test.inflation[0] * (plain[window] @ weight) / (2 * test.tested.scores.information[0]))
    each = max(noise / known, unit)

    # What is spread too thinly for any one term to enter.
    gains = glm.select(slope, matrix, np.zeros(len(slope)), known).gains
    typical = max(float(np.median(test.inflation)), 1.0)
    thin_unit = unit / test.inflation[0] * typical
    excess, error = sum(gains) / typical - len(gains), np.sqrt(2 * len(gains) + 1)
    remainder = thin_unit * excess * max(1 - (error / max(excess, 1e-9)) ** 2, 0)

    value = max(fitted - noise, 0.0)
    # The best of many directions looks strong by luck, unless it stands far above the bar.
    value *= value / (value + each * first.penalty * np.exp(-value / (each * first.penalty)) + 1e-300)
    value += remainder
    reach = 1.96 * np.sqrt(each)
    low = max(np.sqrt(max(value - (known - 1) * each, 0)) - reach, 0) ** 2
    hidden = UNSEEN_CHI2 * each + UNSEEN_SHARE * value + thin_unit * max(excess, 0) - remainder
    high = (np.sqrt(value + hidden) + reach) ** 2
    by_term = movement.coefficients * (to_nats @ movement.coefficients)
    return Size(value, float(low), float(high), unit, movement, by_term)
