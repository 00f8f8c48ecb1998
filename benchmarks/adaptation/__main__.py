"""Print one table: `python -m benchmarks.adaptation {ratios,speed,memory,thesis,stojanov} …`."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from benchmarks.adaptation import ratios, stojanov, thesis


def print_table(rows: Iterable[list[str]]) -> None:
    for number, row in enumerate(rows):
        print("| " + " | ".join(row) + " |", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="table", required=True)
    peers = {"type": Path, "help": "the Python of an environment that has skada and densratio"}
    errors = commands.add_parser("ratios", help="errors against true ratios")
    errors.add_argument("--peers", **peers)
    errors.add_argument("--rows", type=int, default=2000)
    errors.add_argument("--seeds", type=int, default=3)
    speed = commands.add_parser("speed", help="time beside skada and densratio")
    speed.add_argument("--peers", required=True, **peers)
    speed.add_argument("--rows", type=int, default=10_000)
    speed.add_argument("--limit", type=float, default=40, help="seconds after which a peer is stopped")
    commands.add_parser("memory", help="peak memory").add_argument("--rows", type=int, default=200_000)
    tables = argparse.ArgumentParser(add_help=False)
    tables.add_argument("data", type=Path, help="folder of the public tables, as Parquet")
    tables.add_argument("--seed", type=int, default=0)
    polo = commands.add_parser("thesis", parents=[tables], help="tables 5.1 and 5.2, beside adapt")
    polo.add_argument("--keep", type=int, default=4, help="simulations for each row")
    polo.add_argument("--among", type=int, default=100, help="splits, of which the hardest are kept")
    table_4 = commands.add_parser("stojanov", parents=[tables], help="KMM-W beside other weightings")
    table_4.add_argument("--repeats", type=int, default=10)
    given = parser.parse_args()
    match given.table:
        case "ratios":
            print_table(ratios.error_rows(given.rows, given.seeds, given.peers))
        case "speed":
            print_table(ratios.speed_rows(given.rows, given.peers, given.limit))
        case "memory":
            print_table(ratios.memory_rows(given.rows))
        case "thesis":
            for classes in (False, True):
                print_table(thesis.rows(given.data, classes, given.keep, given.among, given.seed))
        case "stojanov":
            print_table(stojanov.rows(given.data, given.repeats, given.seed))


if __name__ == "__main__":
    main()
