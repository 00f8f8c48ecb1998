"""Parquet files that DuckDB can query as they are, and the query over several of them."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shiftmon.schema.names import match_column
from shiftmon.schema.times import instant, microseconds
from shiftmon.sources.roles import Roles
from shiftmon.sources.sql import OWN, TIME, Engine, columns_of, literal, make_room, name

Span = tuple[int, int]
"""The first and the last microsecond since the epoch, both included."""

PLACE = f'"{OWN}place"'
"""Counts through the rows of all parts, in the order in which the parts were given."""
TWIN = f" {OWN}twin"
"""Follows a name that differs from another only in case, which DuckDB would take for the same."""
_FILE = f"{OWN}file"
_ROW_GROUP_CELLS = 2_000_000


@dataclass(frozen=True)
class Part:
    path: str
    rows: int
    span: Span | None = None
    undated: int = 0
    """Rows without a time."""
    naive: bool = False
    """Its times have no zone."""
    partition: dict[str, int | float | bool | str | None] = field(default_factory=dict)
    """Columns that stand in the path, and not in the file."""


def between(start: datetime, end: datetime) -> Span:
    return microseconds(start), microseconds(end) - 1


def overlap(one: Span | None, other: Span) -> bool:
    return one is not None and one[0] <= other[1] and other[0] <= one[1]


def hull(spans: Iterable[Span | None]) -> Span | None:
    known = [span for span in spans if span]
    return (min(span[0] for span in known), max(span[1] for span in known)) if known else None


def write_parts(tables: Iterable[pa.Table], stem: Path, roles: Roles) -> Iterator[Part]:
    """Each cleaned table becomes a part. They may differ in their columns and types."""
    for number, table in enumerate(table for table in tables if table.num_columns):
        path, draft = Path(f"{stem}-{number}.parquet"), stem.with_name(f"{uuid4()}.tmp")
        rows = max(_ROW_GROUP_CELLS // max(table.num_columns, 32), 8192)
        pq.write_table(
            _without_twins(table, roles), draft, row_group_size=rows, use_dictionary=False, store_schema=False
        )
        draft.replace(path)
        if (time := roles.time) not in table.column_names:
            yield Part(str(path), len(table), undated=len(table))
            continue
        first, last = pc.min_max(table[time].cast(pa.int64())).as_py().values()
        yield Part(str(path), len(table), None if first is None else (first, last), table[time].null_count)


def _without_twins(table: pa.Table, roles: Roles) -> pa.Table:
    names = table.column_names
    by_rank = sorted(names, key=lambda column: (column in (*roles.keys, *roles.codes), column))
    keeper = {column.lower(): column for column in by_rank}
    return table.rename_columns(
        [c if keeper[c.lower()] == c else f"{c}{TWIN}{c.encode().hex()}" for c in names]
    )


def select(engine: Engine, parts: Sequence[Part], roles: Roles, span: Span | None = None) -> str:
    """A query for the parts' rows, with TIME in place of the time column, and with PLACE if `narrow`."""
    alike: dict[object, dict[int, Part]] = {}
    for number, part in enumerate(parts):
        alike.setdefault((part.naive, *part.partition), {})[number] = part
    queries = [_select_alike(engine, group, roles, span) for group in alike.values()]
    return " UNION ALL BY NAME ".join(f"({query})" for query in queries)


def _select_alike(engine: Engine, parts: dict[int, Part], roles: Roles, span: Span | None) -> str:
    naive = any(part.naive for part in parts.values())
    paths = ", ".join(literal(glob.escape(part.path)) for part in parts.values())
    # Without union_by_name the first file sets the types, and a later 1.6 is rounded to 2.
    options = "union_by_name = true, hive_partitioning = false"
    rows = f"FROM read_parquet([{paths}], {options})"
    if roles.narrow or any(part.partition for part in parts.values()):
        stored = f"read_parquet([{paths}], {options}, filename = '{_FILE}', file_row_number = {roles.narrow})"
        rows = _with_partitions(stored, parts, places=roles.narrow)
    columns = columns_of(engine, rows)
    if not roles.narrow:
        make_room(engine, len(columns))
    if (time := match_column(roles.time, columns)) is None:
        return f"SELECT *, NULL::BIGINT AS {TIME} FROM ({rows}) WHERE {span is None}"
    local = naive and roles.timezone != "UTC"
    moment = f"timezone({literal(roles.timezone)}, {name(time)}::TIMESTAMP)" if local else name(time)
    query = f"SELECT * EXCLUDE ({name(time)}), epoch_us({moment}) AS {TIME} FROM ({rows})"
    if span is None:
        return query
    # The plain comparison lets DuckDB skip row groups. The exact one follows.
    slack = timedelta(hours=15 if local else 0, seconds=1)
    kind = "TIMESTAMP" if naive else "TIMESTAMPTZ"
    low, high = (
        f"{kind} '{t:%Y-%m-%d %H:%M:%S}'" for t in (instant(span[0]) - slack, instant(span[1]) + slack)
    )
    near = f"{query} WHERE {name(time)} BETWEEN {low} AND {high}"
    return f"FROM ({near}) WHERE {TIME} BETWEEN {span[0]} AND {span[1]}"


def _with_partitions(stored: str, parts: dict[int, Part], *, places: bool) -> str:
    """The stored rows beside the values in their paths."""
    keys = list(dict.fromkeys(key for part in parts.values() for key in part.partition))
    # Text in any path makes the key text in all.
    text = {key for key in keys if any(isinstance(p.partition.get(key), str) for p in parts.values())}
    listed = ", ".join(
        f"({literal(part.path)}, {number}"
        + "".join(f", {literal(part.partition.get(key))}{'::VARCHAR' * (key in text)}" for key in keys)
        + ")"
        for number, part in parts.items()
    )
    chosen = [f"stored.* EXCLUDE ({name(_FILE)}{', file_row_number' * places})"]
    chosen += [f"paths.col{place} AS {name(key)}" for place, key in enumerate(keys, start=2)]
    chosen += [f"(paths.col1::BIGINT << 40) + file_row_number AS {PLACE}"] * places
    joined = f"{stored} stored JOIN (VALUES {listed}) paths ON {name(_FILE)} = paths.col0"
    return f"SELECT {', '.join(chosen)} FROM {joined}"
