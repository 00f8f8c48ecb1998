"""Print the accuracy tables: python -m benchmarks.accuracy DATA [--detectshift PYTHON] [--keep DIR]."""

import argparse
import json
import re
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import estimators, scenarios, tables
from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.scenarios import Scenario


def answers(scenario: Scenario, estimator: Callable[[Case], dict], repeats: int, arguments, name: str):
    """One row for each case. With --keep, those that an earlier run finished are read back."""
    kept = arguments.keep and arguments.keep / name / (re.sub(r"\W+", "-", scenario.name) + ".json")
    rows = json.loads(kept.read_text()) if kept and kept.exists() else []
    for number in range(len(rows), repeats):
        random = np.random.default_rng([arguments.seed, zlib.crc32(scenario.name.encode()), number])
        case = scenario.make(arguments.data, number, random)
        truth = {"true_concept": case.concept, "true_covariate": case.covariate}
        rows.append(estimator(case) | estimators.told(case) | truth)
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(rows))
    return pd.DataFrame(rows[:repeats], dtype=float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as Parquet")
    parser.add_argument("--detectshift", type=Path, help="a Python that has DetectShift installed")
    parser.add_argument("--only", choices=["shiftmon", "thesis", "DetectShift"])
    parser.add_argument("--rows", default="", help="only the rows whose name matches this pattern")
    parser.add_argument("--tuning", action="store_true", help="use the tables that the method was tuned on")
    parser.add_argument("--keep", type=Path, help="folder in which answers are kept between runs")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    # The slower estimators answer only the first cases of each row.
    contenders = {"shiftmon": (estimators.ours, 1), "thesis": (estimators.thesis, 4)}
    if arguments.detectshift:
        contenders["DetectShift"] = (estimators.DetectShift(arguments.detectshift), 10)
    goals = scenarios.goals(scenarios.TUNING if arguments.tuning else scenarios.HELD_OUT)
    for rows, table in ((goals, tables.side_by_side), (scenarios.breadth(), tables.compact)):
        found = {
            scenario.name: {
                name: answers(scenario, estimator, scenario.share(every), arguments, name)
                for name, (estimator, every) in contenders.items()
                if arguments.only in (None, name)
            }
            for scenario in rows
            if re.search(arguments.rows, scenario.name)
        }
        print(table(found), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
