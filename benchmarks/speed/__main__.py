"""python -m benchmarks.speed [PART ...] [--data DATA] [--peers DIR]"""

import argparse
from pathlib import Path

from benchmarks.speed import commands, library


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the speed tables. Use an idle machine.")
    parser.add_argument("parts", nargs="*", help="checks, features, growth, commands, widest, peers")
    parser.add_argument("--data", type=Path, help="folder of the public tables, as Parquet")
    parser.add_argument("--peers", type=Path, help="folder with a virtual environment named after each peer")
    arguments = parser.parse_args()
    parts = {
        "checks": lambda: library.checks(arguments.data),
        "features": library.features,
        "growth": library.growth,
        "commands": commands.each_command,
        "widest": commands.widest,
    }
    if arguments.peers:
        parts["peers"] = lambda: commands.peers(arguments.peers.absolute())
    for name in arguments.parts or parts:
        print(parts[name](), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
