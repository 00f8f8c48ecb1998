"""A sparse model of lines, curves and pairs, grown in rounds of screening, selection and refitting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.learners import glm
from shiftmon.shift.learners.families import Family
from shiftmon.shift.learners.term_screen import PRIOR_STEPS, Candidate, TermScreen, best
from shiftmon.shift.learners.terms import Design, Factor, Term, design, stack

MOST_LINES = 256
MOST_LATE_LINES = 64
MOST_CURVES = 24
SEARCHED_ROWS = 10_000
PRIOR_KNOWN = PRIOR_STEPS / 40
"""Of a curve that is offered without a search."""
PENALTY_DISCOUNT = 3.0
"""A model loses less by a needless term than a test does, so its bar in χ² is this much lower."""


@dataclass(frozen=True)
class SparseModel:
    terms: tuple[Term, ...]
    coefficients: Array

    def predict(self, z: Array, channels: int) -> Array:
        return design(self.terms, z).apply(self.coefficients, channels)


class TermFit(NamedTuple):
    """The terms chosen so far, and their fit."""

    terms: tuple[Term, ...]
    design: Design
    fit: glm.Fit

    @property
    def model(self) -> SparseModel:
        return SparseModel(self.terms, self.fit.coefficients)


def scaled_rows(rows: int, weight: Array) -> int:
    """`rows`, raised for a large table: a test's bias in standard errors goes as √n / rows learnt from."""
    return int(rows * max(np.sqrt(np.count_nonzero(weight) / 30_000), 1))


def informative_subset(residual: Array, weight: Array, most: int) -> tuple[Array, Array]:
    """At most `most` of the rows in use, and weights under which they stand for all.

    Rows with large residuals are favoured, so that a rare class or a small side is kept whole.
    """
    if np.count_nonzero(weight) <= most:
        rows = np.flatnonzero(weight)
        return rows, weight[rows]
    size = np.abs(residual).sum(axis=0)
    size = weight * (size + size @ weight / weight.sum())
    chance = np.minimum(size * (most / size.sum()), 1).astype(float)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chance)), prepend=0))
    return rows, (weight[rows] / chance[rows]).astype(np.float32)


@dataclass(frozen=True)
class TermSearch:
    family: Family
    y: Array
    weight: Array
    offset: Array
    screen: TermScreen
    design_effect: float
    """Multiplies the evidence that a term needs, where rows are worth less than independent ones."""

    def run(self, terms: Sequence[Term], rounds: int, curves: Sequence[Term] = ()) -> TermFit:
        """From `terms`, add lines and any of `curves` that help, then search for more curves for `rounds`.

        The search uses only the rows in use, and on a large table some of them. All then fit what it found.
        """
        most, used = scaled_rows(SEARCHED_ROWS, self.weight), np.count_nonzero(self.weight)
        if 0.9 * len(self.y) < used <= most:
            return self._search(terms, rounds, curves)
        offset = np.broadcast_to(self.offset, (self.family.channels, len(self.y)))
        rows, weight = informative_subset(self.family.score(self.y, offset)[0], self.weight, most)
        few = TermSearch(
            self.family, self.y[rows], weight, offset[:, rows], self.screen.take(rows), self.design_effect
        )
        found = few._search(terms, rounds, curves)
        current = self._begin(found.terms, found.fit.coefficients)
        return (
            current if used <= most else self._extend(current, self._lines(current, bar=6)[:MOST_LATE_LINES])
        )

    def _search(self, terms: Sequence[Term], rounds: int, curves: Sequence[Term]) -> TermFit:
        current = self._begin(terms)
        offered = [Candidate(term, 0.0, PRIOR_KNOWN) for term in curves]
        current = self._extend(current, [*self._lines(current, bar=0.5), *offered])
        for _ in range(rounds):
            before = len(current.terms)
            current = self._extend(current, [*self._lines(current, bar=1.5), *self._curves(current)])
            if all(term.is_linear for term in current.terms[before:]):
                break
        return current if rounds else self._extend(current, [*self._lines(current, bar=3), *offered])

    def _begin(self, terms: Sequence[Term], start: Array | None = None) -> TermFit:
        columns = design(terms, self.screen.columns)
        return TermFit(tuple(terms), columns, self._fit(columns, start))

    def _lines(self, current: TermFit, bar: float) -> list[Candidate]:
        bar *= self._scale(current)
        return [n for n in self.screen.lines(*self._scores(current), MOST_LINES) if n.chi2 > bar]

    def _curves(self, current: TermFit) -> list[Candidate]:
        strongest = np.argsort(-np.abs(current.fit.coefficients))
        used = [(t.channel, f.column) for t in (current.terms[i] for i in strongest) for f in t.factors]
        used = [(channel, column) for channel, column in dict.fromkeys(used) if column < len(self.screen.z)]
        scale = self._scale(current)
        found = self.screen.curves(*self._scores(current), MOST_CURVES // 2, [j for _, j in used[:12]])
        found = [n._replace(chi2=n.chi2 / scale) for n in found if n.chi2 > 0.4 * n.penalty * scale]
        # A bend is nearly collinear with its line, so no screen ranks it well: offer those of the main terms.
        bends = [
            Candidate(Term(channel, (Factor(column, "hinge", knot),)), 0.0, PRIOR_KNOWN)
            for channel, column in used[:4]
            for knot in self.screen.knots(column)
        ]
        return [*best(found, MOST_CURVES), *bends]

    def _extend(self, current: TermFit, candidates: Sequence[Candidate]) -> TermFit:
        if not candidates:
            return current
        known = len(current.terms)
        terms = [*current.terms, *(candidate.term for candidate in candidates)]
        offered = stack(current.design, design(terms[known:], self.screen.columns))
        slope = offered.sums(current.fit.residual * self.weight) / np.sqrt(self._scale(current))
        matrix = glm.information(offered, current.fit.curvature, self.weight)
        penalty = np.array([0.0] * known + [candidate.penalty - PENALTY_DISCOUNT for candidate in candidates])
        penalty *= self._overdispersion(offered, current.fit)
        room = int(np.count_nonzero(self.weight) / 10)
        added = glm.select(slope, glm.regularised(matrix), penalty, known, min(room, MOST_LINES)).chosen
        if not added:
            return current
        kept = [*range(known), *added]
        columns = offered.take(kept)
        start = np.concatenate([current.fit.coefficients, np.zeros(len(added))])
        return TermFit(tuple(terms[i] for i in kept), columns, self._fit(columns, start))

    def _overdispersion(self, offered: Design, fit: glm.Fit) -> Array:
        """How far each term's observed squares exceed the usual: a few rare events can fake a large χ²."""
        observed = offered.square_sums((fit.residual * self.weight) ** 2)
        expected = offered.square_sums(fit.curvature.variance * self.weight) * glm.dispersion(
            fit, self.weight
        )
        return np.maximum(observed / (expected + 1e-9), 1)

    def _fit(self, columns: Design, start: Array | None) -> glm.Fit:
        return glm.fit(self.family, self.y, columns, self.weight, self.offset, start)

    def _scores(self, current: TermFit) -> tuple[Array, Array]:
        scanned, fit = slice(self.family.scanned), current.fit
        return fit.residual[scanned] * self.weight, fit.curvature.variance[scanned] * self.weight

    def _scale(self, current: TermFit) -> float:
        return self.design_effect * glm.dispersion(current.fit, self.weight)
