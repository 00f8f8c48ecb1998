"""Files become cleaned tables."""

from collections.abc import Callable, Iterator

import pyarrow as pa

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError, ShiftmonError
from shiftmon.sources.cleaning import Cleaner
from shiftmon.sources.files.decoding import FILE_FORMATS, decoding_errors
from shiftmon.sources.files.listing import File, format_of, on_disk, partition_of, some_files
from shiftmon.sources.files.text import Content
from shiftmon.sources.formats import Formats, Hints, agreed
from shiftmon.sources.roles import Roles

Enough = Callable[[int, int], bool]
"""Whether to stop, given the rows so far and the columns of the last piece."""


def file_tables(file: File, source: SourceConfig, cleaner: Cleaner) -> Iterator[pa.Table]:
    kind, partition = format_of(file, source), partition_of(file, source, cleaner.roles.time)
    with on_disk(file, source) as path, decoding_errors(kind):
        for table in FILE_FORMATS[kind].decode(Content(path, file.compression, source)):
            if table.num_columns:
                yield cleaner.clean(table, partition, typed=FILE_FORMATS[kind].typed)


def read_tables(
    source: SourceConfig, roles: Roles, hints: Hints, enough: Enough
) -> tuple[list[pa.Table], Formats]:
    """The pieces of the files in the order of their names, and any ambiguity that all of them leave."""
    tables, formats = _read(source, roles, hints, enough)
    hints |= agreed(formats.values())
    if any(each.outdated_by(hints) for each in formats.values()):
        tables.clear()
        tables, formats = _read(source, roles, hints, enough)
    ambiguities = (f"{file.path}: {each.ambiguity}" for file, each in formats.items() if each.ambiguity)
    return tables, Formats(ambiguity=next(ambiguities, None))


def _read(
    source: SourceConfig, roles: Roles, hints: Hints, enough: Enough
) -> tuple[list[pa.Table], dict[File, Formats]]:
    tables, formats, rows = [], dict[File, Formats](), 0
    for file in sorted(some_files(source), key=lambda file: file.path):
        cleaner = Cleaner(source, roles, hints, formats.setdefault(file, Formats()))
        try:
            for table in file_tables(file, source, cleaner):
                tables.append(table)
                if enough(rows := rows + len(table), table.num_columns):
                    return tables, formats
        except ShiftmonError as error:
            raise DataError(f"{file.path}: {error}") from None
    return tables, formats
