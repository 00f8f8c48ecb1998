"""Two workers against one, and many monitors in one daemon. Run it on an idle machine.

python -m benchmarks.reliability.scale [--monitors 200]
"""

import argparse
import shutil
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.reliability.site import Site, after, rows_of
from shiftmon.monitor.service import Service
from shiftmon.monitor.workers import ProcessWorkers

WARM_UP, WINDOWS = 4, 40


def timed_round(service: Service, now: datetime) -> float:
    began = time.perf_counter()
    failures = service.for_each(service.config.monitors, lambda monitor: service.cycle(monitor.name, now))
    assert not any(failures), failures
    return time.perf_counter() - began


def wide(number: int, rows: int, days: int = 1) -> pd.DataFrame:
    noise = np.random.default_rng(number + 100).normal(size=(rows, 17))
    return rows_of(number, rows, days=days).join(pd.DataFrame(noise).add_prefix("x"))


def speed_up(site: Site) -> None:
    site.write("baseline.parquet", wide(-30, 5000, days=30))
    for number in range(WARM_UP + WINDOWS):
        site.write(f"live/{number}.parquet", wide(number, 5000))
    seconds = {}
    for size in (1, 2):
        with Service(site.config, ProcessWorkers(size, time_limit=600), once=True) as service:
            timed_round(service, after(WARM_UP - 1))
            seconds[size] = timed_round(service, after(WARM_UP + WINDOWS - 1))
        shutil.rmtree(site.folder / "state")
    print(f"| {WINDOWS} windows of 5,000 × 20, one worker | {seconds[1]:.1f} s |")
    print(f"| the same, two workers | {seconds[2]:.1f} s, {seconds[1] / seconds[2]:.2f} times as fast |")


def many_monitors(site: Site, count: int) -> None:
    site.configure(*({"name": f"model-{number}"} for number in range(count)), workers=2)
    site.land(0, 1)
    with Service(site.config, once=True) as service:
        rounds = {"baselines and a first window": 0, "a new window each": 1, "nothing new": 1}
        for name, number in rounds.items():
            print(f"| {count} small monitors: {name} | {timed_round(service, after(number)):.1f} s |")
        began = time.perf_counter()
        assert service.outbox.deliver() == {}
        print(f"| their {2 * count} windows into the embedded MLflow | {time.perf_counter() - began:.1f} s |")
        processes = [psutil.Process(), *psutil.Process().children()]
        print(f"| memory of all processes | {sum(p.memory_info().rss for p in processes) >> 20} MiB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--monitors", type=int, default=200)
    count = parser.parse_args().monitors
    print("| job | measured |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        speed_up(Site(Path(folder, "wide")))
        many_monitors(Site(Path(folder, "many")), count)


if __name__ == "__main__":
    main()
