"""Add up the evidence of many windows, and tell when one window stands above those before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from shiftmon.figures import Evidence
from shiftmon.schema.arrays import Array

SPANS = (2, 4, 8, 16, 32)
"""Numbers of windows to pool. A shift of any length up to 32 keeps at least 2^(−1/4) of its best z in one."""
PERSISTENCE = 0.25
"""The older and the newer half of a span must each show this share of its effect."""
ENDED = 2.5
"""Standard errors by which the newest windows must fall short of a span's effect, for it to be over."""
GENERAL_SHARE = 0.5
"""Of the false alarms, for the directions that every baseline has."""
JUMP = 1.5
"""The factor on an effect from which it is another change."""


class Pooled(NamedTuple):
    """One entry for each direction."""

    effect: Array
    variance: Array
    p_value: Array
    """Two-sided, with an allowance for the number of directions. 1 for a blip, or a shift that has ended."""
    nats: Array


@dataclass(frozen=True)
class Windows:
    """Windows × directions, oldest first."""

    effect: Array
    own: Array
    shared: Array
    information: Array
    freedom: float
    multiplicity: Array

    @staticmethod
    def of(evidence: Sequence[Evidence], baselines: Sequence[str]) -> "Windows":
        """Those that are of the newest one's kind, along the directions that they all have."""
        newest = evidence[-1]
        alike = [(e, b) for e, b in zip(evidence, baselines, strict=True) if e.general == newest.general]
        same = all(b == baselines[-1] and len(e.effect) == len(newest.effect) for e, b in alike)
        count = len(newest.effect) if same else newest.general
        effect, own, shared, information = (
            np.array([getattr(e, part)[:count] for e, _ in alike])
            for part in ("effect", "window_variance", "baseline_variance", "information")
        )
        count = effect.shape[1]
        general, others = min(newest.general, count), max(count - newest.general, 0)
        costs = [general / GENERAL_SHARE] * general + [others / (1 - GENERAL_SHARE)] * others
        measured = (information > 0) & (own > 0)
        return Windows(
            effect * measured,
            np.where(measured, own, np.inf),
            shared * measured,
            information,
            # The variances may all come from the same few blocks of the baseline, so freedoms do not add up.
            min(e.degrees_of_freedom for e, _ in alike),
            np.array(costs) if others else np.full(count, count),
        )

    @property
    def spans(self) -> list[int]:
        return sorted({min(span, len(self.effect)) for span in SPANS} - {1})

    def pooled(self, span: int) -> Pooled:
        """The inverse-variance mean of the newest windows' effects, with the baseline's error counted once.

        With weights w ∝ 1 / v that sum to 1, b = Σ w·effect has variance Σ w²·v + (Σ w·√u)², where v is a
        window's own variance and u the part that windows share.
        The size is information · (b² − variance) / 2.
        """
        rows = slice(-span, None)
        weight, effect, own = self._mean(rows)
        variance = own + (weight * np.sqrt(self.shared[rows])).sum(axis=0) ** 2
        halves = [self._mean(part)[1] for part in (slice(-span, -(span // 2)), slice(-(span // 2), None))]
        lasting = (np.array(halves) * effect >= PERSISTENCE * effect**2).all(axis=0)
        for newest in (shorter for shorter in (1, *SPANS) if shorter < span):
            _, late, late_variance = self._mean(slice(-newest, None))
            lasting &= np.sign(effect) * (effect - late) <= ENDED * np.sqrt(late_variance)
        z = np.abs(effect) / np.sqrt(variance)
        # The strongest direction tells best whether a shift is over.
        lasting &= lasting[z.argmax()]
        p_value = 2 * stdtr(self.freedom, -z) * self.multiplicity
        information = (weight * self.information[rows]).sum(axis=0)
        nats = information * np.maximum(effect**2 - variance, 0) / 2
        return Pooled(effect, variance, np.where(lasting, p_value.clip(max=1), 1.0), nats)

    def jumped(self, alpha: float, *, rising: bool = False) -> bool:
        """Whether the newest window lies far beyond all the others, along some direction."""
        if len(self.effect) < 3:
            return False
        sizes = self.effect if rising else np.abs(self.effect)
        # The windows before a failure began would make its steady size look like a rise.
        (_, earlier, _), (_, latest, variance) = self._mean(slice(-1)), self._mean(slice(-3, -1))
        way = 1 if rising else np.sign(self.effect[-1])
        change = way * self.effect[-1] - np.maximum(way * earlier, way * latest)
        z = change / np.sqrt(self.own[-1] + variance)
        # A large shift wavers a little along every direction.
        notable = z >= (np.abs(self.effect[:-1]) / np.sqrt(self.own[:-1])).max() / 2
        beyond = sizes[-1] >= JUMP * np.maximum(sizes[:-1].max(axis=0), 0)
        return bool(np.any(notable & beyond & (stdtr(self.freedom, -z) * self.multiplicity <= alpha)))

    def _mean(self, rows: slice) -> tuple[Array, Array, Array]:
        precision = 1 / self.own[rows]
        total = np.maximum(precision.sum(axis=0), 1e-300)
        weight = precision / total
        return weight, (weight * self.effect[rows]).sum(axis=0), 1 / total
