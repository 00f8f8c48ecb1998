"""Run the daemon through kills, a full disk and outages, and compare what it leaves with a clean run's.

python -m benchmarks.reliability.faults [--kills 50]
"""

import argparse
import random
import resource
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

import httpx
import psutil

from benchmarks.reliability.evidence import checked, differences, ledger_contents, mlflow_contents, owed
from benchmarks.reliability.process import Running
from benchmarks.reliability.site import SPIKE, Site, after, rows_of
from shiftmon.monitor.service import Service
from tests.receivers import Receiver, http_receiver
from tests.servers import free_port, serving, wait_for

DAYS = 3
PATIENCE = 600
SIZE_LIMITS = (0, 100_000, 400_000)


@dataclass
class Trial:
    site: Site
    hook: Receiver
    stages: int = 0

    def configure(self, **settings: object) -> None:
        labels = {"path": "labels/*.parquet", "delay": "2d"}
        monitor = {"labels": labels, "segments": ["region"], "schedule": "* * * * * *"}
        self.site.configure(monitor, notify=[{"webhook": self.hook.url}], **settings)

    def advance(self) -> datetime:
        """Three more days, their labels, and late rows for an earlier day. Every third stage is a spike."""
        first = self.stages * DAYS
        for number in range(first, first + DAYS):
            frame = rows_of(number, 400, SPIKE * (self.stages % 3 == 1))
            self.site.write(f"live/{number}.parquet", frame.drop(columns="defaulted"))
            self.site.write(f"labels/{number}.parquet", frame[["id", "defaulted"]])
        if first:
            late = rows_of(first - DAYS, 10).drop(columns="defaulted").eval("id = id + 500_000")
            self.site.write(f"live/late-{first}.parquet", late)
        self.stages += 1
        return after(first + DAYS - 1)

    def done(self, now: datetime) -> bool:
        return checked(self.site, now) and not owed(self.site)

    def finish(self, daemon: Running, now: datetime) -> None:
        wait_for(lambda: self.done(now), PATIENCE)
        assert daemon.stop() == 0


def kills(trial: Trial, count: int, _: ExitStack) -> str:
    """Each kill follows a random number of writes to the ledger or MLflow, so none is spent on imports."""
    chance, killed, state = random.Random(0), 0, trial.site.folder / "state"
    files = [(state / "ledger.db-wal", 5), (state / "mlflow/mlflow.db-wal", 60)]
    while killed < count:
        now = trial.advance()
        while True:
            with Running(trial.site, now) as daemon:
                file, most = chance.choice(files)
                if killed == count or not _written(file, chance.randint(1, most), lambda: trial.done(now)):  # noqa: B023
                    daemon.address()
                    trial.finish(daemon, now)
                    break
                time.sleep(chance.uniform(0, 0.01))
                killed += 1
                print(f"kill {killed}, in stage {trial.stages}", file=sys.stderr)
    return f"{killed} × kill -9"


def _written(file: Path, times: int, done: Callable[[], bool]) -> bool:
    """Wait until the file has changed so many times. False if the work is done first."""
    deadline, last, next_look = time.monotonic() + PATIENCE, _changed_at(file), 0.0
    while times:
        assert time.monotonic() < deadline, "the daemon does not get on"
        time.sleep(0.005)
        changed, last = last != (seen := _changed_at(file)), seen
        times -= changed
        if not times or time.monotonic() > next_look:
            next_look = time.monotonic() + 0.5
            if done():
                return False
    return True


def _changed_at(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except FileNotFoundError:
        return 0


def full_disk(trial: Trial, _count: int, _: ExitStack) -> str:
    """A limit on the size of files refuses every write, or cuts writes short, as a full disk does."""
    for limit in (resource.RLIM_INFINITY, *SIZE_LIMITS):
        now = trial.advance()
        with Running(trial.site, now) as daemon:
            address = daemon.address()
            if limit != resource.RLIM_INFINITY:
                _limit_files(daemon, limit)
                wait_for(lambda: _gauge(address, "cycle_failures_total") >= 3, PATIENCE)  # noqa: B023
                assert not trial.done(now)
                _limit_files(daemon, resource.RLIM_INFINITY)
            trial.finish(daemon, now)
    return f"a full disk, {len(SIZE_LIMITS)} times"


def _limit_files(daemon: Running, size: int) -> None:
    parent = psutil.Process(daemon.process.pid)
    for process in (parent, *parent.children()):
        process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def _gauge(address: str, name: str) -> float:
    lines = httpx.get(f"http://{address}/metrics", timeout=60).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"shiftmon_{name}{{"))


def outages(trial: Trial, _count: int, stack: ExitStack) -> str:
    """Both are down for two stages and hang for two. The last daemon sees them come back."""
    port = free_port()
    trial.configure(mlflow={"tracking_uri": f"http://127.0.0.1:{port}"})
    trial.hook.status = 503
    with socket.socket() as deaf:
        for stage in range(4):
            if stage == 2:
                deaf.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                deaf.bind(("127.0.0.1", port))
                deaf.listen(100)
                trial.hook.status = None
            now, requests = trial.advance(), len(trial.hook.requests)
            daemon = stack.enter_context(Running(trial.site, now))
            address = daemon.address()
            wait_for(lambda: _gauge(address, "last_success_timestamp_seconds") >= now.timestamp(), PATIENCE)  # noqa: B023
            wait_for(lambda: not stage or len(trial.hook.requests) > requests, PATIENCE)  # noqa: B023
            assert _gauge(address, "outbox_depth") > 0
            assert stage == 3 or daemon.stop() == 0
    folder = trial.site.folder
    server = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    server += ["--backend-store-uri", f"sqlite:///{folder}/server.db"]
    stack.enter_context(serving(server, port, cwd=folder))
    trial.hook.status = 200
    trial.finish(daemon, now)
    return "MLflow and the webhook down, then hanging"


def compare(scenario: Callable[[Trial, int, ExitStack], str], count: int) -> str:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        faulty, clean = (Trial(Site(folder / name), stack.enter_context(http_receiver())) for name in "ab")
        for trial in (faulty, clean):
            trial.configure()
        name = scenario(faulty, count, stack)
        with Service(clean.site.config, once=True) as service:
            while clean.stages < faulty.stages:
                assert service.cycle("loans", clean.advance()) is None
                assert service.outbox.deliver() == {}

        expected = ledger_contents(clean.site)
        same_ledger = _same(ledger_contents(faulty.site), expected)
        same_mlflow = _same(mlflow_contents(faulty.site.config), mlflow_contents(clean.site.config))
        due, sent = ([(post["id"], post["state"]) for post in trial.hook.posts] for trial in (clean, faulty))
        cells = [
            name,
            len(expected["windows"]),
            *("yes" if same else "NO" for same in (same_ledger, same_mlflow)),
        ]
        cells += [len(due), len(set(due) - set(sent)), len(sent) - len(set(sent) & set(due))]
        return f"| {' | '.join(map(str, cells))} |"


def _same(found: object, expected: object) -> bool:
    for difference in islice(differences(found, expected), 20):
        print(difference, file=sys.stderr)
    return found == expected


def main() -> None:
    scenarios = {scenario.__name__: scenario for scenario in (kills, full_disk, outages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--only", choices=scenarios)
    arguments = parser.parse_args()
    print("| fault | results | same ledger | same MLflow | notifications due | unsent | extra |")
    print("|---|--:|---|---|--:|--:|--:|")
    for name, scenario in scenarios.items():
        if arguments.only in (None, name):
            print(compare(scenario, arguments.kills), flush=True)


if __name__ == "__main__":
    main()
