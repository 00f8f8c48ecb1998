"""Is the label independent of the side, given the features?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from shiftmon.figures import Evidence
from shiftmon.schema.arrays import Array
from shiftmon.shift.comparison import Comparison
from shiftmon.shift.learners import glm
from shiftmon.shift.learners.label_models import Response
from shiftmon.shift.learners.term_screen import PRIOR_LINES, Candidate, TermScreen, best
from shiftmon.shift.learners.term_search import TermFit, TermSearch
from shiftmon.shift.learners.terms import Design, Factor, Term, design
from shiftmon.shift.score_test import (
    SMALLEST_P,
    Residuals,
    Scores,
    TwoSamples,
    combined,
    joined,
    score_test,
)
from shiftmon.shift.selection import learnt_on_both_sides, possible_bias
from shiftmon.shift.strata import balanced

PRIOR_CONSTANT, PRIOR_LINK, PRIOR_DENSE = 0.19, 0.11, 0.04
"""With the priors in `term_screen`, these add up to 1."""
MOST_CANDIDATES = 16
PAIRED_FOR_POOLING = 8


class TermGroup(NamedTuple):
    """Terms that are tested jointly, since a shift that is spread thinly over them shows in none alone."""

    terms: list[int]
    prior: float


class TestedTerms(NamedTuple):
    candidates: list[Candidate]
    design: Design
    scores: Scores
    matrix: Array
    """The covariance of the scores, for independent rows."""
    groups: list[TermGroup]
    """The fixed directions and then, for many classes, single directions in every class."""


@dataclass(frozen=True)
class ConceptTest:
    """The scores (t − e)(y − m)h(x) have mean zero without concept shift, whatever the covariate shift.

    Their bias is the product of the errors of e and m. `screen` holds the features, then the link of each
    scanned channel, then e. `key_columns` are the columns that matter most for the label.
    """

    response: Response
    screen: TermScreen
    key_columns: Sequence[int]
    e: Array
    sides: TwoSamples
    design_effect: float
    bias_bound: Array
    """For each channel, the size of the move that the two models' errors might fake."""

    @property
    def z(self) -> Array:
        return self.screen.columns

    @property
    def columns(self) -> int:
        return len(self.screen.z)

    @cached_property
    def gap(self) -> Array:
        return self.sides.t - self.e

    @cached_property
    def null(self) -> TermFit:
        """m corrected on both sides alike. The baseline alone says little where the window is dense."""
        family, y, offset, _ = self.response
        terms = [Term(c) for c in range(family.channels)]
        for c in range(family.scanned):
            terms += [Term(c, (Factor(self.columns + c),)), Term(c, (Factor(len(self.z) - 1),))]
        return TermSearch(family, y, self.sides.weight, offset, self.screen, self.design_effect).run(
            terms, rounds=1
        )

    @cached_property
    def fixed(self) -> list[Candidate]:
        """The directions that are always tested, in an order that the baseline fixes."""
        family = self.response.family
        balance = self.sides.weight * self.gap**2 * self.null.fit.curvature.variance[0]
        centres = self.z @ balance / balance.sum()

        def line(channel: int, column: int, prior: float) -> Candidate:
            return Candidate(Term(channel, (Factor(column, "line", float(centres[column])),)), 0.0, prior)

        shares = family.emphasis
        found = [Candidate(Term(c), 0.0, PRIOR_CONSTANT * shares[c]) for c in range(family.channels)]
        found += [line(c, self.columns + c, PRIOR_LINK * shares[c]) for c in range(family.scanned)]
        return found + [line(0, j, PRIOR_LINES * shares[0] / self.screen.searched) for j in self.key_columns]

    @cached_property
    def pooled(self) -> list[Candidate]:
        """The fixed directions and the main features' pairs, for evidence across windows."""
        lines = self.fixed[len(self.fixed) - len(self.key_columns) :][:PAIRED_FOR_POOLING]
        prior = self.screen.pair_prior * self.response.family.emphasis[0]
        pairs = combinations_with_replacement(sorted(line.term.factors[0] for line in lines), 2)
        return [*self.fixed, *(Candidate(Term(0, pair), 0.0, prior) for pair in pairs)]

    @cached_property
    def _screened(self) -> tuple[Array, Array]:
        fitted = self.null.fit
        scanned, weighted = slice(self.response.family.scanned), self.sides.weight * self.gap
        return fitted.residual[scanned] * weighted, fitted.curvature.variance[scanned] * (weighted * self.gap)

    @cached_property
    def found(self) -> list[Candidate]:
        family, screen, (score, variance) = self.response.family, self.screen, self._screened
        found = [
            *screen.lines(score, variance, MOST_CANDIDATES),
            *screen.curves(score, variance, MOST_CANDIDATES // 3),
        ]
        found = [n._replace(prior=n.prior * family.scanned * family.emphasis[n.term.channel]) for n in found]
        known = {candidate.term.outline for candidate in self.pooled}
        return best(
            [candidate for candidate in found if candidate.term.outline not in known], MOST_CANDIDATES
        )

    @cached_property
    def tested(self) -> TestedTerms:
        fitted, family = self.null.fit, self.response.family
        candidates = [*self.pooled, *self.found]
        groups = [TermGroup(list(range(len(self.fixed))), PRIOR_DENSE)]
        if family.scanned > 2:
            groups.append(TermGroup(list(range(family.scanned)), PRIOR_CONSTANT / 2))
            groups.append(TermGroup(list(range(family.scanned, 2 * family.scanned)), PRIOR_LINK / 2))
            for factors, prior in self.screen.shared(*self._screened):
                groups.append(
                    TermGroup(list(range(len(candidates), len(candidates) + family.scanned)), prior / 2)
                )
                candidates += [Candidate(Term(c, factors), 0.0, 1e-9) for c in range(family.scanned)]
        columns = design([candidate.term for candidate in candidates], self.z)
        raw, raw_curvature = self.response.family.score(self.response.y, self.response.offset)
        variance, parts, order = fitted.curvature.variance, [], []
        for c in np.unique(columns.channel):
            own = np.flatnonzero(columns.channel == c)
            h = columns.of(c)
            own_model = Residuals(raw[c], raw_curvature.variance[c])
            scores = score_test(h, Residuals(fitted.residual[c], variance[c]), self.e, self.sides, own_model)
            if self.bias_bound[c]:
                scores = scores.with_bias(
                    self.bias_bound[c] * (np.abs(h) @ (self.sides.weight * self.gap**2 * variance[c]))
                )
            parts.append(scores)
            order.append(own)
        back = np.argsort(np.concatenate(order))
        scores = Scores(*(values[back] for values in joined(parts)))
        matrix = glm.information(columns, fitted.curvature, self.sides.weight * self.gap**2)
        return TestedTerms(candidates, columns, scores, matrix, groups)

    @cached_property
    def inflation(self) -> Array:
        """For each direction, its variance over that of independent rows under the model."""
        return self.tested.scores.variance / self.tested.scores.information

    def joint(self, group: TermGroup) -> tuple[float, float]:
        """The χ² of a group's terms together, and its p-value.

        It is divided by the terms' mean inflation, which is Rao and Scott's first-order correction.
        """
        scores, terms = self.tested.scores, group.terms
        chi2, free = glm.joint_chi2(scores.total[terms], self.tested.matrix[np.ix_(terms, terms)])
        chi2 /= max(float(self.inflation[terms].mean()), 1.0)
        # Blocks and bias are correlated across directions in ways that the matrix does not know.
        if self.sides.blocks or self.bias_bound.any():
            return chi2, 1.0
        return chi2, max(float(chdtrc(free, chi2)), SMALLEST_P)

    @cached_property
    def p_value(self) -> float:
        candidates, _, scores, _, groups = self.tested
        priors = np.array([candidate.prior for candidate in candidates] + [group.prior for group in groups])
        return combined(np.append(scores.p_values, [self.joint(group)[1] for group in groups]), priors)

    def evidence(self) -> Evidence:
        count = len(self.pooled)
        scores = Scores(*(values[:count] for values in self.tested.scores))
        split, columns = self.sides.split, self.tested.design
        weight = self.sides.weight[split:]
        own = Design(columns.values[:count, split:], columns.channel[:count])
        information = own.square_sums(self.null.fit.curvature.variance[:, split:] * (weight / weight.sum()))
        usable = scores.information > 1
        variance = np.where(usable, scores.variance / scores.information**2, 2)
        return Evidence(
            effect=tuple((usable * scores.total / scores.information).tolist()),
            window_variance=tuple((variance * (1 - scores.baseline_share)).tolist()),
            baseline_variance=tuple((variance * scores.baseline_share).tolist()),
            information=tuple((usable * information).tolist()),
            degrees_of_freedom=float(scores.degrees_of_freedom.min()),
        )


def concept_test(comparison: Comparison, sides: TwoSamples) -> ConceptTest:
    ratio, response = comparison.labelled_ratio, comparison.response_in_strata
    e = balanced(ratio.log_ratio + np.float32(ratio.log_prior), comparison.strata.values(), sides)
    extra = np.vstack([response.link, e])
    extra = (extra - extra.mean(axis=1, keepdims=True)) / (extra.std(axis=1, keepdims=True) + 1e-3)
    bias_bound = np.zeros(response.family.channels)
    bias_bound[: len(response.link)] = possible_bias(comparison, response.link, e)
    if bias_bound.any():
        response = learnt_on_both_sides(comparison, response, e, sides)
    screen = comparison.table.screen
    screen.columns[len(screen.z) :] = extra
    return ConceptTest(
        response, screen, comparison.key_columns, e, sides, comparison.table.design_effect, bias_bound
    )
