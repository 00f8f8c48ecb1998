"""Runs in a peer's own environment: one check of the two files in this folder. Prints the check's seconds."""

import os
import sys
import time

os.environ.update(DO_NOT_TRACK="1", NML_DISABLE_USAGE_LOGGING="1", EVIDENTLY_DISABLE_TELEMETRY="1")

import pandas as pd


def with_detectshift(baseline, window):
    """All five terms, with 500 draws."""
    from detectshift import cdist, tests, tools

    def check():
        sides = [part for side in (baseline, window) for part in (side.drop(columns="y"), side[["y"]])]
        xq, xq_test, yq, yq_test, zq, _, xp, xp_test, yp, yp_test, zp, _ = tools.prep_data(
            *sides, task="class"
        )
        total, covariate, label = tools.KL(), tools.KL(), cdist.cde_class()
        total.fit(zq, zp)
        covariate.fit(xq, xp)
        label.fit(pd.concat([xq, xp]), pd.concat([yq, yp]))
        tests.ShiftDiagnostics(
            xq_test, yq_test, xp_test, yp_test, total, covariate, None, label, "class", verbose=False
        )

    return check


def with_evidently(baseline, window):
    from evidently import Report
    from evidently.presets import DataDriftPreset

    return lambda: Report([DataDriftPreset()]).run(window, baseline)


def with_nannyml(baseline, window):
    """Its fit on the baseline counts towards the whole process, and not towards the check."""
    from nannyml import DomainClassifierCalculator

    calculator = DomainClassifierCalculator(list(baseline.columns.drop("y")), chunk_number=1).fit(baseline)
    return lambda: calculator.calculate(window)


if __name__ == "__main__":
    tables = [pd.read_parquet(f"{side}.parquet").drop(columns="score") for side in ("baseline", "window")]
    peers = {"detectshift": with_detectshift, "evidently": with_evidently, "nannyml": with_nannyml}
    run = peers[sys.argv[1]](*tables)
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)
