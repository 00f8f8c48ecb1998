"""Print the table of docs/alerts.md."""

import argparse
import sys
from pathlib import Path

from benchmarks.alerts import electricity, simulated
from benchmarks.alerts.streams import DAYS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.alerts", description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="the folder of elec2.parquet; without it, no elec2"
    )
    parser.add_argument("--streams", type=int, default=20)
    parser.add_argument("--days", type=int, default=DAYS, help=f"from 30 to {DAYS}")
    parser.add_argument(
        "--cache", type=Path, help="keeps results between runs; empty it when statistics change"
    )
    arguments = parser.parse_args()
    outcomes = []
    for seed in range(arguments.streams):
        outcomes.append(simulated.measure(seed, arguments.days, arguments.cache))
        print(outcomes[-1], file=sys.stderr)
    rows = simulated.table_rows(outcomes, arguments.days) if outcomes else []
    rows += electricity.table_rows(arguments.data, arguments.cache) if arguments.data else []
    for row in [("case", "measured", "goal"), ("---",) * 3, *rows]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
