"""Many cycles in one process, with a worker, the embedded MLflow, a webhook and a scrape in each.

python -m benchmarks.reliability.soak [--cycles 2000]
"""

import argparse
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from benchmarks.reliability.site import SPIKE, Site, day, rows_of
from shiftmon.monitor.service import Service
from shiftmon.outputs.server import serve_metrics
from tests.receivers import http_receiver
from tests.servers import wait_for

CYCLES_A_WINDOW = 4
LINES = 8


def soak(site: Site, cycles: int) -> None:
    now = day(0)
    with (
        Service(site.config) as service,
        serve_metrics(site.config.prometheus, lambda: service.snapshot(now)) as (host, port),
        httpx.Client(base_url=f"http://{host}:{port}") as scraper,
    ):
        step, in_cycles, worker_before = cycles // LINES, 0.0, 0.0
        for cycle in range(cycles):
            number, phase = divmod(cycle, CYCLES_A_WINDOW)
            if not phase:
                site.write(f"live/{number}.parquet", rows_of(number, 200, SPIKE * (number % 20 == 10)))
            now, began = day(number + 1.25 + phase / CYCLES_A_WINDOW), time.thread_time()
            failure = service.cycle("loans", now)
            in_cycles += time.thread_time() - began
            assert failure is None, failure
            wait_for(lambda: not any(each.depth for each in service.snapshot(now).outbox))  # noqa: B023
            scraper.get("/metrics").raise_for_status()
            if (cycle + 1) % step == 0:
                daemon = psutil.Process()
                worker = max(daemon.children(), key=lambda child: child.memory_info().rss)
                in_worker = sum(worker.cpu_times()[:2]) - worker_before
                cells = [cycle + 1, *(p.memory_info().rss >> 20 for p in (daemon, worker))]
                cells += [daemon.num_fds(), worker.num_fds(), daemon.num_threads()]
                cells += [round(1000 * (in_cycles + in_worker) / step)]
                print(f"| {' | '.join(f'{cell:,}' for cell in cells)} |", flush=True)
                in_cycles, worker_before = 0.0, worker_before + in_worker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=2000)
    cycles = parser.parse_args().cycles
    print(
        "| cycles | daemon, MiB | worker, MiB | daemon's files | worker's files | threads | CPU a cycle, ms |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, http_receiver() as hook:
        site = Site(Path(folder))
        site.configure(notify=[{"webhook": hook.url}])
        soak(site, cycles)


if __name__ == "__main__":
    main()
