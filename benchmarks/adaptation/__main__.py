"""Print one table: `python -m benchmarks.adaptation {ratios,speed,memory,thesis,stojanov} …`."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from benchmarks.adaptation import ratios, stojanov, thesis
from benchmarks.adaptation.protocol import Screening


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
    errors.add_argument("--seeds", type=int, default=1)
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
    polo.add_argument("--tuned", action="store_true", help="tune the trees that judge hardness; slow")
    polo.add_argument("--sets", nargs="+", choices=list(thesis.PUBLISHED), default=list(thesis.PUBLISHED))
    polo.add_argument("--task", choices=["regression", "classification"], help="by default, both")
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
            screening = Screening(given.data, given.keep, given.among, given.tuned, given.seed)
            for task in [given.task] if given.task else ["regression", "classification"]:
                print_table(thesis.rows(screening, task == "classification", given.sets))
        case "stojanov":
            print_table(stojanov.rows(given.data, given.repeats, given.seed))


if __name__ == "__main__":
    main()
