"""The library, against one plain domain classifier."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import shiftmon
from benchmarks.accuracy.populations import choice, real
from benchmarks.markdown import markdown
from benchmarks.speed.inputs import LARGE, SMALL, Input
from benchmarks.speed.timing import seconds

REAL = ("adult", "lending_club", "ailerons", "letter")


def domain_classifier(baseline: pd.DataFrame, window: pd.DataFrame):
    """The yardstick: fitted on 75% of the rows and predicting the rest. Arranging the table is not timed."""
    x = pd.concat([baseline, window]).drop(columns=["y", "score"], errors="ignore")
    x = x.astype(dict.fromkeys(x.select_dtypes("str").columns, "category"))
    order = np.random.default_rng(0).permutation(len(x))
    train, test = np.split(order, [len(x) * 3 // 4])
    x_train, x_test, t = x.iloc[train], x.iloc[test], train >= len(baseline)
    return lambda: HistGradientBoostingClassifier(random_state=0).fit(x_train, t).predict_proba(x_test)


def _real_pair(folder: Path, name: str):
    population, random = real(folder, name), np.random.default_rng(0)
    table = population.features.assign(y=population.label)
    in_window = random.random(len(table)) < choice(population.z, "curved", 0.4, random)[0]
    return table[~in_window][:5000], table[in_window][:5000]


def checks(data: Path | None) -> str:
    kinds = [("binary", False), ("continuous", False), ("5 classes", False), ("binary", True)]
    inputs = [
        size._replace(label=label, categorical=text) for size in (SMALL, LARGE) for label, text in kinds
    ]
    pairs = {str(one): (one.pair, one.options) for one in (*inputs, Input(2_000, 500), Input(500_000, 10))}
    if data:
        pairs |= {f"{name}, 5,000 rows": (partial(_real_pair, data, name), {"label": "y"}) for name in REAL}
    rows = []
    for name, (make, options) in pairs.items():
        baseline, window = make()
        prepared = shiftmon.Baseline(baseline, **options)
        plain, check, whole = seconds(
            domain_classifier(baseline, window),
            partial(prepared.compare, window),
            partial(shiftmon.compare, baseline, window, **options),
            repeats=5 if len(window) < 10_000 else 3,
        )
        rows.append(
            [
                name,
                f"{plain:.3f}",
                f"{check:.3f}",
                f"{check / plain:.2f}",
                f"{whole:.3f}",
                f"{whole / plain:.2f}",
            ]
        )
    return markdown(
        ["rows a side × features", "classifier, s", "prepared, s", "ratio", "unprepared, s", "ratio"], rows
    )


def features() -> str:
    columns = {}
    for size in (SMALL, LARGE):
        (baseline, window), options = size.pair(), size.options
        prepared = shiftmon.Baseline(baseline, **options)
        result, saved = prepared.compare(window), prepared.to_bytes()
        days = [pd.to_datetime(np.linspace(*span, size.rows), unit="D") for span in ((0, 90), (90, 97))]
        timed = shiftmon.Baseline(baseline.assign(at=days[0]), time="at", **options)
        calls = {
            "a check": partial(prepared.compare, window),
            "without labels": partial(prepared.compare, window.drop(columns="y")),
            "with half of the labels": partial(prepared.compare, window.assign(y=window["y"][::2])),
            "with `time`": partial(timed.compare, window.assign(at=days[1])),
            "with `top_k=[3, 10]`": partial(
                shiftmon.Baseline(baseline, top_k=[3, 10], **options).compare, window
            ),
            "`to_html`": result.to_html,
            "saving a baseline": prepared.to_bytes,
            "loading it": partial(shiftmon.Baseline.from_bytes, saved),
            "`adapt`": partial(shiftmon.adapt, baseline, window.drop(columns="y"), **options),
        }
        columns[f"{size.rows:,} × {size.features}, s"] = seconds(*calls.values(), repeats=3)
    rows = [[name, *(f"{times[i]:.3f}" for times in columns.values())] for i, name in enumerate(calls)]
    return markdown(["call", *columns], rows)


def growth() -> str:
    rows = []
    for small, large in ((Input(20_000, 30), Input(200_000, 30)), (Input(20_000, 30), Input(20_000, 300))):
        times = seconds(
            *(partial(shiftmon.compare, *one.pair(), **one.options) for one in (small, large)), repeats=3
        )
        rows.append(
            [f"{small} to {large}", f"{times[0]:.2f}", f"{times[1]:.2f}", f"{times[1] / times[0]:.1f}"]
        )
    return markdown(["ten times the input", "before, s", "after, s", "ratio"], rows)
