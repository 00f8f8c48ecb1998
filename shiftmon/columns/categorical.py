"""A categorical column: a code for each frequent level, one for the rare ones, and one for new ones.

Where the rare ones are many, a second row holds a hash of each level, by which the models tell them apart.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal
from zlib import crc32

import numpy as np
import pandas as pd

from shiftmon.columns.sampling import Side
from shiftmon.columns.stats import OTHER, ColumnStats
from shiftmon.columns.values import Levels
from shiftmon.schema.arrays import Array
from shiftmon.schema.levels import level_key, natural, usual_spellings
from shiftmon.schema.limits import FEWEST_TO_NAME
from shiftmon.schema.names import fold
from shiftmon.schema.numbers import keys_as_numbers, with_numbers_joined
from shiftmon.shift.findings import Condition

MOST_CODES = 254
FEWEST_FOR_A_CODE = 5
UNSEEN = "(unseen)"


@dataclass(frozen=True)
class CategoryColumn:
    name: str
    frequent: tuple[str, ...]
    """In the order of their codes, which is that of their names, since grades and scales are ordinal."""
    rare: tuple[str, ...]
    bins: tuple[str, ...]
    """For each code, what a result may call it."""
    rare_below: float
    """A level that the baseline missed by chance would hardly have a larger share."""
    baseline: ColumnStats
    other_spellings: tuple[str, ...] = ()
    """In which the baseline also wrote its levels."""
    is_code: bool = True
    kind: Literal["categorical"] = "categorical"
    hashed: bool = False
    """Whether it has the second row."""

    @property
    def levels(self) -> int:
        return len(self.bins)

    @property
    def width(self) -> int:
        return 1 + self.hashed

    @property
    def constant(self) -> bool:
        return len(self.frequent) + len(self.rare) == 1 and not self.baseline.missing

    @staticmethod
    def fit(name: str, levels: Levels, side: Side) -> tuple["CategoryColumn", Array]:
        rows = with_numbers_joined(levels.totals())
        usual = usual_spellings(rows)
        for key in (others := sorted(key for key in usual if usual[key] != key)):
            rows[usual[key]] += rows.pop(key)
        least = _fewest_rows(np.array(sorted(rows.values(), reverse=True), dtype=int))
        frequent = sorted((key for key in rows if rows[key] >= least), key=lambda key: (natural(key), key))
        column = CategoryColumn(
            name=name,
            frequent=tuple(frequent),
            rare=tuple(sorted(rows.keys() - frequent)),
            bins=(*(key if rows[key] >= FEWEST_TO_NAME else OTHER for key in frequent), OTHER, UNSEEN),
            rare_below=3 * least / len(levels.codes),
            baseline=ColumnStats(np.zeros(0), 0.0),
            other_spellings=tuple(others),
            is_code=levels.is_code,
            hashed=_worth_telling_apart([n for n in rows.values() if n < least], len(levels.codes)),
        )
        row, stats = column._encode(levels, side)
        return replace(column, baseline=stats), row

    def read(self, values: pd.Series, side: Side) -> tuple[Array, ColumnStats]:
        """A window's column as float32 codes, with their hashes if it has them, and its statistics."""
        return self._encode(Levels(values, is_code=self.is_code), side)

    def describe(self, condition: Condition, part: int = 0) -> str:
        """A comparison with a level, in the user's words."""
        code, equal = int(condition.value), condition.relation == "=="
        if self.bins[code] not in (OTHER, UNSEEN):
            return f"{self.name} {'=' if equal else '≠'} {self.frequent[code]}"
        kind = "new" if self.bins[code] == UNSEEN else "rare"
        return f"{self.name} is {'' if equal else 'not '}a {kind} level"

    @cached_property
    def _codes(self) -> dict[str, int]:
        """For each of the baseline's spellings, its level's place among the frequent and then the rare."""
        codes = {key: i for i, key in enumerate(self.frequent + self.rare)}
        folded = {fold(key): code for key, code in codes.items()} if self.other_spellings else {}
        return codes | {key: folded[fold(key)] for key in self.other_spellings}

    @cached_property
    def _loose_codes(self) -> dict[str, int]:
        return {_loosely(key): code for key, code in reversed(self._codes.items())}

    @cached_property
    def _number_codes(self) -> dict[str, int]:
        return {new: self._codes[key] for key, new in reversed(keys_as_numbers(self._codes).items())}

    def _code(self, key: str) -> int | None:
        if key in self._codes:
            return self._codes[key]
        return self._loose_codes.get(_loosely(key), self._number_codes.get(key))

    def _encode(self, levels: Levels, side: Side) -> tuple[Array, ColumnStats]:
        rows, pooled = levels.totals(), len(self.frequent)
        known = {key: self._code(key) for key in rows}
        usual = usual_spellings({key: rows[key] for key in rows if known[key] is None})
        unseen_rows = Counter[str]()
        for key, spelling in usual.items():
            unseen_rows[spelling] += int(rows[key])
        # Pooling is alike on both sides: an unseen level joins the rare ones, unless it is far from rare.
        least = max(FEWEST_TO_NAME, self.rare_below * len(levels.codes))
        new = [key for key, count in unseen_rows.most_common() if count >= least]
        codes = {key: min(code, pooled) for key, code in known.items() if code is not None}
        codes |= {key: pooled + (unseen_rows[spelling] >= least) for key, spelling in usual.items()}
        row = levels.spread([np.nan if key is None else codes[key] for key in levels.keys], np.float32)

        totals = rows if side.weights is None else levels.totals(side.weights)
        whole = max(len(row), 1) if side.weights is None else float(side.weights.sum())
        cells = (
            np.bincount(np.array([codes[key] for key in totals], int), list(totals.values()), len(self.bins))
            / whole
        )
        missing = max(round(1 - sum(totals.values()) / whole, 12), 0.0)
        unseen = sum(total for key, total in totals.items() if known[key] is None) / whole
        if exact := side.counts.get(self.name):
            missing = exact.missing / side.rows
            unseen = unseen if exact.levels is None else self._unseen_rows(exact.levels) / side.rows
        respelled = sum(
            rows[key] for key in rows if key not in self._codes and _loosely(key) in self._loose_codes
        )
        if self.hashed:
            names = self.frequent + self.rare
            spelled = usual | {key: names[code] for key, code in known.items() if code is not None}
            hashes: dict[str | None, float] = dict(zip(spelled, _hashes(list(spelled.values())), strict=True))
            row = np.stack([row, levels.spread([hashes.get(key, np.nan) for key in levels.keys], np.float32)])
        return row, ColumnStats(
            cells, missing, unseen=unseen, new_levels=tuple(new), retyped=respelled >= least
        )

    def _unseen_rows(self, counts: Mapping[object, int]) -> int:
        keyed = ((level_key(value, is_code=self.is_code), count) for value, count in counts.items())
        return sum(count for key, count in keyed if key is not None and self._code(key) is None)


def _worth_telling_apart(rare_counts: list[float], rows: int) -> bool:
    """Whether rare levels that recur hold 1% of all rows, and a fifth of the rare ones. Nothing can be learnt
    of a level from its only row."""
    return sum(count for count in rare_counts if count > 1) >= max(0.01 * rows, 0.2 * sum(rare_counts), 1)


def _hashes(keys: list[str]) -> list[float]:
    """Numbers from 0 to 1 that single precision holds exactly, in no order that new levels could leave."""
    return [(crc32(key.encode(errors="replace")) * 0x9E3779B1 % 2**32 >> 8) / 2**24 for key in keys]


def _loosely(key: str) -> str:
    """Without letter case, or what a code or a truth value loses when it is read as a number."""
    key = {"true": "1", "false": "0"}.get(fold(key), fold(key))
    return key.lstrip("0") if key.isdigit() else key


def _fewest_rows(counts: Array) -> int:
    """The rows that a level needs for its own code, given all levels' counts in falling order.

    Levels that pass a cut c by luck are rarer in any window, which would read as covariate shift. By Good and
    Turing (1953), the share of rows that cross the cut is c·N_c / n, where N_c levels have c rows. So the cut
    rises until that is under 1%.
    """
    if len(counts) <= 30:
        return FEWEST_FOR_A_CODE
    with_count = Counter(counts.tolist())
    cut = max(FEWEST_FOR_A_CODE, int(counts[MOST_CODES]) + 1 if len(counts) > MOST_CODES else 0)
    while cut * np.mean([with_count[c] for c in (cut - 1, cut, cut + 1)]) > 0.01 * counts.sum():
        cut += 1
    return cut
