"""Each estimator against true ratios, and beside the same method in skada and densratio."""

import resource
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import clone

from benchmarks.adaptation.truths import DIMENSIONS, SHAPES, Truth, draw
from benchmarks.big_window import in_a_new_process
from shiftmon import ratios
from shiftmon.schema.arrays import Array

ESTIMATORS = {name: getattr(ratios, name)(random_state=0) for name in sorted(ratios.__all__)}
ESTIMATORS['Classifier("logistic")'] = ratios.Classifier("logistic", random_state=0)
PEERS = {
    "Classifier": ["skada Discriminator"],
    "KDE": ["skada Density"],
    "KLIEP": ["skada KLIEP", "densratio KLIEP"],
    "KMM": ["skada KMM"],
    "RuLSIF": ["densratio RuLSIF"],
    "ULSIF": ["densratio uLSIF"],
}


@dataclass(frozen=True)
class Run:
    weights: Array
    seconds: float
    cpu_seconds: float


def ours(name: str, truth: Truth) -> Run:
    wall, cpu = time.perf_counter(), time.process_time()
    weights = clone(ESTIMATORS[name]).fit(truth.baseline, truth.window).weights_
    return Run(weights, time.perf_counter() - wall, time.process_time() - cpu)


def theirs(python: Path, method: str, truths: Sequence[Truth], limit: float | None = None) -> list[Run]:
    """Times leave out the start of the process. Raises TimeoutExpired after `limit` seconds in all."""
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(source, *(side for truth in truths for side in (truth.baseline, truth.window)))
        worker = Path(__file__).with_name("peer_worker.py")
        subprocess.run(
            [python, "-I", "-W", "ignore", worker, method, source, target], check=True, timeout=limit
        )
        with np.load(target) as found:
            return [Run(found[f"weights_{k}"], *found[f"seconds_{k}"]) for k in range(len(truths))]


def error_rows(rows: int, seeds: int, peers: Path | None) -> Iterator[list[str]]:
    cases = [(shape, dimension) for dimension in DIMENSIONS for shape in SHAPES]
    truths = [draw(*case, rows, seed=100 + seed) for case in cases for seed in range(seeds)]

    def row(title: str, weights: Sequence[Array], alpha: float = 0.0) -> list[str]:
        errors = [truth.error(w, alpha) for truth, w in zip(truths, weights, strict=True)]
        return [
            title,
            *(f"{e:.2f}" for e in [*np.reshape(errors, (-1, seeds)).mean(axis=1), np.mean(errors)]),
        ]

    yield ["method", *(f"{shape} {dimension}" for shape, dimension in cases), "mean"]
    yield row("all weights 1", [np.ones(rows)] * len(truths))
    for name, estimator in ESTIMATORS.items():
        alpha = getattr(estimator, "alpha", 0.0)
        yield row(f"**{name}**", [ours(name, truth).weights for truth in truths], alpha)
        for method in PEERS.get(name, []) if peers else []:
            yield row(method, [run.weights for run in theirs(peers, method, truths)], alpha)


def speed_rows(rows: int, peers: Path, limit: float) -> Iterator[list[str]]:
    truth = draw("narrowed", 5, rows, seed=100)
    yield [
        "method",
        "peer",
        "our seconds",
        "their seconds",
        "times as fast",
        "in CPU time",
        "our error",
        "theirs",
    ]
    for name, methods in PEERS.items():
        ours(name, draw("moved", 2, 200, seed=0))  # Imports are not timed on either side.
        run, alpha = ours(name, truth), getattr(ESTIMATORS[name], "alpha", 0.0)
        error = f"{truth.error(run.weights, alpha):.2f}"
        for method in methods:
            try:
                (peer,) = theirs(peers, method, [truth], limit)
            except subprocess.TimeoutExpired:
                yield [name, method, f"{run.seconds:.2f}", f"stopped at {limit:.0f}", "", "", error, ""]
                continue
            gains = (f"{peer.seconds / run.seconds:.1f}", f"{peer.cpu_seconds / run.cpu_seconds:.1f}")
            times = (f"{run.seconds:.2f}", f"{peer.seconds:.2f}")
            yield [name, method, *times, *gains, error, f"{truth.error(peer.weights, alpha):.2f}"]


def memory_rows(rows: int) -> Iterator[list[str]]:
    """Each estimator in a fresh process, whose peak includes Python, the libraries and the samples."""
    yield ["method", "peak GiB", "CPU seconds", "error"]
    for name in ESTIMATORS:
        yield in_a_new_process(_measure_memory, name, rows)


def _measure_memory(name: str, rows: int) -> list[str]:
    truth = draw("narrowed", 20, rows, seed=100)
    run = ours(name, truth)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    error = truth.error(run.weights, getattr(ESTIMATORS[name], "alpha", 0.0))
    return [name, f"{peak:.2f}", f"{run.cpu_seconds:.0f}", f"{error:.2f}"]
