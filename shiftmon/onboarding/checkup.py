"""Try a configuration's sources and outputs, and change nothing."""

import errno
import os
import socket
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from shiftmon.backtest.findings import Remark
from shiftmon.config import Config
from shiftmon.errors import ConfigError, ShiftmonError
from shiftmon.onboarding.trial import CheckWarning, DryRun
from shiftmon.outputs.channels import DeliveryError, channel
from shiftmon.outputs.tracking import MonitorInfo, Tracking
from shiftmon.redaction import TaskError


def check_config(config: Config, now: datetime) -> Iterator[Remark]:
    """Each part is tried whatever became of the others."""
    yield _attempt("state_dir", lambda: _writable(config.state_dir))
    with TemporaryDirectory(prefix="shiftmon-") as folder:
        for monitor in config.monitors:
            dry_run = DryRun(monitor, Path(folder), now)
            for name, step in dry_run.steps():
                yield _attempt(f"{monitor.name}: {name}", step)
            for remark in dry_run.outlook():
                yield replace(remark, subject=f"{monitor.name}: {remark.subject}")
    tracking = Tracking(config.state_dir, config.mlflow.tracking_uri, config.mlflow.ui_url)
    for model, name in {monitor.model: monitor.name for monitor in config.monitors}.items():
        yield _attempt("mlflow", lambda: tracking.probe(MonitorInfo(name, model)))  # noqa: B023
    yield _attempt("prometheus", lambda: _can_listen(*config.prometheus.address))
    for number, settings in enumerate(config.notify):
        yield _attempt(f"notify[{number}] {settings.kind}", lambda: channel(settings).probe())  # noqa: B023
    if not config.notify:
        yield Remark(
            "notify", "warning", "no channel is set, so incidents show only in gauges, log and history"
        )
    if config.dask:
        yield _attempt("dask", lambda: _reachable(str(config.dask)))


def _attempt(subject: str, step: Callable[[], str]) -> Remark:
    try:
        return Remark(subject, "ok", step())
    except CheckWarning as warning:
        return Remark(subject, "warning", str(warning))
    except (ShiftmonError, TaskError, DeliveryError) as error:
        return Remark(subject, "error", str(error))


def _writable(folder: Path) -> str:
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise ConfigError(f"{nearest} is not a folder that this user may write; choose another `state_dir`")
    return f"{folder} can be written" if nearest == folder else f"{folder} will be created"


def _can_listen(host: str, port: int) -> str:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CheckWarning(
                f"{host}:{port} is in use; unless that is this daemon, change `listen`"
            ) from None
        raise ConfigError(f"cannot listen on {host}:{port} ({error.strerror}); change `listen`") from None
    return f"{host}:{port} is free"


def _reachable(address: str) -> str:
    if find_spec("distributed") is None:
        raise ConfigError("a cluster needs Dask; install shiftmon with its `dask` extra")
    try:
        parts = urlsplit(address)
        socket.create_connection((parts.hostname, parts.port or 8786), timeout=10).close()
    except (OSError, ValueError) as error:
        raise ConfigError(f"the scheduler does not answer ({error}); check `dask`") from None
    return "the scheduler accepts connections"
