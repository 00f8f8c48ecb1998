"""Runs MLflow's own UI over a store, on loopback."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
import psutil

from shiftmon.outputs.tracking.store import NO_TELEMETRY, MlflowStore

START_SECONDS = 180


@contextmanager
def serving_ui(store: MlflowStore, port: int) -> Iterator[str]:
    """Yields the UI's address once it answers. Its log goes to ui.log beside the artifacts."""
    log = store.artifacts.with_name("ui.log")
    options = ["--backend-store-uri", store.uri, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    with log.open("wb") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "mlflow", "server", *options],
            cwd=log.parent,
            env=os.environ | NO_TELEMETRY | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=output,
            stderr=output,
        )
    try:
        address, deadline = f"http://127.0.0.1:{port}", time.monotonic() + START_SECONDS
        while not _answers(address):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The MLflow UI did not start. See {log}.")
            time.sleep(0.2)
        yield address
    finally:
        _stop(server)


def _stop(server: subprocess.Popen[bytes]) -> None:
    """Early releases of MLflow 3 do not pass the signal on to their workers."""
    processes = [] if server.poll() is not None else [psutil.Process(server.pid)]
    processes += [child for parent in processes for child in parent.children(recursive=True)]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    psutil.wait_procs(processes, timeout=10)


def _answers(address: str) -> bool:
    try:
        return httpx.get(f"{address}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False
