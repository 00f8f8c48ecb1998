"""How large a concept shift is: the mean KL between the two fitted conditionals, in nats."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from shiftmon.schema.arrays import Array
from shiftmon.shift.concept_test import ConceptTest
from shiftmon.shift.learners import glm
from shiftmon.shift.learners.term_screen import Candidate
from shiftmon.shift.learners.terms import Design, Term, design, stack

MOST_TERMS = 80
REFINING_ROWS = 20_000
MOST_FOR_A_ROW = 3.0
SHRINKAGE = 25.0
UNSEEN_CHI2, UNSEEN_SHARE = 4.0, 0.15
"""What the upper end of the interval allows for shapes that the terms miss."""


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

    def with_first_channel_times(self, factor: float) -> "EffectSize":
        """The interval keeps its lower end, since the factor is itself an estimate."""
        share = self.by_term[self.effect.design.channel == 0].sum() / (self.by_term.sum() or 1)
        scale = 1 + (factor - 1) * float(np.clip(share, 0, 1))
        return self._replace(value=self.value * scale, high=self.high * scale)


def concept_size(test: ConceptTest) -> EffectSize:
    candidates, _, scores, matrix, _ = test.tested
    first, chi2 = _strongest(test)
    order = [*first, *(i for i in range(len(candidates)) if i not in first)]
    bars = (np.array([candidate.penalty for candidate in candidates]) * test.inflation)[order]
    matrix = glm.regularised(matrix)[np.ix_(order, order)]
    more = glm.select(scores.plain_total[order], matrix, bars, len(first), MOST_TERMS)
    picked = [*first, *(order[i] for i in more.chosen)]
    chi2 += sum(more.gains / test.inflation[picked[len(first) :]])
    effect = _fit_effect(test, [candidates[i].term for i in picked])
    if test.p_value < 1e-4:
        effect, gain = _refined(test, effect)
        chi2 += gain
    return _measure(test, effect, max(float(chi2), 1e-6))


def _strongest(test: ConceptTest) -> tuple[list[int], float]:
    """The best term or group, and its χ². It always enters, or a shift just under the bar would read 0."""
    candidates, _, scores, _, groups = test.tested
    strength = scores.total**2 / scores.variance - [candidate.penalty for candidate in candidates]
    best = int(strength.argmax())
    terms, chi2, lead = [best], scores.plain_total[best] ** 2 / scores.variance[best], strength[best]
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


def _remaining_scores(
    test: ConceptTest, effect: EffectModel, candidates: Sequence[Candidate]
) -> tuple[Array, Array]:
    """The scores and their covariance, for the effect's terms and then the candidates."""
    offered = stack(effect.design, design([candidate.term for candidate in candidates], test.z))
    weighted = test.sides.weight * test.gap
    matrix = glm.information(offered, effect.fit.curvature, weighted * test.gap)
    return offered.sums(effect.fit.residual * weighted), glm.regularised(matrix)


def _refined(test: ConceptTest, effect: EffectModel) -> tuple[EffectModel, float]:
    """Look again once the main terms are in: a strong shift hides its finer parts from the first screen."""
    candidates = [*test.fixed, *test.find_candidates(effect.fit, REFINING_ROWS)]
    known = len(effect.terms)
    penalty = np.array([0.0] * known + [candidate.penalty for candidate in candidates])
    slope, matrix = _remaining_scores(test, effect, candidates)
    added, gains = glm.select(slope / np.sqrt(np.median(test.inflation)), matrix, penalty, known, MOST_TERMS)
    if not added:
        return effect, 0.0
    return _fit_effect(test, [*effect.terms, *(candidates[i - known].term for i in added)]), sum(gains)


def _measure(test: ConceptTest, effect: EffectModel, chi2: float) -> EffectSize:
    """`chi2` is the evidence for the effect's terms. It sets the scale of the noise, so that the size, its
    interval and the p-value agree even where the fit is far from quadratic."""
    family, sides, known = test.response.family, test.sides, len(effect.terms)
    window = slice(sides.split, None)
    weight = sides.weight[window] / sides.weight[window].sum()
    tau, in_window = effect.tau[:, window], effect.fit.eta[:, window].astype(float)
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
    rest, free = glm.joint_chi2(*_remaining_scores(test, effect, test.fixed), known)
    excess = max(rest / typical - free, 0.0)
    thin = unit * typical * excess
    credible_thin = thin * max(1 - 3 * (2 * free + 1) / (excess**2 + 1e-9), 0)

    # Each fitted coefficient adds one unit of χ² by noise alone.
    main = fitted * max(1 - known / chi2, 0)
    # The best of many directions looks strong by luck, so a size counts as far as the test believes in it.
    value = (main + credible_thin) / (1 + SHRINKAGE * test.p_value)
    reach = 1.96 * np.sqrt(each)
    low = max(np.sqrt(max(value - 2 * np.sqrt(2 * (known - 1)) * each, 0)) - reach, 0) ** 2
    high = (
        np.sqrt(main * (1 + UNSEEN_SHARE) + thin + UNSEEN_CHI2 * (each + unit * np.sqrt(family.scanned)))
        + reach
    ) ** 2
    return EffectSize(
        value, float(low), float(high), unit * test.inflation[0], effect, _by_term(test, effect, weight)
    )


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
