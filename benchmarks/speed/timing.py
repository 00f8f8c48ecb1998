"""Clocks for calls and for whole processes."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple


def seconds(*calls: Callable[[], object], repeats: int = 5) -> list[float]:
    """The median time of each call. They take turns, so that noise on the machine falls on all alike."""
    times = [[] for _ in calls]
    for _ in range(repeats):
        for call, taken in zip(calls, times, strict=True):
            # Threads that still spin from the last call would slow this one.
            time.sleep(0.15)
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak of the largest single process."""
    output: str


def process(*command: object, cwd: object = None) -> Run:
    """Started from a small process of its own, since a child inherits its parent's peak memory."""
    launcher = [sys.executable, __file__, *map(str, command)]
    output = subprocess.run(launcher, stdout=subprocess.PIPE, text=True, cwd=cwd, check=True).stdout
    printed, _, figures = output.rstrip().rpartition("\n")
    return Run(*map(float, figures.split()), printed)


if __name__ == "__main__":
    began = time.perf_counter()
    subprocess.run(sys.argv[1:], check=True)
    print(f"\n{time.perf_counter() - began}", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
