"""Runs one method of skada or densratio, in their own environment: `peer_worker.py METHOD IN.npz OUT.npz`."""

import sys
import time

import numpy as np
from densratio import densratio
from skada import (
    DensityReweightAdapter,
    DiscriminatorReweightAdapter,
    KLIEPReweightAdapter,
    KMMReweightAdapter,
)


def with_skada(adapter, baseline, window):
    x = np.vstack([baseline, window])
    domain = np.repeat([1, -1], [len(baseline), len(window)])
    adapter.fit(x, sample_domain=domain)
    return adapter.compute_weights(x, sample_domain=domain)[: len(baseline)]


def with_densratio(method, baseline, window):
    return densratio(window, baseline, method=method, verbose=False).compute_density_ratio(baseline)


def gammas(dimension):
    """skada's KLIEP has no default bandwidth, so it is given five to choose among."""
    return [multiple / dimension for multiple in (0.05, 0.15, 0.5, 1.5, 5.0)]


METHODS = {
    # skada 0.6.0 returns q/p here, so it is judged on the reciprocal.
    "skada Discriminator": lambda q, p: 1 / with_skada(DiscriminatorReweightAdapter(), q, p),
    "skada Density": lambda q, p: with_skada(DensityReweightAdapter(), q, p),
    "skada KLIEP": lambda q, p: with_skada(KLIEPReweightAdapter(gammas(q.shape[1]), random_state=0), q, p),
    "skada KMM": lambda q, p: with_skada(KMMReweightAdapter(), q, p),
    "densratio KLIEP": lambda q, p: with_densratio("KLIEP", q, p),
    "densratio uLSIF": lambda q, p: with_densratio("uLSIF", q, p),
    "densratio RuLSIF": lambda q, p: with_densratio("RuLSIF", q, p),
}

if __name__ == "__main__":
    method, source, target = sys.argv[1:]
    np.random.seed(0)
    samples, found = np.load(source), {}
    for case in range(len(samples) // 2):
        baseline, window = samples[f"arr_{2 * case}"], samples[f"arr_{2 * case + 1}"]
        wall, cpu = time.perf_counter(), time.process_time()
        found[f"weights_{case}"] = METHODS[method](baseline, window)
        found[f"seconds_{case}"] = [time.perf_counter() - wall, time.process_time() - cpu]
    np.savez(target, **found)
