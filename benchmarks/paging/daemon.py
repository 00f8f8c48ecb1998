"""Run a table through the daemon's own cycle, with default settings."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

from shiftmon.config import load_config
from shiftmon.monitor.history import read_history
from shiftmon.monitor.service import Service
from shiftmon.monitor.workers import Workers
from shiftmon.records import History, Incident


def monitored(table: pd.DataFrame, until: pd.Timestamp, **settings: object) -> History:
    """Every window up to `until`. Nothing is delivered."""
    with TemporaryDirectory() as folder:
        table.to_parquet(Path(folder, "rows.parquet"))
        monitor = {"name": "stream", "live": "rows.parquet", "time": "time", "label": "label", "window": "1w"}
        (path := Path(folder, "shiftmon.yaml")).write_text(yaml.safe_dump({"monitors": [monitor | settings]}))
        config = load_config(path)
        with Service(config, Workers(), once=True) as service:
            if failure := service.cycle("stream", (until + pd.Timedelta(days=1)).to_pydatetime()):
                raise RuntimeError(failure)
        return read_history(config, "stream")


def pages(incidents: tuple[Incident, ...] | list[Incident]) -> list[Incident]:
    return [each for each in incidents if each.severity == "critical" and not each.covered_by]
