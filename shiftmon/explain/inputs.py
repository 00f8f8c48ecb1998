"""Features and scores that arrive broken. No label is needed to see them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy.special import betainc, ndtr

from shiftmon.columns.categorical import CategoryColumn
from shiftmon.columns.encoder import Encoder
from shiftmon.columns.features import Column
from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.vector import VectorColumn
from shiftmon.explain.clocks import may_hold_still
from shiftmon.explain.unusual import SCORE_CHANGED, Unusual, smallest
from shiftmon.figures import BrokenInput, Note
from shiftmon.formatting import in_percent
from shiftmon.periods.inputs import Marginals
from shiftmon.periods.models import PeriodModels
from shiftmon.periods.spread import share_statistic
from shiftmon.schema.arrays import Array
from shiftmon.schema.names import listing
from shiftmon.shift.findings import Condition
from shiftmon.shift.sample import thin

FAULT_SHARE, BROKEN_SHARE = 0.05, 0.25
"""The share of a column's values that must be lost for a fault, and for a failure."""
COMMON_VALUE, COMMON_ZERO, WHOLLY_STUCK = 0.02, 0.3, 0.9
"""A population may gather at a level, or at a value that is this common, so nearly all rows must have it.
Zero is what pipelines fill in."""
OTHER_UNIT = (8.0, 30.0)
"""The factor from which values are taken to be in another unit: for a narrow column, and for a wide one."""
RELIED_ON = 0.02
SWAP_NATS = 1.0
KINDS = 6
"""Of marks that each column is tested for."""


def reliance_by_feature(encoder: Encoder, models: PeriodModels) -> dict[str, float]:
    """Each feature's share of what moves the score, or else of what predicts the label."""
    return dict(zip(encoder.features, np.bincount(encoder.owners, models.reliance).tolist(), strict=True))


def relied_on(reliance: dict[str, float]) -> dict[str, float]:
    """The features whose broken values are a failure."""
    return {name: share for name, share in reliance.items() if share >= RELIED_ON}


@dataclass(frozen=True)
class Mark:
    """What is unusual about one column."""

    code: str
    column: str
    p_value: float
    """For this column and kind alone."""
    share: float
    """Of its values that are lost."""
    message: str


@dataclass(frozen=True)
class InputJudge:
    unusual: Unusual

    def notes(self) -> list[Note]:
        """At most one fault for each column."""
        tests = KINDS * len(self.unusual.encoder.columns)
        broken = {each.column for each in self.broken}
        notes: dict[tuple[str, bool], Note] = {}
        for mark in self._marks:
            if mark.p_value * tests <= self.unusual.alpha or mark.column in broken:
                fault = mark.share >= FAULT_SHARE
                notes.setdefault((mark.column, fault), Note(mark.code, mark.column, mark.message, fault))
        return list(notes.values())

    @cached_property
    def broken(self) -> tuple[BrokenInput, ...]:
        """One for each column, the features that the model relies on most first, and the score last."""
        encoder = self.unusual.encoder
        reliance = reliance_by_feature(encoder, self.unusual.rows.models)
        scores = [column.name for column in encoder.score.columns] if encoder.score else []
        relied = relied_on(reliance)
        # The false alarms are shared by reliance, since that is how much a missed failure costs.
        shares = {name: 0.5 * share / sum(relied.values()) for name, share in relied.items()}
        shares |= {name: 0.25 / len(scores) for name in scores}
        found: dict[str, BrokenInput] = {}
        for mark in self._marks:
            p_value = mark.p_value * KINDS / shares[mark.column] if mark.column in shares else 1.0
            if mark.share >= BROKEN_SHARE and p_value <= self.unusual.alpha:
                role = "score" if mark.column in scores else "feature"
                new = BrokenInput(mark.column, role, mark.code, p_value, mark.message)  # type: ignore[arg-type]
                first = found.setdefault(mark.column, new)
                found[mark.column] = replace(first, p_value=min(first.p_value, p_value))
        return tuple(sorted(found.values(), key=lambda b: (b.role == "score", -reliance.get(b.column, 0.0))))

    @cached_property
    def _marks(self) -> list[Mark]:
        """For each column, the likeliest cause comes first."""
        unusual, encoder = self.unusual, self.unusual.encoder
        if "missing" not in unusual.inputs:
            return []
        models, firsts = unusual.rows.models, encoder.owners.searchsorted(np.arange(len(encoder.columns)))
        features = _Columns(unusual, "", encoder.columns, firsts, unusual.rows.sample.x, models.features)
        marks = [*self._swaps(), *features.marks()]
        if encoder.score and models.scores and unusual.rows.score is not None:
            columns = encoder.score.columns
            scores = _Columns(
                unusual, "score/", columns, np.arange(len(columns)), unusual.rows.score, models.scores
            )
            # Other rows may give other scores, but these follow from the features.
            own = (
                m
                for m in scores.marks()
                if unusual.score_changed or m.code in ("missing_values", "out_of_range")
            )
            marks += [*own, *self._unrelated_score()]
        return marks

    def _unrelated_score(self) -> Iterator[Mark]:
        unusual, score = self.unusual, self.unusual.encoder.score
        if (
            score is None
            or (found := unusual.inputs.get("disagreement")) is None
            or not found.effect[0] >= SCORE_CHANGED[0]
        ):
            return
        name = score.columns[unusual.rows.models.summary[0]].name
        now, usual = (
            max(1 - float(each[0]), 0)
            for each in (unusual.value("disagreement"), unusual.centre("disagreement"))
        )
        message = (
            f"{name!r} no longer follows from the features: it agrees with them at {now:.2f}, where "
            f"{usual:.2f} is usual. The scores may be stale, joined to the wrong rows, or another model's."
        )
        # It is the likeliest mark of a broken score, so it gets as many false alarms as all the others.
        yield Mark("unrelated_score", name, smallest(found.p_above) / KINDS, 1.0, message)

    def _swaps(self) -> Iterator[Mark]:
        """Two features are swapped if the rows are far from the baseline, and swapping back mends that."""
        unusual, moments = self.unusual, self.unusual.rows.models.moments
        found = unusual.inputs.get("plain_distance")
        if found is None or not found.effect[0] >= SWAP_NATS:
            return
        now, usual = unusual.value("plain_distance")[0], unusual.centre("plain_distance")[0]
        x, count = thin(unusual.rows.sample.x, 500), len(moments.features)
        pairs = [(a, b) for a, b in product(range(min(count, 8)), range(count)) if a < b]
        after, (a, b) = min(
            ((moments.distances(x, pair).mean(), pair) for pair in pairs), default=(now, (0, 0))
        )
        names = [unusual.name_of(moments.features[place]) for place in (a, b)]
        if any(may_hold_still(unusual, moments.features[place]) for place in (a, b)):
            return
        if now - after >= SWAP_NATS and after - usual <= (now - after) / 4 and names[0] != names[1]:
            for name, other in (names, names[::-1]):
                yield Mark(
                    "swapped",
                    name,
                    float(found.p_above[0]),
                    1.0,
                    f"{name!r} seems to be swapped with {other!r}.",
                )


@dataclass(frozen=True)
class _Columns:
    """The features or the scores."""

    unusual: Unusual
    prefix: str
    columns: tuple[Column, ...]
    rows: Array
    """Each column's first row in `x`."""
    x: Array
    marginals: Marginals

    def marks(self) -> Iterator[Mark]:
        yield from self._missing()
        yield from self._rescaled()
        yield from self._far()
        yield from self._renamed()
        yield from self._stuck()

    def _unusual(self, p_values: Array) -> Iterator[tuple[Column, int, float]]:
        for place in np.flatnonzero(p_values[self.rows] <= self.unusual.alpha):
            yield self.columns[place], self.rows[place], float(p_values[self.rows[place]])

    def _missing(self) -> Iterator[Mark]:
        found = self.unusual.inputs[self.prefix + "missing"]
        for column, _, p_value in self._unusual(found.p_either):
            before, after = _single(column).baseline.missing, self.unusual.window.stats[column.name].missing
            if abs(after - before) >= FAULT_SHARE / 5:
                now, usual = in_percent(after), in_percent(before)
                message = f"{column.name!r} is missing on {now} of rows, against {usual} in the baseline."
                yield Mark(
                    "missing_values", column.name, p_value, (after - before) / max(1 - before, 1e-9), message
                )

    def _rescaled(self) -> Iterator[Mark]:
        size, width = (self.unusual.inputs[self.prefix + name] for name in ("magnitude", "width"))
        both = np.nan_to_num(
            np.sign(size.effect) * np.minimum(np.sign(size.effect) * width.effect, np.abs(size.effect))
        )
        # Values that span decades move that far with the population.
        yardstick = self.unusual.yardstick
        spread = np.sqrt(yardstick.spreads[self.prefix + "magnitude"].typical * yardstick.rows)
        changed = both * np.sign(size.effect) >= (2 * spread).clip(*np.log(OTHER_UNIT))
        for column, row, p_value in self._unusual(
            np.where(changed, np.minimum(size.p_either, width.p_either), 1)
        ):
            stats, factor = self.unusual.window.stats[column.name], float(np.exp(abs(size.effect[row])))
            how = f"{'at least' if stats.far else 'about'} {float(f'{factor:.1g}'):,.0f} times"
            way = "large" if both[row] > 0 else "small"
            message = f"{column.name!r} is {how} as {way} as usual, as if in another unit."
            yield Mark("rescaled", column.name, p_value, 1.0, message)

    def _far(self) -> Iterator[Mark]:
        """No period has values so far outside the baseline's range. A few infinite ones have another note."""
        for column in map(_single, self.columns):
            stats = self.unusual.window.stats[column.name]
            share = stats.far + stats.extreme - column.baseline.extreme
            if share > (0 if stats.far else BROKEN_SHARE) and not column.constant:
                angle, variance = share_statistic(np.array([share]), self.x.shape[1])
                message = (
                    f"{in_percent(share)} of rows have {column.name!r} far outside the baseline's range, "
                    "which suggests another unit or a code for missing values."
                )
                yield Mark(
                    "out_of_range", column.name, float(ndtr(-angle[0] / np.sqrt(variance[0]))), share, message
                )

    def _renamed(self) -> Iterator[Mark]:
        """New levels beside the known ones are growth. In their place, they are another spelling."""
        if self.prefix:
            return
        now, usual = self.unusual.shares("vanished")
        for column, row, p_value in self._unusual(self.unusual.inputs["uncommon"].p_above):
            stats = self.unusual.window.stats[column.name]
            new = (stats.unseen or 0.0) - float(column.baseline.cells[-2])
            replaced = new if new >= WHOLLY_STUCK else min(new, 2 * (now[row] - usual[row]))
            if replaced >= FAULT_SHARE:
                named = f" ({listing(level[:60] for level in stats.new_levels)})" if stats.new_levels else ""
                share = in_percent(stats.unseen or 0.0)
                message = f"{share} of rows have a new level of {column.name!r}{named}, in place of others."
                yield Mark("unseen_levels", column.name, p_value, replaced, message)

    def _stuck(self) -> Iterator[Mark]:
        shares = self.unusual.shares(self.prefix + "stuck")[0]
        p_values = self.unusual.inputs[self.prefix + "stuck"].p_above
        # The code of a category with many levels is the same for all the rare ones, and its hash is not.
        hashed = np.array([isinstance(column, CategoryColumn) and column.hashed for column in self.columns])
        for column, row, p_value in replace(self, rows=self.rows + hashed)._unusual(p_values):
            value, now, before = self.marginals.stuck_value(self.x, row)
            level = isinstance(column, CategoryColumn) or before >= (COMMON_VALUE if value else COMMON_ZERO)
            stats = self.unusual.window.stats[column.name]
            if (
                shares[row] < (WHOLLY_STUCK if level else BROKEN_SHARE)
                or stats.far + stats.extreme >= now / 2
            ):
                continue
            if before > 0.5 and now < 0.999:
                continue
            filled_in = value == 0 and before < COMMON_VALUE
            if not (self.prefix or filled_in) and may_hold_still(self.unusual, row):
                continue
            if level and self._is_independent(row):
                p_value = _chance_of_gathering(now, self.x.shape[1], before, self.marginals.rows.shape[1])
            plain = not self.prefix and column.width == 1
            what = column.describe(Condition(row, "==", value)) if plain else f"one value of {column.name!r}"
            message = (
                f"{column.name!r} is stuck: {in_percent(now)} of rows have {what}, "
                f"against {in_percent(before)} in the baseline."
            )
            yield Mark("stuck", column.name, p_value, float(shares[row]), message)

    def _is_independent(self, row: int) -> bool:
        """Whether the baseline's periods differ in this column by no more than sampling noise."""
        yardstick, sample = self.unusual.yardstick, self.unusual.rows.sample
        alike = yardstick.spreads[self.prefix + "divergence"].dispersion[row] == 1
        return bool(alike and not yardstick.dependent and sample.group is None and sample.weight is None)


def _chance_of_gathering(now: float, rows: int, before: float, baseline_rows: int) -> float:
    """That `now` or more of independent rows have a value, which `before` of the baseline's rows have.

    It is the binomial tail at the upper end of the baseline's share, times the number of values that can be
    so common. A share of a few levels is too coarse for the periods' spread, which makes far less of it.
    """
    share = min(before + (1 + np.sqrt(before * (1 - before) * baseline_rows)) / baseline_rows, 1.0)
    count = round(now * rows)
    return min(float(betainc(count, rows - count + 1, share)) / share, 1.0)


def _single(column: Column) -> NumberColumn | CategoryColumn:
    return column.mean if isinstance(column, VectorColumn) else column
