"""Small monitors over files in a test's folder."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from shiftmon.config import MonitorConfig
from shiftmon.monitor.windows import Window
from shiftmon.schema.settings import checked
from shiftmon.sources.reader import WindowReader

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def monitor_in(folder, **settings):
    usual = {"name": "m", "baseline": "baseline.csv", "live": "live", "time": "at", "window": "1d"}
    return checked(MonitorConfig, usual | settings, context={"folder": folder})


def reader_in(folder, **settings):
    return WindowReader(monitor_in(folder, **settings), folder / "state")


def day(number, days=1):
    start = datetime(2024, 3, number, tzinfo=UTC)
    return Window(start, start + timedelta(days=days))


def rows_of(reader, window, now=NOW, by="id"):
    with reader.read(window, now) as rows:
        frame, sampling = rows.take()
    assert sampling is None
    return frame.sort_values(by, ignore_index=True) if by in frame else frame


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", newline="")
    elif isinstance(content, bytes):
        path.write_bytes(content)
    elif ".parquet" in path.name:
        content.to_parquet(path, index=False)
    elif ".jsonl" in path.name:
        content.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        content.to_csv(path, index=False)
    return path


def hourly(days=3):
    """One row an hour from 2024-03-01."""
    number = np.arange(24 * days)
    return pd.DataFrame(
        {
            "at": pd.date_range("2024-03-01", periods=len(number), freq="h", tz="UTC", unit="us"),
            "id": number,
            "x": np.where(number % 7 == 3, np.nan, number / 4),
            "region": np.where(number % 3, "north", "south"),
            "y": number % 2,
        }
    )
