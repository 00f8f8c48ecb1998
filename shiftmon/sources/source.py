"""Files and databases behind one interface: each gives the Parquet fragments that hold the rows asked for."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

import pyarrow as pa

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError
from shiftmon.sources.cache import Cache
from shiftmon.sources.fragments import Fragment, Span
from shiftmon.sources.roles import Roles
from shiftmon.sources.sql import Engine

_SOURCES = {
    "path": "shiftmon.sources.files.catalog:FileSource",
    "url": "shiftmon.sources.database:DatabaseSource",
}
"""The class for each key of a configuration. By name, so that files need not wait for SQLAlchemy to load."""


class Source(Protocol):
    def head(self, rows: int) -> list[pa.Table]:
        """The first rows, cleaned."""

    def span(self) -> Span | None:
        """The times of the first row and the last."""

    def count(self) -> tuple[int, int]:
        """All rows, and those without a time."""

    def problems(self, span: Span | None = None) -> list[str]:
        """What is wrong with the files that are known to hold rows of `span`, or with any file."""

    def version(self, span: Span | None = None) -> str | None:
        """Stays the same while the rows of `span` do. None where only reading them can tell."""

    def fragments(self, span: Span | None, scratch: Path) -> list[Fragment]:
        """They hold at least the rows of `span`, or all rows."""

    def fragments_with_ids(self, engine: Engine, keys: str, scratch: Path) -> list[Fragment]:
        """They hold at least the rows whose ids the query `keys` lists. None at all means an empty source."""


def open_source(config: SourceConfig, roles: Roles, cache: Cache) -> Source:
    kind = next(kind for key, kind in _SOURCES.items() if getattr(config, key))
    return resolve_name(kind)(config, roles, cache)


def raise_first(problems: list[str]) -> None:
    if problems:
        raise DataError(problems[0] + (f" (and {len(problems) - 1} more files)" if problems[1:] else ""))
