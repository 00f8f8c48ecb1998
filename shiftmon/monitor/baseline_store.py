"""Which baseline a window is compared with, and the prepared ones on disk."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache
from importlib.metadata import version
from itertools import islice, permutations, product
from pathlib import Path

import numpy as np

from shiftmon import storage
from shiftmon.baseline import Baseline
from shiftmon.config import MonitorConfig
from shiftmon.errors import ShiftmonError
from shiftmon.ledger import Progress
from shiftmon.monitor.baselines import (
    BaselineArchive,
    BaselineId,
    BaselineRequest,
    PreparedBaseline,
    prepare_baseline,
    settings_hash,
    short_hash,
)
from shiftmon.monitor.state_dir import write_atomically
from shiftmon.monitor.windows import Calendar
from shiftmon.records import Incident, Window

_FIRST_RELEASE_OPTIONS = (
    "timezone time label score id group features exclude categorical task positive threshold seed alpha "
    "min_covariate min_concept method splits top_k"
)


@cache
def software_version() -> str:
    """Changes with whatever may change a hash of the same rows, or the format of a saved baseline."""
    return " ".join([*map(version, ("shiftmon", "duckdb", "pandas")), str(storage.FORMAT)])


def is_moving(monitor: MonitorConfig) -> bool:
    return monitor.baseline.kind in ("trailing", "ago")


def moving_span(
    monitor: MonitorConfig, window: Window, incidents: Sequence[Incident], floor: datetime | None = None
) -> Window:
    """The span of a trailing or seasonal baseline. It takes in no spike, and nothing before `floor`.

    A shift would otherwise become the new normal by itself, and its end would read as another shift.
    """
    calendar = Calendar(monitor)
    spikes = [incident for incident in incidents if incident.is_failure]
    while True:
        span = calendar.baseline_span(window)
        assert span is not None
        # A trailing baseline stops as soon as a spike opens. A seasonal one goes back another season.
        reach = span.end if monitor.baseline.ago else window.start
        in_the_way = [s.opened for s in spikes if s.opened < reach and (s.closed or reach) > span.start]
        if not in_the_way:
            return Window(min(max(span.start, floor), span.end), span.end) if floor else span
        window = calendar.containing(span.start if monitor.baseline.ago else max(in_the_way))


class BaselineStore:
    """A monitor's prepared baselines, each in a file named for its id and its source version.

    A baseline keeps its id across an upgrade. Where the new software hashes the same settings or rows in
    another way, `aliases` leads from the new hash to the old one. The planner saves them in the ledger.
    """

    def __init__(
        self, monitor: MonitorConfig, state_dir: Path, executor: Executor, progress: Progress
    ) -> None:
        self._monitor, self._state_dir, self._executor = monitor, state_dir, executor
        self._folder = state_dir / "baselines" / monitor.name
        self._loaded: BaselineArchive | None = None
        upgraded = progress.baseline and progress.software != software_version()
        self._before_upgrade = last = BaselineId.parse(progress.baseline) if upgraded else None
        self.aliases, settings = dict(progress.hash_aliases), settings_hash(monitor)
        if last and (progress.explicit_settings or last.settings) in _written_settings_hashes(monitor):
            self.aliases[settings] = last.settings
        self.settings = self.aliases.get(settings, settings)
        """The first part of the id of each baseline that is prepared now."""

    def fixed(self, now: datetime) -> BaselineArchive:
        """The baseline of a monitor whose baseline does not move."""
        calendar = Calendar(self._monitor)
        span = calendar.baseline_span(calendar.containing(now))
        if self._before_upgrade and self._before_upgrade.settings == self.settings:
            return self._refit(self._before_upgrade, span, now)
        return self.of(span, now)

    def of(self, span: Window | None, now: datetime) -> BaselineArchive:
        """The baseline as its data now is, prepared only if it has not been."""
        stored = {id: source_version for id, source_version, _ in self._files()}
        prepared = self._prepare(span, now, stored)
        if prepared.archive:
            return self._save(prepared.archive, prepared.source_version)
        if (archive := self.load(prepared.id)) is None:
            return self.of(span, now)
        changed = stored[prepared.id] != prepared.source_version
        return self._save(archive, prepared.source_version) if changed else archive

    def load(self, id: BaselineId) -> BaselineArchive | None:
        """None if it is gone. A damaged file is removed."""
        if self._loaded is None or self._loaded.id != id:
            self._loaded = None
            for path in self._folder.glob(f"{id}.*.zip"):
                with suppress(FileNotFoundError):  # `rebaseline` and the daemon share the folder.
                    if (found := BaselineArchive(id, path.read_bytes())).intact():
                        self._loaded = found
                    else:
                        path.unlink()
        return self._loaded

    def keep_only(self, ids: Collection[str]) -> None:
        for id, _, path in self._files():
            if str(id) not in ids:
                path.unlink(missing_ok=True)

    def _refit(self, last: BaselineId, span: Window | None, now: datetime) -> BaselineArchive:
        """Prepare the baseline with the new software, under as much of its old id as its data still fits."""
        old, prepared = self.load(last), self._prepare(span, now, {})
        new = prepared.archive
        assert new is not None
        if new.id.rows == last.rows or not old or self._executor.submit(_same_rows, old, new).result():
            self.aliases[new.id.rows] = last.rows
            if new.id.unlabelled == last.unlabelled and (not old or _counts(old) == _counts(new)):
                self.aliases[new.id.content] = last.content
        return self._save(replace(new, id=new.id.aliased(self.aliases)), prepared.source_version)

    def _prepare(self, span: Window | None, now: datetime, stored: dict[BaselineId, str]) -> PreparedBaseline:
        request = BaselineRequest(self._monitor, self._state_dir, span, now, stored, self.aliases)
        return self._executor.submit(prepare_baseline, request).result()

    def _save(self, archive: BaselineArchive, source_version: str) -> BaselineArchive:
        write_atomically(self._folder / f"{archive.id}.{source_version}.zip", archive.content)
        for id, other_version, path in self._files():
            if id == archive.id and other_version != source_version:
                path.unlink(missing_ok=True)
        self._loaded = archive
        return archive

    def _files(self) -> list[tuple[BaselineId, str, Path]]:
        named = ((path.stem.split("."), path) for path in self._folder.glob("*-*-*.*.zip"))
        return [(BaselineId.parse(id), source_version, path) for (id, source_version), path in named]


def _counts(archive: BaselineArchive) -> tuple[object, ...]:
    summary = archive.summary
    return summary.rows, summary.last_time, archive.id.unlabelled or summary.labelled_share


def _same_rows(*archives: BaselineArchive) -> bool:
    """Where hashes cannot be compared: as many rows, ending at the same time, with the same extremes."""
    if len({(archive.summary.rows, archive.summary.last_time) for archive in archives}) > 1:
        return False
    try:
        old, new = (Baseline.from_bytes(archive.baseline(None)) for archive in archives)
    except ShiftmonError:
        return True  # The old one no longer opens, so the new one must stand in for it.
    if any(note.code == "sampled" for note in new.notes):
        return True  # Other hashes draw another sample, with other extremes.
    return all(np.allclose(old.ranges[name], new.ranges[name]) for name in old.ranges.keys() & new.ranges)


def _written_settings_hashes(monitor: MonitorConfig) -> Iterator[str]:
    """What earlier software may have recorded for these settings."""
    yield settings_hash(monitor, as_written=True)
    # Release 0.1.0 hashed them in this order, and `score` and `top_k` in whichever form the user wrote.
    names = [
        name for name in _FIRST_RELEASE_OPTIONS.split() if name in {"timezone", *monitor.model_fields_set}
    ]
    given = monitor.model_dump(include=set(names))
    forms = {name: [given[name]] for name in names}
    if "top_k" in forms:
        forms["top_k"] = [*monitor.top_k, *islice(permutations(monitor.top_k), 5040)]
    if len(monitor.score) == 1:
        forms["score"] += monitor.score
    for values in product(*forms.values()):
        options = dict(zip(forms, values, strict=True))
        yield short_hash(1, options, monitor.segments, monitor.max_segments, monitor.max_rows)
