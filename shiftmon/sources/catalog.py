"""An index of a source's files by size, mtime and time range, so that each is read only when it matters."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError, ShiftmonError
from shiftmon.sources import s3
from shiftmon.sources.cache import Cache, fingerprint
from shiftmon.sources.clock import Clock
from shiftmon.sources.indexing import lacks_final_newline, parts_of
from shiftmon.sources.listing import File, list_files
from shiftmon.sources.parts import Part, Span, hull
from shiftmon.sources.roles import Roles


@dataclass(frozen=True)
class Entry:
    file: File
    parts: tuple[Part, ...] = ()
    span: Span | None = None
    """For a file with a problem: the times that it is known to have held."""
    problem: str | None = None
    time_format: str | None = None
    lacks_newline: bool | None = None


_ENTRIES = TypeAdapter(dict[str, Entry])


class Catalog:
    def __init__(self, source: SourceConfig, roles: Roles, cache: Cache) -> None:
        self.source, self.roles, self._cache = source, roles, cache
        self.key = fingerprint(version("shiftmon"), source, roles)

    @cached_property
    def entries(self) -> list[Entry]:
        """The files as they are on first use, oldest first."""
        files = list_files(self.source)
        with FileLock(self._cache.folder / f"{self.key}.lock"):
            known = self._load()
            entries = self._refreshed(files, known)
            if entries != known:
                self._cache.save(self.key, _ENTRIES.dump_python(entries, mode="json"))
                self._drop_copies(
                    [entry for path, entry in known.items() if entries.get(path) != entry], entries
                )
        return _with_cut_lines_marked(list(entries.values()))

    def at_hand(self, entry: Entry, part: Part) -> Part:
        """The part on the local disk. A copy that was swept away is made again."""
        if part.path == entry.file.path and not entry.file.remote:
            return part
        copy = Path(f"{self._stem(entry.file)}.parquet" if part.path == entry.file.path else part.path)
        try:
            os.utime(copy)
        except FileNotFoundError:
            self._copy_again(entry, part, copy)
        return replace(part, path=str(copy))

    def _copy_again(self, entry: Entry, part: Part, copy: Path) -> None:
        if part.path == entry.file.path:
            with self._cache.scratch() as folder:
                s3.download(self.source, part.path, folder / "object")
                (folder / "object").replace(copy)
        elif problem := self._index(entry.file, entry, self._format(self.entries)).problem:
            raise DataError(problem)

    def _load(self) -> dict[str, Entry]:
        try:
            return _ENTRIES.validate_python(self._cache.load(self.key))
        except ValidationError:
            return {}

    def _refreshed(self, files: list[File], known: dict[str, Entry]) -> dict[str, Entry]:
        entries = {}
        for file in files:
            old = known.get(file.path)
            # A file with a problem is read again: what ailed it may have been its access rights.
            entries[file.path] = (
                old if old and old.file == file and not old.problem else self._index(file, old)
            )
        if hint := self._format(list(entries.values())):
            for path, entry in entries.items():
                if entry.problem and "time_format" in entry.problem:
                    entries[path] = self._index(entry.file, entry, hint)
        return entries

    def _index(self, file: File, old: Entry | None, hint: str | None = None) -> Entry:
        clock = Clock(self.source, self.roles, hint)
        parts: list[Part] = []
        try:
            for part in parts_of(file, self.source, self.roles, clock, self._stem(file)):
                parts.append(part)
            lacks_newline = lacks_final_newline(file, self.source)
            if not file.remote and Path(file.path).stat().st_size != file.size:
                raise DataError("it grew while it was read; it is tried again next cycle")
        except s3.Unreachable:
            raise
        except (ShiftmonError, FileNotFoundError) as error:
            span = hull([old.span if old else None, *(part.span for part in parts)])
            return Entry(file, tuple(parts), span, f"{file.path}: {error}")
        return Entry(file, tuple(parts), hull(part.span for part in parts), None, clock.found, lacks_newline)

    @staticmethod
    def _format(entries: list[Entry]) -> str | None:
        """The spelling of dates that the files which leave no doubt agree on."""
        formats = {entry.time_format for entry in entries if "%" in (entry.time_format or "")}
        return formats.pop() if len(formats) == 1 else None

    def _stem(self, file: File) -> Path:
        return self._cache.copies / fingerprint(self.key, file)

    def _drop_copies(self, replaced: list[Entry], entries: dict[str, Entry]) -> None:
        for old in replaced:
            if (new := entries.get(old.file.path)) is None or new.file != old.file:
                for copy in self._cache.copies.glob(f"{self._stem(old.file).name}*"):
                    copy.unlink(missing_ok=True)
        self._cache.sweep()


def _with_cut_lines_marked(entries: list[Entry]) -> list[Entry]:
    """A line that was cut inside its last value has all its fields. Only the writer's habit gives it away."""
    endings = [entry.lacks_newline for entry in entries]
    if endings.count(False) < endings.count(True):
        return entries
    problem = (
        "{}: unlike the other files it has no final line break, so it may be cut short; finish or end it"
    )
    return [replace(e, problem=problem.format(e.file.path)) if e.lacks_newline else e for e in entries]
