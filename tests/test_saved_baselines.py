"""Files that earlier releases wrote must keep opening. Never write them again: add files for a new format."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftmon


def table(task, seed, move=0.0, rows=700):
    random = np.random.default_rng(seed)
    size, kind = random.normal(size=rows).round(3), random.choice(list("abcd"), rows)
    signal = 3 * np.sin(5 * size) + (kind == "a")
    noisy = signal + move + random.normal(size=rows)
    y, score = {
        "binary": (noisy > 0, 1 / (1 + np.exp(-signal))),
        "multiclass": (np.array(list("xyz"))[np.digitize(noisy, [-1, 1])], np.where(signal > 0, "z", "x")),
        "continuous": (np.exp(noisy / 3), np.exp(signal / 3)),
    }[task]
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(30 * (seed + random.random(rows)), "D")
    return pd.DataFrame({"size": size, "kind": kind, "y": y, "score": score, "at": at})


@pytest.mark.parametrize("task", ["binary", "multiclass", "continuous"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_baseline_of_each_format_opens_and_measures(version, task):
    baseline = shiftmon.Baseline.load(Path(__file__).with_name("saved") / f"format_{version}_{task}.npz")
    calm, shocked = (baseline.compare(table(task, 1, move)) for move in (0, 2))
    assert (calm.verdict, shocked.verdict) == ("stable", "concept_shift")
    assert calm.performance["mae" if task == "continuous" else "accuracy"].estimated > 0


@pytest.mark.parametrize("task", ["binary", "multiclass", "continuous"])
def test_format_1_gives_the_figures_that_its_release_fits_to_its_rows(task):
    folder = Path(__file__).with_name("saved")
    opened = shiftmon.Baseline.load(folder / f"format_1_{task}.npz")
    expected = json.loads((folder / "format_1_figures.json").read_text())[task]
    # That release sized concept shift with other corrections.
    concept = expected.pop("concept")
    for baseline in (opened, shiftmon.Baseline.from_bytes(opened.to_bytes())):
        found = figures(baseline.compare(table(task, 1, 2)))
        assert found.pop("concept") == pytest.approx(concept, rel=0.1)
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-6)


def figures(result):
    found = {name: getattr(result, name).value for name in ("covariate", "concept", "label", "ess")}
    for name, metric in result.performance.items():
        found |= {f"{name} {part}": getattr(metric, part) for part in ("baseline", "estimated", "realized")}
    return {name: value for name, value in found.items() if value is not None}
