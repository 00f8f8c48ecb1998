"""An index of a source's files by size, mtime and time range, so that each is read only when it matters."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError, ShiftmonError
from shiftmon.sources.cache import Cache, fingerprint
from shiftmon.sources.cleaning import Cleaner
from shiftmon.sources.files import s3
from shiftmon.sources.files.indexing import fragments_of, lacks_final_newline
from shiftmon.sources.files.listing import File, NothingThere, list_files
from shiftmon.sources.files.reading import read_tables
from shiftmon.sources.formats import Formats, Hints, agreed
from shiftmon.sources.fragments import Fragment, Span, hull, overlap, select
from shiftmon.sources.labels import keys_of
from shiftmon.sources.roles import Roles
from shiftmon.sources.sql import Engine


@dataclass(frozen=True)
class Entry:
    file: File
    fragments: tuple[Fragment, ...] = ()
    span: Span | None = None
    """For a file with a problem: the times that it is known to have held."""
    problem: str | None = None
    formats: Formats = field(default_factory=Formats)
    lacks_newline: bool | None = None


_ENTRIES = TypeAdapter(dict[str, Entry])


class FileSource:
    """A `Source` of the files as they are on first use. `hints` gains the formats that they show."""

    def __init__(self, source: SourceConfig, roles: Roles, cache: Cache, hints: Hints | None = None) -> None:
        self._source, self._roles, self._cache = source, roles, cache
        self._hints = {} if hints is None else hints
        self._key = fingerprint(version("shiftmon"), source, roles)

    def head(self, rows: int) -> list[pa.Table]:
        tables, formats = read_tables(self._source, self._roles, self._hints, lambda read, _: read >= rows)
        formats.check()
        return tables[:-1] + [last[: rows - sum(map(len, tables[:-1]))] for last in tables[-1:]]

    def span(self) -> Span | None:
        return hull(entry.span for entry in self._entries)

    def problems(self, span: Span | None = None) -> list[str]:
        return [entry.problem for entry in self._within(span) if entry.problem]

    def version(self, span: Span | None = None) -> str:
        return fingerprint(self._key, [(e.file, e.problem, e.formats.assumed) for e in self._within(span)])

    def count(self) -> tuple[int, int]:
        fragments = [fragment for entry in self._entries for fragment in entry.fragments]
        return sum(each.rows for each in fragments), sum(each.undated for each in fragments)

    def fragments(self, span: Span | None, scratch: Path) -> list[Fragment]:
        return [
            self._local(entry, fragment)
            for entry in self._within(span)
            for fragment in entry.fragments
            if not entry.problem and (span is None or overlap(fragment.span, span))
        ]

    def fragments_with_ids(self, engine: Engine, keys: str, scratch: Path) -> list[Fragment]:
        """Where ids rise with time, old files are passed over."""
        low, high = _id_range(engine, keys)
        known = self._cache.load(f"{self._key}-ids")
        ranges, found = {}, []
        every = [(entry, fragment) for entry in self._entries for fragment in entry.fragments]
        for entry, fragment in every:
            key = fingerprint(entry.file, fragment.path)
            first, last = ranges[key] = known.get(key) or self._ids_in(engine, entry, fragment)
            if low is not None and first is not None and first <= high and low <= last:
                found.append((entry, fragment))
        if ranges != known:
            self._cache.save(f"{self._key}-ids", ranges)
        return [self._local(entry, fragment) for entry, fragment in found or every[-1:]]

    @cached_property
    def _entries(self) -> list[Entry]:
        """Oldest first."""
        try:
            files = list_files(self._source)
        except NothingThere:
            if self._roles.labels_only:  # the first labels may be weeks away
                return []
            raise
        with FileLock(self._cache.folder / f"{self._key}.lock"):
            known = self._load()
            entries = self._refreshed(files, known)
            if entries != known:
                self._cache.save(self._key, _ENTRIES.dump_python(entries, mode="json"))
                self._drop_copies(known, entries)
        return _with_cut_lines_marked(list(entries.values()))

    @cached_property
    def _spans(self) -> np.ndarray:
        """As an array, because a backfill asks about thousands of windows."""
        never = (2**62, -(2**62))
        return np.array([entry.span or never for entry in self._entries], np.int64).reshape(-1, 2).T

    def _within(self, span: Span | None) -> list[Entry]:
        if span is None:
            return self._entries
        firsts, lasts = self._spans
        return [self._entries[place] for place in np.flatnonzero((firsts <= span[1]) & (lasts >= span[0]))]

    def _ids_in(self, engine: Engine, entry: Entry, fragment: Fragment) -> list[str]:
        rows = select(engine, [self._local(entry, fragment)], self._roles)
        return _id_range(engine, keys_of(engine, rows, str(self._roles.id)))

    def _local(self, entry: Entry, fragment: Fragment) -> Fragment:
        """The fragment on the local disk. A copy that was deleted is made again."""
        in_place = fragment.path == entry.file.path
        if in_place and not entry.file.remote:
            return fragment
        copy = Path(f"{self._stem(entry.file)}.parquet" if in_place else fragment.path)
        try:
            os.utime(copy)
        except FileNotFoundError:
            if in_place:
                with self._cache.scratch() as folder:
                    s3.download(self._source, fragment.path, folder / "object")
                    (folder / "object").replace(copy)
            elif problem := self._index(entry.file, entry, self._hints | entry.formats.assumed).problem:
                raise DataError(problem) from None
        return replace(fragment, path=str(copy))

    def _load(self) -> dict[str, Entry]:
        try:
            return _ENTRIES.validate_python(self._cache.load(self._key))
        except ValidationError:
            return {}

    def _refreshed(self, files: list[File], known: dict[str, Entry]) -> dict[str, Entry]:
        entries = {}
        for file in files:
            old = known.get(file.path)
            # A file with a problem is read again: the cause may have been its access rights.
            fresh = old if old and old.file == file and not old.problem else None
            entries[file.path] = fresh or self._index(file, old, self._hints)
        self._hints |= agreed(entry.formats for entry in entries.values())
        return {
            path: self._index(e.file, known.get(path), self._hints)
            if e.formats.outdated_by(self._hints)
            else e
            for path, e in entries.items()
        }

    def _index(self, file: File, old: Entry | None, hints: Hints) -> Entry:
        cleaner = Cleaner(self._source, self._roles, hints)
        found: list[Fragment] = []
        try:
            for fragment in fragments_of(file, self._source, cleaner, self._stem(file)):
                found.append(fragment)
            cleaner.formats.check()
            lacks_newline = lacks_final_newline(file, self._source)
            if not file.remote and Path(file.path).stat().st_size != file.size:
                raise DataError("it grew while it was read; it is tried again next cycle")
        except s3.Unreachable:
            raise
        except (ShiftmonError, FileNotFoundError) as error:
            span = hull([old.span if old else None, *(each.span for each in found)])
            return Entry(file, tuple(found), span, f"{file.path}: {error}", cleaner.formats)
        return Entry(file, tuple(found), hull(f.span for f in found), None, cleaner.formats, lacks_newline)

    def _stem(self, file: File) -> Path:
        return self._cache.copies / fingerprint(self._key, file)

    def _drop_copies(self, known: dict[str, Entry], entries: dict[str, Entry]) -> None:
        for path, old in known.items():
            if path not in entries or entries[path].file != old.file:
                for copy in self._cache.copies.glob(f"{self._stem(old.file).name}*"):
                    copy.unlink(missing_ok=True)
        self._cache.delete_unused()


def _id_range(engine: Engine, keys: str) -> list[str]:
    # Padded on the left, numbers sort as numbers.
    padded = "lpad(key, 20, ' ')"
    return list(engine.execute(f"SELECT min({padded}), max({padded}) FROM ({keys})").fetchall()[0])


def _with_cut_lines_marked(entries: list[Entry]) -> list[Entry]:
    """A line that was cut inside its last value has all its fields. Only the writer's habit gives it away."""
    endings = [entry.lacks_newline for entry in entries]
    if endings.count(False) < endings.count(True):
        return entries
    problem = (
        "{}: unlike the other files it has no final line break, so it may be cut short; finish or end it"
    )
    return [replace(e, problem=problem.format(e.file.path)) if e.lacks_newline else e for e in entries]
