"""Arrow tables, which may disagree on names and types, become the one pandas frame that the encoder gets."""

from collections.abc import Collection, Iterable, Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError
from shiftmon.schema.names import fold

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def merged_frame(tables: list[pa.Table], source: SourceConfig) -> pd.DataFrame:
    """A column that is text in any table is text in all, and likewise one that is a category."""
    if not tables:
        raise DataError(f"{source.describe()}: there is no header and no row; check what wrote it")
    spellings = {fold(name): name for table in reversed(tables) for name in table.column_names}
    tables = [_renamed(table, spellings) for table in tables]
    categories = [name for table in tables for name in categories_of(table.schema)]
    nestings = [nesting_of(table.schema) for table in tables]
    deepest = deepest_nesting(nestings)
    kinds: dict[str, set[pa.DataType]] = {}
    for place, nesting in enumerate(nestings):
        table = tables[place] = tables[place].drop_columns(
            misfits(tables[place].column_names, nesting, deepest)
        )
        for column in table.schema:
            kinds.setdefault(column.name, set()).add(value_type(column.type))
    common = {name: _common_type(types) for name, types in kinds.items()}
    try:
        tables = [t.cast(pa.schema([(n, common[n]) for n in t.column_names]), safe=False) for t in tables]
    except pa.ArrowException as error:
        raise DataError(f"{source.describe()}: the files disagree on a column's type ({error})") from None
    return to_frame(pa.concat_tables(tables, promote_options="default"), categories)


def to_frame(table: pa.Table, categories: Collection[str]) -> pd.DataFrame:
    """Lists and maps keep their Arrow types."""
    declared = set(map(fold, categories))
    encoded = [
        column.name
        for column in table.schema
        if fold(column.name) in declared and not (pa.types.is_nested(column.type) or column.type == pa.null())
    ]
    frame = table.to_pandas(
        categories=encoded,
        date_as_object=False,
        split_blocks=True,
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_nested(kind) else None,
    )
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in encoded and _too_long_for_floats(column):
            frame[name] = column.to_pandas(types_mapper=_NULLABLE.get)
    return frame


def categories_of(schema: pa.Schema) -> tuple[str, ...]:
    """Parquet keeps only categories of text as dictionaries. Pandas's metadata names the others."""
    listed = (schema.pandas_metadata or {}).get("columns", ())
    named = {column.get("field_name") for column in listed if column.get("pandas_type") == "categorical"}
    return tuple(c.name for c in schema if pa.types.is_dictionary(c.type) or c.name in named)


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def nesting_of(schema: pa.Schema) -> dict[str, str]:
    """How each column of lists or maps is nested, such as "list of list of value", by its folded name."""
    return {fold(column.name): _nesting(column.type) for column in schema if pa.types.is_nested(column.type)}


def deepest_nesting(nestings: Iterable[Mapping[str, str]]) -> dict[str, str]:
    return dict(sorted((item for each in nestings for item in each.items()), key=lambda i: (len(i[1]), i)))


def misfits(columns: Iterable[str], nesting: Mapping[str, str], deepest: Mapping[str, str]) -> list[str]:
    """The columns that another file nests more deeply. Among lists other values are null, as in a record."""
    return [name for name in columns if nesting.get(fold(name)) != deepest.get(fold(name))] if deepest else []


def _too_long_for_floats(column: pa.ChunkedArray) -> bool:
    """Integers with a null become floats in pandas, which would make one id or code of many."""
    if column.type not in _NULLABLE or not 0 < column.null_count < len(column):
        return False
    return any(abs(end.as_py()) > 2**53 for end in pc.min_max(column).values())


def _nesting(kind: pa.DataType) -> str:
    if pa.types.is_map(kind):
        return f"map to {_nesting(kind.item_type)}"
    if pa.types.is_struct(kind):
        return "record"
    return f"list of {_nesting(kind.value_type)}" if pa.types.is_nested(kind) else "value"


def _renamed(table: pa.Table, spellings: dict[str, str]) -> pa.Table:
    names = [spellings[fold(name)] for name in table.column_names]
    return table.rename_columns(names) if len(set(names)) == len(names) else table


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    first = next(iter(types))
    if len(types) == 1:
        return first
    try:
        schemas = [pa.schema([("column", kind)]) for kind in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        if pa.types.is_map(first):
            return pa.map_(
                _common_type({k.key_type for k in types}), _common_type({k.item_type for k in types})
            )
        if pa.types.is_nested(first) and not pa.types.is_struct(first):
            return pa.list_(_common_type({kind.value_type for kind in types}))
        return pa.string()
