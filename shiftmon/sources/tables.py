"""Whole files as tables, in their own order."""

from collections.abc import Iterator
from os import PathLike, fspath
from typing import TYPE_CHECKING

import pyarrow as pa

from shiftmon.config import Reading, SourceConfig
from shiftmon.errors import DataError, ShiftmonError
from shiftmon.schema.names import fold
from shiftmon.schema.settings import checked
from shiftmon.sources.cleaning import Cleaner
from shiftmon.sources.clock import Clock
from shiftmon.sources.decoding import decode
from shiftmon.sources.listing import File, format_of, list_files, on_disk, partition_of
from shiftmon.sources.roles import Roles

if TYPE_CHECKING:
    import pandas as pd


def source_at(path: str | PathLike[str], reading: Reading | None = None) -> SourceConfig:
    return checked(SourceConfig, {"path": fspath(path), **(reading or Reading()).model_dump()})


def read_table(
    path: str | PathLike[str], reading: Reading | None = None, roles: Roles | None = None
) -> "pd.DataFrame":
    """Every row of a file, folder or glob."""
    source = source_at(path, reading)
    return as_frame(list(source_tables(source, roles or Roles())), source)


def source_tables(source: SourceConfig, roles: Roles) -> Iterator[pa.Table]:
    """The cleaned pieces of all the source's files, in the order of their names."""
    clock = Clock(source, roles)
    for file in sorted(some_files(source), key=lambda file: file.path):
        try:
            yield from file_tables(file, source, roles, clock)
        except ShiftmonError as error:
            raise DataError(f"{file.path}: {error}") from None


def some_files(source: SourceConfig) -> list[File]:
    if files := list_files(source):
        return files
    raise DataError(f"{source.path}: no Parquet, CSV or JSON Lines file is there; check the path")


def file_tables(file: File, source: SourceConfig, roles: Roles, clock: Clock) -> Iterator[pa.Table]:
    kind = format_of(file, source)
    cleaner = Cleaner(source, roles, clock, textual=kind == "csv")
    with on_disk(file, source) as path:
        for table in decode(path, kind, file.compression, source):
            if table.num_columns:
                yield cleaner.clean(table, partition_of(file, source, roles.time))


def as_frame(tables: list[pa.Table], source: SourceConfig) -> "pd.DataFrame":
    """The pieces as one frame. A column that is text in any piece is text in all."""
    if not tables:
        raise DataError(f"{source.describe()}: there is no header and no row; check what wrote it")
    spellings = {fold(name): name for table in reversed(tables) for name in table.column_names}
    tables = [_respelt(table, spellings) for table in tables]
    kinds: dict[str, set[pa.DataType]] = {}
    for table in tables:
        for column in table.schema:
            kinds.setdefault(column.name, set()).add(column.type)
    common = {name: _common_type(types) for name, types in kinds.items()}
    tables = [
        t.cast(pa.schema([(name, common[name]) for name in t.column_names]), safe=False) for t in tables
    ]
    whole = pa.concat_tables(tables, promote_options="default")
    return whole.to_pandas(date_as_object=False, split_blocks=True)


def _respelt(table: pa.Table, spellings: dict[str, str]) -> pa.Table:
    names = [spellings[fold(name)] for name in table.column_names]
    return table.rename_columns(names) if len(set(names)) == len(names) else table


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    if len(types) == 1:
        return next(iter(types))
    try:
        schemas = [pa.schema([("column", kind)]) for kind in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
