"""A small simulated installation: a folder with a baseline, daily files and a configuration."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftmon.config import Config, load_config
from shiftmon.monitor.history import as_json, read_history

FIRST_DAY = datetime(2024, 3, 1, tzinfo=UTC)
SPIKE = 2.0
"""A change in the log-odds of the label that pages at once."""


def day(number: float) -> datetime:
    return FIRST_DAY + timedelta(days=number)


def after(number: int) -> datetime:
    """A time at which that day's window is due, and the next one is not."""
    return day(number + 1.5)


def rows_of(number: int, rows: int = 300, shock: float = 0.0, days: int = 1) -> pd.DataFrame:
    """The loans of `days` days from day `number` on. `shock` is added to the log-odds of default."""
    random = np.random.default_rng([number + 1000, rows])
    income, debt = random.normal(size=(2, rows))
    odds = np.exp(debt - income - 0.5 + shock)
    return pd.DataFrame(
        {
            "id": random.permutation(rows) + (number + 1000) * 1_000_000,
            "time": day(number) + pd.to_timedelta(random.integers(86400 * days, size=rows), unit="s"),
            "income": income,
            "debt": debt,
            "region": random.choice(["north", "south"], size=rows),
            "defaulted": (random.random(rows) < odds / (1 + odds)).astype(float),
        }
    )


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / "shiftmon.yaml"
        (folder / "live").mkdir(parents=True)
        self.write("baseline.parquet", rows_of(-30, 1500, days=30))
        self.configure()

    def write(self, name: str, frame: pd.DataFrame) -> None:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        frame.to_parquet(partial := self.folder / "partial", index=False)
        partial.replace(path)

    def land(self, *days: int, rows: int = 300, shock: float = 0.0) -> None:
        for number in days:
            self.write(f"live/{number}.parquet", rows_of(number, rows, shock))

    def configure(self, *monitors: dict[str, Any], **settings: Any) -> None:
        """Each of `monitors` holds what differs from the usual one."""
        usual = {
            "name": "loans",
            "baseline": {"path": "baseline.parquet"},
            "live": {"path": "live/*.parquet"},
            "id": "id",
            "time": "time",
            "label": "defaulted",
            "window": "1d",
        }
        document = {"prometheus": {"listen": "127.0.0.1:0"}, "workers": 1, **settings}
        self.path.write_text(json.dumps(document | {"monitors": [usual | each for each in monitors or [{}]]}))

    @property
    def config(self) -> Config:
        return load_config(self.path)

    def history(self) -> dict[str, Any]:
        """What `shiftmon history --json` prints."""
        config = self.config
        return as_json([read_history(config, monitor.name) for monitor in config.monitors])
