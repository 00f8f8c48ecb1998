"""What a run left behind, in a form that two runs can be compared in."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import zip_longest
from typing import Any

from benchmarks.reliability.site import Site
from shiftmon.config import Config
from shiftmon.ledger import Ledger
from shiftmon.outputs.tracking.store import MlflowStore


def ledger_contents(site: Site) -> dict[str, Any]:
    """All but the times of events, and the warnings that rightly report the trouble that was caused."""
    history = site.history()
    return {
        "windows": history["windows"],
        "incidents": [each for each in history["incidents"] if each["alert"] != "monitor_failing"],
        "events": [each["message"] for each in history["events"] if each["kind"] != "check_failed"],
    }


def mlflow_contents(config: Config) -> dict[str, Any]:
    """For each run in view, by name, every point of every metric and the names of its artifacts."""
    client = MlflowStore(config.state_dir, config.mlflow.tracking_uri, None).client()
    experiment = client.get_experiment_by_name("shiftmon/loans")
    contents: dict[str, Any] = {}
    for run in client.search_runs([experiment.experiment_id], max_results=50_000):
        name, run_id = run.info.run_name, run.info.run_id
        assert name not in contents, f"two runs are named {name}"
        contents[name] = {
            key: sorted((point.step, point.value) for point in client.get_metric_history(run_id, key))
            for key in run.data.metrics
        } | {"files": sorted(file.path for file in client.list_artifacts(run_id)), "status": run.info.status}
    return contents


def differences(first: Any, second: Any, place: str = "") -> Iterator[str]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from differences(first.get(key), second.get(key), f"{place}.{key}")
    elif isinstance(first, list) and isinstance(second, list):
        for index, pair in enumerate(zip_longest(first, second)):
            yield from differences(*pair, f"{place}[{index}]")
    elif first != second:
        yield f"{place}: {first!s:.200} against {second!s:.200}"


def checked(site: Site, now: datetime) -> bool:
    """Whether a cycle has ended without a failure since `now`."""
    query = "SELECT json_extract(progress, '$.last_success') FROM monitors"
    return any(time and datetime.fromisoformat(time) >= now for (time,) in _rows(site, query))


def owed(site: Site) -> int:
    """Entries in the outbox."""
    query = """SELECT 1 FROM uploads UNION ALL
        SELECT 1 FROM notices JOIN incidents ON id = incident WHERE NOT fired OR closed IS NOT NULL"""
    return len(_rows(site, query))


def _rows(site: Site, query: str) -> list[Any]:
    uri = f"{Ledger.path_in(site.folder / 'state').as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as ledger:
            return ledger.execute(query).fetchall()
    except sqlite3.OperationalError:  # It is still being made.
        return []
