"""Runs in DetectShift's own environment: one case in on each line, and its answer out."""

import contextlib
import json
import sys

import detectshift
import pandas as pd


def answer(task):
    table = pd.read_parquet("case.parquet")
    sides = [table[table["t"] == side].drop(columns="t") for side in (0, 1)]
    data = [part for side in sides for part in (side.drop(columns="y"), side[["y"]])]
    parts = detectshift.tools.prep_data(*data, task=task)
    (xq, xq_test, yq, yq_test, zq, _), (xp, xp_test, yp, yp_test, zp, _) = parts[:6], parts[6:]
    total, covariate = detectshift.tools.KL(), detectshift.tools.KL()
    total.fit(zq, zp)
    covariate.fit(xq, xp)
    label = detectshift.cdist.cde_class() if task == "class" else detectshift.cdist.cde_reg()
    label.fit(pd.concat([xq, xp]), pd.concat([yq, yp]))
    test = detectshift.tests.CondRand(xq_test, yq_test, xp_test, yp_test, label, total, covariate, 199, False)
    return {"concept": test["kl"], "concept_p": test["pval"], "covariate": covariate.predict(xp_test)}


if __name__ == "__main__":
    for line in sys.stdin:
        folder, task = json.loads(line)
        with contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
            try:
                found = {name: float(value) for name, value in answer(task).items()}
            except Exception as refusal:
                print(f"DetectShift refused the case: {refusal}")
                found = {"concept": None}
        print(json.dumps(found), flush=True)
