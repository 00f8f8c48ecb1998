"""Reading what a configuration's monitors have done. It needs no lock, so it works beside a daemon."""

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

from shiftmon.config import Config
from shiftmon.ledger import Ledger, MonitorRepository
from shiftmon.records import History


def read_history(config: Config, monitor: str) -> History:
    """Empty where nothing has run."""
    settings = config.monitor(monitor)
    if not Ledger.path_in(config.state_dir).exists():
        return History(monitor)
    with closing(Ledger(config.state_dir)) as ledger:
        return MonitorRepository(ledger, settings).history()


def as_json(histories: Sequence[History]) -> dict[str, list[dict[str, Any]]]:
    return {
        "windows": [
            _plain(record, "monitor", "segment", "start", "end", "revision", "baseline")
            | {"result": record.result.to_dict()}
            for history in histories
            for record in history.windows
        ],
        "incidents": [
            _plain(incident, "monitor", "segment", "alert", "opened", "closed")
            | _plain(incident, "id", "severity", "summary", "covered_by")
            for history in histories
            for incident in history.incidents
        ],
        "events": [
            _plain(event, "monitor", "time", "kind", "message")
            for history in histories
            for event in history.events
        ],
    }


def _plain(record: object, *names: str) -> dict[str, Any]:
    values = {name: getattr(record, name) for name in names}
    return {name: v.isoformat() if isinstance(v, datetime) else v for name, v in values.items()}
