"""How large a concept shift is: the mean KL between the two fitted conditionals, in nats."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from shiftmon.schema.arrays import Array
from shiftmon.shift.concept_test import ConceptTest
from shiftmon.shift.learners import glm
from shiftmon.shift.learners.terms import Design, Term, design, stack

MOST_TERMS = 80
SHRINKAGE = 30.0
"""The best of many directions looks strong by luck, so a size is divided by 1 + SHRINKAGE · p."""
UNSEEN_CHI2, UNSEEN_SHARE = 9.0, 0.2
"""What the upper end of the interval allows for shapes that the terms miss: a part too small to have entered,
and a share of what was found."""


class EffectModel(NamedTuple):
    """link(E[y | x, t]) = link(m) + g(x) + (t − e) τ(x), with τ a sum of `terms`."""

    terms: list[Term]
    design: Design
    coefficients: Array
    tau: Array
    fit: glm.Fit


class EffectSize(NamedTuple):
    value: float
    low: float
    high: float
    unit: float
    """Nats for each unit of χ², were the shift alike on all rows."""
    effect: EffectModel
    by_term: Array


def concept_size(test: ConceptTest, dilution: float) -> EffectSize:
    """`dilution` is how many times too small a move of the first channel reads."""
    candidates, _, scores, matrix, _ = test.tested
    first, chi2 = _strongest(test)
    order = [*first, *(i for i in range(len(candidates)) if i not in first)]
    bars = (np.array([candidate.penalty for candidate in candidates]) * test.inflation)[order]
    matrix = glm.regularised(matrix)[np.ix_(order, order)]
    more = glm.select(scores.total[order], matrix, bars, len(first), MOST_TERMS)
    picked = [*first, *(order[i] for i in more.chosen)]
    chi2 += sum(more.gains / test.inflation[picked[len(first) :]])
    effect = _fit_effect(test, [candidates[i].term for i in picked])
    return _measure(test, effect, max(float(chi2), 1e-6), dilution)


def _strongest(test: ConceptTest) -> tuple[list[int], float]:
    """The best term or group, and its χ². It always enters, or a shift just under the bar would read 0."""
    candidates, _, scores, _, groups = test.tested
    strength = scores.total**2 / scores.variance - [candidate.penalty for candidate in candidates]
    best = int(strength.argmax())
    terms, chi2, lead = [best], scores.total[best] ** 2 / scores.variance[best], strength[best]
    for group in groups[1:]:
        joint, p_value = test.joint(group)
        if (evidence := ndtri(p_value / 2) ** 2 + 2 * np.log(group.prior)) > max(lead, 0):
            terms, chi2, lead = group.terms, joint, evidence
    return terms, float(chi2)


def _fit_effect(test: ConceptTest, terms: Sequence[Term]) -> EffectModel:
    family, y, offset, _ = test.response
    own = design(terms, test.z)
    # With h and e·h among the terms that both sides share, τ is right if either e or m is.
    columns = stack(own.times(test.gap), own, own.times(test.e), test.null.design)
    start = np.concatenate([np.zeros(3 * len(terms)), test.null.fit.coefficients])
    fitted = glm.fit(family, y, columns, test.sides.weight, offset, start)
    coefficients = fitted.coefficients[: len(terms)]
    return EffectModel(list(terms), own, coefficients, own.apply(coefficients, family.channels), fitted)


def _measure(test: ConceptTest, effect: EffectModel, chi2: float, dilution: float) -> EffectSize:
    """`chi2` is the evidence for the effect's terms. It sets the scale of the noise, so that the size, its
    interval and the p-value agree even where the fit is far from quadratic.

    A size is `each` · χ², and √χ² has a standard error of 1. So the interval is (√size ± 1.96 √each)².
    """
    family, sides = test.response.family, test.sides
    window = slice(sides.split, None)
    weight = sides.weight[window] / sides.weight[window].sum()
    tau, in_window = effect.tau[:, window], effect.fit.eta[:, window].astype(float)
    fitted = max(float(family.divergence(in_window, in_window - tau) @ weight), 0.0)
    unit = test.null.fit.curvature.variance[0, window] @ weight / test.tested.scores.information[0] / 2
    unit = float(unit * test.inflation[0])
    # No shape is measured more finely than a shift that is alike on all rows.
    each = max(fitted / max(chi2, 1), unit)
    found = less_noise(fitted, chi2, len(effect.terms))
    value = found / (1 + SHRINKAGE * test.p_value)
    reach = 1.96 * np.sqrt(each)
    low = max(np.sqrt(value) - reach, 0) ** 2
    high = (np.sqrt(found * (1 + UNSEEN_SHARE) + UNSEEN_CHI2 * each) + reach) ** 2
    # The lower end stays, since the dilution is itself an estimate.
    by_term = _by_term(test, effect, weight)
    of_location = np.clip(by_term[effect.design.channel == 0].sum() / (by_term.sum() or 1), 0, 1)
    scale = 1 + (dilution - 1) * float(of_location)
    return EffectSize(value * scale, float(low), float(high * scale), unit, effect, by_term)


def less_noise(nats: float, chi2: float, terms: int) -> float:
    """Each fitted coefficient adds one unit of χ² by noise alone."""
    return nats * max(1 - terms / chi2, 0)


def _by_term(test: ConceptTest, effect: EffectModel, weight: Array) -> Array:
    """Each term's part of the shift, to second order."""
    window = slice(test.sides.split, None)
    curvature = test.response.family.score(test.response.y[window], effect.fit.eta[:, window])[1]
    own = Design(effect.design.values[:, window], effect.design.channel)
    return effect.coefficients * (glm.information(own, curvature, weight) @ effect.coefficients) / 2


def surviving_share(test: ConceptTest, effect: EffectModel, missing: Array, weight: Array) -> float:
    """The share of the fitted effect τ that remains if the missing labels turn out as badly as they can.

    Each row pulls along τ by Σ τ · residual, measured from the baseline's conditional. A labelled row pulls
    as its label says, and a `missing` one as little as any label could. The total is compared with the pull
    that all the rows would have if they were like the labelled ones.
    """
    family, y, _, _ = test.response
    window = slice(test.sides.split, None)
    tau = effect.tau[:, window]
    baseline = effect.fit.eta[:, window] - tau

    def pull(labels: Array) -> Array:
        return (tau * family.score(labels, baseline)[0]).sum(axis=0)

    labelled = test.sides.weight[window] > 0
    seen = float(pull(y[window]) @ (weight * labelled))
    least = np.min([pull(np.full(len(weight), label, np.float32)) for label in family.extremes()], axis=0)
    if seen <= 0:
        return 0.0
    alike = seen * (weight @ (labelled | missing)) / (weight @ labelled)
    return float(np.clip((seen + least @ (weight * missing)) / alike, 0, 1))


def weakened(p_value: float, share: float) -> float:
    """The p-value of a normal statistic that is `share` times as large."""
    return float(2 * ndtr(share * ndtri(p_value / 2)))
