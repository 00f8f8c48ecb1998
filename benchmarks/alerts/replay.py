"""Check windows against a baseline, and give them to the rules one at a time, as the daemon does."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import groupby
from pathlib import Path

import pandas as pd

from shiftmon.alerts import LOOKBACK, review_windows
from shiftmon.baseline import Baseline
from shiftmon.config.alerts import AlertSettings
from shiftmon.records import Alert, Incident, WindowRecord
from shiftmon.result import Result


class Checker:
    """Compares windows with one baseline. With a folder, it keeps the results there for the next run."""

    def __init__(self, prepare: Callable[[], Baseline], length: timedelta, folder: Path | None) -> None:
        self._baseline, self._length, self._folder = cache(prepare), length, folder

    def record(self, name: str, start: datetime, rows: Callable[[], pd.DataFrame]) -> WindowRecord:
        kept = self._folder and self._folder / f"{name}-{start:%Y%m%d}.json"
        if kept and kept.exists():
            result = Result.from_dict(json.loads(kept.read_text()))
        else:
            result = self._baseline().measure(rows(), period=self._length).result()
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(result.to_dict()))
        return WindowRecord("benchmark", None, start, start + self._length, result, "baseline")


@dataclass
class Episode:
    """An incident, with the positions of the windows after which its opening and its end were told."""

    incident: Incident
    fired: int
    resolved: int | None = None


def replay(records: Sequence[WindowRecord], *alerts: Alert) -> list[Episode]:
    """The incidents of these alerts that notify. A window may come again, revised."""
    episodes: dict[str, Episode] = {}
    current: dict[tuple[datetime, str | None], WindowRecord] = {}
    for position, (start, checked) in enumerate(groupby(records, lambda record: record.start)):
        current |= {(start, record.segment): record for record in checked}
        first = start - LOOKBACK * (records[0].end - records[0].start)
        recent = [record for record in current.values() if record.start >= first]
        known = [episode.incident for episode in episodes.values()]
        for incident in review_windows(AlertSettings(), recent, known, since=start):
            episode = episodes.setdefault(incident.id, Episode(incident, position))
            episode.incident, episode.resolved = incident, position if incident.closed else None
    return [
        each for each in episodes.values() if each.incident.alert in alerts and not each.incident.covered_by
    ]
