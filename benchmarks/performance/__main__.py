"""Print the error of label-free performance estimates, beside NannyML's CBPE and DLE.

python -m benchmarks.performance DATA --nannyml PYTHON
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

import shiftmon
from benchmarks.performance.cases import Case, cases

METRICS = {"accuracy": "accuracy", "roc_auc": "ROC AUC", "f1": "F1", "mae": "MAE", "rmse": "RMSE"}


def nannyml(python: Path, all_cases: list[Case]) -> list[list[dict[str, float]]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.parquet") for number in range(len(all_cases))]
        for case, path in zip(all_cases, paths, strict=True):
            sides = [frame.assign(side=side) for side, frame in enumerate([case.baseline, *case.windows])]
            pd.concat(sides, ignore_index=True).to_parquet(path)
        worker = Path(__file__).with_name("nannyml_worker.py")
        subprocess.run([python, worker, folder], check=True, stdout=subprocess.DEVNULL)
        return [json.loads(path.with_suffix(".json").read_text()) for path in paths]


def errors(case: Case, theirs: list[dict[str, float]]) -> list[dict]:
    """Those of MAE and RMSE are shares of the realized value, so that tables in any unit can be averaged."""
    task = "continuous" if case.group.startswith("Continuous") else None
    baseline = shiftmon.Baseline(case.baseline, label="y", score=case.scores, task=task)
    rows = []
    for window, peer in zip(case.windows, theirs, strict=True):
        blind, labelled = (
            baseline.compare(frame).performance for frame in (window.drop(columns="y"), window)
        )
        for name, estimate in peer.items():
            ours, truth = blind[name], labelled[name].realized
            unit = truth if task else 1
            guesses = {"ours": ours.estimated, "theirs": estimate, "unchanged": ours.baseline}
            rows.append(
                {"group": case.group, "metric": METRICS[name], "covered": ours.low <= truth <= ours.high}
                | {who: abs(guess - truth) / unit for who, guess in guesses.items()}
            )
    return rows


def table(rows: list[dict]) -> str:
    lines = [
        "| case | windows | metric | shiftmon | NannyML | ratio | assuming no change | interval covers |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for (group, metric), part in pd.DataFrame(rows).groupby(["group", "metric"], sort=False):
        mean = part.mean(numeric_only=True)
        lines.append(
            f"| {group} | {len(part)} | {metric} | {mean.ours:.4f} | {mean.theirs:.4f} | "
            f"{mean.ours / mean.theirs:.2f} | {mean.unchanged:.4f} | {mean.covered:.0%} |"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of Parquet tables")
    parser.add_argument(
        "--nannyml", type=Path, required=True, help="the Python of an environment with NannyML"
    )
    parser.add_argument("--draws", type=int, default=8, help="cases for each table and kind of model")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    all_cases = list(cases(given.data, given.draws, given.seed))
    theirs = nannyml(given.nannyml, all_cases)
    print(table([row for pair in zip(all_cases, theirs, strict=True) for row in errors(*pair)]))


if __name__ == "__main__":
    main()
