"""A repeatable sample that keeps rare labels, and exact counts of the rows behind it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from shiftmon.columns.sampling import ColumnCounts
from shiftmon.errors import DataError
from shiftmon.schema.names import match_column
from shiftmon.sources.digest import row_hash
from shiftmon.sources.engine import OWN, Columns, Engine, is_number, key_of, literal, name, value_of

MOST_CLASSES = 100
MOST_LEVELS = 20_000
_BATCH_ROWS = 2048
_COLUMNS_A_QUERY = 200
_RARE_SHARE = 0.25
"""Of the sample, divided among the classes: what each is sure to get, if it has that many rows."""
_HASH, _STRATUM, _COPIES = (f"{OWN}{word}" for word in ("hash", "stratum", "copies"))


def draw(
    engine: Engine, rows: str, columns: Columns, label: str | None, size: int, seed: int
) -> tuple[pa.Table, np.ndarray]:
    """About `size` rows, chosen by a hash of their content, and how many rows each stands for.

    Equal rows share a hash, so their number is thinned by the rate, and rounded up or down by chance.
    Taking all or none of them would distort a table with few distinct rows.
    """
    stratum, counts = _strata(engine, rows, columns, label)
    rates = sampling_rates(counts, size)
    rate = " ".join(f"WHEN {literal(key)} THEN {literal(value)}" for key, value in rates.items())
    hashed = f"SELECT *, {row_hash(columns)} AS {name(_HASH)}, {stratum} AS {name(_STRATUM)} FROM ({rows})"
    chance = f"(hash(xor({name(_HASH)}, hash({seed}))) >> 11) / {2**53}"
    copies = f"floor(sum(CASE {name(_STRATUM)} {rate} END) + {chance})::BIGINT"
    engine.execute(f"""
        CREATE OR REPLACE TEMP TABLE picks AS
        SELECT {name(_HASH)}, {copies} AS {name(_COPIES)}
        FROM ({hashed}) GROUP BY 1 HAVING {name(_COPIES)} > 0
    """)
    picks = engine.sql("FROM picks ORDER BY 1").fetchnumpy()
    picked = f"FROM ({hashed}) WHERE {name(_HASH)} IN (SELECT {name(_HASH)} FROM picks)"
    table = _one_of_each(engine.sql(picked).to_arrow_reader(_BATCH_ROWS), picks[_HASH])
    table = table.take(np.repeat(np.argsort(table[_HASH].to_numpy()), picks[_COPIES]))
    keys, places, kept = np.unique(table[_STRATUM].to_numpy(), return_inverse=True, return_counts=True)
    weights = (np.array([counts[key] for key in keys]) / kept)[places]
    return table.drop_columns([_HASH, _STRATUM]), weights


def _one_of_each(batches: pa.RecordBatchReader, hashes: np.ndarray) -> pa.Table:
    """As a stream: DISTINCT ON would hold a state for every column of every row."""
    seen, kept = np.zeros(len(hashes), bool), []
    for batch in batches:
        places, rows = np.unique(np.searchsorted(hashes, batch[_HASH].to_numpy()), return_index=True)
        kept.append(batch.take(rows[~seen[places]]))
        seen[places] = True
    if not seen.all():
        raise DataError("the files changed while they were read; they are tried again next cycle")
    return pa.Table.from_batches(kept, batches.schema)


def sampling_rates(counts: Mapping[str, int], size: int) -> dict[str, float]:
    """One rate for all classes, but for those that it would leave with only a few rows."""
    least = _RARE_SHARE * size / len(counts)
    room, rest = float(size), sum(counts.values())
    rates = {}
    for key, count in sorted(counts.items(), key=lambda item: item[::-1]):
        rates[key] = min(1.0, max(room / rest, least / count))
        room, rest = room - rates[key] * count, rest - count
    return rates


def count_columns(
    engine: Engine,
    rows: str,
    columns: Columns,
    ranges: Mapping[str, Sequence[float]],
    categories: Sequence[str],
) -> dict[str, ColumnCounts]:
    """The data-quality counts of all rows, for the columns that the baseline knows."""
    found = {
        known: column
        for known in (*ranges, *categories)
        if (column := known if known in columns else match_column(known, columns))
    }
    sums = [_counts(column, columns[column], ranges.get(known)) for known, column in found.items()]
    blocks = (sums[start : start + _COLUMNS_A_QUERY] for start in range(0, len(sums), _COLUMNS_A_QUERY))
    counts = [
        c
        for block in blocks
        for c in engine.execute(f"SELECT {', '.join(block)} FROM ({rows})").fetchall()[0]
    ]
    return {
        known: ColumnCounts(
            missing,
            infinite,
            outside,
            _levels(engine, rows, column, columns) if known in categories else None,
        )
        for (known, column), (missing, infinite, outside) in zip(found.items(), counts, strict=True)
    }


def _strata(engine: Engine, rows: str, columns: Columns, label: str | None) -> tuple[str, dict[str, int]]:
    """The classes where there are few, and else labelled and unlabelled rows."""
    key = key_of(name(label), columns[label]) if label else "NULL"
    classes = engine.execute(f"SELECT approx_count_distinct({key}) FROM ({rows})").fetchall()[0][0]
    stratum = f"coalesce({key}::VARCHAR, '')" if classes <= MOST_CLASSES else f"({key} IS NULL)::VARCHAR"
    return stratum, dict(engine.execute(f"SELECT {stratum}, count(*) FROM ({rows}) GROUP BY 1").fetchall())


def _counts(column: str, kind: str, limits: Sequence[float] | None) -> str:
    """Missing, infinite and out-of-range rows."""
    value = value_of(name(column), kind)
    missing = f"count(*) - count({value})"
    if limits is None or not is_number(kind):
        return f"[{missing}, NULL, NULL]"
    low, high = (literal(float(limit)) for limit in limits)
    outside = f"isfinite({value}::DOUBLE) AND {value}::DOUBLE NOT BETWEEN {low} AND {high}"
    infinite = f"isinf({value}::DOUBLE)"
    return f"[{missing}, count(CASE WHEN {infinite} THEN 1 END), count(CASE WHEN {outside} THEN 1 END)]"


def _levels(engine: Engine, rows: str, column: str, columns: Columns) -> dict[object, int] | None:
    value = value_of(name(column), columns[column])
    query = (
        f"SELECT {value}, count(*) FROM ({rows}) WHERE {value} IS NOT NULL GROUP BY 1 LIMIT {MOST_LEVELS + 1}"
    )
    levels = engine.execute(query).fetchall()
    return dict(levels) if len(levels) <= MOST_LEVELS else None
