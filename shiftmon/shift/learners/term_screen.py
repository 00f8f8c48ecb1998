"""Screen thousands of directions with a few matrix products, and propose the promising ones.

The χ² here is rough: it only ranks. Each candidate carries its prior, its share of the whole dictionary of
directions, so that a later test can pay for the search.
"""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.learners.glm import weighted_gram
from shiftmon.shift.learners.terms import Factor, Term, design
from shiftmon.shift.sample import thin

PRIOR_LINES, PRIOR_STEPS, PRIOR_PAIRS, PRIOR_BOXES = 0.25, 0.14, 0.24, 0.03
KNOTS = (0.1, 0.25, 0.5, 0.75, 0.9)
SIDES: Final = ("above", "below")
PAIRED_COLUMNS = 80
STEPPED_COLUMNS = 6
VARIANCE_ROWS = 2000


class Candidate(NamedTuple):
    term: Term
    chi2: float
    prior: float

    @property
    def penalty(self) -> float:
        return -2 * float(np.log(self.prior))


class TermScreen:
    """Directions h in the columns `z`, ranked by (Σ score · h)² / Σ variance · h²."""

    def __init__(self, columns: Array, searched: int, flags: int, spare: int = 0) -> None:
        """The columns were shortlisted from `searched`, of which `flags` take only two values. The last
        `spare` of them may stand in terms, but are not scanned."""
        self.columns, self.spare = columns, spare
        self.z = columns[: len(columns) - spare]
        self.searched, self.flags = max(searched, 1), flags
        self._few = thin(self.z, VARIANCE_ROWS)
        self._knots: dict[int, list[float]] = {}

    @property
    def pair_prior(self) -> float:
        return PRIOR_PAIRS / (self.searched * (self.searched + 1) / 2)

    def joined(self, more: Array) -> "TermScreen":
        return TermScreen(np.vstack([self.z, more]), self.searched + len(more), self.flags)

    def take(self, rows: Array) -> "TermScreen":
        return TermScreen(self.columns.take(rows, axis=1), self.searched, self.flags, self.spare)

    def knots(self, column: int) -> list[float]:
        if column not in self._knots:
            ordered = np.sort(self._few[column])
            picked = {float(ordered[int(q * len(ordered))]) for q in KNOTS}
            self._knots[column] = sorted(picked - {float(ordered[-1])}) or [float(ordered[0])]
        return self._knots[column]

    def lines(self, score: Array, variance: Array, most: int) -> list[Candidate]:
        """The best single columns, over all channels. Both arguments are channels × rows."""
        chi2, centres = self._line_chi2(score, variance)
        prior = PRIOR_LINES / self.searched / len(score)
        return [
            Candidate(Term(c, (Factor(j, "line", float(centres[j, c])),)), chi2[j, c], prior)
            for j, c in largest(chi2, most)
        ]

    def curves(self, score: Array, variance: Array, most: int, focus: Sequence[int] = ()) -> list[Candidate]:
        """The best pairs, steps and boxes, in the first channel and in a few that look promising."""
        if not len(self.z):
            return []
        chi2, centres = self._line_chi2(score, variance)
        found: list[Candidate] = []
        promise = chi2.max(axis=0)
        for c in dict.fromkeys([0, *(c for c in np.argsort(-promise)[:3].tolist() if promise[c] > 12)]):
            rank = chi2[:, c].copy()
            rank[list(focus)] += 4
            paired = np.sort(np.argsort(-rank)[:PAIRED_COLUMNS])
            pairs = self._pair_chi2(paired, centres[paired, c], score[c], variance[c])
            prior = self.pair_prior / len(score)
            for i, j in largest(np.triu(pairs), most):
                factors = tuple(Factor(int(k), "line", float(centres[k, c])) for k in paired[[i, j]])
                found.append(Candidate(Term(int(c), factors), pairs[i, j], prior))
            rank[paired] += np.diag(pairs) + np.maximum(pairs.max(axis=0) - 2 * np.log(len(paired)), 0)
            stepped = np.argsort(-rank)[:STEPPED_COLUMNS]
            found += self._boxes(stepped, int(c), score, variance, most)
        return found

    def shared(self, score: Array, variance: Array) -> list[tuple[tuple[Factor, ...], float]]:
        """The line, the pair and the step that are best for all channels together, each with its prior."""
        if not len(self.z):
            return []
        lines, centres = self._line_chi2(score, variance)
        lines, centres = lines.sum(axis=1), centres.mean(axis=1)
        ranked = np.argsort(-lines)
        paired = np.sort(ranked[: PAIRED_COLUMNS // 2])
        pairs = sum(
            self._pair_chi2(paired, centres[paired], *one) for one in zip(score, variance, strict=True)
        )
        pair = paired[list(np.unravel_index(np.argmax(pairs), (len(paired),) * 2))]
        cuts = [
            Factor(int(j), side, k)
            for j in ranked[:STEPPED_COLUMNS]
            for k in self.knots(int(j))
            for side in SIDES
        ]
        steps = design([Term(0, (cut,)) for cut in cuts], self.z).values
        chi2 = ((steps @ score.T) ** 2 / (steps @ variance.T + 1)).sum(axis=1)
        line, first, second = (Factor(int(j), "line", float(centres[j])) for j in (ranked[0], *pair))
        return [
            ((line,), PRIOR_LINES / self.searched),
            ((first, second), self.pair_prior),
            ((cuts[chi2.argmax()],), PRIOR_STEPS / self._halves),
        ]

    @property
    def _halves(self) -> int:
        return 2 * (len(KNOTS) * (self.searched - self.flags) + self.flags)

    def _thinned(self, variance: Array) -> Array:
        few = thin(variance, VARIANCE_ROWS) + 1e-12
        return few * (variance.sum(axis=-1, keepdims=True) / few.sum(axis=-1, keepdims=True)) + 1e-12

    def _line_chi2(self, score: Array, variance: Array) -> tuple[Array, Array]:
        few = self._thinned(variance)
        total = few.sum(axis=1)
        centres = self._few @ few.T / total
        spread = self._few**2 @ few.T - centres**2 * total
        sums = self.z @ score.T - centres * score.sum(axis=1)
        return sums**2 / (np.maximum(spread, 0) + 1e-3 * total), centres

    def _pair_chi2(self, columns: Array, centres: Array, score: Array, variance: Array) -> Array:
        z = self.z if len(columns) == len(self.z) else self.z[columns]
        moved = np.outer(centres, z @ score)
        sums = weighted_gram(z, score) - moved - moved.T + np.outer(centres, centres) * score.sum()
        few = self._thinned(variance)
        squares = (self._few[columns] - centres[:, None]) ** 2
        return sums**2 / ((squares * few) @ squares.T + 1e-3 * few.sum())

    def _boxes(self, columns: Array, c: int, score: Array, variance: Array, most: int) -> Iterator[Candidate]:
        cuts = [Factor(int(j), "above", knot) for j in columns for knot in self.knots(int(j))]
        stepped, knots = [cut.column for cut in cuts], np.array([[cut.knot] for cut in cuts], np.float32)
        sides = [*cuts, *(Factor(cut.column, "below", cut.knot) for cut in cuts)]
        sums = box_sums(_above(self.z, stepped, knots), score[c])
        few = self._thinned(variance[c])
        chi2 = sums**2 / (box_sums(_above(self._few, stepped, knots), few) + 5e-3 * few.sum())
        halves = self._halves
        for (i,) in largest(np.diag(chi2), most):
            yield Candidate(Term(c, (sides[i],)), chi2[i, i], PRIOR_STEPS / halves / len(score))
        for i, j in largest(np.triu(chi2, 1), most):
            prior = PRIOR_BOXES / (halves * halves / 2) / len(score)
            yield Candidate(Term(c, (sides[i], sides[j])), chi2[i, j], prior)


def _above(z: Array, columns: list[int], knots: Array) -> Array:
    steps = z[columns]
    return np.greater(steps, knots, out=steps)


def box_sums(steps: Array, weight: Array) -> Array:
    """Σ weight over the rows in both of two half-spaces: the k rows of `steps`, then their k complements."""
    both = weighted_gram(steps, weight)
    one = np.diag(both)
    first_only = one[:, None] - both
    neither = weight.sum() - one[:, None] - one + both
    return np.vstack([np.hstack([both, first_only]), np.hstack([first_only.T, neither])])


def largest(values: Array, most: int) -> list[tuple[int, ...]]:
    """Positions of the largest positive entries."""
    flat = values.ravel()
    top = np.argpartition(-flat, most)[:most] if most < len(flat) else np.arange(len(flat))
    top = top[np.argsort(-flat[top], kind="stable")]
    positions = np.unravel_index(top[flat[top] > 0], values.shape)
    return list(zip(*(axis.tolist() for axis in positions), strict=True))


def best(candidates: Sequence[Candidate], most: int) -> list[Candidate]:
    """Those with the most evidence once the search is paid for."""
    return sorted(candidates, key=lambda candidate: candidate.penalty - candidate.chi2)[:most]
