"""What each correction is for: python -m benchmarks.accuracy.ablation DATA [--rows PATTERN] [--seed N].

Each is taken out in turn, on the cases that need it. A case's two models are fitted once for all of them.
"""

import argparse
import re
import zlib
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.accuracy import tables
from benchmarks.accuracy.cases import (
    Case,
    Maker,
    chosen_by_a_score,
    many_levels,
    on_real,
    on_simulated,
    shuffled_week,
)
from benchmarks.accuracy.laws import WIDE_SHAPES, Binary, Classes
from benchmarks.accuracy.scenarios import BINARY, NUMBER, TUNING
from benchmarks.markdown import markdown
from shiftmon import Baseline
from shiftmon.shift import Comparison, Thresholds
from shiftmon.shift.concept import concept_shift
from shiftmon.shift.concept_test import ConceptTest
from shiftmon.shift.covariate import without_labels

REAL_LABELS = TUNING[:4]
CASES: dict[str, tuple[Maker, int]] = {
    "no concept shift": (on_real(REAL_LABELS, covariate=0.6), 160),
    "1% positives in 300 rows": (on_simulated(Binary(0.01), rows=(10_000, 300)), 100),
    "3 features": (on_simulated(BINARY, rows=(1000, 1000), features=3), 400),
    "hidden score": (chosen_by_a_score(REAL_LABELS), 120),
    "elec2, labels shuffled": (shuffled_week("elec2"), 30),
    "another mix of 2,000 levels": (many_levels(NUMBER, 2000, 0.5), 20),
    "0.005 nats": (on_real(TUNING, BINARY, 0.005), 100),
    "0.01 nats over many features": (on_real(TUNING, BINARY, 0.01, shapes=WIDE_SHAPES), 100),
    "0.02 nats, 10 classes": (on_simulated(Classes(10), 0.02), 20),
    "0.3 nats, continuous": (on_real(TUNING, NUMBER, 0.3), 50),
    "200 rows": (on_simulated(NUMBER, 0.15, rows=(200, 200)), 200),
    "covariate shift 2": (on_real(REAL_LABELS, covariate=2), 80),
}


class Figure(NamedTuple):
    name: str
    shift: str
    of: Callable[[pd.DataFrame], str]


def _error(shift: str) -> Figure:
    return Figure(f"{shift} RMSE", shift, lambda a: tables.error(a, shift))


def _covered(shift: str) -> Figure:
    return Figure(f"{shift} covered", shift, lambda a: tables.coverage(a, shift))


class Correction(NamedTuple):
    name: str
    target: str
    """Within `shiftmon.shift`."""
    without: object
    cases: str
    figure: Figure


def _strongest_alone(test: ConceptTest) -> tuple[list[int], float]:
    chi2 = test.tested.scores.total**2 / test.tested.scores.variance
    best = int(np.argmax(chi2 - [candidate.penalty for candidate in test.tested.candidates]))
    return [best], chi2[best]


ALARMS, ERROR, COVERED = (
    Figure("p ≤ 0.01", "concept", tables.rejected),
    _error("concept"),
    _covered("concept"),
)
WEAK_ALARMS = Figure("p ≤ 0.2", "concept", partial(tables.rejected, level=0.2))
CORRECTIONS = [
    Correction("The harmonic mean times 1 + 5p", "score_test.HARMONIC_EXCESS", 0, "3 features", WEAK_ALARMS),
    Correction(
        "A third of the excess squares", "score_test.EXCESS_SHARE", 0, "1% positives in 300 rows", ALARMS
    ),
    Correction(
        "The joint direction", "concept_test.PRIOR_DENSE", 1e-300, "0.01 nats over many features", ALARMS
    ),
    Correction(
        "Comparing within levels", "comparison.Comparison.strata", {}, "another mix of 2,000 levels", ALARMS
    ),
    Correction(
        "The guard against a score", "concept_test.possible_bias", lambda *_: 0, "hidden score", ALARMS
    ),
    Correction(
        "Its trees on both sides",
        "concept_test.learnt_on_both_sides",
        lambda _, m, *__: m,
        "hidden score",
        ALARMS,
    ),
    Correction("Its first sign: m beyond e", "selection.SIGNIFICANT_Z", np.inf, "hidden score", ALARMS),
    Correction("Its second sign: e like m", "selection.CLOSE_CORRELATION", 1, "hidden score", ALARMS),
    Correction(
        "m's error is 1.5 times its noise",
        "learners.label_models.ERROR_OVER_NOISE",
        1,
        "hidden score",
        ALARMS,
    ),
    Correction(
        "The guard covers the spread", "learners.label_models.SPREAD_OVER_LOCATION", 0, "hidden score", ALARMS
    ),
    Correction(
        "The guard excuses 0.5 at most", "selection.MOST_BIAS", np.inf, "elec2, labels shuffled", ALARMS
    ),
    Correction("Dividing by 1 + 30p", "effect_size.SHRINKAGE", 0, "no concept shift", ERROR),
    Correction(
        "Less one χ² a term", "effect_size.less_noise", lambda nats, *_: nats, "no concept shift", ERROR
    ),
    Correction(
        "All classes enter at once",
        "effect_size._strongest",
        _strongest_alone,
        "0.02 nats, 10 classes",
        ERROR,
    ),
    Correction(
        "m's error is no noise of the label",
        "learners.label_models.MOST_ERROR_SHARE",
        0,
        "0.3 nats, continuous",
        ERROR,
    ),
    Correction("Upper end: 9 χ² more", "effect_size.UNSEEN_CHI2", 0, "0.005 nats", COVERED),
    Correction("Upper end: 20% more", "effect_size.UNSEEN_SHARE", 0, "0.3 nats, continuous", COVERED),
    Correction(
        "Adding back e's noise", "covariate.MOST_ADDED_SHARE", 0, "no concept shift", _error("covariate")
    ),
    Correction(
        "Adding back a quarter at most",
        "covariate.MOST_ADDED_SHARE",
        1e9,
        "covariate shift 2",
        _error("covariate"),
    ),
    Correction(
        "Upper end: 10% more", "covariate.MODEL_SHORTFALL", 0, "covariate shift 2", _covered("covariate")
    ),
    Correction(
        "Upper end: 2 χ² a feature", "covariate.UNSEEN_CHI2_A_FEATURE", 0, "200 rows", _covered("covariate")
    ),
    Correction(
        "D₂'s upper end: 40% more", "density_ratio.RENYI_SHORTFALL", 0, "no concept shift", _covered("ess")
    ),
]


def _answer(comparison: Comparison, case: Case, shift: str) -> dict[str, float | None]:
    # The two models' fits are kept, and what a correction may change is computed again.
    for name in ("model_error", "strata", "overlap", "response_in_strata"):
        vars(comparison).pop(name, None)
    if shift == "concept":
        found = asdict(concept_shift(comparison, comparison.label_fit, Thresholds()).shift)
    else:
        found = asdict(getattr(without_labels(comparison, Thresholds()), shift))
    parts = {f"{shift}_low": found["low"], f"{shift}_high": found["high"], f"{shift}_p": found.get("p_value")}
    return {shift: found["value"], f"true_{shift}": getattr(case, shift), **parts}


def ablate(cases: str, corrections: list[Correction], data: Path, seed: int) -> list[list[str]]:
    """A row for each correction, with its figure with it and without it."""
    make, repeats = CASES[cases]
    answers: list[list] = [[] for _ in corrections]
    for number in range(repeats):
        case = make(data, number, np.random.default_rng([seed, zlib.crc32(cases.encode()), number]))
        baseline = Baseline(case.baseline, label="y", **case.options)
        comparison = Comparison(baseline.models.shift, baseline.encoder.encode(case.window).sample)
        whole = {shift: _answer(comparison, case, shift) for shift in {c.figure.shift for c in corrections}}
        for correction, rows in zip(corrections, answers, strict=True):
            shift = correction.figure.shift
            with patch(f"shiftmon.shift.{correction.target}", correction.without):
                rows.append((whole[shift], _answer(comparison, case, shift)))
    return [
        [
            c.name,
            cases,
            c.figure.name,
            *(c.figure.of(pd.DataFrame(a, dtype=float)) for a in zip(*rows, strict=True)),
        ]
        for c, rows in zip(corrections, answers, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as Parquet")
    parser.add_argument("--rows", default="", help="only the cases whose name matches this pattern")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rows = []
    for cases in filter(re.compile(arguments.rows).search, CASES):
        rows += ablate(cases, [c for c in CORRECTIONS if c.cases == cases], arguments.data, arguments.seed)
    order = [[c.name, c.cases] for c in CORRECTIONS]
    rows.sort(key=lambda row: order.index(row[:2]))
    print(markdown(["correction", "cases", "figure", "with", "without"], rows))


if __name__ == "__main__":
    main()
