"""Each estimator's answer to a case, in one form."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

import shiftmon
from benchmarks.accuracy.cases import Case

Answer = dict[str, float | None]


def ours(case: Case, **options) -> Answer:
    result = shiftmon.compare(case.baseline, case.window, label="y", **case.options, **options)
    answer = {"bound": result.covariate.lower_bound}
    for name, shift in (("concept", result.concept), ("covariate", result.covariate)):
        answer |= {name: shift.value, f"{name}_p": shift.p_value}
        answer |= {f"{name}_low": shift.low, f"{name}_high": shift.high}
    return answer


def thesis(case: Case) -> Answer:
    return ours(case, method="difference", splits=1)


def told(case: Case) -> Answer:
    """Asymptotic power at 1% of a score test that is told the shape of the move, e and the law."""
    if case.told is None or case.law is None or not case.concept:
        return {}
    e, signal, move = case.told
    t = np.arange(len(e)) >= len(case.baseline)
    # For a small move the squared mean of that test's statistic is 2 Σ (t − e)² KL.
    # Three quarters of the move has the curvature of the two sides' midpoint, which rare labels feel.
    reach = np.sqrt(2 * (t - e) ** 2 @ case.law.shift(signal, 0.75 * move)) / 0.75
    return {"power": float(ndtr(reach - 2.576))}


class DetectShift:
    """DetectShift, in a process of its own, since it needs older libraries."""

    def __init__(self, python: Path) -> None:
        script = Path(__file__).with_name("detectshift_worker.py")
        self._worker = subprocess.Popen(
            [python, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, case: Case) -> Answer:
        table = pd.concat([case.baseline.assign(t=0), case.window.assign(t=1)], ignore_index=True)
        # It takes numbers only, and no missing labels.
        table = table.drop(columns=list(case.options.values())).dropna(subset="y")
        discrete = table["y"].nunique() == 2 or not pd.api.types.is_numeric_dtype(table["y"])
        for name in table.columns:
            if not pd.api.types.is_numeric_dtype(table[name]) or (name == "y" and discrete):
                table[name] = pd.factorize(table[name], sort=True)[0]
        with tempfile.TemporaryDirectory() as folder:
            table.to_parquet(Path(folder) / "case.parquet")
            print(json.dumps([folder, "class" if discrete else "reg"]), file=self._worker.stdin, flush=True)
            return json.loads(self._worker.stdout.readline())
