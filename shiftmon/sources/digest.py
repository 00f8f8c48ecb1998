"""A hash of each row that depends on its values alone: not on their types, nor on the order of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

import numpy as np

from shiftmon.schema.names import fold
from shiftmon.sources.cache import fingerprint
from shiftmon.sources.engine import TIME, Columns, Engine, is_number, literal, name, value_of
from shiftmon.sources.parts import Span


@dataclass(frozen=True)
class WindowCounts:
    rows: int = 0
    labelled: int = 0
    digest: str = fingerprint(0, 0)
    """Changes with any value of any row, and with nothing else."""
    problem: str | None = None
    """Why the window cannot be read now."""


def row_hash(columns: Columns) -> str:
    """A null counts as a column that is not there, so a new column leaves the rows before it as they were."""
    cells = [_cell_hash(column, kind) for column, kind in columns.items()]
    while len(cells) > 1:  # as a tree, because DuckDB limits an expression's depth
        cells = [f"xor({', '.join(pair)})" if len(pair) == 2 else pair[0] for pair in _pairs(cells)]
    return f"hash({cells[0]})"


def tallies(
    engine: Engine, rows: str, columns: Columns, label: str | None, spans: Sequence[Span]
) -> list[WindowCounts]:
    """One pass for all spans, which may overlap: sums over the longest steps that fit all their edges."""
    origin = min(span[0] for span in spans)
    step = gcd(*(edge - origin for first, last in spans for edge in (first, last + 1)))
    query = (
        f"SELECT ({TIME} - {origin}) // {step}, {_sums(columns, label)} FROM ({rows}) GROUP BY 1 ORDER BY 1"
    )
    steps = engine.execute(query).fetchall()
    starts = [origin + row[0] * step for row in steps]
    running = np.cumsum(np.array([(0, 0, 0), *(row[1:] for row in steps)], dtype=object), axis=0)
    edges = np.searchsorted(starts, [(first, last + 1) for first, last in spans])
    return [_tally(*(running[end] - running[start])) for start, end in edges]


def tally(engine: Engine, rows: str, columns: Columns, label: str | None) -> WindowCounts:
    return _tally(*engine.execute(f"SELECT {_sums(columns, label)} FROM ({rows})").fetchall()[0])


def labelled(columns: Columns, label: str | None) -> str:
    return f"count({value_of(name(label), columns[label])})" if label else "0"


def _sums(columns: Columns, label: str | None) -> str:
    return f"count(*), {labelled(columns, label)}, coalesce(sum({row_hash(columns)}), 0)"


def _tally(rows: int, labelled: int, total: int) -> WindowCounts:
    return WindowCounts(rows, labelled, fingerprint(rows, total))


def _cell_hash(column: str, kind: str) -> str:
    value = value_of(name(column), kind)
    if is_number(kind) or kind == "BOOLEAN":
        content = f"hash({value}::DOUBLE)"
    else:
        number = f"try_cast({value}::VARCHAR AS DOUBLE)"
        content = f"CASE WHEN {number} IS NULL THEN hash({value}::VARCHAR) ELSE hash({number}) END"
    salted = f"hash(xor({content}, hash({literal(fold(column))})))"
    return f"CASE WHEN {value} IS NULL THEN 0::UBIGINT ELSE {salted} END"


def _pairs(items: list[str]) -> list[list[str]]:
    return [items[place : place + 2] for place in range(0, len(items), 2)]
