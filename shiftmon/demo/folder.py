"""Writes the demo's data and configuration."""

import shutil
from pathlib import Path

import pandas as pd

from shiftmon.demo.loans import BASELINE_MONTHS, loan_book
from shiftmon.errors import ConfigError

MONITOR = "loans"
CONFIG, REPORT = "shiftmon.yaml", "report.html"
HEADER = "# Written by `shiftmon demo`, which replaces this file and the data and state beside it.\n"
SETTINGS = """\
state_dir: state
mlflow:
  ui_url: http://127.0.0.1:{mlflow_port}
prometheus:
  listen: 127.0.0.1:{metrics_port}
monitors:
  - name: {monitor}
    baseline: {{path: baseline.parquet}}
    live: {{path: "live/*.parquet"}}
    id: loan_id
    time: issued_at
    label: defaulted
    score: p_default
    window: 1mo
    top_k: [2, 5]
"""


def write_demo(folder: Path, metrics_port: int = 9465, mlflow_port: int = 5000) -> Path:
    """Return the configuration's path. The book ends with the last month that is due on the real clock."""
    config = folder / CONFIG
    _refuse_to_overwrite(folder)
    folder.mkdir(parents=True, exist_ok=True)
    settings = SETTINGS.format(monitor=MONITOR, metrics_port=metrics_port, mlflow_port=mlflow_port)
    config.write_text(HEADER + settings, encoding="utf-8")
    yesterday = pd.Timestamp.now("UTC").tz_localize(None) - pd.Timedelta(days=1)
    last_month = yesterday.to_period("M") - 1
    if not (folder / "live" / f"{last_month}.parquet").exists():
        _write_book(folder, last_month)
    return config


def _refuse_to_overwrite(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ConfigError(f"{folder} is a file. Give --dir a folder.")
    config = folder / CONFIG
    if config.is_file() and config.read_bytes().startswith(HEADER.strip().encode()):
        return
    for name in (CONFIG, REPORT, "baseline.parquet", "live", "state"):
        if (folder / name).exists():
            raise ConfigError(f"{folder / name} exists and is not the demo's. Give --dir an empty folder.")


def _write_book(folder: Path, last_month: pd.Period) -> None:
    for stale in ("live", "state"):
        shutil.rmtree(folder / stale, ignore_errors=True)
    (folder / "live").mkdir()
    months = list(loan_book(last_month).items())
    baseline = pd.concat(loans for _, loans in months[:BASELINE_MONTHS])
    baseline.to_parquet(folder / "baseline.parquet", index=False)
    for month, loans in months[BASELINE_MONTHS:]:
        loans.to_parquet(folder / "live" / f"{month}.parquet", index=False)
