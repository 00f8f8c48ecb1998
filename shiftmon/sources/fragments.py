"""Parquet files that DuckDB can query as they are, and the query over several of them."""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shiftmon.errors import DataError
from shiftmon.schema.names import match_column
from shiftmon.schema.times import instant, microseconds
from shiftmon.sources.frames import categories_of, deepest_nesting, misfits, nesting_of
from shiftmon.sources.roles import Roles
from shiftmon.sources.sql import OWN, TIME, Engine, columns_of, key_of, literal, make_room, name

Span = tuple[int, int]
"""The first and the last microsecond since the epoch, both included."""

PLACE = f'"{OWN}place"'
"""Counts through the rows of all fragments, in the order in which the fragments were given."""
TWIN = f" {OWN}twin"
"""Follows a name that differs from another only in case, which DuckDB would take for the same."""
NO_ROWS = f"SELECT 0::BIGINT AS {TIME} LIMIT 0"
_FILE = f"{OWN}file"
_ROW_GROUP_CELLS = 2_000_000


@dataclass(frozen=True)
class Fragment:
    path: str
    rows: int
    undated: int
    """Rows without a time."""
    categories: tuple[str, ...]
    nesting: dict[str, str]
    binary: tuple[str, ...]
    """The columns of bytes."""
    span: Span | None = None
    time_type: str | None = None
    """Where its writer chose that."""
    timezone: str | None = None
    """Of times that have none."""
    partition: dict[str, int | float | bool | str | None] = field(default_factory=dict)
    """Columns that stand in the path, and not in the file."""
    folders: tuple[str, ...] = ()
    """The Hive keys in the path of the file that it came from."""

    @staticmethod
    def of(path: str, schema: pa.Schema, rows: int) -> "Fragment":
        """Before its times are known."""
        binary = tuple(column.name for column in schema if re.search("binary|uuid", str(column.type)))
        return Fragment(path, rows, rows, categories_of(schema), nesting_of(schema), binary)


def between(start: datetime, end: datetime) -> Span:
    return microseconds(start), microseconds(end) - 1


def overlap(one: Span | None, other: Span) -> bool:
    return one is not None and one[0] <= other[1] and other[0] <= one[1]


def hull(spans: Iterable[Span | None]) -> Span | None:
    known = [span for span in spans if span]
    return (min(span[0] for span in known), max(span[1] for span in known)) if known else None


def span_of(instants: pa.Array | pa.ChunkedArray) -> Span | None:
    first, last = pc.min_max(instants.cast(pa.int64())).as_py().values()
    return None if first is None else (first, last)


def write_fragments(tables: Iterable[pa.Table], stem: Path, roles: Roles) -> Iterator[Fragment]:
    """Each cleaned table becomes a fragment. They may differ in their columns and types."""
    for number, table in enumerate(table for table in tables if table.num_columns):
        path, draft = Path(f"{stem}-{number}.parquet"), stem.with_name(f"{uuid4()}.tmp")
        rows = max(_ROW_GROUP_CELLS // max(table.num_columns, 32), 8192)
        try:
            unique = _without_twins(table, roles)
            pq.write_table(unique, draft, row_group_size=rows, use_dictionary=False, store_schema=False)
        except pa.ArrowNotImplementedError as error:
            raise DataError(f"a column's type cannot be stored ({error}); leave the column out") from None
        draft.replace(path)
        fragment = Fragment.of(str(path), table.schema, len(table))
        if (time := roles.time) in table.column_names:
            fragment = replace(fragment, span=span_of(table[time]), undated=table[time].null_count)
        yield fragment


def _without_twins(table: pa.Table, roles: Roles) -> pa.Table:
    names = table.column_names
    by_rank = sorted(names, key=lambda column: (column in (*roles.keys, *roles.codes), column))
    keeper = {column.lower(): column for column in by_rank}
    return table.rename_columns(
        [c if keeper[c.lower()] == c else f"{c}{TWIN}{c.encode().hex()}" for c in names]
    )


def select(engine: Engine, fragments: Sequence[Fragment], roles: Roles, span: Span | None = None) -> str:
    """A query for their rows, with TIME in place of the time column, and for labels with PLACE."""
    # DuckDB cannot read these differences in one scan.
    alike: dict[str, dict[int, Fragment]] = {}
    for number, f in enumerate(fragments):
        alike.setdefault(repr((f.time_type, f.timezone, f.nesting, f.binary, *f.partition)), {})[number] = f
    deepest = deepest_nesting(fragment.nesting for fragment in fragments)
    queries = [_select_alike(engine, group, roles, span, deepest) for group in alike.values()]
    return " UNION ALL BY NAME ".join(f"({query})" for query in queries) or NO_ROWS


def _select_alike(
    engine: Engine, fragments: dict[int, Fragment], roles: Roles, span: Span | None, deepest: dict[str, str]
) -> str:
    first = next(iter(fragments.values()))
    paths = ", ".join(literal(glob.escape(fragment.path)) for fragment in fragments.values())
    # Without union_by_name the first file sets the types, and a later 1.6 is rounded to 2.
    arguments = f"[{paths}], union_by_name = true, hive_partitioning = false"
    rows = f"FROM read_parquet({arguments})"
    if roles.labels_only or first.partition:
        stored = f"read_parquet({arguments}, filename = '{_FILE}', file_row_number = {roles.labels_only})"
        rows = _with_partitions(stored, fragments, places=roles.labels_only)
    columns = columns_of(engine, rows)
    if not roles.labels_only:
        make_room(engine, len(columns))
    changed = {name(c): key_of(name(c), kind) for c, kind in columns.items() if kind in ("BLOB", "UUID")}
    changed |= dict.fromkeys(map(name, misfits(columns, first.nesting, deepest)), "NULL")
    replaced = f"REPLACE ({', '.join(f'{new} AS {old}' for old, new in changed.items())})" * bool(changed)
    if (time := match_column(roles.time, columns)) is None:
        return f"SELECT * {replaced}, NULL::BIGINT AS {TIME} FROM ({rows}) WHERE {span is None}"
    local = first.timezone not in (None, "UTC")
    # A cast from nanoseconds would round, and move the last instant of a day into the next.
    moment = f"epoch_us({name(time)}{'::TIMESTAMP_NS' * columns[time].endswith('_NS')})"
    if local:
        moment = f"epoch_us(timezone({literal(first.timezone)}, make_timestamp({moment})))"
    query = f"SELECT * EXCLUDE ({name(time)}) {replaced}, {moment} AS {TIME} FROM ({rows})"
    if span is None:
        return query
    # A comparison in the column's own type lets DuckDB skip row groups. The exact one follows.
    slack = timedelta(hours=15 if local else 0, seconds=1)
    ends = (instant(span[0]) - slack, instant(span[1]) + slack)
    low, high = (f"'{end:%Y-%m-%d %H:%M:%S}'::{columns[time]}" for end in ends)
    near = f"{query} WHERE {name(time)} BETWEEN {low} AND {high}"
    return f"FROM ({near}) WHERE {TIME} BETWEEN {span[0]} AND {span[1]}"


def _with_partitions(stored: str, fragments: dict[int, Fragment], *, places: bool) -> str:
    """The stored rows beside the values in their paths."""
    keys = list(dict.fromkeys(key for fragment in fragments.values() for key in fragment.partition))
    # Text in any path makes the key text in all.
    text = {key for key in keys if any(isinstance(p.partition.get(key), str) for p in fragments.values())}
    listed = ", ".join(
        f"({literal(fragment.path)}, {number}"
        + "".join(f", {literal(fragment.partition.get(key))}{'::VARCHAR' * (key in text)}" for key in keys)
        + ")"
        for number, fragment in fragments.items()
    )
    chosen = [f"stored.* EXCLUDE ({name(_FILE)}{', file_row_number' * places})"]
    chosen += [f"paths.col{place} AS {name(key)}" for place, key in enumerate(keys, start=2)]
    chosen += [f"(paths.col1::BIGINT << 40) + file_row_number AS {PLACE}"] * places
    joined = f"{stored} stored JOIN (VALUES {listed}) paths ON {name(_FILE)} = paths.col0"
    return f"SELECT {', '.join(chosen)} FROM {joined}"
