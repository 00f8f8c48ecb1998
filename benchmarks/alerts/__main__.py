"""Print the tables of docs/paging.md."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.alerts import dependent, electricity, simulated
from benchmarks.alerts.streams import DAYS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.alerts", description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="the folder of elec2.parquet; without it, no elec2"
    )
    parser.add_argument("--streams", type=int, default=20)
    parser.add_argument("--dependent", type=int, default=4, help="streams with segments and revisions")
    parser.add_argument("--days", type=int, default=DAYS, help=f"from 30 to {DAYS}")
    parser.add_argument(
        "--cache", type=Path, help="keeps results between runs; empty it when statistics change"
    )
    arguments = parser.parse_args()
    outcomes = []
    for seed in range(arguments.streams):
        outcomes.append(simulated.measure(seed, arguments.days, arguments.cache))
        print(outcomes[-1], file=sys.stderr)
    if outcomes:
        _print_table(("case", "measured", "goal"), simulated.table_rows(outcomes, arguments.days))
    if arguments.dependent:
        _print_table(("case", "measured", "goal"), dependent.table_rows(arguments.dependent, arguments.days))
    if arguments.data:
        _print_table(electricity.HEADER, electricity.table_rows(arguments.data, arguments.cache))


def _print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    print()


if __name__ == "__main__":
    main()
