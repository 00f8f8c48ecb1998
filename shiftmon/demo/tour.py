"""Runs the monitor over the demo's folder and shows what it found."""

import logging
import shlex
import signal
import socket
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn

from shiftmon.config import Config, load_config
from shiftmon.demo.folder import MONITOR, REPORT, write_demo
from shiftmon.demo.loans import LIVE_PHASES
from shiftmon.errors import ConfigError
from shiftmon.monitor.daemon import serve
from shiftmon.monitor.history import read_history
from shiftmon.monitor.logs import logging_as
from shiftmon.monitor.service import run_once
from shiftmon.outputs import terminal
from shiftmon.outputs.history_page import history_page
from shiftmon.outputs.tracking.store import CLASSIC_VIEW, MlflowStore, MonitorInfo
from shiftmon.outputs.tracking.ui import serving_ui

METRICS_PORT, MLFLOW_PORT = 9465, 5000
STORY = (
    "A simulated loan book. Five months are calm. Then an app brings younger borrowers, which pages nobody. "
    "In the last three, a shock makes hospitality and retail workers default, which pages once.\n"
)


def run_demo(folder: Path, keep_serving: bool, metrics_port: int | None, mlflow_port: int | None) -> None:
    ports = metrics_port or METRICS_PORT, mlflow_port or MLFLOW_PORT
    if keep_serving:
        ports = _port(metrics_port, METRICS_PORT), _port(mlflow_port, MLFLOW_PORT)
    path = write_demo(folder, *ports)
    config, console = load_config(path), Console(highlight=False, markup=False, emoji=False)
    console.print(STORY)
    _check_all_months(config)
    history = read_history(config, MONITOR)
    terminal.print_history(replace(history, events=()), console)
    console.print("\nThe newest month", style="bold")
    terminal.print_result(history.windows[-1].result, console)
    (folder / REPORT).write_text(history_page(history), encoding="utf-8")
    console.print(f"\nReport:        {folder / REPORT}\nConfiguration: {path}", soft_wrap=True)
    if keep_serving:
        _serve(path, config, ports[1], console)
    else:
        again = shlex.join(["shiftmon", "demo", "--dir", str(folder), "--serve"])
        console.print(f"MLflow and gauges: {again}", soft_wrap=True)


def _check_all_months(config: Config) -> None:
    logging.getLogger("shiftmon").addHandler(logging.NullHandler())  # The timeline tells what the log would.
    columns = SpinnerColumn(), "{task.description}", BarColumn(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("Checking and logging to MLflow", total=len(LIVE_PHASES))
        failures = run_once(
            config, progress=lambda _, done, total: bar.update(task, completed=done, total=total)
        )
        if failures:
            raise RuntimeError(failures[0].message)
        bar.update(task, completed=len(LIVE_PHASES), total=len(LIVE_PHASES))


def _serve(path: Path, config: Config, mlflow_port: int, console: Console) -> None:
    # Until the daemon takes over the signal, SIGTERM would leave MLflow's server running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    store = MlflowStore(config.state_dir, None, None)
    with serving_ui(store, mlflow_port) as ui, logging_as(config):
        experiment = store.client().get_experiment_by_name(MonitorInfo(MONITOR).experiment)
        assert experiment is not None

        def announce(address: str) -> None:
            runs = f"{ui}/#/experiments/{experiment.experiment_id}/runs?{CLASSIC_VIEW}"
            console.print(f"MLflow:        {runs}\nGauges:        http://{address}/metrics", soft_wrap=True)
            console.print("Press Ctrl+C to stop.")

        serve(path, started=announce)


def _port(asked: int | None, usual: int) -> int:
    """The port that was asked for. Without one, the usual port, or any free one if that is taken."""
    for port in (usual, 0) if asked is None else (asked,):
        try:
            with socket.create_server(("127.0.0.1", port)) as probe:
                return int(probe.getsockname()[1])
        except OSError as error:
            reason = error.strerror
    raise ConfigError(f"Port {port} cannot be used: {reason}. Choose another, or 0 for any free one.")
