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
MOST_CURVES = 24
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


@dataclass(frozen=True)
class Grower:
    family: Family
    y: Array
    weight: Array
    scan: Scan
    offset: Array
    caution: float = 1.0
    """Multiplies the evidence that a term needs, where rows are worth less than independent ones."""

    def begin(self, terms: Sequence[Term], z: Array) -> Growth:
        columns = design(terms, z)
        return Growth(tuple(terms), columns, self._fit(columns, None))

    def grow(self, growth: Growth, rounds: int) -> Growth:
        """Add lines, then curves and more lines until a round finds nothing."""
        growth = self.extend(growth, self.lines(growth))
        for _ in range(rounds):
            before = len(growth.terms)
            growth = self.extend(growth, [*self.lines(growth), *self.curves(growth)])
            if len(growth.terms) == before:
                break
        return growth

    def lines(self, growth: Growth) -> list[Nominee]:
        found = self.scan.lines(*self._scores(growth), MOST_LINES)
        bar = self._scale(growth) if len(growth.terms) > self.family.channels else 0
        return [nominee for nominee in found if nominee.chi2 > bar]

    def curves(self, growth: Growth) -> list[Nominee]:
        strongest = np.argsort(-np.abs(growth.fit.coefficients))
        used = [(t.channel, f.column) for t in (growth.terms[i] for i in strongest) for f in t.factors]
        used = [(channel, column) for channel, column in dict.fromkeys(used) if column < len(self.scan.z)]
        scale = self._scale(growth)
        found = self.scan.curves(*self._scores(growth), MOST_CURVES // 2, [j for _, j in used[:12]])
        found = [n._replace(chi2=n.chi2 / scale) for n in found if n.chi2 > 0.4 * n.penalty * scale]
        # A bend is nearly collinear with its line, so no screen ranks it well: offer those of the main terms.
        bends = [
            Nominee(Term(channel, (Factor(column, "hinge", knot),)), 0.0, PRIOR_STEPS / 40)
            for channel, column in used[:4]
            for knot in self.scan.knots(column)
        ]
        return [*best(found, MOST_CURVES), *bends]

    def extend(self, growth: Growth, nominees: Sequence[Nominee]) -> Growth:
        if not nominees:
            return growth
        known = len(growth.terms)
        terms = [*growth.terms, *(nominee.term for nominee in nominees)]
        offered = stack(growth.design, design(terms[known:], self.scan.z))
        slope = offered.sums(growth.fit.residual * self.weight) / np.sqrt(self._scale(growth))
        matrix = glm.information(offered, growth.fit.curvature, self.weight)
        penalty = np.array([0.0] * known + [nominee.penalty - LENIENCE for nominee in nominees])
        room = int(np.count_nonzero(self.weight) / 10)
        added = glm.select(slope, glm.regularised(matrix), penalty, known, min(room, MOST_LINES)).chosen
        if not added:
            return growth
        kept = [*range(known), *added]
        columns = offered.take(kept)
        start = np.concatenate([growth.fit.coefficients, np.zeros(len(added))])
        return Growth(tuple(terms[i] for i in kept), columns, self._fit(columns, start))

    def _fit(self, columns: Design, start: Array | None) -> glm.Fit:
        return glm.fit(self.family, self.y, columns, self.weight, self.offset, start)

    def _scores(self, growth: Growth) -> tuple[Array, Array]:
        scanned = slice(self.family.scanned)
        return growth.fit.residual[scanned] * self.weight, growth.fit.curvature.variance[scanned] * self.weight

    def _scale(self, growth: Growth) -> float:
        return self.caution * glm.dispersion(growth.fit, self.weight)
