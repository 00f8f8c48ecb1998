"""A sparse model of lines, curves and pairs, grown in rounds of screening, selection and refitting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftmon.shift import glm
from shiftmon.shift.families import Family
from shiftmon.shift.sample import Array
from shiftmon.shift.scan import PRIOR_STEPS, Nominee, Scan, best
from shiftmon.shift.terms import Design, Factor, Term, design, stack

MOST_LINES = 256
MOST_LATE_LINES = 64
MOST_CURVES = 24
SEARCHED_ROWS = 10_000
PRIOR_KNOWN = PRIOR_STEPS / 40
"""Of a curve that is offered without a search."""
LENIENCE = 3.0
"""A model loses less by a needless term than a test does, so its bar in χ² is this much lower."""


@dataclass(frozen=True)
class SparseModel:
    terms: tuple[Term, ...]
    coefficients: Array

    def predict(self, z: Array, channels: int) -> Array:
        return design(self.terms, z).apply(self.coefficients, channels)


class Growth(NamedTuple):
    """A model while it grows."""

    terms: tuple[Term, ...]
    design: Design
    fit: glm.Fit

    @property
    def model(self) -> SparseModel:
        return SparseModel(self.terms, self.fit.coefficients)


def enough(rows: int, weight: Array) -> int:
    """`rows`, raised for a large table: a test's bias in standard errors goes as √n / rows learnt from."""
    return int(rows * max(np.sqrt(np.count_nonzero(weight) / 30_000), 1))


def telling_rows(residual: Array, weight: Array, most: int) -> tuple[Array, Array]:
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
class Grower:
    family: Family
    y: Array
    weight: Array
    offset: Array
    scan: Scan
    caution: float
    """Multiplies the evidence that a term needs, where rows are worth less than independent ones."""

    def grow(self, terms: Sequence[Term], rounds: int, curves: Sequence[Term] = ()) -> Growth:
        """From `terms`, add lines and any of `curves` that help, then search for more curves for `rounds`.

        The search uses only the rows in use, and on a large table some of them. All then fit what it found.
        """
        most, used = enough(SEARCHED_ROWS, self.weight), np.count_nonzero(self.weight)
        if 0.9 * len(self.y) < used <= most:
            return self._search(terms, rounds, curves)
        offset = np.broadcast_to(self.offset, (self.family.channels, len(self.y)))
        rows, weight = telling_rows(self.family.score(self.y, offset)[0], self.weight, most)
        few = Grower(self.family, self.y[rows], weight, offset[:, rows], self.scan.take(rows), self.caution)
        found = few._search(terms, rounds, curves)
        growth = self._begin(found.terms, found.fit.coefficients)
        return growth if used <= most else self._extend(growth, self._lines(growth, bar=6)[:MOST_LATE_LINES])

    def _search(self, terms: Sequence[Term], rounds: int, curves: Sequence[Term]) -> Growth:
        growth = self._begin(terms)
        offered = [Nominee(term, 0.0, PRIOR_KNOWN) for term in curves]
        growth = self._extend(growth, [*self._lines(growth, bar=0.5), *offered])
        for _ in range(rounds):
            before = len(growth.terms)
            growth = self._extend(growth, [*self._lines(growth, bar=1.5), *self._curves(growth)])
            if all(term.is_linear for term in growth.terms[before:]):
                break
        return growth if rounds else self._extend(growth, [*self._lines(growth, bar=3), *offered])

    def _begin(self, terms: Sequence[Term], start: Array | None = None) -> Growth:
        columns = design(terms, self.scan.columns)
        return Growth(tuple(terms), columns, self._fit(columns, start))

    def _lines(self, growth: Growth, bar: float) -> list[Nominee]:
        bar *= self._scale(growth)
        return [n for n in self.scan.lines(*self._scores(growth), MOST_LINES) if n.chi2 > bar]

    def _curves(self, growth: Growth) -> list[Nominee]:
        strongest = np.argsort(-np.abs(growth.fit.coefficients))
        used = [(t.channel, f.column) for t in (growth.terms[i] for i in strongest) for f in t.factors]
        used = [(channel, column) for channel, column in dict.fromkeys(used) if column < len(self.scan.z)]
        scale = self._scale(growth)
        found = self.scan.curves(*self._scores(growth), MOST_CURVES // 2, [j for _, j in used[:12]])
        found = [n._replace(chi2=n.chi2 / scale) for n in found if n.chi2 > 0.4 * n.penalty * scale]
        # A bend is nearly collinear with its line, so no screen ranks it well: offer those of the main terms.
        bends = [
            Nominee(Term(channel, (Factor(column, "hinge", knot),)), 0.0, PRIOR_KNOWN)
            for channel, column in used[:4]
            for knot in self.scan.knots(column)
        ]
        return [*best(found, MOST_CURVES), *bends]

    def _extend(self, growth: Growth, nominees: Sequence[Nominee]) -> Growth:
        if not nominees:
            return growth
        known = len(growth.terms)
        terms = [*growth.terms, *(nominee.term for nominee in nominees)]
        offered = stack(growth.design, design(terms[known:], self.scan.columns))
        slope = offered.sums(growth.fit.residual * self.weight) / np.sqrt(self._scale(growth))
        matrix = glm.information(offered, growth.fit.curvature, self.weight)
        penalty = np.array([0.0] * known + [nominee.penalty - LENIENCE for nominee in nominees])
        penalty *= self._roughness(offered, growth.fit)
        room = int(np.count_nonzero(self.weight) / 10)
        added = glm.select(slope, glm.regularised(matrix), penalty, known, min(room, MOST_LINES)).chosen
        if not added:
            return growth
        kept = [*range(known), *added]
        columns = offered.take(kept)
        start = np.concatenate([growth.fit.coefficients, np.zeros(len(added))])
        return Growth(tuple(terms[i] for i in kept), columns, self._fit(columns, start))

    def _roughness(self, offered: Design, fit: glm.Fit) -> Array:
        """How far each term's observed squares exceed the usual: a few rare events can fake a large χ²."""
        observed = offered.square_sums((fit.residual * self.weight) ** 2)
        expected = offered.square_sums(fit.curvature.variance * self.weight) * glm.dispersion(
            fit, self.weight
        )
        return np.maximum(observed / (expected + 1e-9), 1)

    def _fit(self, columns: Design, start: Array | None) -> glm.Fit:
        return glm.fit(self.family, self.y, columns, self.weight, self.offset, start)

    def _scores(self, growth: Growth) -> tuple[Array, Array]:
        scanned, fit = slice(self.family.scanned), growth.fit
        return fit.residual[scanned] * self.weight, fit.curvature.variance[scanned] * self.weight

    def _scale(self, growth: Growth) -> float:
        return self.caution * glm.dispersion(growth.fit, self.weight)
