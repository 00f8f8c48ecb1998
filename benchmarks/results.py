"""Record results on a spread of cases, to show that a change to the code moved none of them.

    python -m benchmarks.results record before.json [--data DIR]    # on the old checkout
    python -m benchmarks.results record after.json [--data DIR]
    python -m benchmarks.results diff before.json after.json

It uses only documented names, so it runs on any release. Without `--data`, all tables are simulated.
"""

import argparse
import io
import json
import math
import sys
import warnings
from contextlib import redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import shiftmon
from shiftmon.cli import main as command

ROLES = {"label": "y", "score": "score", "time": "at"}
BIKE_LEAKS = ["casual", "registered", "instant", "dteday", "yr"]
# file: the rows of the baseline and of the window, and the options
REAL = {
    "lending_club": ((5000, 15000), (15000, 18000), {"label": "charged_off", "time": "issue_d"}),
    "elec2": ((18000, 35000), (35000, 35336), {"label": "class", "time": "timestamp"}),
    "bike_sharing_hour": ((0, 8645), (12000, 12168), {"label": "cnt", "time": "timestamp"}),
    "census_ma_employment": (
        (150_000, 170_000),
        (203_000, 208_000),
        {"label": "employed", "score": "predicted_probability", "id": "id", "exclude": ["prediction"]},
    ),
    "gas_sensor_drift": ((0, 3000), (3000, 4500), {"label": "gas", "exclude": ["batch"]}),
    "football_top5": ((0, 9000), (9000, 10000), {"label": "FTR", "time": "Date"}),
    "adult": ((0, 8000), (8000, 12000), {"label": "income", "top_k": [3]}),
    "letter": ((0, 6000), (6000, 9000), {"label": "class"}),
    "cal_housing": ((0, 8000), (8000, 12000), {"label": "medianHouseValue"}),
}


def simulated(task, seed, move=0.0, shock=0.0, rows=3000, days=(0, 60)):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": np.arange(rows) + seed * rows,
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.uniform(*days, rows), "D").round("s"),
            "customer": random.integers(rows // 3, size=rows),
            "size": random.normal(move, 1, rows).round(3),
            "income": np.exp(random.normal(10, 0.6, rows)).round(),
            "gaps": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows).round(2)),
            "kind": random.choice(list("abcd"), rows),
            "shop": [f"s{n}" for n in random.zipf(1.5, rows) % 400],
            "flag": random.random(rows) < 0.3,
        }
    )
    signal = table["size"] + np.sin(3 * table["size"]) + (table.kind == "a") - 0.5
    truth = signal + shock * table.flag
    if task == "binary":
        return table.assign(y=(random.random(rows) < expit(truth)).astype(int), score=expit(signal).round(5))
    if task == "continuous":
        return table.assign(y=np.exp((truth + random.normal(size=rows)) / 3), score=np.exp(signal / 3))
    chances = softmax(np.outer(truth, [-1, 0, 1]), axis=1)
    classes = (random.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1).clip(max=2)
    return table.assign(y=np.array(list("xyz"))[classes], score=np.where(signal > 0, "z", "x"))


def library_cases(data):
    for task in ("binary", "multiclass", "continuous"):
        baseline = simulated(task, 0)
        for name, move, shock in (("calm", 0, 0), ("moved", 0.6, 0), ("shocked", 0.3, 1.5)):
            yield f"{task} {name}", baseline, simulated(task, 1, move, shock, days=(60, 67)), ROLES
    baseline, window = simulated("binary", 2), simulated("binary", 3, 0.4, 1.5)
    yield "grouped", baseline, window, ROLES | {"group": "customer", "id": "id", "top_k": 2}
    yield "no label", baseline.drop(columns="y"), window, {}
    yield "partial labels", baseline, window.assign(y=window.y.where(window.index < 1800)), ROLES
    yield "few rows", baseline, window[:20], ROLES
    yield "no overlap", baseline, window.assign(size=window["size"] + 50), ROLES
    yield "faults", baseline, window.assign(income=window.income * 100, gaps=np.nan, kind="new"), ROLES
    yield "difference", baseline, window, {"label": "y", "method": "difference", "splits": 2}
    for name, (before, after, options) in REAL.items() if data else ():
        table = pd.read_parquet(data / f"{name}.parquet").drop(columns=BIKE_LEAKS[2:], errors="ignore")
        yield name, table[slice(*before)], table[slice(*after)], options


def printed(*words):
    with redirect_stdout(io.StringIO()) as out, suppress(SystemExit):
        command([str(word) for word in words])
    return json.loads(out.getvalue() or "null")


def file_results(folder):
    baseline, window = simulated("binary", 4), simulated("binary", 5, 0.4, 1.5)
    writers = {
        "parquet": pd.DataFrame.to_parquet,
        "csv": lambda table, path: table.to_csv(path, index=False),
        "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
    }
    flags = [word for role, name in ROLES.items() for word in (f"--{role}", name)]
    for suffix, write in writers.items():
        files = folder / f"baseline.{suffix}", folder / f"window.{suffix}"
        write(baseline, files[0])
        write(window, files[1])
        yield f"compare {suffix}", printed("compare", *files, *flags, "--json")
        yield f"sampled {suffix}", printed("compare", *files, *flags, "--json", "--max-rows", 1000)


def daemon_results(folder):
    weeks = [simulated("binary", 10 + n, 0, 2 * (n > 10), 800, (7 * n, 7 * n + 7)) for n in range(13)]
    rows = pd.concat(weeks)
    rows.drop(columns="y").to_parquet(folder / "live.parquet", index=False)
    rows[["id", "y"]].to_csv(folder / "labels.csv", index=False)
    monitor = {"name": "m", "live": "live.parquet", "labels": "labels.csv", "id": "id", "window": "1w"}
    monitor |= ROLES | {"baseline": {"end": "2024-02-26"}, "segments": ["flag"]}
    (config := folder / "shiftmon.yaml").write_text(json.dumps({"monitors": [monitor]}))
    printed("run", config, "--once", "--now", "2024-04-02")
    history = printed("history", config, "--json")
    for window in history["windows"]:
        yield f"daemon {window['start'][:10]} {window['segment']}", window["result"]
    yield "daemon incidents", history["incidents"]


def record(data):
    results = {}
    warnings.simplefilter("ignore")
    for name, baseline, window, options in library_cases(data):
        results[name] = shiftmon.compare(baseline, window, **options).to_dict()
        if "moved" in name or name == "adult":
            weights = shiftmon.adapt(baseline, window, **options)
            results[f"{name} weights"] = [weights.features, weights.ess, weights.values[:50].tolist()]
    with TemporaryDirectory() as folder:
        return results | dict(file_results(Path(folder))) | dict(daemon_results(Path(folder)))


def differences(before, after, place=""):
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key), after.get(key), f"{place}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for number, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{place}[{number}]")
    elif before != after:
        floats = isinstance(before, float) and isinstance(after, float)
        if not (floats and math.isclose(before, after, rel_tol=1e-9, abs_tol=1e-12)):
            yield f"{place}: {str(before)[:200]} -> {str(after)[:200]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "diff"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--data", type=Path, help="The folder of public tables.")
    arguments = parser.parse_args()
    if arguments.action == "record":
        arguments.files[0].write_text(json.dumps(record(arguments.data)))
        return
    before, after = (json.loads(file.read_text()) for file in arguments.files)
    changed = {case: list(differences(before.get(case), after.get(case))) for case in before | after}
    for case, lines in changed.items():
        if lines:
            print(f"{case}: {len(lines)} differences", *lines[:4], sep="\n    ")
    print(f"{sum(not lines for lines in changed.values())} of {len(changed)} cases are unchanged")
    sys.exit(any(changed.values()))


if __name__ == "__main__":
    main()
