"""Each command as a whole process, and the peers on the same files."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import shiftmon
from benchmarks.markdown import markdown
from benchmarks.speed.inputs import LARGE, SMALL, Input
from benchmarks.speed.timing import process, seconds

SHIFTMON = Path(sys.executable).with_name("shiftmon")
FILES = ("baseline.parquet", "window.parquet")
ROLES = ("--label", "y", "--score", "score")
CONFIG = """
monitors:
  - {name: timed, baseline: {path: baseline.parquet}, live: {path: "live/*.parquet"},
     time: at, label: y, score: score, window: 1d, start: 2024-04-01}
"""


def _write_pair(size: Input, folder: Path) -> None:
    for name, shifted in zip(FILES, (False, True), strict=True):
        size.side(shifted).to_parquet(folder / name)


def _land(size: Input, folder: Path, days: range) -> tuple[str, ...]:
    """Write a file for each day, and give the command that checks them."""
    for day in days:
        at = pd.Timestamp("2024-04-01") + pd.to_timedelta(day + np.arange(size.rows) / size.rows, "D")
        size.side(True, day).assign(at=at).to_parquet(folder / "live" / f"{day}.parquet")
    return "run", "shiftmon.yaml", "--once", "--now", f"2024-04-{days.stop + 1:02}T12:00"


def each_command() -> str:
    columns = {}
    for size in (SMALL, LARGE):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            _write_pair(size, folder)
            for file in FILES:
                pd.read_parquet(folder / file).to_csv((folder / file).with_suffix(".csv"), index=False)
            (folder / "live").mkdir()
            (folder / "shiftmon.yaml").write_text(CONFIG)
            run = partial(process, SHIFTMON, cwd=folder)
            runs = {
                "`--help`": run("--help"),
                "`compare`, Parquet": run("compare", *FILES, *ROLES),
                "`compare`, CSV, with `--html`": run(
                    "compare", "baseline.csv", "window.csv", *ROLES, "--html", "r.html"
                ),
                "`weights`": run("weights", *FILES, *ROLES, "--out", "weights.csv"),
                "`run --once`: a new state folder, one window": run(*_land(size, folder, range(1))),
                "`run --once`: one more window": run(*_land(size, folder, range(1, 2))),
                "`run --once`: ten more windows": run(*(last := _land(size, folder, range(2, 12)))),
                "`run --once`: nothing new": run(*last),
                "`init`": run("init", "live", "--out", "proposed.yaml"),
                "`check`": run("check", "shiftmon.yaml"),
                "`history`": run("history", "shiftmon.yaml"),
                "`report`": run("report", "shiftmon.yaml", "timed", "--html", "history.html"),
                "`rebaseline`": run("rebaseline", "shiftmon.yaml", "timed", "--from", "2024-04-13"),
            }
        columns[f"{size.rows:,} × {size.features}"] = [
            f"{r.seconds:.1f} s, {r.mebibytes:.0f} MiB" for r in runs.values()
        ]
    return markdown(
        ["command", *columns], [[name, *cells] for name, *cells in zip(runs, *columns.values(), strict=True)]
    )


def peers(environments: Path) -> str:
    """`environments` holds a virtual environment named after each peer."""
    rows = []
    for size in (SMALL, LARGE):
        with tempfile.TemporaryDirectory() as name:
            _write_pair(size, Path(name))
            baseline, window = size.pair()
            (check,) = seconds(partial(shiftmon.Baseline(baseline, **size.options).compare, window))
            ours = sorted(process(SHIFTMON, "compare", *FILES, *ROLES, cwd=name) for _ in range(3))[1]
            rows.append(
                [
                    str(size),
                    "shiftmon",
                    f"{check:.3f}",
                    "",
                    f"{ours.seconds:.1f}",
                    "",
                    f"{ours.mebibytes:.0f}",
                ]
            )
            for peer in ("detectshift", "evidently", "nannyml"):
                script = Path(__file__).with_name("peer_worker.py")
                theirs = process(environments / peer / "bin" / "python", script, peer, cwd=name)
                inner = float(theirs.output.split()[-1])
                whole = [
                    f"{theirs.seconds:.1f}",
                    f"{theirs.seconds / ours.seconds:.1f}",
                    f"{theirs.mebibytes:.0f}",
                ]
                rows.append(["", peer, f"{inner:.1f}", f"{inner / check:.0f}", *whole])
    return markdown(
        ["input", "tool", "check, s", "times ours", "whole process, s", "times ours", "MiB"], rows
    )


def widest() -> str:
    size = Input(100_000, 1_788)
    program = (
        "import time, shiftmon; from benchmarks.speed.inputs import Input; size = Input(100_000, 1_788);"
        "pair = size.pair(); start = time.perf_counter(); shiftmon.compare(*pair, **size.options);"
        "print(time.perf_counter() - start)"
    )
    library = process(sys.executable, "-c", program)
    with tempfile.TemporaryDirectory() as name:
        _write_pair(size, Path(name))
        command = process(SHIFTMON, "compare", *FILES, *ROLES, cwd=name)
    rows = [
        [
            "`shiftmon.compare`, the caller's two tables included",
            f"{float(library.output):.0f}",
            f"{library.mebibytes:.0f}",
        ],
        ["`shiftmon compare`", f"{command.seconds:.0f}", f"{command.mebibytes:.0f}"],
    ]
    return markdown([str(size), "s", "peak MiB"], rows)
