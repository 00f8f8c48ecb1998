"""A monitor's data: the rows of its windows and of its baseline, with their labels."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Protocol

from shiftmon.config import MonitorConfig
from shiftmon.errors import DataError
from shiftmon.schema.names import match_column
from shiftmon.schema.times import instant
from shiftmon.sources.cache import Cache, fingerprint
from shiftmon.sources.counts import WindowCounts
from shiftmon.sources.files.listing import NothingThere, list_files, some_files
from shiftmon.sources.fragments import NO_ROWS, Span, between, hull, select
from shiftmon.sources.labels import keys_of, with_labels
from shiftmon.sources.roles import Limits, Roles, label_roles
from shiftmon.sources.rows import WindowRows
from shiftmon.sources.source import Source, open_source, raise_first
from shiftmon.sources.sql import Engine, columns_of, connect

__all__ = ["WindowCounts", "WindowReader", "WindowRows", "sources_version"]

_ALL_TIME = (datetime.fromisoformat("1700-01-01T00Z"), datetime.fromisoformat("2250-01-01T00Z"))


class TimeRange(Protocol):
    @property
    def start(self) -> datetime: ...
    @property
    def end(self) -> datetime: ...


def sources_version(monitor: MonitorConfig) -> str | None:
    """Stays the same while the monitor's data does, and reads no rows. None where only reading can tell."""
    sources = [s for s in (monitor.live, monitor.labels, monitor.baseline) if s and (s.path or s.url)]
    if _labels_follow_the_clock(monitor) or any(source.url for source in sources):
        return None
    listings: list[object] = []
    for source in sources:
        try:
            listings.append(list_files(source))
        except NothingThere:
            listings.append(None)
    return fingerprint(listings)


class WindowReader:
    """Lists the files once, so make a new one for each cycle or task.

    A live file that cannot be read counts as not yet arrived. It holds back the windows that it is known to
    touch, and those that have no other rows. A label file that cannot be read holds back all windows, because
    the labels without it could be one-sided.
    """

    def __init__(self, monitor: MonitorConfig, state_dir: Path) -> None:
        self._monitor, self._cache = monitor, Cache(state_dir / "cache")
        self._roles = Roles.of(monitor, monitor.segments)
        required = self._roles.requiring(time=monitor.time, id=monitor.id if monitor.labels else None)
        self._live = open_source(monitor.live, required, self._cache)
        self._labels = (
            open_source(monitor.labels, label_roles(monitor), self._cache) if monitor.labels else None
        )
        self._baseline_joined = False
        self._limits = Limits(monitor.max_rows, monitor.seed or 0, monitor.segments)

    @property
    def problems(self) -> list[str]:
        return self._live.problems()

    def span(self) -> tuple[datetime, datetime] | None:
        """The times of the first live row and the last."""
        if span := self._live.span():
            return instant(span[0]), instant(span[1])
        raise_first(self.problems)
        return None

    def count_live(self) -> tuple[int, int]:
        """All live rows, and those without a time. A pattern that matches no file is an error."""
        source = self._monitor.live
        if source.path and not list_files(source) and not Path(source.path).is_dir():
            raise DataError(f"{source.path}: no file matches; check the pattern, or wait for the first file")
        raise_first(self.problems)
        return self._live.count()

    def count_labels(self) -> int | None:
        """The rows of the label source. None while it has no file."""
        source = self._monitor.labels
        if self._labels is None or (source and source.path and not list_files(source)):
            return None
        raise_first(self._labels.problems())
        return self._labels.count()[0]

    def count_windows(self, windows: Sequence[TimeRange], now: datetime) -> list[WindowCounts]:
        """What each window holds. Only the windows whose files changed since the last survey are read."""
        raise_first(self._labels.problems() if self._labels else [])
        spans = [between(window.start, window.end) for window in windows]
        versions = {span: self._source_version(self._live, span) for span in spans}
        unreadable = self.problems
        memo = f"survey-{fingerprint(self._monitor.name)}"
        known = self._cache.load(memo)
        found = {
            span: WindowCounts(*known[version]) for span, version in versions.items() if version in known
        }
        if unknown := [span for span in versions if span not in found]:
            found |= dict(zip(unknown, self._count(unknown, now), strict=True))
            self._cache.save(
                memo, {version: astuple(found[span]) for span, version in versions.items() if version}
            )
        problems = {span: self._live.problems(span) if found[span].rows else unreadable for span in spans}
        return [WindowCounts(problem=problems[span][0]) if problems[span] else found[span] for span in spans]

    @contextmanager
    def read(self, window: TimeRange, now: datetime, classes: Collection[str] = ()) -> Iterator[WindowRows]:
        """The live rows of `window`, with the labels that are known at `now`.

        The baseline's `classes` tell whether a label such as None is one. They never move the content hash.
        """
        span = between(window.start, window.end)
        raise_first(self._live.problems(span))
        with self._cache.scratch() as scratch, connect(scratch) as engine:
            fragments = self._live.fragments(span, scratch)
            query = select(engine, fragments, self._roles, span)
            if self.problems and not engine.execute(f"FROM ({query}) LIMIT 1").fetchall():
                raise_first(self.problems)
            query = _stored(engine, query, self._labelled(engine, scratch, query, now))
            yield WindowRows(engine, query, fragments, self._roles, self._limits, classes)

    @contextmanager
    def read_baseline(self, now: datetime) -> Iterator[WindowRows]:
        """The rows of a baseline that is a source of its own. Its labels may come from the label source."""
        monitor, baseline = self._monitor, self._monitor.baseline
        if baseline.path:
            some_files(baseline)
        raise_first(self._baseline.problems())
        ranged = baseline.start or baseline.end
        span = between(baseline.start or _ALL_TIME[0], baseline.end or _ALL_TIME[1]) if ranged else None
        with self._cache.scratch() as scratch, connect(scratch) as engine:
            fragments = self._baseline.fragments(span, scratch)
            query = select(engine, fragments, self._roles, span)
            if not engine.execute(f"FROM ({query}) LIMIT 1").fetchall():
                fix = f"check its `start` and `end`, and the column {monitor.time!r}" if span else "check it"
                raise DataError(f"{baseline.describe()}: the baseline has no rows; {fix}")
            self._baseline_joined = not match_column(monitor.label, columns_of(engine, query))
            if self._baseline_joined:
                query = _stored(engine, query, self._labelled(engine, scratch, query, now))
            yield WindowRows(engine, query, fragments, self._roles, self._limits)

    def baseline_content_hash(self, now: datetime) -> str:
        """The content hash of the baseline's rows. Files that have not changed are not read again."""
        memo = f"baseline-{fingerprint(self._monitor.name)}"
        known = self._cache.load(memo)
        # One version holds for a baseline with labels of its own, and the other for one that is joined.
        versions = {False: self._baseline.version(), True: self._source_version(self._baseline, None)}
        if content_hash := known.get(versions[False]) or known.get(versions[True]):
            return content_hash
        with self.read_baseline(now) as rows:
            content_hash = rows.counts.content_hash
        if version := versions[self._baseline_joined]:
            self._cache.save(memo, {version: content_hash})
        return content_hash

    def _source_version(self, source: Source, span: Span | None) -> str | None:
        versions = [source.version(span), self._labels_version]
        return None if None in versions else fingerprint(span, versions)

    @cached_property
    def _labels_version(self) -> str | None:
        if _labels_follow_the_clock(self._monitor):
            return None
        return self._labels.version() if self._labels else ""

    @cached_property
    def _baseline(self) -> Source:
        return open_source(self._monitor.baseline, self._roles, self._cache)

    def _count(self, spans: list[Span], now: datetime) -> list[WindowCounts]:
        with self._cache.scratch() as scratch, connect(scratch) as engine:
            fragments = self._live.fragments(hull(spans), scratch)
            query = self._labelled(engine, scratch, select(engine, fragments, self._roles, hull(spans)), now)
            return WindowRows(engine, query, fragments, self._roles, self._limits).counts_by_span(spans)

    def _labelled(self, engine: Engine, scratch: Path, rows: str, now: datetime) -> str:
        if self._labels is None or rows == NO_ROWS:
            return rows
        raise_first(self._labels.problems())
        fragments = self._labels.fragments_with_ids(
            engine, keys_of(engine, rows, str(self._monitor.id)), scratch
        )
        if not fragments:  # not even `absent` applies: no file at all is more likely a wrong path
            return rows
        return with_labels(
            engine, rows, select(engine, fragments, label_roles(self._monitor)), self._monitor, now
        )


def _stored(engine: Engine, rows: str, joined: str) -> str:
    """Join once, however many segments are taken."""
    if joined == rows:
        return rows
    engine.execute(f"CREATE TEMP TABLE joined AS {joined}")
    return "FROM joined"


def _labels_follow_the_clock(monitor: MonitorConfig) -> bool:
    labels = monitor.labels
    return labels is not None and (labels.arrived is not None or labels.absent is not None)
