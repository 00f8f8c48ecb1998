"""Is the label independent of the side, given the features?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from shiftmon.estimates import Evidence
from shiftmon.shift import glm
from shiftmon.shift.labels import Outcome
from shiftmon.shift.sample import Array
from shiftmon.shift.scan import PRIOR_LINES, Nominee, Scan, best
from shiftmon.shift.scores import SMALLEST_P, Residuals, Scores, Sides, combined, joined, score_test
from shiftmon.shift.sparse import Grower, Growth, telling_rows
from shiftmon.shift.terms import Design, Factor, Term, design

PRIOR_CONSTANT, PRIOR_LINK, PRIOR_DENSE = 0.19, 0.11, 0.04
"""With the priors in `scan`, these add up to 1."""
NOMINEES = 16
PAIRED_FOR_POOLING = 8


class Bundle(NamedTuple):
    """Terms that are tested jointly, since a shift that is spread thinly over them shows in none alone."""

    terms: list[int]
    prior: float


class Tested(NamedTuple):
    nominees: list[Nominee]
    design: Design
    scores: Scores
    matrix: Array
    """The covariance of the scores, for independent rows."""
    bundles: list[Bundle]
    """The standing directions and then, for many classes, single directions in every class."""


@dataclass(frozen=True)
class ConceptTest:
    """The scores (t − e)(y − m)h(x) have mean zero without concept shift, whatever the covariate shift.

    Their bias is the product of the errors of e and m. `scan` holds the basis, then the link of each scanned
    channel, then e. `watched` are the columns that matter most for the label.
    """

    outcome: Outcome
    scan: Scan
    watched: Sequence[int]
    e: Array
    sides: Sides
    caution: float
    doubt: Array
    """For each channel, the size of the move that the two models' errors might fake."""

    @property
    def z(self) -> Array:
        return self.scan.columns

    @property
    def columns(self) -> int:
        return len(self.scan.z)

    @cached_property
    def gap(self) -> Array:
        return self.sides.t - self.e

    @cached_property
    def null(self) -> Growth:
        """m corrected on both sides alike. The baseline alone says little where the window is dense."""
        family, y, offset, _ = self.outcome
        terms = [Term(c) for c in range(family.channels)]
        for c in range(family.scanned):
            terms += [Term(c, (Factor(self.columns + c),)), Term(c, (Factor(len(self.z) - 1),))]
        return Grower(family, y, self.sides.weight, offset, self.scan, self.caution).grow(terms, rounds=1)

    @cached_property
    def standing(self) -> list[Nominee]:
        """The directions that are always tested, in an order that the baseline fixes."""
        family = self.outcome.family
        balance = self.sides.weight * self.gap**2 * self.null.fit.curvature.variance[0]
        centres = self.z @ balance / balance.sum()

        def line(channel: int, column: int, prior: float) -> Nominee:
            return Nominee(Term(channel, (Factor(column, "line", float(centres[column])),)), 0.0, prior)

        shares = family.emphasis
        found = [Nominee(Term(c), 0.0, PRIOR_CONSTANT * shares[c]) for c in range(family.channels)]
        found += [line(c, self.columns + c, PRIOR_LINK * shares[c]) for c in range(family.scanned)]
        return found + [line(0, j, PRIOR_LINES * shares[0] / self.scan.searched) for j in self.watched]

    @cached_property
    def pooled(self) -> list[Nominee]:
        """The standing directions and the main features' pairs, for evidence across windows."""
        lines = self.standing[len(self.standing) - len(self.watched) :][:PAIRED_FOR_POOLING]
        prior = self.scan.pair_prior * self.outcome.family.emphasis[0]
        pairs = combinations_with_replacement(sorted(line.term.factors[0] for line in lines), 2)
        return [*self.standing, *(Nominee(Term(0, pair), 0.0, prior) for pair in pairs)]

    def _screened(self, fitted: glm.Fit) -> tuple[Array, Array]:
        scanned, weighted = slice(self.outcome.family.scanned), self.sides.weight * self.gap
        return fitted.residual[scanned] * weighted, fitted.curvature.variance[scanned] * (weighted * self.gap)

    def nominate(self, fitted: glm.Fit, most_rows: int | None = None) -> list[Nominee]:
        family, scan, (score, variance) = self.outcome.family, self.scan, self._screened(fitted)
        if most_rows and len(self.e) > most_rows:
            rows, weight = telling_rows(score, (self.sides.weight > 0).astype(np.float32), most_rows)
            scan, score, variance = scan.take(rows), score[:, rows] * weight, variance[:, rows] * weight**2
        found = [
            *scan.lines(score, variance, NOMINEES),
            *scan.curves(score, variance, NOMINEES // 3),
        ]
        found = [n._replace(prior=n.prior * family.scanned * family.emphasis[n.term.channel]) for n in found]
        known = {nominee.term.outline for nominee in self.pooled}
        return best([nominee for nominee in found if nominee.term.outline not in known], NOMINEES)

    @cached_property
    def tested(self) -> Tested:
        fitted, family = self.null.fit, self.outcome.family
        nominees = [*self.pooled, *self.nominate(fitted)]
        bundles = [Bundle(list(range(len(self.standing))), PRIOR_DENSE)]
        if family.scanned > 2:
            bundles.append(Bundle(list(range(family.scanned)), PRIOR_CONSTANT / 2))
            bundles.append(Bundle(list(range(family.scanned, 2 * family.scanned)), PRIOR_LINK / 2))
            for factors, prior in self.scan.shared(*self._screened(fitted)):
                bundles.append(Bundle(list(range(len(nominees), len(nominees) + family.scanned)), prior / 2))
                nominees += [Nominee(Term(c, factors), 0.0, 1e-9) for c in range(family.scanned)]
        columns = design([nominee.term for nominee in nominees], self.z)
        raw, raw_curvature = self.outcome.family.score(self.outcome.y, self.outcome.offset)
        variance, parts, order = fitted.curvature.variance, [], []
        for c in np.unique(columns.channel):
            own = np.flatnonzero(columns.channel == c)
            h = columns.of(c)
            own_model = Residuals(raw[c], raw_curvature.variance[c])
            scores = score_test(h, Residuals(fitted.residual[c], variance[c]), self.e, self.sides, own_model)
            if self.doubt[c]:
                scores = scores.doubted(
                    self.doubt[c] * (np.abs(h) @ (self.sides.weight * self.gap**2 * variance[c]))
                )
            parts.append(scores)
            order.append(own)
        back = np.argsort(np.concatenate(order))
        scores = Scores(*(values[back] for values in joined(parts)))
        matrix = glm.information(columns, fitted.curvature, self.sides.weight * self.gap**2)
        return Tested(nominees, columns, scores, matrix, bundles)

    @cached_property
    def inflation(self) -> Array:
        """For each direction, its variance over that of independent rows under the model."""
        return self.tested.scores.variance / self.tested.scores.information

    def joint(self, bundle: Bundle) -> tuple[float, float]:
        """The χ² of a bundle's terms together, and its p-value."""
        scores, terms = self.tested.scores, bundle.terms
        chi2, free = glm.joint_chi2(scores.plain_total[terms], self.tested.matrix[np.ix_(terms, terms)])
        chi2 /= max(float(np.quantile(self.inflation[terms], 0.75)), 1.0)
        # Blocks and doubt are correlated across directions in ways that the matrix does not know.
        if self.sides.blocks or self.doubt.any():
            return chi2, 1.0
        return chi2, max(float(chdtrc(free, chi2)), SMALLEST_P)

    @cached_property
    def p_value(self) -> float:
        nominees, _, scores, _, bundles = self.tested
        priors = np.array([candidate.prior for candidate in nominees] + [bundle.prior for bundle in bundles])
        return combined(np.append(scores.p_values, [self.joint(bundle)[1] for bundle in bundles]), priors)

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
