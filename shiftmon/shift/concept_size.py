"""How large a concept shift is: the mean KL between the two fitted conditionals, in nats."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shiftmon.shift import glm
from shiftmon.shift.concept_test import ConceptTest
from shiftmon.shift.sample import Array
from shiftmon.shift.scan import Nominee
from shiftmon.shift.terms import Design, Term, design, stack

MOST_TERMS = 80
SECOND_LOOK_ROWS = 20_000
MOST_FOR_A_ROW = 3.0
DOUBT = 25.0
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

    def with_first_channel_times(self, factor: float) -> "Size":
        """The interval keeps its lower end, since the factor is itself an estimate."""
        share = self.by_term[self.movement.design.channel == 0].sum() / (self.by_term.sum() or 1)
        scale = 1 + (factor - 1) * float(np.clip(share, 0, 1))
        return self._replace(value=self.value * scale, high=self.high * scale)


def concept_size(test: ConceptTest) -> Size:
    nominees, _, scores, matrix, _ = test.tested
    first, chi2 = _strongest(test)
    order = [*first, *(i for i in range(len(nominees)) if i not in first)]
    bars = (np.array([nominee.penalty for nominee in nominees]) * test.inflation)[order]
    matrix = glm.regularised(matrix)[np.ix_(order, order)]
    more = glm.select(scores.plain_total[order], matrix, bars, len(first), MOST_TERMS)
    picked = [*first, *(order[i] for i in more.chosen)]
    chi2 += sum(more.gains / test.inflation[picked[len(first) :]])
    movement = _fit_movement(test, [nominees[i].term for i in picked])
    if test.p_value < 1e-4:
        movement, gain = _refined(test, movement)
        chi2 += gain
    return _measure(test, movement, max(float(chi2), 1e-6))


def _strongest(test: ConceptTest) -> tuple[list[int], float]:
    """The best term or bundle, and its χ². It always enters, or a shift just under the bar would read 0."""
    nominees, _, scores, _, bundles = test.tested
    strength = scores.total**2 / scores.variance - [nominee.penalty for nominee in nominees]
    best = int(strength.argmax())
    terms, chi2, lead = [best], scores.plain_total[best] ** 2 / scores.variance[best], strength[best]
    for bundle in bundles[1:]:
        joint, p_value = test.joint(bundle)
        if (evidence := ndtri(p_value / 2) ** 2 + 2 * np.log(bundle.prior)) > max(lead, 0):
            terms, chi2, lead = bundle.terms, joint, evidence
    return terms, float(chi2)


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


def _refined(test: ConceptTest, movement: Movement) -> tuple[Movement, float]:
    """Look again once the main terms are in: a strong shift hides its finer parts from the first screen."""
    nominees = [*test.standing, *test.nominate(movement.fit, SECOND_LOOK_ROWS)]
    known = len(movement.terms)
    penalty = np.array([0.0] * known + [nominee.penalty for nominee in nominees])
    slope, matrix = _leftover(test, movement, nominees)
    added, gains = glm.select(slope / np.sqrt(np.median(test.inflation)), matrix, penalty, known, MOST_TERMS)
    if not added:
        return movement, 0.0
    return _fit_movement(test, [*movement.terms, *(nominees[i - known].term for i in added)]), sum(gains)


def _measure(test: ConceptTest, movement: Movement, chi2: float) -> Size:
    """`chi2` is the evidence for the movement's terms. It sets the scale of the noise, so that the size, its
    interval and the p-value agree even where the fit is far from quadratic."""
    family, sides, known = test.outcome.family, test.sides, len(movement.terms)
    window = slice(sides.split, None)
    weight = sides.weight[window] / sides.weight[window].sum()
    tau, in_window = movement.tau[:, window], movement.fit.eta[:, window].astype(float)
    nats = family.divergence(in_window, in_window - tau)
    # A term can run wild on a few rows that the baseline has nothing like.
    fitted = max(
        float(
            np.minimum(nats, max(np.quantile(nats, np.clip(1 - 40 / len(nats), 0.5, 0.99)), MOST_FOR_A_ROW))
            @ weight
        ),
        0.0,
    )
    unit = float(test.null.fit.curvature.variance[0, window] @ weight / test.tested.scores.information[0] / 2)
    each = max(fitted / max(chi2, 1), unit * max(test.inflation[0] / 2, 1))

    # What is spread too thinly for any one term to enter.
    typical = max(float(np.median(test.inflation)), 1.0)
    rest, free = glm.joint_chi2(*_leftover(test, movement, test.standing), known)
    excess = max(rest / typical - free, 0.0)
    thin = unit * typical * excess
    credible_thin = thin * max(1 - 3 * (2 * free + 1) / (excess**2 + 1e-9), 0)

    # Each fitted coefficient adds one unit of χ² by noise alone.
    main = fitted * max(1 - known / chi2, 0)
    # The best of many directions looks strong by luck, so a size counts as far as the test believes in it.
    value = (main + credible_thin) / (1 + DOUBT * test.p_value)
    reach = 1.96 * np.sqrt(each)
    low = max(np.sqrt(max(value - 2 * np.sqrt(2 * (known - 1)) * each, 0)) - reach, 0) ** 2
    high = (
        np.sqrt(main * (1 + UNSEEN_SHARE) + thin + UNSEEN_CHI2 * (each + unit * np.sqrt(family.scanned)))
        + reach
    ) ** 2
    return Size(
        value, float(low), float(high), unit * test.inflation[0], movement, _by_term(test, movement, weight)
    )


def _by_term(test: ConceptTest, movement: Movement, weight: Array) -> Array:
    """Each term's part of the shift, to second order."""
    window = slice(test.sides.split, None)
    curvature = test.outcome.family.score(test.outcome.y[window], movement.fit.eta[:, window])[1]
    own = Design(movement.design.values[:, window], movement.design.channel)
    return movement.coefficients * (glm.information(own, curvature, weight) @ movement.coefficients) / 2
