"""Time and peak memory of reading one big window: `python -m benchmarks.big_window [ROWS]`."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from shiftmon.config import MonitorConfig
from shiftmon.monitor.windows import Calendar
from shiftmon.sources.reader import WindowReader

FEATURES = [f"x{number}" for number in range(6)]
NOW = datetime(2024, 4, 1, tzinfo=UTC)
CASES = {"labels in the rows": {}, "labels joined by id": {"labels": "labels.parquet", "label": "outcome"}}


def write_data(folder: Path, rows: int) -> None:
    features = ", ".join(
        f"(hash(i, {n}) % 10000 / 10000)::FLOAT AS {name}" for n, name in enumerate(FEATURES)
    )
    label = "(hash(i, 'y') % 1000 = 0)::TINYINT"
    tables = {
        "live": f"""i AS id, make_timestamp(1709251200000000 + i % 86400 * 1000000) AS "at", {features},
            ['north', 'south', 'east'][1 + i % 3] AS region, {label} AS y""",
        "labels": f"i AS id, {label} AS outcome",
    }
    with duckdb.connect(config={"preserve_insertion_order": False}) as engine:
        engine.execute("SET enable_progress_bar = false")
        for name, columns in tables.items():
            engine.sql(f"SELECT {columns} FROM range({rows}) rows(i)").write_parquet(
                str(folder / f"{name}.parquet")
            )


def measure(folder: Path, settings: dict[str, str]) -> str:
    """What a cycle does before the statistics: survey the window, then sample it and count all its rows."""
    usual = {"name": "big", "baseline": "-", "live": "live.parquet", "time": "at", "id": "id", "label": "y"}
    monitor = MonitorConfig.model_validate(usual | {"window": "1d"} | settings, context={"folder": folder})
    window = Calendar(monitor).containing(datetime(2024, 3, 1, tzinfo=UTC))
    wall, reader = time.perf_counter(), WindowReader(monitor, folder / "state")
    (counts,) = reader.count_windows([window], NOW)
    with reader.read(window, NOW) as rows:
        frame, _ = rows.take(None, dict.fromkeys(FEATURES, (0, 1)), ["region"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    figures = [
        f"{counts.rows:,}",
        f"{len(frame):,}",
        f"{time.perf_counter() - wall:.0f}",
        f"{time.process_time():.0f}",
    ]
    return " | ".join([*figures, f"{peak:.2f}"])


def in_a_new_process(function, *arguments):  # type: ignore[no-untyped-def]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(rows: int = 50_000_000) -> None:
    with TemporaryDirectory() as name:
        in_a_new_process(write_data, Path(name), rows)
        print("| case | rows | sample | seconds | CPU seconds | peak GiB |\n|---|---:|---:|---:|---:|---:|")
        for case, settings in CASES.items():
            print(f"| {case} | {in_a_new_process(measure, Path(name), settings)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
