"""Files and databases behind one interface: each gives the Parquet parts that hold the rows asked for."""

from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError
from shiftmon.schema.names import match_column
from shiftmon.sources.cache import Cache, fingerprint
from shiftmon.sources.catalog import Catalog, Entry
from shiftmon.sources.listing import NothingThere, partition_of
from shiftmon.sources.parts import Part, Span, hull, overlap, select
from shiftmon.sources.roles import Roles
from shiftmon.sources.sql import Engine, columns_of, key_of, name


class Store(Protocol):
    def span(self) -> Span | None:
        """The times of the first row and the last."""

    def count(self) -> tuple[int, int]:
        """All rows, and those without a time."""

    def problems(self, span: Span | None = None) -> list[str]:
        """What is wrong with the files that are known to hold rows of `span`, or with any file."""

    def stamp(self, span: Span | None = None) -> str | None:
        """Stays the same while the rows of `span` do. None where only reading them can tell."""

    def folders(self, span: Span | None) -> list[str]:
        """The columns that come from the names of folders."""

    def parts(self, span: Span | None, scratch: Path) -> list[Part]:
        """They hold at least the rows of `span`, or all rows."""

    def parts_with_ids(self, engine: Engine, keys: str, scratch: Path) -> list[Part]:
        """They hold at least the rows whose ids the query `keys` lists. None at all means an empty source."""


def store_for(source: SourceConfig, roles: Roles, cache: Cache) -> Store:
    if source.url is None:
        return FileStore(source, roles, cache)
    from shiftmon.sources.database import DatabaseStore  # a check of files need not wait for SQLAlchemy

    return DatabaseStore(source, roles)


class FileStore:
    def __init__(self, source: SourceConfig, roles: Roles, cache: Cache) -> None:
        self._catalog, self._roles, self._cache = Catalog(source, roles, cache), roles, cache

    def span(self) -> Span | None:
        return hull(entry.span for entry in self._entries(None))

    def problems(self, span: Span | None = None) -> list[str]:
        return [entry.problem for entry in self._entries(span) if entry.problem]

    def stamp(self, span: Span | None = None) -> str:
        return fingerprint(self._catalog.key, [(e.file, e.problem) for e in self._entries(span)])

    def folders(self, span: Span | None) -> list[str]:
        return [
            key for entry in self._entries(span) for key in partition_of(entry.file, self._catalog.source)
        ]

    def count(self) -> tuple[int, int]:
        parts = [part for entry in self._entries(None) for part in entry.parts]
        return sum(part.rows for part in parts), sum(part.undated for part in parts)

    def parts(self, span: Span | None, scratch: Path) -> list[Part]:
        return [
            self._catalog.at_hand(entry, part)
            for entry in self._entries(span)
            for part in entry.parts
            if not entry.problem and (span is None or overlap(part.span, span))
        ]

    def parts_with_ids(self, engine: Engine, keys: str, scratch: Path) -> list[Part]:
        """Where ids rise with time, old files are passed over."""
        low, high = _id_range(engine, keys)
        known = self._cache.load(f"{self._catalog.key}-ids")
        ranges, found = {}, []
        every = [(entry, part) for entry in self._entries(None) for part in entry.parts]
        for entry, part in every:
            key = fingerprint(entry.file, part.path)
            first, last = ranges[key] = known.get(key) or self._ids_in(engine, entry, part)
            if low is not None and first is not None and first <= high and low <= last:
                found.append((entry, part))
        if ranges != known:
            self._cache.save(f"{self._catalog.key}-ids", ranges)
        return [self._catalog.at_hand(entry, part) for entry, part in found or every[-1:]]

    def _ids_in(self, engine: Engine, entry: Entry, part: Part) -> list[str]:
        rows = select(engine, [self._catalog.at_hand(entry, part)], self._roles)
        return _id_range(engine, keys_of(engine, rows, str(self._roles.id)))

    def _entries(self, span: Span | None) -> list[Entry]:
        if span is None:
            return self._all
        firsts, lasts = self._spans
        return [self._all[place] for place in np.flatnonzero((firsts <= span[1]) & (lasts >= span[0]))]

    @cached_property
    def _all(self) -> list[Entry]:
        try:
            return self._catalog.entries
        except NothingThere:
            if self._roles.narrow:  # the first labels may be weeks away
                return []
            raise

    @cached_property
    def _spans(self) -> np.ndarray:
        """As an array, because a backfill asks about thousands of windows."""
        never = (2**62, -(2**62))
        return np.array([entry.span or never for entry in self._all], np.int64).reshape(-1, 2).T


def keys_of(engine: Engine, rows: str, id: str) -> str:
    columns = columns_of(engine, rows)
    if (column := match_column(id, columns)) is None:
        raise DataError(f"the rows have no column {id!r} to join their labels by; check `id`")
    return f"SELECT {key_of(name(column), columns[column])} AS key FROM ({rows})"


def _id_range(engine: Engine, keys: str) -> list[str]:
    # Padded on the left, numbers sort as numbers.
    padded = "lpad(key, 20, ' ')"
    return list(engine.execute(f"SELECT min({padded}), max({padded}) FROM ({keys})").fetchall()[0])
